"""A question's grader on the Grade page: choosing another, and previewing what that changes."""

from dataclasses import replace

import streamlit as st

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.proposals import failed, stored_proposals, unproposed
from sag_core.classroom.proposers import Proposer, RunProposer
from sag_core.classroom.regrading import Regrading
from sag_core.classroom.review import Review
from sag_core.graders.reference import why_ungradable
from sag_core.jobs.requests import find_grading, names_in_training, submit_training
from sag_core.records import NoScoreCount
from sag_core.settings import TrainSettings
from sag_core.store.results.runs import Run, unused_run_name
from sag_core.training.grading import why_not_callable
from sag_core.training.plan import FEWEST_GRADED
from sag_core.training.recipe_options import settings_to_train_again
from sag_core.training.trainer import is_attached
from sag_core.ui.common import choices, forms, frame, jobs
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, key_for, on_change
from sag_core.ui.grade import asking_an_llm
from sag_core.ui.grade.checking import offer_reopening
from sag_core.ui.grade.new_question import show_shared_grader_notes
from sag_core.ui.grade.sections import HAND_BACK, TAB_KEY, wait_for_matcher, wait_for_readings
from sag_core.ui.grade.steps import forget_steps
from sag_core.views.grading import describe_grader, regrading_table
from sag_core.wording import plural

_NEW_LLM = "new LLM"
"""The choice, beside the proposers' ids, that asks for an LLM's server and model."""


def _preview_key(book: Gradebook, question_id: str) -> str:
    return f"previewed grader {book.dataset.id} {question_id}"


def _set_preview(book: Gradebook, question_id: str, proposer_id: str | None) -> None:
    """Open the preview of a proposer, or close it with None."""
    st.session_state[_preview_key(book, question_id)] = proposer_id


def _is_awaiting_training(book: Gradebook, question_id: str) -> bool:
    """Return whether the preview that was asked for is of a run that is still being trained."""
    in_training = [RunProposer.id_of(name) for name in names_in_training(book.dataset)]
    return st.session_state.get(_preview_key(book, question_id)) in in_training


def choose_grader(book: Gradebook, review: Review, sidebar_run: Run | None) -> None:
    """Show the list of the graders that fit, and Train. Choosing one only opens its preview."""
    question_id = review.question.question_id
    in_use, options = book.proposer(question_id), book.proposers(question_id)
    titles = {name: proposer.title for name, proposer in options.items()}
    titles.setdefault(in_use.id, in_use.title)
    if asking_an_llm.may_ask(book):
        titles[_NEW_LLM] = "An LLM…"

    def choose(chosen: str) -> None:
        _set_preview(book, question_id, None if chosen == in_use.id else chosen)

    previewed = st.session_state.get(_preview_key(book, question_id))
    shown = previewed if previewed in titles else in_use.id
    # A list in a closed popover hears of no new value, and would send its old one as a choice.
    key = f"grader {book.dataset.id} {question_id} {key_for(shown, *titles)}"
    st.session_state[key] = shown
    grader = book.graders.get(question_id)
    st.selectbox(
        "Grader",
        list(titles),
        format_func=forms.distinct_labels(titles, titles.__getitem__),
        key=key,
        on_change=on_change(key, choose),
        help=escape_markdown(describe_grader(grader)) if grader else None,
        width=320,
    )
    reason = sidebar_run and why_not_callable(sidebar_run)
    if sidebar_run and reason and question_id not in sidebar_run.record.proposes_for:
        st.caption(escape_markdown(f"{reason} It has no score for these ungraded answers."))
    if not in_use.is_live:
        _offer_training(book, review)


def _offer_training(book: Gradebook, review: Review) -> None:
    """Show the button that trains a quick grader on the question's scores so far."""
    marked, name = review.training_count, review.question.question_id
    st.button(
        f"Train on {plural(marked, 'answer')}",
        icon=":material/model_training:",
        disabled=marked < FEWEST_GRADED,
        help=f"A grader from your marks alone. It takes {FEWEST_GRADED} of them.",
        on_click=guarded(train_and_preview),
        args=(book, name, TrainSettings("quick", (name,))),
    )


