"""DataFrames as files for the readers, and results as DataFrames."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd

from sag_core.api.import_advice import for_the_caller
from sag_core.errors import InputError, SagError
from sag_core.formats import Upload, gather_files
from sag_core.formats.files.sheets import header_key
from sag_core.formats.files.writing import Table
from sag_core.views.tables import ResultTable

Source = pd.DataFrame | str | PathLike[str]
"""A DataFrame, or the path of a file or a folder."""

_POSITION = "sag position"
_SCORE_COLUMN = re.compile(
    r"(predicted|confidence|final_score|final_total|score2?|points|m.._score)($|:| \()|rater:"
)


def cell_text(value: Any) -> str:
    """Return a value as a file would hold it: empty for NaN, None and NA, and 17 for 17.0."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, list | tuple | np.ndarray):
        return " ".join(filter(None, map(cell_text, value)))
    if pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def _columns(frame: pd.DataFrame) -> list[tuple[str, Iterable[object]]]:
    """Return the (header, values) of each named index level and each column."""
    columns: list[tuple[str, Iterable[object]]] = [
        (cell_text(label), frame.iloc[:, position].array)
        for position, label in enumerate(frame.columns)
    ]
    taken = {header_key(header) for header, _ in columns}
    levels: list[tuple[str, Iterable[object]]] = [
        (cell_text(name), frame.index.get_level_values(position).array)
        for position, name in enumerate(frame.index.names)
        if name is not None and header_key(cell_text(name)) not in taken
    ]
    return levels + columns


def _check_ids(header: str, values: Iterable[Any], name: str) -> None:
    """Refuse float ids so large that neighbouring ones have already become the same number."""
    floats: Iterator[Any] = (value for value in values if isinstance(value, float | np.floating))
    if header_key(header).endswith("id") and any(np.spacing(abs(value)) > 1 for value in floats):
        raise SagError(
            f"{name}: “{header}” holds floats that are too large to keep every digit. "
            "Read that column as text, with dtype=str."
        )


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    """Return a DataFrame's cells as text."""
    columns = _columns(frame)
    for header, values in columns:
        _check_ids(header, values, name)
    cells = (map(cell_text, values) for _, values in columns)
    return Table([header for header, _ in columns], list(zip(*cells, strict=True)))


def _csv_upload(table: Table, name: str) -> Upload:
    # With quotes and a byte order mark, the reader has no separator or encoding to guess.
    buffer = io.StringIO(newline="")
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows([table.header, *table.rows])
    try:
        return Upload(name, buffer.getvalue().encode("utf-8-sig"))
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 20) : error.end]
        raise SagError(f"{name}: the text {near!a} is not valid Unicode.") from error


def uploads_of(sources: Mapping[str, Source]) -> list[Upload]:
    """Return the sources as files to read. A DataFrame becomes a CSV file named by its key."""
    uploads, paths = [], []
    for name, source in sources.items():
        if isinstance(source, str | PathLike):
            paths.append(fspath(source))
        elif not isinstance(source, pd.DataFrame):
            raise SagError(f"Give a DataFrame or a path, and not a {type(source).__name__}.")
        elif "spans" in source.columns:
            uploads.append(Upload(f"{name}.jsonl", _annotation_lines(source).encode()))
        else:
            uploads.append(_csv_upload(frame_table(source, name), name))
    return uploads + gather_files(paths)


def _annotation_lines(frame: pd.DataFrame) -> str:
    """Return JSON Lines of a DataFrame with lists under `spans`, as `pd.read_json` makes it."""
    columns = dict(_columns(frame))
    lines = (
        {
            header: value if header == "spans" else cell_text(value) or None
            for header, value in zip(columns, row, strict=True)
        }
        for row in zip(*columns.values(), strict=True)
    )

    def plain(value: object) -> object:
        return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

    return "".join(json.dumps(line, default=plain) + "\n" for line in lines)


@contextmanager
def in_callers_terms(sources: Mapping[str, Source]) -> Iterator[None]:
    """Have the block's errors name a DataFrame's index labels, and arguments for options."""

    def with_label(problem: str) -> str:
        for name, frame in sources.items():
            found = re.match(rf"{re.escape(name)}, row (\d+)", problem)
            if found and isinstance(frame, pd.DataFrame) and 0 <= int(found[1]) - 2 < len(frame):
                label = cell_text(frame.index[int(found[1]) - 2])
                return f"{found[0]} (index {label}){problem[found.end() :]}"
        return problem

    try:
        yield
    except InputError as error:
        raise type(error)([for_the_caller(with_label(p)) for p in error.problems]) from None


def with_added_columns(
    source: Source, add: Callable[[list[Upload]], Table], as_text: bool = False
) -> pd.DataFrame:
    """Return the source's rows with the columns that `add` appends to a file's.

    A DataFrame keeps its index, its order and its own columns' types, and is not changed.
    """
    if not isinstance(source, pd.DataFrame):
        with in_callers_terms({}):
            return text_frame(add(uploads_of({"answers": source})), as_text)
    name = "the DataFrame"
    given = frame_table(source, name)
    # A reader may skip rows, so each carries its position. An empty row must stay empty.
    rows = [
        [*row, str(position) if len(row) == 1 or "".join(row).strip() else ""]
        for position, row in enumerate(given.rows)
    ]
    with in_callers_terms({name: source}):
        table = add([_csv_upload(Table([*given.header, _POSITION], rows), name)])
    start = table.header.index(_POSITION) + 1
    added = text_frame(Table(table.header[start:], [row[start:] for row in table.rows]), as_text)
    added.index = pd.Index([int(row[start - 1]) for row in table.rows])
    added = added.reindex(range(len(source)))
    renamed = {c: f"{c} (original)" for c in added if f"{c} (original)" in table.header}
    result = source.rename(columns={c: n for c, n in renamed.items() if n not in given.header})
    for column in added:
        result[column] = added[column].array
    return result


def text_frame(table: Table, as_text: bool = False) -> pd.DataFrame:
    """Return a table of text as a DataFrame. Unless `as_text`, scores become numbers."""
    frame = pd.DataFrame(table.rows, columns=pd.Index(table.header), dtype="str")
    for position, header in enumerate(table.header):
        cells = frame.iloc[:, position]
        if _SCORE_COLUMN.match(header) and not as_text:
            numbers = pd.to_numeric(cells, errors="coerce").astype(float)
            if (numbers.notna() | (cells == "")).all():  # scores can also be words
                frame.isetitem(position, numbers.to_numpy())
    return frame


def records_frame(
    records: Iterable[Mapping[str, Any]], first_columns: Sequence[str] = ()
) -> pd.DataFrame:
    """Return JSON records as a DataFrame. `x_ci` becomes `x_low` and `x_high`, and null NaN."""
    rows = []
    for record in records:
        row: dict[str, object] = {}
        for name, value in record.items():
            if name.endswith("_ci"):
                row[f"{name[:-3]}_low"], row[f"{name[:-3]}_high"] = value or (np.nan, np.nan)
            else:
                row[name] = np.nan if value is None else value
        rows.append(row)
    columns = dict.fromkeys([*first_columns, *(name for row in rows for name in row)])
    return pd.DataFrame(rows, columns=pd.Index(list(columns)))


def result_records(table: ResultTable) -> list[dict[str, object]]:
    """Return a result table's exact figures, with None for an empty cell among numbers."""
    numeric = {name for column, name in enumerate(table.header) if table.is_numeric(column)}
    return [
        {name: None if name in numeric and value == "" else value for name, value in record.items()}
        for record in table.records()
    ]
