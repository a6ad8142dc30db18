"""How much a grader's scores and highlights depend on the seed that it was trained with."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations, islice
from statistics import fmean, stdev

import numpy as np

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.held_out import explained_held_out, held_out_cases
from sag_core.analysis.scores import by_question, evaluate, grader_pairs
from sag_core.common.sampling import seeded
from sag_core.errors import NoScoreError
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.methods import METHODS, highlighter_of, usual_methods
from sag_core.explain.selection import random_selections
from sag_core.metrics.agreement import mean_qwk, qwk_estimate
from sag_core.metrics.estimate import Estimate, mean_estimate, percent
from sag_core.metrics.overlap import Overlap
from sag_core.progress import SILENT, Progress
from sag_core.records import AnswerKey, NoScoreCount
from sag_core.store.results.runs import Graded, Run
from sag_core.training.seeds import ATTACHED, seed_runs
from sag_core.training.trainer import is_attached

MOST_COMPARED = 100
"""The seeds' highlights are compared on a fixed sample of this many test answers."""
_NOT_COMPUTED = "not computed yet, or the grader gave no score"
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Spread:
    """One figure for each seed, with their mean and standard deviation."""

    by_seed: tuple[Estimate, ...]

    @property
    def values(self) -> list[float]:
        """Each seed's value; none unless every seed has one."""
        values = [estimate.value for estimate in self.by_seed if estimate.value is not None]
        return values if len(values) == len(self.by_seed) else []

    @property
    def sd(self) -> float | None:
        return stdev(self.values) if self.values else None

    @property
    def mean(self) -> Estimate:
        """The mean, with Student's 95% interval over seeds. The test answers are held fixed."""
        from scipy.stats import t  # SciPy's statistics take a second to import

        if not (values := self.values):
            return Estimate.undefined(next(e.reason for e in self.by_seed if e.value is None))
        mean, count = fmean(values), len(values)
        margin = float(t.ppf(0.975, count - 1)) * stdev(values) / count**0.5
        return Estimate(mean, count, max(-1.0, mean - margin), min(1.0, mean + margin))

    def as_json(self) -> dict[str, object]:
        values = [estimate.value for estimate in self.by_seed]
        return {**self.mean.as_json("mean"), "sd": self.sd, "by_seed": values}


@dataclass(frozen=True)
class MethodStability:
    """One method's highlights across seeds."""

    method: str
    alignment: Spread
    """Each seed's Jaccard with the annotations, as on the Alignment page."""
    agreement: Estimate
    """The Jaccard of two seeds' selected words, averaged over pairs of seeds and then answers."""
    chance: Estimate
    """The same between a seed's words and random ones."""

    def as_json(self) -> dict[str, object]:
        return {
            "method": self.method,
            "alignment": self.alignment.as_json(),
            "n": self.agreement.n,
            **self.agreement.as_json("agreement"),
            **self.chance.as_json("chance"),
        }


