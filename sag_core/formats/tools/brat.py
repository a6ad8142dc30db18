"""brat's standoff files: X.txt and X.ann."""

import re
from pathlib import PurePath

from sag_core.errors import InputError
from sag_core.formats.bundle import Upload
from sag_core.formats.markup import Mark, Markup

_TEXT_BOUND = re.compile(r"T\d+\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\t(.*))?")


def read(standoff: Upload, document: Upload, annotator: str) -> Markup:
    """Return the marks in a .ann file's T lines. A quote joins several fragments with spaces."""
    marks = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", standoff.text()), 1):
        if not line.startswith("T"):
            continue
        if not (found := _TEXT_BOUND.fullmatch(line)):
            cause = "a T line is an id, a tab, a label with offsets, a tab and the marked text"
            raise InputError([f"{standoff.name}, line {number}: {cause}."])
        position, quote = 0, found[3]
        for fragment in found[2].split(";"):
            start, end = map(int, fragment.split())
            quoted = None if quote is None else quote[position : position + end - start]
            marks.append(Mark(start, end, (found[1],), quoted))
            position += end - start + 1
    stem = PurePath(standoff.name).stem
    return Markup(annotator, tuple(marks), document.text(), file_stem=stem, may_be_unread=True)
