"""The slow step: reading answers against a question's model answers, once for each answer."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sag_core.errors import SagError
from sag_core.graders.reference.clauses import Range
from sag_core.graders.reference.ideas import criteria_answer, ideas_of, points_for_full_marks
from sag_core.graders.reference.models import models_for
from sag_core.graders.reference.prior import Prior, fitted_prior
from sag_core.graders.reference.reading.comparing import Comparison, compare_answers
from sag_core.graders.reference.reading.denial import denial_weights
from sag_core.graders.reference.reading.features import (
    answer_features,
    hidden_states,
    only_repeats_the_prompt,
    verdict_features,
)
from sag_core.graders.reference.reading.idea_reading import IdeaReading, Judged, judge_ideas
from sag_core.graders.reference.vectors import Vector, packed, unpacked
from sag_core.progress import SILENT, Progress
from sag_core.records import Question
from sag_core.text import SPLITTER_VERSION

READING_VERSION = 9
"""Raise it whenever the same answer gets another reading, but for a new prior."""
_ANSWERS_AT_ONCE = 256


@dataclass(frozen=True)
class Reading:
    """All that the grader needs of one answer to score it. It does not depend on any mark."""

    text: str
    features: dict[str, float]
    """Empty for a blank answer."""
    ideas: tuple[IdeaReading, ...] = ()
    """One for each of `ideas_of(question)`."""
    embedding: str = ""
    states: str = ""
    """The answer's embedding and the entailment model's mean hidden states, for `unpacked`."""
    phrases: tuple[Range, ...] = ()
    phrase_embeddings: str = ""
    is_echo: bool = False
    """Whether it only repeats the prompt."""

    @property
    def is_blank(self) -> bool:
        return not self.features

    @property
    def phrase_vectors(self) -> Vector:
        """The embeddings of `phrases`, as rows."""
        return unpacked(self.phrase_embeddings, len(self.phrases))


def why_ungradable(question: Question) -> str | None:
    """Why the reference grader cannot grade this question, or None if it can."""
    if not any(idea.points > 0 for idea in ideas_of(question)):
        if question.rubric:
            return "no item of its rubric earns points"
        return "it has no model answer and no rubric, and no criteria that say what earns marks"
    if not question.scale:
        return "it has no scores and no max_score, so its scale is unknown"
    if len(question.scale.levels) == 1:
        return f"its scale has only the score {question.scale}; state its max_score"
    return None


def reading_key(question: Question) -> str:
    """A hash of all that a reading depends on, apart from the answer's text."""
    parts = (
        (READING_VERSION, SPLITTER_VERSION, fitted_prior(), denial_weights(), models_for(question)),
        (question.prompt, question.references, criteria_answer(question), question.language),
        (ideas_of(question), points_for_full_marks(question), question.matcher, question.threshold),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def read_answers(
    question: Question,
    texts: Sequence[str],
    cache: Path | None = None,
    progress: Progress = SILENT,
    prior: Prior | None = None,
) -> list[Reading]:
    """A reading of each text. Raises SagError if the question cannot be graded.

    Args:
        cache: A folder for the networks' results, so that a later call redoes only what is new.
        prior: By default, the one that ships with the package.
    """
    if why := why_ungradable(question):
        raise SagError(f"Question {question.question_id} cannot be graded: {why}.")
    models, prior = models_for(question), prior or fitted_prior()
    nothing = (IdeaReading(),) * len(ideas_of(question))
    readings = {text: Reading(text, {}, nothing) for text in texts}
    written = [text for text in readings if any(map(str.isalnum, text))]
    starts = range(0, len(written), _ANSWERS_AT_ONCE)
    for done, start in enumerate(starts):
        part = written[start : start + _ANSWERS_AT_ONCE]
        compared, verdicts = compare_answers(
            question, part, models, cache, progress.nth(done, len(starts))
        )
        readings |= {each.text: _reading(question, each, verdicts, prior) for each in compared}
    return [readings[text] for text in texts]


def _reading(
    question: Question,
    comparison: Comparison,
    verdicts: Mapping[tuple[str, ...], Vector],
    prior: Prior,
) -> Reading:
    text, needed = comparison.text, points_for_full_marks(question)
    is_probed = prior.probes.model == models_for(question).entailment
    probe, reverse_probe = (prior.probes.idea, prior.probes.reverse) if is_probed else (None, None)
    judged = judge_ideas(question, comparison, comparison.ideas, verdicts, probe, prior)
    counted = _counted(judged, [compared.idea.points for compared in comparison.ideas], needed)
    if others := judge_ideas(question, comparison, comparison.other_ideas, verdicts, probe, prior):
        counted = [
            (judgement, compared.idea.points)
            for judgement, compared in zip(others, comparison.other_ideas, strict=True)
        ]
    features = answer_features(
        question,
        comparison,
        [
            {name: judgement.share * value for name, value in judgement.features.items()}
            | {"denied": judgement.reading.denied}
            for judgement, _ in counted
        ],
        [points for _, points in counted],
        verdict_features(verdicts.get(comparison.reverse), reverse_probe),
    )
    return Reading(
        text,
        features,
        tuple(judgement.reading for judgement in judged),
        packed(comparison.embedding),
        packed(hidden_states(verdicts[comparison.reverse])) if verdicts else "",
        comparison.phrases,
        packed(comparison.phrase_vectors),
        only_repeats_the_prompt(question, comparison),
    )


def _counted(
    judged: Sequence[Judged], points: Sequence[float], needed: float
) -> list[tuple[Judged, float]]:
    """The best-stated ideas that together earn full marks, each with the points that it adds."""
    counted = []
    for judgement, offered in sorted(zip(judged, points, strict=True), key=lambda o: -o[0].alone):
        if (added := min(offered, needed)) > 1e-9:
            counted.append((judgement, added))
            needed -= added
    return counted
