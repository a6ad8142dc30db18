"""Which pretrained files are loaded, and which are refused."""

import datetime
import json
from contextlib import nullcontext

import httpx2
import pytest
import torch
from conftest import add, planted_files, trained
from huggingface_hub.errors import HfHubHTTPError
from safetensors.torch import load_file
from test_attached_model import answers, attach, edit_config
from tiny_models import japanese_bert, saved_classifier

from sag_core.errors import DownloadError, SagError
from sag_core.graders.neural import pretrained
from sag_core.graders.neural.pretrained import has_safetensors, load_pretrained
from sag_core.settings import TrainSettings
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.training.grading import grade
from sag_core.training.plan import plan_training
from sag_core.training.provenance import revision


def as_bin(folder, **more):
    """The folder, with its weights in torch's older format, as the Tohoku BERTs have them."""
    weights = load_file(folder / "model.safetensors") | more
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    (folder / "model.safetensors").unlink()
    return folder


@pytest.fixture
def folder(tmp_path):
    return saved_classifier(tmp_path / "model")


def test_bin_weights_train_and_attach_and_the_runs_hold_no_pickle(workspace, tmp_path):
    dataset, _ = add(workspace, **planted_files(24, 4))
    folder, texts = saved_classifier(tmp_path / "model", japanese_bert), answers(["水が蒸発する"])
    expected = grade(attach(dataset, folder, "safetensors"), texts)
    assert grade(attach(dataset, as_bin(folder), "bin"), texts) == expected
    run = trained(dataset, encoder=str(folder), epochs=1)
    assert not list(run.folder.parent.rglob("*.bin"))
    before = revision(folder)
    torch.save({}, folder / "pytorch_model.bin")
    assert revision(folder) != before


def test_a_bin_file_that_holds_more_than_weights_is_refused(folder, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    with pytest.raises(SagError, match="holds more than weights"):
        load_pretrained(str(as_bin(folder, saved=datetime.date(2020, 1, 1))))


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs", b"PK\x03\x04"])
def test_a_damaged_bin_file_is_refused(folder, content):
    (as_bin(folder) / "pytorch_model.bin").write_bytes(content)
    with pytest.raises(SagError, match=r"is damaged|cannot be loaded: \w"):
        load_pretrained(str(folder))


def test_a_visitor_cannot_train_on_bin_weights(workspace, folder, monkeypatch):
    monkeypatch.setenv("SAG_ENCODER_EN", str(as_bin(folder)))
    dataset, _ = add(admit_visitor(workspace.home)[1], **planted_files(24, 4))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was read"))
    for grader in ("bert", "bilstm"):
        with pytest.raises(SagError, match=r"no safetensors weights.*this demo"):
            plan_training(dataset, TrainSettings(grader))
    with pytest.raises(SagError, match="demo"):
        attach(dataset, folder)


def test_weights_that_other_files_point_to_count_as_what_they_are(folder):
    assert has_safetensors(str(folder))
    edit_config(folder, transformers_weights="adapter_model.bin")
    assert not has_safetensors(str(folder))
    edit_config(as_bin(folder), transformers_weights=None)
    for shard, is_safe in (("1.safetensors", True), ("pytorch_model.bin", False)):
        (folder / "model.safetensors.index.json").write_text(
            json.dumps({"weight_map": {"w": shard}})
        )
        assert has_safetensors(str(folder)) == is_safe


@pytest.mark.parametrize("model_type", ["bert", "my-own"])
def test_a_models_own_code_is_not_run(workspace, folder, tmp_path, model_type):
    (folder / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    classes = dict.fromkeys(
        ["AutoConfig", "AutoModel", "AutoModelForSequenceClassification"], "mine.A"
    )
    edit_config(folder, model_type=model_type, auto_map=classes, attn_implementation="mine/kernel")
    with pytest.raises(SagError, match="needs code of its own"):
        attach(add(workspace, **planted_files(8, 4))[0], folder)
    if model_type == "bert":
        assert load_pretrained(str(folder))[0].config._attn_implementation == "sdpa"
    else:
        with pytest.raises(SagError, match="needs code of its own"):
            load_pretrained(str(folder))
    assert not (tmp_path / "ran").exists()


def test_a_missing_folder_or_tokenizer_is_named(folder):
    with pytest.raises(SagError, match="There is no folder"):
        load_pretrained(str(folder / "absent"))
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(SagError, match="has no tokenizer"):
        load_pretrained(str(folder))


@pytest.mark.parametrize(("status", "is_reached"), [(404, True), (500, False)])
def test_a_mirrors_plain_404_means_that_a_file_is_missing(monkeypatch, status, is_reached):
    def file_exists(name, file):
        request = httpx2.Request("HEAD", f"http://mirror.test/{name}/{file}")
        raise HfHubHTTPError("", response=httpx2.Response(status, request=request))

    monkeypatch.setattr("huggingface_hub.file_exists", file_exists)
    monkeypatch.setattr(pretrained, "read_encoder_config", lambda name: {})
    with nullcontext() if is_reached else pytest.raises(DownloadError):
        assert not pretrained.has_safetensors("some/model")
