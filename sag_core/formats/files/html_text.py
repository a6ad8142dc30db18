"""The text that a piece of HTML shows."""

import re
from html.parser import HTMLParser

_BLOCKS = re.compile("p|div|li|tr|h[1-6]|blockquote|pre|ul|ol|table")
_HIDDEN = ("script", "style")
_STARTS_AS_HTML = re.compile(r"\s*<(p|div|span|ul|ol|table|h[1-6]|pre|img)[\s/>]")
_HAS_HTML = re.compile(r"</[a-z][a-z0-9]*>|<br\s*/?>|&(#[0-9]+|#x[0-9a-fA-F]+|[a-zA-Z]+);")


def without_html(cell: str, *, is_from_editor: bool = True) -> str:
    """Return the text of a cell that holds HTML, and any other cell, such as a<b, as it is.

    One that is not from an editor may mention tags, and is HTML only if it starts with one.
    """
    is_html = _STARTS_AS_HTML.match(cell) or (is_from_editor and _HAS_HTML.search(cell))
    return plain_text(cell) if is_html else cell


def plain_text(html: str) -> str:
    """Return the text without its tags, with a line for each paragraph.

    A superscript follows ^, and a picture or formula gives its alternative text.
    """
    parser = _TextCollector()
    parser.feed(html)
    parser.close()
    lines = (" ".join(filter(None, line.split(" "))) for line in "".join(parser.parts).split("\n"))
    return "\n".join(filter(None, lines))


class _TextCollector(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._is_hidden = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_hidden = tag in _HIDDEN
        if tag == "br" or _BLOCKS.fullmatch(tag):
            self.parts.append("\n")
        elif tag in ("td", "th"):
            self.parts.append(" ")
        elif tag == "sup":
            self.parts.append("^")
        elif tag == "img":
            named = dict(attrs)
            self.parts.append(named.get("data-equation-content") or named.get("alt") or "[image]")

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        if _BLOCKS.fullmatch(tag):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self.parts.append(re.sub("[\t\xa0]", " ", data).replace("\r", ""))
