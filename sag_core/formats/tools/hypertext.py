"""Marks that were made on rendered HTML, as marks on its source."""

import html
import re
from dataclasses import dataclass, replace
from functools import lru_cache

from sag_core.errors import SagError
from sag_core.formats.markup import Mark
from sag_core.formats.tools.placing import find_quote, same_quote

_PIECE = re.compile(r"(?P<tag></?[A-Za-z!][^<>]*>)|(?P<entity>&#?\w{1,32};)|\r\n|.", re.DOTALL)
_LINE_BREAK = re.compile(r"<br\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Rendered:
    text: str
    origins: list[tuple[int, int]]
    """For each character of `text`, its range in the source."""


@lru_cache(maxsize=1)
def _rendered(source: str) -> _Rendered:
    parts, origins = [], []
    for piece in _PIECE.finditer(source):
        if piece["tag"]:
            shown = "\n" if _LINE_BREAK.match(piece[0]) else ""
        else:
            shown = html.unescape(piece[0]) if piece["entity"] else piece[0][-1]
        parts.append(shown)
        origins += [piece.span()] * len(shown)
    return _Rendered("".join(parts), origins)


def in_source(mark: Mark, source: str) -> Mark:
    """Return the mark with offsets into the HTML `source`. Raises SagError if they are uncertain.

    Its own offsets count the rendered text, and may be missing.
    """
    rendered = _rendered(source)
    if mark.quote is None:
        if rendered.text != source or mark.start is None:
            raise SagError("a span in HTML has no quoted text, so it could be shifted.")
        return mark
    start, end = mark.start, mark.end
    is_inside = start is not None and end is not None and 0 <= start < end <= len(rendered.text)
    if (
        start is None
        or end is None
        or not (is_inside and same_quote(mark.quote, rendered.text[start:end]))
    ):
        start, end = find_quote(mark.quote.replace("\\n", " "), rendered.text)
    start, end = rendered.origins[start][0], rendered.origins[end - 1][1]
    return replace(mark, start=start, end=end, quote=source[start:end])
