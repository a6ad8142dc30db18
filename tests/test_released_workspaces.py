"""Workspaces and backups that a release wrote show what they showed then.

tests/stored/README.md says how they were made. test_backup.py opens one of each format version.
"""

import json
import zipfile

import pytest
from conftest import ROOT, on_both
from stored_contents import contents, rows, trash

import sag_core
from sag_core.explain.explainer import Explainer
from sag_core.store.backup import back_up, restore
from sag_core.store.deleting.trash import list_trash, remove_for_good, restore_item
from sag_core.store.results.runs import get_run
from sag_core.store.results.weights import count_weights, load_weights
from sag_core.store.workspace import open_workspace

STORED = ROOT / "tests/stored"


def unpacked(name, folder):
    with zipfile.ZipFile(STORED / f"{name}.zip") as archive:
        archive.extractall(folder)
    return json.loads((folder / "expected.json").read_text("utf-8"))


@pytest.fixture
def released(workspace, tmp_path, monkeypatch):
    """The graded workspace of format 5 as `SAG_HOME`, and what that version showed of it."""
    expected = unpacked("0005-graded", tmp_path / "old")
    monkeypatch.setenv("SAG_HOME", str(tmp_path / "old"))
    return expected


def assert_weights_are_read_and_not_computed(expected):
    run = sag_core.open_run("bert")
    explainer = Explainer(run.stored.dataset, run.stored)
    for method, weights in expected["weights"].items():
        assert not explainer.missing(method, explainer.cases()), method
        assert rows(run.explain(method), "word", "weight") == weights


def test_a_workspace_opens_whole_and_all_of_its_trash_comes_back(released):
    assert contents() == released["contents"]
    assert_weights_are_read_and_not_computed(released)
    assert trash() == released["trash"] and len({kind for kind, _ in trash()}) == 6
    for item in list_trash(open_workspace()):
        restore_item(item)
    assert contents() == released["restored"]


def test_emptying_its_trash_changes_nothing_else(released):
    workspace = open_workspace()
    with workspace.reading() as connection:  # the upgrade lets it shrink on a full disk
        assert connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() == 2
    remove_for_good(workspace, list_trash(workspace))
    assert (trash(), contents()) == ([], released["contents"])
    assert len(list(workspace.models_folder.glob("*/checksums.json"))) == 3


@on_both
def test_a_backup_restores_whole(workspace, tmp_path):
    expected = unpacked("0005-graded", tmp_path / "old")
    assert restore(workspace, tmp_path / "old/backup.zip").damaged == ()
    assert contents() == expected["contents"]
    assert_weights_are_read_and_not_computed(expected)
    assert back_up(workspace, tmp_path / "again.zip").runs == ["bert", "quick", "attached"]


@pytest.mark.parametrize("version", ["0004", "0005"])
def test_stored_weights_are_still_found(workspace, version):
    restore(workspace, STORED / f"{version}.zip")
    for name in ("quick", "ensemble", "bert"):
        run = get_run(workspace, name)
        explainer = Explainer(run.dataset, run)
        [key] = count_weights(run)
        assert len(load_weights(run, key)) == 2
        assert not explainer.missing("occlusion", explainer.cases()[:2])
