import numpy as np
import pytest
from conftest import KEYWORD, ROOT, add, planted_files, trained
from scipy.optimize import minimize

from sag_core.analysis.scores import evaluate
from sag_core.explain.explainer import Explainer
from sag_core.graders.blend import Blend
from sag_core.graders.confidence import Calibration
from sag_core.metrics.agreement import qwk_along_rows
from sag_core.metrics.scoring import calibration_error
from sag_core.records import Answer, Scale
from sag_core.store.results.runs import load_graded
from sag_core.text.spelling import Speller, count_words
from sag_core.training.grading import grade
from trainers.common.blending import fit_blend, with_better_member
from trainers.common.cut_points import cut_points
from trainers.common.training_loop import fit_network
from trainers.common.tuning import has_learnt

SCALE = Scale((0, 1, 2, 3))


def without_rubric(files):
    return {name: text for name, text in files.items() if name != "rubric_csv"}


@pytest.mark.parametrize("grader", ["quick", "ensemble"])
def test_it_finds_the_planted_keyword_and_reloads_to_the_same_scores(workspace, grader):
    dataset, _ = add(workspace, **without_rubric(planted_files(260)))
    run = trained(dataset, grader=grader)
    assert evaluate(run).pooled.value == 1
    assert ("weight of tuned encoder" in run.record.models[0].chosen) == (grader == "ensemble")
    graded = load_graded(run)
    again = grade(
        run, [*(one.answer for one in graded), Answer("q1", "", " "), Answer("q1", "", "\0")]
    )
    assert [p.value for p in again[:-2]] == pytest.approx(
        [g.prediction.value for g in graded], abs=1e-4
    )
    assert again[-2].score == 0
    explainer = Explainer(dataset, run)
    [case] = explainer.cases()[1:2]
    for method in ("occlusion", "lime"):
        explainer.compute(method, [case])
        weights = explainer.explain(method, [case])[0].weights
        assert case.passage.words[int(np.argmax(weights))].text == KEYWORD
    assert {file.suffix for file in run.folder.rglob("*.*")} <= {
        ".json",
        ".safetensors",
        ".lock",
        ".sha256",
        ".txt",
    }


def test_quick_learns_japanese_and_leans_on_the_rubric_when_answers_are_few(workspace):
    folder = ROOT / "sag_core/examples/japanese"
    files = {
        f"{name}_csv": (folder / f"{name}.csv").read_text("utf-8")
        for name in ("answers", "questions", "rubric")
    }
    run = trained(add(workspace, **files)[0], grader="quick", train_size=30)
    assert evaluate(run).pooled.value > 0.5
    assert run.record.models[0].chosen["weight of rubric"] > 0.2


@pytest.mark.parametrize("grader", ["quick", "ensemble"])
@pytest.mark.parametrize(
    "rows",
    [
        "same,0\nsame,1\n" * 5,
        '"",0\n"",1\n' * 5,
        "".join(f"{c},{n % 2 / 2}\n" for n, c in enumerate("abcdefghij")),
    ],
)
def test_ten_degenerate_answers_still_give_scores_on_the_scale(workspace, grader, rows):
    run = trained(add(workspace, a_csv=f"text,score\n{rows}")[0], grader=grader)
    [prediction] = grade(run, [Answer("q1", "", "something new")])
    assert prediction.score in run.record.questions["q1"].scale.levels
    assert 0 <= prediction.confidence <= 1


def noisy(count, seed):
    """A hedging regression's values, and skewed true scores."""
    draw = np.random.default_rng(seed)
    ability = draw.normal(size=count)
    scores = np.searchsorted([0.5, 1.2, 1.8], ability + draw.normal(0, 0.4, count))
    return 0.5 + 0.35 * ability, [Answer("q", "", "text", float(score)) for score in scores]


# Cuts for the best QWK are not where two levels are equally likely, which costs some calibration.
@pytest.mark.parametrize(("count", "most_error"), [(900, 0.04), (2000, 0.05)])
def test_new_scores_keep_their_mean_and_spread_and_confidence_is_calibrated(count, most_error):
    values, answers = noisy(count, 0)
    blend = fit_blend(
        {"one": values, "noise": np.random.default_rng(1).random(count)}, answers, SCALE
    )
    assert blend.weights["noise"] < 0.05
    values, answers = noisy(5000, 2)
    predictions = blend.predictions(
        blend.total({"one": values, "noise": np.full(5000, 0.5)}), SCALE
    )
    true, given = np.array([a.score for a in answers]), np.array([p.score for p in predictions])
    assert (given.mean(), given.std()) == pytest.approx((true.mean(), true.std()), abs=0.05)
    assert (np.diff(given[np.argsort(values)]) >= 0).all()
    assert (
        calibration_error(np.array([p.confidence for p in predictions]), true == given) < most_error
    )


