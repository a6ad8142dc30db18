"""Runs from a file of outputs and from a function, through the library and the commands."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from conftest import KEYWORD, add, planted_files, trained
from sklearn.metrics import cohen_kappa_score

import sag_core
from sag_core.errors import SagError
from sag_core.formats import ReadOptions
from sag_core.formats.files.writing import Table
from sag_core.formats.tables.predictions import split_quotes
from sag_core.graders.external.function import LIVE_FUNCTIONS
from sag_core.store.results.runs import load_trained_on
from sag_core.training.plan import UNKNOWN_TRAINING
from sag_core.training.trainer import trainer_names

SMALL = """question_id,answer_id,text,score
q,1,one,0
q,2,two,1
q,3,three,2
q,4,four,2
q,5,five,1
q,6,six,0
q,7,seven,1
q,8,eight,2
q,u,an ungraded one,
q,v,another ungraded one,
r,1,first,0
r,9,ninth,1
"""


def by_keyword(texts):
    return [2.0 * (KEYWORD in text) for text in texts]


@pytest.fixture(autouse=True)
def no_functions_from_other_tests():
    yield
    LIVE_FUNCTIONS.clear()


@pytest.fixture
def small(workspace):
    add(workspace, a_csv=SMALL, q_csv="question_id,max_score\nq,2\n")
    return sag_core.open_dataset("d")


@pytest.fixture
def data(workspace):
    """40 graded answers, of which a0 to a11 are the test split."""
    add(workspace, **planted_files(40, 12))
    return sag_core.open_dataset("d")


def table(text):
    return pd.read_csv(io.StringIO(text), dtype=str)


def scores_of(run):
    found = run.predictions().dropna(subset="predicted")
    return dict(zip(found.answer_id, found.predicted, strict=True))


def test_a_file_becomes_a_run_whose_figures_are_scikit_learns(data, sag, tmp_path):
    answers = data.answers()
    predicted = np.random.default_rng(0).integers(0, 3, len(answers))
    answers[["answer_id"]].assign(predicted=predicted).to_csv(file := tmp_path / "p.csv")
    for _ in range(2):
        assert sag("attach", "d", "--name", "theirs", "--predictions", file) == "theirs\n"
    [run] = data.runs().values()
    figures = json.loads(sag("evaluate", "theirs", "--json"))
    expected = cohen_kappa_score(answers.score[:12], predicted[:12], weights="quadratic")
    assert (figures["n"], figures["pooled_qwk"]) == (12, pytest.approx(expected))
    assert figures["caveats"] == [UNKNOWN_TRAINING]
    assert "No figure counts the rows of 28 training or dev answers." in run.stored.record.notes
    assert load_trained_on(run.stored) == [{"train": [], "dev": []}]
    assert not [name for name in trainer_names() if name.startswith("attached")]
    assert "does not fit" in sag("explain", "theirs", "--method", "lime", fails=True)
    assert "either" in sag("attach", "d", fails=True)
    with pytest.raises(SagError, match="only stored predictions"):
        run.grade(["New."])
    with pytest.raises(SagError, match="already a run"):
        data.attach("theirs", predictions=answers.assign(predicted=1))


def test_no_faulty_row_becomes_a_score_and_each_is_listed(small, capsys):
    rows = """question_id,answer_id,predicted,confidence
