"""The fast paths give what transformers' plain one gives. The GPU's are run here on the CPU."""

import pytest
import torch
import transformers
from conftest import FILLERS, add, planted_files, trained
from tiny_models import roberta

from sag_core.errors import SagError
from sag_core.explain.explanation import Case
from sag_core.explain.integrated import integrated_gradients
from sag_core.graders.neural import devices, layers, linear
from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.graders.neural.grader import Head
from sag_core.graders.neural.pretrained import load_pretrained
from sag_core.progress import Progress
from sag_core.records import Answer, Question, Scale
from sag_core.settings import TrainSettings
from sag_core.store.results.runs import load_graded
from sag_core.training.grading import load_grader
from sag_core.training.pipeline import train
from sag_core.training.plan import plan_training

QUESTION = Question("q1", "The cell?", "The water.", scale=Scale((0, 1, 2)))
TEXTS = ["salt", "", "salt leaf", "root wall", " ".join(FILLERS * 12), "green plant sugar"]


def predictions(run):
    return [graded.prediction.value for graded in load_graded(run)]


@pytest.mark.parametrize("pads", [False, True], ids=["packed", "bucketed"])
@pytest.mark.parametrize("head", [Head(classes=3), Head(reads_question=True)], ids=["cls", "mean"])
@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_own_layers_give_transformers_scores_gradients_and_attention(
    tiny_encoder, tmp_path, monkeypatch, kind, head, pads
):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    config = transformers.AutoConfig.from_pretrained(tiny_encoder)
    if kind == "roberta":
        config = roberta(tmp_path)
        tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    encoder = transformers.AutoModel.from_config(config, attn_implementation="eager")
    network = BertNetwork(encoder, tokenizer, head).eval()
    batch = [network.encode(QUESTION, Answer("q1", "", text)) for text in TEXTS]

    def outputs():
        network.zero_grad()
        scores = network(batch).scores
        scores.square().sum().backward()
        gradients = [w.grad for w in network.parameters() if w.grad is not None]
        last = network.attention_maps(batch, last_only=True)
        return scores, gradients, last, network.attention_maps(batch, last_only=False)

    with monkeypatch.context() as patch:
        patch.setattr(BertNetwork, "pads", pads)
        own = outputs()
    network.is_like_bert = False
    torch.testing.assert_close(own, outputs(), atol=1e-5, rtol=1e-4)


needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")


@needs_onednn
@pytest.mark.parametrize("is_frozen", [False, True])
@pytest.mark.parametrize("count", [1, 7, 64])
def test_onednn_gives_torch_s_products_and_gradients(monkeypatch, count, is_frozen):
    layer = torch.nn.Linear(24, 40).requires_grad_(not is_frozen)
    rows, slopes = torch.randn(2 * count, 24, requires_grad=True), torch.randn(count, 40)
    wanted = [tensor for tensor in (rows, *layer.parameters()) if tensor.requires_grad]

    def outputs(by_onednn):
        monkeypatch.setattr(linear, "has_onednn", lambda _: by_onednn)
        output = linear.linear(layer, rows[::2])
        return output, torch.autograd.grad(output, wanted, slopes)

    torch.testing.assert_close(outputs(True), outputs(False), atol=1e-5, rtol=1e-4)


@needs_onednn
@pytest.mark.parametrize("head", [Head(classes=3), Head()], ids=["cls", "mean"])
def test_filler_rows_leave_onednn_few_shapes_and_change_no_score(tiny_encoder, monkeypatch, head):
    network = BertNetwork(*load_pretrained(tiny_encoder), head).eval()
    answers = [Answer("q1", "", "salt " * words) for words in range(40)]
    batches, counts = [[network.encode(QUESTION, answer)] for answer in answers], set()

    def noting(layer, rows):
        counts.add(len(rows))
        return linear.linear(layer, rows)

    def scores(by_onednn):
        for module in (layers, linear):
            monkeypatch.setattr(module, "has_onednn", lambda _: by_onednn)
        return [network(batch).scores for batch in batches]

    plain = scores(False)
    monkeypatch.setattr(layers, "linear", noting)
    torch.testing.assert_close(scores(True), plain, atol=1e-5, rtol=1e-4)
    assert counts - {1, 2} == {32, 64}  # a classifier's last layer has a row for each window


def test_buckets_are_few_and_never_too_short():
    buckets = [devices.bucket_length(length) for length in range(1, 513)]
    assert sorted(set(buckets)) == [32, 48, 64, 96, 128, 192, 256, 384, 512]
    assert all(bucket >= length for length, bucket in enumerate(buckets, 1))


