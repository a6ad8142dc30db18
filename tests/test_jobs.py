import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from conftest import add, on_both, on_postgres, planted_files
from gated_trainer import install

from sag_core.errors import DiskError, SagError
from sag_core.examples import add_examples
from sag_core.jobs import queue, supervision, worker
from sag_core.jobs.processes import Child
from sag_core.jobs.queue import open_queue, priority
from sag_core.jobs.requests import put_first, submit_curve, submit_explaining, submit_training
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.datasets import delete_dataset, list_datasets, load_annotations
from sag_core.store.jobs import (
    active_jobs,
    add_job,
    cancel_job,
    get_job,
    list_jobs,
    take_job,
    update_job,
)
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


def test_a_job_survives_a_killed_worker(workspace, dataset, monkeypatch):
    job = submit_training(dataset, RULE, "run")
    doomed = Child("sag_core.jobs.worker", workspace.home)
    until(job, lambda job: job.state == "running")
    doomed.kill()
    doomed.end()
    monkeypatch.setattr(worker, "SILENCE_SECONDS", 2)
    with serving(workspace):
        assert until(job, lambda job: job.state == "done").interruptions == 1


def test_no_job_is_lost_when_taking_or_queuing_it_fails(workspace, dataset, monkeypatch):
    def fail(*_):
        raise DiskError("The disk is full.")

    job, waiting = submit_training(dataset, RULE, "run"), open_queue(workspace.home)
    with monkeypatch.context() as patch:
        patch.setattr(queue, "take_job", fail)
        patch.setattr(waiting, "put", fail)
        for action in (waiting.take, lambda: submit_training(dataset, RULE, "never")):
            with pytest.raises(DiskError):
                action()
    assert [job.id for job in list_jobs(dataset)] == [job.id]
    assert (waiting.take().id, waiting.take()) == (job.id, None)


@on_both
def test_a_message_waits_for_its_job_to_be_committed(workspace, dataset):
    waiting, taken = open_queue(workspace.home), []
    with ThreadPoolExecutor() as pool:

        def put_and_dawdle(job):
            waiting.put(job)
            taken.append(pool.submit(waiting.take))
            time.sleep(0.3)

        job = add_job(dataset, "train", "Training", {}, False, put_and_dawdle)
    assert taken[0].result().id == job.id


@on_both
def test_jobs_that_a_release_left_waiting_run_once_with_or_without_a_message(workspace, dataset):
    """That release wrote the same messages, with priorities in seconds, and could lose them."""
    released = open_queue(workspace.home)
    sent, lost = (add_job(dataset, "train", name, {}, False, print) for name in ("sent", "lost"))
    released._send(workspace.id, sent.id, priority=300)
    released._huey.storage.flush_results()
    upgraded = queue.Queue(workspace.home)
    assert [upgraded.take().id, upgraded.take().id, upgraded.take()] == [sent.id, lost.id, None]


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
    taken = [open_queue(workspace.home).take().id for _ in range(3)]
    assert taken == [asked_for.id, list_jobs(english)[0].id, list_jobs(japanese)[0].id]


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
    monkeypatch.setenv("PYTHONPATH", install(tmp_path / "plugin"), prepend=os.pathsep)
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


@pytest.mark.optional
@on_postgres
def test_a_worker_in_another_network_takes_over_from_a_killed_one(workspace, monkeypatch, tmp_path):
    """The two share only the data folder and the database's Unix socket."""
    if not shutil.which("unshare"):
        pytest.skip("there is no unshare on PATH")
    # In a user namespace, root could not reach a socket in the database user's private folder.
    in_own_network = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.call([*in_own_network, "true"]):
        pytest.skip("this system lets no test make a network namespace")
    if "host=/" not in os.environ["SAG_TEST_POSTGRES"]:
        pytest.skip("SAG_TEST_POSTGRES does not name a Unix socket")
    monkeypatch.setenv("PYTHONPATH", install(tmp_path / "plugin"), prepend=os.pathsep)
    monkeypatch.setenv("GATES", str(gates := tmp_path / "gates"))
    gates.mkdir()
    dataset, _ = add(workspace, **planted_files(30, 5))
    program = (
        "from sag_core.jobs import worker; worker.SILENCE_SECONDS = 2\n"
        "from sag_core.cli import main; main()"
    )
    command = [*in_own_network, sys.executable, "-c", program, "worker"]
    workers = [subprocess.Popen(command) for _ in range(2)]

    def worker_at(gate):
        """The worker whose child waits at the gate, or None."""
        with suppress(FileNotFoundError, ValueError, psutil.NoSuchProcess):
            parent = psutil.Process(int((gates / f"{gate}.waiting").read_text())).ppid()
            return next((process for process in workers if process.pid == parent), None)

    try:
        kept = submit_training(dataset, TrainSettings("gated", seed=0), "kept")
        cancelled = submit_training(dataset, TrainSettings("gated", seed=1), "cancelled")
        until(kept, lambda _: worker_at("q1-0") and worker_at("q1-1"))
        doomed, survivor = worker_at("q1-0"), worker_at("q1-1")
        pids = os.getpid(), doomed.pid, survivor.pid
        assert len({Path(f"/proc/{pid}/ns/net").readlink() for pid in pids}) == 3
        doomed.kill()
        cancel_job(cancelled)
        until(cancelled, lambda job: job.state == "cancelled")
        until(kept, lambda _: worker_at("q1-0") is survivor)
        (gates / "open").touch()
        assert until(kept, lambda job: job.state == "done").interruptions == 1
        assert [run.name for run in list_runs(dataset)] == ["kept"]
    finally:
        for process in workers:
            process.kill()
            process.wait()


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
