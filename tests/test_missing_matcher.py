"""While a matcher's model is missing, no other matcher grades or drafts feedback in its place."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from test_pages import html, opened
from test_plugins import do_jobs

import sag_core
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.hand_back.graded_class import GradedClass
from sag_core.errors import DownloadError
from sag_core.progress import SILENT
from sag_core.rubric import matchers
from sag_core.store.jobs import list_jobs

TEXTS = ["The pump never uses energy", "The pump uses energy"]


@pytest.fixture
def hub(workspace, monkeypatch):
    """A machine that has no encoder until it downloads one, which works only while `is_online`."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    state, find = {"is_online": True, "is_cached": False}, matchers.find_encoder

    def find_encoder(name, *, download):
        state["is_cached"] |= download and state["is_online"]
        if not state["is_cached"]:
            raise DownloadError(name)
        return find(name, download=False)

    monkeypatch.setattr(matchers, "find_encoder", find_encoder)
    monkeypatch.setattr(matchers, "_BY_ENCODER", {})
    return state


@pytest.fixture
def data(hub):
    answers = pd.DataFrame({"answer_id": ["a", "b"], "text": TEXTS})
    question = pd.DataFrame({"question_id": ["q1"], "max_score": 2})
    rubric = pd.DataFrame({"keyphrase": ["uses energy"], "item": ["Energy"], "points": [2]})
    return sag_core.load(answers, question, rubric, name="quiz")


def proposed(review):
    predictions = (review.proposal(answer).prediction for answer in review.answers)
    return [prediction and prediction.score for prediction in predictions]


def test_looking_for_a_model_on_this_machine_opens_no_connection(tmp_path):
    program = """
import sys

def refuse(event, arguments):
    if event == "socket.getaddrinfo":
        print(arguments[0])
        raise OSError

sys.addaudithook(refuse)
from sag_core.explain.cues import usable_matcher
print(usable_matcher("en", download=False).name)
"""
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "SAG_"))}
    variables["HF_HOME"] = str(tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True)
    assert printed == "levenshtein\n"


def test_nothing_is_proposed_until_the_model_is_there(data, hub):
    hub["is_online"] = False
    book = Gradebook(data.stored)
    assert proposed(book.review("q1")) == [None, None]
    rule = book.proposers("q1")["rule"]
    assert book.preview(rule) is None
    for call in (data.marking().queue, lambda: rule.prepare(SILENT)):
        with pytest.raises(DownloadError):
            call()
    hub["is_online"] = True
    rule.prepare(SILENT)
    preview = book.preview(rule)
    assert rule.record.question.matcher == "semantic" and proposed(preview.after) == [0, 2]


def test_the_page_downloads_in_a_job_for_a_late_answer(data, hub):
    book = Gradebook(data.stored)
    rule = book.proposers("q1")["rule"]
    rule.prepare(SILENT)
    book.apply(book.preview(rule))
    hub["is_cached"] = False
    matchers._BY_ENCODER.clear()
    late = pd.DataFrame({"answer_id": ["c"], "text": ["It never uses energy"]})
    sag_core.load(late, name="quiz")
    assert "1 with no proposal" in html(opened("grade")) and not hub["is_cached"]
    assert [job.title for job in list_jobs(data.stored)] == ["Downloading the matcher's model"]
    assert not do_jobs(data.stored)
    assert proposed(Gradebook(data.stored).review("q1")) == [0, 2, 0]


def test_feedback_credits_no_idea_by_spelling(hub):
    answers = pd.DataFrame({"text": TEXTS[:1], "score": [1]})
    question = pd.DataFrame({"question_id": ["q1"], "max_score": 2})
    rubric = pd.DataFrame({"keyphrase": ["uses energy", "membrane"]})
    dataset = sag_core.load(answers, question, rubric, name="quiz").stored
    review = Gradebook(dataset).review("q1")
    graded = GradedClass(dataset, {"q1": review})
    assert graded.feedback(review.answers[0]).lines == ()
    assert graded.feedback(review.answers[0]).model_answer == "– uses energy\n– membrane"