def train_and_preview(book: Gradebook, question_id: str, settings: TrainSettings) -> None:
    """Start a training whose scores are previewed, not used, when it ends."""
    dataset = book.dataset
    if not _is_awaiting_training(book, question_id):  # a second click
        name = unused_run_name(dataset, settings.grader, names_in_training(dataset))
        choices.want(run=name)
        submit_training(dataset, settings, name)
        _set_preview(book, question_id, RunProposer.id_of(name))


def wait_for_grader(book: Gradebook, review: Review, following: list[str]) -> None:
    """Show the jobs that the question's proposals and ideas wait for, if any.

    The answers to the `following` questions are read afterwards.
    """
    question, proposer = review.question, book.proposer(review.question.question_id)
    if unproposed(review.answers, review.proposals) and not proposer.is_live:
        _wait_for(book, review, proposer, "queue")
        if not proposer.record.run:
            return  # reading needs the matcher that the rule is waiting for
    elif proposer.run and question.question_id not in proposer.run.record.proposes_for:
        _offer_retry(book, review, proposer.run)
    # Hand back shows its own job, for all the questions.
    if not why_ungradable(question) and st.session_state.get(TAB_KEY) != HAND_BACK:
        wait_for_readings(book, review, following, "ideas")


def _wait_for(book: Gradebook, review: Review, proposer: Proposer, place: str) -> None:
    """Show the job that does the proposer's slow work."""
    question = proposer.record.question
    if proposer.run:
        jobs.wait_for_proposals(book.dataset, proposer.run, [question.question_id], place)
    elif proposer.is_live:
        wait_for_readings(book, review, [], place)
    elif question.rubric and not proposer.record.run:
        wait_for_matcher(book.dataset, question, place)


def _offer_retry(book: Gradebook, review: Review, run: Run) -> None:
    """Say how many answers the run gave no score for, and show the button that asks it again."""
    name, dataset = review.question.question_id, book.dataset
    stored = stored_proposals(dataset, run, name)
    if not (answers := failed(review.answers, stored)):
        return
    reason = NoScoreCount.among(stored[answer.key].no_score for answer in answers).reason
    count = NoScoreCount(len(answers), len(review.ungraded), reason)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.error(escape_markdown(count.describe("unmarked answer")), icon=":material/error:")
        # An expensive grader has a button of its own, which states the calls.
        is_wanted = bool(run.record.call_cost or find_grading(dataset, run)) or st.button(
            f"Try {plural(len(answers), 'answer')} again"
        )
    if is_wanted:
        jobs.wait_for_proposals(dataset, run, [name], "retry")


def show_regrading(book: Gradebook, review: Review) -> None:
    """The preview that was asked for, or else why the question's grader needs a look."""
    question_id = review.question.question_id
    chosen = st.session_state.get(_preview_key(book, question_id), "")
    asking_an_llm.show_jobs(book)
    if chosen == _NEW_LLM:
        asking_an_llm.show_form(book, lambda: _set_preview(book, question_id, None))
        return
    proposer = book.proposers(question_id).get(chosen) if chosen else None
    in_use = book.proposer(question_id)
    if proposer and proposer.id == in_use.id and (proposer.run or proposer.is_live):
        _set_preview(book, question_id, None)
    elif proposer:
        if preview := book.preview(proposer):
            _show_preview(book, preview)
        else:
            _wait_for(book, review, proposer, "preview")
        return
    elif _is_awaiting_training(book, question_id):
        st.caption("You will see what the new grader would change when its training ends.")
        jobs.show_training(book.dataset)
        return
    elif chosen:
        jobs.show_training(book.dataset)  # says why it failed
    show_shared_grader_notes(book, review.question)
    _show_notice(book, review)


