"""Charts, tables and highlighted answers, saved for a paper."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from conftest import add, planted_files, trained

import sag_core
from sag_core.errors import SagError
from sag_core.metrics.estimate import Estimate
from sag_core.views.latex import escape_latex
from sag_core.views.tables import ResultTable

needs_chrome = pytest.mark.skipif(
    not any(map(shutil.which, ["chromium-headless-shell", "chromium", "google-chrome"])),
    reason="there is no chromium on PATH",
)
SVG = "{http://www.w3.org/2000/svg}"
TEXT = r"The osmosis <b>costs</b> $5 & 10% of \input{x}, so α ≥ H₂O. " * 3


@pytest.fixture
def run(workspace):
    trained(add(workspace, **planted_files(30, 10))[0], grader="regexp-rule")
    return sag_core.open_run("run")


def edited(run):
    return run.compare(run.predictions()["answer_id"].iloc[0], "occlusion", text=TEXT)


@needs_chrome
def test_a_chart_is_a_column_wide_and_knows_what_it_came_from(run, sag, tmp_path):
    options = ["--show", "confusion", "--format", "pdf", "--format", "svg"]
    sag("evaluate", "run", "--save", tmp_path / "out", *options)
    pdf, svg = sorted((tmp_path / "out").iterdir())
    points = float(re.search(rb"/MediaBox \[0 0 ([\d.]+)", pdf.read_bytes())[1])
    assert points / 72 == pytest.approx(3.3, abs=0.02)
    drawn = ElementTree.parse(svg)
    assert "Run “run”" in drawn.find(f"{SVG}title").text
    texts = ["".join(text.itertext()) for text in drawn.iter(f"{SVG}text")]
    assert "True score" in texts and not any("Run “run”" in text for text in texts)


@needs_chrome
def test_a_highlighted_answer_keeps_every_character_within_its_width(run, tmp_path):
    drawn = ElementTree.parse(edited(run).save(tmp_path / "answer.svg", width=2.5))
    assert drawn.getroot().get("width") == "240"
    texts = list(drawn.iter(f"{SVG}text"))
    assert TEXT.replace(" ", "") in "".join(text.text for text in texts).replace(" ", "")
    assert len({text.get("y") for text in texts}) > 5
    assert any(float(box.get("height")) > 10 for box in drawn.iter(f"{SVG}rect"))


def test_a_highlighted_answer_is_latex_in_which_its_text_stays_text(run, tmp_path):
    latex = edited(run).save(tmp_path / "answer.tex").read_text("utf-8")
    assert r"\colorbox[HTML]" in latex and r"\label{fig:answer-q1-" in latex
    assert r"\input" not in latex and "XeLaTeX" not in latex


def test_html_charts_share_one_copy_of_plotly(run, tmp_path):
    files = run.score_results().save(tmp_path / "out")
    assert [file.name for file in files if file.stat().st_size > 100_000] == ["plotly.min.js"]
    assert 'src="plotly.min.js"' in (tmp_path / "out/confusion.html").read_text("utf-8")


def test_what_cannot_be_saved_is_refused_with_its_cause(run, sag, tmp_path, monkeypatch):
    results, folder = run.score_results(), tmp_path / "out"
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "no browser"))
    for cause, options in {
        "drawn by Chrome": {"formats": ["csv", "pdf"]},
        "no format “png”": {"formats": "png"},
        "only to the formats pdf and svg": {"width": 7},
        "in inches": {"formats": "svg", "width": 600},
    }.items():
        with pytest.raises(SagError, match=cause):
            results.save(folder, **options)
    assert not folder.exists()
    assert "--save" in sag("evaluate", "run", "--format", "pdf", fails=True)


def test_a_latex_table_has_a_label_and_nothing_that_is_wholly_undefined():
    none = Estimate.undefined("no marks")
    rows = [["all", 4, 0.5, none], ["low", 2, none, None], ["high", 0, none, none]]
    latex = ResultTable(["Spans", "Pairs", "κ", "G1"], rows).to_latex("Overlap", "table-2:lime")
    assert r"\label{tab:table-2-lime}" in latex
    assert r"Spans & Pairs & \ensuremath{\kappa} \\" in latex
    assert r"low & 2 & undefined \\" in latex and "high" not in latex


def test_text_that_pdflatex_cannot_set_is_kept_and_announced():
    assert escape_latex("CO₂\u200f ≤\n1") == r"CO\textsubscript{2} \ensuremath{\leq} 1"
    assert "XeLaTeX" in ResultTable(["語"], [[1]]).to_latex("Words")
