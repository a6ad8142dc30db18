"""From the ideas' chances and an answer's score to the findings that give the reasons for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sag_core.graders.reference.evidence import LIKELY, Evidence
from sag_core.graders.reference.idea_model import IdeaChances
from sag_core.graders.reference.ideas import Idea, total_points
from sag_core.graders.reference.scoring import item_scores, score_of_total
from sag_core.graders.reference.sums import Indices
from sag_core.metrics.estimate import Floats
from sag_core.records import Finding, Prediction, Question, Span
from sag_core.wording import number

_SUREST = 0.999
"""Only a tick is certain."""


def likeliest_findings(
    ideas: IdeaChances,
    positions: Indices,
    levels: Indices,
    pulls: Floats,
    beliefs: Floats,
    uses_ticks: bool,
) -> list[tuple[Finding, ...]]:
    """Return the findings that best account for each answer's score, where its words allow that.

    Args:
        positions: The answers, by position among the readings.
        levels: Each one's score, as a position on the scale.
        pulls: How much each score may sway its findings, where 1 is as a teacher's total does.
        beliefs: The chance that each deserves each level, by (answer, level). How sure a finding
            is follows from these, so a doubtful score makes no finding surer.
        uses_ticks: Whether an answer's own ticks and words count.
    """
    model, sums = ideas.model, ideas.sums
    chances = (ideas.with_own_ticks if uses_ticks else ideas.chances)[..., positions]
    path = sums.likeliest(chances, ideas.fits[:, levels] ** pulls)
    expected = ideas.fits.T @ sums.total_chances(chances)
    joint = chances * sums.support(chances, ideas.fits @ (beliefs.T / expected))
    strengths = (1 - joint[:, 0] / joint.sum(axis=1)).clip(1 - _SUREST, _SUREST)
    is_ticked = ideas.is_ticked[:, positions] & uses_ticks
    is_blank = np.array([model.readings[n].is_blank for n in positions], bool)
    strengths = np.where(is_ticked | is_blank, path > 0, strengths.round(3))
    listed = []
    for position, earned, chances_of in zip(
        positions.tolist(), path.T.tolist(), strengths.T.tolist(), strict=True
    ):
        mark = ideas.marks.get(position) if uses_ticks else None
        listed.append(
            tuple(
                _finding(
                    idea, evidence, amounts[n] if n else None, chance, mark.spans if mark else ()
                )
                for idea, evidence, amounts, n, chance in zip(
                    model.ideas,
                    model.readings[position].ideas,
                    ideas.amounts,
                    earned,
                    chances_of,
                    strict=True,
                )
            )
        )
    return listed


def with_findings(
    question: Question, ideas: Sequence[Idea], prediction: Prediction, findings: Sequence[Finding]
) -> Prediction:
    """Return the prediction with the findings, their points, and a note if they miss its score."""
    earned = [finding.earned for finding in findings]
    total = score_of_total(question, total_points(ideas, earned))
    unexplained = ""
    if total != prediction.score:
        unexplained = (
            f"The ideas found come to {number(total)}, so they do not account for the score of "
            f"{number(prediction.score)}."
        )
    scores = item_scores(ideas, earned) if question.rubric else {}
    return replace(
        prediction, findings=tuple(findings), item_scores=scores, unexplained=unexplained
    )


def _finding(
    idea: Idea, evidence: Evidence, earned: float | None, chance: float, chosen: Sequence[Span]
) -> Finding:
    """Return one idea's finding. `earned` is None where it is not stated."""
    if earned is not None:
        wording = idea.wordings[evidence.wording]
        if wording.points != earned:
            wording = next((w for w in idea.wordings if w.points == earned), wording)
        is_keyphrase = wording.row and idea.text != idea.item
        ranges = [(s.start, s.end) for s in chosen if s.item == idea.item] or evidence.ranges
        spans = tuple(
            Span(start, end, "positive" if earned >= 0 else "negative", idea.item)
            for start, end in ranges
        )
        text = wording.text if is_keyphrase else idea.text
        return Finding(idea.item, text, "found", chance, earned, spans, chance)
    if evidence.denied >= LIKELY:
        spans = tuple(
            Span(start, end, "negative" if idea.points >= 0 else "positive", idea.item)
            for start, end in evidence.denying_ranges
        )
        return Finding(
            idea.item, idea.text, "contradicted", chance, idea.points, spans, evidence.denied
        )
    return Finding(idea.item, idea.text, "missing", chance, idea.points, (), round(1 - chance, 3))
