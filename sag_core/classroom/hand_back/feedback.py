"""An answer's feedback: drafted from its ideas so that it fits the score, or as it was edited."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from sag_core.classroom.hand_back.ideas import IdeaMatch
from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.records import Answer, Question
from sag_core.rubric import score_from_points
from sag_core.store.grading.feedback import EditedFeedback, FeedbackChange, FeedbackLine
from sag_core.wording import shortened


@dataclass(frozen=True)
class Draft:
    """The lines that can be said of an answer without contradicting its score."""

    lines: tuple[FeedbackLine, ...] = ()
    left_out: tuple[FeedbackLine, ...] = ()
    """What was found or missed, but does not fit the score."""


@dataclass(frozen=True)
class Feedback:
    """What one answer is handed back with."""

    question: Question
    answer: Answer
    score: float | None
    """The final score. An answer without one gets no feedback."""
    draft: Draft
    stored: EditedFeedback | None

    @property
    def edited(self) -> EditedFeedback | None:
        """What the teacher wrote, if that was for the present score."""
        return self.stored if self.stored and self.stored.score == self.score else None

    @property
    def is_outdated(self) -> bool:
        """Whether the teacher wrote feedback for another score, which is held back."""
        return bool(self.stored and not self.edited)

    @property
    def lines(self) -> tuple[FeedbackLine, ...]:
        if self.edited and self.edited.lines is not None:
            return self.edited.lines
        return self.draft.lines

    @property
    def credited(self) -> list[FeedbackLine]:
        return [line for line in self.lines if line.is_credited]

    @property
    def missing(self) -> list[FeedbackLine]:
        return [line for line in self.lines if not line.is_credited]

    @property
    def comments(self) -> tuple[str, ...]:
        return self.edited.comments if self.edited else ()

    @property
    def left_out(self) -> tuple[FeedbackLine, ...]:
        """The ideas that are neither credited nor missing until the teacher says which."""
        return () if self.edited and self.edited.lines is not None else self.draft.left_out

    def change(
        self, lines: Sequence[FeedbackLine] | None, comments: Sequence[str]
    ) -> FeedbackChange:
        """The change to store for these lines and comments. With None, the lines are drafted.

        Raises a SagError if the answer has no score, or a line quotes words that it lacks.
        """
        if self.score is None:
            raise SagError("This answer has no final score yet. Give it one first.")
        tidy = tuple(map(self._checked, lines or ()))
        written = tuple(dict.fromkeys(filter(None, map(str.strip, comments))))
        length = sum(map(len, [*written, *(line.idea + line.words for line in tidy)]))
        limits.check(length, limits.ANSWER_LENGTH, "The feedback has {} characters")
        new = EditedFeedback(self.score, None if lines is None else tidy, written)
        return FeedbackChange(self.answer, self.stored, new)

    def _checked(self, line: FeedbackLine) -> FeedbackLine:
        words = " ".join(line.words.split()) if line.is_credited else ""
        if words not in " ".join(self.answer.text.split()):
            raise SagError(f"“{shortened(words, 60)}” is not in the answer. Copy its own words.")
        if not line.idea.strip():
            raise SagError("An idea needs a wording.")
        return replace(line, idea=line.idea.strip(), words=words)


def draft_feedback(question: Question, matches: Sequence[IdeaMatch], score: float) -> Draft:
    """The ideas as credited or missing, as far as that agrees with the score.

    Full marks miss nothing, and no marks credit nothing. In between, if the ideas that were found
    are worth more than the score, the weakest are left out. If they are worth less, the teacher
    credited one that was not found, so the missing ones that came closest are left out.
    """
    if not matches or not (scale := question.scale):
        return Draft()
    no_marks = max(scale.lowest, 0)
    found = [match for match in matches if match.is_found]
    missed = [match for match in matches if not match.is_found]
    points, all_points = _points(found), _points(matches)

    def score_for(points: float) -> float:
        if question.points_to_score or (question.rubric and all_points >= scale.highest):
            return score_from_points(question, points)
        return scale.nearest(no_marks + (scale.highest - no_marks) * points / all_points)

    if score >= scale.highest:
        return Draft(_lines(found))
    if score <= no_marks:
        return Draft(_lines(missed), _lines(found) if score_for(points) > no_marks else ())
    if score_for(points) > score:
        weakest_first = sorted(found, key=lambda match: match.strength)
        unsure = _first_until(weakest_first, lambda less: score_for(points - less) <= score)
    else:
        closest_first = sorted(missed, key=lambda match: -match.strength)
        unsure = _first_until(closest_first, lambda more: score_for(points + more) >= score)
    return Draft(_lines([match for match in matches if match not in unsure]), _lines(unsure))


def _first_until(
    matches: Sequence[IdeaMatch], is_enough: Callable[[float], bool]
) -> list[IdeaMatch]:
    """The first matches, until their points are enough. Equally strong ones go together."""
    taken: list[IdeaMatch] = []
    for _, equal in groupby(matches, lambda match: round(match.strength, 2)):
        if is_enough(_points(taken)):
            break
        taken += equal
    return taken


def _points(matches: Sequence[IdeaMatch]) -> float:
    return sum(match.points for match in matches)


def _lines(matches: Sequence[IdeaMatch]) -> tuple[FeedbackLine, ...]:
    return tuple(FeedbackLine(m.idea, m.is_found, " ".join(m.words.split())) for m in matches)
