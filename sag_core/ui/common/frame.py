"""What surrounds every page: the style, the sidebar's choices, and errors as messages."""

import gc
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from importlib.resources import files
from typing import NoReturn

import streamlit as st

from sag_core.errors import DiskError, SagError, disk_errors
from sag_core.explain.cues import usable_matcher
from sag_core.explain.explainer import Explainer
from sag_core.jobs.requests import put_first
from sag_core.records import Question
from sag_core.store.datasets import Dataset, list_datasets
from sag_core.store.handle import Workspace
from sag_core.store.imports import has_added_answers
from sag_core.store.results.runs import Run, list_runs, run_by_id, run_ids
from sag_core.text import split_text
from sag_core.ui.common import choices, downloads, forms, jobs, session
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.waiting import announce_waits
from sag_core.views.glossary import glossary_html
from sag_core.views.markup import stylesheet
from sag_core.views.writing_systems import han_glyph_style, isolated
from sag_core.wording import shortened

_NO_RUN = ""
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_SCRIPTS = ("double_clicks.js", "downloads.js", "history.js", "sidebar.js", "typing.js")


class _NothingMoreToShow(Exception):
    """Ends a page but, unlike `st.stop`, not the sidebar after it."""


@dataclass(frozen=True)
class Context:
    """What a page works on: the workspace, and the data set and run chosen in the sidebar."""

    workspace: Workspace
    chosen_dataset: Dataset | None
    run_ids: Mapping[str, int]
    """The data set's runs, by name."""
    chosen_run: Run | None

    @cached_property
    def runs(self) -> Sequence[Run]:
        """The data set's runs. Reading many takes long, so `run_ids` is for counting them."""
        ids = set(self.run_ids.values())
        return [run for run in list_runs(self.dataset) if run.id in ids] if ids else []

    @property
    def dataset(self) -> Dataset:
        """The chosen data set. If there is none, the page ends with a link to upload one."""
        return self.chosen_dataset or empty("There is no data set yet.", "data", "Upload answers")

    @property
    def run(self) -> Run:
        """The chosen run. If there is none, the page ends by saying how to get one."""
        if self.chosen_run:
            return self.chosen_run
        if self.run_ids:
            empty("This page is about a run. Choose one in the sidebar.")
        if jobs.show_training(self.dataset):
            empty("This page fills in when training ends.")
        message = "This page needs a trained grader, and this data set has none yet."
        return empty(message, "train", "Train a grader")

    @property
    def explainer(self) -> Explainer:
        return explainer_of(self.dataset, self.chosen_run)


def explainer_of(dataset: Dataset, run: Run | None) -> Explainer:
    """Return the cached explainer of a data set and run. It downloads no model."""
    if run and not run.is_read_only:
        return _explainer(dataset, run)
    return _explainer(dataset.shareable, run and replace(run, dataset=dataset.shareable))


@lru_cache(maxsize=16)
def _explainer(dataset: Dataset, run: Run | None) -> Explainer:
    """Return an explainer, cached by handles whose workspace and revision keep it safe to reuse."""
    return Explainer(dataset, run, download=False)


def current() -> Context:
    """Return the context of the page that is being drawn."""
    context: Context = st.session_state.context
    return context


def begin(title: str, purpose: str, *, with_badge: bool = True) -> Context:
    """Show a page's heading, and return its context.

    A page that takes in new answers goes without the chosen data set's badge, as it is not theirs.
    """
    with st.container(
        horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"
    ):
        with st.container(gap="xsmall"):
            st.title(title, anchor=False)
            st.caption(purpose)
        if with_badge and (dataset := current().chosen_dataset):
            show_badge(dataset)
    return current()


def show_badge(dataset: Dataset) -> None:
    """Say so if the data set is an example, or is shared with a demo's visitors."""
    if dataset.is_example and has_added_answers(dataset):
        st.badge(
            "Your answers, among a model-written example's",
            color="orange",
            icon=":material/smart_toy:",
            help="To keep them apart, upload them into a data set of their own.",
        )
    elif dataset.is_example:
        st.badge(
            "Model-written, model-labelled example",
            color="orange",
            icon=":material/smart_toy:",
            help="No student wrote these and no person marked them, so the figures prove nothing.",
        )
    elif dataset.is_read_only:
        st.badge(
            "Shared with all visitors",
            icon=":material/lock:",
            color="gray",
            help="You can annotate it and train on it. Only you see what you add.",
        )


def page_named(name: str) -> st.Page:
    page: st.Page = st.session_state.pages[name]
    return page


def link(name: str, label: str) -> None:
    """Show a link to the page `pages/NAME.py`."""
    st.page_link(
        page_named(name), label=label, icon=":material/arrow_forward:", icon_position="right"
    )


