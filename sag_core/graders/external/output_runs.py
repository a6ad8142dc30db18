"""Dividing a file of outputs into runs: one for each grader, condition and repeat."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sag_core.common.grouping import grouped
from sag_core.errors import SagError
from sag_core.formats.files.sheets import header_key
from sag_core.formats.tables.predictions import RUN_COLUMNS, OutputRow
from sag_core.wording import plural, shortened

MOST_RUNS = 200
_GRADER_HEADERS = ("model", "modelname", "modelid", "llm", "system")
_MOST_HEADERS_TRIED = 30
_LISTED_VALUES = 10


@dataclass(frozen=True)
class RunLabel:
    """Which of a file's runs a row belongs to. A part is empty if the file has no such column."""

    grader: str = ""
    condition: str = ""
    repeat: str = ""

    @property
    def title(self) -> str:
        """The grader with its condition, such as “GPT-4o (no rubric)”. Its repeats share this."""
        if self.grader and self.condition:
            return f"{self.grader} ({self.condition})"
        return self.grader or self.condition

    def run_name(self, prefix: str) -> str:
        """Return the name of its run, such as “llm GPT-4o #2” for the prefix “llm”."""
        return " ".join(
            filter(None, [prefix.strip(), self.title, self.repeat and f"#{self.repeat}"])
        )


def rows_where(rows: Sequence[OutputRow], wanted: Mapping[str, str]) -> Sequence[OutputRow]:
    """Return the rows that have the wanted value under each header. Raises SagError if none has.

    A damaged record may have been one of them, and stays.
    """
    damaged = [row for row in rows if row.is_damaged]
    rows = [row for row in rows if not row.is_damaged]
    for header, value in wanted.items():
        key = header_key(header)
        if key in RUN_COLUMNS:
            cells = [getattr(row, key) for row in rows]
        elif title := next((t for t in _other_headers(rows) if header_key(t) == key), None):
            cells = [row.extra.get(title, "").strip() for row in rows]
        else:
            known = [*RUN_COLUMNS, *_other_headers(rows)]
            raise SagError(f"Rows cannot be chosen by “{header}”. Use one of: {', '.join(known)}.")
        if not (rows := [row for row, cell in zip(rows, cells, strict=True) if cell == value]):
            values = [f"“{shortened(cell, 40)}”" for cell in sorted(set(cells))[:_LISTED_VALUES]]
            raise SagError(f"No row has “{value}” as its {header}. They have {', '.join(values)}.")
    return [*rows, *damaged]


def divide_rows(rows: Sequence[OutputRow]) -> dict[RunLabel, list[OutputRow]]:
    """Return the rows of each run, in the order of the runs' labels.

    Raises SagError if a column that was not read tells apart the rows of one answer, as those
    would be taken for one grader's.
    """
    if damaged := [row for row in rows if row.is_damaged]:  # each may have been any run's
        whole = divide_rows([row for row in rows if not row.is_damaged])
        return {label: [*of_run, *damaged] for label, of_run in whole.items()}
    headers = _headers_that_divide([row for row in rows if not row.fault])
    as_grader = [header for header in headers if header_key(header) in _GRADER_HEADERS]
    if as_grader and not any(row.grader for row in rows):
        return divide_rows([replace(row, grader=row.extra.get(as_grader[0], "")) for row in rows])
    if headers:
        raise _unread_columns(headers, rows)
    by_label = grouped(rows, _label_of)
    if 0 < len(unnamed := [label for label in by_label if not label.grader]) < len(by_label):
        raise SagError(f"{by_label[unnamed[0]][0].where}: it names no grader, and other rows do.")
    if len(by_label) > MOST_RUNS:
        raise SagError(
            f"The file would make {plural(len(by_label), 'run')}, and {MOST_RUNS} is the most. "
            "Check the columns of grader, condition and repeat, or choose rows with --where."
        )
    labels = sorted(by_label, key=lambda one: (one.title.casefold(), len(one.repeat), one.repeat))
    return {label: by_label[label] for label in labels}


def _label_of(row: OutputRow) -> RunLabel:
    repeat = row.repeat.removesuffix(".0")  # as pandas writes a column with an empty cell
    return RunLabel(*(" ".join(part.split()) for part in (row.grader, row.condition, repeat)))


def _other_headers(rows: Sequence[OutputRow]) -> list[str]:
    return list(dict.fromkeys(header for row in rows for header in row.extra))


def _headers_that_divide(rows: Sequence[OutputRow]) -> tuple[str, ...]:
    """Return the fewest unread columns that tell apart the rows of each answer in a run.

    A column counts if it has few values. There are none unless many answers have several rows.
    """

    keys = [(r.grader, r.condition, r.repeat, r.question_id, r.answer_id) for r in rows]
    cells = cache(lambda header: [row.extra.get(header) for row in rows])

    def repeated(headers: Sequence[str]) -> int:
        return len(rows) - len(set(zip(keys, *map(cells, headers), strict=True)))

    few = len(rows) // 10  # a file may have some rows twice, as after a retry
    if repeated(()) <= few:
        return ()
    sizes = {h: len(set(cells(h))) for h in _other_headers(rows)}
    headers = [h for h, size in sizes.items() if 1 < size <= min(MOST_RUNS, len(rows) // 2)]
    headers.sort(key=lambda header: (header_key(header) not in _GRADER_HEADERS, -sizes[header]))
    tried = headers[:_MOST_HEADERS_TRIED]
    if repeated(tried) > few:
        return ()
    for header in reversed(headers[:_MOST_HEADERS_TRIED]):
        if repeated(rest := [other for other in tried if other != header]) <= few:
            tried = rest
    return tuple(tried)


def _unread_columns(headers: Sequence[str], rows: Sequence[OutputRow]) -> SagError:
    free = [column for column in RUN_COLUMNS if not any(getattr(row, column) for row in rows)]
    mapped = " ".join(
        f"--column {shlex.quote(f'{ours}={theirs}')}"
        for ours, theirs in zip(free, headers, strict=False)
    )
    value = rows[0].extra.get(headers[-1], "").strip()
    one = f"--where {shlex.quote(f'{headers[-1]}={value}')}"
    advice = f"For a run each, read it as in {mapped}. For only some rows" if mapped else "So"
    return SagError(
        f"Answers have several rows, which differ in “{'” and “'.join(headers)}”. "
        f"{advice}, choose them as in {one}."
    )
