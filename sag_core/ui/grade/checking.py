"""How far a question has come, how many more answers to check, and accepting the rest."""

from collections.abc import Sequence

import streamlit as st

from sag_core.analysis.review_gain import checking_curve
from sag_core.classroom.checking import Checking, checks_before_forecast
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.live_grader import is_read
from sag_core.classroom.ordering import Turn, fewest_checks
from sag_core.classroom.review import Review
from sag_core.graders.reference import language_note, short_rubric_note
from sag_core.store.grading.earlier_classes import earlier_classes
from sag_core.ui.common import choices
from sag_core.ui.common.cache import cached_for_run
from sag_core.ui.common.confirmation import confirm_button
from sag_core.ui.common.exhibits import show
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import key_for
from sag_core.ui.grade.score_buttons import direct_keys
from sag_core.ui.grade.sections import HAND_BACK, MODEL_ANSWER, open_tab
from sag_core.ui.grade.steps import accept, forget_steps, moved_by_last_mark, undo_button
from sag_core.views import marking
from sag_core.views.exhibit import with_provenance
from sag_core.views.provenance import run_provenance
from sag_core.views.scores import checking_chart
from sag_core.wording import plural

_BASES = {
    "marks": "Proposals come from your model answer, and follow each mark and tick.",
    "rule": "Proposals add up the points of the rubric's phrases that an answer has.",
}


def show_progress(book: Gradebook, review: Review, queue: Sequence[Turn]) -> None:
    """Show the question's progress, the advice on checking, and where its proposals come from."""
    st.html(marking.progress_html(review))
    if not queue:
        return
    _show_advice(book, review, queue)
    if not any(turn.group.proposal.prediction for turn in queue):
        return
    name = review.question.question_id
    if all(turn.group.proposal.is_exact for turn in queue if turn.group.proposal.prediction):
        note = "Proposals are for answers that are the same as a model answer or a marked one."
    elif moved := moved_by_last_mark(book.dataset, review):
        note = f"What you just marked changed {plural(moved, 'proposal')}."
    elif review.basis == "run":
        note = f"Proposals start from “{book.graders[name].record.run}”, and follow each mark."
    else:
        note = _BASES[review.basis]
    is_live = book.proposer(name).is_live
    st.caption(escape_markdown(f"{note} {language_note(review.question) if is_live else ''}"))
    if earlier := marking.earlier_marks_sentence(
        review, earlier_classes(book.dataset, review.question)
    ):
        st.caption(f":material/history: {escape_markdown(earlier)}")
    if is_live and (too_few_points := short_rubric_note(review.question)):
        st.warning(escape_markdown(too_few_points))


def _show_advice(book: Gradebook, review: Review, queue: Sequence[Turn]) -> Checking | None:
    """Say how many answers to check, with the Accept button. None while there is no forecast."""
    scale, checks = review.question.scale, checks_before_forecast(queue)
    assert scale
    name = review.question.question_id
    is_live = book.proposer(name).is_live
    if is_live and not is_read(book.dataset, review.question, review.ungraded):
        st.markdown("Proposals come once the answers are read. You can start marking meanwhile.")
        return None
    if reason := book.why_not_accepted(review):
        st.markdown(escape_markdown(reason))
        return None
    if checks == len(queue):
        st.markdown(f"**{checks:,} more to mark.**")
        if not (is_live or name in book.graders):
            st.button("Add a model answer, for proposals", on_click=open_tab, args=(MODEL_ANSWER,))
        return None
    if checks:
        st.markdown(f"**Mark {checks:,} more**, and you will see how far to trust the others.")
        return None
    checking = Checking(review, queue)
    advised, now = checking.advised(), checking.now()
    st.markdown(marking.forecast_sentence(advised, scale))
    begun = sum(bool(a.ticks) and review.shown_score(a) is not None for a in review.ungraded)
    confirm_button(
        f"Accept {plural(now.others - begun, 'proposal')}{' now' if advised.checks else ''}",
        target=f"accept {book.graders[name].id} {book.dataset.revision}",
        question=f"{marking.risk_sentence(now, scale)} They become final, and further marks leave "
        "them alone. You can still change any of them.",
        confirm="Make them final",
        action=lambda: accept(book, review),
        icon=":material/done_all:",
        kind="tertiary" if advised.checks else "primary",
    )
    return checking


def show_finished(book: Gradebook, review: Review, names: Sequence[str]) -> None:
    """Say that the question is done, and lead on to the next of `names` that is not."""
    name = review.question.question_id
    at = names.index(name) + 1 if name in names else 0
    others = (other for other in (*names[at:], *names[:at]) if other != name)
    following = next((other for other in others if book.review(other).unscored_count), None)
    st.markdown("#### :green[:material/task_alt:] Every answer to this question has its score")
    with st.container(horizontal=True, vertical_alignment="center"):
        if following is None:
            st.button("Hand them back", type="primary", on_click=open_tab, args=(HAND_BACK,))
        else:
            st.button(
                "Next question",
                key=f"next question {key_for(name)}",
                type="primary",
                on_click=choices.want,
                kwargs={"question": following},
            )
        undo_button(book.dataset, name)
        offer_reopening(book, review)
    direct_keys(f"finished {book.dataset.id} {name}")


def offer_reopening(book: Gradebook, review: Review, place: str = "") -> None:
    """Show the button that turns the question's accepted scores back into proposals."""

    def reopen() -> None:
        book.reopen(review)
        forget_steps(book.dataset, review.question.question_id)

    if count := len(review.accepted):
        confirm_button(
            f"Reopen {plural(count, 'accepted score')}",
            target=f"reopen {book.graders[review.question.question_id].id} {place}",
            question="They become proposals again, and may change. Your own marks stay.",
            confirm="Reopen them",
            action=reopen,
            icon=":material/lock_open:",
        )


def show_checking(book: Gradebook, review: Review, queue: Sequence[Turn]) -> None:
    """Show what more or less checking would leave wrong, and what that rests on."""
    name, scale = review.question.question_id, review.question.scale
    left, right = st.columns([3, 2], gap="large")
    with left:
        st.html(marking.progress_html(review))
        if not queue:
            st.markdown("Every answer to this question has its score.")
            offer_reopening(book, review)
        elif scale and (checking := _show_advice(book, review, queue)):
            st.html(marking.forecast_table(checking.choices(), scale).to_html())
    with right.card("What this rests on", border=True):
        if record := marking.track_record(review):
            st.markdown(record)
        if record := marking.run_record(review):
            st.markdown(record)
        fewest, fewest_random = fewest_checks(review)
        st.markdown(
            f"There is a number once you have marked {fewest} answers, {fewest_random} of "
            "them drawn at random. It combines how sure the grader is of each answer with how "
            "well it predicts each of your marks without that mark. *At most* holds in nine "
            "classes of ten, or more."
        )
        st.caption(
            "The advice is to check until about one answer in ten is left off. Confirming "
            "proposals without reading them makes the grader look better than it is."
        )
    run = book.run_of(name)
    if curve := run and cached_for_run(checking_curve, run, (name,)):
        with st.expander("How this grader did on its test answers"):
            provenance = cached_for_run(run_provenance, run, (name,))
            show(with_provenance(checking_chart(curve), provenance))
