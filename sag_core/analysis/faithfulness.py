"""Whether a method's top words are the ones that the grader's score depends on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from sag_core.errors import NoScoreError
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import METHODS
from sag_core.explain.removal import Remover
from sag_core.explain.selection import ranking, strengths
from sag_core.explain.stored import as_trained
from sag_core.metrics.estimate import Estimate, mean_estimate
from sag_core.metrics.faithfulness import PERCENTAGES, comprehensiveness_and_sufficiency
from sag_core.progress import SILENT, Progress
from sag_core.records import NoScore, NoScoreCount
from sag_core.store.results.weights import load_weights, save_weights
from sag_core.text import SPLITTER_VERSION
from sag_core.training.grading import check_callable, load_grader

_KEY = f"faithfulness/1/words-{SPLITTER_VERSION}"
"""Where results are stored. They go by ranking, so new rubrics or marks cannot outdate them."""
_FAILURES_KEY = f"{_KEY}/no-score"
"""Where the reason is stored for an answer whose test failed."""


@dataclass(frozen=True)
class MethodFaithfulness:
    """How far the score moves when a method's top words are deleted, or alone are kept."""

    method: str
    comprehensiveness: Estimate
    sufficiency: Estimate
    no_scores: NoScoreCount = field(default_factory=NoScoreCount)
    """The answers that every method's figures leave out, as a deletion got no score."""

    @property
    def title(self) -> str:
        return METHODS[self.method].title

    def as_json(self) -> dict[str, object]:
        return {
            "faithfulness_n": self.comprehensiveness.n,
            "faithfulness_unscored": self.no_scores.count,
            **self.comprehensiveness.as_json("comprehensiveness"),
            **self.sufficiency.as_json("sufficiency"),
        }


def _ranked(case: Case, explanation: Explanation) -> list[int]:
    return ranking(case, strengths(explanation), case.passage.unpunctuated)


def _digest(ranked: Sequence[int]) -> str:
    return hashlib.sha256(repr(ranked).encode()).hexdigest()[:16]


class Faithfulness:
    """The word deletion tests of some methods on some answers, and of a random baseline."""

    def __init__(self, explainer: Explainer, cases: Sequence[Case], methods: Sequence[str]) -> None:
        self.explainer = explainer
        self.cases = {c.graded.id: c for c in cases if c.graded and c.passage.length}
        self.methods = list(dict.fromkeys([*methods, "random"]))

    def _rankings(self) -> dict[str, dict[int, list[int]]]:
        """Return the word positions from most to least important, by method and prediction id."""
        cases = list(self.cases.values())
        rankings = {}
        for method in self.methods:
            found = zip(self.cases, self.explainer.explain(method, cases), strict=True)
            rankings[method] = {key: _ranked(self.cases[key], e) for key, e in found if e}
        return rankings

    def _stored(self) -> dict[int, dict[str, list[float]]]:
        run = self.explainer.run
        return load_weights(run, _KEY, list(self.cases)) if run else {}

    def _pending(self) -> dict[int, dict[str, list[int]]]:
        """Return the rankings with no stored result, by prediction id and then by digest."""
        stored = self._stored()
        pending: dict[int, dict[str, list[int]]] = {}
        for rankings in self._rankings().values():
            for key, ranked in rankings.items():
                if (digest := _digest(ranked)) not in stored.get(key, {}):
                    pending.setdefault(key, {})[digest] = ranked
        return pending

    def _failures(self) -> dict[int, NoScore]:
        """Return why each answer that was tried still lacks a result, by prediction id."""
        run = self.explainer.run
        reasons = load_weights(run, _FAILURES_KEY, list(self.cases)) if run else {}
        failed = reasons.keys() & self._pending().keys() if reasons else ()
        return {key: NoScore(reasons[key]) for key in failed}

    def _lacks_weights(self) -> bool:
        cases = list(self.cases.values())
        return any(self.explainer.missing(method, cases) for method in self.methods)

    def no_scores(self) -> NoScoreCount:
        """Return how many of the answers are left out, as one of their deletions got no score."""
        return NoScoreCount.among(map(self._failures().get, self.cases))

    def is_computed(self) -> bool:
        """Return whether every answer has its results."""
        return not self._lacks_weights() and not self._pending()

    def has_figures(self) -> bool:
        """Return whether every answer has been tried, and not all have failed."""
        if self._lacks_weights() or self.no_scores().is_all:
            return False
        return self._pending().keys() <= self._failures().keys()

    def calls(self) -> int:
        """Return the most calls that `compute` makes to an expensive grader; 0 for any other."""
        run = self.explainer.run
        if not run or not run.record.call_cost:
            return 0
        answers = len(self.cases if self._lacks_weights() else self._pending())
        # An answer is scored whole, and for each method without and with only each share of words.
        deletions = answers * (1 + 2 * len(PERCENTAGES) * len(self.methods))
        return deletions + self.explainer.calls(self.methods, list(self.cases.values()))

    def compute(self, progress: Progress = SILENT) -> None:
        """Grade the answers again with words deleted, and store the results that are missing.

        It first computes any word weights that it needs, and does nothing without a run.
        Raises NoScoreError if no answer has a result, as the grader gave too few scores.
        """
        if not (run := self.explainer.run):
            return
        check_callable(run, self.calls())
        for index, method in enumerate(self.methods):
            part = progress.part(0, 0.5).nth(index, len(self.methods))
            self.explainer.compute(method, list(self.cases.values()), part)
        pending, stored = self._pending(), self._stored()
        models = {key: case.graded.model for key, case in self.cases.items() if case.graded}
        for done, key in enumerate(sorted(pending, key=models.__getitem__)):
            progress.step(
                0.5 + done / len(pending) / 2, f"faithfulness, {done} of {len(pending)} answers"
            )
            values = Remover(load_grader(run, models[key]), as_trained(run, self.cases[key])).values
            try:
                found = {
                    digest: comprehensiveness_and_sufficiency(ranked, values)
                    for digest, ranked in pending[key].items()
                }
            except NoScoreError as error:
                save_weights(run, _FAILURES_KEY, {key: error.reason})
            else:
                save_weights(run, _KEY, {key: {**stored.get(key, {}), **found}})
        if (failed := self.no_scores()).is_all:
            message = f"Faithfulness could not be tested. {failed.describe('answer')}"
            raise NoScoreError(message, failed.reason)

    def summary(self) -> list[MethodFaithfulness]:
        """Return each method's means of stored results, in points. The last is `random`."""
        failures, no_scores = self._failures(), self.no_scores()
        stored = {key: results for key, results in self._stored().items() if key not in failures}
        why = "the grader gave no score" if failures else "not computed yet"
        summaries = []
        for method, rankings in self._rankings().items():
            results = (stored.get(key, {}).get(_digest(ranked)) for key, ranked in rankings.items())
            found = [result for result in results if result]
            removed, kept = (
                mean_estimate([pair[side] for pair in found], if_empty=why) for side in (0, 1)
            )
            summaries.append(MethodFaithfulness(method, removed, kept, no_scores))
        return summaries
