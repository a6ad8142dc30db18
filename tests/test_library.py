"""The calls behind `import sag_core as sag`."""

import re
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from conftest import KEYWORD, add, run_python
from scipy.stats import ttest_ind
from sklearn.metrics import cohen_kappa_score

import sag_core as sag
from sag_core.api import messages
from sag_core.api.frames import cell_text
from sag_core.store.datasets import get_dataset, load_answers, load_questions

RUBRIC = pd.DataFrame({"keyphrase": ["cold"], "points": [1.0]})


def answers(count=12):
    texts = [f"{'cold' if n % 2 else 'warm'} air {n}" for n in range(count)]
    return pd.DataFrame(
        {"answer_id": range(count), "text": texts, "score": [n % 2 for n in range(count)]}
    )


@pytest.fixture
def rule(workspace):
    return sag.load(answers(), rubric=RUBRIC, name="d").train("regexp-rule", name="rule")


def test_the_library_loads_neither_torch_nor_streamlit():
    code = "import sys, sag_core as sag; [getattr(sag, n) for n in dir(sag)]; print(*sys.modules)"
    loaded = set(run_python(code).split())
    assert "sag_core.api.run" in loaded
    assert not {"torch", "streamlit"} & loaded


def test_a_dataframe_is_stored_as_the_same_file_would_be(workspace):
    frame = pd.DataFrame(
        {
            "question_id": np.float32([1, 1, 1, 1]),
            "text": ['a;b;"c"\r\n海', None, "NaN", "=1+1"],
            "score": [1.0, np.nan, 0.0, 2.0],
            "score2": pd.array([1, pd.NA, 0, 2], dtype="Int64"),
            "E-mail": ["a@example.org", "b@example.org", "c@example.org", "d@example.org"],
            7: pd.Categorical(["x", None, "y", "x"]),
            "weight": np.float32([0.1, 0.25, np.nan, 3]),
        },
        index=pd.Index([17.0, 18.0, 123456789012345.0, 20.0], name="answer_id"),
    )
    data = sag.load(frame, name="frame")
    from_file, _ = add(
        workspace,
        a_csv="answer_id,question_id,text,score,score2,E-mail,7,weight\n"
        '17,1,"a;b;""c""\r\n海",1,1,a@example.org,x,0.1\n18,1,,,,b@example.org,,0.25\n'
        "123456789012345,1,NaN,0,0,c@example.org,y,\n20,1,=1+1,2,2,d@example.org,x,3\n",
    )
    assert load_answers(data.stored) == load_answers(from_file)
    assert list(data.answers()["answer_id"]) == ["17", "18", "123456789012345", "20"]
    assert "example.org" not in data.answers().to_csv()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"text": ["a", "b"], "score": [1, "x"]}, index=[5, 9]), r"row 3 \(index 9\)"),
        (pd.DataFrame({"text": ["a"], "score": [np.inf]}), "“inf”, which is not a number"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "appears 2 times"),
        (pd.DataFrame([["a", 1]]), "Answers need a “text” column"),
        (pd.DataFrame({"answer_id": [2.0**60], "text": ["a"]}), "too large to keep every digit"),
        (pd.DataFrame({"text": pd.Series(["a\ud800"], dtype=object)}), "not valid Unicode"),
        (pd.DataFrame(), "empty"),
        ({"text": ["a"]}, "not a dict"),
    ],
)
def test_a_bad_dataframe_is_refused_with_its_cause(workspace, frame, message):
    with pytest.raises(sag.SagError, match=message):
        sag.load(frame, name="d")
    assert sag.list_datasets().empty


def test_loading_again_adds_but_replaces_only_on_request(workspace):
    unnamed = answers().drop(columns="answer_id")
    assert sag.load(unnamed).name == sag.load(unnamed).name != sag.load(unnamed[1:]).name
    assert sag.load(answers(), rubric=RUBRIC, name="d").changes
    assert sag.load(answers(), rubric=RUBRIC, name="d").changes == []
    more = answers(14).assign(score=[n % 2 for n in range(13)] + [2])
    assert "Added 2 answers." in sag.load(more, name="d").changes
    for changed in (more.assign(score=1), RUBRIC.assign(keyphrase="warm")):
        with pytest.raises(sag.SagError, match="update=True"):
            sag.load(changed, name="d")
    assert list(sag.load(name="d").answers()["score"]) == list(more["score"])
    assert set(sag.load(more.assign(score=1), name="d", update=True).answers()["score"]) == {1}