def _show_preview(book: Gradebook, preview: Regrading) -> None:
    question_id, changed = preview.before.question.question_id, len(preview.changed)
    run, title = preview.proposer.run, preview.proposer.title
    name = run.name if run else title.lower()
    compared, off_now, off_then = preview.errors

    def apply() -> None:
        book.apply(preview)
        forget_steps(book.dataset, question_id)
        _set_preview(book, question_id, None)

    with st.card(f"What would change with {escape_markdown(name)}", border=True):
        st.markdown(
            f"**{changed:,} of {plural(len(preview.before.ungraded), 'score')}** would change. "
            "Scores that a person gave stay as they are."
        )
        if accepted := len(preview.before.accepted):
            st.markdown(f"{plural(accepted, 'accepted score')} would be only proposed again.")
        record = (
            f"Of {plural(compared, 'answer')} that you marked, it gets {off_then:,} wrong, and the "
            f"grader in use {off_now:,}."
        )
        if preview.corrected_errors != off_then:
            record += f" Corrected by your other marks, it gets {preview.corrected_errors:,} wrong."
        if preview.is_worse:
            st.warning(f"**It does worse on your marks.** {record}", icon=":material/warning:")
        elif compared:
            st.markdown(record)
        if changed:
            with st.container(height=320 if changed > 6 else "content", border=False):
                st.html(regrading_table(preview).to_html())
        with st.container(horizontal=True):
            st.button(
                f"Change {plural(changed, 'score')}" if changed else "Use this grader",
                key=f"regrade {question_id} {preview.replacing and preview.replacing.id} {name}",
                on_click=guarded(apply),
                type="secondary" if preview.is_worse else "primary",
            )
            st.button(
                "Keep the current scores",
                on_click=_set_preview,
                args=(book, question_id, None),
                type="primary" if preview.is_worse else "secondary",
            )


def _show_notice(book: Gradebook, review: Review) -> None:
    """Say if the grader is out of date, deleted or has a successor, and offer the next step."""
    question_id = review.question.question_id
    parts, newer = book.outdated_parts(question_id), book.newer_run(question_id)
    proposer = book.proposer(question_id)
    if proposer.is_live:
        if parts and review.accepted:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.info(
                    f"The {' and '.join(parts)} changed after you accepted scores. They stay "
                    "until you reopen them.",
                    icon=":material/update:",
                )
                offer_reopening(book, review, "notice")
        parts = []
    is_deleted = proposer.record.run and not proposer.run
    if not (parts or newer or is_deleted):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if parts:
            st.warning(
                f"**This grader is out of date:** the question's {' and '.join(parts)} changed "
                "after it was made. Its scores stay until you replace them.",
                icon=":material/update:",
            )
        elif is_deleted:
            st.info(
                "This grader's run was deleted. Its scores stay, but it cannot score further "
                "answers until you restore it from the trash, or choose another.",
                icon=":material/info:",
            )
        elif newer:
            st.info(
                f"A newer grader is ready: {escape_markdown(newer.record.run)}.",
                icon=":material/update:",
            )
        if parts or newer:
            _offer_update(book, review, newer)


def _offer_update(book: Gradebook, review: Review, newer: Proposer | None) -> None:
    question, run = review.question, book.run_of(review.question.question_id)
    name = question.question_id
    if not newer and run and is_attached(run.record.settings.grader):
        frame.link("train", "Attach it again")
    elif not newer and run and run.record.call_cost:
        frame.link("train", "Train again")  # that page says how many calls it takes
    elif not newer and run and review.training_count >= FEWEST_GRADED:
        settings = settings_to_train_again(run.record.settings)
        if run.dataset.id != book.dataset.id:
            settings = TrainSettings("quick")
        if not settings.shared:
            settings = replace(settings, question_ids=(name,))
        if question.matcher:
            settings = replace(settings, matcher=None, threshold=None)  # the question's own
        st.button(
            "Train again, and see what would change",
            on_click=guarded(train_and_preview),
            args=(book, name, settings),
        )
    elif newer or question.rubric:
        st.button(
            "See what would change",
            on_click=_set_preview,
            args=(book, name, newer.id if newer else "rule"),
        )
