"""A run says which matcher and encoder it used, and never changes or mixes them."""

import shutil
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from conftest import add, planted_files, trained
from safetensors.numpy import load_file, save_file

from sag_core.errors import DownloadError, SagError
from sag_core.explain.explainer import Explainer
from sag_core.progress import Progress
from sag_core.records import Answer
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.datasets import get_dataset, load_questions
from sag_core.store.editing.question_edits import save_rubric
from sag_core.store.results.runs import list_runs
from sag_core.training import grading
from sag_core.training.curve import plan_curve
from sag_core.training.pipeline import train
from sag_core.training.plan import plan_training
from sag_core.training.provenance import revision

COMMIT = "0123456789abcdef0123456789abcdef01234567"


@pytest.fixture
def dataset(workspace):
    return add(workspace, **planted_files(40, test=0))[0]


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """An empty cache of the hub's, and no network."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub"


@pytest.fixture
def other_encoder(tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "other")
    weights = load_file(folder / "model.safetensors")
    save_file({k: np.negative(v) for k, v in weights.items()}, folder / "model.safetensors")
    return str(folder)


def folds_trained(plan, stop_at=None):
    """The folds that one call of `train` works on, before it is interrupted at `stop_at`."""
    folds = set()

    def step(_, message):
        if (fold := int(message[len("fold ")])) == stop_at:
            raise KeyboardInterrupt
        folds.add(fold)

    with suppress(KeyboardInterrupt):
        train(plan, "run", Progress(step))
    return folds


@pytest.mark.parametrize("grader", ["quick", "rubric-ridge", "span-rule"])
def test_a_missing_encoder_is_an_error_that_names_the_way_out(
    dataset, hub_cache, monkeypatch, grader
):
    monkeypatch.setenv("SAG_ENCODER_EN", "nobody/nothing")
    with pytest.raises(DownloadError, match=r"nobody/nothing .* --matcher levenshtein"):
        trained(dataset, grader=grader)
    assert list_runs(dataset) == []
    run = trained(dataset, grader=grader, matcher="levenshtein")
    assert {model.chosen["matcher"] for model in run.record.models} == {"levenshtein"}
    assert Explainer(dataset, run).matcher_for(run.record.questions["q1"]).name == "levenshtein"


def test_only_a_page_has_a_stand_in_and_it_says_so(dataset, hub_cache, monkeypatch, tiny_encoder):
    monkeypatch.setenv("SAG_ENCODER_EN", "nobody/nothing")
    cases = Explainer(dataset).cases()[:1]
    for method in ("rubric", "evidence"):
        with pytest.raises(DownloadError, match="--matcher levenshtein"):
            Explainer(dataset).explain(method, cases)
    assert Explainer(dataset, matcher="levenshtein").explain("rubric", cases)[0]

    page = Explainer(dataset, download=False)
    assert page.stand_in_notice().startswith("These are the levenshtein matcher's cues")
    assert page.matcher_for(cases[0].question).name == "levenshtein"
    monkeypatch.setenv("SAG_ENCODER_EN", tiny_encoder)
    assert (page.stand_in_notice(), page.matcher_for(cases[0].question).name) == ("", "semantic")


def test_a_resumed_run_keeps_its_models_only_with_the_same_encoder(
    dataset, hub_cache, monkeypatch, tiny_encoder, other_encoder
):
    plan = plan_training(dataset, TrainSettings("quick"))
    assert folds_trained(plan, stop_at=3) == {1, 2}
    monkeypatch.setenv("SAG_ENCODER_EN", "nobody/nothing")
    with pytest.raises(DownloadError):
        train(plan, "run")
    monkeypatch.setenv("SAG_ENCODER_EN", tiny_encoder)
    assert folds_trained(plan, stop_at=4) == {3}
    monkeypatch.setenv("SAG_ENCODER_EN", other_encoder)
    assert folds_trained(plan) == {1, 2, 3, 4, 5}
    [run] = list_runs(dataset)
    [used] = {model.chosen["matcher's encoder (en)"] for model in run.record.models}
    assert used.startswith(f"{other_encoder} at sha256:")


def test_a_curves_points_are_not_shared_between_encoders(dataset, monkeypatch, other_encoder):
    plan = plan_curve(dataset, CurveDesign(("quick", "regexp-rule"), (10,), 1))
    before = [task.fingerprint for task in plan.tasks]
    monkeypatch.setenv("SAG_ENCODER_EN", other_encoder)
    assert [task.fingerprint in before for task in plan.tasks] == [False, True]


def test_a_run_grades_only_with_the_word_vectors_that_it_had(
    dataset, monkeypatch, tiny_encoder, other_encoder, tmp_path
):
    run, answers = trained(dataset, grader="rubric-ridge"), [Answer("q1", "", "osmosis")]
    monkeypatch.setenv("SAG_ENCODER_EN", other_encoder)
    with pytest.raises(SagError, match="Set SAG_ENCODER_EN to the encoder as it was"):
        grading.grade(run, answers)
    monkeypatch.setenv("SAG_ENCODER_EN", str(shutil.copytree(tiny_encoder, tmp_path / "moved")))
    assert grading.grade(run, answers)[0].score == 2


@pytest.mark.parametrize("grader", ["bert", "bilstm"])
def test_a_hub_model_is_recorded_by_its_commit(workspace, hub_cache, tiny_encoder, grader):
    shutil.copytree(tiny_encoder, hub_cache / "models--some--model/snapshots" / COMMIT)
    (hub_cache / "models--some--model/refs").mkdir()
    (hub_cache / "models--some--model/refs/main").write_text(COMMIT)
    dataset, _ = add(workspace, **planted_files(30, 5))
    run = trained(dataset, grader=grader, encoder="some/model", epochs=1)
    assert run.record.models[0].chosen["encoder revision"] == COMMIT


def test_each_question_is_matched_as_it_was_saved_unless_the_settings_say_otherwise(workspace):
    saved = {"a": ("levenshtein", 0.8), "b": ("levenshtein", 1.0), "c": ("regexp", None)}
    for name, (matcher, threshold) in saved.items():
        dataset, _ = add(workspace, **planted_files(30, 5, name))
        seen = load_questions(dataset)[name]
        save_rubric(dataset, seen, replace(seen, matcher=matcher, threshold=threshold))
    dataset = get_dataset(workspace, "d")
    misspelt = [Answer(name, "", "osmossis") for name in saved]  # 7 of 8 letters: 0.875

    rule = trained(dataset, "saved", grader="span-rule")
    assert [p.score for p in grading.grade(rule, misspelt)] == [2, 0, 0]
    assert rule.record.models[0].chosen["matcher"] == "levenshtein, regexp"
    overridden = trained(dataset, "set", grader="span-rule", matcher="levenshtein", threshold=0.85)
    assert [p.score for p in grading.grade(overridden, misspelt)] == [2, 2, 2]

    matchers = [matcher for matcher, _ in saved.values()]
    quick = trained(dataset, grader="quick")
    assert [model.chosen["matcher"] for model in quick.record.models] == matchers
    explainer = Explainer(dataset, quick)
    assert [explainer.matcher_for(q).name for q in explainer.questions.values()] == matchers


def test_a_folders_revision_follows_its_content_and_not_its_name(tiny_encoder, tmp_path):
    first, second = (shutil.copytree(tiny_encoder, tmp_path / name) for name in "ab")
    assert revision(first) == revision(second)
    (second / "config.json").write_text("{}")
    assert revision(first) != revision(second)