def test_a_data_sets_tables_load_back_unchanged(planted, tmp_path, monkeypatch):
    data = sag.open_dataset("planted")
    tables = data.answers(), data.questions(), data.rubric(), data.annotations()
    monkeypatch.setenv("SAG_HOME", str(tmp_path))
    copy = sag.load(*tables, name="copy")
    for name, table in zip(("answers", "questions", "rubric", "annotations"), tables, strict=True):
        pd.testing.assert_frame_equal(getattr(copy, name)(), table)


def test_training_again_returns_the_run_and_a_change_never_overwrites_it(rule):
    data = sag.open_dataset("d")
    assert data.train("regexp-rule", name="rule").stored.id == rule.stored.id
    assert data.train("regexp-rule").name == "rule"
    with pytest.raises(sag.SagError, match="already a run “rule”"):
        data.train("regexp-rule", name="rule", seed=1)
    assert data.train("regexp-rule", seed=1).name == data.train("regexp-rule", seed=1).name
    for change in (answers().assign(score=[1, 0] * 6), RUBRIC.assign(keyphrase="warm")):
        sag.load(change, name="d", update=True)
        with pytest.raises(sag.SagError, match="already a run “rule”"):
            data.train("regexp-rule", name="rule")
        data.train("regexp-rule")
    assert len(data.runs()) == 4
    assert sag.open_run("rule").evaluate()["qwk"].item() == 1
    rule.delete()
    with pytest.raises(sag.SagError, match="has been deleted"):
        rule.evaluate()


def test_grading_keeps_a_dataframes_rows_index_and_types(rule):
    frame = pd.DataFrame(
        {"name": ["Ann", None, "Bo"], "text": ["cold", None, "warm"], "confidence": [7, None, 9]},
        index=[3, 3, 1],
    )
    given = frame.copy()
    graded = rule.grade(frame)
    pd.testing.assert_frame_equal(frame, given)
    pd.testing.assert_frame_equal(
        graded.iloc[:, :3], frame.rename(columns={"confidence": "confidence (original)"})
    )
    np.testing.assert_array_equal(graded["predicted"], [1, np.nan, 0])
    pd.testing.assert_frame_equal(rule.grade(graded), graded)
    assert list(rule.grade(["cold", "", None, "text", "total"])["predicted"]) == [1, 0, 0, 0, 0]
    assert list(rule.grade("It is cold.")["predicted"]) == [1]
    assert rule.grade([]).empty


def test_several_questions_need_a_question_id(workspace):
    both = pd.concat([answers().assign(question_id=n) for n in (1, 2)])
    rubric = pd.DataFrame({"question_id": [1, 2], "keyphrase": ["cold", "warm"]})
    run = sag.load(both, rubric=rubric).train("regexp-rule", question=[1, 2])
    assert [run.grade(["cold"], question_id=n)["predicted"].item() for n in (1, 2)] == [1, 0]
    with pytest.raises(sag.SagError, match="2 questions have an answer “3”"):
        run.compare(3, "rubric")
    assert run.compare(3, "rubric", question_id=1, matcher="regexp").table()["selected"][0] == [
        "cold"
    ]


def test_final_scores_give_the_class_its_own_rows_back(rule):
    frame = pd.DataFrame({"name": ["Ann", "Bo"], "text": ["cold air", "warm air"]})
    data = sag.load(frame.assign(score=[None, 1]), name="d", new_students=True)
    sheet = data.final_scores(frame)
    assert sheet[["name", "predicted", "final_score"]].fillna(-1).to_numpy().tolist() == [
        ["Ann", 1, -1],  # only proposed
        ["Bo", -1, 1],
    ]
    assert len(data.final_scores()) == 14


def test_figures_can_be_recomputed_from_the_other_dataframes(planted):
    run = sag.open_run("bert")
    test = run.predictions()
    qwk = cohen_kappa_score(test["score"], test["predicted"], weights="quadratic", labels=[0, 1, 2])
    assert run.evaluate()[["n", "qwk"]].iloc[0].tolist() == [len(test), pytest.approx(qwk)]

    words, groups = run.explain("attention"), {True: [], False: []}
    assert KEYWORD in set(words["word"])
    marks = sag.open_dataset("planted").annotations().merge(test, on="answer_id")
    second = sag.open_dataset("planted").answers().set_index("answer_id")["score2"]
    for mark in marks.itertuples():
        own = words[words["answer_id"] == mark.answer_id]
        marked = {w.start for w in own.itertuples() for s in mark.spans if w.start == s["start"]}
        selected = set(own["start"][own["selected"]])
        if marked:
            is_right = mark.score_x in (mark.score_y, second[mark.answer_id])
            is_g1 = is_right == (mark.predicted == mark.score_y)
            groups[is_g1].append(len(marked & selected) / len(marked | selected))
    jaccard = np.mean(groups[True] + groups[False])
    assert run.align("attention")["jaccard"][0] == pytest.approx(jaccard)
    results = run.alignment_results("attention")
    expected = [np.mean(groups[True]), np.mean(groups[False])]
    assert list(results.table("table-2").iloc[-1][["G1", "G2"]]) == pytest.approx(expected)
    assert list(results.table("g1-g2").iloc[0][["G1", "G2", "p"]]) == pytest.approx(
        [*expected, ttest_ind(groups[True], groups[False]).pvalue]
    )


