"""The Mark tab of the Grade page: one answer at a time, by keyboard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape

import streamlit as st

from sag_core.classroom.exact_matches import UNJUDGED_CODE
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.ordering import Turn, Why
from sag_core.classroom.proposals import Proposal, matcher_of
from sag_core.classroom.review import Review
from sag_core.classroom.ticks import score_of
from sag_core.explain import cues
from sag_core.explain.explanation import Case
from sag_core.explain.methods import highlighter_of
from sag_core.graders.reference import why_ungradable
from sag_core.records import Answer, AnswerKey, Tick
from sag_core.store.datasets import Dataset
from sag_core.store.grading.reviews import save_ticks
from sag_core.text.code import is_code
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, key_for
from sag_core.ui.grade.marking_at_once import Companions
from sag_core.ui.grade.score_buttons import (
    direct_keys,
    listen_for_typed_score,
    show_confirm_button,
    show_score_buttons,
)
from sag_core.ui.grade.sections import open_in_compare
from sag_core.ui.grade.steps import before_last_step, mark, remember, sitting_of, undo_button
from sag_core.ui.grade.ticking import entered_ticks, show_ticks
from sag_core.views.grading import reasons_html
from sag_core.views.marking import answer_html, opinions_html, state_html, unexplained_sentence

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
    "graders disagree": "the two graders disagree",
    "teaches most": "the one that teaches most",
    "least certain": "the least certain",
    "most varied": "the most typical of the rest",
    "chosen": "",
}


def current_turn(dataset: Dataset, review: Review, queue: Sequence[Turn]) -> Turn | None:
    """Return the answer on screen, which stays until it is marked or skipped, or else the next.

    One whose ticks were begun, as before a reload, comes first.
    """
    sitting = sitting_of(dataset, review.question.question_id)
    turns = {answer.answer_id: turn for turn in queue for answer in turn.group.answers}
    answer = next((a for a in review.answers if a.answer_id == sitting.current), None)
    if answer and (sitting.is_chosen or answer.answer_id in turns):
        why = turns[answer.answer_id].why if answer.answer_id in turns else "chosen"
    elif queue:
        lateness = {answer_id: position for position, answer_id in enumerate(sitting.skipped)}
        offered = [(a, turn.why) for turn in queue for a in turn.group.answers]
        answer, why = min(offered, key=lambda o: (lateness.get(o[0].answer_id, -1), not o[0].ticks))
        sitting.current, sitting.is_chosen = answer.answer_id, False
    else:
        return None
    return Turn(review.group_of(answer), why)


@dataclass(frozen=True)
class _Card:
    """The answer on screen as the page drew it, with what its keys and buttons do."""

    book: Gradebook
    review: Review
    turn: Turn
    drawing: int

    @cached_property
    def companions(self) -> Companions:
        return Companions.of(self.review, self.turn.group, self.key)

    @property
    def answer(self) -> Answer:
        return self.turn.group.first

    @property
    def key(self) -> str:
        """The start of its widgets' keys."""
        return f"review {self.book.dataset.id} {key_for(self.answer.key)}"

    @property
    def ticks_key(self) -> str:
        question = self.review.question
        return f"ticks-{key_for(self.key, self.drawing, question.good_answer, question.rubric)}"

    def changed_ticks(self) -> tuple[Tick, ...] | None:
        """Return the ticks on screen if the teacher has set any, and else None."""
        review, answer = self.review, self.answer
        stored = review.ticks(answer) if review.is_ticked(answer) else None
        return entered_ticks(self.ticks_key, review.question, answer) or stored

    def score_to_confirm(self) -> float | None:
        """Return the score that Enter gives, if there is one."""
        question, proposal = self.review.question, self.turn.group.proposal
        assert question.scale
        if ticks := self.changed_ticks():
            return score_of(question, ticks)
        # Enter must not give points to an answer that may have fooled the grader.
        if proposal.needs_person and self.answer.score is None:
            is_lowest = proposal.prediction and proposal.prediction.score == question.scale.lowest
            return question.scale.lowest if is_lowest else None
        return self.review.shown_score(self.answer)

    def ticks_on_screen(self) -> tuple[Tick, ...] | None:
        """Return the teacher's ticks, or else the proposed ones if the answer has any."""
        review, answer = self.review, self.answer
        is_proposed = _has_ideas(review, answer) and review.findings(answer)
        return self.changed_ticks() or (review.ticks(answer) if is_proposed else None)

    def confirm(self) -> None:
        """Give the score on screen, with the ticks on screen if they come to it."""
        self._mark(self.score_to_confirm(), self.ticks_on_screen())

    def give(self, score: float) -> None:
        """Give a total, with the teacher's ticks if they come to it.

        Proposed ticks count only where Enter would not give their sum, so that this is the way to.
        """
        is_only_way = score != self.score_to_confirm()
        self._mark(score, self.ticks_on_screen() if is_only_way else self.changed_ticks())

    def _mark(self, score: float | None, ticks: tuple[Tick, ...] | None) -> None:
        is_sum = ticks and score_of(self.review.question, ticks) == score
        sitting = sitting_of(self.book.dataset, self.answer.question_id)
        alike, along = self.companions.covered()
        mark(self.book, self.review, [self.answer, *alike], ticks if is_sum else score, along)
        sitting.show(None)
        # A random check comes back, or the sample would hold only what was easy to mark.
        sitting.skipped = {name: why for name, why in sitting.skipped.items() if why != "random"}

    def keep_ticks(self) -> None:
        """Store the ticks so far, which corrects the rest of the class. A final score waits."""
        sitting = sitting_of(self.book.dataset, self.answer.question_id)
        is_open = self.review.final_score(self.answer) is None and sitting.drawing == self.drawing
        if is_open and (ticks := self.changed_ticks()):
            remember(self.book, self.review, save_ticks(self.book.dataset, self.answer, ticks))

    def skip(self) -> None:
        sitting = sitting_of(self.book.dataset, self.answer.question_id)
        for answer in self.turn.group.answers:
            sitting.skipped.pop(answer.answer_id, None)
            sitting.skipped[answer.answer_id] = self.turn.why
        sitting.show(None)


