"""What differs when a question gets another grader."""

from collections.abc import Callable
from dataclasses import dataclass

from sag_core.classroom.checking import is_off
from sag_core.classroom.proposals import Proposal
from sag_core.classroom.proposers import Proposer
from sag_core.classroom.review import Review
from sag_core.records import Answer
from sag_core.store.grading.grader_scores import ChosenGrader


@dataclass(frozen=True)
class Regrading:
    """A preview of a question under another grader. `Gradebook.apply` stores just this."""

    replacing: ChosenGrader | None
    proposer: Proposer
    before: Review
    after: Review

    @property
    def changed(self) -> list[Answer]:
        """The answers whose proposed or accepted score would change. A person's never does."""
        return [
            answer
            for answer in self.before.ungraded
            if self.before.shown_score(answer) != self.after.shown_score(answer)
        ]

    @property
    def errors(self) -> tuple[int, int, int]:
        """How many marks both graders can be compared on, and how many of them each is off on.

        The new one counts with its own scores, which the marks have not corrected.
        """
        return self._errors(lambda proposal: proposal.uncorrected)

    @property
    def corrected_errors(self) -> int:
        """How many of those marks the new grader is off on, once the other marks correct it."""
        return self._errors(lambda proposal: proposal)[2]

    def _errors(self, counted: Callable[[Proposal], Proposal]) -> tuple[int, int, int]:
        scale = self.before.question.scale
        off = [
            (is_off(old, answer.score, scale), is_off(new, answer.score, scale))
            for answer in self.before.answers
            if scale
            and answer.score is not None
            and (old := self.before.proposal(answer).proposed) is not None
            and (new := counted(self.after.proposal(answer)).proposed) is not None
        ]
        return len(off), sum(old for old, _ in off), sum(new for _, new in off)

    @property
    def is_worse(self) -> bool:
        """Whether the new grader is off on more marks, and correcting it does not put it ahead."""
        _, before, after = self.errors
        return after > before and self.corrected_errors >= before
