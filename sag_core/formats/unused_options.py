"""Refusing options that none of an import's files has a use for."""

from collections.abc import Sequence

from sag_core.formats.bundle import EXPORTED_SCORE, Bundle
from sag_core.formats.files.nested_fields import missing_column_hint
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.options import ReadOptions
from sag_core.formats.recognition import Kind, kind_of
from sag_core.formats.tables import answers, questions, rubric
from sag_core.formats.tools import spreadsheet

_COLUMNS_READ: dict[str | None, Sequence[str]] = {
    "answers": (*answers.COLUMNS, *answers.PREFIXES),
    "questions": ("question_id",),
    "rubric": rubric.COLUMNS,
    "annotations": spreadsheet.COLUMNS,
}


def missing_columns(sheets: Sequence[Sheet], options: ReadOptions) -> list[str]:
    """Return a sentence for each header that the options name and no sheet has."""
    titles = [sheet.column_title(i) for sheet in sheets for i in range(len(sheet.header))]
    keys = set(map(header_key, titles))
    wanted = [
        *((theirs, f"read as {ours}") for ours, theirs in options.columns.items() if theirs),
        *((h, f"read as answers {n}") for n, h in enumerate(options.answer_columns, 1)),
        *((header, "leave out") for header in options.leave_out),
        *((header, "keep") for header in options.keep_columns),
    ]
    return [
        f"there is no column “{header}” to {purpose}.{missing_column_hint(header, titles)}"
        for header, purpose in wanted
        if header_key(header) not in keys
    ]


def _is_read(column: str, kind: Kind | None) -> bool:
    """Return whether a table of this kind has the column."""
    if questions.describes_question(column):
        return kind in ("answers", "questions")
    return "".join(column.partition(":")[:2]) in _COLUMNS_READ.get(kind, ())


def _holds_scores(column: str) -> bool:
    return column in ("score", "score2", EXPORTED_SCORE) or column.startswith(answers.PREFIXES)


def unused_options(sheets: Sequence[Sheet], options: ReadOptions, bundle: Bundle) -> list[str]:
    """Return a sentence for each option that had no effect, because of what the files are."""
    kinds = [kind_of(sheet, options) for sheet in sheets]
    read = {
        (column, header_key(header))
        for sheet, kind in zip(sheets, kinds, strict=True)
        for column, header in zip(sheet.columns, sheet.header, strict=True)
        if column and _is_read(column, kind)
    }
    problems = [
        f"“{theirs}” cannot be read as {ours}, as this kind of table has no such column."
        for ours, theirs in options.columns.items()
        if theirs and (ours, header_key(theirs)) not in read
    ]
    if both := {*map(header_key, options.leave_out)} & {*map(header_key, options.keep_columns)}:
        problems.append(f"the column “{min(both)}” cannot be both kept and left out.")
    table, tool = "a table of answers", "an annotation tool's export"
    has_table, scores = bool(bundle.grids), "a column of scores"
    has_scores = any(map(_holds_scores, {c for entry in bundle.answers for c in entry.given}))
    annotators = {entry.record.annotator or "" for entry in bundle.markups}
    annotators |= {entry.record.annotator for entry in bundle.annotations}
    is_named = any(name.startswith(options.annotator or "") for name in annotators)
    needs = (
        (options.score_columns, "--score-column", options.answer_columns, "--answer-column"),
        (options.score_labels, "--score-label", has_scores, scores),
        (options.ungraded, "--ungraded", has_scores, scores),
        (options.zero_is_ungraded, "--zero-ungraded", has_scores or "Canvas" in kinds, scores),
        (options.leave_out, "--leave-out", has_table, table),
        (options.names_in_text, "--names-in-text", "answers" in kinds, "a “text” column"),
        (options.include_unfinished, "--include-unfinished", "Moodle" in kinds, "a Moodle report"),
        (options.annotator, "--annotator", is_named, "annotations that name no annotator"),
        (options.offsets, "--offsets", bundle.markups, tool),
    )
    return problems + [
        f"{option} has no use without {what}."
        for is_given, option, is_met, what in needs
        if is_given and not is_met
    ]
