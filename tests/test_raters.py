"""Any number of raters: their columns, their median, and their agreement."""

from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import sag_core as sag
from sag_core.analysis.raters import Ratings
from sag_core.errors import SagError
from sag_core.store.datasets import load_answers


def answers(**columns):
    count = len(next(iter(columns.values())))
    named = {name.replace("rater_", "rater:"): cells for name, cells in columns.items()}
    ids = list(range(count))
    return pd.DataFrame({"answer_id": ids, "text": [f"answer {n}" for n in ids], **named})


def scores(data):
    return [answer.score for answer in load_answers(data.stored)]


def test_the_score_is_the_raters_median_on_the_scale_unless_it_is_given(workspace):
    table = answers(
        score=[None, None, None, 0, None],
        rater_A=[0, 0, 1, 2, None],
        rater_B=[2, 2, 2, 2, None],
        rater_C=[2, None, None, 2, None],
    )
    data = sag.load(name="d", answers=table)
    assert scores(data) == [2, 1, 1, 0, None]
    assert data.answers()["rater:C"].tolist()[:1] == [2]
    assert load_answers(data.stored)[1].rater_scores == {"A": 0, "B": 2}


def test_a_later_rater_moves_a_median_but_no_given_score(workspace):
    sag.load(name="d", answers=answers(score=[None, 0], rater_A=[0, 0], rater_B=[1, 1]))
    data = sag.load(name="d", answers=answers(rater_C=[1, 1]), update=True)
    assert scores(data) == [1, 0]


def test_a_raters_score_must_be_on_the_scale(workspace):
    questions = pd.DataFrame({"question_id": ["q1"], "max_score": [2]})
    with pytest.raises(SagError, match="rater:B is 3, which is not on the scale"):
        sag.load(name="d", answers=answers(rater_A=[0], rater_B=[3]), questions=questions)


@pytest.fixture
def ratings():
    """Three raters' scores for 60 answers. The third is harsh, and skips every fourth answer."""
    random = np.random.default_rng(0)
    true = random.integers(4, size=60)
    scores = (true + random.integers(-1, 2, size=(3, 60)) - [[0], [0], [1]]).clip(0, 3) * 1.0
    scores[2, ::4] = np.nan
    return scores


def kappa(first, second):
    known = np.isfinite(first + second)
    return cohen_kappa_score(first[known], second[known], weights="quadratic", labels=range(4))


def check_figures(run, ratings, predicted):
    figures = run.score_results().as_json()
    raters = figures["raters"]
    between = np.mean([kappa(*pair) for pair in combinations(ratings, 2)])
    assert [raters["qwk"], figures["pooled_human_qwk"]] == pytest.approx([between] * 2)
    assert figures["questions"][0]["human_qwk"] == pytest.approx(between)
    with_raters = np.mean([kappa(rater, predicted) for rater in ratings])
    assert figures["pooled_qwk_with_raters"] == pytest.approx(with_raters)
    assert raters["alpha"] == pytest.approx(krippendorff.alpha(ratings))
    severity = np.nanmean(ratings[:2].mean(0) - ratings[2])
    assert [one["n"] for one in raters["each"]] == [60, 60, 45]
    assert raters["each"][2]["severity"] == pytest.approx(severity)
    assert raters["each"][2]["severity_ci"][0] > 0
    return figures


def test_scores_has_the_agreement_and_severity_of_raters_in_columns(workspace, ratings):
    table = answers(rater_A=ratings[0], rater_B=ratings[1], rater_C=ratings[2])
    data = sag.load(name="d", answers=table.assign(score2=ratings[0]))
    run = data.attach(predictions=table[["answer_id"]].assign(predicted=ratings[1]))
    figures = check_figures(run, ratings, ratings[1])
    # A rater agrees with a median that they are part of, so no figure holds the two together.
    assert run.score_results().table("measures")["Scores by"].tolist() == ["Grader"]

    count, mean = np.isfinite(ratings).sum(0), np.nanmean(ratings, 0)  # as Loukina et al. write it
    error = np.nansum((ratings - mean) ** 2) / (count - 1).sum()
    squared = ((count * (mean - ratings[1]) ** 2).sum() - 60 * error) / count.sum()
    between = (count * (mean - np.nanmean(ratings)) ** 2).sum() - 59 * error
    variance = between / (count.sum() - (count**2).sum() / count.sum())
    assert figures["pooled"]["prmse"] == pytest.approx(1 - squared / variance)


def test_people_who_scored_while_annotating_are_raters_and_a_model_is_none(workspace, ratings):
    given = [
        {"answer_id": n, "annotator": name, "spans": [], "score": score, "source": source}
        for name, source, scores in [
            *zip("ABC", ["human"] * 3, ratings, strict=True),
            ("M", "model", [0] * 60),
        ]
        for n, score in enumerate(scores)
        if np.isfinite(score)
    ]
    table = answers(score=ratings[0])
    data = sag.load(name="d", answers=table, annotations=pd.DataFrame(given))
    run = data.attach(predictions=table[["answer_id"]].assign(predicted=ratings[1]))
    check_figures(run, ratings, ratings[1])
    assert "are the annotators" in run.score_results().table("raters").attrs["caption"]


def test_a_crowd_whose_pairs_share_few_answers_has_alpha_and_no_qwk():
    scores = np.full((41, 40), np.nan)
    for answer in range(40):
        scores[answer : answer + 2, answer] = answer % 3, min(2, answer % 3 + (answer % 5 == 0))
    crowd = Ratings(list(map(str, range(41))), scores).as_json()
    assert crowd["qwk_undefined"] == "no two raters share many answers"
    assert crowd["alpha"] == pytest.approx(krippendorff.alpha(scores))
    assert crowd["exact"] == pytest.approx(np.mean(np.nanstd(scores, 0) == 0))
