"""An answer's words, highlighted once for each method and annotator. All text is escaped."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from itertools import pairwise

from sag_core.analysis.comparison import Comparison, Row
from sag_core.explain.quotations import Origin, Quotation, Rationale
from sag_core.records import Language, Span
from sag_core.text import Passage
from sag_core.views.exhibit import BLUE, ORANGE, YELLOW
from sag_core.views.findings import findings_html
from sag_core.views.glossary import term_attribute
from sag_core.views.provenance import circular_note
from sag_core.views.shading import (
    LOWERS,
    STRONGEST,
    item_colours,
    legend_colours,
    shades,
    with_signs,
)
from sag_core.views.writing_systems import joined_slice, text_attributes

_MOST_LINKED_WORDS = 400
_LONGEST_TAG = 10
_QUOTED = re.compile('["“«][^"“”«»]*["”»]')
_ORIGIN_LABELS: dict[Origin, str] = {
    "rubric": "from the rubric",
    "reference": "from the reference",
    "question": "from the question",
    "material": "from the material",
    "nowhere": "not in the answer",
}


def text_html(text: str) -> str:
    """Return escaped text, with line ends as entities, which survive Streamlit's dedenting."""
    return escape(text).replace("\r\n", "\n").replace("\r", "\n").replace("\n", "&#10;")


def _passage_html(passage: Passage, content: str, classes: str = "sag-text") -> str:
    """Return the element that holds a passage's `content`, in its direction and language."""
    attributes = text_attributes(passage.text, passage.language)
    return f'<div class="{classes}"{attributes}>{content}</div>'


def _tint(colour: str, opacity: float) -> str:
    """Return the colour as #rrggbbaa."""
    return f"{colour}{round(255 * opacity):02x}"


def _tag(item: str) -> str:
    """Return the attribute that writes an item's name above the first of its words."""
    return f' data-tag="{escape(item[:_LONGEST_TAG])}"'


def _words_html(comparison: Comparison, row: Row, heat: bool) -> str:
    """Return the answer's text with each word coloured by its weight in one row."""
    passage, items = comparison.case.passage, item_colours(comparison)
    is_signed = row.explanation and with_signs(row.explanation).signed
    parts, position, last_item = [], 0, ""
    for index, shade in enumerate(shades(comparison, row, heat=heat)):
        word = passage.words[index]
        classes = f"sag-word w{index}{' lowers' * shade.lowers_score}{' marked' * shade.is_marked}"
        if row.kind == "annotator":
            notes = ["marked" if shade.weight else "not marked", shade.item]
        elif row.rationale:
            notes = ["quoted" if shade.weight else "not quoted"]
        else:
            figure = f"{shade.weight:+.3f}" if is_signed else f"{shade.weight:.3f}"
            notes = [figure, shade.item, "selected" if index in row.selected else ""]
        tip = " · ".join(filter(None, notes))
        style = tag = ""
        if shade.opacity:
            style = f' style="background-color:{_tint(shade.colour, shade.opacity)}"'
            if row.kind == "rubric" and shade.item in items and shade.item != last_item:
                tag = _tag(shade.item)
        parts.append(
            f'{text_html(passage.text[position : word.start])}<span class="{classes}"'
            f'{style}{tag} data-tip="{text_html(tip)}">{text_html(word.text)}</span>'
        )
        position, last_item = word.end, shade.item
    return "".join(parts) or '<span class="sag-quiet">A blank answer.</span>'


def _quotation_html(
    quotation: Quotation, index: int, language: Language, closing_mark: str = ""
) -> str:
    """Return the quotation and, unless it is the answer's, its origin after its closing mark."""
    origin = quotation.origin
    html = (
        f'<mark class="sag-quotation {origin} q{index}"{text_attributes(quotation.text, language)}>'
        f"{text_html(quotation.text)}</mark>{text_html(closing_mark)}"
    )
    if origin == "answer":
        return html
    return f'{html}<wbr><small class="sag-origin {origin}">{_ORIGIN_LABELS[origin]}</small>'


