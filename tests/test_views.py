import csv
import json

from conftest import add

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import compare
from sag_core.explain.explainer import Explainer
from sag_core.metrics.estimate import Estimate
from sag_core.views import tables
from sag_core.views.exhibit import escape_plotly
from sag_core.views.rows import rows_html

TABLE = tables.ResultTable(
    ["Word", "Jaccard"],
    [
        ["=SUM(A1) <b> 5%_", tables.Tested(Estimate(-0.25, 9, -0.5, 0.125), 0.0004)],
        ["[x]", Estimate.undefined("no marks")],
    ],
)


def test_csv_is_exact_and_runs_no_formula():
    assert list(csv.reader(TABLE.to_csv().splitlines())) == [
        ["Word", "Jaccard", "Jaccard low", "Jaccard high", "Jaccard n", "Jaccard p"],
        ["'=SUM(A1) <b> 5%_", "-0.25", "-0.5", "0.125", "9", "0.0004"],
        ["[x]", "", "", "", "0", ""],
    ]


def test_latex_escapes_text():
    latex = TABLE.to_latex("A & B")
    assert (
        r"=SUM(A1) \textless{}b\textgreater{} 5\%\_ & -0.250 {[}-0.500, 0.125{]}{*}{*} \\" in latex
    )
    assert r"\caption{A \& B.}\label{tab:a-b}" in latex


def test_users_text_is_escaped_in_tables_rows_and_charts(workspace):
    marks = json.dumps(
        {"answer_id": "1", "annotator": "<i>", "spans": [{"start": 0, "end": 1, "item": '"><u>'}]}
    )
    dataset, _ = add(
        workspace,
        a_csv="answer_id,text\n1,a <script> b\n",
        r_csv="item,keyphrase\n<em>,script\n",
        h_jsonl=marks,
    )
    explainer = Explainer(dataset)
    html = rows_html(compare(Alignment(explainer), explainer.cases()[0], ["rubric"]))
    assert not any(tag in html for tag in ("<script", "<i>", "<u>", "<em>"))
    assert "&lt;em&gt;" in html
    assert "&lt;b&gt;" in TABLE.to_html()
    assert escape_plotly("<b>$5 and $6") == "&lt;b&gt;&#36;5 and &#36;6"
