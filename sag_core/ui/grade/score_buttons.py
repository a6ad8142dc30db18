"""The buttons and keys that give the answer on screen its score."""

from collections.abc import Callable
from importlib.resources import files

import streamlit as st

from sag_core.records import Question
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import key_for, on_change
from sag_core.wording import number

_MOST_BUTTONS = 13
_MOST_WORDY_BUTTONS = 4
_KEYS_STYLE = """p { font-size: 0.85rem; margin: 0; opacity: 0.68; }
p.typed { color: var(--st-primary-color); font-weight: 600; opacity: 1; }"""


def _script(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def show_confirm_button(
    question: Question, score: float, confirm: Callable[[], None], key: str
) -> None:
    """Show the button that gives the score on screen, which Enter presses."""
    label = escape_markdown(f"Confirm {question.score_name(score)}")
    st.button(label, key=f"{key} confirm", on_click=confirm, shortcut="Enter", type="primary")


def show_score_buttons(question: Question, decide: Callable[[float], None], key: str) -> None:
    """Show the buttons that give a total.

    Their keys name the answer, so that a key pressed twice cannot score the next one unseen.
    """
    assert question.scale
    levels = question.scale.levels
    if len(levels) > _MOST_BUTTONS:
        st.selectbox(
            "Give the score",
            levels,
            index=None,
            format_func=question.score_name,
            key=f"{key} score",
            on_change=on_change(f"{key} score", decide),
            width=160,
        )
        return
    verb = "Give " if len(levels) <= _MOST_WORDY_BUTTONS else ""
    for level in levels:
        label = escape_markdown(f"{verb}{question.score_name(level)}")
        is_one_key = number(level) in _single_keys(question) and label != number(level)
        shortcut = number(level) if is_one_key else None
        st.button(label, key=f"{key} {level}", on_click=decide, args=(level,), shortcut=shortcut)


def _single_keys(question: Question) -> list[str]:
    """Return the digits that give a score at once, since no longer score starts with them."""
    scores = [number(level) for level in question.scale.levels] if question.scale else []
    starts = {score[0] for score in scores if len(score) > 1}
    return [score for score in scores if len(score) == 1 and score not in starts]


def listen_for_typed_score(question: Question, decide: Callable[[float], None], key: str) -> None:
    """Give the score that the teacher types, of any number of digits, and show what is typed."""
    assert question.scale
    levels = {number(level): level for level in question.scale.levels}
    hint = "" if len(_single_keys(question)) == len(levels) else "Type a score, then press Enter."
    widget = f"typed-score-{key_for(key)}"

    def give(sent: dict[str, object]) -> None:
        if (score := str(sent.get("score"))) in levels:
            decide(levels[score])

    mount = st.components.v2.component(
        "score_keys", html='<p role="status"></p>', css=_KEYS_STYLE, js=_script("score_keys.js")
    )
    data = {"answer": widget, "scores": list(levels), "hint": hint}
    mount(key=widget, data=data, on_score_change=on_change(widget, give))


def direct_keys(key: str) -> None:
    """Send keys to a new answer, and afterwards to whichever control the teacher has focused."""
    # The script runs again whenever its text changes, and so for each answer.
    script = f"/* {key_for(key)} */{_script('release_focus.js')}{_script('focused_keys.js')}"
    st.container(key="release_focus").html(
        f"<script>{script}</script>", unsafe_allow_javascript=True
    )