@dataclass(frozen=True)
class Stability:
    """The figures of the runs that differ only in their seed. With one run, there are none."""

    runs: Sequence[Run]
    qwk_title: str = "QWK"
    qwk: Spread | None = None
    same_score: Estimate = field(default_factory=lambda: Estimate.undefined("only one seed"))
    """The share of test answers to which every seed gives the same score."""
    is_identical: bool = False
    """Whether even the unrounded scores are the same under every seed."""
    methods: Sequence[MethodStability] = ()
    gold: str = ""
    """The title of the annotations behind the alignment."""
    no_scores: NoScoreCount = field(default_factory=NoScoreCount)
    """The test answers that some seed gave no score. Every seed's figures leave them out."""

    @property
    def is_measured(self) -> bool:
        return self.qwk is not None

    @property
    def changed_score(self) -> Estimate:
        """The share of test answers to which two seeds give different scores."""
        same = self.same_score
        value, low, high = (None if x is None else 1 - x for x in (same.value, same.high, same.low))
        return replace(same, value=value, low=low, high=high)

    @property
    def verdict(self) -> str:
        """The findings in a few plain sentences."""
        if is_attached(self.runs[0].record.settings.grader):
            return ATTACHED
        if not self.qwk:
            return "Stability is not measured, as this grader was trained with only one seed."
        return f"{self._findings(self.qwk)} {self.unscored_note}".strip()

    @property
    def unscored_note(self) -> str:
        """Sentences on the test answers that some seed gave no score; or ""."""
        counted = self.no_scores.describe("test answer")
        return counted and f"{counted} Those are left out for every seed."

    def _findings(self, qwk: Spread) -> str:
        if self.is_identical:
            return (
                f"This grader has no randomness on this data: {len(self.runs)} seeds give every "
                "test answer the same score, even before rounding."
            )
        sentences = []
        if values := qwk.values:
            sentences.append(
                f"Over {len(self.runs)} seeds, {self.qwk_title} is {qwk.mean} with a "
                f"standard deviation of {stdev(values):.3f}."
            )
        if (changed := self.changed_score).value is not None:
            sentences.append(f"The seed changes the score of {percent(changed)} of the answers.")
        overlaps = [
            f"{method.agreement} for {METHODS[method.method].title} "
            f"(chance {method.chance.value:.3f})"
            for method in self.methods
            if method.agreement.value is not None and method.chance.value is not None
        ]
        if overlaps:
            sentences.append(f"Two seeds' highlights have a Jaccard of {' and '.join(overlaps)}.")
        return " ".join(sentences)

    def as_json(self) -> dict[str, object]:
        return {
            "verdict": self.verdict,
            "runs": [run.name for run in self.runs],
            "seeds": [run.record.settings.seed for run in self.runs],
            "qwk": {"kind": self.qwk_title, **self.qwk.as_json()} if self.qwk else None,
            **self.same_score.as_json("same_score"),
            "unscored": self.no_scores.count,
            "identical": self.is_identical if self.is_measured else None,
            "methods": [method.as_json() for method in self.methods],
        }


def seed_stability(run: Run, *, compute: bool = False, progress: Progress = SILENT) -> Stability:
    """Return the stability of a run over the stored runs that differ from it only in their seed.

    Word weights that are not stored yet leave their figures undefined, unless `compute` is set.
    """
    if len(runs := seed_runs(run)) < 2:
        return Stability(runs)
    explainers = [Explainer(r.dataset, r, download=compute, recompute=True) for r in runs]
    methods = compared_methods(run)
    for index, explainer in enumerate(explainers if compute else ()):
        part = progress.nth(index, len(runs), runs[index].name)
        for number, method in enumerate(methods):
            with suppress(NoScoreError):  # the method's figures are then undefined, and say so
                explainer.compute(method, needed_cases(explainer), part.nth(number, len(methods)))
    return stability_of(explainers, methods)


def compared_methods(run: Run) -> list[str]:
    """Return the usual methods that show the grader's own view, or else its quickest free one."""
    usual = [name for name in usual_methods(run) if METHODS[name].kind == "grader"]
    return usual or [method.name for method in [highlighter_of(run)] if method]


def needed_cases(explainer: Explainer) -> list[Case]:
    """Return the answers whose weights the figures read: the annotated ones, and the sample."""
    cases = (*Alignment(explainer).cases, *_sample(explainer))
    return list({case.answer.key: case for case in cases}.values())


