"""Telling an annotation tool's JSON from a table in JSON, and handing a record to its reader."""

from collections.abc import Callable
from typing import Any

from sag_core.formats.bundle import Upload
from sag_core.formats.files.gathering import is_json
from sag_core.formats.files.json_records import json_text, records_in
from sag_core.formats.files.sheets import header_key
from sag_core.formats.layouts import riken
from sag_core.formats.markup import Markup
from sag_core.formats.options import ReadOptions
from sag_core.formats.tools import doccano, label_studio, prodigy


def holds_annotations(upload: Upload, options: ReadOptions) -> bool:
    """Return whether the file is JSON with annotations, in a tool's format or in ours.

    One whose column of answers the user has named is a table, whatever else it holds.
    """
    if not is_json(upload):
        return False
    named = header_key(options.columns.get("text", "").partition(".")[0])
    has_verdicts = None
    for place, (_, value) in enumerate(records_in(upload.name, json_text(upload), as_table=True)):
        if place > options.rows:
            break
        if not isinstance(value, dict):
            continue
        if named and named in map(header_key, value):
            return False
        if _is_particular(value):
            return True
        # One student may well answer "accept".
        has_verdicts = has_verdicts is not False and prodigy.fits(value)
    return bool(has_verdicts)


def _is_particular(value: dict[str, Any]) -> bool:
    """Return whether the record has something that a table of answers would not."""
    is_ours = "spans" in value or value.keys() == {"answer_id", "annotator"}
    return (
        is_ours
        or riken.is_riken(value)
        or "_session_id" in value
        or "_task_hash" in value
        or label_studio.fits(value)
        or (doccano.fits(value) and doccano.is_particular(value))
    )


def markups_in(
    value: Any, where: str, annotator: str, project: Callable[[], label_studio.Project]
) -> list[Markup]:
    """Return the markups in another tool's record; none if it is in our format or in none."""
    if not isinstance(value, dict):
        return []
    if label_studio.is_task(value):
        return label_studio.read_task(value, project(), annotator, where)
    if prodigy.fits(value):
        return [prodigy.read(value, annotator)]
    if "spans" not in value and doccano.fits(value):
        return doccano.read(value, annotator, where)
    if label_studio.is_minimal(value):
        return [label_studio.read_minimal(value, project(), annotator)]
    return []
