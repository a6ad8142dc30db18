"""Traps that users of similar tools report, where no other test stands in them."""

import asyncio
import tomllib
from contextlib import contextmanager

import pytest
import torch
from conftest import ROOT, run_python
from starlette.responses import Response

from sag_core.access import COOKIE, new_team_pass, owner_tag
from sag_core.doorman import Doorman
from sag_core.explain import integrated
from sag_core.explain.explainer import Explainer
from sag_core.graders.bert_network import BertNetwork
from sag_core.store.runs import get_run
from sag_core.store.visitors import admit_visitor
from sag_core.training.grading import load_grader
from sag_core.ui import exhibits


def grader_and_cases(workspace, name):
    run = get_run(workspace, name)
    return load_grader(run, 0), Explainer(run.dataset, run).cases()[:2]


def test_more_steps_of_integrated_gradients_take_no_larger_passes(planted, monkeypatch):
    grader, cases = grader_and_cases(planted, "bert")
    sizes, forward = [], BertNetwork.forward

    def noting(network, batch, vectors=None):
        sizes.append(len(batch))
        return forward(network, batch, vectors)

    monkeypatch.setattr(BertNetwork, "forward", noting)
    integrated.integrated_gradients(grader, cases)
    usual = max(sizes)
    monkeypatch.setattr(integrated, "is_complete", lambda error, change: False)
    assert integrated.integrated_gradients(grader, cases)[0].detail["steps"] == 192
    assert max(sizes) == usual


def test_on_cuda_an_lstm_is_attributed_without_cudnn_and_without_dropout(planted, monkeypatch):
    grader, cases = grader_and_cases(planted, "bilstm")
    plain, switches = integrated.integrated_gradients(grader, cases), []

    @contextmanager
    def flags(enabled):
        switches.append(enabled)
        yield

    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    monkeypatch.setattr(torch.backends.cudnn, "flags", flags)
    assert integrated.integrated_gradients(grader, cases) == plain
    assert set(switches) == {False}


def test_a_small_edit_to_a_large_download_changes_its_name(monkeypatch):
    names = []
    monkeypatch.setattr(
        exhibits.st, "download_button", lambda _, __, name, **___: names.append(name)
    )
    for middle in (b"a", b"b"):
        exhibits.download("Get", "table.csv", b"x" * 1_500_001 + middle + b"x" * 10**6)
    assert len(set(names)) == 2


def test_the_server_keeps_to_localhost_with_no_statistics_and_no_tracebacks():
    config = tomllib.loads((ROOT / ".streamlit/config.toml").read_text("utf-8"))
    assert config["server"]["address"] == "localhost"
    assert set(config["server"]["allowedHosts"]) == {"localhost", "127.0.0.1", "[::1]"}
    assert config["browser"]["gatherUsageStats"] is False
    assert config["client"]["showErrorDetails"] == "none"


def test_english_is_split_with_none_of_nltks_downloads():
    code = (
        "import nltk; nltk.data.path.clear(); nltk.download = None\n"
        "from sag_core.text import split_text\n"
        "print([word.is_stop for word in split_text('The cell', 'en').words])"
    )
    assert run_python(code).strip() == "[True, False]"


def status_of(method, path, secret, owner="", length=10):
    async def app(scope, receive, send):
        name = f'attachment; filename="a-{owner_tag(owner)}.csv"'
        await Response(b"data", headers={"content-disposition": name})(scope, receive, send)

    async def send(message):
        sent.append(message)

    headers = [(b"cookie", f"{COOKIE}={secret}".encode()), (b"content-length", b"%d" % length)]
    sent, scope = [], {"type": "http", "method": method, "path": path, "headers": headers}
    asyncio.run(Doorman(app)(scope, None, send))
    assert (sent[0]["status"] == 200) == (sent[1]["body"] == b"data")
    return sent[0]["status"]


@pytest.mark.parametrize("mode", ["team", "demo"])
def test_downloads_and_uploads_are_guarded_though_they_run_no_page(workspace, monkeypatch, mode):
    monkeypatch.setenv("SAG_MODE", mode)
    monkeypatch.setenv("SAG_QUOTA_UPLOAD_MEGABYTES", "6")
    own, other = (
        new_team_pass() if mode == "team" else admit_visitor(workspace.home)[0] for _ in "ab"
    )
    assert [status_of("GET", "/media/x", secret, own) for secret in (own, other, "", own[:-1])] == [
        200,
        404,
        403,
        403,
    ]
    assert status_of("GET", "/static/media/icons.woff2", "") == 200
    upload = "PUT", "/_stcore/upload_file/session/file"
    assert [status_of(*upload, secret) for secret in (own, "")] == [200, 403]
    if mode == "demo":
        assert [status_of(*upload, own, length=n * 10**6) for n in (6, 4, 4)] == [403, 200, 403]
