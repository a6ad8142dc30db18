"""The list of a model answer's ideas, with what an answer makes of each. All text is escaped."""

from collections.abc import Sequence
from html import escape

from sag_core.records import Finding
from sag_core.text import Passage
from sag_core.views.writing_systems import text_attributes
from sag_core.wording import number

_SIGNS = {"found": "✓", "contradicted": "✗", "missing": "–"}


def findings_html(findings: Sequence[Finding], passage: Passage) -> str:
    """Return a line for each idea: whether it is there, its points, and the student's words."""
    lines = "".join(_line_html(finding, index, passage) for index, finding in enumerate(findings))
    return f'<div class="sag-findings" role="list">{lines}</div>'


def _line_html(finding: Finding, index: int, passage: Passage) -> str:
    status, sign = finding.status, _SIGNS[finding.status]
    if finding.points < 0:  # a mistake, which is good to leave out
        status, sign = ("contradicted", "✗") if status == "found" else ("missing", "–")
    item = "" if finding.item == finding.idea else f"<b>{escape(finding.item)}</b> "
    said = " … ".join(passage.text[span.start : span.end] for span in finding.spans)
    quoted = f"<q{text_attributes(said, passage.language)}>{escape(said)}</q>" if said else ""
    points = round(finding.points, 2)
    return (
        f'<div class="f{index}" role="listitem">'
        f'<span class="sag-status {status}">{sign} {finding.status}</span>'
        f"<div{text_attributes(finding.idea, passage.language)}>"
        f"{item}{escape(finding.idea)}{quoted}</div>"
        f"<small>{number(points)} {'point' if abs(points) == 1 else 'points'}</small></div>"
    )
