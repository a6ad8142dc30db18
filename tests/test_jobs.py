import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import psutil
import pytest
from conftest import add, on_postgres, planted_files
from gated_trainer import install

from sag_core.errors import SagError
from sag_core.examples import add_examples
from sag_core.jobs import supervision, worker
from sag_core.jobs.processes import Child
from sag_core.jobs.queue import open_queue, priority
from sag_core.jobs.requests import put_first, submit_curve, submit_explaining, submit_training
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.datasets import delete_dataset, list_datasets, load_annotations
from sag_core.store.jobs import active_jobs, cancel_job, get_job, list_jobs, take_job, update_job
from sag_core.store.results.curves import list_curves, load_points
from sag_core.store.results.runs import list_runs
from sag_core.store.results.weights import count_weights

RULE = TrainSettings("regexp-rule")
ENDLESS = TrainSettings(epochs=100_000)


@pytest.fixture
def dataset(workspace):
    return add(workspace, **planted_files(30, 5))[0]


@contextmanager
def serving(workspace):
    stopping = threading.Event()
    thread = threading.Thread(target=worker.serve, args=(workspace.home, stopping))
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def until(job, condition):
    deadline = time.monotonic() + 180
    while not condition(now := get_job(job.workspace, job.id)):
        assert time.monotonic() < deadline, now
        time.sleep(0.1)
    return now


def test_the_queue_holds_only_ids_as_json(workspace, dataset):
    job = submit_training(dataset, RULE, "run")
    [(data,)] = sqlite3.connect(workspace.home / "queue.sqlite").execute("SELECT data FROM task")
    assert json.loads(data)["args"] == [workspace.id, job.id]
    with pytest.raises(SagError, match="being trained already"):
        submit_training(dataset, RULE, "run")


def test_a_background_job_gives_way_and_can_be_cancelled(workspace, dataset):
    slow = submit_training(dataset, ENDLESS, "slow", in_background=True)
    with serving(workspace):
        assert until(slow, lambda job: job.curve).curve[0].number == 1
        urgent = submit_training(dataset, RULE, "urgent")
        until(urgent, lambda job: job.state == "done")
        cancel_job(until(slow, lambda job: job.state == "running"))
        until(slow, lambda job: job.state == "cancelled")
        until(slow, lambda _: not active_jobs(workspace))
    [run] = list_runs(dataset)
    assert run.name == "urgent"
    assert count_weights(run)["justification/1/words-1"] == 5
    assert not list(workspace.models_folder.glob("unfinished/*/"))


def test_a_job_survives_a_killed_worker_and_a_lost_delivery(workspace, dataset, monkeypatch):
    job = submit_training(dataset, RULE, "run")
    doomed = Child("sag_core.jobs.worker", workspace.home)
    until(job, lambda job: job.state == "running")
    doomed.kill()
    doomed.end()
    lost = submit_training(dataset, RULE, "lost")
    open_queue(workspace.home).take()
    monkeypatch.setattr(worker, "SILENCE_SECONDS", 2)
    with serving(workspace):
        assert until(job, lambda job: job.state == "done").interruptions == 1
        until(lost, lambda job: job.state == "done")


def test_the_apps_worker_is_started_again_when_it_dies(workspace, monkeypatch):
    started = []

    def spawn_one_that_ends(*_):
        started.append(Child("keyword"))
        return started[-1]

    monkeypatch.setattr(worker, "Child", spawn_one_that_ends)
    monkeypatch.setattr(worker, "_SECONDS_BEFORE_A_NEW_WORKER", 0)
    deadline = time.monotonic() + 60
    with worker.own_worker(workspace.home):
        while len(started) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
    assert len(started) >= 2


