"""What a learning curve counts, plots and says about its own state."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from conftest import ROOT, add, planted_files
from scipy.stats import bootstrap
from sklearn.metrics import cohen_kappa_score
from test_pages import click, keep_main_module, opened  # noqa: F401  (a fixture)
from test_training import example
from upgrading import upgrade_rows

from sag_core.analysis.curves import summarize_curve
from sag_core.errors import SagError
from sag_core.jobs.requests import submit_curve
from sag_core.metrics.overlap import Overlap
from sag_core.progress import Progress
from sag_core.results.curves import CurveResults
from sag_core.settings import CurveDesign
from sag_core.store.backup import restore
from sag_core.store.datasets import get_dataset
from sag_core.store.deleting.trash import list_trash, restore_item
from sag_core.store.jobs import cancel_job, list_jobs, update_job
from sag_core.store.results.curves import (
    ItemResult,
    PointResult,
    delete_curve,
    list_curves,
    load_points,
    save_point,
)
from sag_core.training.curve import is_running, plan_curve, run_curve
from trainers import quick

SMALL = CurveDesign(("regexp-rule",), (10, 20), 1)


def kappa(item):
    return cohen_kappa_score(item.true, item.predicted, weights="quadratic", labels=range(20))


def notices(page):
    return " ".join(element.value for element in (*page.info, *page.warning))


def half_finished(dataset):
    def stop(fraction, _):
        if fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_curve(plan_curve(dataset, SMALL), Progress(stop))
    return list_curves(dataset)[0]


@pytest.mark.parametrize("test", [0, 20], ids=["cross-validated", "with splits"])
@pytest.mark.parametrize(("dev_size", "dev"), [(None, [10, 16]), (30, [25, 30])])
def test_a_size_counts_every_label_that_a_grader_is_given(workspace, test, dev_size, dev):
    dataset, _ = add(workspace, **planted_files(100, test))
    plan = plan_curve(dataset, CurveDesign(("quick", "bilstm", "span-rule"), (50, 80), 2, dev_size))
    for task in plan.tasks:
        training_data = task.model.training_data
        seen = {answer.key for answer in (*training_data.train, *training_data.dev)}
        assert len(seen) == len(training_data.train) + len(training_data.dev) == task.size
        assert len(training_data.dev) == dev[task.size == 80]
        assert {annotation.answer_key for annotation in training_data.annotations} == seen
        assert all(answer.score2 is None for answer in (*training_data.train, *training_data.dev))
        assert seen.isdisjoint(answer.key for answer in task.model.test)
    with pytest.raises(SagError, match="has 80 graded answers beside its test answers"):
        plan_curve(dataset, CurveDesign(("quick",), (81,)))


def test_quick_learns_from_all_the_answers_of_its_size(workspace, monkeypatch):
    dataset, _ = add(workspace, **planted_files(100, 20))
    sizes, fit = [], quick.fit_ngrams
    monkeypatch.setattr(
        quick, "fit_ngrams", lambda *given: sizes.append(len(given[1])) or fit(*given)
    )
    run_curve(plan_curve(dataset, CurveDesign(("quick",), (50,), 1)))
    assert sizes == [50]


def test_every_grader_is_plotted_by_its_total_and_one_seed_has_intervals(workspace):
    dataset = example(workspace, "english")
    question = plan_curve(dataset, SMALL).tasks[0].model.test[0].question_id
    design = CurveDesign(
        ("quick", "rubric-ridge"), (50,), 1, question_ids=(question,), matcher="levenshtein"
    )
    curve = run_curve(plan_curve(dataset, design))
    points = {result.recipe: result.items for [result] in load_points(curve).values()}
    summary = summarize_curve(curve)
    totals = [kappa(points[recipe][""]) for recipe in design.recipes]
    chart = CurveResults(curve).exhibit("qwk").figure
    assert [trace.y[0] for trace in chart.data] == pytest.approx(totals)

    plain, ridge = summary.cells
    items = [item for name, item in points["rubric-ridge"].items() if name]
    assert plain.item_qwk.value is None
    assert ridge.item_qwk.value == pytest.approx(fmean(map(kappa, items)))
    assert ridge.item_qwk.value != pytest.approx(ridge.qwk.value)

    def scipy_interval(count, statistic):
        found = bootstrap(
            [np.arange(count)], statistic, n_resamples=600, method="percentile", rng=1
        )
        return pytest.approx(tuple(found.confidence_interval), abs=0.03)

    total = points["rubric-ridge"][""]
    true, predicted = np.array(total.true), np.array(total.predicted)

    def total_qwk(drawn):
        a, b = true[drawn], predicted[drawn]
        return 1 - ((a - b) ** 2).mean() / ((a[:, None] - b) ** 2).mean()

    def mean_f1(drawn):
        by_item = [[item.justification_by_answer[i] for i in drawn] for item in items]
        return fmean(
            2 * sum(o.shared for o in own) / sum(o.selected + o.marked for o in own)
            for own in by_item
        )

    f1, marked = ridge.justification_f1, len(items[0].justification_by_answer)
    assert (ridge.qwk.low, ridge.qwk.high) == scipy_interval(len(true), total_qwk)
    assert f1.value == pytest.approx(mean_f1(range(marked)))
    assert (f1.low, f1.high) == scipy_interval(marked, mean_f1)


def test_the_page_tells_a_waiting_curve_from_a_cancelled_failed_or_stopped_one(workspace):
    dataset, _ = add(workspace, **planted_files(60, 10))
    half_finished(dataset)
    page = opened("curve")
    assert notices(page) == "This experiment was stopped with 1 of its 2 models finished."
    click(page, "Resume")
    assert notices(page) == "1 of 2 models are finished, so these figures will change."
    assert "Resume" not in [button.label for button in page.button]
    cancel_job(*list_jobs(dataset))
    page = opened("curve")
    assert notices(page) == "This experiment was cancelled with 1 of its 2 models finished."
    click(page, "Resume")
    update_job(*list_jobs(dataset), state="failed")
    assert "This experiment failed with 1 of" in notices(opened("curve"))


def test_a_curve_is_running_only_while_a_process_trains_it(workspace):
    dataset, _ = add(workspace, **planted_files(60, 10))
    curve = half_finished(dataset)
    assert not is_running(curve)
    assert CurveResults(curve).exhibit("qwk").caption.startswith("From only 1 of")
    seen = []
    run_curve(plan_curve(dataset, SMALL), Progress(lambda *_: seen.append(is_running(curve))))
    assert seen == [True]


def test_deleting_a_curve_ends_its_job_and_its_training_and_no_other(workspace):
    dataset, _ = add(workspace, **planted_files(60, 10))
    submit_curve(dataset, SMALL)
    submit_curve(dataset, replace(SMALL, seeds=3))
    deleting = Progress(lambda *_: delete_curve(*list_curves(dataset)))
    with pytest.raises(SagError, match="was deleted, so it has stopped"):
        run_curve(plan_curve(dataset, SMALL), deleting)
    assert list_curves(dataset) == []
    assert [job.payload["seeds"] for job in list_jobs(dataset)] == [3]
    restore_item(*list_trash(workspace))
    assert "was stopped with 0 of its 2 models" in notices(opened("curve"))


def test_a_curve_of_an_earlier_version_opens_and_says_how_it_was_measured(workspace):
    restore(workspace, ROOT / "tests/stored/0004.zip")
    dataset = get_dataset(workspace, "stored")
    [old] = list_curves(dataset)
    table = CurveResults(old).exhibit("qwk")
    assert table.table.header == ["Grader", "5 answers"]
    assert "saw up to 5 dev answers on top of the size" in table.caption
    assert "An earlier version measured this experiment" in notices(opened("curve"))

    new = run_curve(plan_curve(dataset, old.design))
    assert set(new.fingerprints).isdisjoint(old.fingerprints)
    assert [bool(curve.caveat) for curve in list_curves(dataset)] == [False, True]


@pytest.mark.parametrize(("shared", "interval"), [([2], (None, None)), ([1, 3], (0.25, 0.75))])
def test_overlaps_that_a_release_kept_only_in_total_have_an_interval_over_seeds(
    workspace, shared, interval
):
    dataset, _ = add(workspace, **planted_files(30, 5))
    curve = plan_curve(dataset, CurveDesign(("regexp-rule",), (5,), len(shared), 5)).save()
    for seed, fingerprint in enumerate(curve.fingerprints):
        item = ItemResult((0, 2), (0, 2), Overlap(shared[seed], 4, 4))
        save_point(curve, fingerprint, [PointResult("regexp-rule", "q1", 5, seed, {"": item})])
    upgrade_rows(workspace)
    found = summarize_curve(curve).cells[0].justification_f1
    assert (found.value, (found.low, found.high)) == (0.5, interval)
