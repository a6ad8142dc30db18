"""Controls that delete, undo or erase. Each asks first, and acts only on the target it showed."""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from sag_core.ui.common.session import guarded

TO_TRASH = "You can restore it from the trash, on the Data page."


def confirm_button(
    label: str,
    *,
    target: str,
    question: str,
    confirm: str,
    action: Callable[[], object],
    icon: str = ":material/delete:",
    disabled: bool = False,
    kind: Literal["primary", "secondary", "tertiary"] = "tertiary",
) -> None:
    """Show a button `label` that asks the Markdown `question`, and one, `confirm`, for `action`.

    `target` must name the very thing acted on, such as "run 12". Streamlit sends a click to
    whichever widget has its key now, so a second click then finds no button, and not the next
    run's. `action` is the one from the page that the user saw.
    """
    is_open = f"confirming {target}"

    def act() -> None:
        st.session_state[is_open] = False
        action()

    with st.popover(label, icon=icon, type=kind, key=is_open, on_change="rerun", disabled=disabled):
        st.markdown(question)
        st.button(confirm, type="primary", key=f"confirm {target}", on_click=guarded(act))
