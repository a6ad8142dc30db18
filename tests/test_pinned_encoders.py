"""Runs that name a downloaded encoder in place of copying it, and their backups."""

import json
import shutil
import zipfile

import pytest
from conftest import add, planted_files, trained
from huggingface_hub import constants
from safetensors.torch import load_file, save_file

from sag_core.errors import SagError
from sag_core.graders.neural.detectors import load_frozen
from sag_core.store.backup import back_up, restore
from sag_core.store.disk.folders import folder_size
from sag_core.store.results.runs import get_run, load_graded
from sag_core.store.workspace import open_workspace
from sag_core.training import grading

NAME, COMMIT = "someone/tiny", "a" * 40


@pytest.fixture
def snapshot(tmp_path, tiny_encoder, monkeypatch):
    """The tiny encoder, as if downloaded earlier by a machine that is now offline."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    model = tmp_path / "hub/models--someone--tiny"
    (model / "refs").mkdir(parents=True)
    (model / "refs/main").write_text(COMMIT)
    return shutil.copytree(tiny_encoder, model / "snapshots" / COMMIT)


@pytest.fixture
def dataset(workspace):
    return add(workspace, answers_csv=planted_files(24, 4)["answers_csv"])[0]


def stored_values(run):
    return [own.prediction.value for own in load_graded(run)]


def values_from_disk(run):
    grading._load.cache_clear()
    load_frozen.cache_clear()
    return [p.value for p in grading.grade(run, [own.answer for own in load_graded(run)])]


@pytest.mark.parametrize("grader", ["bert", "ensemble"])
def test_a_run_holds_only_its_changes_and_its_backup_stands_alone(
    workspace, dataset, snapshot, tiny_encoder, tmp_path, monkeypatch, grader
):
    monkeypatch.setattr("trainers.ensemble._TUNED_FROM", 10)
    copied = trained(dataset, "copied", grader=grader, encoder=tiny_encoder)
    run = trained(dataset, grader=grader, encoder=NAME)
    assert stored_values(run) == pytest.approx(stored_values(copied), abs=1e-3)
    assert folder_size(run.folder / "common") < folder_size(copied.folder / "common") / 10
    assert not list(run.folder.rglob("tokenizer*"))

    back_up(workspace, tmp_path / "backup.zip")
    names = zipfile.ZipFile(tmp_path / "backup.zip").namelist()
    assert sum(name.endswith("/model.safetensors") for name in names) == 1
    shutil.rmtree(tmp_path / "hub")
    for number, backup in enumerate(["backup.zip", "again.zip"]):
        elsewhere = open_workspace(tmp_path / f"home-{number}")
        assert not restore(elsewhere, tmp_path / backup).damaged
        assert values_from_disk(get_run(elsewhere, "run")) == pytest.approx(stored_values(run))
        if not number:
            back_up(elsewhere, tmp_path / "again.zip")
    for file in get_run(elsewhere, "run").folder.rglob("model.safetensors"):
        file.write_bytes(b"")
    with pytest.raises(SagError, match=r"pretrained/model\.safetensors is damaged"):
        values_from_disk(get_run(elsewhere, "run"))


def test_a_run_keeps_to_its_revision_and_says_when_that_is_damaged_or_gone(
    workspace, dataset, snapshot, tmp_path
):
    file = snapshot / "model.safetensors"
    weights = {k: v.clone() for k, v in load_file(file).items() if "pooler" not in k}
    save_file(weights, file, {"format": "pt"})
    run = trained(dataset, encoder=NAME, epochs=1)
    changed = load_file(run.folder / "model-0/changes.safetensors")
    assert changed and all(name.startswith("encoder.encoder.layer.1.") for name in changed)
    # The download has no pooler, so its random weights are the run's own.
    assert "encoder.pooler.dense.weight" in load_file(run.folder / "model-0/weights.safetensors")

    newer = shutil.copytree(snapshot, snapshot.with_name("b" * 40))
    save_file({k: v * 2 for k, v in weights.items()}, newer / file.name, {"format": "pt"})
    (snapshot.parents[1] / "refs/main").write_text(newer.name)
    assert values_from_disk(run) == pytest.approx(stored_values(run))

    shutil.copy(newer / file.name, file)
    with pytest.raises(SagError, match=r"whose model\.safetensors is damaged"):
        values_from_disk(run)
    shutil.rmtree(snapshot)
    with pytest.raises(SagError, match=f"{NAME} at revision {COMMIT}, which is not on this"):
        values_from_disk(run)
    with pytest.raises(SagError, match=r"lacks the encoder of “run”.*backup\.incomplete\.zip"):
        back_up(workspace, tmp_path / "backup.zip")
    assert restore(open_workspace(tmp_path / "new"), tmp_path / "backup.incomplete.zip").runs


@pytest.mark.parametrize("change", [{"revision": ".."}, {"checksums": {"../x": 0}}])
def test_a_pin_that_names_another_path_is_refused(workspace, dataset, snapshot, change):
    run = trained(dataset, encoder=NAME, epochs=1)
    file = run.folder / "common/pretrained.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    (run.folder / "checksums.json").unlink()
    with pytest.raises(SagError, match="does not name an encoder"):
        values_from_disk(run)
