"""Writes from pages that must fail cleanly, and leave a way forward."""

from dataclasses import replace

import pytest
from conftest import add, current, score
from test_pages import click, keep_main_module, opened  # noqa: F401

from sag_core.classroom.gradebook import Gradebook
from sag_core.errors import DiskError, DownloadError
from sag_core.hosting.passes import end_pass, new_pass
from sag_core.progress import SILENT
from sag_core.rubric import matchers
from sag_core.store.datasets import list_datasets, load_answers, load_questions
from sag_core.store.editing.question_edits import save_rubric
from sag_core.ui.grade import steps

CLASS = {
    "a_csv": "question_id,answer_id,text\nq,1,vapour condenses\nq,2,it rains\n",
    "q_csv": "question_id,max_score\nq,1\n",
    "r_csv": "question_id,keyphrase\nq,condenses\n",
}


@pytest.mark.parametrize(("is_signed_out", "saved"), [(False, ["class"]), (True, [])])
def test_only_a_signed_in_tab_saves_an_upload(workspace, monkeypatch, is_signed_out, saved):
    monkeypatch.setenv("SAG_MODE", "team")
    secret = new_pass()
    page = opened("data", {"secret": secret})
    page.file_uploader[0].upload("class.csv", CLASS["a_csv"].encode()).run()
    if is_signed_out:
        end_pass(secret)
    click(page, "Save")
    assert [dataset.name for dataset in list_datasets(workspace)] == saved


def test_undo_acts_once_on_its_step_and_can_be_retried_after_a_full_disk(workspace, monkeypatch):
    dataset, _ = add(workspace, **CLASS)
    history = [score(dataset, "1", 1), score(dataset, "2", 0)]
    last = history[-1]

    def full_disk(*_):
        raise DiskError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(steps, "undo_scores", full_disk)
        with pytest.raises(DiskError):
            steps.undo_step(dataset, history, last)
    steps.undo_step(dataset, history, last)
    steps.undo_step(dataset, history, last)
    assert [answer.score for answer in load_answers(dataset)] == [1, None]


def test_a_rule_whose_matcher_cannot_be_had_does_not_become_the_grader(workspace, monkeypatch):
    def offline(name, **_):
        raise DownloadError(name)

    def choose_matcher(name):
        stored = load_questions(current(dataset))["q"]
        save_rubric(current(dataset), stored, replace(stored, matcher=name))

    monkeypatch.setattr(matchers, "find_encoder", offline)
    monkeypatch.setattr(matchers, "_BY_ENCODER", {})
    dataset, _ = add(workspace, **CLASS)
    choose_matcher("semantic")
    book = Gradebook(current(dataset))
    rule = book.proposers("q")["rule"]
    assert book.preview(rule) is None
    with pytest.raises(DownloadError):
        rule.prepare(SILENT)
    choose_matcher("levenshtein")
    book = Gradebook(current(dataset))
    book.apply(book.preview(book.proposers("q")["rule"]))
    review = book.review("q")
    assert [review.shown_score(answer) for answer in review.answers] == [1, 0]
