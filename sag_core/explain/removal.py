"""What a grader says when words are deleted from an answer. It works for any grader."""

from collections.abc import Iterable, Sequence
from typing import cast

from sag_core.errors import NoScoreError
from sag_core.explain.explanation import Case
from sag_core.graders.base import DeletesInPlace, Grader
from sag_core.progress import SILENT, Progress
from sag_core.records import Answer, NoScore
from sag_core.text.deletion import without_words

_CHARACTERS_AT_ONCE = 50_000
_FEWEST_IN_PLACE = 128
_STEPS_IN_PLACE = 10


def without(case: Case, removed: frozenset[int]) -> Answer:
    """The answer with the words at these positions deleted."""
    return without_words(case.answer, case.passage, removed) if removed else case.answer


def deletes_in_place(grader: Grader) -> bool:
    """Whether the grader scores an answer without a word more cheaply than it scores a copy."""
    return "in-place-deletion" in grader.abilities


class Remover:
    """Scores one answer with sets of words removed, and each distinct set only once."""

    def __init__(self, grader: Grader, case: Case) -> None:
        self.grader = grader
        self.case = case
        self._values: dict[frozenset[int], float] = {}

    def values(
        self, removals: Iterable[frozenset[int]], progress: Progress = SILENT
    ) -> Sequence[float]:
        """The unrounded score with each set of word positions deleted."""
        removals = list(removals)
        new = [removed for removed in dict.fromkeys(removals) if removed not in self._values]
        if deletes_in_place(self.grader):
            score, at_once = self._in_place, max(_FEWEST_IN_PLACE, len(new) // _STEPS_IN_PLACE)
        else:
            size = max(1, len(self.case.answer.text))
            score, at_once = self._of_copies, max(1, _CHARACTERS_AT_ONCE // size)
        for start in range(0, len(new), at_once):
            if start:
                progress.step(start / len(new), f"{start:,} of {len(new):,} deletions")
            part = new[start : start + at_once]
            self._values.update(zip(part, score(part), strict=True))
        return [self._values[removed] for removed in removals]

    def _in_place(self, removals: Sequence[frozenset[int]]) -> list[float]:
        grader = cast(DeletesInPlace, self.grader)
        return grader.values_without(self.case.question, self.case.answer, removals)

    def _of_copies(self, removals: Sequence[frozenset[int]]) -> list[float]:
        copies = [without(self.case, removed) for removed in removals]
        values = []
        for prediction in self.grader.predict(self.case.question, copies):
            if isinstance(prediction, NoScore):
                raise NoScoreError(
                    f"The grader gave no score to answer {self.case.answer.answer_id} with words "
                    f"deleted. {prediction.reason}",
                    prediction.reason,
                )
            values.append(prediction.value)
        return values
