"""Backups, and the stored workspaces of every format version."""

import json
import shutil
import zipfile

import pytest
from conftest import ROOT, add, on_both, planted_files, trained

from sag_core.analysis.scores import evaluate
from sag_core.classroom.exports import TABLES, export_text
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.records import Answer
from sag_core.settings import CurveDesign
from sag_core.store.backup import Copied, back_up, restore
from sag_core.store.database import schema
from sag_core.store.datasets import delete_dataset, get_dataset, list_datasets
from sag_core.store.deleting.undo import undo_import
from sag_core.store.disk.folders import clean_up_folders, mark_for_cleanup
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.results.curves import list_curves, load_points
from sag_core.store.results.runs import delete_run, get_run, list_runs
from sag_core.store.workspace import open_workspace
from sag_core.studies.protocol import Design
from sag_core.studies.registry import create_study, list_participants, list_studies
from sag_core.studies.setup import plan_study
from sag_core.training.curve import plan_curve, run_curve
from sag_core.training.grading import grade

STORED = ROOT / "tests/stored"
VERSIONS = sorted(
    file.name[:4] for file in (ROOT / "sag_core/store/migrations/versions").glob("0*.py")
)[1:]


def contents(workspace):
    """Every table's rows outside the trash, without the ids that tie them together."""
    found, kept_ids = {}, {"workspaces": {workspace.id}}
    with workspace.reading() as connection:
        for table in schema.OWNED_TABLES:
            owners = {
                key.parent.name: kept_ids[key.column.table.name] for key in table.foreign_keys
            }
            rows = [
                row
                for row in connection.execute(table.select().order_by(table.c.id)).mappings()
                if not row.get("deleted_at") and all(row[name] in owners[name] for name in owners)
            ]
            kept_ids[table.name] = {row["id"] for row in rows}
            plain = [c.name for c in table.c if c.name not in ("id", "folder", *owners)]
            found[table.name] = [[row[name] for name in plain] for row in rows]
    return found


@on_both
def test_a_backup_restores_whole_into_sqlite_and_back(workspace, tmp_path, monkeypatch, sag):
    dataset, _ = add(workspace, **planted_files(40, 6))
    run = trained(dataset, grader="quick")
    Explainer(dataset, run).compute("occlusion", Explainer(dataset, run).cases()[:2])
    run_curve(plan_curve(dataset, CurveDesign(("regexp-rule",), (5,), 1, 5)))
    design = Design("annotation", ("q1",), 1, 1, "Yes?", graders_an_answer=1, practice_answers=0)
    create_study(dataset, "S", plan_study(dataset, design))
    add(admit_visitor(workspace.home)[1], "a stranger's", a_csv="text\nprivate\n")
    before, answer = contents(workspace), [Answer("q1", "", "The osmosis.")]
    assert "1 data set and 1 run" in sag("backup", tmp_path / "one.zip")
    assert "exists already" in sag("backup", tmp_path / "one.zip", fails=True)
    assert "the data set “d” is here already" in sag("restore", tmp_path / "one.zip", fails=True)
    assert contents(workspace) == before
    graded = grade(run, answer)

    monkeypatch.delenv("SAG_DATABASE_URL", raising=False)
    other = open_workspace(tmp_path / "other")
    restore(other, tmp_path / "one.zip")
    back_up(other, tmp_path / "two.zip")
    sag("delete", "dataset", "d", "--yes")
    sag("restore", tmp_path / "two.zip")
    for restored in (other, workspace):
        assert contents(restored) == before
        assert grade(get_run(restored, "run"), answer) == graded


def test_what_is_in_the_trash_stays_out_of_a_backup(workspace, tmp_path):
    dataset, _ = add(workspace, **planted_files(30, 5))
    run = trained(dataset, grader="regexp-rule")
    shutil.rmtree(run.folder)
    delete_run(run)
    delete_dataset(add(workspace, "last year", a_csv="text\nquetzalcoatl\n")[0])
    assert back_up(workspace, tmp_path / "copy.zip") == Copied(["d"], [])
    with zipfile.ZipFile(tmp_path / "copy.zip") as archive:
        assert archive.namelist() == ["sag.sqlite"]
        assert b"osmosis" in archive.read("sag.sqlite")
        assert b"quetzalcoatl" not in archive.read("sag.sqlite")