def _rationale_html(rationale: Rationale, language: Language) -> str:
    """Return the rationale, then the quotes that it lacks, each marked by where it is from."""
    text, distinct = rationale.text.rstrip(), set(rationale.distinct)
    parts, listed, position = [], [], len(text) - len(text.lstrip())
    for index, quotation in enumerate(rationale.quotations):
        if at := quotation.in_rationale:
            mark = "" if quotation.spans else text[at[1] : at[1] + 1]
            parts.append(text_html(text[position : at[0]]))
            parts.append(_quotation_html(quotation, index, language, mark))
            position = at[1] + len(mark)
        elif quotation in distinct:
            distinct.remove(quotation)
            listed.append(f"<li>{_quotation_html(quotation, index, language)}</li>")
    prose = "".join(parts) + text_html(text[position:])
    if not prose and not listed:
        return '<div class="sag-footnote">It gives no reason for this score.</div>'
    is_placed = any(quotation.spans for quotation in rationale.quotations)
    note = "" if is_placed else "<small>It quotes nothing of the answer.</small>"
    # A grader may write in English about an Arabic answer, so its own words give the direction.
    attributes = text_attributes(_QUOTED.sub("", text))
    return (
        f'<div class="sag-rationale"><div><span class="sag-eyebrow">The grader says</span>{note}'
        f'</div><div class="sag-prose"{attributes}>{prose}</div>'
        + (f"<ul>{''.join(listed)}</ul>" if listed else "")
        + "</div>"
    )


def _quotation_selectors(comparison: Comparison) -> list[str]:
    """Return CSS selectors of the words that the quotation or idea under the pointer means."""
    passage = comparison.case.passage
    linked: dict[str, Iterable[int]] = {}
    for n, row in enumerate(comparison.rows):
        quotations = row.rationale.quotations if row.rationale else ()
        linked |= {f"r{n} .q{i}": one.words(passage) for i, one in enumerate(quotations)}
        linked |= {f"r{n} .f{i}": passage.marked(one.spans) for i, one in enumerate(row.findings)}
    selectors = []
    for name, words in linked.items():
        if classes := ",".join(f".w{i}" for i in sorted(words) if i < _MOST_LINKED_WORDS):
            selectors.append(f".sag-rows:has(.{name}:hover) :is({classes})")
    return selectors


def _figure_html(row: Row, value: float | None) -> str:
    if value is None:
        why = (
            "this row is computed from the marks that it would be held against"
            if row.is_circular
            else "there is nothing marked to hold this row against"
        )
        return f'<div class="sag-figure sag-quiet" title="Undefined: {why}.">–</div>'
    return f'<div class="sag-figure">{value:.2f}<i style="width:{value:.0%}"></i></div>'


def rows_html(comparison: Comparison, *, heat: bool = True, scored: bool = True) -> str:
    """Return the comparison as HTML: the answer once for each row, and a legend.

    `heat` shades every word by its weight; otherwise only the selected words are coloured. `scored`
    adds the columns of Jaccard and F1.
    """
    passage = comparison.case.passage
    measures = "".join(f"<div{term_attribute(name)}>{name}</div>" for name in ("Jaccard", "F1"))
    head = f'<div class="sag-row sag-head"><div></div><div></div>{measures}</div>'
    lines = [head] if scored else []
    for place, row in enumerate(comparison.rows):
        words, warning = f'<div class="sag-text sag-quiet">{escape(row.absent)}</div>', ""
        if explanation := row.explanation:
            words = _passage_html(passage, _words_html(comparison, row, heat))
            if explanation.warning:
                warning = f'<div class="sag-warning">⚠ {escape(explanation.warning)}</div>'
        rationale = _rationale_html(row.rationale, passage.language) if row.rationale else ""
        findings = findings_html(row.findings, passage) if row.findings else ""
        subtitle = row.subtitle or _completeness_note(row)
        figures = _figure_html(row, row.jaccard) + _figure_html(row, row.f1) if scored else ""
        captum = row.captum_class and f"Captum: {row.captum_class}"
        computed_by = "from an earlier release" if row.is_outdated else captum
        lines.append(
            f'<div class="sag-row r{place} {row.kind}">'
            f'<div class="sag-label" title="{escape(row.help)}">'
            f"<b>{escape(row.title)}</b><small>{escape(computed_by)}</small>"
            f"<small>{escape(subtitle)}</small></div>"
            f"<div>{words}{warning}{rationale}{findings}</div>{figures}</div>"
        )
    # Pointing at a word, or at a quotation of it, outlines it in every row.
    selectors = [
        f".sag-rows:has(.w{i}:hover) .w{i}"
        for i in range(min(len(passage.words), _MOST_LINKED_WORDS))
    ]
    linked = ",".join([*selectors, *_quotation_selectors(comparison)])
    style = f"<style>{linked}{{outline:1.5px solid currentColor}}</style>" if linked else ""
    return f'<div class="sag-rows">{"".join(lines)}</div>{_legend_html(comparison, heat)}{style}'


