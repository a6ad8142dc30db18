"""A first look at an upload's answers, for a user who has to say how to read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sag_core.errors import SagError
from sag_core.formats.bundle import Upload
from sag_core.formats.files.cells import means_no_score
from sag_core.formats.files.gathering import suffix_of
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.files.workbooks import WORKBOOK_SUFFIXES
from sag_core.formats.layouts.form_total import without_total
from sag_core.formats.options import ReadOptions
from sag_core.formats.recognition import Kind, kind_of, sheets_of
from sag_core.formats.tables.scores import is_word, label_key

_OF_ANSWERS = ("answers", "wide", "Moodle", "Canvas", "New Quizzes")


@dataclass(frozen=True)
class Outline:
    """A sheet and the kind of table that it was recognised as, or None."""

    sheet: Sheet
    kind: Kind | None

    @property
    def headers(self) -> list[str]:
        """The distinct header cells that are not empty."""
        return list(dict.fromkeys(cell for cell in self.sheet.header if cell.strip()))

    def header_of(self, column: str) -> str | None:
        """Return the file's header that is read as our `column` without being asked."""
        named = zip(self.sheet.header, self.sheet.columns, strict=True)
        return next((header for header, name in named if name == column), None)

    def with_text_in(self, header: str) -> "Outline":
        """Return the outline with the answers in this column. "Score" may then prove a total."""
        columns = tuple(
            "text" if cell == header else None if name == "text" else name
            for cell, name in zip(self.sheet.header, self.sheet.columns, strict=True)
        )
        return replace(self, sheet=without_total(replace(self.sheet, columns=columns)))

    def score_words(self, headers: Sequence[str]) -> list[str]:
        """Return the distinct cells of these columns, if they hold words and no number."""
        keys = {header_key(header) for header in headers if header}
        columns = [i for i, cell in enumerate(self.sheet.header) if header_key(cell) in keys]
        cells = (row[i].strip() for row in self.sheet.body for i in columns if i < len(row))
        distinct = list({label_key(cell): cell for cell in cells if cell}.values())
        words = [cell for cell in distinct if not means_no_score(cell)]
        return distinct if words and all(map(is_word, words)) else []


def outline(uploads: Sequence[Upload], options: ReadOptions) -> Outline | None:
    """Return the sheet whose columns the user may have to explain, if there is one.

    That is the first of a file that is not recognised, or else the first sheet of answers.
    """
    unknown, known = [], []
    of_brat = {f"{upload.name[:-4]}.txt" for upload in uploads if suffix_of(upload.name) == ".ann"}
    for upload in (upload for upload in uploads if upload.name not in of_brat):
        if suffix_of(upload.name) in (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES):
            try:
                found = [Outline(s, kind_of(s, options)) for s in sheets_of(upload, options)]
            except SagError:
                continue  # reading it says why
            known += [sheet for sheet in found if sheet.kind in _OF_ANSWERS]
            if not any(sheet.kind for sheet in found):
                unknown += [sheet for sheet in found if sheet.headers]
    return next(iter([*unknown, *known]), None)
