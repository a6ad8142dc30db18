import csv
import io
import json
import os
import subprocess
import sys

import pytest
from conftest import KEYWORD, add, run_python
from sklearn.metrics import cohen_kappa_score


def lines(printed):
    return [json.loads(line) for line in printed.splitlines()]


def rows(printed):
    return list(csv.DictReader(io.StringIO(printed, newline="")))


def test_help_loads_nothing_heavy():
    loaded = run_python("import sys, sag_core.cli; print(*sys.modules)").split()
    assert not {"torch", "pandas", "numpy", "sqlalchemy", "streamlit", "pydantic"} & set(loaded)


def test_output_is_exact_in_any_locale_and_errors_have_no_traceback(workspace):
    add(workspace, a_csv='answer_id,text\n007,"海\r\n😀"\n')

    def sag(*arguments):
        command = [sys.executable, "-c", "from sag_core.cli import main; main()", *arguments]
        return subprocess.run(
            command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"}
        )

    assert rows(sag("export", "d", "answers").stdout.decode())[0]["text"] == "海\r\n😀"
    failed = sag("import", "d", "missing.csv")
    assert (failed.returncode, failed.stdout, failed.stderr) == (
        1,
        b"",
        b"Error: missing.csv: No such file or directory.\n",
    )


def test_from_import_to_deleting(workspace, sag, tmp_path):
    (tmp_path / "a.csv").write_text("Response,score\ncold air,1\nno idea,0\n")
    (tmp_path / "r.csv").write_text("question_id,item,keyphrase\nq1,A,cold\n")
    assert "Added 2 answers." in sag("import", "class", tmp_path, "--column", "text=Response")
    cue = {"item": "A", "keyphrase": "cold", "start": 0, "end": 4, "similarity": 1}
    assert [line["cues"] for line in lines(sag("cues", "class", "--matcher", "regexp"))] == [
        [cue],
        [],
    ]
    assert sag("train", "class", "--grader", "regexp-rule", "--name", "r") == "r\n"
    assert "already a run “r”" in sag(
        "train", "class", "--grader", "regexp-rule", "--name", "r", fails=True
    )
    figures = json.loads(sag("evaluate", "r", "--json"))
    assert (figures["mean_qwk"], figures["questions"][0]["human_qwk"]) == (1, None)
    assert [
        method["jaccard"]
        for method in json.loads(sag("align", "r", "--json", "--method", "rubric"))["methods"]
    ] == [None] * 3
    sag("delete", "run", "r", "--yes")
    assert "Undid the import" in sag("undo", "class")
    sag("delete", "dataset", "class", "--yes")
    assert "class" not in sag("list")


def test_grade_keeps_the_files_rows_and_agrees_with_evaluate(planted, sag, tmp_path):
    file = tmp_path / "all.csv"
    file.write_text(sag("export", "planted", "answers"), newline="")
    graded = rows(sag("grade", "bert", file))
    assert [dict(list(row.items())[:-3]) for row in graded] == rows(file.read_text())
    assert all(0 <= float(row["confidence"]) <= 1 for row in graded)
    test = [row for row in graded if row["split"] == "test"]
    [question] = json.loads(sag("evaluate", "bert", "--json"))["questions"]
    for name, column in (("qwk", "predicted"), ("human_qwk", "score2")):
        pair = ([int(row[key]) for row in test] for key in ("score", column))
        assert question[name] == pytest.approx(
            cohen_kappa_score(*pair, weights="quadratic", labels=[0, 1, 2])
        )
    file.write_text("text,confidence\nosmosis,high\n")
    assert rows(sag("grade", "rule", file))[0]["confidence (original)"] == "high"
    file.write_text("question_id,text\nq1,a\nq9,b\n")
    assert "all.csv, row 3: the run “bert” has no question q9" in sag(
        "grade", "bert", file, fails=True
    )


def test_align_can_be_recomputed_from_explain_and_the_export(planted, sag):
    texts = {row["answer_id"]: row["text"] for row in rows(sag("export", "planted", "answers"))}
    words = {
        line["answer_id"]: line["words"]
        for line in lines(sag("explain", "bert", "--method", "integrated-gradients"))
    }
    jaccards = []
    for line in lines(sag("export", "planted", "annotations")):
        own = words.get(line["answer_id"], [])
        marked = {
            w["start"]
            for w in own
            for s in line["spans"]
            if w["start"] < s["end"] and s["start"] < w["end"]
        }
        selected = {word["start"] for word in own if word["selected"]}
        jaccards += [len(marked & selected) / len(marked | selected)] if marked else []
    methods = {m["method"]: m for m in json.loads(sag("align", "bert", "--json"))["methods"]}
    assert list(methods) == [
        "attention",
        "integrated-gradients",
        "rubric",
        "evidence",
        "random",
        "all-words",
    ]
    assert methods["integrated-gradients"]["n"] == len(jaccards)
    assert methods["integrated-gradients"]["jaccard"] == pytest.approx(
        sum(jaccards) / len(jaccards)
    )
    assert [texts["a1"][w["start"] : w["end"]] for w in words["a1"] if w["selected"]] == [KEYWORD]


