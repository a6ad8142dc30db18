"""The button that leads from the model-written examples to real answers in Compare."""

import streamlit as st

from sag_core.errors import SagError
from sag_core.examples.real_answers import SOURCE, add_real_answers, typical_highlighted
from sag_core.progress import Progress
from sag_core.store.handle import Workspace
from sag_core.ui.common import choices, frame, session
from sag_core.ui.common.markdown import escape_markdown


def offer_real_answers(workspace: Workspace) -> None:
    """Show the button. A click downloads SciEntsBank, and opens a highlighted answer of it."""
    about = (
        f"Downloads {SOURCE.title} from its authors' repository: {SOURCE.description} A grader "
        f"then trains in the background, for some minutes. Licence: {SOURCE.licence}."
    )
    if not st.button(
        "Try real answers",
        icon=":material/cloud_download:",
        type="tertiary",
        help=escape_markdown(about),
    ):
        return
    bar = st.progress(0.0)

    def report(fraction: float, message: str) -> None:
        bar.progress(fraction, escape_markdown(f"{SOURCE.title} · {message}"))

    try:
        dataset = add_real_answers(workspace, Progress(report))
    except SagError as error:
        bar.empty()
        session.show_error(error)
        return
    choices.want(dataset=dataset.name)
    if key := typical_highlighted(dataset):
        choices.want(question=key[0], answer=key[1])
    st.switch_page(frame.page_named("compare"))
