"""The Mark tab of the Grade page: one answer at a time, by keyboard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape

import streamlit as st

from sag_core.classroom.exact_matches import UNJUDGED_CODE
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.ordering import Turn, Why
from sag_core.classroom.proposals import matcher_of
from sag_core.classroom.review import Review
from sag_core.errors import ConflictError, DiskError, QuotaError
from sag_core.explain import cues
from sag_core.explain.explanation import Case
from sag_core.explain.methods import highlighter_of
from sag_core.records import Answer, AnswerKey
from sag_core.store.datasets import Dataset
from sag_core.store.grading.reviews import ScoreChange, undo_scores
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, key_for
from sag_core.ui.grade.score_buttons import (
    direct_keys,
    listen_for_typed_score,
    show_score_buttons,
)
from sag_core.ui.grade.sections import open_in_compare
from sag_core.views.findings import findings_html
from sag_core.views.grading import reasons_html, variants_html
from sag_core.views.marking import answer_html, state_html
from sag_core.wording import plural

_WHY = {
    "blank": "This answer is blank.",
    "other language": "This seems to be in another language, which the grader has not learnt.",
    "off topic": "This shares few words with the question or the other answers.",
    "keyword-stuffed": "This reads as a heap of keywords, which a grader tends to reward.",
    "scrambled": "These words seem to be out of order, which a grader hardly notices.",
    "prompt copied": "This repeats the prompt, and adds next to nothing.",
    "negated": "This seems to deny what other answers state, which a grader tends to overlook.",
    "padded": "A long stretch of this is off the topic, and a grader tends to reward length.",
    "repeated": "This says the same thing several times, which a grader tends to reward.",
    "instructions": "This seems to tell the grader what score to give.",
    "no score": "The grader left this answer for a person.",
}
_OFFERED_AS: dict[Why, str] = {
    "needs a person": "",
    "random": "a random check",
    "teaches most": "the one that teaches most",
    "least certain": "the least certain",
    "most varied": "the most typical of the rest",
}


@dataclass(frozen=True)
class _Acceptance:
    """Proposals that the teacher has just made final, as Undo needs them."""

    question_id: str
    scores: Mapping[AnswerKey, float]
    grader_id: int


_Step = ScoreChange | _Acceptance


def _place(dataset: Dataset, question_id: str) -> str:
    return f"review {dataset.id} {question_id}"


def _history(dataset: Dataset, question_id: str) -> list[_Step]:
    """Return what this session has marked and accepted of the question, for Undo."""
    key = f"{_place(dataset, question_id)} history"
    history: list[_Step] = st.session_state.setdefault(key, [])
    return history


def mark(book: Gradebook, review: Review, answers: Sequence[Answer], score: float | None) -> None:
    """Give the answers a score, or take theirs back with None, in a way that Undo reverses."""
    _history(book.dataset, review.question.question_id).append(book.mark(review, answers, score))


def accept(book: Gradebook, review: Review) -> None:
    """Make the review's proposals final, in a way that Undo reverses."""
    name = review.question.question_id
    book.accept(review)
    proposed = {
        a.key: review.shown_score(a) for a in review.ungraded if review.final_score(a) is None
    }
    scores = {key: score for key, score in proposed.items() if score is not None}
    _history(book.dataset, name).append(_Acceptance(name, scores, book.graders[name].id))


def forget_steps(dataset: Dataset, question_id: str) -> None:
    """Leave nothing to undo, after a change that Undo would otherwise reach past."""
    _history(dataset, question_id).clear()


def show_queue(
    book: Gradebook, review: Review, queue: Sequence[Turn], students: Mapping[AnswerKey, str]
) -> None:
    """Show the next answer, with the buttons that score or skip it. `students` has their names."""
    dataset, question = book.dataset, review.question
    place = _place(dataset, question.question_id)
    skipped: dict[str, Why] = st.session_state.setdefault(f"{place} skipped", {})
    turn = _current_turn(queue, list(skipped), place)
    group, first = turn.group, turn.group.first
    key = f"{place} {key_for(first.answer_id)}"
    _show_answer(book, review, turn, students.get(first.key, ""))
    answers: Sequence[Answer] = group.answers
    if len(answers) > 1:
        st.html(variants_html(group))
        label = f"Give all {plural(len(answers), 'answer')} this score"
        if not st.checkbox(label, True, key=f"{key} all"):
            answers = answers[:1]

    def decide(score: float) -> None:
        mark(book, review, answers, score)
        st.session_state[f"{place} before"] = review
        # A random check comes back, or the sample would hold only what was easy to mark.
        for answer_id in [name for name, why in skipped.items() if why == "random"]:
            del skipped[answer_id]

    def skip() -> None:
        skipped.pop(first.answer_id, None)
        skipped[first.answer_id] = turn.why
        st.session_state.pop(f"{place} current", None)

    with st.container(key="score_buttons", gap="xsmall"):
        with st.container(
            key="score_levels", horizontal=True, vertical_alignment="bottom", gap="xsmall"
        ):
            show_score_buttons(question, group.proposal, guarded(decide), key)
        listen_for_typed_score(question, guarded(decide), key)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Skip", key=f"{key} skip", on_click=skip, shortcut="S", type="tertiary")
            undo_button(dataset, question.question_id)
            st.space("stretch")
            open_in_compare(book, first, "Open in Compare", key)
    direct_keys(key)


