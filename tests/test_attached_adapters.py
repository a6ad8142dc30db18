"""Attaching PEFT adapters and CrossEncoders. Each scores as its library does, or is refused."""

import json
import shutil

import peft
import pytest
import torch
import transformers
from conftest import KEYWORD, add, planted_files
from safetensors.torch import load_file, save_file
from test_attached_model import answers, attach, edit_config, explain, piped
from tiny_language_models import gpt2, llama, load, plain_probabilities, saved_language_model, t5
from tiny_models import bert, saved_classifier

import sag_core
from sag_core.errors import SagError
from sag_core.store.results.runs import list_runs
from sag_core.training.grading import grade, load_grader
from sag_core.training.pipeline import model_folders
from sag_core.training.trainer import get_trainer

TEXTS = [f"The {KEYWORD}.", "The salt and the leaf."]
REFERENCE = f"The water and {KEYWORD}."
SIGMOID, IDENTITY = "torch.nn.modules.activation.Sigmoid", "torch.nn.modules.linear.Identity"
MODULE = {"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.Transformer"}


@pytest.fixture
def dataset(workspace):
    return add(workspace, **planted_files(8, 4))[0]


def adapted(model, folder, config=None):
    """The model with an adapter of random weights, which is saved in the folder."""
    torch.manual_seed(1)
    model = peft.get_peft_model(model, config or peft.LoraConfig(task_type="SEQ_CLS", r=2))
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data.normal_(std=0.3)
    model.save_pretrained(folder)
    return model.eval()


def classifier(folder, **options):
    return transformers.AutoModelForSequenceClassification.from_pretrained(folder, **options)


def assert_scores_as(run, model, base):
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    for text, found in zip(TEXTS, grade(run, answers(TEXTS)), strict=True):
        expected = model(**tokenizer(text, return_tensors="pt")).logits[0].softmax(-1)
        assert found.probabilities == pytest.approx(expected.tolist(), abs=1e-4)


@pytest.mark.parametrize("layout", ["apart", "beside", "relative", "moved"])
def test_an_adapter_on_a_classifier_scores_as_peft_does(dataset, tmp_path, layout):
    base, folder, options = saved_classifier(tmp_path / "base"), tmp_path / "adapter", {}
    model, plain = adapted(classifier(base), folder), attach(dataset, base, "base")
    if layout != "apart":
        stated = "base" if layout == "relative" else str(tmp_path / "gone")
        edit_config(folder, "adapter_config.json", base_model_name_or_path=stated)
    if layout == "beside":
        shutil.copytree(base, folder, dirs_exist_ok=True)
    if layout == "moved":
        with pytest.raises(SagError, match=r"its base, .*gone, could not be read.* --base"):
            attach(dataset, folder)
        options["base"] = base
    run = attach(dataset, folder, **options)
    assert_scores_as(run, model, base)
    assert grade(run, answers(TEXTS))[0].value != pytest.approx(
        grade(plain, answers(TEXTS))[0].value, abs=0.01
    )
    assert any(note.startswith("The adapter was merged into its base") for note in run.record.notes)
    assert all(explain(run, "integrated-gradients", "salt leaf").weights)
    assert not list(run.folder.rglob("adapter_*"))