def test_with_hundreds_of_answers_the_cuts_give_each_level_its_share():
    values, answers = noisy(900, 0)
    scores = np.array([answer.score for answer in answers])
    given = np.searchsorted(cut_points(values, scores, SCALE), values)
    assert np.bincount(given) == pytest.approx(np.bincount(scores.astype(int)), abs=25)


def test_the_cuts_reach_the_best_qwk_that_any_cuts_do_on_new_answers():
    def sample(count, seed):
        # Errors grow with the score, so cuts by each level's share or at even steps fall short.
        draw = np.random.default_rng(seed)
        values = draw.exponential(0.8, count)
        return values, (np.sqrt(values) * draw.uniform(0, 2.4, count)).round().clip(0, 3)

    cuts = cut_points(*sample(3000, 0), SCALE)
    values, scores = sample(30_000, 1)

    def agreement(cuts):
        return qwk_along_rows(scores, np.searchsorted(np.sort(cuts), values))

    best = -minimize(lambda cuts: -agreement(cuts), cuts, method="Nelder-Mead").fun
    by_share = np.quantile(values, [(scores <= level).mean() for level in (0, 1, 2)])
    assert agreement(cuts) > best - 0.005
    assert agreement(cuts) > agreement(by_share) + 0.003


@pytest.mark.parametrize(
    ("values", "scores"),
    [
        ([1] * 1000, [0, 2] * 500),
        ([0, 2] * 500, [1] * 1000),
        ([2, 0] * 500, [0, 2] * 500),
        ([0] * 999 + [2], [0] * 999 + [2]),
    ],
)
def test_the_cuts_rise_and_give_no_unseen_level_whatever_the_values(values, scores):
    cuts = cut_points(np.array(values, float), np.array(scores, float), SCALE)
    assert (np.diff(cuts) > 0).all()
    assert cuts[-1] > max(values)


def test_a_better_member_takes_its_stand_ins_weight_and_a_third_of_the_others():
    blend = Blend({"words": 0.3, "rubric": 0.15, "frozen": 0.55}, 0.1, (0.5, 1.5, 2.5))
    better = with_better_member(blend, "frozen", "tuned")
    assert better.weights == pytest.approx({"words": 0.2, "rubric": 0.1, "tuned": 0.7})
    assert (better.cuts, better.intercept) == (blend.cuts, blend.intercept)


def test_calibrated_probabilities_add_up_to_one():
    chances = Calibration(0.5, -1).applied((0.1, 0.8, 0.1), 1)
    assert sum(chances) == pytest.approx(1)
    assert chances[1] == pytest.approx(1 / (1 + np.e / 2))


def test_spelling_goes_to_a_commoner_word_and_leaves_known_ones():
    speller = Speller(
        count_words(["the membrane can form mRNA"] * 12 + ["membrame from"]), {"from", "form"}
    )
    assert speller.corrected("Membrame, from rRNA; it cant") == "membrane, from rRNA; it can't"
    assert Speller(count_words(["alkane"] * 12, "alkene"), ()).corrected("alkene") == "alkene"


def test_the_tuned_encoder_learns_from_dev_too_and_no_frozen_one_is_stored(workspace, monkeypatch):
    per_model = []

    def recording(grader, training_data, *rest):
        per_model.append(training_data)
        return fit_network(grader, training_data, *rest)

    monkeypatch.setattr("trainers.common.tuning.fit_network", recording)
    run = trained(add(workspace, **without_rubric(planted_files(260)))[0], grader="ensemble")
    assert [len(training_data.train) for training_data in per_model] == [240]
    assert "weight of frozen encoder" not in run.record.models[0].chosen
    assert [folder.name for folder in (run.folder / "common").iterdir()] == ["tuned"]


def test_a_flat_encoder_has_not_learnt_even_where_the_scores_are_mostly_noise():
    signal, noise = np.random.default_rng(0).normal(size=(2, 400))
    targets, by_frozen = 0.3 * signal + noise, 0.3 * signal
    assert not has_learnt(0.05 * signal, by_frozen, targets)
    assert not has_learnt(np.zeros(400), -by_frozen, targets)
    assert has_learnt(0.3 * signal + 0.1 * noise, by_frozen, targets)


def test_if_fine_tuning_fails_the_frozen_encoder_stays_and_the_run_says_so(workspace, monkeypatch):
    monkeypatch.setattr("trainers.common.tuning.fit_network", lambda *_: None)
    run = trained(add(workspace, **without_rubric(planted_files(260)))[0], grader="ensemble")
    assert "weight of tuned encoder" not in run.record.models[0].chosen
    assert any("Fine-tuning did not improve" in note for note in run.record.notes)
    assert evaluate(run).pooled.value == 1
