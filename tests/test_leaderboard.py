"""Any number of graders against each other and the raters, checked with scikit-learn."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import cohen_kappa_score
from test_attaching_pages import said
from test_pages import html, keep_main_module, opened  # noqa: F401  (a fixture)

import sag_core
from sag_core.errors import SagError

RATERS = ["rater:1", "rater:2", "rater:3"]


def kappa(first, second):
    known = first.notna() & second.notna()
    return cohen_kappa_score(first[known], second[known], weights="quadratic")


def among_raters(answers):
    return np.mean([kappa(answers[a], answers[b]) for a, b in combinations(RATERS, 2)])


def test_fifteen_llms_and_three_people(workspace, public_data, sag):
    folder = public_data / "khan"
    sag("import", "khan", folder / "answers.csv", folder / "questions.csv")
    sag("attach", "khan", "--name", "R", "--predictions", folder / "predictions.csv")
    found = json.loads(sag("versus", "--dataset", "khan", "--json"))

    answers = pd.read_csv(folder / "answers.csv", index_col="answer_id").sort_index()
    outputs = pd.read_csv(folder / "predictions.csv")
    given = outputs.pivot(index="answer_id", columns="grader", values="predicted").add_prefix("R ")
    assert found["raters"]["qwk"] == pytest.approx(among_raters(answers))
    qwks = given.apply(kappa, args=(answers.score,)).sort_values(ascending=False)
    assert [grader["run"] for grader in found["graders"]] == list(qwks.index)
    for grader in found["graders"]:
        scores = given[grader["run"]]
        with_raters = np.mean([kappa(answers[rater], scores) for rater in RATERS])
        minus_raters = with_raters - among_raters(answers[scores.notna()])
        minus_best = qwks[scores.name] - kappa(answers.score, given[qwks.index[0]] + 0 * scores)
        figures = [grader[key] for key in ("qwk", "qwk_with_raters", "minus_raters", "minus_best")]
        assert figures == pytest.approx([qwks[scores.name], with_raters, minus_raters, minus_best])
    by_question = [
        kappa(part.score, scores[part.index]) for _, part in answers.groupby("question_id")
    ]
    assert grader["mean_qwk"] == pytest.approx(np.mean(by_question))
    wrong = (given.ne(answers.score, axis=0) & given.notna()).sum(axis=1) / given.count(axis=1)
    failures = {int(one["answer_id"]): one["raters_split"] for one in found["shared_failures"]}
    assert failures == (answers[RATERS].nunique(axis=1) > 1)[wrong > 0.5].to_dict()


def test_the_published_files_need_only_options(workspace, public_data, sag):
    def columns(*pairs):
        return [
            f"--column={pair}" for pair in ("question_id=item", "answer_id=response_id", *pairs)
        ]

    people, llms = (
        public_data / f"khan/as-published/{n}.csv"
        for n in ("human_labels", "llm_labels_new_models")
    )
    sag("import", "d", people, *columns("text=response", *(f"rater:{n}=human_{n}" for n in "123")))
    repeats = columns(*(f"repeat:{n}=llm_{n}" for n in "123"))
    where = ["--where", "rubric_type=Full", "--where", "model_name=OpenAI o3"]
    sag("attach", "d", "--name", "o3", "--predictions", llms, *repeats, *where)
    [grader] = json.loads(sag("versus", "o3", "--json"))["graders"]

    labels, rows = (pd.read_csv(f, index_col="response_id").sort_index() for f in (people, llms))
    true = labels["human_avg"]
    rows = rows.query("rubric_type == 'Full' and model_name == 'OpenAI o3'")
    each = [rows[f"llm_{n}"] for n in "123"]
    assert grader["runs"] == ["o3 #1", "o3 #2", "o3 #3"]
    assert grader["qwk"] == pytest.approx(np.mean([kappa(true, scores) for scores in each]))
    same = np.mean([a == b for a, b in combinations(each, 2)])
    assert grader["stability"]["exact"] == pytest.approx(same)


@pytest.fixture
def data(workspace):
    """Two questions, whose raters err on every 10th answer each. Answer 0 has the wrong score."""
    ids = np.arange(120)
    true = ids // 2 % 2
    raters = {name: true ^ (ids % 10 == n + 1) for n, name in enumerate(RATERS)}
    keys = pd.DataFrame({"question_id": np.where(ids < 60, "q1", "q2"), "answer_id": ids})
    answers = keys.assign(text=[f"red cell {n}" for n in ids], score=true ^ (ids == 0), **raters)
    data = sag_core.load(name="d", answers=answers)
    scores = {"good": true, "close": true ^ (ids % 40 == 5), "poor": true ^ (ids % 5 > 2)}
    outputs = keys.assign(
        **scores, **{"quotes:good": "red", "quotes:poor": "cell", "seconds:good": 2}
    )
    data.attach_graders("r", predictions=outputs, grader_columns=list(scores))
    return data


def test_the_verdict_names_who_is_as_good_as_the_best_and_as_a_person(data, sag):
    assert sag("versus", "--dataset", "d").splitlines()[:3] == [
        "“r good” has the highest pooled QWK, 0.983.",
        "“r close” cannot be told from it. “r poor” is worse.",
        "The raters agree with each other at 0.600. “r good” and “r close” agree with a rater "
        "better than another rater does. “r poor” falls short of a person.",
    ]
    table = data.versus().table("graders").set_index("Grader")
    assert list(table.index) == ["3 raters", "r good", "r close", "r poor"]
    assert table["Seconds"]["r good"] == 240 and "Calls" not in table


def test_intervals_widen_with_the_number_of_graders_and_a_pair_has_its_detail(data):
    pair, three = data.versus("r good", "r poor").as_json(), data.versus().as_json()
    [(low, high), wider] = (found["graders"][-1]["minus_best_ci"] for found in (pair, three))
    assert pair["contrasts"][0]["difference_ci"] == pytest.approx([-high, -low])
    value = three["graders"][-1]["minus_best"]
    arm = max(value - low, high - value) * norm.ppf(0.025 / 3) / norm.ppf(0.025)
    assert wider == pytest.approx([value - arm, value + arm])


def test_runs_are_held_to_the_answers_that_all_were_tested_on(data):
    outputs = data.answers().assign(predicted=1).drop(columns=["score", *RATERS])
    data.attach("first", predictions=outputs, question_id="q1")
    found = data.versus(by="mean").as_json()
    assert found["n"] == 60 and "60 other answers" in found["provenance"]["partial"][0]
    data.attach("second", predictions=outputs, question_id="q2")
    assert "Left out for sharing no" in data.versus().provenance.partial[-1]
    with pytest.raises(SagError, match="no graded test answer in common"):
        data.versus(["first", "second", "r good"])
    with pytest.raises(SagError, match="only on the alignment of two runs"):
        data.versus(matcher="regexp")


def test_the_url_chooses_the_graders_and_compare_has_the_reasons_of_each(data):
    page = opened("versus", runs=["r close", "r poor", "gone"], by="mean")
    assert "“r close” has the highest mean QWK" in said(page) and "r good" not in html(page)
    assert "left out: “gone”" in said(page)

    shown = html(opened("compare", {"order": "Most graders wrong"}))
    assert "Gave 0 ✗</b><small>3 graders" in shown
    rows = {row.partition("<b>")[2][:6]: row for row in shown.split('class="sag-label"')}
    assert (
        'data-tip="quoted">red<' in rows["r good"] and 'data-tip="quoted">cell<' in rows["r poor"]
    )


def test_a_grader_with_no_error_in_a_small_set_is_not_yet_better_than_a_person(workspace):
    answers = pd.DataFrame({"answer_id": range(100), "text": "x", "score": [0, 1] * 50})
    for place, rater in enumerate(RATERS):
        answers[rater] = (answers.score + (answers.index // 5 == place)) % 2  # five slips each
    data = sag_core.load(answers, name="small")
    outputs = answers[["answer_id"]].assign(predicted=answers.score)
    data.attach_graders("R", predictions=pd.concat([outputs.assign(grader=g) for g in "ABCDE"]))
    graders = data.versus().as_json()["graders"]
    assert graders[0]["minus_raters"] > 0 and graders[0]["against_raters"] == "unclear"
