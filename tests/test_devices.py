"""Which device is chosen, what happens when its memory runs out, and that no code is fetched."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import ROOT, add, planted_files, trained

from sag_core.errors import SagError
from sag_core.graders.neural import devices
from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.graders.neural.memory import PassBudget
from sag_core.graders.neural.pretrained import load_model
from sag_core.graders.reference.networks import Network
from sag_core.store.results.runs import load_graded

CURRENT_BUILD = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CAPABILITIES = {"GTX 1080": (6, 1), "V100": (7, 0), "T4": (7, 5), "L4": (8, 9), "future": (13, 0)}


def out_of_memory():
    return torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")


def with_gpus(monkeypatch, names, wanted="auto", mps=False):
    monkeypatch.setenv("SAG_DEVICE", wanted)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    for name, function in {
        "is_available": lambda: bool(names),
        "device_count": lambda: len(names),
        "get_arch_list": lambda: CURRENT_BUILD,
        "get_device_name": lambda device: names[device.index or 0],
        "get_device_capability": lambda device: CAPABILITIES[names[device.index or 0]],
    }.items():
        monkeypatch.setattr(torch.cuda, name, function)


def values(run):
    return [graded.prediction.value for graded in load_graded(run)]


def test_every_neural_grader_trains_and_is_explained_on_another_device(tmp_path):
    command = [sys.executable, "-m", "pytest", "-n0", "-q", f"--basetemp={tmp_path / 'inner'}"]
    done = subprocess.run(
        [*command, "tests/on_device.py"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-8000:]


@pytest.mark.parametrize(
    ("gpus", "wanted", "mps", "chosen"),
    [
        ([], "auto", False, "cpu"),
        ([], "auto", True, "mps"),
        (["T4"], "auto", False, "cuda:0"),
        (["L4"], "auto", False, "cuda:0"),
        (["future"], "auto", False, "cuda:0"),
        (["V100", "T4"], "auto", False, "cuda:1"),
        (["T4"], "cpu", True, "cpu"),
        (["T4", "L4"], "cuda:1", False, "cuda:1"),
        (["V100"], "cpu", False, "cpu"),
    ],
)
def test_the_device_is_chosen(monkeypatch, gpus, wanted, mps, chosen):
    with_gpus(monkeypatch, gpus, wanted, mps)
    assert str(devices.best_device()) == chosen
    assert devices.device_notes() == ()


@pytest.mark.parametrize("gpu", ["GTX 1080", "V100"])
def test_a_gpu_that_torch_has_no_code_for_is_named_and_the_cpu_used(monkeypatch, caplog, gpu):
    with_gpus(monkeypatch, [gpu])
    assert [devices.best_device().type for _ in range(2)] == ["cpu", "cpu"]
    [note] = devices.device_notes()
    assert note.startswith("The CPU is used") and gpu in note
    assert caplog.messages == [note]


def test_a_run_records_why_the_cpu_was_used(workspace, monkeypatch):
    monkeypatch.setattr(devices, "device_notes", lambda: ("The CPU is used, because…",))
    run = trained(add(workspace, **planted_files(24, 4))[0], epochs=1)
    assert "The CPU is used, because…" in run.record.models[0].notes


@pytest.mark.parametrize(
    ("gpus", "wanted", "cause"),
    [
        ([], "cuda", "no CUDA GPU"),
        ([], "mps", "no Apple GPU"),
        (["T4"], "cuda:1", "the last CUDA GPU here is cuda:0"),
        (["V100"], "cuda", r"no code for the V100 \(compute capability 7.0\)"),
    ],
)
def test_a_device_that_was_asked_for_is_used_or_refused(monkeypatch, gpus, wanted, cause):
    with_gpus(monkeypatch, gpus, wanted)
    with pytest.raises(SagError, match=f"SAG_DEVICE is {wanted}, but .*{cause}"):
        devices.best_device()


def test_a_loaded_model_fetches_no_compiled_layers(tiny_encoder):
    assert load_model("AutoModel", tiny_encoder)[0].train().use_kernels is False


@pytest.mark.parametrize(("device", "most"), [("mps", 1), ("cpu", 2)])
def test_threads_take_turns_on_apples_gpu_alone(device, most):
    both, inside, counts = threading.Barrier(2), [], []

    def work():
        inside.append(1)
        time.sleep(0.3)
        counts.append(len(inside))
        inside.pop()

    def attempt(_):
        both.wait()
        PassBudget().attempt(work, torch.device(device))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(attempt, range(2)))
    assert max(counts) == most


def test_moving_a_model_is_tried_again_and_then_refused_with_its_size(monkeypatch):
    layer, failures = torch.nn.Linear(1000, 1000), [out_of_memory()]

    def move(device):
        if failures:
            raise failures.pop()
        return layer

    monkeypatch.setattr(layer, "to", move)
    assert devices.to_device(layer) is layer
    failures += [out_of_memory(), out_of_memory()]
    with pytest.raises(SagError, match=r"a model of 4 MB.*SAG_DEVICE=cpu"):
        devices.to_device(layer)


def test_an_optimisers_step_that_runs_out_of_memory_is_repeated(workspace, monkeypatch):
    dataset = add(workspace, **planted_files(40, 8))[0]
    plain, step, calls = trained(dataset, "plain", epochs=1), torch.optim.AdamW.step, []

    def failing_first(optimizer):
        calls.append(len(optimizer.state))
        if len(calls) == 1:
            raise out_of_memory()
        step(optimizer)

    monkeypatch.setattr(torch.optim.AdamW, "step", failing_first)
    assert values(trained(dataset, "again", epochs=1)) == pytest.approx(values(plain), abs=1e-3)
    assert calls[0] == calls[-1] > 0  # no step has to allocate the optimiser's state


def test_tuning_an_ensembles_encoder_needs_no_pass_of_many_answers(workspace, monkeypatch):
    piece_states = BertNetwork.piece_states

    def limited(network, batch, vectors=None):
        if len(batch) > 3:
            raise out_of_memory()
        return piece_states(network, batch, vectors)

    monkeypatch.setattr(BertNetwork, "piece_states", limited)
    monkeypatch.setattr("trainers.ensemble._TUNED_FROM", 20)
    monkeypatch.setattr("trainers.common.tuning.has_learnt", lambda *_: True)
    run = trained(add(workspace, **planted_files(32, 4))[0], grader="ensemble")
    assert "weight of tuned encoder" in run.record.models[0].chosen


def test_the_reference_grader_reads_fewer_texts_at_once_when_memory_runs_out(
    tiny_encoder, monkeypatch
):
    network, texts = Network(tiny_encoder), [("salt leaf " * count,) for count in range(1, 9)]
    [(positions, wanted)], vectors = network.batches(texts), network.vectors

    def limited(encoded):
        if len(encoded["input_ids"]) > 2:
            raise out_of_memory()
        return vectors(encoded)

    monkeypatch.setattr(network, "vectors", limited)
    found = {i: row for batch in network.batches(texts) for i, row in zip(*batch, strict=True)}
    assert np.array([found[i] for i in positions]) == pytest.approx(wanted, abs=2e-3)


def test_a_lack_of_memory_that_no_smaller_pass_mends_does_not_slow_later_ones():
    budget, cpu = PassBudget(), torch.device("cpu")
    usual = budget.tokens(cpu)

    def work():
        raise out_of_memory()

    with pytest.raises(SagError, match="too little memory for even one answer"):
        budget.attempt(work, cpu)
    assert budget.tokens(cpu) == usual
