"""Typing a question's model answers, criteria and scale, and editing its ideas and their points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.ideas import follow_model_answer, is_made_of_ideas, rubric_of_ideas
from sag_core.classroom.review import Review, lacks_scale
from sag_core.errors import SagError
from sag_core.graders.reference import ideas_rubric, why_ungradable
from sag_core.graders.reference.ideas import points_for_full_marks
from sag_core.records import Question, Rubric, Scale
from sag_core.store.datasets import Dataset, QuestionCounts
from sag_core.store.editing.question_edits import levels_up_to, save_model_answer
from sag_core.ui.common import forms, frame
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, key_for, show_error
from sag_core.ui.grade.steps import remember
from sag_core.views.markup import guide_html, prose_html
from sag_core.wording import number, plural, shortened

_STEPS = {1.0: "Whole points", 0.5: "Half points", 0.25: "Quarter points"}
_ASKED_AT_ONCE = 12
_MOST_DESCRIBED_SCORES = 11


@dataclass(frozen=True)
class _Typed:
    """What a question's boxes hold."""

    prompt: str
    references: tuple[str, ...]
    top: float
    step: float
    criteria: str
    level_criteria: tuple[tuple[float, str], ...]

    @classmethod
    def at_first(cls, question: Question) -> "_Typed":
        scale, criteria = (_top(question), _step(question)), question.criteria
        return cls("", question.references, *scale, criteria, question.level_criteria)


def without_model_answer(book: Gradebook, counts: Mapping[str, QuestionCounts]) -> list[str]:
    """The questions to ask about before grading: with no scale, or with nothing to go by."""
    asked = st.session_state.get(f"asked for model answers {book.dataset.id}", ())

    def is_bare(name: str) -> bool:
        if name in asked or name in book.graders or counts[name].graded:
            return False
        return bool(why_ungradable(book.questions[name])) and not book.fitting_runs(name)[0]

    return [
        name
        for name, count in counts.items()
        if count.graded < count.answers
        and (lacks_scale(book.questions[name], count.graded) or is_bare(name))
    ]


def ask_for_model_answers(book: Gradebook, names: Sequence[str], first: str) -> None:
    """Show one form for the model answer and the scale of each of these questions."""
    dataset, start = book.dataset, names.index(first) // _ASKED_AT_ONCE * _ASKED_AT_ONCE
    questions = [book.questions[name] for name in names[start : start + _ASKED_AT_ONCE]]

    st.subheader("What does a good answer say?", anchor=False)
    st.caption(
        "Write a model answer as you would want a student to, or give your criteria, or both. "
        "With neither, you mark by hand."
    )
    typed = []
    for question in questions:
        with st.container(border=True):
            label = f"Question {shortened(question.question_id, 60)}"
            st.html(prose_html(label, question.prompt, question.language))
            texts, points = st.columns([3, 1])
            key = f"prepare {dataset.id} {key_for(question.question_id)}"
            with texts:
                written = _text_boxes(question, question.references or ("",), key)
            with points:
                scale = _scale_boxes(question, key)
            with texts:
                typed.append(_Typed(*written, *scale, *_criteria_boxes(question, *scale, key)))
    target = f"prepare {dataset.id} {key_for([q.question_id for q in questions])}"
    if not forms.submit_button("Propose scores", key=target, shown=questions, type="primary"):
        return
    asked = st.session_state.setdefault(f"asked for model answers {dataset.id}", set())
    try:
        for question, boxes in zip(questions, typed, strict=True):
            _save(dataset, question, boxes)
            asked.add(question.question_id)
    except SagError as error:
        show_error(error)
        return
    st.rerun()


def _text_boxes(
    question: Question, references: Sequence[str], key: str
) -> tuple[str, tuple[str, ...]]:
    """Show a box for each model answer, and for a prompt that is missing. Return their texts."""
    prompt = ""
    if not question.prompt:
        prompt = forms.text_input("What you asked", key=f"{key} prompt", placeholder="Optional")
    texts = [
        forms.text_area(
            "Another good answer" if n else "Model answer",
            text,
            key=f"{key} text {n}",
            height="content",
            placeholder="If there is another way to earn full marks" if n else None,
        )
        for n, text in enumerate(references)
    ]
    return prompt, tuple(text for text in texts if text.strip())