def empty(message: str, page: str | None = None, action: str = "") -> NoReturn:
    """End the page with why it has nothing more to show, and where to go."""
    st.info(message, icon=":material/info:")
    if page:
        link(page, action)
    end()


def end() -> NoReturn:
    """End the page here. The sidebar is still drawn."""
    raise _NothingMoreToShow


def choose_question(context: Context, default: str | None = None, **widget: object) -> str:
    """Show the box that chooses a question, and return its id."""
    questions = context.explainer.questions
    if not questions:
        empty("This data set is empty.", "data", "Upload answers")
    in_run = list(context.chosen_run.record.questions) if context.chosen_run else []

    def describe(name: str) -> str:
        prompt = isolated(shortened(questions[name].prompt, 70), questions[name].language)
        if name == shortened(questions[name].prompt, len(name)):  # a column's header gave both
            return prompt
        return f"{name} · {prompt}" if prompt else name

    chosen = choices.selector(
        "question",
        "Question",
        list(questions),
        default=default or next(iter(in_run), None),
        describe=describe,
        **widget,
    )
    _use_glyphs_of([questions[chosen]], "[data-testid=stMain]")
    return chosen


def _use_glyphs_of(questions: Iterable[Question], selector: str) -> None:
    """Draw Han characters in widgets, tables and charts as in the questions' language."""
    if style := han_glyph_style(selector, (question.language for question in questions)):
        st.html(f"<style>{style}</style>")


def warm_up() -> None:
    """Load the word splitter and the vectors while the browser is still opening."""

    def load() -> None:
        split_text("Warm up.", "en")
        usable_matcher("en", download=False)

    threading.Thread(target=load, daemon=True).start()


def set_up_page(title: str) -> None:
    """Set the browser tab's title, the logo, and the styles and script of every page."""
    # By default, Python would look for garbage among all that is cached several times a page.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    announce_waits()
    assets = files(__package__)
    st.set_page_config(f"{title} · SAG Lens", layout="wide")
    st.logo(assets.joinpath("logo.svg").read_text("utf-8"), size="large")
    st.html(f"<style>{stylesheet()}{assets.joinpath('app.css').read_text('utf-8')}</style>")
    script = "".join(assets.joinpath(name).read_text("utf-8") for name in _SCRIPTS)
    st.html("<style>div:has(> .st-key-script) { display: none; }</style>")
    st.container(key="script").html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def run(sections: Mapping[str, Sequence[st.Page]], show_account: Callable[[], None]) -> None:
    """Draw the sidebar and the requested page. A `SagError` from the page becomes a message."""
    page = st.navigation(sections, position="hidden")  # drawn below the choices instead
    set_up_page(page.title)
    downloads.begin_page()
    st.session_state.pages = {p.url_path: p for pages in sections.values() for p in pages}
    workspace = session.workspace()
    jobs_before = jobs.active_ids(workspace)
    choices.enter_page(page.url_path)
    notices = st.container()
    with st.sidebar:
        st.session_state.context = _choose_context(workspace)
        _show_links(sections)
        show_account()
    try:
        with disk_errors(), forms.dropping_unused_clicks():
            if current().chosen_dataset:
                _use_glyphs_of(current().explainer.questions.values(), "body")
            page.run()
    except _NothingMoreToShow:
        pass
    except SagError as error:
        st.error(escape_markdown(str(error)), icon=":material/error:")
    for notice in choices.missing_notices():
        notices.warning(escape_markdown(notice), icon=":material/link_off:")
    choices.publish()
    downloads.end_page()
    if shown := current().chosen_dataset:
        with suppress(DiskError):  # reading a page must work on a full disk
            put_first(shown)
    with st.sidebar:
        jobs.watch(workspace, jobs_before)


def _show_links(sections: Mapping[str, Sequence[st.Page]]) -> None:
    with st.container(key="navigation", gap=None):
        for heading, pages in sections.items():
            if heading:
                st.html(f'<div class="sag-eyebrow">{heading}</div>')
            for page in pages:
                st.page_link(page, width="stretch")
    st.popover("Glossary", type="tertiary", icon=":material/help:").html(glossary_html())


def _choose_context(workspace: Workspace) -> Context:
    datasets = {dataset.name: dataset for dataset in list_datasets(workspace)}
    if not datasets:
        choices.check_present("dataset", [])
        return Context(workspace, None, {}, None)
    uploaded = [name for name, dataset in datasets.items() if not dataset.is_example]
    newest = uploaded[-1] if uploaded else None
    dataset = datasets[choices.selector("dataset", "Data set", list(datasets), default=newest)]
    runs, name = run_ids(dataset), _NO_RUN
    if runs:
        name = choices.selector(
            "run", "Run", [*runs, _NO_RUN], describe=lambda name: name or "No grader"
        )
    else:
        choices.check_present("run", [])
    return Context(workspace, dataset, runs, run_by_id(workspace, runs[name]) if name else None)