def test_an_adapter_and_its_base_may_be_names_on_the_hub(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    folders = []
    for name, commit in (("base", "a" * 40), ("adapter", "b" * 40)):
        cached = tmp_path / f"hub/models--tiny--{name}"
        folders.append(cached / "snapshots" / commit)
        folders[-1].mkdir(parents=True)
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text(commit)
    base, folder = folders
    model = adapted(classifier(saved_classifier(base)), folder)
    edit_config(folder, "adapter_config.json", base_model_name_or_path="tiny/base")
    run = attach(dataset, "tiny/adapter")
    assert_scores_as(run, model, base)
    chosen = run.record.models[0].chosen
    assert (chosen["base revision"], chosen["model revision"]) == (base.name, folder.name)


def test_an_adapter_may_bring_the_head_that_its_base_lacks(dataset, tmp_path):
    (base := tmp_path / "base").mkdir()
    transformers.BertModel(bert(base)).save_pretrained(base)
    model = adapted(classifier(base, num_labels=3), tmp_path / "adapter")
    assert_scores_as(attach(dataset, tmp_path / "adapter", labels="0,1,2"), model, base)

    file = tmp_path / "adapter/adapter_model.safetensors"
    save_file({k: v for k, v in load_file(file).items() if "classifier" not in k}, file)
    with pytest.raises(SagError, match=r"has weights for classifier.* random"):
        attach(dataset, tmp_path / "adapter", "headless", labels="0,2")


@pytest.mark.parametrize(
    ("build", "config"),
    [
        (llama, peft.LoraConfig(task_type="CAUSAL_LM", r=2, use_dora=True)),
        (gpt2, peft.LoraConfig(r=2, fan_in_fan_out=True, modules_to_save=["lm_head"])),
        (t5, peft.IA3Config(task_type="SEQ_2_SEQ_LM")),
    ],
)
def test_an_adapter_on_a_language_model_scores_as_peft_does(dataset, tmp_path, build, config):
    base, tokenizer = load(saved_language_model(tmp_path / "base", build))
    model = adapted(base, tmp_path / "adapter", config).get_base_model()
    run = attach(dataset, tmp_path / "adapter", prompt="{question} {answer}\nScore:")
    text = load_grader(run, 0).network.maker.text(run.record.questions["q1"], TEXTS[0])
    expected = plain_probabilities(model, tokenizer, text, ["0", "1", "2"])
    assert grade(run, answers(TEXTS))[0].probabilities == pytest.approx(expected, abs=1e-4)


def test_a_changed_adapter_or_base_is_not_taken_for_the_stored_run(dataset, tmp_path):
    base, folder = saved_classifier(tmp_path / "base"), tmp_path / "adapter"
    adapted(classifier(base), folder)
    data = sag_core.open_dataset("d")
    first = data.attach(model=folder).name
    assert data.attach(model=folder).name == first
    edit_config(base, layer_norm_eps=0.1)
    second = data.attach(model=folder).name
    edit_config(folder, "adapter_config.json", lora_alpha=1)
    assert len({first, second, data.attach(model=folder).name}) == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task_type": "TOKEN_CLS"}, "adapter for TOKEN_CLS, which gives no score"),
        ({"peft_type": None}, "adapter that PEFT did not save"),
        ({"base_model_name_or_path": None}, "names no base"),
        ({"base_model_name_or_path": "a/b", "revision": "v2"}, "revision v2 of a/b"),
        ({"r": 3}, "does not fit its base"),
        ({"target_modules": ["key"]}, "does not fit its base"),
        ({"megatron_config": {"a": 1}, "megatron_core": "this"}, "adapter for Megatron"),
    ],
)
def test_an_adapter_that_cannot_be_used_is_refused(dataset, tmp_path, changes, message):
    adapted(classifier(saved_classifier(tmp_path / "base")), folder := tmp_path / "adapter")
    edit_config(folder, "adapter_config.json", **changes)
    with pytest.raises(SagError, match=message):
        attach(dataset, folder)
    assert list_runs(dataset) == []


def test_an_adapter_that_cannot_be_merged_or_is_pickled_is_refused(dataset, tmp_path):
    base, folder = saved_language_model(tmp_path / "base"), tmp_path / "adapter"
    for config in (
        peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2),
        peft.LoraConfig(task_type="CAUSAL_LM", r=2, alora_invocation_tokens=[5]),
    ):
        adapted(load(base)[0], folder, config)
        with pytest.raises(SagError, match=rf"{config.peft_type.value} adapter that merge_and_un"):
            attach(dataset, folder)
    (folder / "adapter_model.safetensors").rename(folder / "adapter_model.bin")
    with pytest.raises(SagError, match=r"has no adapter_model\.safetensors"):
        attach(dataset, folder)


