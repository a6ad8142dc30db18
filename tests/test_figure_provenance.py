"""Every table, chart and download says what it came from, and whether it is whole."""

import csv
import json
import re
from dataclasses import replace

import pandas as pd
import pytest
from conftest import add, planted_files, trained
from test_pages import html, keep_main_module, opened  # noqa: F401
from test_results import stored_report

import sag_core
from sag_core.analysis.alignment import Alignment
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Explanation
from sag_core.explain.methods import METHODS, OCCLUSION
from sag_core.settings import TrainSettings
from sag_core.store.database.codec import to_json
from sag_core.store.results.weights import save_weights
from sag_core.views.exhibit import Exhibit, chart, with_provenance
from sag_core.views.provenance import Provenance, describe_recipe
from sag_core.views.tables import ResultTable

RECIPE = "span-rule, shared, matcher levenshtein, seed 3"


@pytest.fixture
def run(workspace):
    dataset, _ = add(workspace, **planted_files(30, 10))
    trained(dataset, "other", grader="regexp-rule")
    trained(dataset, grader="span-rule", matcher="levenshtein", seed=3)
    return sag_core.open_run("run")


def rows(file):
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


def test_every_result_of_a_run_names_it_its_recipe_and_the_revision(run):
    every = [run.score_results(), run.alignment_results("rubric"), run.versus("other")]
    for results in every:
        assert results.as_json()["provenance"]["runs"][0] == {"run": "run", "recipe": RECIPE}
        for name, exhibit in results.exhibits(["all"]).items():
            source = "“d”, revision 1" if name == "k-regression" else f"“run” ({RECIPE})"
            if exhibit.table:
                assert source in exhibit.table.to_latex(exhibit.title), name
                assert source in results.table(name).attrs["footnote"], name
                assert results.table(name).attrs["provenance"]["revision"] == 1, name
            if exhibit.figure:
                drawn = " ".join(re.findall(r">([^<]+)</span>", exhibit.figure.layout.title.text))
                assert source in drawn, name


def test_results_with_no_run_name_the_data_set(run):
    data = sag_core.open_dataset("d")
    rubric = data.rubric_results(matcher="levenshtein").table("rule").attrs["provenance"]
    assert (rubric["answers"], rubric["matcher"]) == ("20 non-test answers", "levenshtein")
    assert data.agreement().as_json()["provenance"]["answers"] == "30 answers"


def test_saved_files_and_json_keep_their_columns_and_add_the_source(run, sag, tmp_path):
    command = ("evaluate", "run", "--show", "questions")
    printed = json.loads(sag(*command, "--json", "--save", tmp_path))
    [saved], [source] = rows(tmp_path / "questions.csv"), printed["provenance"]
    assert list(saved)[:3] == list(printed["questions"][0])[:3] == ["Question", "Answers", "QWK"]
    assert list(saved.items())[-5:] == [
        ("Run", "run"),
        ("Recipe", RECIPE),
        ("Data set", "d"),
        ("Revision", "1"),
        ("Computed on", "10 test answers"),
    ]
    assert (source["name"], source["partial"], source["out_of_date"]) == ("questions", [], [])
    assert "seed 3" in (tmp_path / "questions.html").read_text("utf-8")
    assert f"Run “run” ({RECIPE}). On 10 test answers of “d”, revision 1." in sag(*command)


def test_answers_with_no_score_make_every_figure_partial(run, tmp_path):
    outputs = pd.DataFrame({"answer_id": [f"a{n}" for n in range(7)], "predicted": 2})
    theirs = sag_core.open_dataset("d").attach("theirs", predictions=outputs)
    partial = "The grader gave no score to 3 of 10 test answers."
    theirs.score_results().save(tmp_path, ["confusion"])
    assert {row["Partial"] for row in rows(tmp_path / "confusion.csv")} == {partial}
    assert theirs.align("rubric").attrs["provenance"]["partial"] == [partial]
    assert "no score to 3" in run.versus(theirs).table("confusion:first").attrs["footnote"]
    assert f"Partial: {partial}" in html(opened("scores", run="theirs"))


