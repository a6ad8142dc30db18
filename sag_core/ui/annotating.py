"""The parts of the Annotate page. They never show a true score or a model's highlights."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from sag_core.errors import SagError
from sag_core.records import Annotation, Answer, Polarity, Question
from sag_core.sampling import seeded
from sag_core.store.datasets import Dataset, load_annotations
from sag_core.store.marking import save_annotation
from sag_core.text import passage_of
from sag_core.ui.highlighter import highlighter
from sag_core.ui.session import on_change
from sag_core.ui.text import as_typed
from sag_core.wording import number


def reading_order(answers: Sequence[Answer]) -> list[Answer]:
    """Shuffled, as files are often sorted by score. Test answers, which alignment uses, lead."""
    shuffled = sorted(answers, key=lambda answer: answer.key)
    seeded("annotate").shuffle(shuffled)
    return sorted(shuffled, key=lambda answer: answer.split != "test")


def own_annotations(dataset: Dataset, question_id: str, annotator: str) -> dict[str, Annotation]:
    found = load_annotations(dataset, [question_id])
    return {a.answer_id: a for a in found if a.annotator == annotator and a.source == "human"}


def _item_polarities(question: Question, answers: Sequence[Answer]) -> dict[str, Polarity]:
    """An item that can only take points away is marked as negative."""
    points = [(row.item_name, row.points) for row in question.rubric.rows]
    points += [pair for answer in answers for pair in answer.item_scores.items()]
    gaining, losing = {item for item, p in points if p > 0}, {item for item, p in points if p < 0}
    return {item: "negative" if item in losing - gaining else "positive" for item, _ in points}


def annotate(
    dataset: Dataset, question: Question, answers: Sequence[Answer], annotator: str
) -> None:
    done = own_annotations(dataset, question.question_id, annotator)
    place = f"annotating {dataset.id} {question.question_id} {annotator}"
    first_open = next((i for i, answer in enumerate(answers) if answer.answer_id not in done), 0)
    at = min(st.session_state.setdefault(place, first_open), len(answers) - 1)
    answer = answers[at]
    blank = Annotation(*answer.key, annotator)

    def save(**changes: object) -> None:
        # Read again, since one rerun can carry both new marks and a new score.
        latest = own_annotations(dataset, question.question_id, annotator).get(
            answer.answer_id, blank
        )
        try:
            save_annotation(dataset, replace(latest, **changes))  # type: ignore[arg-type]
        except SagError as error:
            st.error(as_typed(str(error)))

    def move(step: int, *, as_read: bool = False) -> None:
        if as_read:
            save()
        st.session_state[place] = max(0, min(at + step, len(answers) - 1))

    own, key = (
        done.get(answer.answer_id, blank),
        f"marks {seeded(place, answer.answer_id).getrandbits(64)}",
    )
    st.progress(
        len(done) / len(answers),
        f"Answer {at + 1:,} of {len(answers):,} · you have annotated {len(done):,}",
    )
    items = _item_polarities(question, answers)
    highlighter(
        passage_of(answer, question.language),
        own.spans,
        lambda spans: save(spans=tuple(spans)),
        key=key,
        items=items,
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if question.scale:
            st.segmented_control(
                "Your score, if you like",
                question.scale.levels,
                default=own.score if own.score in question.scale.levels else None,
                format_func=number,
                key=f"score {key}",
                on_change=on_change(f"score {key}", lambda score: save(score=score)),
            )
        st.space("stretch")
        st.button("Back", on_click=move, args=(-1,), disabled=at == 0, shortcut="B")
        st.button("Skip", on_click=move, args=(1,), disabled=at == len(answers) - 1, shortcut="S")
        st.button(
            "Done",
            type="primary",
            on_click=move,
            args=(1,),
            kwargs={"as_read": True},
            shortcut="N",
            help="With no marks, this records that you read it and marked nothing.",
        )
