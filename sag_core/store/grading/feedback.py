"""The feedback that a teacher has edited, and the settings for handing a class back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from sag_core.errors import ConflictError
from sag_core.records import Answer, AnswerKey
from sag_core.store.contents.changes import answer_pks
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset, select_answers
from sag_core.store.handle import insert_row

_feedback, _settings = schema.feedback, schema.hand_back_settings
_LONGEST_QUOTE = 60


@dataclass(frozen=True)
class FeedbackLine:
    """An idea in the teacher's wording: credited, a mistake, or else missing."""

    idea: str
    is_credited: bool
    words: str = ""
    """The student's words for it, as they stand in the answer."""
    is_mistake: bool = False
    sources: tuple[str, ...] = ()
    """The model answer's or rubric's texts that it is about. Empty for a line of the teacher's."""
    any_of: int = 0
    """Above 0, each line of `idea` is an entry of a list, of which this many are missing."""
    quotes_only: bool = False
    """Whether the student's words stand for the idea, whose wording may say more than they did."""

    @property
    def text(self) -> str:
        """What the student reads."""
        return f"“{self.words}”" if self.quotes_only else self.idea

    @property
    def quote(self) -> str:
        """The student's words, if they are few enough to repeat beside the text."""
        return (
            self.words if len(self.words) <= _LONGEST_QUOTE and self.words not in self.text else ""
        )


@dataclass(frozen=True)
class EditedFeedback:
    """What the teacher wrote for one answer."""

    score: float
    """The answer's final score at the time. The feedback is handed back only with that score."""
    lines: tuple[FeedbackLine, ...] | None = None
    """None where the teacher left the drafted lines as they were."""
    comments: tuple[str, ...] = ()


@dataclass(frozen=True)
class FeedbackChange:
    """New feedback for an answer, with the answer and its feedback as their author saw them."""

    answer: Answer
    seen: EditedFeedback | None
    new: EditedFeedback


@dataclass(frozen=True)
class HandBackSettings:
    """The teacher's choices for the pages and gradebook files. An empty one has its default."""

    title: str = ""
    out_of: float | None = None
    """The maximum to which the gradebook files scale the totals."""
    credited: str = ""
    """The heading of the credited ideas."""
    missing: str = ""
    """The heading of the missing ideas."""
    total: str = ""
    """The word before a student's total."""
    mistakes: str = ""
    compare: str = ""
    any_of: str = ""
    """These three are the other headings, as `Headings` describes them."""


def select_feedback(connection: sa.Connection, dataset_pk: int) -> dict[AnswerKey, EditedFeedback]:
    """Return the edited feedback of a data set's answers, the latest changed last."""
    query = (
        sa.select(schema.questions.c.question_id, schema.answers.c.answer_id, _feedback.c.content)
        .select_from(_feedback.join(schema.answers).join(schema.questions))
        .where(schema.questions.c.dataset_pk == dataset_pk)
        .order_by(_feedback.c.id)
    )
    return {
        (row.question_id, row.answer_id): from_json(EditedFeedback, row.content)
        for row in connection.execute(query)
    }


def load_feedback(dataset: Dataset) -> Mapping[AnswerKey, EditedFeedback]:
    with dataset.workspace.reading() as connection:
        return select_feedback(connection, dataset.id)


def save_feedback(dataset: Dataset, changes: Sequence[FeedbackChange]) -> None:
    """Store all of the changes, or raise a ConflictError if an answer has changed since."""
    question_ids = {change.answer.question_id for change in changes}
    with dataset.changing() as connection:
        answers = {a.key: a for a in select_answers(connection, dataset.id, question_ids)}
        pks = answer_pks(connection, dataset.id, question_ids)
        stored = select_feedback(connection, dataset.id)
        for change in changes:
            key = change.answer.key
            _check_unchanged(change, answers.get(key), stored.get(key))
            connection.execute(_feedback.delete().where(_feedback.c.answer_pk == pks[key]))
            insert_row(connection, _feedback, answer_pk=pks[key], content=to_json(change.new))


def _check_unchanged(
    change: FeedbackChange, answer: Answer | None, stored: EditedFeedback | None
) -> None:
    if not answer or answer.text != change.answer.text:
        raise ConflictError("Nothing changed: the answer has been removed.")
    if answer.score != change.answer.score:
        raise ConflictError("Nothing changed: the answer has been given another score meanwhile.")
    if stored not in (change.seen, change.new):
        raise ConflictError("Nothing changed: the feedback has been edited elsewhere meanwhile.")


def _select_settings(connection: sa.Connection, dataset: Dataset) -> HandBackSettings:
    query = sa.select(_settings.c.content).where(_settings.c.dataset_pk == dataset.id)
    return from_json(HandBackSettings, connection.scalar(query) or {})


def load_settings(dataset: Dataset) -> HandBackSettings:
    with dataset.workspace.reading() as connection:
        return _select_settings(connection, dataset)


def save_settings(dataset: Dataset, seen: HandBackSettings, new: HandBackSettings) -> None:
    """Store the settings, or raise a ConflictError if they are no longer those that were `seen`."""
    with dataset.changing() as connection:
        if _select_settings(connection, dataset) not in (seen, new):
            raise ConflictError("Nothing changed: these settings were changed elsewhere meanwhile.")
        connection.execute(_settings.delete().where(_settings.c.dataset_pk == dataset.id))
        insert_row(connection, _settings, dataset_pk=dataset.id, content=to_json(new))
