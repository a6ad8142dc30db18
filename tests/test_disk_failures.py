"""A busy store, a full or read-only disk, damaged model files and killed processes."""

import errno
import os
import queue
import resource
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from conftest import ROOT, add, on_both, on_postgres, planted_files, trained

from sag_core.errors import DiskError, SagError
from sag_core.jobs import worker
from sag_core.jobs.requests import submit_training
from sag_core.jobs.work import carry_out
from sag_core.records import Answer
from sag_core.settings import TrainSettings
from sag_core.store.backup import back_up, restore
from sag_core.store.database import engine as store
from sag_core.store.database import schema
from sag_core.store.datasets import list_datasets, load_answers
from sag_core.store.disk.folders import mark_for_cleanup
from sag_core.store.disk.leftovers import remove_leftovers
from sag_core.store.disk.unfinished import unfinished_folder
from sag_core.store.jobs import get_job, take_job, update_job
from sag_core.store.results.runs import get_run, load_graded
from sag_core.store.workspace import claim_examples, open_workspace
from sag_core.training import grading
from sag_core.training.staging import curve_folder, training_folder

NEW_ANSWER = [Answer("q1", "", "The osmosis.")]


@pytest.fixture
def dataset(workspace):
    return add(workspace, **planted_files(30, 5))[0]


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def leftovers(folder):
    return [path.name for path in folder.rglob("*") if "sag-backup" in path.name]


@on_both
def test_opening_and_reading_do_not_wait_for_a_writer(workspace, dataset, sag):
    claim_examples(workspace)
    mark_for_cleanup([workspace.models_folder / ("0" * 32)])

    def open_and_read():
        store.open_engine.__wrapped__(workspace.home).dispose()
        return claim_examples(open_workspace()), sag("export", "d", "answers").count("\n")

    with ThreadPoolExecutor() as pool, workspace.writing():
        assert pool.submit(open_and_read).result(timeout=30) == (False, 31)


@on_both
def test_a_training_outwaits_a_writer_and_says_so_once(workspace, dataset, monkeypatch):
    told = queue.SimpleQueue()
    monkeypatch.setattr(store, "wait_listeners", {told.put})
    monkeypatch.setattr(store, "_SECONDS_OF_SILENT_WAITING", 0.01)
    with ThreadPoolExecutor() as pool:
        with workspace.writing():
            training = pool.submit(trained, dataset, grader="regexp-rule")
            assert told.get(timeout=30) == store.WAITING
            time.sleep(0.2)  # many times the length of one attempt
            assert not training.done()
        assert len(load_graded(training.result())) == 5
    assert told.empty()


def test_a_job_whose_heartbeat_is_held_up_is_not_taken_for_lost(workspace, dataset, monkeypatch):
    monkeypatch.setattr(worker, "_SECONDS_FOR_A_HELD_UP_HEARTBEAT", 0.5)
    job = take_job(submit_training(dataset, TrainSettings("regexp-rule"), "run"))
    update_job(job, heartbeat=time.time() - 100)
    silent, stopping = get_job(workspace, job.id), threading.Event()
    assert silent.message.startswith("waiting for its worker")
    assert worker._has_lost_its_worker(silent, stopping)
    with ThreadPoolExecutor() as pool:
        with workspace.writing():
            verdict = pool.submit(worker._has_lost_its_worker, silent, stopping)
            pool.submit(update_job, job, only_if="running")
            time.sleep(0.6)
        assert not verdict.result()


def test_a_full_database_is_named_and_loses_nothing(workspace, dataset):
    with (
        pytest.raises(DiskError, match=r"\(SAG_HOME\) cannot be used: the disk is full\.$"),
        workspace.writing() as connection,
    ):
        connection.exec_driver_sql("PRAGMA max_page_count=1")
        connection.execute(schema.answers.update().values(text="x" * 10_000))
    assert load_answers(dataset)[0].text.startswith("The ")


