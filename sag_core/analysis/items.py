"""Wang et al.'s two tasks for a run: each analytic item's score, and its justification."""

from dataclasses import dataclass

import numpy as np

from sag_core.analysis.held_out import held_out_cases
from sag_core.analysis.scores import known_pairs
from sag_core.common.grouping import grouped
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.methods import fitting_methods, stored_sources
from sag_core.explain.quotations import quoted_words
from sag_core.graders.base import WHOLE_ANSWER
from sag_core.metrics.agreement import qwk_estimate
from sag_core.metrics.estimate import Estimate, resampled_means
from sag_core.metrics.overlap import Overlap
from sag_core.training.justification import justification_cases, select_justification


@dataclass(frozen=True)
class ItemScores:
    """An analytic item's QWK, and its justification's agreement with the marked words."""

    question_id: str
    item: str
    qwk: Estimate
    precision: Estimate
    recall: Estimate
    f1: Estimate
    all_words_f1: float | None
    """The F1 of selecting every word."""

    def as_json(self) -> dict[str, object]:
        return {
            "question_id": self.question_id,
            "item": self.item or None,
            "n": self.qwk.n,
            **self.qwk.as_json("qwk"),
            "justification_n": self.f1.n,
            **self.precision.as_json("justification_precision"),
            **self.recall.as_json("justification_recall"),
            **self.f1.as_json("justification_f1"),
            "all_words_f1": self.all_words_f1,
        }


def justified_cases(explainer: Explainer) -> list[Case]:
    """Return the test answers whose justification can be checked."""
    if "justification" not in fitting_methods(explainer.run):
        return []
    if not (marks := explainer.gold().marks):
        return []
    return [case for case in held_out_cases(explainer) if case.answer.key in marks]


def evaluate_items(explainer: Explainer, *, include_zero: bool = False) -> list[ItemScores]:
    """Return the figures of each analytic item, or of whole answers where a question has no items.

    `include_zero` also checks the justification of answers that earned nothing for the item.
    """
    checkable, why = justified_cases(explainer), "no highlights"
    if "justification" not in fitting_methods(explainer.run):
        why = "this grader gives no justification"
    elif explainer.missing("justification", checkable):
        checkable, why = [], "not computed yet"
    results, by_question = [], grouped(checkable, lambda case: case.answer.question_id)
    tested = {case.answer.question_id for case in held_out_cases(explainer)}
    for name in filter(
        tested.__contains__, explainer.run.record.questions if explainer.run else ()
    ):
        graded = [case.graded for case in explainer.cases([name]) if case.graded]
        overlaps = _overlaps(explainer, by_question[name], include_zero)
        items = dict.fromkeys(
            item
            for g in graded
            for item in g.prediction.item_scores
            if item in g.answer.item_scores
        )
        if not items and WHOLE_ANSWER in overlaps:
            items = {WHOLE_ANSWER: None}
        for item in items:
            scores = known_pairs(
                (g.answer.item_scores.get(item), g.prediction.item_scores.get(item))
                if item
                else (g.answer.score, g.prediction.score)
                for g in graded
            )
            found = overlaps.get(item, [])
            precision, recall, f1 = _pooled([ours for ours, _ in found], why)
            baseline = Overlap.pooled(every for _, every in found).f1 if found else None
            results.append(
                ItemScores(name, item, qwk_estimate(*scores), precision, recall, f1, baseline)
            )
    return results


def _overlaps(
    explainer: Explainer, cases: list[Case], include_zero: bool
) -> dict[str, list[tuple[Overlap, Overlap]]]:
    """Return by item each answer's overlap with the marks: the justification's, and all words'."""
    overlaps: dict[str, list[tuple[Overlap, Overlap]]] = {}
    sources = stored_sources("justification", explainer.run) if cases else []
    # Quotations have no stored weights, and belong to no one item.
    explanations = explainer.stored(sources[0], cases) if sources else map(quoted_words, cases)
    for case, explanation in zip(cases, explanations, strict=True):
        if not explanation:
            continue
        gaps = explainer.gaps(case)
        weights = {**explanation.parts, WHOLE_ANSWER: explanation.weights}
        marks = explainer.gold().marks
        by_item = justification_cases(
            case.question, [case.answer], [weights], marks, include_zero=include_zero
        )
        for item, [(item_weights, marked)] in by_item.items():
            selected = explanation.chosen
            if selected is None:
                selected = select_justification(item_weights, gaps.get(item))
            ours = Overlap.of(selected, marked)
            all_words = Overlap(len(marked), len(item_weights), len(marked))
            overlaps.setdefault(item, []).append((ours, all_words))
    return overlaps


def _pooled(overlaps: list[Overlap], if_empty: str) -> list[Estimate]:
    """Return precision, recall and F1 over all words together. The intervals resample answers."""
    if not any(overlap.marked for overlap in overlaps):
        return [Estimate.undefined(if_empty)] * 3
    counts = np.array([(o.shared, o.selected, o.marked) for o in overlaps], dtype=float)
    shared, selected, marked = resampled_means(*counts.T)
    pooled = Overlap.pooled(overlaps)
    with np.errstate(invalid="ignore"):
        return [
            Estimate.from_draws(pooled.precision, shared / selected, len(counts)),
            Estimate.from_draws(pooled.recall, shared / marked, len(counts)),
            Estimate.from_draws(pooled.f1, 2 * shared / (selected + marked), len(counts)),
        ]
