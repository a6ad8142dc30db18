"""What the pages say of a class's marking: corrected proposals, failed calls, and being done."""

import pandas as pd
from test_marking import TRUTH, data, finals, mark_next  # noqa: F401
from test_pages import click, html, opened
from test_plugins import do_jobs

import sag_core
from sag_core.classroom import proposals
from sag_core.classroom.gradebook import Gradebook
from sag_core.records import NoScore, Prediction
from sag_core.views.marking import track_record


def said(page):
    return " ".join(text.value for text in page.markdown)


def test_every_corrected_proposal_is_counted_as_it_was_shown(data):  # noqa: F811
    marking = data.marking()
    for turn in range(17):
        first = marking.queue().dropna(subset="proposed").iloc[0]
        marking.mark(first.answer_id, first.proposed if turn % 2 else (first.proposed + 1) % 3)
    expected = "Your mark differed from **9 of the 17 proposals** that you checked."
    assert expected in said(opened("grade", {"grade_section": "How many must I check?"}))
    assert finals(data).count(-1) == len(TRUTH) - 17
    for step in (marking.accept, marking.reopen):
        step()
        assert track_record(Gradebook(data.stored).review("q1")) == expected
    marking.mark(first.answer_id, None)
    assert "8 of the 16" in track_record(Gradebook(data.stored).review("q1"))
    assert finals(data).count(-1) == len(TRUTH) - 16


def test_the_overview_counts_accepted_scores(data):  # noqa: F811
    mark_next(data.marking(), 9)
    assert "Some answers have no score yet" in said(opened(""))
    data.marking().accept()
    page = opened("")
    assert "Every answer has its final score" in said(page) and "24 graded" in html(page)


def test_undo_after_accept_reopens_just_those_scores_and_keeps_the_marks(data):  # noqa: F811
    mark_next(data.marking(), 9)
    data.marking().accept()
    before = finals(data)
    late = ["It diffuses into the root cell.", "The leaf wall is green."]
    sag_core.load(pd.DataFrame({"answer_id": ["x", "y"], "text": late}), name="quiz")
    data.marking().queue()
    page = opened("grade")
    for label in ("Give 1", "Make them final"):
        click(page, label)
    assert -1 not in finals(data)
    click(page, "Undo accepting")
    assert finals(data)[:-2] == before and sorted(finals(data)[-2:]) == [-1, 1]
    click(page, "Undo")
    assert finals(data) == [*before, -1, -1]


def test_answers_that_a_run_failed_on_can_be_asked_for_again(data, monkeypatch):  # noqa: F811
    failing = {"The cell is green.", "The wall is green."}

    def grade(run, answers, progress):
        down = NoScore("The server is down.")
        return [down if a.text in failing else Prediction(2, 2) for a in answers]

    sag_core.load(rubric=pd.DataFrame({"keyphrase": ["osmosis"], "points": [2]}), name="quiz")
    data.train("regexp-rule")
    monkeypatch.setattr(proposals, "grade", grade)
    assert data.marking().queue().proposed.isna().sum() == 2
    page = opened("grade")
    assert "no score for 2 of 24 unmarked answers\\. The server is down" in page.error[0].value
    failing.pop()
    data.marking().retry()
    assert data.marking().queue().proposed.isna().sum() == 1
    failing.pop()
    click(opened("grade"), "Try 1 answer again")
    assert not do_jobs(data.stored)
    assert data.marking().queue().proposed.notna().all()