@on_postgres
def test_a_read_only_postgres_is_named(workspace, dataset):
    with (
        pytest.raises(DiskError, match="SAG_DATABASE_URL cannot be used: it is read-only"),
        workspace.writing() as connection,
    ):
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        connection.execute(schema.answers.delete())


def test_a_read_only_store_is_read_and_backed_up_but_not_changed(
    workspace, dataset, sag, tmp_path, monkeypatch
):
    engine, can_access = store.open_engine(workspace.home), os.access
    engine.dispose()
    with monkeypatch.context() as patch:  # file modes do not bind root
        patch.setattr(os, "access", lambda path, mode: mode != os.W_OK and can_access(path, mode))
        assert sag("export", "d", "answers").count("\n") == 31
        assert "1 data set" in sag("backup", tmp_path / "copy.zip")
        with pytest.raises(DiskError, match="cannot be used: it is read-only"):
            add(workspace, "other", a_csv="text\nnew\n")
        with (
            pytest.raises(DiskError, match="changed while it was being read"),
            workspace.reading() as connection,
        ):
            connection.execute(schema.answers.select()).all()
            os.utime(workspace.home / store.DATABASE_FILE, (0, 0))
    add(workspace, "other", a_csv="text\nnew\n")
    assert len(list_datasets(workspace)) == 2


def test_a_training_that_cannot_write_names_the_cause_and_can_be_repeated(dataset):
    with file_size_limit(10_000), pytest.raises(DiskError, match=r"saved in .*file is too large"):
        trained(dataset, grader="quick")
    assert not list(unfinished_folder(dataset.workspace, "run").glob("model-*/"))
    assert len(load_graded(trained(dataset, grader="quick"))) == 5


def test_a_job_that_cannot_write_its_model_fails_with_the_cause(workspace, dataset):
    job = take_job(submit_training(dataset, TrainSettings("regexp-rule"), "run"))
    workspace.models_folder.parent.touch()
    carry_out(job)
    failed = get_job(workspace, job.id)
    assert failed.state == "failed"
    assert failed.message.endswith("models: Not a directory.")


def test_a_full_disk_keeps_what_a_training_finished_and_resuming_drops_what_is_damaged(dataset):
    files = {
        "model-0/result.json": "{}",
        "model-1/result.json": '{"cut',
        "model-2/weights.json": "half written",
        "model-2-scratch/checkpoint.json": "{}",
        "model-2-scratch/checkpoint.partial": "half written",
    }
    with (
        pytest.raises(DiskError, match="the disk is full"),
        training_folder(dataset, "run", "plan") as folder,
    ):
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        raise OSError(errno.ENOSPC, "No space left on device")
    with training_folder(dataset, "run", "plan") as folder:
        kept = {file.relative_to(folder).as_posix() for file in folder.glob("*/*")}
    assert kept == {"model-0/result.json", "model-2-scratch/checkpoint.json"}


def test_a_data_set_that_is_gone_takes_its_idle_trainings_along(workspace, dataset):
    other = add(workspace, "other", a_csv="text\nkept\n")[0]
    with training_folder(dataset, "killed", "") as killed, curve_folder(dataset, 1) as curve:
        pass
    with training_folder(other, "resumable", "") as resumable:
        pass
    folders = [killed, curve, resumable]
    open_workspace()
    assert all(folder.exists() for folder in folders)
    with training_folder(dataset, "live", "") as live:
        with workspace.writing() as connection:
            connection.execute(schema.datasets.delete().where(schema.datasets.c.id == dataset.id))
        remove_leftovers(workspace)
        assert [folder for folder in (*folders, live) if folder.exists()] == [resumable, live]
    open_workspace()
    assert (live.exists(), resumable.exists()) == (False, True)
    os.utime(resumable, (0, time.time() - 15 * 24 * 3600))
    open_workspace()
    assert not resumable.exists()