def test_an_adapter_in_a_runs_folder_is_never_loaded(dataset, tmp_path):
    """A restored backup may come from anyone."""
    run = attach(dataset, base := saved_classifier(tmp_path / "base"))
    folders = model_folders(run.folder, 0)
    adapted(classifier(base), folders.own / "model")
    with pytest.raises(SagError, match="holds a PEFT adapter"):
        get_trainer("attached-model").load(folders)


def cross_encoder(folder, files=(), **stated):
    """A regressor in the files that sentence-transformers saves for a CrossEncoder."""
    saved_classifier(folder, labels=["LABEL_0"])
    for name, contents in {
        "config_sentence_transformers.json": {"model_type": "CrossEncoder", **stated},
        "modules.json": [MODULE],
        **dict(files),
    }.items():
        (folder / name).write_text(json.dumps(contents))
    return folder


@pytest.mark.parametrize(
    ("stated", "in_config", "has_sigmoid"),
    [
        ({"activation_fn": SIGMOID}, {}, True),
        ({}, {}, True),
        ({"activation_fn": IDENTITY}, {"problem_type": "multi_label_classification"}, False),
        (None, {"sentence_transformers": {"activation_fn": SIGMOID}}, True),
        (None, {"sbert_ce_default_activation_function": SIGMOID}, True),
        (None, {"sbert_ce_default_activation_function": IDENTITY}, False),
    ],
)
def test_a_cross_encoder_reads_pairs_through_its_saved_activation(
    dataset, tmp_path, stated, in_config, has_sigmoid
):
    if stated is None:  # as older releases of its library save it
        folder = saved_classifier(tmp_path / "model", labels=["LABEL_0"])
    else:
        folder = cross_encoder(tmp_path / "model", **stated)
    edit_config(folder, **in_config)
    pairs = [{"text": REFERENCE, "text_pair": text} for text in TEXTS]
    outputs = piped(folder, pairs, function_to_apply="sigmoid" if has_sigmoid else "none")
    expected = [output["score"] * (2 if has_sigmoid else 1) for output in outputs]
    found = grade(attach(dataset, folder), answers(TEXTS))
    assert [prediction.value for prediction in found] == pytest.approx(expected, abs=1e-5)


def test_a_cross_encoder_keeps_its_own_length(dataset, tmp_path):
    folder = cross_encoder(tmp_path / "model", {"sentence_bert_config.json": {"max_seq_length": 9}})
    assert attach(dataset, folder).record.models[0].chosen["max length"] == 9


@pytest.mark.parametrize(
    ("files", "stated", "message"),
    [
        ({}, {"activation_fn": "torch.nn.Tanh"}, "CrossEncoder that .* through torch.nn.Tanh"),
        ({}, {"activation_fn": "theirs.Sigmoid"}, "through theirs.Sigmoid"),
        ({}, {"default_prompt_name": "q", "prompts": {"q": "query: "}}, "puts a prompt"),
        ({"modules.json": [MODULE, MODULE]}, {}, "modules of its own"),
        ({"sentence_bert_config.json": {"do_lower_case": True}}, {}, "with do_lower_case"),
        ({"config_setfit.json": {}}, {}, "SetFit model.* --predictions.* function="),
        ({"modules.json": [MODULE] * 2}, {"model_type": "SentenceTransformer"}, "gives embeddings"),
        ({"modules.json": {}}, {}, "modules.json is damaged"),
    ],
)
def test_what_sentence_transformers_would_score_otherwise_is_refused_by_name(
    dataset, tmp_path, files, stated, message
):
    with pytest.raises(SagError, match=message):
        attach(dataset, cross_encoder(tmp_path / "model", files, **stated))


def test_a_plain_classifier_has_the_settings_that_releases_stored(dataset, tmp_path):
    """So a script that attaches it again, after an upgrade, finds its run."""
    run = attach(dataset, folder := saved_classifier(tmp_path / "model"))
    assert run.record.settings.own_options == {
        "labels": None,
        "max_length": None,
        "model": str(folder),
        "output_range": None,
        "reads": "answer",
        "sigmoid": False,
    }