def _criteria_boxes(
    question: Question, top: float, step: float, key: str
) -> tuple[str, tuple[tuple[float, str], ...]]:
    """Show a box for the criteria and one for each score. Return their texts."""
    stored = dict(question.level_criteria)
    is_as_stated = (top, step) == (_top(question), _step(question))
    levels = question.scale.levels if question.scale and is_as_stated else levels_up_to(top, step)
    if len(levels) > _MOST_DESCRIBED_SCORES:
        levels = levels_up_to(top, 1.0) if top < _MOST_DESCRIBED_SCORES else ()
    with st.expander("Criteria", expanded=bool(question.criteria_columns), type="compact"):
        criteria = forms.text_area(
            "What earns marks",
            question.criteria,
            key=f"{key} criteria",
            height="content",
            placeholder="In your own words, as you would tell another marker",
        )
        described = {
            score: forms.text_area(
                f"What earns {escape_markdown(question.score_name(score))}",
                stored.get(score, ""),
                key=f"{key} criteria for {number(score)}",
                height="content",
                placeholder="Optional",
            ).strip()
            for score in sorted({*levels, *stored}, reverse=True)
        }
    return criteria.strip(), tuple(sorted(pair for pair in described.items() if pair[1]))


def _scale_boxes(question: Question, key: str) -> tuple[float, float]:
    """Show the boxes for the highest score and the steps, and return the two."""
    is_fixed = bool(question.labels)
    top = forms.number_input(
        "Out of",
        _top(question),
        min_value=0.25,
        max_value=max(100.0, _top(question)),
        format="%g",
        key=f"{key} top",
        disabled=is_fixed,
        help="Marks that you have given stay as they are." if question.scale else None,
    )
    step = forms.selectbox(
        "In steps of",
        list(_STEPS),
        _step(question),
        describe=_STEPS.__getitem__,
        key=f"{key} step",
        disabled=is_fixed,
        label_visibility="collapsed",
    )
    return top, step


def _top(question: Question) -> float:
    """The highest score to offer: that of the scale, else the points of the rubric, else 2."""
    if question.scale:
        return max(1.0 if question.scale_is_inferred else 0.25, float(question.scale.highest))
    points = points_for_full_marks(question) if question.rubric else 0.0
    return max(0.25, round(points, 2)) if points else 2.0


def _step(question: Question) -> float:
    levels = question.scale.levels if question.scale else ()
    return min((step for step in _STEPS if step in levels), default=1.0)


def _save(dataset: Dataset, seen: Question, typed: _Typed, ideas: Rubric | None = None) -> None:
    """Store what was typed, with any ideas on screen. A scale left alone keeps its own levels."""
    references = [text.strip() for text in typed.references]
    rubric = seen.rubric if ideas is None else ideas
    edited = replace(seen.with_references(references), prompt=typed.prompt.strip(), rubric=rubric)
    edited = edited.with_criteria(typed.criteria, typed.level_criteria)
    scale = typed.top, typed.step
    is_as_stated = not seen.scale_is_inferred and scale == (_top(seen), _step(seen))
    new_scale = None if is_as_stated or seen.labels else scale
    save_model_answer(dataset, seen, edited, new_scale, keep_ideas=ideas is not None)


def offer_recomputing(book: Gradebook, review: Review) -> None:
    """Say if ticked answers would earn other points by now, and show the button that gives them."""
    key = f"recompute {book.dataset.id} {key_for(review.question)}"
    if not (outdated := review.outdated_marks) or st.session_state.get(f"{key} declined"):
        return
    moved = sum(old.score != new.score for old, new in outdated)
    note = f"**The ideas' points have changed.** Recomputing changes {plural(moved, 'score')}."
    if not all(review.is_ticked(old) for old, _ in outdated):
        note += " An idea that was added since counts as not stated."
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(note, width="stretch")
        st.button(
            f"Recompute {plural(len(outdated), 'ticked answer')}",
            key=key,
            type="primary",
            on_click=guarded(lambda: remember(book, review, book.recompute(review))),
        )
        declined = {f"{key} declined": True}
        st.button(
            "Keep my marks", on_click=st.session_state.update, args=(declined,), type="tertiary"
        )


