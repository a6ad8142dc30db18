"""What `evidence` learns from a data set's annotations, as corrections to the built-in weights.

The annotated answers fall into 20 folds by their text. There is a fit without each fold, for that
fold's answers and their copies, and one on all of them, for every other answer. No setting is
chosen from the annotations, so nothing of an answer's highlights reaches its own fit.
"""

from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

from sag_core.common.sampling import seeded
from sag_core.explain.evidence.built_in import WordUsage, log_odds, text_features
from sag_core.explain.evidence.features import Table, regressors, word_table
from sag_core.explain.evidence.labels import Labels, item_labels, mark_labels, polarity_labels
from sag_core.explain.evidence.regression import fit_logistic, pattern_scores
from sag_core.explain.explanation import Case
from sag_core.explain.gold import Gold
from sag_core.progress import SILENT, Progress
from sag_core.records import Annotation, Question
from sag_core.rubric import Matcher
from sag_core.text.normalize import fold

FOLDS = 20
MOST_WORDS = 12_000
"""It learns from a seeded sample of the annotated answers, with at most so many content words."""
_FEWEST_ANSWERS = 5
"""Fewer can never reach `_PATTERN`."""
_PATTERN = 3.0
"""The z-score from which highlights are taken to follow a pattern."""
_FEWEST_EXAMPLES = 3
"""A polarity or an item is learnt once it is marked in so many answers."""
_MOST_ITEMS = 60

Coefficients = Annotated[
    Table,
    PlainValidator(lambda text: np.frombuffer(b64decode(text), np.float32)),
    PlainSerializer(lambda values: b64encode(values.tobytes()).decode()),
]
"""A row of numbers that can be stored in JSON."""


@dataclass(frozen=True)
class Fit:
    """The coefficients of the regressions on `word_table` that one set of answers gave."""

    answers: int
    means: Coefficients
    marked: Coefficients
    """For the change in a word's log-odds of being marked."""
    negative: Coefficients | None
    """For the log-odds that a mark on it is negative, if both polarities were marked."""
    items: Mapping[str, Mapping[str, Coefficients]]
    """By question and item, for the log-odds that a mark on it is for that item."""


@dataclass(frozen=True)
class _Example:
    """An annotated answer, as the regressions read it."""

    case: Case
    annotations: Sequence[Annotation]
    table: Table
    built_in: Table
    """Each word's log-odds under the built-in weights."""
    is_in_fit: NDArray[np.bool_]


def fit_folds(
    cases: Sequence[Case],
    gold: Gold,
    matcher_for: Callable[[Question], Matcher],
    usage: WordUsage,
    progress: Progress = SILENT,
) -> dict[int, Fit]:
    """Return the fits to these answers' annotations, by the fold that each leaves out.

    The one under `FOLDS` leaves out none. A fit is missing if its answers show no pattern.
    """
    if len(cases) < _FEWEST_ANSWERS:
        return {}
    examples = []
    for done, case in enumerate(cases):
        progress.step(0.8 * done / len(cases), f"{done:,} of {len(cases):,} answers")
        examples.append(_example(case, gold.of(case), matcher_for(case.question), usage))
    means = np.vstack([example.table for example in examples]).mean(0)
    marked = [mark_labels(e.case, e.annotations, matcher_for(e.case.question)) for e in examples]
    teaching = _with_marks(examples, marked)
    scores = pattern_scores([e.table for e in examples], [m.values for m in marked], teaching)
    if max(scores) < _PATTERN:
        return {}

    negative = [polarity_labels(e.case, e.annotations, "negative") for e in examples]
    positive = [polarity_labels(e.case, e.annotations, "positive") for e in examples]
    has_polarity = _has_enough(examples, negative) & _has_enough(examples, positive)
    for_marked, for_negative = _regress(examples, means, [marked, negative], from_built_in=True)
    items = _fit_items(examples, means)
    return {
        index: Fit(
            int(teaching[:, index].sum()),
            means,
            for_marked[index],
            for_negative[index] if has_polarity[index] else None,
            items[index],
        )
        for index, score in enumerate(scores)
        if score >= _PATTERN
    }