def test_a_child_ends_when_its_parent_is_killed(workspace, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    program = (
        "import sys; from sag_core.jobs.processes import Child\n"
        "child = Child('sag_core.jobs.worker', sys.argv[1]); print(child.pid, flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program, workspace.home],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temporary)},
    ) as parent:
        assert psutil.pid_exists(int(parent.stdout.readline()))
        parent.kill()
        parent.communicate(timeout=120)  # the output ends only when the child has ended too
    assert not list(temporary.iterdir())


def test_a_run_is_explained_in_its_own_process_before_the_next_training(
    workspace, dataset, monkeypatch
):
    started = []
    monkeypatch.setattr(supervision, "Child", lambda *a: started.append(a) or Child(*a))
    first = submit_training(dataset, RULE, "first", in_background=True)
    submit_training(dataset, RULE, "second", in_background=True)
    supervision.supervise(take_job(first), threading.Event())
    states = [(job.kind, job.state) for job in list_jobs(dataset)]
    assert states == [("train", "done"), ("train", "queued"), ("explain", "done")]
    assert len(started) == 1
    again = submit_explaining(list_runs(dataset)[0], ["occlusion"])
    assert priority(again) > priority(list_jobs(dataset)[1])


def test_the_example_on_screen_trains_first_but_after_what_a_user_asked_for(workspace):
    add_examples(workspace)
    english, japanese = list_datasets(workspace)
    asked_for = submit_training(english, RULE, "mine")
    for shown, other in ((japanese, english), (english, japanese)):
        put_first(shown)
        ahead, behind = (priority(list_jobs(own)[0]) for own in (shown, other))
        assert priority(asked_for) - supervision.TURN_MINUTES > ahead
        assert ahead - supervision.TURN_MINUTES > behind


def test_a_worker_that_lost_its_job_can_no_longer_change_it(workspace, dataset):
    job = submit_training(dataset, RULE, "run")
    first = take_job(job)
    assert take_job(job) is None
    update_job(first, only_if="running", state="queued")
    second = take_job(get_job(workspace, job.id))
    assert not update_job(first, only_if="running", state="failed")
    assert update_job(second, only_if="running", state="done")


@on_postgres
def test_two_workers_share_a_run_and_a_curve_and_one_may_die(workspace, monkeypatch, tmp_path):
    """The grader of `gated_trainer` waits at each model until its gate is opened."""
    monkeypatch.setenv("PYTHONPATH", install(tmp_path / "plugin"))
    monkeypatch.setenv("GATES", str(gates := tmp_path / "gates"))
    gates.mkdir()
    for name in "abc":
        dataset, _ = add(workspace, **planted_files(30, 5, name))
    workers = [Child("sag_core.jobs.worker", workspace.home) for _ in range(2)]

    def waiting():
        """The process at each gate."""
        return {file.stem: int(file.read_text() or 0) for file in gates.glob("*.waiting")}

    try:
        job = submit_training(dataset, TrainSettings("gated"), "run")
        until(job, lambda _: len(waiting()) == 2 and all(waiting().values()))
        assert len(set(waiting().values())) == 2
        os.kill(waiting()["b-0"], signal.SIGKILL)
        assert list_runs(dataset) == []
        (gates / "open").touch()
        until(job, lambda job: job.state == "done")
        assert len(list_runs(dataset)[0].record.models) == 3
        for file in gates.iterdir():
            file.unlink()
        submit_curve(dataset, CurveDesign(("gated",), (5,), 2, 5, ("a",)))
        until(job, lambda _: waiting().keys() == {"a-0", "a-1"})
        (gates / "open").touch()
        until(job, lambda _: not active_jobs(workspace))
        assert len(load_points(list_curves(dataset)[0])) == 2
    finally:
        for process in workers:
            process.end()


def test_with_no_network_the_job_names_the_model(workspace, dataset, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    job = submit_training(dataset, TrainSettings(encoder="nobody/nothing"), "run")
    with serving(workspace):
        failed = until(job, lambda job: job.state == "failed")
    assert failed.message.startswith("The model nobody/nothing could not be downloaded.")


def test_examples_come_once_labelled_as_a_models_work(workspace):
    add_examples(workspace)
    english, japanese = list_datasets(workspace)
    assert {
        annotation.source for d in (english, japanese) for annotation in load_annotations(d)
    } == {"model"}
    assert [job.in_background for job in active_jobs(workspace)] == [True, True]
    delete_dataset(english)
    add_examples(workspace)
    assert list_datasets(workspace) == [japanese]
    assert len(active_jobs(workspace)) == 1
