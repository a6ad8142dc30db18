"""Runs whose grader quotes: their justification, their shares, and the deletion test."""

import json
import sys
from dataclasses import replace
from html import unescape
from statistics import fmean

import pandas as pd
import pytest
from conftest import add
from test_pages import opened

import sag_core as sag
from sag_core.analysis import quote_deletion
from sag_core.analysis.alignment import Alignment
from sag_core.analysis.items import evaluate_items
from sag_core.analysis.quote_deletion import QuoteDeletion, other_words
from sag_core.classroom.proposals import Proposal
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.records import Answer, CallCost, Prediction, Question
from sag_core.results.alignment import AlignmentResults
from sag_core.training.calls import CallsNotAllowedError, allow_calls
from sag_core.views.grading import reasons_html

ANSWERS = """answer_id,text,score
1,Water moves by osmossis through pores.,2
2,Salt stays outside.,1
3,Cells burst.,0
"""
HOSTILE = '<img src=x onerror=alert(1)> **bold** "<b>salt leaves</b>"'
OUTPUTS = pd.DataFrame(
    {
        "answer_id": ["1", "2", "3"],
        "predicted": [2, 1, 0],
        "rationale": [
            'It says "moves by osmosis," which is "down a gradient".',
            HOSTILE,
            "It says that cells burst.",
        ],
        "quotes": ["Moves by osmosis|pores", "", ""],
    }
)