def stability_of(explainers: Sequence[Explainer], methods: Sequence[str]) -> Stability:
    """Return the stability from what is stored, given the explainers of two or more seeds."""
    runs = [explainer.run for explainer in explainers if explainer.run]
    report = evaluate(runs[0])
    is_single = len(report.test_questions) == 1
    is_pooled = report.headline_is_pooled or is_single
    held_out = [explained_held_out(explainer) for explainer in explainers]
    # A failed call is no effect of the seed, so seeds are compared on what all of them scored.
    failed = {one.answer.key: one.prediction for seed in held_out for one in seed.unscored}
    scored = [{g.answer.key: g for g in s.graded if g.answer.key not in failed} for s in held_out]
    keys = [key for key in scored[0] if all(key in seed for seed in scored)]
    rows = [[seed[key].prediction for seed in scored] for key in keys]
    is_same = [len({prediction.score for prediction in row}) == 1 for row in rows]
    is_identical = bool(rows) and all(is_same)
    is_identical &= all(np.ptp([p.value for p in row]) < _ROUNDING for row in rows)
    alignments = [Alignment(explainer) for explainer in explainers]
    why_empty = "no test answer has a score from every seed" if failed else "no test answers"
    return Stability(
        runs,
        "QWK" if is_single else "pooled QWK" if is_pooled else "mean QWK",
        Spread(tuple(_qwk(runs[0], list(seed.values()), is_pooled) for seed in scored)),
        mean_estimate(is_same, if_empty=why_empty),
        is_identical,
        [_method_stability(alignments, method, failed) for method in methods],
        alignments[0].gold.title,
        NoScoreCount.among([*rows, *failed.values()]),
    )


def _sample(explainer: Explainer) -> list[Case]:
    """Return the test answers to compare: the same for every seed, each with a content word."""
    cases = sorted(held_out_cases(explainer), key=lambda case: case.answer.key)
    seeded("stability").shuffle(cases)
    return list(islice((case for case in cases if case.passage.content), MOST_COMPARED))


def _qwk(run: Run, graded: Sequence[Graded], is_pooled: bool) -> Estimate:
    if is_pooled:
        return qwk_estimate(*grader_pairs(graded))
    groups = by_question(graded)
    return mean_qwk([grader_pairs(groups[name]) for name in run.record.questions])


def _method_stability(
    alignments: Sequence[Alignment], method: str, left_out: Collection[AnswerKey]
) -> MethodStability:
    samples = [_sample(alignment.explainer) for alignment in alignments]
    aligned = tuple(
        Estimate.undefined(_NOT_COMPUTED)
        if alignment.explainer.missing(method, alignment.cases)
        else alignment.mean(
            [s for s in alignment.scores(method) if s.pair.case.answer.key not in left_out],
            method=method,
        )
        for alignment in alignments
    )
    if any(
        a.explainer.missing(method, sample) for a, sample in zip(alignments, samples, strict=True)
    ):
        waiting = Estimate.undefined(_NOT_COMPUTED)
        return MethodStability(method, Spread(aligned), waiting, waiting)
    selections = [
        {
            case.answer.key: alignment.selection(case, found)
            for case, found in zip(cases, alignment.explainer.explain(method, cases), strict=True)
            if found
        }
        for alignment, cases in zip(alignments, samples, strict=True)
    ]
    agreement, chance = [], []
    for case in samples[0]:
        if case.answer.key in left_out:
            continue
        chosen = [
            selection[case.answer.key] for selection in selections if case.answer.key in selection
        ]
        # Where neither seed selects a word, their Jaccard is undefined.
        if pairs := [pair for pair in combinations(chosen, 2) if any(pair)]:
            agreement.append(fmean(Overlap.of(*pair).jaccard for pair in pairs))
            chance.append(fmean(_chance(case, *pair) for pair in pairs))
    nothing = "no seed selects a word"
    return MethodStability(
        method,
        Spread(aligned),
        mean_estimate(agreement, if_empty=nothing),
        mean_estimate(chance, if_empty=nothing),
    )


def _chance(case: Case, first: frozenset[int], second: frozenset[int]) -> float:
    """Return the mean Jaccard of `first` with random words, as many as `second` has."""
    draws = random_selections(case, len(second), stop_words_compete=False)
    return fmean(Overlap.of(first, drawn).jaccard for drawn in draws)
