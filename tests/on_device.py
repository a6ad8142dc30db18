"""Train and explain every neural grader off the CPU, and get the same results back on it.

It uses a GPU if there is one, and otherwise `second_device`. That changes torch for good, so
test_devices.py runs this file in a process of its own.
"""

import pytest
import torch
from conftest import KEYWORD, add, planted_files
from tiny_language_models import llama, saved_language_model, t5
from tiny_models import bert, deberta_v3, distilbert, gpt2, saved_classifier

from sag_core.explain.explanation import Case
from sag_core.explain.methods import ATTENTION_HEADS, METHODS, GraderMethod, fits
from sag_core.graders.neural import detectors, devices
from sag_core.graders.reference import networks
from sag_core.progress import Progress
from sag_core.records import Answer
from sag_core.training import grading
from sag_core.training.pipeline import train
from sag_core.training.plan import plan_training
from sag_core.training.recipe_options import make_settings

if (DEVICE := devices.best_device()).type == "cpu":
    from second_device import DEVICE

ANSWERS = [Answer("q1", "", text) for text in (f"The {KEYWORD} leaf.", "salt", "")]
IN_WINDOWS = Answer("q1", "", f"{'water leaf ' * 30}{KEYWORD}")
RECIPES = {
    "bert": ("bert", {"epochs": 1}),
    "supervised": ("bert", {"epochs": 1, "supervision": "human"}),
    "shared": ("bert", {"epochs": 1, "shared": True}),
    "paper": ("bert", {"epochs": 1, "preset": "paper", "learning_rate": 1e-3}),
    "bilstm": ("bilstm", {"epochs": 1, "supervision": "human"}),
    "frozen ensemble": ("ensemble", {"train_size": 10}),
    "tuned ensemble": ("ensemble", {}),
}


@pytest.fixture
def dataset(workspace, monkeypatch):
    use(DEVICE, monkeypatch)
    monkeypatch.setattr("trainers.ensemble._TUNED_FROM", 20)
    monkeypatch.setattr("trainers.common.tuning.has_learnt", lambda *_: True)
    return add(workspace, **planted_files(32, 4))[0]


def use(device, monkeypatch):
    monkeypatch.setattr(devices, "best_device", lambda: device)
    for loader in (grading._load, detectors.load_frozen, networks.load_network):
        loader.cache_clear()


def results(run):
    """The run's values and every method's weights, and the devices that its layers ran on."""
    grader, question = grading.load_grader(run, 0), run.record.questions["q1"]
    used, found = set(), {}

    def note_device(module, *_):
        if isinstance(module, torch.nn.Embedding | torch.nn.LSTM):
            used.add(next(module.parameters()).device.type)

    with torch.nn.modules.module.register_module_forward_hook(note_device):
        found["values"] = [p.value for p in grader.predict(question, [*ANSWERS, IN_WINDOWS])]
        for method in (*METHODS.values(), ATTENTION_HEADS):
            if isinstance(method, GraderMethod) and fits(method, run):
                explained = method.function(grader, [Case(question, a) for a in ANSWERS])
                found[method.name] = [weight for one in explained for weight in one.weights]
    return found, used


def check_against_the_cpu(run, monkeypatch):
    on_device, used = results(run)
    assert used == {DEVICE.type}
    use(torch.device("cpu"), monkeypatch)
    on_cpu, used = results(run)
    assert used == {"cpu"} and {"values", "occlusion", "lime"} <= on_cpu.keys()
    for name, wanted in on_cpu.items():
        # A GPU draws other noise for Gradient SHAP.
        tolerance = 0.1 if name == "gradient-shap" else 2e-3
        assert on_device[name] == pytest.approx(wanted, abs=tolerance), name


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_trained_grader(dataset, monkeypatch, tiny_encoder, recipe):
    grader, options = RECIPES[recipe]
    settings = make_settings(grader, encoder=tiny_encoder, **options)
    run = train(plan_training(dataset, settings), "run")
    check_against_the_cpu(run, monkeypatch)


def test_an_encoder_that_is_built_unlike_bert(dataset, monkeypatch, tmp_path):
    settings = make_settings("bert", epochs=1, encoder=str(saved_classifier(tmp_path, distilbert)))
    check_against_the_cpu(train(plan_training(dataset, settings), "run"), monkeypatch)


@pytest.mark.parametrize(
    ("save", "build"),
    [
        (saved_classifier, bert),
        (saved_classifier, gpt2),
        (saved_language_model, llama),
        (saved_language_model, t5),
    ],
)
def test_an_attached_model(dataset, monkeypatch, tmp_path, save, build):
    settings = make_settings("attached-model", model=str(save(tmp_path / "model", build)))
    check_against_the_cpu(train(plan_training(dataset, settings), "run"), monkeypatch)


def test_the_reference_graders_networks(dataset, monkeypatch, tmp_path, tiny_encoder):
    labels = ("entailment", "neutral", "contradiction")
    entailment = str(saved_classifier(tmp_path, deberta_v3, labels))
    found = []
    for device in (DEVICE, torch.device("cpu")):
        use(device, monkeypatch)
        embedder = networks.load_network(tiny_encoder, False)
        judge = networks.load_network(entailment, True)
        assert embedder.device.type == judge.device.type == device.type
        [(_, vectors)] = embedder.batches([("salt",), ("The leaf.",)])
        [(_, verdicts)] = judge.batches([("salt", "leaf"), ("The leaf.", "water")])
        found.append([*vectors.flat, *verdicts.flat])
    assert found[0] == pytest.approx(found[1], abs=5e-3)


def test_a_stopped_training_goes_on(dataset):
    plan, messages = plan_training(dataset, make_settings("bert", epochs=2)), []

    def stop_in_the_last_epoch(_, message):
        if message.endswith("epoch 2 of 2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(plan, "run", Progress(stop_in_the_last_epoch))
    run = train(plan, "run", Progress(lambda _, message: messages.append(message)))
    assert {message for message in messages if "epoch" in message} == {"epoch 2 of 2"}
    assert run.record.models[0].chosen["device"] == DEVICE.type
