"""The list of a model answer's ideas, with what an answer makes of each. All text is escaped."""

from collections.abc import Sequence
from html import escape

from sag_core.records import Finding
from sag_core.text import Passage
from sag_core.views.writing_systems import text_attributes
from sag_core.wording import number

_LABELS = {"found": "✓ found", "contradicted": "✗ contradicted", "missing": "– missing"}
_SURE = 0.7


def findings_html(findings: Sequence[Finding], passage: Passage) -> str:
    """Return a line for each idea: whether it is there, its points, and the student's words."""
    lines = "".join(_line_html(finding, index, passage) for index, finding in enumerate(findings))
    return f'<div class="sag-findings" role="list">{lines}</div>'


def _line_html(finding: Finding, index: int, passage: Passage) -> str:
    style, label = finding.status, _LABELS[finding.status]
    if finding.points < 0:
        is_made = finding.status == "found"
        style, label = ("contradicted", "✗ mistake") if is_made else ("missing", "– avoided")
    item = "" if finding.item == finding.idea else f"<b>{escape(finding.item)}</b> "
    said = " … ".join(passage.text[span.start : span.end] for span in finding.spans)
    quoted = f"<q{text_attributes(said, passage.language)}>{escape(said)}</q>" if said else ""
    points = round(finding.points, 2)
    worth = f"{number(points)} {'point' if abs(points) == 1 else 'points'}"
    earned = worth if finding.status == "found" else f"0 of {worth}" if points >= 0 else "0 points"
    is_unsure = finding.confidence is not None and finding.confidence < _SURE
    return (
        f'<div class="f{index}" role="listitem">'
        f'<span class="sag-status {style}">{label}</span>'
        f"<div{text_attributes(finding.idea, passage.language)}>"
        f"{item}{escape(finding.idea)}{quoted}</div>"
        f"<small>{'unsure · ' * is_unsure}{earned}</small></div>"
    )
