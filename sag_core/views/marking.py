"""An answer as a teacher marks it, and how far the marking of its question has come."""

from collections.abc import Sequence
from html import escape
from itertools import groupby

from sag_core.classroom.checking import Forecast, is_off, margin
from sag_core.classroom.review import Review
from sag_core.classroom.ticks import score_of
from sag_core.records import Answer, Finding, Question, Scale
from sag_core.store.grading.earlier_classes import EarlierClass
from sag_core.text.code import is_code
from sag_core.views.exhibit import ORANGE
from sag_core.views.markup import criteria_blocks, guide_html, prose_html
from sag_core.views.rows import text_html
from sag_core.views.shading import ITEM_COLOURS
from sag_core.views.tables import Cell, ResultTable
from sag_core.views.writing_systems import joined_slice, text_attributes
from sag_core.wording import number, plural


def idea_colour(place: int, points: float) -> str:
    """Return the colour of a question's idea at this place. A mistake is always orange."""
    return ORANGE if points < 0 else ITEM_COLOURS[place % len(ITEM_COLOURS)]


def answer_html(question: Question, text: str, findings: Sequence[Finding] = ()) -> str:
    """Return the answer's text, with the words that state or contradict each idea highlighted."""
    places: list[int | None] = [None] * len(text)
    for n, finding in enumerate(findings):
        for span in finding.spans:
            places[span.start : span.end] = [n] * (span.end - span.start)
    parts = []
    for place, run in groupby(range(len(text)), key=places.__getitem__):
        positions = list(run)
        words = text_html(joined_slice(text, positions[0], positions[-1] + 1))
        if place is not None:
            finding = findings[place]
            kind = "earns" if finding.earned > 0 else "costs"
            style = f"--pen:{idea_colour(place, finding.points)}"
            title = escape(finding.idea)
            words = f'<mark class="{kind}" style="{style}" title="{title}">{words}</mark>'
        parts.append(words)
    body = "".join(parts) if text.strip() else '<span class="sag-quiet">A blank answer.</span>'
    classes = "sag-written code" if is_code(text) else "sag-written"
    return f'<div class="{classes}"{text_attributes(text, question.language)}>{body}</div>'


def state_html(review: Review, answer: Answer) -> str:
    """Return a small label that says where the answer's score stands, such as "Proposed 2"."""
    proposal, name = review.proposal(answer), review.question.score_name
    if answer.score is not None:
        kind, label = (
            "marked",
            f"{'Marked' if answer.is_reviewed else 'Imported'} {name(answer.score)}",
        )
        if answer.corrected_score not in (None, answer.score):
            label += f" · imported as {name(answer.corrected_score or 0.0)}"
    elif proposal.score is not None:
        kind, label = "accepted", f"Accepted {name(proposal.score)}"
    elif proposal.proposed is not None:
        kind, label = "proposed", f"Proposed {name(proposal.proposed)}"
        if answer.ticks:
            label += " · your ticks are not confirmed"
        elif proposal.is_exact:
            label += " · an exact match"
        elif proposal.prediction and (confidence := proposal.prediction.confidence) is not None:
            label += f" · {confidence:.0%} sure"
    else:
        kind, label = ("open", "Needs you") if proposal.needs_person else ("unread", "No proposal")
    return f'<span class="sag-state {kind}">{escape(label)}</span>'


def unexplained_sentence(review: Review, answer: Answer) -> str:
    """Return a sentence on why the answer's ideas do not come to its score; empty if they do."""
    question, score = review.question, review.shown_score(answer)
    if score is None or not review.findings(answer) or review.accounts_for(answer):
        return ""
    total = question.score_name(score_of(question, review.ticks(answer)))
    start = f"These ideas come to {total}, so they do not account for"
    if answer.score is not None:
        return f"{start} the mark of {question.score_name(score)}."
    source = {
        "marks": "That also weighs the whole answer, and your marks.",
        "rule": "That is what the rubric's phrases earn.",
        "run": "That starts from another grader's score.",
    }[review.basis]
    return f"{start} the proposal of {question.score_name(score)}. {source}"


def opinions_html(review: Review, answer: Answer, run_name: str) -> str:
    """Return a line on what the run itself said of an open answer, if the proposal hides that."""
    proposal, name = review.proposal(answer), review.question.score_name
    if not (opinion := proposal.opinion) or review.final_score(answer) is not None:
        return ""
    sure = "" if opinion.confidence is None else f" ({opinion.confidence:.0%} sure)"
    if answer.key in review.disputed:
        end = f", but comparing with your model answer gives {name(review.disputed[answer.key])}"
    elif proposal.is_exact or proposal.prediction == opinion:
        return ""
    elif proposal.proposed != opinion.score:
        end = ", which your marks correct"
    elif sure:
        end = " by itself"
    else:
        return ""
    line = f"“{run_name}” gives {name(opinion.score)}{sure}{end}."
    return f'<p class="sag-opinions">{escape(line)}</p>'


