"""Which answers and methods a figure may count, and what Compare says of the others."""

import json

import pandas as pd
import pytest
from conftest import add, planted_files, trained
from test_pages import click, html, keep_main_module, opened  # noqa: F401

import sag_core
from sag_core.analysis.available_methods import is_computed_from
from sag_core.errors import SagError
from sag_core.store.results.runs import get_run

EDIT = "Edit the answer, and see the score and highlights change"


def captions(test):
    return " ".join(caption.value for caption in test.caption).replace("\\", "")


@pytest.fixture
def dataset(workspace):
    return add(workspace, **planted_files(30, 10))[0]


@pytest.fixture
def with_training_question(dataset):
    """The question `old` has only training answers, so a model of its own cross-validates it."""
    files = planted_files(20, 0, "old")
    files["answers_csv"] = "\n".join(
        line + "train" * line.endswith(",") for line in files["answers_csv"].splitlines()
    )
    dataset, _ = add(dataset.workspace, **files)
    for seed in (0, 1):
        trained(dataset, f"seed {seed}", grader="rubric-ridge", matcher="levenshtein", seed=seed)
    return sag_core.open_run("seed 0")


def test_a_training_only_question_is_in_no_overall_figure(with_training_question):
    run = with_training_question
    assert run.predictions().groupby("training_only").size().to_dict() == {False: 10, True: 20}
    aligned = run.align("justification")
    assert (aligned.attrs["answers"], aligned.n[0]) == (10, 15)  # p2 marks ten, and p1 five
    assert aligned.attrs["provenance"]["left_out"] == "question old, with only training answers"
    assert run.align("rubric", question_id=["q1", "old"]).attrs["answers"] == 10

    contrasts = run.versus("seed 1").as_json()["contrasts"]
    counts = {contrast["measure"]: contrast["n"] for contrast in contrasts}
    assert (counts["QWK"], counts["Jaccard, Justification"]) == (10, 15)


def test_a_training_only_question_that_is_asked_for_is_named_as_one(with_training_question):
    source = with_training_question.align("rubric", question_id="old").attrs["provenance"]
    assert source["answers"] == "20 held-out training answers"
    with_training_question.compare("a1", question_id="old")
    test = opened("compare", run="seed 0", question="old", answer="a1")
    assert "This question has only training answers" in captions(test)


@pytest.mark.parametrize("grader", ["span-rule", "rubric-ridge"])
def test_no_method_is_scored_against_the_cues_that_it_is_computed_from(dataset, sag, grader):
    trained(dataset, grader=grader, matcher="levenshtein")
    printed = json.loads(sag("align", "run", "--reference", "rubric", "--json"))
    assert [row["method"] for row in printed["methods"]] == ["occlusion", "random", "all-words"]
    assert printed["computed_from_reference"] == ["justification", "rubric", "evidence"]

    results = sag_core.open_run("run").alignment_results("evidence", reference="rubric")
    assert not [name for name in results.names if name.endswith(":evidence")]
    assert results.table("methods").attrs["caption"].endswith("the rubric's cues: Evidence.")
    against_people = json.loads(sag("align", "run", "--json"))
    assert {"justification", "evidence"} < {row["method"] for row in against_people["methods"]}


def test_a_networks_justification_is_not_computed_from_the_cues(planted):
    assert not is_computed_from("justification", "rubric", get_run(planted, "bilstm"))
    assert is_computed_from("justification", "rubric", get_run(planted, "rule"))
    assert is_computed_from("ideas", "rubric", None)


def test_compare_gives_such_a_row_no_jaccard(workspace):
    files = planted_files(30, 10)
    del files["highlights_jsonl"]
    trained(add(workspace, **files)[0], grader="regexp-rule")
    comparison = sag_core.open_run("run").compare("a1", ["occlusion", "justification", "evidence"])
    assert comparison.table().jaccard.isna().tolist() == [False, True, True]
    assert "since computed from the rubric's cues: Justification, Evidence." in repr(comparison)


def test_a_test_answer_with_no_score_is_listed_as_one(dataset):
    outputs = pd.DataFrame({"answer_id": ["a0", "a2"], "predicted": 0})
    run = sag_core.open_dataset("d").attach("theirs", predictions=outputs)
    test = opened("compare", answer="a1")
    listed = list(test.radio(key="answer_list").proto.captions)
    assert listed[2].startswith("a1 ") and "no score" in listed[2]
    assert "3 of 10" in captions(test) and "not a test answer" not in " ".join(listed)
    assert "The grader gave this answer no score." in captions(test)
    assert "Predicted: no score" in repr(run.compare("a1"))
    why = run.align("rubric", annotator="p1", quality="high").jaccard_undefined[0]
    assert why == "the grader gave no score to the test answers with people's highlights"


@pytest.mark.parametrize("search", ["", "snow"])
def test_a_link_to_a_missing_answer_says_so(dataset, search):
    test = opened("compare", {"search": search}, answer="gone")
    assert "The link names the answer “gone”, which is not here" in test.warning[0].value.replace(
        "\\", ""
    )
    assert not opened("compare", answer="a29").warning


def test_what_if_shows_a_failure_and_calls_again_only_on_a_click(dataset, monkeypatch):
    def fail(*arguments):
        calls.append(arguments)
        raise SagError("The grader gave this edit no score. The server is down.")

    calls = []
    trained(dataset, grader="regexp-rule")
    sag_core.open_run("run").compare("a0")
    test = opened("compare", answer="a0")
    box = next(area for area in test.text_area if area.label == EDIT)
    with monkeypatch.context() as patch:
        patch.setattr("sag_core.ui.compare.what_if.what_if", fail)
        box.input("osmosis")
        click(test, "Grade the edit")
        test.run()
    assert "The server is down" in test.error[0].value and ">After<" not in html(test)
    assert len(calls) == 1

    click(test, "Grade the edit")
    assert not test.error and "After</span><b>2</b>" in html(test)
    test.text_area(key=box.key).input("salt").run()
    assert ">After<" not in html(test)