def test_explain_takes_a_limit_a_layer_and_a_head(planted, sag):
    assert len(lines(sag("explain", "bert", "--layer", 1, "--head", 2, "--limit", 3))) == 3
    assert "layers 1 to 2 and heads 1 to 4" in sag("explain", "bert", "--layer", 3, fails=True)
    assert "There is no method “guess”" in sag("explain", "bert", "--method", "guess", fails=True)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("evaluate bilstm", "Analytic items"),
        ("align bert --faithfulness --method attention", "Comprehensiveness"),
        ("agreement planted", "Krippendorff's alpha"),
        ("versus bert bilstm", "Jaccard, Integrated Gradients"),
    ],
)
def test_results_print_as_tables_and_as_json(planted, sag, command, expected):
    assert expected in sag(*command.split())
    assert json.loads(sag(*command.split(), "--json"))


def test_a_curve_runs_in_several_processes(workspace, sag):
    add(workspace, a_csv="text,score\n" + "cold,1\nwarm,0\n" * 20, r_csv="keyphrase\ncold\n")
    printed = sag(
        *[
            "curve",
            "d",
            "--grader",
            "regexp-rule",
            "--size",
            "5",
            "--seeds",
            "2",
            "--dev-size",
            "5",
            "--processes",
            "2",
            "--json",
        ]
    )
    assert [(cell["qwk"], cell["n"]) for cell in json.loads(printed)["cells"]] == [(1, 2)]
    assert "too few for the size 50" in sag("curve", "d", fails=True)


def test_any_table_of_a_page_prints_and_its_chart_is_saved(planted, sag, tmp_path):
    align = ("align", "bert", "--method", "attention")
    printed = sag(*align, "--show", "table-1", "--show", "table-2", "--show", "g1-g2")
    assert all(
        title in printed for title in ("Answers with marks", "Table 2 of Zeng", "G1 against G2")
    )
    tables = json.loads(sag(*align, "--show", "table-2", "--json"))
    main = json.loads(sag(*align, "--json"))
    assert tables["table-2:attention"][-1]["ALL"] == main["methods"][0]["jaccard"]
    sag(*align, "--show", "methods", "--save", tmp_path)
    saved = rows((tmp_path / "methods.csv").read_text("utf-8-sig"))
    assert float(saved[0]["Jaccard"]) == main["methods"][0]["jaccard"]
    assert "Plotly.newPlot" in (tmp_path / "methods.html").read_text("utf-8")
    assert "There are: verdict, methods" in sag(*align, "--show", "guess", fails=True)


def test_one_answer_the_rubric_and_the_final_scores_have_commands(workspace, sag, tmp_path):
    (file := tmp_path / "a.csv").write_text("Name,text,score\nAnn,cold air,\nBo,warm air,1\n")
    sag("import", "d", file)
    add(workspace, r_csv="keyphrase\ncold\n", q_csv="question_id,max_score\nq1,1\n")
    sag("train", "d", "--grader", "regexp-rule", "--name", "r")
    sheet = rows(sag("scores", "d", file))
    assert [(row["Name"], row["predicted"], row["final_score"]) for row in sheet] == [
        ("Ann", "1", ""),
        ("Bo", "", "1"),
    ]
    answer_id, page = rows(sag("scores", "d"))[0]["answer_id"], tmp_path / "answer.html"
    options = ("--method", "rubric", "--matcher", "regexp", "--out", page)
    assert "Rubric cues: cold\n" in sag("compare", "r", answer_id, *options)
    assert ">cold</span>" in page.read_text("utf-8")
    matches = json.loads(sag("rubric", "d", "--matcher", "regexp", "--json"))["matches"]
    assert matches[0] == {"Keyphrase": "cold", "Span": "cold", "Similarity": 1, "Answers": 1}
    assert "a.csv" in sag("list", "d")


def test_a_printed_table_leaves_out_what_is_wholly_undefined_and_says_why(workspace, sag):
    add(workspace, a_csv="text,score\ncold air,1\nwarm air,0\n", r_csv="keyphrase\ncold\n")
    sag("train", "d", "--grader", "regexp-rule", "--name", "r")
    printed = sag("evaluate", "r")
    assert "Pooled QWK" in printed and "Two raters" not in printed
    assert "no second rater" in printed
