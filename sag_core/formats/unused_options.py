"""Refusing options that none of an import's files has a use for."""

from collections.abc import Sequence

from sag_core.formats.bundle import Bundle
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.options import ReadOptions
from sag_core.formats.recognition import kind_of
from sag_core.formats.tables import answers, questions, rubric
from sag_core.formats.tools import spreadsheet

_COLUMNS_READ: dict[str | None, Sequence[str]] = {
    "answers": (*answers.COLUMNS, *answers.PREFIXES),
    "questions": questions.COLUMNS,
    "rubric": rubric.COLUMNS,
    "annotations": spreadsheet.COLUMNS,
}


def missing_columns(sheets: Sequence[Sheet], options: ReadOptions) -> list[str]:
    """Return a sentence for each header that the options name and no sheet has."""
    titles = {header_key(s.column_title(i)) for s in sheets for i in range(len(s.header))}
    wanted = [
        *((theirs, f"read as {ours}") for ours, theirs in options.columns.items() if theirs),
        *((h, f"read as answers {n}") for n, h in enumerate(options.answer_columns, 1)),
        *((header, "leave out") for header in options.leave_out),
        *((header, "keep") for header in options.keep_columns),
    ]
    return [
        f"there is no column “{header}” to {purpose}."
        for header, purpose in wanted
        if header_key(header) not in titles
    ]


def unused_options(sheets: Sequence[Sheet], options: ReadOptions, bundle: Bundle) -> list[str]:
    """Return a sentence for each option that had no effect, because of what the files are."""
    kinds = [kind_of(sheet, options) for sheet in sheets]
    read = {
        column
        for sheet, kind in zip(sheets, kinds, strict=True)
        for column in sheet.known
        if "".join(column.partition(":")[:2]) in _COLUMNS_READ.get(kind, ())
    }
    problems = [
        f"“{theirs}” cannot be read as {ours}, as this kind of table has no such column."
        for ours, theirs in options.columns.items()
        if theirs and ours not in read and not ours.startswith(answers.ITEM_PREFIX)
    ]
    if both := {*map(header_key, options.leave_out)} & {*map(header_key, options.keep_columns)}:
        problems.append(f"the column “{min(both)}” cannot be both kept and left out.")
    table, tool = "a table of answers", "an annotation tool's export"
    has_table = bool(bundle.grids)
    needs = (
        (options.score_columns, "--score-column", options.answer_columns, "--answer-column"),
        (options.score_labels, "--score-label", has_table, table),
        (options.ungraded, "--ungraded", has_table, table),
        (options.zero_is_ungraded, "--zero-ungraded", has_table, table),
        (options.leave_out, "--leave-out", has_table, table),
        (options.names_in_text, "--names-in-text", "answers" in kinds, "a “text” column"),
        (options.include_unfinished, "--include-unfinished", "Moodle" in kinds, "a Moodle report"),
        (options.annotator, "--annotator", bundle.markups or bundle.annotations, tool),
        (options.offsets, "--offsets", bundle.markups, tool),
    )
    return problems + [
        f"{option} has no use without {what}."
        for is_given, option, is_met, what in needs
        if is_given and not is_met
    ]
