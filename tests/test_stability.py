"""Training several seeds, finding their runs again, and the figures across them."""

import sys
from itertools import combinations

import numpy as np
import pytest
from conftest import KEYWORD, add, current, planted_files, trained
from scipy import stats
from sklearn.metrics import cohen_kappa_score
from test_pages import click, html, opened
from test_plugins import do_jobs

import sag_core
from sag_core.analysis.stability import seed_stability
from sag_core.errors import SagError
from sag_core.store.jobs import list_jobs
from sag_core.training import pipeline
from sag_core.training.seeds import seed_runs

RESCORED = "question_id,answer_id,text,score,split\nq1,new,The leaf.,2,train\n"


@pytest.fixture
def data(workspace):
    add(workspace, **planted_files(60, 16))
    return sag_core.open_dataset("d")


def names(run):
    return [own.name for own in seed_runs(run)]


def test_the_figures_of_three_seeds_are_reached_by_a_second_route(workspace, sag):
    add(workspace, **planted_files(200, 12))
    options = ["--name", "b", "--epochs", 5, "--learning-rate", 0.003, "--seeds", 3]
    assert sag("train", "d", *options) == "b\n"
    runs = [sag_core.open_run(name) for name in ("b", "b seed 1", "b seed 2")]
    results = runs[1].stability()
    found = results.as_json()
    assert found["seeds"] == [0, 1, 2] and not found["identical"]
    scored = [run.predictions() for run in runs]
    kappas = [
        cohen_kappa_score(own.score, own.predicted, labels=[0, 1, 2], weights="quadratic")
        for own in scored
    ]
    assert found["qwk"]["by_seed"] == pytest.approx(kappas) and np.ptp(kappas) > 0
    assert found["qwk"]["sd"] == pytest.approx(np.std(kappas, ddof=1))
    interval = stats.ttest_1samp(kappas, 0).confidence_interval()
    assert found["qwk"]["mean_ci"] == pytest.approx(np.clip(interval, -1, 1))
    same = np.ptp([own.predicted for own in scored], axis=0) == 0
    assert found["same_score"] == pytest.approx(same.mean())

    assert [own["method"] for own in found["methods"]] == ["attention", "integrated-gradients"]
    for own in found["methods"]:
        aligned = [run.align(own["method"]).jaccard[0] for run in runs]
        assert own["alignment"]["by_seed"] == pytest.approx(aligned)
        words = [run.explain(own["method"]).query("selected") for run in runs]
        chosen = [frame.groupby("answer_id").start.agg(set) for frame in words]
        overlaps = [
            len(first[key] & second[key]) / len(first[key] | second[key])
            for first, second in combinations(chosen, 2)
            for key in first.index
        ]
        assert own["agreement"] == pytest.approx(np.mean(overlaps))
        assert 0 < own["chance"] < 0.5
    assert list(results.table("seeds").Run) == [run.name for run in runs]
    assert f"QWK is {np.mean(kappas):.3f}" in found["verdict"]


def test_a_grader_without_randomness_is_called_so(data):
    run = data.train("regexp-rule", name="r")
    assert "only one seed" in run.stability().as_json()["verdict"]
    found = run.stability(seeds=2).as_json()
    assert found["identical"] and "has no randomness" in found["verdict"]
    assert found["qwk"]["sd"] == 0 and found["methods"][0]["agreement"] == 1
    audit = run.audit()
    assert found.pop("provenance")["seeds"] == "0, 1"
    assert audit.as_json()["stability"] == found and "2 seeds agree" in audit.verdict
    assert "Stability over 2 seeds" in run.report()
    theirs = data.attach("theirs", function=lambda texts: [2 * (KEYWORD in t) for t in texts])
    assert "no seed to vary" in theirs.stability().as_json()["verdict"]
    with pytest.raises(SagError, match="no seed to vary"):
        theirs.stability(seeds=2)
    with pytest.raises(SagError, match="from 1 to 20"):
        data.train("regexp-rule", seeds=0)


def test_the_same_command_trains_only_the_missing_seeds(data, sag, monkeypatch):
    real = pipeline.train

    def stops_at_the_third(plan, name, progress):
        if plan.settings.seed == 7:
            raise SagError("The disk is full.")
        return real(plan, name, progress)

    command = ["train", "d", "--grader", "regexp-rule", "--name", "r", "--seed", 5, "--seeds", 3]
    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "train", stops_at_the_third)
        sag(*command, fails=True)
    before = {name: run.stored.id for name, run in data.runs().items()}
    sag(*command)
    assert list(data.runs()) == ["r seed 7", "r seed 6", "r"] and len(before) == 2
    assert all(data.runs()[name].stored.id == own for name, own in before.items())


@pytest.mark.parametrize("train_size", [None, 12])
def test_only_runs_with_the_same_settings_and_data_are_seeds(data, workspace, train_size):
    def run(name, **settings):
        settings = {"grader": "regexp-rule", "train_size": train_size, **settings}
        return trained(current(data.stored), name, **settings)

    first = run("first")
    run("second", seed=4)
    run("repeated")
    run("smaller", seed=1, train_size=11)
    assert names(first) == ["first", "second"]
    add(workspace, more_csv=RESCORED)
    later = run("later", seed=2)
    assert "later" not in names(first) and names(later) == ["later"]
    if not train_size:
        with pytest.raises(SagError, match="data has changed"):
            sag_core.open_run("first").stability(seeds=3)


def test_the_button_trains_two_seeds_once(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it
    run = data.train("regexp-rule", name="r").stored
    first, second = opened("audit"), opened("audit")
    for tab in (first, second):
        click(tab, "Train 2 more seeds")
    assert [job.kind for job in list_jobs(run.dataset)].count("train") == 2
    assert not do_jobs(run.dataset)
    first.run()  # it asks for the word weights that the first seed lacks
    assert not do_jobs(run.dataset)
    assert seed_stability(run).methods[0].agreement.value == 1
    page = first.run()
    assert "3 seeds give every test answer the same score" in str([m.value for m in page.markdown])
    assert "r seed 2" in html(page) and not any("more seed" in b.label for b in page.button)
