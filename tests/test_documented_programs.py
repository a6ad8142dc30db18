"""The Python in the README, the manual, the example notebook and the released manual runs."""

import ast
import re
import tomllib
from importlib.metadata import version

import nbformat
import pandas as pd
import plotly.graph_objects as go
import pytest
from conftest import ROOT, planted_files
from nbconvert import HTMLExporter
from nbconvert.preprocessors import ExecutePreprocessor
from sklearn.metrics import cohen_kappa_score
from test_paper_figures import needs_chrome

EXAMPLE = ROOT / "sag_core/examples/english"


def python_blocks(page):
    return re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text("utf-8"))


def run_code(code, names):
    """Run the code in `names`, and return the value of each statement that is an expression."""
    values = []
    for statement in ast.parse(code).body:
        if isinstance(statement, ast.Expr):
            values.append(eval(ast.unparse(statement), names))
        else:
            exec(ast.unparse(statement), names)
    return values


@pytest.fixture
def frame():
    answers = pd.read_csv(EXAMPLE / "answers.csv").dropna(subset="score")
    return answers[["text", "score"]].assign(answer_id=range(len(answers)))


def test_the_changelog_opens_with_the_packages_version(sag):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert re.findall(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[0] == declared
    assert sag("--version") == f"SAG Lens {version('sag-lens')}\n"


def test_the_readmes_five_lines_run_twice(workspace, frame):
    [code] = python_blocks("README.md")
    assert len([line for line in code.splitlines() if line]) == 5
    names = {"frame": frame}
    figures, grades, comparison = run_code(code, names)
    test = names["run"].predictions()
    assert figures["qwk"].item() == pytest.approx(
        cohen_kappa_score(test["score"], test["predicted"], weights="quadratic")
    )
    assert list(grades.columns[:3]) == ["text", "predicted", "confidence"]
    assert grades["predicted"].item() in set(frame["score"])
    drawn = comparison._repr_html_()
    assert "Occlusion" in drawn and f">{frame['text'].iloc[17].split()[0]}</span>" in drawn
    again = {"frame": frame}
    run_code(code, again)
    assert again["run"].name == names["run"].name


def test_the_manuals_calls_run(workspace, source_folder):
    first, tables = python_blocks("docs/reference/library.md")
    names = {}
    assert all(isinstance(value, pd.DataFrame) for value in run_code(first, names)[:3])
    _, table, chart, files = run_code(tables, names)
    assert "RANDOM" in table and isinstance(chart, go.Figure) and all(f.exists() for f in files)


SMALL_SET = """
from dataclasses import replace
from sag_core.formats import Upload, read_files
from sag_core.public_data import fetching

bundle = read_files(Upload(k.replace("_", "."), text.encode()) for k, text in {files!r}.items())
fetching.PUBLIC_SETS["scientsbank"] = replace(
    fetching.PUBLIC_SETS["scientsbank"],
    read=lambda download: bundle,
    digest=fetching.content_digest(bundle),
)
ENCODER, EPOCHS = {encoder!r}, 2
"""


@needs_chrome
def test_the_notebook_runs_in_a_kernel_and_keeps_its_chart(workspace, tiny_encoder, tmp_path):
    notebook = nbformat.read(ROOT / "examples/zeng_scientsbank.ipynb", as_version=4)
    settings, *cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    settings.source += SMALL_SET.format(files=planted_files(50, test=10), encoder=str(tiny_encoder))
    ExecutePreprocessor(timeout=600).preprocess(notebook, {"metadata": {"path": tmp_path}})
    training = next(cell for cell in cells if "data.train" in cell.source)
    assert len(training.outputs) <= 4 and str(training.outputs).count("<progress") == 1
    page, _ = HTMLExporter().from_notebook_node(notebook)
    assert page.count('class="plotly-graph-div"') == 1 and "Integrated Gradients" in page
    for name in ("methods.pdf", "answer.pdf"):
        assert (tmp_path / "figures" / name).read_bytes().startswith(b"%PDF")


def test_the_programs_of_the_released_manual_run_unchanged(workspace, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    run_code((ROOT / "tests/released/docs_commands.py.txt").read_text("utf-8"), {})
    assert "Justification 0." in capsys.readouterr().out
    points = run_code((ROOT / "tests/released/docs_rubrics.py.txt").read_text("utf-8"), {})
    assert list(points[-1]) == ["Energy"]
