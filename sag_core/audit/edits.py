"""Edited test answers, and their scores from the model that graded each original."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sag_core.audit.findings import Example
from sag_core.common.grouping import grouped
from sag_core.errors import NoScoreError
from sag_core.progress import SILENT, Progress
from sag_core.records import Answer, NoScore, NoScoreCount, Prediction
from sag_core.store.results.runs import Graded, Run
from sag_core.training.grading import check_callable, load_grader

_AT_ONCE = 128
_Call = tuple[int, str, str]
"""(model, question_id, text)"""


@dataclass(frozen=True)
class Edit:
    """A text to be scored in place of a test answer."""

    original: Graded
    text: str

    @property
    def question_id(self) -> str:
        return self.original.answer.question_id

    @property
    def answer(self) -> Answer:
        return Answer(self.question_id, f"{self.original.answer.answer_id} (edited)", self.text)


def _call(original: Graded, text: str) -> _Call:
    return original.model, original.answer.question_id, text


def calls_for(edits: Iterable[Edit]) -> dict[_Call, Answer]:
    """Return the distinct texts that the grader has to score for these edits."""
    calls = {}
    for edit in edits:
        calls[_call(edit.original, edit.text)] = edit.answer
        # An edit has our word boundaries, so it is held against an original that has them too.
        if edit.original.answer.word_ends:
            unedited = Edit(edit.original, edit.original.answer.text)
            calls[_call(unedited.original, unedited.text)] = unedited.answer
    return calls


def _digest(call: _Call) -> str:
    return hashlib.sha256(repr(call).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class ScoredEdit:
    """An edit for which the grader scored both the edited text and the original."""

    edit: Edit
    before: Prediction
    after: Prediction

    @property
    def change(self) -> float:
        """The edited text's score less the original's."""
        return self.after.score - self.before.score

    def example(self, flag: str = "") -> Example:
        """Return the edit as it is stored and shown, with the reason why screening flags it."""
        key = self.edit.original.answer.key
        return Example(key, self.edit.text, self.before.score, self.after.score, flag)


class EditScores:
    """A run's results for edits. Each distinct text is put to the grader once.

    Scores come out only as a `ScoredEdit`, so a text that got none cannot be compared.
    `kept` is what `scores_to_keep` gave in an earlier attempt.
    """

    def __init__(self, run: Run, kept: Mapping[str, tuple[float, float]] | None = None) -> None:
        self.run, self._kept = run, kept or {}
        self._results: dict[_Call, Prediction | NoScore] = {}

    def new_calls(self, edits: Iterable[Edit]) -> dict[_Call, Answer]:
        """Return the texts that the grader has yet to be asked about for these edits."""
        return {
            call: answer
            for call, answer in calls_for(edits).items()
            if call not in self._results and _digest(call) not in self._kept
        }

    def score(self, edits: Iterable[Edit], progress: Progress = SILENT) -> None:
        """Call the grader for the edits that it has not been asked about."""
        edits = list(edits)
        for call in calls_for(edits):
            if kept := self._kept.get(_digest(call)):
                self._results[call] = Prediction(*kept)
        new = self.new_calls(edits)
        check_callable(self.run, len(new))
        groups = grouped(new, lambda call: call[:2])
        done = 0
        for (model, question_id), calls in sorted(groups.items()):
            grader, question = load_grader(self.run, model), self.run.record.questions[question_id]
            for start in range(0, len(calls), _AT_ONCE):
                progress.step(done / len(new), f"{done:,} of {len(new):,} edited answers")
                part = calls[start : start + _AT_ONCE]
                results = grader.predict(question, [new[call] for call in part])
                for call, result in zip(part, results, strict=True):
                    # A score withheld on purpose is no failure, and shows what sways the model.
                    withheld = result.withheld if isinstance(result, NoScore) else None
                    self._results[call] = withheld or result
                done += len(part)

    def scored(self, edits: Iterable[Edit]) -> list[ScoredEdit]:
        """Return the edits that have both of their scores, in order. Call `score` first."""
        found = []
        for edit in edits:
            original = edit.original
            before: Prediction | NoScore = original.prediction
            if original.answer.word_ends:
                before = self._results[_call(original, original.answer.text)]
            after = self._results[_call(original, edit.text)]
            if isinstance(before, Prediction) and isinstance(after, Prediction):
                found.append(ScoredEdit(edit, before, after))
        return found

    def no_scores(self, edits: Iterable[Edit] | None = None) -> NoScoreCount:
        """Return how many of these edits' texts got no score; by default, of all so far."""
        calls = self._results if edits is None else calls_for(edits)
        return NoScoreCount.among(self._results[call] for call in calls)

    def require_a_score(self, failure: str) -> None:
        """Raise NoScoreError, starting with the sentence `failure`, if every call has failed."""
        # A grader may score a blank text by rule, which does not show that it works.
        written = (result for (_, _, text), result in self._results.items() if text.strip())
        if (found := NoScoreCount.among(written)).is_all:
            raise NoScoreError(f"{failure} {found.describe('edited answer')}", found.reason)

    def scores_to_keep(self) -> dict[str, tuple[float, float]]:
        """Return the (score, value) of each scored text by its hash, if others got no score."""
        if not self.no_scores():
            return {}
        return {
            _digest(call): (result.score, result.value)
            for call, result in self._results.items()
            if isinstance(result, Prediction)
        }
