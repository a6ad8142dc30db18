"""A highlighted answer for print, as HTML for Chrome to draw and as LaTeX."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from plotly.colors import hex_to_rgb

from sag_core.analysis.comparison import Comparison, Row
from sag_core.views.findings import finding_text
from sag_core.views.latex import escape_latex, with_requirements
from sag_core.views.paper.page import FONT, FONT_SIZE
from sag_core.views.shading import LOWERS, STRONGEST, legend_colours, shades
from sag_core.views.writing_systems import text_attributes

_FAINTEST = 0.04
_STYLE = f"""
body {{ font: {FONT_SIZE + 0.5}px/1.55 {FONT}; margin: 0; }}
header {{ border-top: 1px solid #d5d9de; display: flex; font-size: {FONT_SIZE - 0.5}px; gap: 1em;
  justify-content: space-between; margin-top: 4px; padding-top: 2px; }}
header span {{ white-space: nowrap; }}
p {{ margin: 0; overflow-wrap: anywhere; white-space: pre-wrap; }}
p.small {{ font-size: {FONT_SIZE - 0.5}px; line-height: 1.4; margin-top: 2px; }}
u {{ border-bottom: 1px solid black; text-decoration: none; }}
"""


@dataclass(frozen=True)
class Piece:
    """A word, or the text between two words, and how it is printed."""

    text: str
    colour: str = ""
    """Its background as six hexadecimal digits, if it has one."""
    is_italic: bool = False
    is_underlined: bool = False


@dataclass(frozen=True)
class Block:
    """One row of a comparison, as it is printed."""

    title: str
    figures: str
    pieces: Sequence[Piece]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class PrintedAnswer:
    """An answer under each method and annotator, between its scores and a legend.

    Words that lower the score are in italics too, so that they show in black and white.
    """

    comparison: Comparison
    scores: str
    warnings: Sequence[str] = ()
    heat: bool = True

    def to_html(self) -> str:
        """Return a page's style and body."""
        passage = self.comparison.case.passage
        attributes = text_attributes(passage.text, passage.language)
        parts = [f"<style>{_STYLE}</style>", *map(_small_html, self._opening())]
        for block in self._blocks():
            parts += [
                f"<header><b>{escape(block.title)}</b><span>{block.figures}</span></header>",
                f"<p{attributes}>{''.join(map(_piece_html, block.pieces))}</p>",
                *map(_small_html, block.notes),
            ]
        legend = "".join(map(_piece_html, self._legend()))
        return "".join([*parts, f'<header></header><p class="small">{legend}</p>'])

    def to_latex(self, caption: str, label: str) -> str:
        """Return a `figure` environment, whose text is set in the paper's own type."""
        lines = [
            r"\begin{figure}[htbp]",
            r"\footnotesize\raggedright\setlength{\fboxsep}{0.6pt}\setlength{\parindent}{0pt}",
            *(rf"{escape_latex(text)}\par" for text in self._opening()),
        ]
        for block in self._blocks():
            lines += [
                rf"\smallskip\textbf{{{escape_latex(block.title)}}}\hfill {block.figures}\par",
                rf"{''.join(map(_piece_latex, block.pieces))}\par",
                *(rf"{{\scriptsize {escape_latex(note)}\par}}" for note in block.notes),
            ]
        lines += [
            rf"\smallskip{{\scriptsize {''.join(map(_piece_latex, self._legend()))}\par}}",
            rf"\caption{{{escape_latex(caption)}}}",
            rf"\label{{fig:{label}}}",
            r"\end{figure}",
        ]
        return with_requirements(lines, "xcolor")

    def _opening(self) -> list[str]:
        prompt = self.comparison.case.question.prompt
        return list(filter(None, [*self.warnings, prompt and f"Question: {prompt}", self.scores]))

    def _blocks(self) -> list[Block]:
        comparison = self.comparison
        blocks = [self._block(row) for row in comparison.rows]
        return blocks or [Block("Answer", "", [Piece(comparison.case.answer.text)])]

    def _block(self, row: Row) -> Block:
        notes = [
            row.explanation.warning if row.explanation else row.absent,
            row.rationale.text.strip() if row.rationale else "",
            *(finding_text(finding) for finding in row.findings),
        ]
        return Block(
            f"{row.title} ({row.subtitle})" if row.subtitle else row.title,
            "" if row.jaccard is None else f"Jaccard {row.jaccard:.2f}, F1 {row.f1:.2f}",
            list(self._pieces(row)),
            [note for note in notes if note],
        )

    def _pieces(self, row: Row) -> Iterator[Piece]:
        passage, position = self.comparison.case.passage, 0
        for index, shade in enumerate(shades(self.comparison, row, heat=self.heat)):
            word = passage.words[index]
            colour = _on_white(shade.colour, shade.opacity) if shade.opacity > _FAINTEST else ""
            yield Piece(passage.text[position : word.start])
            yield Piece(word.text, colour, shade.lowers_score, shade.is_marked)
            position = word.end

    def _legend(self) -> list[Piece]:
        keys = [
            Piece(meaning, _on_white(colour, STRONGEST), is_italic=meaning == LOWERS)
            for meaning, colour in legend_colours(self.comparison).items()
        ]
        if self.comparison.marked:
            keys.append(Piece(f"in {self.comparison.gold_title}", is_underlined=True))
        return [piece for key in keys for piece in (key, Piece("  "))]


def _on_white(colour: str, opacity: float) -> str:
    """Return the solid colour that a translucent one gives, as some publishers allow no other."""
    return "".join(f"{round(255 - opacity * (255 - part)):02X}" for part in hex_to_rgb(colour))


def _small_html(text: str) -> str:
    return f'<p class="small"{text_attributes(text)}>{escape(text)}</p>'


def _piece_html(piece: Piece) -> str:
    html = escape(piece.text)
    html = f"<i>{html}</i>" if piece.is_italic else html
    html = f"<u>{html}</u>" if piece.is_underlined else html
    return f'<span style="background:#{piece.colour}">{html}</span>' if piece.colour else html


def _piece_latex(piece: Piece) -> str:
    latex = escape_latex(piece.text)
    latex = rf"\textit{{{latex}}}" if piece.is_italic else latex
    latex = rf"\underline{{\smash{{{latex}}}}}" if piece.is_underlined else latex
    if not piece.colour:
        return latex
    # A line cannot end between two boxes by itself, which text with no spaces needs.
    may_break = "" if piece.text.isascii() else r"\allowbreak{}"
    return rf"\colorbox[HTML]{{{piece.colour}}}{{\strut {latex}}}{may_break}"