def describe_figures(comparison: Comparison) -> str:
    """Return sentences on what the rows' Jaccard and F1 are held against, and which have none."""
    gold = comparison.gold_title
    if not comparison.marked:
        return f"Jaccard and F1 are undefined: {gold} mark no content word here."
    circular = circular_note(gold, [row.title for row in comparison.rows if row.is_circular])
    return f"Jaccard and F1 hold a row's selected words against {gold}. {circular}".strip()


def _completeness_note(row: Row) -> str:
    detail = row.explanation.detail if row.explanation else {}
    if "completeness_error" not in detail:
        return ""
    change = detail["score"] - detail["baseline_score"]
    error = abs(detail["completeness_error"])
    return f"The words move the score by {change:+z.2f}; their weights add up to within {error:.3f}"


def _legend_html(comparison: Comparison, heat: bool) -> str:
    keys = {
        meaning: _swatch(colour, "lowers" if meaning == LOWERS else "")
        for meaning, colour in legend_colours(comparison).items()
    }
    if comparison.marked:
        keys[f"in {comparison.gold_title}"] = '<u class="sag-word marked">word</u>'
    entries = "".join(f"<span>{swatch}{escape(name)}</span>" for name, swatch in keys.items())
    top_k = f"Top {comparison.k} words, or a row's own choice."
    note = "Deeper is stronger, within each row." if heat else top_k
    return f'<div class="sag-legend">{entries}<span>{note}</span></div>'


def _swatch(colour: str, more: str = "") -> str:
    return f'<i class="{more}" style="background-color:{_tint(colour, STRONGEST)}"></i>'


def spans_html(passage: Passage, spans: Sequence[Span]) -> str:
    """Return the text with its spans drawn at their exact characters, and their items named."""
    edges = sorted(
        {0, len(passage.text), *(edge for span in spans for edge in (span.start, span.end))}
    )
    parts = []
    for start, end in pairwise(edges):
        text = text_html(joined_slice(passage.text, start, end))
        if span := next((s for s in spans if s.start <= start < s.end), None):
            colour = {"positive": BLUE, "negative": ORANGE, None: YELLOW}[span.polarity]
            tag = _tag(span.item) if span.item and span.start == start else ""
            classes = "sag-word lowers" if span.polarity == "negative" else "sag-word"
            text = (
                f'<span class="{classes}"{tag} '
                f'style="background-color:{_tint(colour, STRONGEST * 0.8)}">{text}</span>'
            )
        parts.append(text)
    return _passage_html(passage, "".join(parts), "sag-text sag-spans")


def polarity_legend_html() -> str:
    keys = {
        "positive": _swatch(BLUE),
        "negative": _swatch(ORANGE, "lowers"),
        "no polarity": _swatch(YELLOW),
    }
    entries = "".join(f"<span>{swatch}{name}</span>" for name, swatch in keys.items())
    return f'<div class="sag-legend">{entries}</div>'


def overlap_html(titles: Sequence[str], overlaps: Sequence[Sequence[float | None]]) -> str:
    """Return a shaded matrix of the Jaccard between each two rows."""

    def cell(value: float | None, is_itself: bool) -> str:
        if is_itself or value is None:
            return f'<td class="sag-quiet">{"" if is_itself else "–"}</td>'
        return f'<td style="background:{_tint(BLUE, value * STRONGEST)}">{value:.2f}</td>'

    head = "".join(f"<th>{escape(title)}</th>" for title in titles)
    body = "".join(
        f"<tr><th>{escape(title)}</th>{''.join(cell(v, i == j) for j, v in enumerate(row))}</tr>"
        for i, (title, row) in enumerate(zip(titles, overlaps, strict=True))
    )
    ramp = f"linear-gradient(90deg,{_tint(BLUE, 0)},{_tint(BLUE, STRONGEST)})"
    return (
        f'<div class="sag-matrix"><table><tr><td></td>{head}</tr>{body}</table></div>'
        f'<div class="sag-legend"><span>Jaccard 0<i class="ramp" style="background:{ramp}">'
        "</i>1</span></div>"
    )