def test_a_killed_backup_or_restore_is_cleared_away_and_a_live_one_is_not(workspace, tmp_path):
    (elsewhere := tmp_path / "backups").mkdir()
    code = (
        "import sys; from pathlib import Path\n"
        "from sag_core.store.disk.scratch import scratch_folder\n"
        "home, elsewhere = map(Path, sys.argv[1:])\n"
        "with scratch_folder(home, home) as one, scratch_folder(elsewhere, home) as two:\n"
        "    (one / 'answers').touch(); (two / 'answers').touch(); print(flush=True); input()"
    )
    command = [sys.executable, "-c", code, workspace.home, elsewhere]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        open_workspace()
        back_up(workspace, elsewhere / "meanwhile.zip")
        assert len(list(tmp_path.rglob("answers"))) == 2
        process.kill()
    (workspace.home / ".sag-backup-of_a_release").mkdir()
    open_workspace()
    assert leftovers(tmp_path) == []
    assert not list(workspace.home.glob("*.scratch-address"))


def test_a_backup_that_cannot_be_written_leaves_nothing(workspace, dataset, tmp_path):
    with file_size_limit(100_000), pytest.raises(DiskError, match="size limit"):
        back_up(workspace, tmp_path / "copy.zip")
    with pytest.raises(DiskError, match="there is no such folder"):
        back_up(workspace, tmp_path / "nowhere/copy.zip")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def cut_in_half(file):
    os.truncate(file, file.stat().st_size // 2)


def flip_a_bit(file):
    content = file.read_bytes()
    file.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


@pytest.mark.parametrize(
    ("damage", "name", "fault"),
    [
        (shutil.rmtree, "model-0", "model-0 is missing"),
        (os.remove, "model-0/ngrams.safetensors", "model-0/ngrams.safetensors is missing"),
        (flip_a_bit, "model-0/ngrams.safetensors", "model-0/ngrams.safetensors is damaged"),
        (shutil.rmtree, "", "its model folder is missing"),
    ],
)
def test_a_damaged_run_is_named_and_everything_else_is_backed_up(
    workspace, dataset, tmp_path, sag, damage, name, fault
):
    healthy = trained(dataset, "healthy", grader="regexp-rule")
    run = trained(dataset, grader="quick")
    damage(run.folder / name)
    with pytest.raises(SagError, match=f"The run “run” cannot be used: {fault}"):
        grading.grade(run, NEW_ANSWER)
    for written in ("copy.incomplete.zip", "copy.incomplete-2.zip"):
        message = sag("backup", tmp_path / "copy.zip", fails=True)
        assert f"The run “run” cannot grade: {fault}." in message
        assert message.endswith(f"{written}.")
    assert not (tmp_path / "copy.zip").exists()
    other = open_workspace(tmp_path / "other")
    [warning] = restore(other, tmp_path / "copy.incomplete.zip").damaged
    assert warning.startswith("The run “run” cannot grade")
    predictions = [[g.prediction for g in load_graded(r)] for r in (run, get_run(other, "run"))]
    assert predictions[0] == predictions[1]
    restored = get_run(other, "healthy")
    assert grading.grade(restored, NEW_ANSWER) == grading.grade(healthy, NEW_ANSWER)


@pytest.mark.parametrize(
    ("damage", "name", "fault"),
    [
        (cut_in_half, "ngrams.safetensors", "model-0/ngrams.safetensors is damaged"),
        (cut_in_half, "blend.json", "model-0/blend.json is damaged"),
        (os.remove, "ngrams.safetensors", "53,824 bytes of its model files are missing"),
    ],
)
def test_damage_is_found_in_a_run_that_has_no_checksums(workspace, tmp_path, damage, name, fault):
    assert restore(workspace, ROOT / "tests/stored/0004.zip").damaged == ()
    run = get_run(workspace, "quick")
    damage(run.folder / "model-0" / name)
    with pytest.raises(SagError, match=f"“quick” cannot grade: {fault}"):
        back_up(workspace, tmp_path / "copy.zip")
    with pytest.raises(SagError, match=f"“quick” cannot be used: .*{name}"):
        grading.grade(run, NEW_ANSWER)
