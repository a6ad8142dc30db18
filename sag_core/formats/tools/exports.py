"""What holds for the whole of an annotation tool's export."""

from collections.abc import Sequence
from dataclasses import replace

from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.markup import Markup
from sag_core.formats.options import ReadOptions
from sag_core.formats.tools.offset_units import with_one_unit

_KINDS_LISTED = 8


def add_markups(
    entries: Sequence[Entry[Markup]], file: str, options: ReadOptions, bundle: Bundle
) -> None:
    """Add one file's markups to the bundle, with a note of what else it held."""
    if unread := list(dict.fromkeys(kind for entry in entries for kind in entry.record.unread)):
        listed = " and ".join(unread[:_KINDS_LISTED])
        bundle.notes.append(f"{file}: {listed} are not read, as they are no highlights.")
    bundle.markups += [
        _with_name_prefix(entry, options.annotator)
        for entry in with_one_unit(entries, options.offsets, file, bundle)
    ]


def _with_name_prefix(entry: Entry[Markup], annotator: str | None) -> Entry[Markup]:
    """Return the markup with the given name before an annotator that is only a number.

    User 1 of one Label Studio is not user 1 of another.
    """
    user = entry.record.annotator or ""
    if annotator and user.isdecimal() and user != annotator:
        return replace(entry, record=replace(entry.record, annotator=f"{annotator} {user}"))
    return entry
