"""An audit's examples: listed with buttons that open them in Compare, and shown there."""

from collections.abc import Mapping, Sequence

import streamlit as st

from sag_core.audit.findings import Example
from sag_core.explain.explanation import Case
from sag_core.store.results.runs import Run
from sag_core.ui.common import choices, frame, session
from sag_core.ui.common.markdown import escape_markdown
from sag_core.views.edits import edit_html, score_change
from sag_core.wording import shortened


def show_example(run: Run, title: str, example: Example, place: str) -> None:
    """Show an edit with its scores, and a button that opens it in Compare."""
    question_id, answer_id = example.answer
    cases = frame.explainer_of(run.dataset, run).cases([question_id])
    case = next(case for case in cases if case.answer.answer_id == answer_id)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap="xsmall", width="stretch"):
            _show_edit(title, case, example)
        key = f"open {session.key_for(run.id, place, title, example)}"
        label = "See its highlights" if place == "compare" else "Open in Compare"
        if st.button(label, key=key, type="tertiary", icon=":material/arrow_forward:"):
            choices.want(run=run.name, question=question_id, answer=answer_id)
            st.session_state.opened_example = (run.id, title, example)
            st.session_state.search = ""  # or an earlier search would hide the answer
            st.switch_page(frame.page_named("compare"))


def show_examples(run: Run, examples: Mapping[str, Sequence[Example]], place: str) -> None:
    """Show, in a closed list, the examples of the attack, change or word that is chosen."""
    if not examples:
        return
    with st.expander("Examples", type="compact"):
        names = list(examples)
        name = st.pills(
            "Examples of",
            names,
            default=names[0],
            required=True,
            format_func=escape_markdown,
            key=f"examples {session.key_for(run.id, place, names)}",
            label_visibility="collapsed",
            wrap=True,
        )
        for example in examples[name]:
            show_example(run, name, example, place)


def show_opened_example(run: Run | None, case: Case) -> str | None:
    """On Compare, show the example that was opened if it is of this answer, and return its text."""
    run_id, title, example = st.session_state.get("opened_example", (None, "", None))
    if not (run and run.id == run_id and example.answer == case.answer.key):
        st.session_state.pop("opened_example", None)
        return None
    with st.container(border=True, gap="xsmall"):
        _show_edit(title, case, example)
        if run.record.scores_new_text:
            st.caption("Below is the original. This edit's highlights follow, under “What if?”.")
    return str(example.text)


def _show_edit(title: str, case: Case, example: Example) -> None:
    answer = escape_markdown(shortened(case.answer.answer_id, 30))
    st.markdown(
        f"**{escape_markdown(title)}** · score {escape_markdown(score_change(example))} "
        f":gray[· from answer {answer}]"
    )
    st.html(edit_html(case.answer.text, example.text, case.question.language))
