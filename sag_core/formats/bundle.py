"""The input of a file reader, an `Upload`, and its output, a `Bundle` of records."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, TextIO, TypeVar

import chardet

from sag_core.common import limits
from sag_core.errors import InputError, SagError
from sag_core.formats.doubts import Doubt
from sag_core.formats.markup import Markup
from sag_core.records import Annotation, Answer, Question, RubricRow
from sag_core.wording import number

Record = TypeVar("Record")

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


@dataclass(frozen=True)
class Upload:
    """A file's name and bytes, whether it was uploaded or read from a path."""

    name: str
    data: bytes = field(repr=False)
    stated_encoding: str = ""
    """The encoding that the user gave. A file that is plainly Unicode does not need it."""

    @cached_property
    def encoding(self) -> str:
        """The file's encoding. With a stated one, that or Unicode, as an import may hold both."""
        stated = self.stated_encoding
        try:
            guess = chardet.detect(
                self.data,
                max_bytes=len(self.data) + 1,
                compat_names=False,
                include_encodings=[stated, *_UNICODE] if stated else None,
                no_match_encoding=stated or "utf-8",
            )
        except ValueError as error:
            cause = f"“{stated}” is not an encoding, as cp1252 and mac_roman are"
            raise InputError([f"{self.name}: {cause}."]) from error
        if not guess["encoding"]:
            raise InputError([f"{self.name}: it is neither text nor a workbook."])
        return guess["encoding"]

    @property
    def is_unicode(self) -> bool:
        """Whether the file's encoding is beyond doubt, so that the user need not hear of it."""
        return self.encoding in ("ascii", *_UNICODE)

    def in_encoding(self, encoding: str) -> "Upload":
        """Return the file with this stated encoding, if one is given."""
        is_same = encoding in ("", self.stated_encoding)
        return self if is_same else replace(self, stated_encoding=encoding)

    def text(self) -> str:
        """Return the file's text. Raises an InputError if its bytes do not fit the encoding."""
        with self.opened() as file:
            return file.read()

    @contextmanager
    def opened(self) -> Iterator[TextIO]:
        """Open the file's text as a stream, with its line ends as they are."""
        try:
            yield io.TextIOWrapper(io.BytesIO(self.data), self.encoding, newline="")
        except UnicodeError as error:
            cause = f"it is not text in the encoding {self.encoding}. Save it as UTF-8"
            raise InputError([f"{self.name}: {cause}."]) from error


@dataclass(frozen=True, slots=True)
class MadeId:
    """How an answer's id was generated, where its file gave none. None of this is stored."""

    names: Mapping[str, str]
    """The row's cells that say who answered, by their headers. The id is a hash of them."""
    is_by_position: bool = False
    """Whether the id is a hash of all the file's texts, which only the same file has."""


@dataclass(frozen=True, slots=True)
class Entry(Generic[Record]):
    """A record that was read from a file, with its origin."""

    record: Record
    where: str
    """The file and the row, for messages."""
    given: frozenset[str] = frozenset()
    """The columns that the file had. Importing again leaves the others as they are."""
    made_id: MadeId | None = field(default=None, repr=False)


EXPORTED_SCORE = "exported score"
"""Stands in `Entry.given` for a score from another system, which knows nothing of ours."""


def placeholder_column(score: float | None) -> str:
    """Return what stands in `Entry.given` if the user said this number means "not graded"."""
    return f"placeholder {number(score)}"


@dataclass(frozen=True)
class Quiz:
    """A report whose questions are known by their numbers, which any other quiz has too."""

    name: str
    prompts: Mapping[str, str]
    """By the question's id. A prompt is empty if the report leaves it out."""
    answers: range
    """The places of its answers in the bundle."""


@dataclass
class AnswerGrid:
    """A sheet as it was typed, with each row's answers, so that scores can be written back."""

    header: Sequence[str]
    rows: list[tuple[Sequence[str], dict[str, Answer]]] = field(default_factory=list)
    """A row's answers are by their question's column, or under "" if a row holds only one."""
    name: str = ""
    """The file, and the sheet of a workbook that has several."""


@dataclass
class Bundle:
    """Everything read from the files of one import."""

    files: list[str] = field(default_factory=list)
    answers: list[Entry[Answer]] = field(default_factory=list)
    questions: list[Entry[Question]] = field(default_factory=list)
    implied_questions: list[Entry[Question]] = field(default_factory=list)
    """What files of answers say about their questions. `given` is set where columns state it."""
    made_question_ids: dict[str, str] = field(default_factory=dict)
    """The prompt of each question whose file gave it no id, by the id that was made for it."""
    rubric: list[Entry[tuple[str, RubricRow]]] = field(default_factory=list)
    annotations: list[Entry[Annotation]] = field(default_factory=list)
    markups: list[Entry[Markup]] = field(default_factory=list)
    """Other tools' annotations, which are still to be matched with answers."""
    grids: list[AnswerGrid] = field(default_factory=list)
    quizzes: list[Quiz] = field(default_factory=list)
    names: set[str] = field(default_factory=set, repr=False)
    """The cells that say who answered. An import keeps keyed hashes of their words."""
    doubts: list[Doubt] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        """The distinct labels in other tools' annotations."""
        marks = (mark for entry in self.markups for mark in entry.record.marks)
        return list(dict.fromkeys(label for mark in marks for label in mark.labels))

    def add_answer(
        self, answer: Answer, where: str, given: frozenset[str], made_id: MadeId | None = None
    ) -> None:
        check_answer(answer)
        self.answers.append(Entry(answer, where, given, made_id))

    @contextmanager
    def collecting(self, where: str) -> Iterator[None]:
        """Add a SagError of the block to `problems` and go on, so the user sees all at once."""
        try:
            yield
        except InputError as error:
            self.problems += error.problems
        except SagError as error:
            self.problems.append(f"{where}: {error}")


def check_answer(answer: Answer) -> None:
    """Raise a SagError if the answer's text or ids are too long."""
    check_length(answer.text)
    limits.check(max(map(len, answer.key)), limits.ID_LENGTH, "an id has {} characters")


def check_length(text: str) -> None:
    """Raise a SagError if the text is too long for an answer."""
    limits.check(len(text), limits.ANSWER_LENGTH, "the answer has {} characters")
