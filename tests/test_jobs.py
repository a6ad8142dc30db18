import json
import sqlite3
import threading
import time
from contextlib import contextmanager

import pytest
from conftest import add, planted_files

from sag_core.errors import SagError
from sag_core.examples import add_examples
from sag_core.jobs import worker
from sag_core.jobs.processes import spawn
from sag_core.jobs.queue import open_queue
from sag_core.jobs.requests import submit_training
from sag_core.settings import TrainSettings
from sag_core.store.datasets import delete_dataset, list_datasets, load_annotations
from sag_core.store.jobs import active_jobs, cancel_job, get_job
from sag_core.store.runs import list_runs
from sag_core.store.weights import count_weights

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
    doomed = spawn("sag_core.jobs.worker", workspace.home)
    until(job, lambda job: job.state == "running")
    doomed.kill()
    doomed.communicate()
    lost = submit_training(dataset, RULE, "lost")
    open_queue(workspace.home).take()
    monkeypatch.setattr(worker, "SILENCE_SECONDS", 2)
    with serving(workspace):
        assert until(job, lambda job: job.state == "done").interruptions == 1
        until(lost, lambda job: job.state == "done")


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
