"""The dashboard's navigation and overview. Start it with `streamlit run app.py`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from sag_core.config import read_config
from sag_core.examples import add_examples
from sag_core.hosting.cleanup import cleaning_up
from sag_core.hosting.guard import RequestGuard
from sag_core.jobs.worker import own_worker
from sag_core.store.workspace import open_workspace
from sag_core.ui.common import frame
from sag_core.ui.overview import sections
from sag_core.ui.sign_in import routing

PAGES = Path(__file__).parent / "pages"


def show_overview() -> None:
    sections.show_introduction()
    sections.show_data_set(frame.current())


def page(name: str, title: str, icon: str) -> st.Page:
    """The page of the script `pages/NAME.py`, with a Material icon."""
    return st.Page(PAGES / f"{name}.py", title=title, icon=f":material/{icon}:")


def main() -> None:
    """Serve one run of a page. The pages are listed under their headings in the sidebar."""
    routing.serve(
        {
            "": [st.Page(show_overview, title="Overview", icon=":material/home:", default=True)],
            "Build and use": [
                page("data", "Data", "table"),
                page("rubric", "Rubric", "checklist"),
                page("train", "Train", "model_training"),
                page("grade", "Grade", "grading"),
            ],
            "Collect": [
                page("annotate", "Annotate", "stylus_note"),
                page("studies", "Studies", "groups"),
            ],
            "Inspect": [
                page("compare", "Compare", "ink_highlighter"),
                page("alignment", "Alignment", "join_inner"),
                page("scores", "Scores", "bar_chart"),
                page("audit", "Audit", "policy"),
            ],
            "Experiment": [
                page("versus", "Graders", "leaderboard"),
                page("curve", "Learning curve", "show_chart"),
            ],
        }
    )


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    """Check the settings at start-up, and run a worker and the clean-up beside the server."""
    routing.check_server()
    workspace = open_workspace()
    if read_config().examples:
        add_examples(workspace)
    frame.warm_up()
    with own_worker(workspace.home), cleaning_up(workspace.home):
        yield


_GUARD = Middleware(RequestGuard, base_path=lambda: st.get_option("server.baseUrlPath"))
# With a callable, Streamlit does not serve `pages/` itself, so every request goes through `main`.
app = st.App(main, lifespan=lifespan, middleware=[_GUARD])