q,1,0,0.9
q,2,7,
q,3,,
q,4,2,85%
q,4,2,
q,5,1,
q,5,2,
q,5,1,
q,6,1.5,
q,7,1,high
q,99,1,
z,1,1,
,1,1,
q,,1,
"""
    run = small.attach("theirs", predictions=table(rows))
    assert scores_of(run) == {"1": 0, "4": 2, "7": 1}
    assert list(run.predictions().confidence[:3].fillna(-1)) == [0.9, 0.85, -1]
    results = run.score_results()
    unscored = results.table("unscored").set_index("Answer").Why
    assert list(unscored.index) == ["2", "3", "5", "6", "8"]
    assert "7 is not on the scale 0 to 2" in unscored["2"] and "no row" in unscored["8"]
    problems = results.table("problems")
    assert [int(where.split()[-1]) for where in problems.Where] == [3, 4, 6, *range(8, 16)]
    assert "2 questions have an answer “1”" in problems.Problem.iloc[-2]
    told = capsys.readouterr().err
    assert "Question q has no answer “99”" in told and "has no row for answer 8" in told
    assert "leaves out 1 question with no row: r" in told
    figures = run.evaluate()
    assert (figures.n[0], figures.unscored[0], figures.exact[0]) == (3, 5, 1)
    assert "With those as wrong, exact agreement is 0.375" in figures.attrs["caveats"][0]
    assert "5 of 8 test answers" in run.report()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("id,score\n1,1\n", "need “answer_id” and “predicted”"),
        ("answer_id,predicted\n", "no rows"),
        ("answer_id,predicted\nx,1\n", "There is no answer “x”"),
        ("answer_id,predicted\n2,good\n", "“good”, which is not a number"),
        ("answer_id,predicted\n2,1/5\n", "out of 5"),
    ],
)
def test_outputs_without_a_usable_score_make_no_run(small, rows, cause):
    with pytest.raises(SagError, match=cause):
        small.attach("theirs", predictions=table(rows))
    assert not small.runs()


def test_scores_of_training_answers_alone_make_no_run(data):
    with pytest.raises(SagError, match="Only training and dev answers"):
        data.attach("theirs", predictions=table("answer_id,predicted\na39,2\n"))


def test_confidences_in_percent_are_not_half_used(small):
    rows = "answer_id,predicted,confidence\n2,1,90\n3,1,1\n4,1,55\n"
    assert small.attach(predictions=table(rows)).predictions().confidence.isna().all()


def test_every_format_gives_the_same_run(small, tmp_path):
    records = [
        {"Answer ID": 2, "gpt": 1, "confidence": 0.5, "rationale": "So, so.", "quotes": ["a", "b"]},
        {"Answer ID": 3, "gpt": 2.0, "confidence": None, "rationale": None, "quotes": []},
    ]
    cells = [["2", "1", "0,5", "So, so.", "a | b"], ["3.0", "2 / 2", "", "", ""]]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "p.xlsx").write_bytes(Table(list(records[0]), cells).to_xlsx())
    lines = (";".join(row) for row in [["Outputs"], list(records[0]), *cells])
    (tmp_path / "p.csv").write_text("\r\n".join(lines), "utf-16")
    pd.DataFrame(records).to_csv(tmp_path / "p.tsv", sep="\t", index=False)  # has ['a', 'b']
    for source in [pd.DataFrame(records), *tmp_path.glob("p.*")]:
        found = small.attach(predictions=source, columns={"predicted": "gpt"}).predictions()
        assert list(found.predicted[:2]) == [1, 2]
        assert list(found.loc[0, ["confidence", "rationale", "quotes"]]) == [0.5, "So, so.", "a|b"]
    with pytest.raises(SagError, match="no column “sure”"):
        small.attach(predictions=source, columns={"predicted": "gpt", "confidence": "sure"})


@pytest.mark.parametrize(
    ("cell", "quotes"),
    [
        (repr(["it's", 'a "b" | c']), ("it's", 'a "b" | c')),
        (json.dumps(["😀 水", "a/b"]), ("😀 水", "a/b")),
        ("[]", ()),
        ("[it] swells|[1, 2]", ("[it] swells", "[1, 2]")),
    ],
)
def test_a_cell_of_quotes_may_spell_out_a_list(cell, quotes):
    assert split_quotes(cell) == quotes


def test_scores_may_be_the_questions_labels(workspace):
    options = ReadOptions(score_labels=("wrong", "partly right", "right"))
    add(workspace, options=options, a_csv="answer_id,text,score\n1,a,wrong\n2,b,right\n3,c,right\n")
    rows = "answer_id,predicted\n1,Partly  Right\n2,2\n3,great\n"
    run = sag_core.open_dataset("d").attach(predictions=table(rows))
    assert scores_of(run) == {"1": 1, "2": 2}
    assert "none of the labels" in run.predictions().no_score[2]


def test_outputs_for_ungraded_answers_fill_the_grade_sheet(small):
    small.attach("tests only", predictions=table("answer_id,predicted\n2,1\n"))
    assert small.final_scores().predicted[8:10].isna().all()
    small.attach("theirs", predictions=table("answer_id,predicted,confidence\n2,1,1\nu,2,0.75\n"))
    sheet = small.final_scores().set_index("answer_id")
    assert list(sheet.loc["u", ["predicted", "confidence"]]) == [2, 0.75]
    assert np.isnan(sheet.final_score["v"]) and sheet.review["v"] == "no score"


def test_two_runs_say_what_one_of_them_left_out(data):
    trained(data.stored, "rule", grader="regexp-rule")
    run = data.attach("theirs", predictions=data.answers()[:9].assign(predicted=[0, 1, 2] * 3))
    differences = run.versus("rule").table("differences")
    assert set(differences.n[:2]) == {9}
    assert "“theirs” gave no score to 3 test answers" in differences.attrs["caption"]


def test_a_function_is_explained_while_it_lives_and_its_weights_stay(data, capsys):
    run = data.attach("mine", function=by_keyword)
    assert data.attach("mine", function=by_keyword).stored == run.stored
    assert run.evaluate().qwk[0] == 1
    assert list(run.grade(["It is osmosis.", "No."]).predicted) == [2, 0]
    words = run.explain("occlusion")
    assert list(words.weight) == [2.0 * (word == KEYWORD) for word in words.word]
    lime = run.explain("lime", limit=2)
    assert lime.word[lime.weight.idxmax()] == KEYWORD
    live = run.align("occlusion", faithfulness=True)

    LIVE_FUNCTIONS.clear()
    pd.testing.assert_frame_equal(run.explain("occlusion"), words)
    pd.testing.assert_frame_equal(run.align("occlusion", faithfulness=True), live)
    for call in (lambda: run.explain("lime"), lambda: run.grade(["No."])):
        with pytest.raises(SagError, match="only in the notebook or script that attached it"):
            call()
    assert {file.suffix for file in run.stored.folder.rglob("*.*")} == {".json", ".sha256"}
    assert len(data.attach("mine", function=by_keyword).explain("lime")) == len(words)
    assert len(data.runs()) == 1


def test_the_commands_work_without_the_function(data, sag, tmp_path):
    trained(data.stored, "rule", grader="regexp-rule")
    data.attach("mine", function=by_keyword)
    LIVE_FUNCTIONS.clear()
    methods = [own["method"] for own in json.loads(sag("align", "mine", "--json"))["methods"]]
    assert "rubric" in methods and "evidence" not in methods
    assert "Exact agreement" in sag("versus", "mine", "rule")
    assert "Rubric cues" in sag("compare", "mine", "a1", "--yes")
    sag("report", "mine", "--out", tmp_path / "r.html")
    assert "cannot know what it was trained on" in (tmp_path / "r.html").read_text("utf-8")


def test_what_a_function_returns_is_put_on_the_scale_or_left(small):
    def grader(texts, question_id):
        said = {"predicted": "2", "confidence": np.float32(0.5), "quotes": ["seven"]}
        missing = {"predicted": np.int64(0), "rationale": np.nan, "quotes": np.nan}
        given = [missing, 1.4, 2.3, 3, 40.5, None, said, np.nan, 1, 1]
        return given if question_id == "q" else np.ones((2, 1))

    run = small.attach(function=grader, question_id="q")
    assert scores_of(run) == {"1": 0, "2": 1, "3": 2, "7": 2}
    assert "rationale" not in run.predictions() and run.predictions().quotes.count() == 1
    assert "Rounded to the scale's nearest level: 2 scores." in run.stored.record.notes
    assert scores_of(small.attach(function=grader, question_id="r")) == {"1": 1, "9": 1}


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (len, "must return a list"),
        (lambda texts: [1], "returned 1 scores"),
        (lambda texts: np.ones((len(texts), 3)), "one number or label"),
        (lambda texts: [50] * len(texts), "50 is not on the scale"),
        ("grade.py", "Give a function"),
    ],
)
def test_a_function_of_the_wrong_shape_is_refused(small, function, cause):
    with pytest.raises(SagError, match=cause):
        small.attach(function=function)


def test_a_backup_restores_attached_runs(small, sag, tmp_path, monkeypatch):
    small.attach("mine", function=lambda texts: [1] * len(texts))
    small.attach("theirs", predictions=table("answer_id,predicted\n2,1\nu,2\nx,1\n"))
    before = [sag("evaluate", name, "--show", "all") for name in ("mine", "theirs")]
    sag("backup", tmp_path / "b.zip")
    monkeypatch.setenv("SAG_HOME", str(tmp_path / "other"))
    sag("restore", tmp_path / "b.zip")
    assert [sag("evaluate", name, "--show", "all") for name in ("mine", "theirs")] == before
    assert sag_core.open_dataset("d").final_scores().predicted[8] == 2
    assert "Python function" in sag("explain", "mine", "--method", "lime", fails=True)
