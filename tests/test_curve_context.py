"""Which experiment the Learning curve page shows, and what its results say about themselves."""

import json
import re
from dataclasses import replace

import pytest
from conftest import add, current, planted_files
from test_learning_curves import SMALL, half_finished, notices
from test_pages import click, html, keep_main_module, opened  # noqa: F401  (a fixture)

import sag_core
from sag_core.errors import SagError
from sag_core.jobs import work
from sag_core.jobs.requests import submit_curve
from sag_core.progress import SILENT
from sag_core.results.curves import CurveResults
from sag_core.settings import CurveDesign
from sag_core.store.jobs import cancel_job, list_jobs, take_job, update_job
from sag_core.store.results.curves import list_curves
from sag_core.training.curve import plan_curve, run_curve


@pytest.fixture
def dataset(workspace):
    return add(workspace, **planted_files(60, 10))[0]


def downloads(curve):
    """The text of every table's CSV and LaTeX, and of every chart's title."""
    results = CurveResults(curve)
    for exhibit in map(results.exhibit, results.names()):
        yield exhibit.table.to_csv()
        yield exhibit.table.to_latex(exhibit.title)
        if exhibit.figure:
            yield re.sub("(<.*?>)+", " ", exhibit.figure.layout.title.text)


def test_every_download_of_a_cancelled_curve_says_that_it_is_partial(dataset):
    curve = half_finished(dataset)
    submit_curve(dataset, SMALL)
    cancel_job(list_jobs(dataset)[0])
    texts = list(downloads(curve))
    assert len(texts) == 9
    assert all("From only 1 of the experiment" in text and "cancelled" in text for text in texts)
    run_curve(plan_curve(dataset, SMALL))
    assert not any("Partial" in text for text in downloads(curve))


def test_a_curve_names_its_recipe_on_the_page_in_the_command_and_in_the_library(dataset, sag):
    results = sag_core.open_dataset("d").curve("span-rule", sizes=[10], seeds=1, preset="paper")
    stated = results.table("qwk").attrs["provenance"]
    assert stated["recipe"] == "the paper's"
    assert stated["graders"] == "span-rule, shared, preset paper, matcher levenshtein"
    assert all("levenshtein" in text for text in downloads(list_curves(dataset)[0]))
    assert (
        "recipe: the paper's"
        in opened("curve").selectbox(key=f"experiment {dataset.id}").options[0]
    )

    command = "curve", "d", "--grader", "span-rule", "--size", "10", "--seeds", "1"
    assert "Recipe: the default, matcher regexp" in " ".join(
        sag(*command, "--matcher", "regexp").split()
    )
    printed = json.loads(sag(*command, "--preset", "paper", "--json"))
    assert printed["provenance"]["recipe"] == "the paper's"
    assert (printed["design"]["preset"], printed["finished"], printed["planned"]) == ("paper", 1, 1)


def test_an_option_that_no_grader_takes_is_refused(dataset):
    with pytest.raises(SagError, match="takes the option “epochs”"):
        plan_curve(dataset, replace(SMALL, epochs=3))
    assert plan_curve(dataset, CurveDesign(("regexp-rule", "bilstm"), (10,), 1, epochs=3)).tasks


def test_a_curve_says_when_its_data_have_changed(dataset):
    run_curve(plan_curve(dataset, SMALL))
    add(dataset.workspace, a_csv="question_id,answer_id,text\nq1,new,Not graded.\n")
    assert not any("Out of date" in text for text in downloads(list_curves(current(dataset))[0]))
    add(dataset.workspace, a_csv="question_id,answer_id,text,score\nq1,new,Not graded.,0\n")
    [curve] = list_curves(current(dataset))
    assert all("Out of date" in text for text in downloads(curve))
    assert CurveResults(curve).exhibit("qwk").provenance.revision == dataset.revision


def choose(page, graders, sizes):
    page.get("button_group")[0].set_value(graders)
    page.multiselect[1].set_value(sizes)
    page.number_input[0].set_value(1).run()


def test_choosing_a_question_keeps_the_graders_and_sizes(dataset):
    add(dataset.workspace, a_csv=planted_files(200, 10, "q2")["answers_csv"])
    page = opened("curve")
    assert page.multiselect[0].set_value(["q1"]).run().get("button_group")[0].value == ["bilstm"]
    choose(page, ["quick"], [25])
    page.multiselect[0].set_value(["q2"]).run()
    assert (page.get("button_group")[0].value, page.multiselect[1].value) == (["quick"], [25])


def test_the_page_shows_the_experiment_that_was_run(dataset):
    def shown():
        return page.selectbox(key=f"experiment {dataset.id}").value

    def do_job():
        job = take_job(list_jobs(dataset)[-1])
        work._curve(job, dataset, SILENT)
        update_job(job, state="done")
        page.run()

    first, second = (
        run_curve(plan_curve(dataset, CurveDesign((grader,), (10,), 1)))
        for grader in ("regexp-rule", "quick")
    )
    page = opened("curve")
    assert shown() == second.id
    choose(page, ["regexp-rule"], [10])
    click(page, "Run the experiment")
    assert shown() == first.id
    do_job()
    page.selectbox(key=f"experiment {dataset.id}").set_value(second.id).run()
    assert shown() == second.id

    # Another design, which turns out to be the same models as the first.
    page.multiselect[0].set_value(["q1"])
    click(page, "Run the experiment")
    assert "has not begun" in notices(page) and not page.get("plotly_chart")
    do_job()
    assert shown() == first.id
    assert "regexp-rule" in html(page) and "quick" not in html(page)
