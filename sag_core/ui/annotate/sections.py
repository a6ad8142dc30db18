"""The parts of the Annotate page. They never show a true score or a model's highlights."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from sag_core.common.sampling import seeded
from sag_core.errors import SagError
from sag_core.records import Answer, Polarity, Question
from sag_core.store.contents.drafts import Marks
from sag_core.store.datasets import Dataset
from sag_core.store.editing.annotators import Work, load_work
from sag_core.store.editing.highlighting import finish_marks, load_marks, save_draft
from sag_core.text import passage_of
from sag_core.ui.annotate.annotators import offer_deleting
from sag_core.ui.annotate.mark_editor import MarkEditor, MarkStore
from sag_core.ui.common.scrolling import begin_screen
from sag_core.ui.common.session import guarded, key_for

ANNOTATOR = "annotator"
"""The key of the field for the annotator's name."""


def reading_order(answers: Sequence[Answer]) -> list[Answer]:
    """Return the answers in the order in which they are annotated: test answers first, shuffled.

    Alignment uses the test answers, and files are often sorted by score.
    """
    shuffled = sorted(answers, key=lambda answer: answer.key)
    seeded("annotate").shuffle(shuffled)
    return sorted(shuffled, key=lambda answer: answer.split != "test")


def _item_polarities(question: Question, answers: Sequence[Answer]) -> dict[str, Polarity]:
    """Return each item's polarity: negative if it can only take points away."""
    points = [(row.item_name, row.points) for row in question.rubric.rows]
    points += [pair for answer in answers for pair in answer.item_scores.items()]
    gaining, losing = {item for item, p in points if p > 0}, {item for item, p in points if p < 0}
    return {item: "negative" if item in losing - gaining else "positive" for item, _ in points}


def _starting_answer(answers: Sequence[Answer], work: Work) -> str:
    """Return the id of the latest draft's answer, or else of the first that is not annotated."""
    known = {answer.key for answer in answers}
    done = {annotation.answer_key for annotation in work.annotations}
    drafted = [draft.answer_key for draft in reversed(work.drafts) if draft.answer_key in known]
    not_done = [answer.key for answer in answers if answer.key not in done]
    return [*drafted, *not_done, answers[0].key][0][1]


def _open_editor(
    dataset: Dataset, question: Question, answer: Answer, annotator: str
) -> MarkEditor:
    """Return the editor of this annotator's marks on the answer, at their draft if any."""

    def finish(marks: Marks, seen: Marks | None) -> Marks | None:
        if st.session_state.get(ANNOTATOR, annotator).strip() != annotator:
            raise SagError(f"You changed the name, so those marks stay a draft of “{annotator}”.")
        return finish_marks(dataset, answer, annotator, marks, seen)

    stored = load_marks(dataset, answer, annotator)
    store = MarkStore(
        load=lambda: load_marks(dataset, answer, annotator).latest,
        save=partial(save_draft, dataset, answer, annotator),
        finish=finish,
    )
    target = dataset.workspace.id, dataset.id, answer.key, answer.text, annotator
    return MarkEditor.open(
        f"marks_{key_for(*target)}",
        passage_of(answer, question.language),
        store,
        stored.draft.marks if stored.draft else stored.finished,
    )


def annotate(
    dataset: Dataset, question: Question, answers: Sequence[Answer], annotator: str
) -> None:
    """Show the annotator's current answer, with the highlighter and the buttons to move on."""
    work, ids = load_work(dataset, annotator), [answer.answer_id for answer in answers]
    # By id, since an import can shuffle the answers anew.
    place = f"annotating {dataset.id} {question.question_id} {annotator}"
    if st.session_state.get(place) not in ids:
        st.session_state[place] = _starting_answer(answers, work)
    at = ids.index(st.session_state[place])
    answer = answers[at]
    editor = _open_editor(dataset, question, answer, annotator)

    def go_to(index: int) -> None:
        st.session_state[place] = ids[min(index, len(ids) - 1)]

    def leave(index: int) -> None:
        editor.save()
        go_to(index)

    on_answer = work.on_answer(answer.key)
    done = sum(annotation.question_id == question.question_id for annotation in work.annotations)
    state = " (draft)" if on_answer.drafts else " (done)" if on_answer.annotations else ""
    begin_screen(editor.name)
    st.progress(
        done / len(answers),
        f"Answer {at + 1:,} of {len(answers):,}{state} · you have annotated {done:,}",
    )
    editor.show(_item_polarities(question, answers))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if question.scale:
            editor.show_score("Your score, if you like", question.scale.levels)
        st.space("stretch")
        for label, index in (("Back", at - 1), ("Skip", at + 1)):
            st.button(
                label,
                key=f"{label} {editor.name}",
                on_click=guarded(partial(leave, index)),
                disabled=not 0 <= index < len(answers),
                shortcut=label[0],
            )
        editor.show_finish_button("Done", partial(go_to, at + 1), shortcut="N")
    editor.show_questions(partial(go_to, at + 1))
    if on_answer.answer_keys:
        offer_deleting(dataset, work, answer.key, "Delete these marks")
