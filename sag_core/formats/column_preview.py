"""A first look at an upload's answers, for a user who has to say how to read them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from sag_core.common.grouping import grouped
from sag_core.errors import SagError
from sag_core.formats.bundle import Upload
from sag_core.formats.files.cells import means_no_score
from sag_core.formats.files.gathering import JSON_SUFFIXES, suffix_of, unpacked
from sag_core.formats.files.nested_fields import nested_headers, with_nested_fields
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.files.workbooks import WORKBOOK_SUFFIXES
from sag_core.formats.layouts.form_total import without_total
from sag_core.formats.options import ReadOptions
from sag_core.formats.recognition import Kind, kind_of, sheets_of
from sag_core.formats.tables.scores import TRUTH_SCORES, is_word, label_key
from sag_core.formats.tables.suggestions import Shape, Suggestion, suggest
from sag_core.formats.tools.json_exports import holds_annotations

_OF_ANSWERS = ("answers", "wide", "Moodle", "Canvas", "New Quizzes", "Blackboard")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES, *JSON_SUFFIXES)


@dataclass(frozen=True)
class Outline:
    """A sheet and the kind of table that it was recognised as, or None."""

    sheet: Sheet
    kind: Kind | None
    options: ReadOptions

    def suggestion(self, shape: Shape | None = None) -> Suggestion:
        """Return the mapping to start with for rows of this shape, by default the likeliest."""
        recognised = self.kind if self.kind in ("answers", "questions", "annotations") else None
        return suggest(self.sheet, self.options, shape or recognised)

    @cached_property
    def fields(self) -> list[str]:
        """The headers, and the paths of the fields in cells that hold JSON."""
        return list(dict.fromkeys([*self.headers, *nested_headers(self.sheet)]))

    @property
    def headers(self) -> list[str]:
        """The distinct header cells that are not empty."""
        return list(dict.fromkeys(filter(None, map(str.strip, self.sheet.header))))

    def header_of(self, column: str) -> str | None:
        """Return the file's header that is read as our `column` without being asked."""
        named = zip(self.sheet.header, self.sheet.columns, strict=True)
        return next((header.strip() for header, name in named if name == column), None)

    def with_text_in(self, header: str) -> "Outline":
        """Return the outline with the answers in this column. "Score" may then prove a total."""
        columns = tuple(
            "text" if cell.strip() == header else None if name == "text" else name
            for cell, name in zip(self.sheet.header, self.sheet.columns, strict=True)
        )
        return replace(self, sheet=without_total(replace(self.sheet, columns=columns)))

    def score_words(self, headers: Sequence[str]) -> list[str]:
        """Return the distinct cells of these columns, if they hold words and no number."""
        keys = {header_key(header) for header in headers if header}
        sheet = with_nested_fields(self.sheet, {header: header for header in headers})
        columns = [i for i, cell in enumerate(sheet.header) if header_key(cell) in keys]
        cells = (cell for column in columns for cell in sheet.distinct_cells(column))
        distinct = list({label_key(cell): cell for cell in cells}.values())
        words = [cell for cell in distinct if not means_no_score(cell)]
        if {*map(label_key, words)} <= TRUTH_SCORES.keys():
            return []
        return distinct if all(map(is_word, words)) else []


def outlines(uploads: Sequence[Upload], options: ReadOptions) -> list[Outline]:
    """Return the sheets whose columns the user may have to explain, one for each header.

    Those are the likeliest of each file that is not recognised, the first sheet of answers, and
    any other for which there is a suggestion, or whose highlights name no annotator.
    """
    unknown, known = [], []
    for file in _tables(uploads, options):
        with suppress(SagError):  # reading it says why
            found = [Outline(s, kind_of(s, options), options) for s in sheets_of(file, options)]
            known += [one for one in found if one.kind and not one.sheet.has_made_ids]
            if not any(one.kind for one in found) and (headed := [o for o in found if o.headers]):
                unknown += [one for one in headed if one.suggestion().is_enough] or headed[:1]
    of_answers = [one for one in known if one.kind in _OF_ANSWERS]
    unread = [o for o in known if o.kind in ("answers", "questions") and o.suggestion().columns]
    unread += (o for o in known if o.kind == "annotations" and not o.header_of("annotator"))
    by_header = grouped([*unknown, *of_answers[:1], *unread], lambda one: tuple(one.headers))
    return [alike[0] for alike in by_header.values()]


def may_hold_annotations(uploads: Sequence[Upload], options: ReadOptions) -> bool:
    """Return whether any of the uploads may be an annotation tool's export, and no table."""
    with suppress(SagError):
        return any(
            suffix_of(upload.name) in (".ann", ".zip")
            or holds_annotations(upload.in_encoding(options.encoding), options)
            for upload in uploads
        )
    return False


def _tables(uploads: Sequence[Upload], options: ReadOptions) -> list[Upload]:
    """Return the files that are read as tables, also those in archives."""
    files = []
    for upload in uploads:
        with suppress(SagError):
            files += [
                file
                for file in unpacked(upload, options.megabytes)
                if not holds_annotations(file.in_encoding(options.encoding), options)
            ]
    of_brat = {f"{file.name[:-4]}.txt" for file in files if suffix_of(file.name) == ".ann"}
    return [f for f in files if suffix_of(f.name) in _TABLE_SUFFIXES and f.name not in of_brat]