def edit_model_answer(dataset: Dataset, review: Review) -> None:
    """Show the form for one question's model answers, criteria, scale and ideas.

    What is typed outlives a colleague's save: the first try to save it then fails and says so.
    """
    stored = review.question
    state, key = st.session_state, f"model answer {dataset.id} {key_for(stored.question_id)}"
    seen: Question = state.setdefault(f"{key} seen", stored)
    drawn: Question = state.setdefault(f"{key} drawn", stored)
    if drawn.prompt:
        st.html(prose_html("Question", drawn.prompt, drawn.language))
    left, right = st.columns([2, 3], gap="medium")
    with left:
        written = _text_boxes(drawn, (*drawn.references, ""), key)
    with right.container(horizontal=True, vertical_alignment="bottom"):
        scale = _scale_boxes(drawn, key)
    with left:
        typed = _Typed(*written, *scale, *_criteria_boxes(drawn, *scale, key))
    with right:
        ideas = _edit_ideas(drawn, key)
        is_split = is_made_of_ideas(drawn.rubric) and forms.submit_button(
            "Split it into ideas again" if drawn.rubric else "Split it into ideas",
            key=f"split {key}",
            icon=":material/format_list_bulleted:",
        )
    seen_ideas = [(row.item, row.points) for row in seen.rubric.rows]
    is_changed = typed != _Typed.at_first(seen) or ideas not in (None, seen_ideas)
    if is_changed and any(map(review.is_ticked, review.answers)):
        right.caption("Your marks stay. Ticks count only for the ideas that keep their wording.")
    with left.container(horizontal=True, vertical_alignment="center"):
        is_saved = forms.submit_button("Save", key=f"save {key}", type="primary")
        if is_changed:
            st.caption("Not saved yet.")
    try:
        if is_split:
            state[f"{key} drawn"] = _with_split(drawn, typed)
            forms.clear(f"{key} ideas")
            st.rerun()
        if is_saved:
            state[f"{key} seen"] = stored
            rubric = None if ideas is None else rubric_of_ideas(ideas, drawn.rubric)
            if rubric is not None and typed.references[:1] != drawn.references[:1]:
                rubric = _followed(replace(drawn, rubric=rubric), typed, key)
            _save(dataset, seen, typed, rubric)
            st.toast("Saved. The proposals will follow it.", icon=":material/check_circle:")
    except SagError as error:
        show_error(error)
        return
    if is_saved or (stored != seen and not is_changed):
        del state[f"{key} seen"], state[f"{key} drawn"]
        forms.clear(f"{key} ")
        st.rerun()


def _as_typed(question: Question, typed: _Typed) -> Question:
    """Return the question with the first model answer, criteria and scale that its boxes hold."""
    text = typed.references[0].strip() if typed.references else ""
    edited = question.with_criteria(typed.criteria, typed.level_criteria)
    return replace(edited, reference=text, scale=Scale(levels_up_to(typed.top, typed.step)))


def _with_split(question: Question, typed: _Typed) -> Question:
    """Return the question with the typed model answer's ideas, which add up to the typed top."""
    edited = _as_typed(question, typed)
    if not (rubric := ideas_rubric(edited)):
        raise SagError("There is no model answer to split, and no criteria. Type one first.")
    return replace(edited, rubric=rubric)


def _followed(drawn: Question, typed: _Typed, key: str) -> Rubric:
    """Return the ideas under a changed model answer.

    Nothing tells whether those in the teacher's own words still hold, so the first Save asks.
    """
    edited = _as_typed(drawn, typed)
    rubric, cut = follow_model_answer(drawn, edited), ideas_rubric(edited).items
    doubtful = [row.item for row in rubric.rows if row.points > 0 and row.item not in cut]
    if doubtful and cut and st.session_state.get(f"{key} asked about") != edited.reference:
        st.session_state[f"{key} asked about"] = edited.reference
        raise SagError(
            f"Not saved yet: the model answer has changed, and “{shortened(doubtful[0], 100)}” is "
            "not among its ideas. Split it into ideas again, or save again to keep yours."
        )
    return rubric


def _edit_ideas(question: Question, key: str) -> list[tuple[str, float]] | None:
    """Show the table of ideas, and return its rows. None if there is none to edit here."""
    if not question.rubric:
        st.caption("Ideas with points say what earns credit, and become the lines of the feedback.")
        return None
    if not is_made_of_ideas(question.rubric):
        st.html(guide_html(Question("", rubric=question.rubric)))
        frame.link("rubric", "Edit the rubric")
        return None
    rows = question.rubric.rows
    table = forms.data_editor(
        pd.DataFrame(
            {"idea": [row.item for row in rows], "points": [float(row.points) for row in rows]}
        ),
        key=f"{key} ideas",
        num_rows="dynamic",
        hide_index=True,
        column_config={
            "idea": st.column_config.TextColumn("Idea", width=480),
            "points": st.column_config.NumberColumn(
                "Points", default=1.0, width=70, help="Negative for a misconception."
            ),
        },
        placeholder="",
    )
    total = round(sum(row.points for row in rows if row.points > 0), 2)
    note = "Double-click a cell to edit it, or add a row at the bottom."
    if question.scale and abs(total - question.scale.highest) > 0.02:
        top = number(question.scale.highest)
        note += f" The points add up to {number(total)}, and the question is out of {top}."
    st.caption(escape_markdown(note))
    table = table.fillna({"idea": "", "points": 1.0})
    return [(str(idea), float(points)) for idea, points in table.itertuples(index=False)]
