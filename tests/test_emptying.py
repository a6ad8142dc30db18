"""Emptying the trash and writing files, on a full disk and in a process that gets killed."""

import json
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from byte_search import files_holding
from conftest import ROOT, add, on_both, planted_files, trained

from sag_core.api.files import replace_files
from sag_core.errors import ConflictError
from sag_core.store.database import wiping
from sag_core.store.datasets import delete_dataset, list_datasets
from sag_core.store.deleting.trash import has_unfinished_removal, list_trash, restore_item

IN_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def killed(function, *arguments, call=1):
    """Run a command whose whole process group is killed when it comes to this function."""
    module, name = function.rsplit(".", 1)
    code = (
        f"import itertools, os, signal, {module} as module\n"
        f"calls, original = itertools.count(1), module.{name}\n"
        "def stop(*arguments, **options):\n"
        f"    if next(calls) == {call}:\n"
        "        os.killpg(0, signal.SIGKILL)\n"
        "    return original(*arguments, **options)\n"
        f"module.{name} = stop\n"
        "from sag_core.cli import main\n"
        "main()"
    )
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, start_new_session=True)
    assert done.returncode == -signal.SIGKILL, done.stderr


def next_command():
    command = [sys.executable, "-c", "from sag_core.cli import main; main()", "trash"]
    return subprocess.run(command, capture_output=True, text=True, check=True)


@pytest.fixture
def deleted_run(workspace):
    """The run of a data set that is in the trash, beside another data set."""
    add(workspace, "kept", a_csv="text\nstays\n")
    dataset, _ = add(workspace, **planted_files(30, 6))
    run = trained(dataset, grader="regexp-rule")
    delete_dataset(dataset)
    return run


@pytest.mark.optional
def test_emptying_frees_a_full_disk(tmp_path, monkeypatch):
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=48m tmpfs '{disk}'"
    if not shutil.which("unshare") or subprocess.call([*IN_OWN_MOUNTS, "sh", "-c", mount]):
        pytest.skip("this system lets no test mount a small disk")
    monkeypatch.delenv("SAG_DATABASE_URL", raising=False)
    monkeypatch.setenv("SAG_HOME", str(disk / "home"))
    script = [sys.executable, ROOT / "tests/full_disk.py", disk, tmp_path]
    command = [*IN_OWN_MOUNTS, "sh", "-c", f'{mount} && exec "$@"', "sh", *script]
    results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for kind in ("undone import", "data set"):
        assert results[kind]["freed"] > 3e6  # the size of its texts
        assert results[kind]["text"] == []
    assert (results["check"], results["answers"]) == ("ok", 20)


def test_with_no_room_to_rewrite_the_models_go_and_the_rest_follows_later(
    workspace, deleted_run, sag, monkeypatch, capsys
):
    with monkeypatch.context() as patch:
        full = SimpleNamespace(disk_usage=lambda _: SimpleNamespace(free=0))
        patch.setattr(wiping, "shutil", full)
        assert sag("trash", "empty", "--yes") == "Removed 1 item for good.\n"
    assert not deleted_run.folder.exists() and has_unfinished_removal(workspace)
    next_command()
    assert not has_unfinished_removal(workspace) and not files_holding(workspace.home, "osmosis")


@pytest.mark.parametrize(
    ("function", "call", "is_listed"),
    [
        ("sag_core.store.deleting.removal._remove_rows", 1, True),
        ("sag_core.store.deleting.removal._delete_some", 12, True),
        ("sag_core.store.deleting.wipe_schedule.wipe_deleted", 1, False),
    ],
)
def test_a_killed_emptying_is_admitted_and_finished_by_the_next_command(
    workspace, deleted_run, function, call, is_listed
):
    [item] = list_trash(workspace)
    killed(function, "trash", "empty", "--yes", call=call)
    assert (list_trash(workspace) == [item], has_unfinished_removal(workspace)) == (is_listed, True)
    with pytest.raises(ConflictError, match=r"is being removed|no longer in the trash"):
        restore_item(item)
    assert next_command().stderr == ""
    assert (list_trash(workspace), has_unfinished_removal(workspace)) == ([], False)
    assert not files_holding(workspace.home, "osmosis") and not deleted_run.folder.exists()
    assert [dataset.name for dataset in list_datasets(workspace)] == ["kept"]


@on_both
def test_emptying_again_finishes_a_killed_emptying(workspace, deleted_run, sag):
    killed("sag_core.store.deleting.removal._delete_some", "trash", "empty", "--yes", call=12)
    sag("trash", "empty", "--yes")
    assert (list_trash(workspace), has_unfinished_removal(workspace)) == ([], False)


@pytest.mark.parametrize("command", [["hand-back", "d", "--out", ""], ["backup", "copy.zip"]])
def test_a_killed_write_leaves_no_hidden_file(workspace, tmp_path, command):
    add(workspace, a_csv="student,text,score\ns1,zebrafinch,1\ns2,b,0\n")
    (out := tmp_path / "out").mkdir()
    (out / "feedback.html").write_text("earlier")
    killed("os.fsync", *command[:-1], out / command[-1])
    assert {file.name: file.read_text() for file in out.iterdir()} == {"feedback.html": "earlier"}
    assert not list(workspace.home.glob("*.scratch-address"))


def test_files_that_belong_together_are_all_replaced_or_none(workspace, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "grades").write_text("earlier")
    (out / "feedback").mkdir()
    with pytest.raises(IsADirectoryError):
        replace_files(out, {"grades": b"new", "feedback": b"new"})
    assert (out / "grades").read_text() == "earlier"
    assert sorted(file.name for file in out.iterdir()) == ["feedback", "grades"]
