"""Label Studio's CSV and TSV, which are JSON-MIN with each list of spans as JSON in a cell."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.files.sheets import LAYOUT_PREFIX, Sheet, header_key
from sag_core.formats.options import ReadOptions
from sag_core.formats.tools import label_studio
from sag_core.formats.tools.exports import add_markups

_SPANS = re.compile(
    r"""\s*\[\s*\{.{0,2000}?["'](start|end|startOffset|labels)["']\s*:""", re.DOTALL
)
_OWN_COLUMNS = {header_key(name): name for name in ("id", "annotation_id", "was_cancelled")}


def fits(sheet: Sheet) -> bool:
    """Return whether the sheet names annotators or annotations, and a cell lists spans."""
    if {"annotator", "annotationid"}.isdisjoint(map(header_key, sheet.header)):
        return False
    return any(_SPANS.match(cell) for row in sheet.body for cell in row)


def read(sheet: Sheet, options: ReadOptions, bundle: Bundle) -> None:
    """Add a markup for each row to the bundle."""
    project = label_studio.project_of(record for _, record in _records(sheet, Bundle()))
    entries = []
    for where, record in _records(sheet, bundle):
        with bundle.collecting(where):
            annotator = options.annotator or PurePath(sheet.name).stem
            entries.append(Entry(label_studio.read_minimal(record, project, annotator), where))
    add_markups(entries, sheet.name, options, bundle)


def _records(sheet: Sheet, bundle: Bundle) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each row as JSON-MIN has it. Spans that cannot be parsed are the bundle's problem."""
    names = [
        ours
        if ours and not ours.startswith(LAYOUT_PREFIX)
        else _OWN_COLUMNS.get(header_key(cell), cell)
        for ours, cell in zip(sheet.columns, sheet.header, strict=True)
    ]
    span_columns = {i for row in sheet.body for i, cell in enumerate(row) if _SPANS.match(cell)}
    for where, cells in sheet.cells_by_position(max(span_columns)):
        with bundle.collecting(where):
            record: dict[str, Any] = dict(zip(names, cells, strict=True))
            record |= {names[i]: _spans(names[i], cells[i]) for i in span_columns}
            for name in ("annotator", "annotation_id"):
                # pandas saves user 1 as 1.0.
                record[name] = str(record.get(name, "")).strip().removesuffix(".0") or None
            yield where, record


def _spans(column: str, cell: str) -> list[Any]:
    try:
        spans = json.loads(cell.strip() or "[]")
    except (ValueError, RecursionError):
        spans = None
    if not isinstance(spans, list):
        raise SagError(f"the spans under “{column}” are not valid JSON.")
    return spans