def _current_turn(queue: Sequence[Turn], skipped: Sequence[str], place: str) -> Turn:
    """The answer on screen, which stays until it is marked or skipped, or else the next one."""
    current = st.session_state.get(f"{place} current")
    lateness = {answer_id: position for position, answer_id in enumerate(skipped)}
    staying = (turn for turn in queue if any(a.answer_id == current for a in turn.group.answers))
    turn = next(staying, None) or min(
        queue, key=lambda t: lateness.get(t.group.first.answer_id, -1)
    )
    st.session_state[f"{place} current"] = turn.group.first.answer_id
    return turn


def _show_answer(book: Gradebook, review: Review, turn: Turn, student: str) -> None:
    """Show the answer with its proposal, and what the grader went by."""
    question, proposal, answer = review.question, turn.group.proposal, turn.group.first
    findings = proposal.prediction.findings if proposal.prediction else ()
    heading = (
        f'<div class="sag-heading"><b>{escape(student or "Next answer")}</b>'
        f"<small>{_OFFERED_AS[turn.why]}</small>{state_html(review, answer)}</div>"
    )
    case = Case(question, answer)
    if findings:
        reasons = findings_html(findings, case.passage)
    elif proposal.is_exact or proposal.caveat == UNJUDGED_CODE:
        reasons = ""  # no word decides the score
    elif book.proposer(question.question_id).follows_marks and not proposal.prediction:
        reasons = ""  # its ideas are still being looked for
    else:
        run = book.run_of(question.question_id)
        method = highlighter_of(run) if run else None
        matcher = matcher_of(question, download=False)
        found = cues.rubric(case, matcher) if matcher else None
        reasons = reasons_html(case, proposal, found, method)
    if proposal.needs_person:
        why = _WHY[proposal.reason] if proposal.reason else escape_markdown(proposal.caveat)
        if proposal.no_score:
            why += f" {escape_markdown(proposal.no_score.reason)}"
        st.warning(f"{why} It gets no score until you give one.", icon=":material/flag:")
    st.html(heading + answer_html(question, answer.text, findings) + reasons)


def moved_by_last_mark(dataset: Dataset, review: Review) -> int:
    """How many proposals differ from those before this session's last mark on the question."""
    before = st.session_state.get(f"{_place(dataset, review.question.question_id)} before")
    if not before or before.question != review.question:
        return 0
    pairs = ((before.shown_score(a), review.shown_score(a)) for a in review.ungraded)
    return sum(None not in (old, new) and old != new for old, new in pairs)


def undo_step(dataset: Dataset, history: list[_Step], step: _Step) -> None:
    """Undo `step` if it is still the last of `history`. It stays there if the store has no room."""
    if not history or history[-1] is not step:
        return
    history.pop()  # also if it conflicts, or it would block the steps before it
    try:
        if isinstance(step, ScoreChange):
            undo_scores(dataset, step)
        else:
            _undo_acceptance(dataset, step)
    except (DiskError, QuotaError):
        history.append(step)
        raise


def _undo_acceptance(dataset: Dataset, step: _Acceptance) -> None:
    """Turn just these scores back into proposals. Those accepted earlier stay final."""
    book = Gradebook(dataset)
    review = book.review(step.question_id)
    accepted = {key: proposal.score for key, proposal in review.proposals.items()}
    if not step.scores.items() <= accepted.items():
        raise ConflictError("Nothing changed: these scores were reopened or regraded meanwhile.")
    book.reopen(review, only=step.scores)


def undo_button(dataset: Dataset, question_id: str) -> None:
    """Show the button that takes back the last mark and returns to it, or the last Accept."""
    history, place = _history(dataset, question_id), _place(dataset, question_id)
    last = history[-1] if history else None

    def undo(step: _Step) -> None:
        undo_step(dataset, history, step)
        if isinstance(step, ScoreChange):
            st.session_state[f"{place} current"] = step.before[0].answer_id
        st.session_state.pop(f"{place} before", None)

    if isinstance(last, _Acceptance):
        label, target = "Undo accepting", f"accepting {last.grader_id}"
    else:
        label, target = "Undo", str(last.after[0].score_revision if last else 0)
    st.button(
        label,
        # The key names the step, so that a second click cannot undo the one before it unseen.
        key=f"{place} undo {target}",
        on_click=guarded(partial(undo, last)) if last else None,
        disabled=not last,
        shortcut="U",
        type="tertiary",
    )