def letters_of(case: Case) -> str:
    """Return what copies of an answer have in common, whatever their case and punctuation."""
    return "".join(filter(str.isalnum, fold(case.answer.text)))


def fold_of(case: Case) -> int:
    """Return the answer's fold, which its copies share."""
    return seeded("evidence", letters_of(case)).randrange(FOLDS)


def sample(cases: Sequence[Case]) -> list[Case]:
    """Return the answers to learn from, which are all of them up to `MOST_WORDS`."""
    chosen, words = [], 0
    for case in sorted(cases, key=lambda case: seeded("sample", case.answer.key).random()):
        if (words := words + len(case.passage.content)) > MOST_WORDS:
            break
        if case.passage.content:
            chosen.append(case)
    return chosen


def _example(
    case: Case, annotations: Sequence[Annotation], matcher: Matcher, usage: WordUsage
) -> _Example:
    built_in = text_features(case, matcher, usage)
    return _Example(
        case,
        annotations,
        word_table(case, built_in, matcher),
        log_odds(case.question, built_in).astype(np.float32),
        np.arange(FOLDS + 1) != fold_of(case),
    )


def _with_marks(examples: Sequence[_Example], labels: Sequence[Labels]) -> NDArray[np.bool_]:
    """Return [examples, fits]: whether the fit has the example, and any of its words the label."""
    return np.array([e.is_in_fit & y.values.any() for e, y in zip(examples, labels, strict=True)])


def _has_enough(examples: Sequence[_Example], labels: Sequence[Labels]) -> NDArray[np.bool_]:
    """Return, for each fit, whether enough of its answers have the label to learn it."""
    return np.asarray(_with_marks(examples, labels).sum(0) >= _FEWEST_EXAMPLES)


def _regress(
    examples: Sequence[_Example],
    means: Table,
    targets: Sequence[Sequence[Labels]],
    *,
    from_built_in: bool = False,
) -> Table:
    """Return coefficients [targets, fits, features]. A target has labels for each example.

    With `from_built_in`, the first target starts from the built-in weights, and not from even odds.
    """
    table = regressors(np.vstack([example.table for example in examples]), means)
    sizes = [len(example.table) for example in examples]
    is_in_fit = np.repeat([example.is_in_fit for example in examples], sizes, 0)
    values = np.column_stack([np.concatenate([y.values for y in target]) for target in targets])
    weights = [np.concatenate([y.weights for y in target])[:, None] for target in targets]
    offsets = np.zeros_like(values)
    if from_built_in:
        offsets[:, 0] = np.concatenate([example.built_in for example in examples])
    coefficients = fit_logistic(
        table,
        values.repeat(FOLDS + 1, 1),
        np.hstack([of_target * is_in_fit for of_target in weights]),
        offsets.repeat(FOLDS + 1, 1),
    )
    return coefficients.T.reshape(len(targets), FOLDS + 1, -1)


def _fit_items(examples: Sequence[_Example], means: Table) -> list[dict[str, dict[str, Table]]]:
    """Return each fit's `items`. An item is learnt from the answers to its own question."""
    by_question: dict[str, list[_Example]] = defaultdict(list)
    counts: Counter[tuple[str, str]] = Counter()
    for example in examples:
        by_question[name := example.case.answer.question_id].append(example)
        marked = {span.item for a in example.annotations for span in a.spans if span.item}
        counts.update((name, item) for item in sorted(marked))
    common = sorted(key for key, n in counts.most_common(_MOST_ITEMS) if n >= _FEWEST_EXAMPLES)
    found: list[dict[str, dict[str, Table]]] = [{} for _ in range(FOLDS + 1)]
    for name, keys in groupby(common, lambda key: key[0]):
        group, items = by_question[name], [item for _, item in keys]
        targets = [[item_labels(e.case, e.annotations, item) for e in group] for item in items]
        fitted = _regress(group, means, targets)
        for item, labels, coefficients in zip(items, targets, fitted, strict=True):
            for index in np.flatnonzero(_has_enough(group, labels)):
                found[index].setdefault(name, {})[item] = coefficients[index]
    return found
