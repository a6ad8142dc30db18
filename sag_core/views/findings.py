"""The list of a model answer's ideas, with what an answer makes of each. All text is escaped."""

from collections.abc import Sequence
from html import escape

from sag_core.records import Finding
from sag_core.text import Passage
from sag_core.views.writing_systems import text_attributes
from sag_core.wording import number

_SIGNS = {"found": "✓", "contradicted": "✗", "missing": "–"}
_SURE = 0.7


def findings_html(findings: Sequence[Finding], passage: Passage) -> str:
    """Return a line for each idea: whether it is there, its points, and the student's words."""
    lines = "".join(_line_html(finding, index, passage) for index, finding in enumerate(findings))
    return f'<div class="sag-findings" role="list">{lines}</div>'


def finding_text(finding: Finding) -> str:
    """Return a finding as a line of plain text, such as "Found: it melts (1 point)"."""
    _, label = _verdict(finding)
    return f"{label.capitalize()}: {finding.idea} ({_earned(finding)})"


def _verdict(finding: Finding) -> tuple[str, str]:
    """Return the status that the finding is drawn as, and the word for it."""
    if finding.points >= 0:
        return finding.status, finding.status
    return ("contradicted", "mistake") if finding.status == "found" else ("missing", "avoided")


def _earned(finding: Finding) -> str:
    points = round(finding.points, 2)
    worth = f"{number(points)} {'point' if abs(points) == 1 else 'points'}"
    return worth if finding.status == "found" else f"0 of {worth}" if points >= 0 else "0 points"


def _line_html(finding: Finding, index: int, passage: Passage) -> str:
    style, label = _verdict(finding)
    item = "" if finding.item == finding.idea else f"<b>{escape(finding.item)}</b> "
    said = " … ".join(passage.text[span.start : span.end] for span in finding.spans)
    quoted = f"<q{text_attributes(said, passage.language)}>{escape(said)}</q>" if said else ""
    is_unsure = finding.confidence is not None and finding.confidence < _SURE
    return (
        f'<div class="f{index}" role="listitem">'
        f'<span class="sag-status {style}">{_SIGNS[style]} {label}</span>'
        f"<div{text_attributes(finding.idea, passage.language)}>"
        f"{item}{escape(finding.idea)}{quoted}</div>"
        f"<small>{'unsure · ' * is_unsure}{_earned(finding)}</small></div>"
    )
