"""What one answer is handed back with: its drafted feedback, or that as it was edited."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sag_core.classroom.hand_back.drafting import (
    Draft,
    closest_model_answer,
    refers_back,
    sources_of,
)
from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.graders.reference import ideas_of
from sag_core.graders.reference.clauses import word_count
from sag_core.records import Answer, Question
from sag_core.store.grading.feedback import EditedFeedback, FeedbackChange, FeedbackLine
from sag_core.wording import shortened

_SENTENCE = 5
"""An idea with fewer words is a list's entry, which needs its heading."""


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

    @cached_property
    def retired(self) -> tuple[FeedbackLine, ...]:
        """The stored lines about ideas that the question no longer has. They are held back."""
        if not self.stored or not self.stored.lines:
            return ()
        current = _sources_in(self.question)
        return tuple(line for line in self.stored.lines if not current.issuperset(line.sources))

    @cached_property
    def lines(self) -> tuple[FeedbackLine, ...]:
        """The teacher's lines, or else the drafted ones. New ideas replace retired ones."""
        if not self.edited or self.edited.lines is None:
            return self.draft.lines
        kept = tuple(line for line in self.edited.lines if line not in self.retired)
        return kept + _not_among(self.draft.lines, kept) if self.retired else kept

    @property
    def credited(self) -> list[FeedbackLine]:
        return [line for line in self.lines if line.is_credited]

    @property
    def mistakes(self) -> list[FeedbackLine]:
        return [line for line in self.lines if line.is_mistake]

    @property
    def missing(self) -> list[FeedbackLine]:
        return [line for line in self.lines if not (line.is_credited or line.is_mistake)]

    @property
    def comments(self) -> tuple[str, ...]:
        return self.edited.comments if self.edited else ()

    @property
    def has_lost_marks(self) -> bool:
        scale = self.question.scale
        return bool(scale and self.score is not None and self.score < scale.highest)

    @property
    def _is_decided(self) -> bool:
        """Whether the teacher has chosen the lines, for the ideas as they are now."""
        return bool(self.edited and self.edited.lines is not None and not self.retired)

    @property
    def undecided(self) -> tuple[FeedbackLine, ...]:
        """The ideas that are neither credited nor missing until the teacher says which."""
        return () if self._is_decided else _not_among(self.draft.undecided, self.lines)

    @property
    def is_explained(self) -> bool:
        """Whether the lines say what the lost marks were for, if any were lost."""
        if self._is_decided and (self.missing or self.mistakes):
            return True
        return not self.has_lost_marks or (self.draft.explains_score and not self._is_decided)

    @property
    def is_open(self) -> bool:
        """Whether the teacher is still to be asked why the answer lost marks."""
        return not (self.is_explained or self._is_decided or self.comments)

    @cached_property
    def model_answer(self) -> str:
        """A model answer to compare with, where the lines do not tell all about the lost marks.

        Sentences that the lines already have are left out, if the others make sense alone.
        """
        unsure = [line.idea for line in self.undecided]
        has_entry = any(word_count(line.idea) < _SENTENCE for line in self.missing)
        needs_context = not (self._is_decided or self.question.rubric) and has_entry
        if not self.has_lost_marks or (self.is_explained and not (unsure or needs_context)):
            return ""
        are_sentences = unsure and all(word_count(idea) >= _SENTENCE for idea in unsure)
        if (
            self.lines
            and are_sentences
            and not (has_entry or refers_back(unsure[0], self.question))
        ):
            return "\n".join(unsure)
        ideas = "\n".join(f"– {line.idea}" for line in self.draft.undecided)
        return closest_model_answer(self.question, self.answer.text) or ideas

    def change(
        self, lines: Sequence[FeedbackLine] | None, comments: Sequence[str]
    ) -> FeedbackChange:
        """Return the change to store for these lines and comments. With None, lines are drafted.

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

    def with_comments(self, comments: Sequence[str]) -> FeedbackChange:
        """Return the change to these comments, which leaves the lines as they are stored."""
        change = self.change(None, comments)
        lines = self.edited.lines if self.edited else None
        return replace(change, new=replace(change.new, lines=lines))

    def settled(
        self, credited: Sequence[str], missing: Sequence[str], comments: Sequence[str]
    ) -> FeedbackChange:
        """Return the change that calls these ideas credited or missing, and adds the comments.

        Other undecided ideas are left out. A text that is no idea becomes a line of its own.
        """
        if both := set(credited) & set(missing):
            raise SagError(f"“{shortened(min(both), 60)}” cannot be both credited and missing.")
        known = {line.idea: line for line in (*self.undecided, *self.lines)}
        decided = [
            replace(known.get(idea, FeedbackLine(idea, False)), is_credited=idea in credited)
            for idea in dict.fromkeys([*credited, *missing])
        ]
        others = [line for line in self.lines if line.idea not in (*credited, *missing)]
        return self.change([*others, *decided], [*self.comments, *comments])

    def _checked(self, line: FeedbackLine) -> FeedbackLine:
        words = " ".join(line.words.split()) if line.is_credited or line.is_mistake else ""
        if words not in " ".join(self.answer.text.split()):
            raise SagError(f"“{shortened(words, 60)}” is not in the answer. Copy its own words.")
        if not line.idea.strip():
            raise SagError("An idea needs a wording.")
        drafted = (*self.lines, *self.draft.lines, *self.draft.undecided)
        sources = next((known.sources for known in drafted if known.idea == line.idea), ())
        is_as_drafted = any(line == known for known in drafted)
        return replace(
            line,
            idea=line.idea.strip(),
            words=words,
            sources=line.sources or sources,
            quotes_only=line.quotes_only and line.is_credited and is_as_drafted,
        )


def _sources_in(question: Question) -> set[str]:
    """Return the texts that a line about one of the question's present ideas can come from."""
    sources = {source for idea in ideas_of(question) for source in sources_of(idea)}
    # Lines that an earlier format stored name a whole model answer, or any row of the rubric.
    return sources | ({row.keyphrase for row in question.rubric.rows} or {question.reference})


def _not_among(
    lines: Sequence[FeedbackLine], others: Sequence[FeedbackLine]
) -> tuple[FeedbackLine, ...]:
    """Return the lines that are about none of the ideas of `others`."""
    taken = {text for line in others for text in (line.idea, *line.sources)}
    return tuple(line for line in lines if taken.isdisjoint((line.idea, *line.sources)))
