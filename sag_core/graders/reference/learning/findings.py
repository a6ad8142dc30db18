"""From the ideas' chances and the answers' scores to the findings that give the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sag_core.graders.reference.clauses import Range
from sag_core.graders.reference.ideas import total_points
from sag_core.graders.reference.learning.idea_chances import IdeaChances
from sag_core.graders.reference.learning.scoring import item_scores, score_of_total
from sag_core.graders.reference.learning.sums import Indices
from sag_core.graders.reference.reading.idea_reading import LIKELY
from sag_core.metrics.estimate import Floats
from sag_core.records import Finding, Span
from sag_core.wording import number

_SUREST = 0.99
"""Only a tick is certain."""
_LEAST_BY_WORDS = 0.15
"""With a lower chance by its words alone, an answer has no words to show for an idea."""
_LEAST_BY_MARKS = 0.3
"""From this chance on, other answers' marks speak for such an idea all the same."""


@dataclass(frozen=True)
class Scored:
    """Some answers, and what is known of their scores."""

    positions: Indices
    """Among the readings."""
    levels: Indices
    """Each one's score, as a position on the scale."""
    pulls: Floats
    """How much each score may sway its findings, where 1 is as much as a teacher's total.
    One that is above that is certain."""
    beliefs: Floats
    """The chance that each deserves each level. How sure a finding is follows from these and not
    from `levels`, so a doubtful score makes no finding surer."""


@dataclass(frozen=True)
class Reasons:
    """One answer's findings, and what they come to."""

    findings: tuple[Finding, ...]
    score: float
    item_scores: dict[str, float]
    """Empty where the question has no rubric."""

    def unexplained(self, score: float) -> str:
        """Return a sentence for the user if the findings do not come to this score, or else ""."""
        if score == self.score:
            return ""
        return (
            f"The ideas found come to {number(self.score)}, so they do not account for the score "
            f"of {number(score)}."
        )


def reasons_for(ideas: IdeaChances, scored: Scored, *, with_own_marks: bool) -> list[Reasons]:
    """Return the findings that best account for each score, as far as the words allow that."""
    model, sums, positions = ideas.model, ideas.sums, scored.positions
    chances = (ideas.with_own_marks if with_own_marks else ideas.chances)[..., positions]
    # No doubtful score makes an idea found of which neither the words nor the marks show anything.
    is_baseless = (model.by_words[:, positions] < _LEAST_BY_WORDS) & (
        1 - chances[:, 0] < _LEAST_BY_MARKS
    )
    is_baseless &= scored.pulls <= 1
    possible = chances.copy()
    possible[:, 1:] = _towards_the_median(chances[:, 1:]) * ~is_baseless[:, None]
    path = sums.likeliest(possible, ideas.fits[:, scored.levels] ** scored.pulls)
    expected = ideas.likelihoods.T @ sums.total_chances(chances)
    joint = chances * sums.support(chances, ideas.likelihoods @ (scored.beliefs.T / expected))
    strengths = (1 - joint[:, 0] / joint.sum(axis=1)).clip(1 - _SUREST, _SUREST).round(2)
    is_certain = (ideas.is_ticked[:, positions] & with_own_marks) | model.is_blank[positions]
    strengths = np.where(is_certain, path > 0, strengths)

    paths = list(map(tuple, path.T.tolist()))
    totals = {each: _totals(ideas, each) for each in set(paths)}
    reasons = []
    for position, indices, by_idea in zip(
        positions.tolist(), paths, strengths.T.tolist(), strict=True
    ):
        findings = (
            _found(ideas, n, position, ideas.amounts[n][index], strength, with_own_marks)
            if index
            else _not_found(ideas, n, position, strength)
            for n, (index, strength) in enumerate(zip(indices, by_idea, strict=True))
        )
        reasons.append(Reasons(tuple(findings), *totals[indices]))
    return reasons


def _towards_the_median(stated: Floats) -> Floats:
    """Return weights for an idea's amounts, of which the median has the chance of them all.

    Otherwise full points would always be likelier than any one of many parts.
    """
    central = np.minimum(stated.cumsum(axis=1), stated[:, ::-1].cumsum(axis=1)[:, ::-1])
    central *= stated > 0
    highest = central.max(axis=1, keepdims=True)
    return np.asarray(stated.sum(axis=1, keepdims=True) * central / np.where(highest, highest, 1))


def _totals(ideas: IdeaChances, indices: Sequence[int]) -> tuple[float, dict[str, float]]:
    """Return the score and the items' points where each idea earns the amount of this index."""
    question, listed = ideas.model.question, ideas.model.ideas
    earned = [amounts[index] for amounts, index in zip(ideas.amounts, indices, strict=True)]
    score = score_of_total(question, total_points(listed, earned))
    return score, item_scores(listed, earned) if question.rubric else {}


def _found(
    ideas: IdeaChances, n: int, position: int, earned: float, strength: float, with_own_marks: bool
) -> Finding:
    idea, read = ideas.model.ideas[n], ideas.model.readings[position].ideas[n]
    wording = idea.wordings[read.wording]
    if wording.points != earned:
        wording = next((other for other in idea.wordings if other.points == earned), wording)
    is_keyphrase = wording.row and idea.text != idea.item
    chosen = ideas.chosen_words(n, position) if with_own_marks else ()
    spans = _spans(chosen or _stating(ideas, n, position), earned >= 0, idea.item)
    text = wording.text if is_keyphrase else idea.text
    return Finding(
        idea.item, text, "found", strength, earned, spans, strength, round(read.chance, 2)
    )


def _stating(ideas: IdeaChances, n: int, position: int) -> Sequence[Range]:
    """Return the words that the reading chose or, if they are weak, those like the examples'."""
    reading, like = ideas.model.readings[position], ideas.resemblance
    chance, stating = reading.ideas[n].chance, reading.ideas[n].stating
    if chance < LIKELY and like and like.gains[n, position] > 0:
        start, end = reading.phrases[like.phrases[n, position]]
        if not start <= sum(stating) / 2 < end:
            return [(start, end)]
    return [stating] if chance >= _LEAST_BY_WORDS else []


def _not_found(ideas: IdeaChances, n: int, position: int, strength: float) -> Finding:
    idea, read = ideas.model.ideas[n], ideas.model.readings[position].ideas[n]
    by_words = round(read.chance, 2)
    if read.denied < LIKELY:
        return _missing(idea.item, idea.text, strength, idea.points, by_words)
    spans = _spans(read.denying_ranges, idea.points < 0, idea.item)
    confidence = round(min(read.denied, 1 - strength), 2)
    return Finding(
        idea.item, idea.text, "contradicted", strength, idea.points, spans, confidence, by_words
    )


@lru_cache(maxsize=16384)
def _missing(item: str, text: str, strength: float, points: float, by_words: float) -> Finding:
    """Return a missing idea's finding. Most of a class's are alike, and so are made once."""
    return Finding(item, text, "missing", strength, points, (), round(1 - strength, 2), by_words)


def _spans(ranges: Sequence[Range], raises_score: bool, item: str) -> tuple[Span, ...]:
    return tuple(Span(*words, "positive" if raises_score else "negative", item) for words in ranges)
