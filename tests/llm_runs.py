"""Fixtures and helpers that make and use runs of the LLM grader, on a stand-in server."""

import sys

import pytest
from conftest import add, planted_files
from stand_in_llm import stand_in

import sag_core
from sag_core.records import Answer
from sag_core.store.results.runs import get_run
from sag_core.store.workspace import open_workspace
from sag_core.training.calls import allow_calls
from sag_core.training.grading import grade

KEY = "sk-9f8e7d6c5b4a39281706"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("SAG_LLM_KEY", KEY)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it
    monkeypatch.setattr("sag_core.graders.external.llm.server.PAUSES", (0, 0))
    with stand_in() as started:
        yield started


@pytest.fixture
def dataset(workspace):
    """4 test answers, and 15 of the others calibrate."""
    return add(workspace, **planted_files(24, 4))[0]


def llm_run(server, name="llm", data="d", **options):
    options = {"endpoint": server.url, "model": "m", "confidence": False} | options
    with allow_calls(1000):
        sag_core.open_dataset(data).train("llm", name=name, **options)
    return get_run(open_workspace(), name)


def graded(run, *texts):
    with allow_calls(len(texts)):
        return grade(run, [Answer("q1", f"new{n}", text) for n, text in enumerate(texts)])
