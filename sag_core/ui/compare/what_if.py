"""The box on the Compare page in which an answer is edited and graded again."""

from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import Comparison
from sag_core.analysis.what_if import what_if
from sag_core.errors import SagError
from sag_core.explain.explanation import Case
from sag_core.records import Prediction
from sag_core.training.grading import why_not_callable
from sag_core.ui.common import forms, session
from sag_core.ui.common.cache import cached
from sag_core.ui.common.calls import with_confirmed_calls
from sag_core.ui.common.markdown import escape_markdown
from sag_core.views.markup import tiles_html
from sag_core.views.rows import rows_html
from sag_core.views.writing_systems import direction_of
from sag_core.wording import number


@dataclass
class _Request:
    """The text that was last sent to be graded, and why that failed, if it did."""

    text: str | None
    failure: str = ""


def show_what_if(
    alignment: Alignment, case: Case, methods: Sequence[str], *, heat: bool, edit: str | None = None
) -> None:
    """Show a box in which to edit the answer, and the grader's score and highlights for it.

    The box starts with `edit`, which is graded at once, or else with the answer.
    """
    run = alignment.explainer.run
    if not run or not case.graded:
        return
    if not run.record.scores_new_text:
        st.caption(escape_markdown(why_not_callable(run)))
        return
    key = f"what if {session.key_for(run.id, case.answer.key, edit)}"
    direction = direction_of(case.answer.text, case.question.language)
    with st.card("What if?", border=True):
        with st.container(key=f"what_if_{direction}"):
            text = forms.text_area(
                "Edit the answer, and see the score and highlights change",
                case.answer.text if edit is None else edit,
                key=key,
            )
        if forms.submit_button("Grade the edit", key=key):
            st.session_state[f"{key} request"] = _Request(text)
        request: _Request = st.session_state.setdefault(f"{key} request", _Request(edit))
        if request.text != text:  # a result never stands under another text than its own
            return
        if text.splitlines() == case.answer.text.splitlines():
            st.caption("This is the answer as it was given. Change it first.")
            return

        def grade_edit() -> Comparison:
            with st.spinner("Asking the model…"):
                return cached(what_if, alignment, case, text, tuple(methods), session.workspace())

        # A failure is kept, so that only another click calls the grader again.
        try:
            if not request.failure and (edited := with_confirmed_calls(run, grade_edit, key)):
                _show_result(case.graded.prediction, edited, heat)
        except SagError as error:
            request.failure = str(error)
        if request.failure:
            st.error(escape_markdown(request.failure), icon=":material/error:")


def _show_result(before: Prediction, edited: Comparison, heat: bool) -> None:
    assert edited.case.graded
    after = edited.case.graded.prediction
    tiles = [
        ("Before", number(before.score), f"unrounded {before.value:.2f}"),
        ("After", number(after.score), f"unrounded {after.value:.2f}"),
        ("Change", f"{after.value - before.value:+.2f}", "score points"),
    ]
    st.html(tiles_html(tiles) + rows_html(edited, heat=heat, scored=False))