def test_a_report_after_a_stopped_job_names_the_method_that_is_not_done(run):
    explainer = Explainer(run.stored.dataset, run.stored)
    explainer.compute("occlusion", explainer.cases()[:4])
    report = stored_report(Alignment(explainer), ["occlusion", "rubric"])
    assert "Partial: Occlusion has no weights for 6 of 10 answers." in report
    assert "Jaccard of Rubric cues by group" in report
    assert "Jaccard of Occlusion by group" not in report


def test_compare_and_alignment_name_captums_classes(run):
    stated = "Occlusion (captum.attr.Occlusion), LIME (captum.attr.Lime)"
    methods = ["occlusion", "lime", "rubric"]
    assert run.align(methods).attrs["provenance"]["computed_by_captum"] == stated
    drawn = run.compare("a1", methods).to_html()
    assert "<b>LIME</b><small>Captum: Lime</small>" in drawn and stated in drawn
    assert drawn.count("<small>Captum:") == 2
    assert "computed_by_captum" not in run.align("rubric").attrs["provenance"]


def test_weights_from_an_earlier_release_are_not_called_captums(run, sag):
    cases = Explainer(run.stored.dataset, run.stored).cases()
    weights = {c.graded.id: to_json(Explanation((1.0,) * len(c.passage.words))) for c in cases}
    save_weights(run.stored, replace(OCCLUSION, version=1).key, weights)
    note = "An earlier release stored the weights of Occlusion, not always with Captum."
    for source in (run.align("occlusion"), run.compare("a1", "occlusion").table()):
        assert source.attrs["provenance"]["out_of_date"] == [note]
        assert "computed_by_captum" not in source.attrs["provenance"]
    assert "computed_by" not in run.explain("occlusion", limit=1, as_records=True)[0]
    run.explain("justification")
    assert "Compute with Captum" in [b.label for b in opened("compare", run="run").button]

    # Set against a run with no such weights, they are computed again.
    assert run.versus("other").provenance.out_of_date == ()
    [record] = run.explain("occlusion", limit=1, as_records=True)
    assert record["computed_by"] == "captum.attr.Occlusion"
    save_weights(run.stored, replace(METHODS["lime"], version=1).key, weights)
    explain = ("explain", "run", "--method", "lime", "--limit", 1)
    assert "captum" not in sag(*explain) and "captum.attr.Lime" in sag(*explain, "--recompute")


def test_alignment_counts_the_weights_that_carry_a_warning(run):
    cases = Explainer(run.stored.dataset, run.stored).cases()
    doubtful = [Explanation((1.0,) * len(c.passage.words), warning="Far off.") for c in cases[:2]]
    weights = {c.graded.id: to_json(e) for c, e in zip(cases, doubtful, strict=False)}
    save_weights(run.stored, OCCLUSION.key, weights)
    source = run.align("occlusion").attrs["provenance"]
    assert source["weights_with_a_warning"] == "Occlusion for 2 answers"
    assert run.versus("other").as_json()["provenance"]["matcher"] == "levenshtein and regexp"


def test_a_recipe_names_its_model_and_no_address_or_folder():
    options = {"model": "tiny", "endpoint": "http://inside.example/v1"}
    assert describe_recipe(TrainSettings("llm", own_options=options)) == "llm, model tiny"
    bert = TrainSettings(encoder="/home/ann/encoder", supervision="rubric", learning_rate=3e-5)
    parts = {"bert", "encoder encoder", "supervision rubric", "learning rate 3e-05"}
    assert set(describe_recipe(bert).split(", ")) == parts


def test_names_stay_text_and_replace_no_column():
    provenance = Provenance("=1+1", 4, {"<b>$x$": "quick"}).noting(partial=["Stopped.", ""])
    exhibit = Exhibit("T", "", chart([], {}, {}), ResultTable(["Run"], [["seed 2"]]))
    exhibit = with_provenance(exhibit, provenance)
    [row] = csv.DictReader(exhibit.table.to_csv().splitlines())
    assert (row["Run"], row["Run (source)"], row["Data set"]) == ("seed 2", "<b>$x$", "'=1+1")
    assert "&lt;b&gt;&#36;x&#36;" in exhibit.figure.layout.title.text
    assert "Partial: Stopped." in exhibit.figure.layout.title.text
    assert "<b>" not in exhibit.table.to_html()
    assert with_provenance(exhibit, Provenance("another", 1)) is exhibit
