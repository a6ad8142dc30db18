"""Traps that users of similar tools report, where no other test stands in them."""

import tomllib
from unittest.mock import Mock

import torch
from conftest import ROOT

from sag_core.explain import integrated
from sag_core.explain.explainer import Explainer
from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.store.results.runs import get_run
from sag_core.training.grading import load_grader
from sag_core.ui.common import downloads


def grader_and_cases(workspace, name):
    run = get_run(workspace, name)
    return load_grader(run, 0), Explainer(run.dataset, run).cases()[:2]


def test_more_steps_of_integrated_gradients_take_no_larger_passes(planted, monkeypatch):
    grader, cases = grader_and_cases(planted, "bert")
    sizes, forward = [], BertNetwork.forward

    def noting(network, batch, vectors=None):
        sizes.append(sum(encoded.size for encoded in batch))
        return forward(network, batch, vectors)

    monkeypatch.setattr(BertNetwork, "forward", noting)
    monkeypatch.setattr(grader.network.budget, "tokens", lambda _: 200)
    monkeypatch.setattr(integrated, "is_complete", lambda error, change: False)
    assert integrated.integrated_gradients(grader, cases)[0].detail["steps"] > 280
    assert 100 < max(sizes) <= 200


def test_an_lstm_is_attributed_in_the_mode_that_cudnn_needs_and_without_dropout(planted):
    grader, cases = grader_and_cases(planted, "bilstm")
    modes = {(type(module), module.training) for module in grader.network.modules()}
    assert {kind for kind, is_training in modes if is_training} == {torch.nn.LSTM}
    assert (torch.nn.LSTM, False) not in modes
    first, again = (integrated.integrated_gradients(grader, cases) for _ in range(2))
    assert first == again


def test_a_small_edit_to_a_large_download_changes_its_name(monkeypatch):
    monkeypatch.setattr(downloads, "st", streamlit := Mock())
    for middle in (b"a", b"b"):
        downloads.download("Get", "table.csv", b"x" * 1_500_001 + middle + b"x" * 10**6)
    assert len({call.args[2] for call in streamlit.download_button.call_args_list}) == 2


def test_the_server_keeps_to_localhost_with_no_statistics_and_no_tracebacks():
    config = tomllib.loads((ROOT / ".streamlit/config.toml").read_text("utf-8"))
    assert config["server"]["address"] == "localhost"
    assert set(config["server"]["allowedHosts"]) == {"localhost", "127.0.0.1", "[::1]"}
    assert config["browser"]["gatherUsageStats"] is False
    assert config["client"]["showErrorDetails"] == "none"