@pytest.fixture(autouse=True)
def keep_main_module(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it


@pytest.fixture
def run(workspace):
    marks = [("1", 0, 23), ("2", 0, 4), ("3", 0, 5)]
    lines = [
        json.dumps({"answer_id": name, "annotator": "a", "spans": [{"start": start, "end": end}]})
        for name, start, end in marks
    ]
    add(workspace, a_csv=ANSWERS, r_csv="keyphrase\ndown a gradient\n", h_jsonl="\n".join(lines))
    return sag.open_dataset("d").attach("theirs", predictions=OUTPUTS)


def test_the_quoted_words_are_the_justification(run):
    records = run.explain("justification", matcher="levenshtein", as_records=True)
    assert [[word["weight"] for word in record["words"]] for record in records] == [
        [0, 1, 1, 1, 0, 1, 0],
        [0, 0, 0, 0],
        [0, 0, 0],
    ]
    assert records[0]["quotations"] == [
        {"text": "moves by osmosis,", "origin": "answer", "spans": [{"start": 6, "end": 23}]},
        {"text": "down a gradient", "origin": "rubric", "spans": []},
        {"text": "pores", "origin": "answer", "spans": [{"start": 32, "end": 37}]},
    ]


def test_an_answer_with_no_quotation_counts_as_nothing_selected(run):
    explainer = Explainer(run.stored.dataset, run.stored)
    alignment = Alignment(explainer)
    summary = alignment.summary(["justification"])
    # Marked are water, moves and osmossis; quoted are moves, osmossis and pores.
    assert summary[0].measures["jaccard"].value == pytest.approx((2 / 4 + 0 + 0) / 3)
    caption = AlignmentResults(alignment, ["justification"]).exhibit("methods").caption
    assert "in 2 pairs, where Justification scores 0. On the rest, its Jaccard is 0.500" in caption
    [whole] = evaluate_items(explainer, include_zero=True)
    assert (whole.precision.value, whole.recall.value) == (3 / 4, 3 / 6)


def test_the_run_reports_the_share_that_is_not_in_the_answer(run):
    frame = run.quotations()
    assert list(frame["origin"]) == ["answer", "rubric", "answer", "nowhere"]
    found = run.quotation_results().as_json()
    assert found["not_in_answer"] == frame.attrs["not_in_answer"] == 0.5
    # A resample holds only the first answer's quotations, only the second's, or both.
    assert found["not_in_answer_ci"] == pytest.approx([1 / 3, 1])
    assert [found[f"answers{own}"] for own in ("", "_quoting", "_highlighted")] == [3, 2, 1]
    with pytest.raises(SagError, match="scores no new text"):
        run.quotation_results(deletion=True)
    silent = sag.open_dataset("d").attach("silent", predictions=OUTPUTS[["answer_id", "predicted"]])
    with pytest.raises(SagError, match="gives no rationales and no quotes"):
        silent.quotations()


def test_the_rationale_is_shown_as_text_with_each_quotations_origin(run):
    first, second, third = (run.compare(name, "justification").to_html() for name in "123")
    assert 'gradient</mark>&quot;<wbr><small class="sag-origin rubric">from the rubric' in first
    assert first.count("<li>") == 1 and "not in the answer</small>" not in first
    assert "<img" not in second and "<b>salt" not in second and "not in the answer<" in second
    assert "<img src=x onerror=alert(1)> **bold**" in unescape(second)
    assert "It quotes nothing of the answer." in third


def test_a_proposal_is_highlighted_by_its_quotes():
    answer = Answer("q", "1", "It is osmosis.")
    proposal = Proposal(Prediction(1, 1, rationale="Right.", quotes=("osmosis",)))
    html = reasons_html(Case(Question("q"), answer), proposal, None, None)
    assert html.count('data-tip="quoted"') == 1 and 'data-tip="quoted">osmosis<' in html
    assert "Right." in html


def planted(workspace, quote):
    """A grader that gives 2 points for "osmosis" alone, and quotes what it is told to."""
    texts = [f"Clearly water crosses {n} walls by osmosis every day" for n in range(20)]
    texts += ["Clearly osmosis", "Clearly it is the salt that does it"]
    rows = "".join(f"{n},{text},{2 * ('osmosis' in text)}\n" for n, text in enumerate(texts))
    add(workspace, a_csv=f"answer_id,text,score\n{rows}")

    def grader(texts):
        return [{"predicted": 2 * ("osmosis" in text), "quotes": quote} for text in texts]

    run = sag.open_dataset("d").attach("planted", function=grader).stored
    return run, Explainer(run.dataset, run).cases()


def test_deleting_the_true_reason_lowers_the_score_and_other_words_do_not(workspace):
    run, _ = planted(workspace, "Clearly|osmosis")
    results = sag.Run(run).quotation_results(deletion=True)
    found = results.as_json()["deletion"]
    assert (found["n"], found["fall_without_quoted"], found["fall_without_others"]) == (20, 2, 0)
    assert found["difference_ci"] == [2, 2]
    assert found["left_out"] == {
        "over half of the answer is quoted": 1,
        "the score is the lowest already": 1,
    }
    assert results.table("deletion").attrs["caption"].startswith("Yes")


def test_a_false_reason_fails_the_deletion_test(workspace):
    run, cases = planted(workspace, "water crosses")
    (test := QuoteDeletion(run, cases)).compute()
    result = test.result()
    draws = [other_words(case, frozenset({1, 2})) for case in cases[:20]]
    expected = fmean(fmean(2 * (6 in words) for words in own) for own in draws)
    assert (result.quoted.value, result.difference.value) == (0, pytest.approx(-expected))
    assert sag.Run(run).quotation_results().table("deletion").attrs["caption"].startswith("No:")


def test_the_other_words_are_as_many_and_each_is_as_likely():
    quoted, text = frozenset({2, 3, 7}), "a b c d e f g h i j k l m."
    cases = [Case(Question("q"), Answer("q", str(n), text)) for n in range(400)]
    draws = [words for case in cases for words in other_words(case, quoted)]
    assert {len(words) for words in draws} == {3}
    shares = {word: fmean(word in words for words in draws) for word in range(14)}
    assert [word for word, share in shares.items() if not share] == [2, 3, 7, 13]
    assert all(share == pytest.approx(0.3, abs=0.05) for share in shares.values() if share)


def test_paid_calls_are_asked_for_first_and_a_missing_score_is_tried_again(workspace, monkeypatch):
    free, cases = planted(workspace, "osmosis")
    run = replace(free, record=replace(free.record, call_cost=CallCost("A cent each.")))
    test, scored = QuoteDeletion(run, cases), []
    grader = quote_deletion.load_grader(free, 0)

    def refuses_one(texts):
        scored.extend(texts)
        return [None if " 7 " in text else 2 * ("osmosis" in text) for text in texts]

    monkeypatch.setattr(quote_deletion, "load_grader", lambda *_: type(grader)(refuses_one))
    with pytest.raises(CallsNotAllowedError) as refusal:
        test.compute()
    assert not scored
    with allow_calls(refusal.value.calls):
        test.compute()
    assert len(scored) == refusal.value.calls
    assert test.result().left_out["the grader gave no score"] == len(test.pending()) == 1
    assert 2 <= test.calls() <= 4


def test_compare_opens_a_quoted_answer_with_its_rationale(run):
    assert any("from the rubric" in own.proto.body for own in opened("compare").get("html"))
