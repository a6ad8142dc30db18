"""HTML for what several graders gave one answer. All text is escaped."""

from collections.abc import Sequence
from html import escape

from sag_core.analysis.grader_reasons import Vote
from sag_core.analysis.shared_failures import SharedFailure
from sag_core.common.grouping import grouped
from sag_core.explain.explanation import Case
from sag_core.records import Question
from sag_core.views.rows import text_html
from sag_core.views.writing_systems import text_attributes
from sag_core.wording import plural, shortened

_LONGEST_TEXT = 240


def failure_html(failure: SharedFailure, question: Question) -> str:
    """Return a line with the answer, what most graders gave it, and what people did."""
    answer, name = failure.answer, question.score_name
    text = text_html(shortened(answer.text, _LONGEST_TEXT)) or "(blank)"
    raters = ""
    if failure.ratings:
        kind = "split" if failure.raters_split else "agree"
        gave = escape(" / ".join(map(name, failure.ratings)))
        raters = f'<small><span class="sag-status {kind}">raters {kind}</span> {gave}</small>'
    return (
        f'<div class="sag-failure"><div><div{text_attributes(answer.text, question.language)}>'
        f"{text}</div><small>Question {escape(answer.question_id)}, answer "
        f"{escape(answer.answer_id)}</small></div>"
        f"<div><b>{failure.wrong} of {failure.graders}</b> wrong"
        f"<small>most gave {escape(name(failure.commonest))}</small></div>"
        f"<div>True score <b>{escape(name(answer.score or 0))}</b>{raters}</div></div>"
    )


def votes_html(case: Case, votes: Sequence[Vote]) -> str:
    """Return a line for each score that was given, the commonest first, with its graders."""
    lines = []
    for score, group in sorted(grouped(votes, lambda v: v.score).items(), key=lambda g: -len(g[1])):
        title = "No score" if score is None else f"Gave {case.question.score_name(score)}"
        if score is not None and case.answer.score is not None:
            title += " ✓" if score == case.answer.score else " ✗"
        chips = "".join(
            f'<span class="sag-chip">{escape(vote.grader)}'
            + (f"<small>{vote.agreeing} of {vote.repeats}</small>" if vote.repeats > 1 else "")
            + "</span>"
            for vote in group
        )
        lines.append(
            f'<div class="sag-row"><div class="sag-label"><b>{escape(title)}</b>'
            f"<small>{plural(len(group), 'grader')}</small></div><div>{chips}</div></div>"
        )
    return f'<div class="sag-votes">{"".join(lines)}</div>'
