"""Two runs on the answers that both held out, with a paired bootstrap of each difference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.held_out import load_held_out
from sag_core.analysis.method_versions import outdated_methods, recomputing
from sag_core.analysis.scores import FEW_TEST_ANSWERS, by_question, confusion_levels, grader_pairs
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import METHODS, usual_methods
from sag_core.metrics.agreement import confusion, exact_agreement, qwk_draws, qwk_estimate
from sag_core.metrics.estimate import Estimate, mean_estimate
from sag_core.store.results.runs import Graded, Run
from sag_core.training.trainer import is_attached
from sag_core.wording import plural


@dataclass(frozen=True)
class Contrast:
    """One measure for two runs, and the paired difference between them."""

    measure: str
    first: Estimate
    second: Estimate
    difference: Estimate
    """First minus second."""

    def as_json(self) -> dict[str, object]:
        return {
            "measure": self.measure,
            "n": self.difference.n,
            **self.first.as_json("first"),
            **self.second.as_json("second"),
            **self.difference.as_json("difference"),
        }


def common_answers(first: Run, second: Run) -> tuple[list[Graded], list[Graded]]:
    """Return the test answers of both runs that had one and the same true score, in one order."""
    pairs = paired_answers(first, second)
    if not (alike := [(a, b) for a, b in pairs if a.answer.score == b.answer.score]):
        why = " Their true scores differ between the runs; use today's scores." if pairs else ""
        raise SagError(
            f"“{first.name}” and “{second.name}” have no graded test answer in common.{why}"
        )
    return [ours for ours, _ in alike], [theirs for _, theirs in alike]


def paired_answers(first: Run, second: Run) -> list[tuple[Graded, Graded]]:
    """Return each test answer that both runs scored, as the first and as the second has it."""
    if first.dataset.id != second.dataset.id:
        raise SagError(f"“{first.name}” and “{second.name}” are runs on different data sets.")
    theirs = {graded.answer.key: graded for graded in load_held_out(second).graded}
    ours = load_held_out(first).graded
    return [(graded, theirs[graded.answer.key]) for graded in ours if graded.answer.key in theirs]


def caveats(first: Run, second: Run) -> list[str]:
    """Return sentences on what may make one of the runs look better than it is."""
    unknown = [
        f"We cannot know whether “{run.name}” was trained on these answers."
        for run in (first, second)
        if is_attached(run.record.settings.grader)
    ]
    return [*unscored_notes(first, second), *unknown]


def unscored_notes(first: Run, second: Run) -> list[str]:
    """Return a sentence for each run that gave no score to test answers to a common question."""
    shared = first.record.questions.keys() & second.record.questions.keys()
    return [
        f"“{run.name}” gave no score to {plural(count, 'test answer')}, which neither run's "
        "figures include."
        for run in (first, second)
        if (count := sum(one.answer.question_id in shared for one in load_held_out(run).unscored))
    ]


def contrast_scores(first: Run, second: Run) -> list[Contrast]:
    """Return both runs' QWK and exact agreement, and QWK by question where answers suffice."""
    ours, theirs = common_answers(first, second)
    our_groups, their_groups = by_question(ours), by_question(theirs)
    hits = [[float(g.prediction.score == g.answer.score) for g in side] for side in (ours, theirs)]
    exact = [exact_agreement(*grader_pairs(side)) for side in (ours, theirs)]
    several = len(our_groups) > 1
    return [
        _contrast_qwk("Pooled QWK" if several else "QWK", ours, theirs),
        Contrast(
            "Exact agreement", exact[0], exact[1], mean_estimate(np.subtract(hits[0], hits[1]))
        ),
        *(
            _contrast_qwk(f"QWK, question {name}", group, their_groups[name])
            for name, group in our_groups.items()
            if several and len(group) >= FEW_TEST_ANSWERS
        ),
    ]


def common_confusions(first: Run, second: Run) -> tuple[list[float], list[list[list[int]]]]:
    """Return the levels, and each run's confusion matrix of their common answers on those."""
    ours, theirs = common_answers(first, second)
    levels = sorted({*confusion_levels(first, ours), *confusion_levels(second, theirs)})
    return levels, [confusion(*grader_pairs(side), levels) for side in (ours, theirs)]


def _contrast_qwk(measure: str, ours: Sequence[Graded], theirs: Sequence[Graded]) -> Contrast:
    first, second = qwk_estimate(*grader_pairs(ours)), qwk_estimate(*grader_pairs(theirs))
    if first.value is None or second.value is None:
        return Contrast(measure, first, second, Estimate.undefined("a QWK is undefined", len(ours)))
    draws = qwk_draws(*grader_pairs(ours)) - qwk_draws(*grader_pairs(theirs))  # the same resamples
    return Contrast(
        measure, first, second, Estimate.from_draws(first.value - second.value, draws, len(ours))
    )


def common_methods(first: Run, second: Run) -> list[str]:
    """Return the usual methods of both runs, but not the rubric's cues, which cannot differ."""
    return [
        name
        for name in usual_methods(first)
        if name in usual_methods(second) and METHODS[name].kind != "rubric"
    ]


def matched_alignments(
    first: Explainer, second: Explainer, methods: Sequence[str]
) -> tuple[Alignment, Alignment]:
    """Return both runs' alignments, with each method's weights from one version of it.

    An earlier release's weights are read only if both runs have them for every answer.
    """
    ours, theirs = Alignment(first), Alignment(second)
    our_outdated, their_outdated = (
        outdated_methods(side.explainer, side.computed(methods)) for side in (ours, theirs)
    )
    if our_outdated == their_outdated:
        return ours, theirs
    return Alignment(recomputing(first)), Alignment(recomputing(second))


def contrast_alignment(
    first: Alignment, second: Alignment, methods: Sequence[str]
) -> list[Contrast]:
    """Return each method's Jaccard under both runs, over the pairs that both have."""
    contrasts = []
    for method in second.comparable(first.comparable(methods)):
        ours, theirs = first.scores(method), second.scores(method)
        both = {s.pair.annotation for s in ours} & {s.pair.annotation for s in theirs}
        ours, theirs = ([s for s in side if s.pair.annotation in both] for side in (ours, theirs))
        if both:
            means, title = (first.mean(ours), second.mean(theirs)), METHODS[method].title
            contrasts.append(Contrast(f"Jaccard, {title}", *means, first.difference(ours, theirs)))
    return contrasts
