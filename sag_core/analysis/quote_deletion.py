"""Whether deleting what a grader quoted lowers its score more than deleting other words."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from statistics import fmean
from typing import Any

from sag_core.common.sampling import seeded
from sag_core.errors import NoScoreError, SagError
from sag_core.explain.explanation import Case
from sag_core.explain.quotations import gives_quotations, quoted_words
from sag_core.explain.removal import without
from sag_core.metrics.estimate import Estimate, mean_estimate
from sag_core.progress import SILENT, Progress
from sag_core.records import NoScore, NoScoreCount, Prediction
from sag_core.store.results.runs import Run
from sag_core.store.results.weights import has_weights, load_weights, save_weights
from sag_core.text import SPLITTER_VERSION
from sag_core.training.grading import check_callable, load_grader

_KEY = f"quote-deletion/1/words-{SPLITTER_VERSION}"
_DRAWS = 3
_ANSWERS_AT_ONCE = 8


@dataclass(frozen=True)
class DeletionResult:
    """The mean fall in the unrounded score when words are deleted, in score points."""

    quoted: Estimate
    others: Estimate
    difference: Estimate
    """Quoted minus others, paired by answer. Above zero, the score rests on what was quoted."""
    left_out: dict[str, int]
    """How many answers are not in the figures, by the reason."""

    def as_json(self) -> dict[str, object]:
        return {
            "n": self.difference.n,
            **self.quoted.as_json("fall_without_quoted"),
            **self.others.as_json("fall_without_others"),
            **self.difference.as_json("difference"),
            "left_out": self.left_out,
        }


@dataclass(frozen=True)
class _Trial:
    """One answer, and the sets of words to delete from it: the quoted ones, then the others."""

    case: Case
    model: int
    value: float
    removals: tuple[frozenset[int], ...]

    @cached_property
    def digest(self) -> str:
        """What a stored result is checked by, since other rules may place the quotes elsewhere."""
        return hashlib.sha256(
            repr([sorted(removal) for removal in self.removals]).encode()
        ).hexdigest()


def other_words(case: Case, quoted: frozenset[int]) -> list[frozenset[int]]:
    """Return distinct seeded draws of as many unquoted words, in runs as long as the quoted.

    Scattered deletions would break every sentence, and so would be no fair comparison.
    """
    words = case.passage.unpunctuated
    lengths = [
        len(list(stretch)) for is_in, stretch in groupby(words, quoted.__contains__) if is_in
    ]
    draw, draws = seeded("quote-deletion", case.answer.key), []
    for _ in range(_DRAWS):
        left, taken = [word for word in words if word not in quoted], set()
        for length in lengths:
            # Wrapping round the end gives every word the same chance.
            start = draw.randrange(len(left))
            left = left[start:] + left[:start]
            taken.update(left[:length])
            left = left[length:]
        draws.append(frozenset(taken))
    return list(dict.fromkeys(draws))


def can_be_tested(run: Run) -> bool:
    """Return whether the run's grader quotes, and can be called or has been."""
    return gives_quotations(run) and (run.record.scores_new_text or has_weights(run, _KEY))


class QuoteDeletion:
    """The test on some of a run's answers. Results are stored, so a stopped test resumes."""

    def __init__(self, run: Run, cases: Sequence[Case]) -> None:
        self.run = run
        self._trials: dict[int, _Trial] = {}
        self._left_out: Counter[str] = Counter()
        for case in cases:
            if not (graded := case.graded):
                continue
            words, scale = case.passage.unpunctuated, case.question.scale
            quoted = frozenset(words) & (quoted_words(case).chosen or frozenset())
            if not quoted:
                self._left_out["nothing of the answer is quoted"] += 1
            elif scale and graded.prediction.score <= scale.lowest:
                self._left_out["the score is the lowest already"] += 1
            elif 2 * len(quoted) > len(words):
                self._left_out["over half of the answer is quoted"] += 1
            else:
                removals = (quoted, *other_words(case, quoted))
                self._trials[graded.id] = _Trial(
                    case, graded.model, graded.prediction.value, removals
                )

    def _stored(self) -> dict[int, dict[str, Any]]:
        found = load_weights(self.run, _KEY, list(self._trials))
        return {
            key: found[key]
            for key, trial in self._trials.items()
            if key in found and found[key]["digest"] == trial.digest
        }

    def pending(self) -> dict[int, _Trial]:
        """Return the trials still to do, by prediction id. One with no score is tried again."""
        stored = self._stored()
        return {k: t for k, t in self._trials.items() if "values" not in stored.get(k, {})}

    def calls(self) -> int:
        """Return the calls that `compute` makes to an expensive grader; 0 for any other."""
        if not self.run.record.call_cost:
            return 0
        return sum(len(trial.removals) for trial in self.pending().values())

    def compute(self, progress: Progress = SILENT) -> None:
        """Grade the answers again with words deleted, and store the results that are missing.

        Raises NoScoreError if no answer has a result, as the grader gave too few scores.
        """
        if not gives_quotations(self.run):
            raise SagError(f"The grader of “{self.run.name}” gives no quotations to delete.")
        check_callable(self.run, self.calls())
        pending, done = self.pending(), 0
        groups = defaultdict(list)
        for key, trial in pending.items():
            groups[trial.model, trial.case.answer.question_id].append(key)
        for (model, question_id), keys in sorted(groups.items()):
            question = self.run.record.questions[question_id]
            for start in range(0, len(keys), _ANSWERS_AT_ONCE):
                progress.step(done / len(pending), f"quotations, {done} of {len(pending)} answers")
                batch = {key: pending[key] for key in keys[start : start + _ANSWERS_AT_ONCE]}
                answers = [
                    without(t.case, removed) for t in batch.values() for removed in t.removals
                ]
                replies = iter(load_grader(self.run, model).predict(question, answers))
                results = {
                    key: _result(trial, list(islice(replies, len(trial.removals))))
                    for key, trial in batch.items()
                }
                save_weights(self.run, _KEY, results)
                done += len(batch)
        if (failed := self.no_scores()).is_all:
            message = f"The quotations could not be tested. {failed.describe('answer')}"
            raise NoScoreError(message, failed.reason)

    def no_scores(self) -> NoScoreCount:
        """Return how many of the tested answers got no score for one of their deletions."""
        return NoScoreCount.among(
            stored.get("values") or NoScore(stored.get("no_score", ""))
            for stored in self._stored().values()
        )

    def result(self) -> DeletionResult:
        """Return the means over the stored results, with intervals that resample answers."""
        stored, left_out = self._stored(), self._left_out.copy()
        quoted, others = [], []
        for key, trial in self._trials.items():
            if values := stored.get(key, {}).get("values"):
                quoted.append(trial.value - values[0])
                others.append(trial.value - fmean(values[1:]))
            else:
                why = "the grader gave no score" if key in stored else "the test is not done yet"
                left_out[why] += 1
        differences = [first - second for first, second in zip(quoted, others, strict=True)]
        why = "no answer has been tested" if self._trials else "no answer can be tested"
        means = [mean_estimate(changes, if_empty=why) for changes in (quoted, others, differences)]
        return DeletionResult(means[0], means[1], means[2], dict(left_out))


def _result(trial: _Trial, replies: Sequence[Prediction | NoScore]) -> dict[str, object]:
    if failed := NoScoreCount.among(replies):
        return {"digest": trial.digest, "no_score": failed.reason}
    values = [reply.value for reply in replies if isinstance(reply, Prediction)]
    return {"digest": trial.digest, "values": values}
