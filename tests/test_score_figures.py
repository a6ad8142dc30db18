"""A run's score figures, each reached again with scikit-learn or by hand."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
from conftest import add, trained
from scipy import stats
from sklearn import metrics

import sag_core
from sag_core.analysis.coverage import item_coverage, match_answers, spans_of
from sag_core.analysis.held_out import scored_test_answers
from sag_core.analysis.quality import grader_quality
from sag_core.analysis.review_gain import checking_curve
from sag_core.analysis.scores import confusion_matrix, evaluate
from sag_core.analysis.versus import common_confusions, contrast_scores
from sag_core.metrics.agreement import confusion, exact_agreement, mean_qwk
from sag_core.metrics.significance import unpaired_t_test
from sag_core.rubric import get_matcher
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.results.runs import load_graded
from sag_core.views.scores import headline_tiles

HEADER = "question_id,answer_id,text,score,score2,split\n"


def what_differs(first, second):
    return sag_core.Run(first).versus(second.name).exhibits(["what-differs"])["what-differs"]


def answers(question_id, count, split, start=0):
    """Rows whose score is mostly the number of keyphrases in the text."""
    draw, rows = random.Random(f"{question_id} {split}"), []
    for number in range(start, start + count):
        hits = number % 3
        score, second = (hits if draw.random() < 0.7 else draw.randrange(3) for _ in range(2))
        text = " ".join(["glass", *["cold", "vapour"][:hits]])
        rows.append(f"{question_id},a{number},{text},{score},{second},{split}\n")
    return "".join(rows)


def with_rubric(workspace, rows):
    names = dict.fromkeys(row.split(",")[0] for row in rows.splitlines())
    rubric = "".join(f"{name},cold\n{name},vapour\n" for name in names)
    return add(workspace, a_csv=HEADER + rows, r_csv="question_id,keyphrase\n" + rubric)[0]


def kappa(graded, given=lambda one: one.prediction.score):
    true, scores = [one.answer.score for one in graded], list(map(given, graded))
    return metrics.cohen_kappa_score(true, scores, labels=[0, 1, 2], weights="quadratic")


def counts(graded):
    true, given = zip(*((g.answer.score, g.prediction.score) for g in graded), strict=True)
    return metrics.confusion_matrix(true, given, labels=[0, 1, 2]).tolist()


def test_training_answers_stay_out_of_the_overall_figures(workspace, sag):
    dataset = with_rubric(workspace, answers("old", 50, "train") + answers("new", 25, "test"))
    run = trained(dataset, grader="regexp-rule")
    test = load_graded(run, ["new"])

    printed = json.loads(sag("evaluate", "run", "--json"))
    assert (printed["n"], printed["pooled"]["n"], printed["questions_in_mean"]) == (25, 25, 1)
    assert [printed["pooled_qwk"], printed["mean_qwk"]] == pytest.approx([kappa(test)] * 2)
    assert [(q["n"], q["training_only"]) for q in printed["questions"]] == [(0, True), (25, False)]
    assert confusion_matrix(run)[1] == counts(test)
    assert contrast_scores(run, run)[0].first.n == 25
    overall = sag_core.Run(run).score_results().table("overall")
    assert "Left out: 1 question with only training" in overall.attrs["caption"]
    assert not scored_test_answers(run, ["old"])  # one model learnt from all of its answers


@pytest.mark.parametrize("unsplit, held_out", [(50, 50), (300, 30)])
def test_a_question_with_no_split_is_training_data_only_for_a_shared_model(
    workspace, unsplit, held_out
):
    dataset = with_rubric(workspace, answers("old", unsplit, "") + answers("new", 25, "test"))
    run = trained(dataset, grader="regexp-rule")
    assert run.record.settings.shared and evaluate(run).pooled.n == 25
    record = replace(run.record, settings=replace(run.record.settings, shared=False))
    assert evaluate(replace(run, record=record)).pooled.n == held_out + 25


@pytest.mark.parametrize("each, kinds", [(12, ("Pooled", "Mean")), (40, ("Mean", "Pooled"))])
def test_the_raters_qwk_is_of_the_same_kind_as_the_one_beside_it(workspace, each, kinds):
    dataset = with_rubric(workspace, answers("1", each, "test") + answers("2", each, "test"))
    run = trained(dataset, grader="regexp-rule")
    parts = [load_graded(run)] if each < 30 else [load_graded(run, [name]) for name in "12"]
    grader, raters, other = headline_tiles(evaluate(run))[:3]
    of_raters = np.mean([kappa(part, lambda one: one.answer.score2) for part in parts])
    assert grader[:2] == (f"{kinds[0]} QWK", f"{np.mean(list(map(kappa, parts))):.3f}")
    assert raters[:2] == (f"Two raters' {kinds[0].lower()} QWK", f"{of_raters:.3f}")
    assert other[0] == f"{kinds[1]} QWK"


def test_one_figure_has_one_interval_wherever_it_is_shown(workspace):
    rows = [answers(q, 30, "train") + answers(q, 37, "test", start=30) for q in "12"]
    run = trained(with_rubric(workspace, "".join(rows)), grader="rubric-ridge", matcher="regexp")
    report, quality = evaluate(run), grader_quality(run)
    pooled, exact = contrast_scores(run, run)[:2]
    assert report.exact == quality.exact == exact.first
    assert report.pooled == quality.qwk == pooled.first
    unchecked = checking_curve(run)[0]
    assert (unchecked.measure, str(unchecked.least_certain)) == ("Mean QWK", str(report.mean))


def test_the_interval_of_exact_agreement_is_the_binomials():
    exact = exact_agreement([1] * 200, [1] * 140 + [0] * 60)
    expected = np.array(stats.binom.interval(0.95, 200, 0.7)) / 200
    assert exact.value == 0.7
    assert (exact.low, exact.high) == pytest.approx(expected, abs=0.006)


def test_the_fisher_mean_is_asaps_unless_a_perfect_question_would_swamp_it():
    true = [0, 0, 1, 1, 2, 2]
    groups = [(true, [0, 1, 1, 0, 2, 1]), (true, [1, 0, 2, 1, 0, 2])]
    kappas = [metrics.cohen_kappa_score(*group, weights="quadratic") for group in groups]
    fisher = mean_qwk(groups, fisher=True)
    assert fisher.value == pytest.approx(np.tanh(np.arctanh(kappas).mean()))
    assert fisher.low < fisher.value < fisher.high

    with_perfect = [*groups, (true, true)]
    assert mean_qwk(with_perfect).value == pytest.approx(np.mean([*kappas, 1]))
    assert "swamp" in mean_qwk(with_perfect, fisher=True).reason
    assert mean_qwk([(true, true)] * 2, fisher=True).value == 1


def test_fractional_scores_and_a_constant_sample_by_hand():
    assert confusion([0.5, 0.5, 1], [0.5, 1, 1], [0, 0.5, 1]) == [[0, 0, 0], [0, 1, 1], [0, 0, 1]]
    # The pooled variance is 1, so t = 1 with two degrees of freedom.
    assert unpaired_t_test([1, 1], [1, 3]) == pytest.approx(1 - 1 / np.sqrt(3))
    assert unpaired_t_test([1, 1], [2, 2]) is None


def test_two_runs_confusion_matrices_count_only_the_answers_that_they_share(workspace):
    dataset = with_rubric(workspace, answers("1", 20, "test"))
    first = trained(dataset, "first", grader="regexp-rule")
    more = HEADER + answers("1", 10, "test", start=20)
    dataset, _ = add(workspace, a_csv=more, r_csv="question_id,keyphrase\n1,cold\n1,glass\n")
    second = trained(dataset, "second", grader="regexp-rule")
    assert common_confusions(first, second) == (
        [0, 1, 2],
        [counts(load_graded(first)), counts(load_graded(second)[:20])],
    )
    assert what_differs(first, second).table.rows == [
        ("question 1, rubric", "only here: vapour (points 1)", "only here: glass (points 1)"),
        ("test answers", "20, of which 0 only here", "30, of which 10 only here"),
    ]


def test_what_differs_finds_a_changed_reference_and_changed_scores(workspace):
    rows = "1,a,cold,1,,train\n1,b,glass,0,,train\n1,c,cold,1,,test\n1,d,glass,0,,test\n"
    dataset = with_rubric(workspace, rows)
    first = trained(dataset, "first", grader="regexp-rule")
    assert what_differs(first, trained(dataset, "same", grader="regexp-rule")).table is None

    changed = HEADER + "1,a,cold,0,,train\n1,c,cold,0,,test\n1,e,vapour,1,,test\n"
    dataset, _ = add(workspace, a_csv=changed, q_csv="question_id,reference\n1,It cools.\n")
    second = trained(dataset, "second", grader="regexp-rule")
    found = {what: sides for what, *sides in what_differs(first, second).table.rows}
    assert found["question 1, reference"] == ["none", "It cools."]
    assert found["true scores of 1 test answer, left out above"] == [
        "answer c has 1",
        "answer c has 0",
    ]
    assert "training answers" not in found  # the same ones, but one has another score
    assert len(set(found["training answers or their scores"])) == 2


def test_a_wrong_number_does_not_count_as_covering_an_item(workspace):
    rows = "text,score\nit weighs 15 kg,1\nit weighs 16 kg,0\n"
    dataset, _ = add(workspace, a_csv=rows, r_csv="keyphrase\nweighs 15 kg\n")
    question = load_questions(dataset)["q1"]
    matches = match_answers(question, load_answers(dataset), get_matcher("levenshtein", "en"))
    assert item_coverage(question, matches, 0.3)[0].share == 0.5
    assert spans_of(question.rubric.rows[0], matches) == [("weighs 15 kg", 1, 1)]