@pytest.mark.parametrize("settings", [{"supervision": "human"}, {"preset": "paper"}])
def test_padded_batches_learn_in_bf16_as_on_a_gpu(workspace, tiny_encoder, monkeypatch, settings):
    monkeypatch.setattr(BertNetwork, "pads", True)
    monkeypatch.setattr(
        "trainers.common.training_loop.training_precision",
        lambda *_: torch.autocast("cpu", torch.bfloat16),
    )
    run = trained(
        add(workspace, **planted_files(200))[0],
        encoder=tiny_encoder,
        epochs=5,
        learning_rate=3e-3,
        **settings,
    )
    assert sum(g.prediction.score == g.answer.score for g in load_graded(run)) >= 18


def running_out(monkeypatch, most_answers):
    forward = BertNetwork.forward

    def limited(network, batch, vectors=None):
        if len(batch) > most_answers:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")
        return forward(network, batch, vectors)

    monkeypatch.setattr(BertNetwork, "forward", limited)


def test_running_out_of_memory_halves_the_batch_and_changes_no_result(workspace, monkeypatch):
    dataset = add(workspace, **planted_files(60, 8))[0]
    plain = trained(dataset, "plain", epochs=1)
    cases = [Case(QUESTION, Answer("q1", "", text)) for text in TEXTS[:4]]
    alone = [integrated_gradients(load_grader(plain, 0), [case])[0].weights for case in cases]
    running_out(monkeypatch, 3)
    halved = trained(dataset, "halved", epochs=1)
    assert predictions(halved) == pytest.approx(predictions(plain), abs=1e-3)
    for found, weights in zip(
        integrated_gradients(load_grader(plain, 0), cases), alone, strict=True
    ):
        assert found.weights == pytest.approx(weights, abs=1e-4)
    running_out(monkeypatch, 0)
    with pytest.raises(SagError, match="too little memory"):
        trained(dataset, "none", epochs=1)


@pytest.mark.parametrize(
    "settings", [{}, {"preset": "paper", "learning_rate": 1e-3}, {"grader": "bilstm"}]
)
def test_a_stopped_training_goes_on_from_its_last_epoch_to_the_same_model(
    workspace, tiny_encoder, settings
):
    dataset = add(workspace, **planted_files(60, 8))[0]
    plan = plan_training(dataset, TrainSettings(encoder=tiny_encoder, epochs=3, **settings))
    whole, messages = train(plan, "whole"), []

    def stop_in_the_last_epoch(_, message):
        if message.endswith("epoch 3 of 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(plan, "resumed", Progress(stop_in_the_last_epoch))
    resumed = train(plan, "resumed", Progress(lambda _, message: messages.append(message)))
    assert {message for message in messages if "epoch" in message} == {"epoch 3 of 3"}
    assert predictions(resumed) == predictions(whole)
    assert resumed.record.models[0].curve == whole.record.models[0].curve
    assert not list(resumed.folder.glob("*scratch"))


def test_frozen_layers_run_once_for_all_epochs_and_change_no_result(workspace, monkeypatch):
    dataset, rows = add(workspace, **planted_files(60, 8))[0], []
    run_layer = layers._layer

    def counting(layer, states, *others, **named):
        if not layer.output.dense.weight.requires_grad and torch.is_grad_enabled():
            rows.append(len(states))
        return run_layer(layer, states, *others, **named)

    monkeypatch.setattr(layers, "_layer", counting)
    quick = trained(dataset, "once", epochs=2)
    assert not rows
    monkeypatch.setattr("sag_core.graders.neural.bert_network._MOST_KEPT_BYTES", 0)
    plain = trained(dataset, "each epoch", epochs=2)
    assert rows and predictions(quick) == pytest.approx(predictions(plain), abs=1e-3)


@pytest.mark.parametrize("has_instructions", [True, False])
def test_a_cpu_trains_in_bfloat16_only_if_it_has_the_instructions(
    workspace, monkeypatch, has_instructions
):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_instructions})
    monkeypatch.setitem(devices._FEWEST_FOR_BFLOAT16, "cpu", 0)
    forward, seen = BertNetwork.forward, set()

    def noting(network, batch, vectors=None):
        output = forward(network, batch, vectors)
        seen.add((network.training, output.scores.dtype))
        return output

    monkeypatch.setattr(BertNetwork, "forward", noting)
    run = trained(add(workspace, **planted_files(60, 8))[0], epochs=4, learning_rate=3e-3)
    precision = torch.bfloat16 if has_instructions else torch.float32
    assert seen == {(True, precision), (False, torch.float32)}
    curve = run.record.models[0].curve
    assert curve[-1].dev_error < curve[0].dev_error
