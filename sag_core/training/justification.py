"""Selecting an item's justification from its attention, as Wang et al.'s code does."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sag_core.graders import Justifier
from sag_core.graders.base import WHOLE_ANSWER
from sag_core.metrics.overlap import Overlap
from sag_core.records import Annotation, Answer, AnswerKey, Question
from sag_core.text import passage_of
from sag_core.training.marks import by_answer, justifying_words
from sag_core.training.trainer import TrainingData

_GAPS = np.geomspace(1e-4, 1, 81).tolist()

Case = tuple[Sequence[float], frozenset[int]]
"""An item's weights on one answer, and the words that were marked for it."""


def select_justification(weights: Sequence[float], gap: float | None) -> frozenset[int]:
    """Return the words less than `gap` under the highest weight; with no gap, over half of it."""
    highest = max(weights, default=0.0)
    gap = highest / 2 if gap is None else gap
    return frozenset(i for i, weight in enumerate(weights) if weight > 0 and highest - weight < gap)


def justification_overlap(cases: Iterable[Case], gap: float | None) -> Overlap:
    """Return the pooled overlap between the words that this gap selects and the marked ones."""
    return Overlap.pooled(
        Overlap.of(select_justification(weights, gap), marked) for weights, marked in cases
    )


def justification_cases(
    question: Question,
    answers: Sequence[Answer],
    weights: Sequence[Mapping[str, Sequence[float]]],
    marks: Mapping[AnswerKey, Sequence[Annotation]],
    *,
    include_zero: bool = False,
) -> dict[str, list[Case]]:
    """Return by item the annotated answers that earned something for it."""
    cases = defaultdict(list)
    for answer, by_item in zip(answers, weights, strict=True):
        passage = passage_of(answer, question.language)
        for item, item_weights in by_item.items() if answer.key in marks else ():
            earned = answer.score if item == WHOLE_ANSWER else answer.item_scores.get(item)
            if earned or (include_zero and earned is not None):
                cases[item].append(
                    (item_weights, justifying_words(passage, marks[answer.key], item))
                )
    return dict(cases)


def choose_gaps(grader: Justifier, training_data: TrainingData) -> dict[str, float]:
    """Return, for each item with annotated dev answers, the gap with the best F1 on them."""
    marks = by_answer(training_data.annotations)
    cases: dict[str, list[Case]] = defaultdict(list)
    for name, question in training_data.questions.items():
        if dev := [a for a in training_data.dev if a.question_id == name and a.key in marks]:
            weights = grader.justify(question, dev)
            for item, found in justification_cases(question, dev, weights, marks).items():
                cases[item] += found
    return {
        item: max(_GAPS, key=lambda gap: justification_overlap(found, gap).f1)
        for item, found in cases.items()
        if any(marked for _, marked in found)
    }