def progress_html(review: Review) -> str:
    """Return a bar of the question's answers by where their scores stand, with the counts."""
    needing = sum(review.proposal(answer).needs_person for answer in review.ungraded)
    unproposed = sum(review.shown_score(answer) is None for answer in review.ungraded)
    counts = {
        ("marked", "marked"): len(review.answers) - len(review.ungraded),
        ("accepted", "accepted"): len(review.accepted),
        ("proposed", "proposed"): review.unscored_count - unproposed,
        ("unread", "with no proposal"): unproposed - needing,
        ("open", "needs you" if needing == 1 else "need you"): needing,
    }
    shown = [(kind, label, count) for (kind, label), count in counts.items() if count]
    bar = "".join(f'<i class="{kind}" style="flex:{count}"></i>' for kind, _, count in shown)
    legend = "".join(
        f'<span><i class="{kind}"></i>{count:,} {label}</span>' for kind, label, count in shown
    )
    return f'<div class="sag-progress"><div>{bar}</div><div class="sag-legend">{legend}</div></div>'


def model_answer_html(question: Question) -> str:
    """Return the question, its model answers and its criteria; with no model answer, all else."""
    if not question.references:
        return guide_html(question)
    texts = [("Question", question.prompt), *(("Model answer", t) for t in question.references)]
    blocks = [prose_html(label, text, question.language) for label, text in texts if text]
    blocks += criteria_blocks(question)
    return "".join(f'<div class="sag-block">{block}</div>' for block in blocks)


def _off_by(scale: Scale) -> str:
    """Return the words for a proposal that is wrong, such as "off by a point or more"."""
    points = margin(scale)
    if len(scale.levels) == 2:
        return "wrong"
    return f"off by {'a point' if points == 1 else f'{number(points)} points'} or more"


def _risk(forecast: Forecast, scale: Scale) -> str:
    rest = f"of the other {forecast.others:,}"
    if not forecast.at_most:
        return f"none {rest} should be {_off_by(scale)}"
    likely = f"about {round(forecast.expected):,}" if forecast.expected >= 0.5 else "none"
    return f"at most {forecast.at_most:,} {rest} should be {_off_by(scale)} (likely {likely})"


def forecast_sentence(forecast: Forecast, scale: Scale) -> str:
    """Return Markdown that says how many more answers to check, and what is then left."""
    if not forecast.others:
        return f"**Check the last {forecast.checks:,}.** They are too doubtful to accept."
    start = f"**Check {forecast.checks:,} more**, and" if forecast.checks else "**Enough checked:**"
    return f"{start} {_risk(forecast, scale)}."


def risk_sentence(forecast: Forecast, scale: Scale) -> str:
    """Return a sentence on what accepting the proposals leaves wrong."""
    return f"With no more checks, {_risk(forecast, scale)}."


def forecast_table(forecasts: Sequence[Forecast], scale: Scale) -> ResultTable:
    """Return how many of the accepted proposals would be off, for several amounts of checking."""
    header = ["If you check", "you accept", f"Likely {_off_by(scale)}", "At most"]
    rows: list[list[Cell]] = [
        [f"{forecast.checks:,} more", forecast.others, round(forecast.expected), forecast.at_most]
        for forecast in forecasts
    ]
    return ResultTable(header, rows)


def run_record(review: Review) -> str:
    """Return a sentence on how the run's own scores did on the marks; empty if there are none."""
    records = review.run_records
    off = [is_off(said.score, given, r.scale) for r in records for said, given in r.pairs]
    if not off:
        return ""
    where = f", in {len(records):,} questions" if len(records) > 1 else ""
    return (
        f"Before any correction, the grader that proposals start from was off on **{sum(off):,} "
        f"of {plural(len(off), 'mark')}**{where}. The more it is off, the less it is trusted."
    )


def earlier_marks_sentence(review: Review, classes: Sequence[EarlierClass]) -> str:
    """Return what the proposals make of these earlier classes' marks; "" if there are none."""
    names = ", ".join(f"“{other.dataset.name}”" for other in classes if other.marked)
    if review.contradicts_earlier:
        return (
            f"You mark this class differently from {names}, so the marks given there are left out."
        )
    if review.earlier_marks:
        return f"Proposals also follow {plural(len(review.earlier_marks), 'mark')} from {names}."
    return ""


def track_record(review: Review) -> str:
    """Return sentences on how many proposals the marks corrected; empty if none was checked."""
    if not (scale := review.question.scale) or not review.checked:
        return ""
    corrected = sum(proposed != given for proposed, given in review.checked)
    off = sum(is_off(proposed, given, scale) for proposed, given in review.checked)
    record = (
        f"Your mark differed from **{corrected:,} of the "
        f"{plural(len(review.checked), 'proposal')}** that you checked."
    )
    if off != corrected:
        record += f" Of those, {off:,} {'was' if off == 1 else 'were'} {_off_by(scale)}."
    return record
