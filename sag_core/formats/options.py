"""What the user says about their files, where the files do not say it themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.markup import Unit


@dataclass(frozen=True)
class ReadOptions:
    """How to read an import's files. The defaults suit files in our own format."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """From our column names to the files' own headers. An empty one reads no column as that."""
    answer_columns: tuple[str, ...] = ()
    """For a file with one row a student: the header of each question's answers."""
    score_columns: tuple[str, ...] = ()
    """The header of each one's scores, in the same order; empty for one that has none."""
    score_labels: tuple[str, ...] = ()
    """Words that stand for the scores 0, 1, 2 and so on."""
    keep_personal: bool = False
    """Store the columns of names and e-mail addresses too."""
    leave_out: tuple[str, ...] = ()
    """The headers of further columns that are not to be stored."""
    keep_columns: tuple[str, ...] = ()
    """The headers of columns that are to be stored, though they look personal."""
    names_in_text: bool | None = None
    """Whether each answer starts with a name and a colon. With None, a doubt is raised if so."""
    include_unfinished: bool = False
    """Read the attempts that Moodle lists as not submitted too."""
    zero_is_ungraded: bool | None = None
    """Whether 0 is no score, as for an unmarked essay in Canvas. With None, a doubt is raised."""
    question_id: str = ""
    """The question of answers that name none."""
    annotator: str | None = None
    """The author of annotations that name none; by default the file's or brat folder's name."""
    ungraded: tuple[str, ...] = ()
    """Further cells that mean "not graded" in a score column, such as -1."""
    encoding: str = ""
    """The encoding of text files that are not Unicode; by default it is detected."""
    offsets: Unit | None = None
    """What another tool's offsets count, where its file does not show it."""
    ignore_scores: bool = False
    megabytes: int = limits.FILE_MEGABYTES
    """The largest file to accept."""
    rows: int = limits.ROWS
    """The most rows to accept, in all files together."""

    def scored_answer_columns(self) -> list[tuple[str, str]]:
        """Return each answer column's header with that of its scores, which may be empty."""
        scores = self.score_columns or [""] * len(self.answer_columns)
        if self.answer_columns and len(scores) != len(self.answer_columns):
            raise SagError(
                "give a score column for every answer column, in the same order, or none."
            )
        return list(zip(self.answer_columns, scores, strict=False))
