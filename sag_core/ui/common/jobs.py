"""Jobs on a page: progress, the dev curve, cancelling, and waiting for word weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import streamlit as st

from sag_core.classroom.proposals import proposal_calls
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.methods import METHODS
from sag_core.jobs.evidence import ensure_evidence
from sag_core.jobs.requests import (
    ExplainRequest,
    ensure_explaining,
    ensure_grading,
    find_explaining,
    find_grading,
    retry,
)
from sag_core.store.datasets import Dataset
from sag_core.store.handle import Workspace
from sag_core.store.jobs import Job, active_jobs, cancel_job, dismiss_job, get_job, list_jobs
from sag_core.store.results.runs import Run
from sag_core.training.grading import why_not_callable
from sag_core.ui.common import session
from sag_core.ui.common.calls import confirm_calls
from sag_core.ui.common.exhibits import show_chart
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded
from sag_core.views.scores import dev_curve
from sag_core.wording import plural

_REFRESH_SECONDS = 1.5


def active_ids(workspace: Workspace) -> set[int]:
    """Return the ids of the workspace's queued and running jobs."""
    return {job.id for job in active_jobs(workspace)}


def _status(job: Job) -> str:
    if job.state == "queued":
        return "waiting for its turn"
    return "cancelling" if job.cancel_requested else job.message


def watch(workspace: Workspace, active_before: set[int]) -> None:
    """Show the jobs' progress in the sidebar, and draw the page again whenever one ends."""
    watched = active_before | active_ids(workspace)

    @st.fragment(run_every=_REFRESH_SECONDS)
    def progress() -> None:
        jobs = active_jobs(workspace)
        if watched - {job.id for job in jobs}:
            st.rerun()
        for job in jobs:
            if job.state == "running":
                st.progress(
                    job.fraction, f":small[{escape_markdown(job.title)} · {job.fraction:.0%}]"
                )
        if waiting := sum(job.state == "queued" for job in jobs):
            st.caption(f"{plural(waiting, 'job')} waiting")

    if watched:
        progress()


def show_job(
    dataset: Dataset,
    job: Job,
    is_ready: Callable[[], bool] = lambda: False,
    *,
    with_curve: bool = False,
    place: str = "",
) -> None:
    """Show a job's progress, or how it ended. The page is drawn again as soon as `is_ready`.

    `place` tells two cards of one job apart.
    """

    def has_begun_curve(now: Job) -> bool:
        return job.kind == "curve" and now.payload != job.payload  # see `link_job`

    @st.fragment(run_every=_REFRESH_SECONDS)
    def live() -> None:
        now = get_job(job.workspace, job.id)
        if not now or not now.is_active or is_ready() or has_begun_curve(now):
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(
                now.fraction, f"**{escape_markdown(now.title)}** · {escape_markdown(_status(now))}"
            )
            st.button(
                "Cancel",
                key=f"cancel_{place}{job.id}",
                on_click=guarded(cancel_job),
                args=(now,),
                disabled=now.cancel_requested,
            )
        if now.curve and with_curve:
            show_chart(dev_curve(now.curve), key=f"curve_{job.id}")

    with st.container(border=True):
        if job.is_active:
            live()
            return
        if job.state == "failed":
            st.error(
                f"**{escape_markdown(job.title)} failed.** {escape_markdown(job.message)}",
                icon=":material/error:",
            )
        else:
            st.markdown(f"**{escape_markdown(job.title)}** was cancelled.")
        with st.container(horizontal=True):
            st.button(
                "Try again",
                key=f"retry_{place}{job.id}",
                on_click=guarded(retry),
                args=(dataset, job),
            )
            # The page that needs one of these would only start it again.
            if job.kind not in ("explain", "evidence", "grade", "read"):
                st.button(
                    "Dismiss",
                    key=f"dismiss_{job.id}",
                    on_click=guarded(dismiss_job),
                    args=(job,),
                    type="tertiary",
                )


def show_jobs(dataset: Dataset, kind: str, *, with_curve: bool = False) -> list[Job]:
    """Show and return the jobs of this kind that are under way, failed or were cancelled."""
    jobs = [job for job in list_jobs(dataset) if job.kind == kind and job.state != "done"]
    for job in jobs:
        show_job(dataset, job, with_curve=with_curve)
    return jobs


def show_training(dataset: Dataset) -> bool:
    """Show the training jobs, and return whether any is under way."""
    return any(job.is_active for job in show_jobs(dataset, "train"))


def wait_for_weights(
    explainer: Explainer,
    methods: Sequence[str],
    needed: Sequence[Case],
    next_up: Sequence[Case] = (),
) -> bool:
    """Return whether the needed weights are stored. If not, a job computes them, then `next_up`'s.

    An expensive grader is called only for the needed ones, and only once the user allows it.
    """

    def missing_methods() -> list[str]:
        return [method for method in methods if explainer.missing(method, needed)]

    # The explainer may be one that all visitors share, but the job is this one's own.
    dataset = replace(explainer.dataset, workspace=session.workspace())
    if "evidence" in methods and explainer.needs_evidence_job():
        wait_for_weights(explainer, [m for m in methods if m != "evidence"], needed, next_up)
        show_job(dataset, ensure_evidence(dataset, explainer))
        return False
    if not explainer.run or not (missing := missing_methods()):
        return True
    if reason := why_not_callable(explainer.run):
        titles = " and ".join(METHODS[name].title for name in missing)
        st.info(escape_markdown(f"Not computed: {titles}. {reason}"), icon=":material/info:")
        return False
    calls = explainer.calls(missing, needed)
    keys = dict.fromkeys(case.answer.key for case in (needed if calls else (*needed, *next_up)))
    focus = needed[0].answer.key if len(needed) == 1 else None
    request = ExplainRequest(explainer.run.id, tuple(missing), tuple(keys), focus=focus)
    run = replace(explainer.run, dataset=dataset)
    if find_explaining(run, request) or confirm_calls(run, calls, repr(request)):
        job = ensure_explaining(run, request, calls)
        show_job(dataset, job, lambda: missing_methods() != missing, place=missing[0])
    return False


def wait_for_proposals(dataset: Dataset, run: Run, question_ids: Sequence[str], place: str) -> None:
    """Show the job that proposes the run's scores. For an expensive grader, ask before starting."""
    calls = proposal_calls(dataset, run, question_ids)
    if find_grading(dataset, run) or confirm_calls(run, calls, f"{place} {question_ids}"):
        show_job(dataset, ensure_grading(dataset, run, question_ids, calls), place=place)
