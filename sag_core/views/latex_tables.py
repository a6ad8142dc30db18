"""A table of text as a LaTeX float that fits the page."""

import re
import textwrap
from collections.abc import Sequence

from sag_core.views.latex import escape_latex, with_requirements

_INTERVAL = re.compile(r"(\S+) (\[.+\])(\**)")
_CHARACTERS_A_LINE = 75
"""A wider table has its intervals under their values, and its long texts on several lines."""
_CHARACTERS_A_COLUMN = 95
"""A table that is still wider spans both columns of a two-column page."""
_CHARACTERS_A_HEADING = 12
_CHARACTERS_A_TEXT = 60
_LINES_A_PAGE = 36
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"

Row = Sequence[str]
BrokenRow = list[list[str]]
"""The lines of each cell."""


def latex_table(
    header: Row,
    rows: Sequence[Row],
    is_numeric: Sequence[bool],
    *,
    caption: str,
    label: str,
    note: str = "",
) -> str:
    """Return a `table` environment for booktabs, or several if the rows need several pages.

    With the graphicx package, a table that is still too wide shrinks to the line.
    """
    widths = [max(map(len, column)) + 2 for column in zip(header, *rows, strict=True)]
    is_wide = sum(widths) > _CHARACTERS_A_LINE
    alignments = "".join("r" if numeric else "l" for numeric in is_numeric)

    def line(cells: BrokenRow, anchor: str) -> str:
        stacks = (_stacked(c, anchor, a) for c, a in zip(cells, alignments, strict=True))
        return " & ".join(stacks) + r" \\"

    head = [_wrapped(name, _CHARACTERS_A_HEADING) if is_wide else [name] for name in header]
    body = [
        [
            _cell_lines(cell, numeric) if is_wide else [cell]
            for cell, numeric in zip(row, is_numeric, strict=True)
        ]
        for row in rows
    ]
    columns = zip(head, *body, strict=True)
    width = sum(max(len(text) for cell in column for text in cell) + 1 for column in columns)
    environment = "table*" if width > _CHARACTERS_A_COLUMN else "table"
    lines = []
    for index, page in enumerate(_pages(body)):
        lines += [
            rf"\begin{{{environment}}}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}\setlength{\belowcaptionskip}{4pt}",
            r"\providecommand{\resizebox}[3]{#3}",
            r"\addtocounter{table}{-1}\caption[]{Continued.}"
            if index
            else rf"\caption{{{escape_latex(caption)}}}\label{{tab:{label}}}",
            _SHRINK_TO_FIT,
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\toprule",
            line(head, "b"),
            r"\midrule",
            *(line(row, "t") for row in page),
            r"\bottomrule",
            r"\end{tabular}}",
            *([rf"\par\smallskip{{\footnotesize {escape_latex(note)}\par}}"] if note else []),
            rf"\end{{{environment}}}",
        ]
    return with_requirements(lines, "booktabs,graphicx")


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False) or [""]


def _cell_lines(cell: str, is_numeric: bool) -> list[str]:
    if is_numeric and (found := _INTERVAL.fullmatch(cell)):
        value, interval, stars = found.groups()
        return [value + stars, interval]
    return _wrapped(cell, _CHARACTERS_A_TEXT)


def _stacked(lines: Sequence[str], anchor: str, alignment: str) -> str:
    """Return one cell, as a nested `tabular` if it has several lines."""
    if len(lines) == 1:
        return escape_latex(lines[0])
    written = [escape_latex(line) for line in lines]
    if alignment == "r" and lines[-1].startswith("["):
        written[-1] = rf"\scriptsize {written[-1]}"
    stack = r" \\ ".join(written)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}{stack}\end{{tabular}}"


def _pages(rows: Sequence[BrokenRow]) -> list[list[BrokenRow]]:
    """Return the rows in groups that each fit a page, since a float cannot break."""
    pages: list[list[BrokenRow]] = [[]]
    used = 0
    for row in rows:
        height = max(map(len, row))
        if pages[-1] and used + height > _LINES_A_PAGE:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += height
    return pages