def test_a_damaged_backup_changes_nothing(workspace, tmp_path):
    trained(add(workspace, **planted_files(30, 5))[0], grader="regexp-rule")
    back_up(workspace, tmp_path / "whole.zip")
    (tmp_path / "cut.zip").write_bytes((tmp_path / "whole.zip").read_bytes()[:2000])
    with (
        zipfile.ZipFile(tmp_path / "whole.zip") as whole,
        zipfile.ZipFile(tmp_path / "bare.zip", "w") as bare,
    ):
        bare.writestr("sag.sqlite", whole.read("sag.sqlite"))
    other = open_workspace(tmp_path / "other")
    for name, message in (
        ("cut", "damaged"),
        ("bare", "lacks the model files"),
        ("none", "No such file"),
    ):
        with pytest.raises(SagError, match=message):
            restore(other, tmp_path / f"{name}.zip")
    assert list_datasets(other) == []


def test_a_folder_left_by_a_killed_process_stays_only_if_its_run_is_listed(workspace):
    run = trained(add(workspace, **planted_files(30, 5))[0], grader="regexp-rule")
    (orphan := workspace.models_folder / ("0" * 32)).mkdir()
    mark_for_cleanup([run.folder, orphan])
    clean_up_folders(workspace)
    assert {path.name for path in workspace.models_folder.iterdir()} == {
        run.folder.name,
        "unfinished",
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_a_workspace_of_each_format_version_opens_whole(workspace, tmp_path, version):
    """Each was written by the code of its day; tests/stored/README.md says how."""
    with zipfile.ZipFile(STORED / f"{version}.zip") as archive:
        archive.extractall(tmp_path / "old")
    then = json.loads((tmp_path / "old/expected.json").read_text("utf-8"))
    # Exports used to leave out a language that was only detected.
    then["tables"]["questions"] = then["tables"]["questions"].replace("q1,,,,,,,,", "q1,,,,,,,en,")
    restore(workspace, STORED / f"{version}.zip")
    for opened in (open_workspace(tmp_path / "old"), workspace):
        dataset = get_dataset(opened, "stored")
        assert {table: export_text(dataset, table) for table in TABLES} == then["tables"]
        assert {run.name for run in list_runs(dataset)} == then["runs"].keys()
        for run in list_runs(dataset):
            [prediction] = grade(run, [Answer("q1", "", then["answer"])])
            found = [evaluate(run).pooled.value, prediction.value]
            assert found == pytest.approx(then["runs"][run.name], abs=1e-4)
        assert sum(len(load_points(curve)) for curve in list_curves(dataset)) == then["points"]
        assert (
            sum(len(list_participants(study)) for study in list_studies(dataset))
            == then["participants"]
        )
        assert undo_import(dataset).files == ["later.csv"]


def test_a_reviewer_gets_what_reproduces_a_run_and_no_secret(workspace, tmp_path, sag):
    dataset, _ = add(workspace, **planted_files(20, 6))
    run, _ = [trained(dataset, name, grader="regexp-rule") for name in ("kept", "other")]
    design = Design("annotation", ("q1",), 1, 1, "Yes?", graders_an_answer=1, practice_answers=0)
    create_study(dataset, "S", plan_study(dataset, design))
    add(workspace, "class", a_csv="text\nprivate\n")
    assert "no run “gone”" in sag("backup", tmp_path / "x.zip", "--run", "gone", fails=True)
    for option, name, runs in [("run", "kept", ["kept"]), ("dataset", "d", ["kept", "other"])]:
        sag("backup", tmp_path / f"{option}.zip", f"--{option}", name)
        theirs = open_workspace(tmp_path / option)
        assert restore(theirs, tmp_path / f"{option}.zip") == Copied(["d"], runs)
        assert evaluate(get_run(theirs, "kept")).pooled == evaluate(run).pooled
        with theirs.reading() as connection:
            assert not connection.execute(schema.imports.select()).all()
            assert connection.execute(schema.datasets.select()).one().id_key is None
            tokens = [row.token for row in connection.execute(schema.participants.select())]
        assert set(tokens) == ({None} if option == "dataset" else set())