def test_every_named_result_is_a_dataframe_or_a_figure(planted):
    run, data = sag.open_run("bert"), sag.open_dataset("planted")
    for results in (
        run.score_results(),
        run.alignment_results("attention", quality="high"),
        run.versus("rule", matcher="levenshtein"),
        data.agreement(),
        data.rubric_results(matcher="levenshtein"),
    ):
        assert "<table>" in results._repr_html_()
        for name, exhibit in results.exhibits(["all"]).items():
            assert exhibit.table or exhibit.figure, name
            assert not exhibit.table or len(results.table(name)) == len(exhibit.table.rows)
            assert not exhibit.figure or isinstance(results.chart(name), go.Figure)
    with pytest.raises(sag.SagError, match="There are: rule, coverage"):
        results.table("guess")
    with pytest.raises(sag.SagError, match="polarity must be one of"):
        run.align(polarity="good")


def test_a_studys_results_come_as_tables(workspace, sag):
    import test_studies

    from sag_core import load

    splits = ["test"] * 16 + ["dev"] * 8 + ["train"] * 8
    texts = [f"{n % 2} cells {n}" for n in range(32)]
    data = load(answers(32).assign(text=texts, split=splits), name="d")
    design = replace(test_studies.FIRST, answers_a_level=2, participants=2, graders_an_answer=2)
    done, _ = test_studies.created(data.stored, design)
    test_studies.take_part(done)
    results = data.study()
    assert sorted(results.table("participants")["Share done"]) == [0, 1]
    assert results.table("grading")["All participants"][0] == 1
    assert "How the participants graded" in sag("study", "d")
    assert done.token not in sag("study", "d", "S", "--show", "all", "--json")


def test_ids_and_cells_of_any_type_become_text():
    cells = [np.int64(7), 7.0, np.float32(0.1), pd.NaT, np.float32("nan"), ("score", ""), [3, 9]]
    assert list(map(cell_text, cells)) == ["7", "7", "0.1", "", "", "score", "3 9"]


def test_a_drawn_comparison_keeps_text_as_text_and_its_styles_to_itself(workspace):
    frame = answers()
    frame.loc[1, "text"] = "cold <img src=x onerror=alert(1)> $a$"
    run = sag.load(frame, rubric=RUBRIC).train("regexp-rule")
    html = run.compare(1, ["occlusion", "rubric"], matcher="regexp")._repr_html_()
    assert "<img" not in html and "&lt;" in html and "mathjax_ignore" in html
    css = re.sub(r"/\*.*?\*/|@container[^{]*{", "", "".join(re.findall("(?s)<style>(.*?)</", html)))
    selectors = [
        selector.strip()
        for rule in re.findall(r"([^{}]+){", css)
        for selector in re.sub(r"\(.*?\)", "", rule).split(",")
    ]
    assert selectors and all(selector.startswith(".sag-") for selector in selectors)
    assert "Predicted: 0" in repr(run.compare(1, "occlusion", text="warm"))


def test_progress_draws_a_bar_in_jupyter_and_none_in_a_log(monkeypatch, capsys):
    monkeypatch.setattr(messages, "_SECONDS_BEFORE_A_BAR", 0)
    for is_jupyter in (False, True):
        if is_jupyter:
            monkeypatch.setitem(sys.modules, "ipykernel", None)
        with messages.progress_bar() as progress:
            time.sleep(0.11)
            progress.step(0.5, "fold 3")
        out, err = capsys.readouterr()
        assert not err and bool(re.search(r'<progress value="0.500">.*fold 3', out)) == is_jupyter


@pytest.mark.parametrize("named", [{}, {"question_id": "ice"}])
@pytest.mark.parametrize("stated", [{}, {"prompt": "Why does the glass get wet?"}])
def test_a_lone_question_with_no_id_is_that_of_the_answers(workspace, named, stated):
    answers = pd.DataFrame({"text": ["It condenses.", "It leaks."], **named})
    question = pd.DataFrame([{"reference": "Vapour condenses.", "max_score": 2, **stated}])
    sag.load(question, answers, name="lone")
    [(name, stored)] = load_questions(get_dataset(workspace, "lone")).items()
    assert name == named.get("question_id", "q1")
    assert (stored.reference, stored.max_score) == ("Vapour condenses.", 2)