def _has_ideas(review: Review, answer: Answer) -> bool:
    """Return whether there are ideas to tick. A model answer in code has none."""
    proposal = review.proposal(answer)
    is_in_code = proposal.caveat == UNJUDGED_CODE or (proposal.is_exact and is_code(answer.text))
    return not why_ungradable(review.question) and (bool(review.question.rubric) or not is_in_code)


def show_turn(
    book: Gradebook, review: Review, turn: Turn, students: Mapping[AnswerKey, str]
) -> None:
    """Show an answer with its ideas, and the buttons that score or skip it.

    `students` has the names of those who wrote the answers.
    """
    question, answer = review.question, turn.group.first
    card = _Card(book, review, turn, sitting_of(book.dataset, question.question_id).drawing)
    heading = escape(students.get(answer.key) or "Next answer")
    st.html(
        f'<div class="sag-heading"><b>{heading}</b>'
        f"<small>{_OFFERED_AS[turn.why]}</small>{state_html(review, answer)}</div>"
    )
    with st.container(key="answer", gap="xsmall"):
        _show_answer(card)
    with st.container(key="score_buttons", gap="xsmall"):
        is_explained = card.changed_ticks() or not _has_ideas(review, answer)
        note = "" if is_explained else escape(unexplained_sentence(review, answer))
        st.html(f'<p class="sag-unexplained" role="note">{note}</p>')
        with st.container(key="companions", gap="xxsmall"):
            card.companions.show()
        card.companions.show_count()
        with st.container(
            key="score_levels", horizontal=True, vertical_alignment="bottom", gap="xsmall"
        ):
            if (score := card.score_to_confirm()) is not None:
                show_confirm_button(question, score, guarded(card.confirm), card.key)
            show_score_buttons(question, guarded(card.give), card.key)
        listen_for_typed_score(question, guarded(card.give), card.key)
        with st.container(horizontal=True, vertical_alignment="center"):
            label = "Leave as it is" if turn.why == "chosen" else "Skip"
            st.button(
                label, key=f"{card.key} skip", on_click=card.skip, shortcut="S", type="tertiary"
            )
            undo_button(book.dataset, question.question_id)
            st.space("stretch")
            open_in_compare(book, answer, "Open in Compare", card.key)
    direct_keys(card.key)


def _show_answer(card: _Card) -> None:
    """Show the answer's text and ideas, any flag, and what another grader went by."""
    review, answer, proposal = card.review, card.answer, card.turn.group.proposal
    with st.container(key="flag"):  # always there, or a flag that comes late would redraw the ticks
        if proposal.needs_person and answer.score is None:
            st.warning(_flag(proposal), icon=":material/flag:")
    if _has_ideas(review, answer):
        show_ticks(
            review,
            answer,
            card.changed_ticks() or review.ticks(answer),
            before_last_step(card.book.dataset, review),
            key=card.ticks_key,
            on_change=guarded(card.keep_ticks),
        )
    else:
        st.html(answer_html(review.question, answer.text))
    grader = card.book.graders.get(answer.question_id)
    if grader and (opinions := opinions_html(review, answer, grader.record.run)):
        st.html(opinions)
    is_by_words = not (proposal.is_exact or proposal.caveat == UNJUDGED_CODE)
    if is_by_words and review.basis != "marks" and proposal.prediction:
        case, run = Case(review.question, answer), card.book.run_of(answer.question_id)
        matcher = matcher_of(review.question, download=False)
        is_by_cues = not (run and review.findings(answer))
        found = cues.rubric(case, matcher) if matcher and is_by_cues else None
        method = highlighter_of(run) if run else None
        if reasons := reasons_html(case, proposal.uncorrected, found, method):
            st.html(reasons)


def _flag(proposal: Proposal) -> str:
    """Return Markdown on why the answer needs a person."""
    why = _WHY[proposal.reason] if proposal.reason else escape_markdown(proposal.caveat)
    if proposal.no_score:
        why += f" {escape_markdown(proposal.no_score.reason)}"
    return f"{why} It gets no score until you give one."
