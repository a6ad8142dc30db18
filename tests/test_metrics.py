"""Each figure is reached by a second, independent route."""

from itertools import permutations

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from sag_core.metrics import scoring
from sag_core.metrics.agreement import confusion, mean_qwk, qwk, qwk_along_rows, qwk_estimate
from sag_core.metrics.estimate import bootstrap, clustered_mean, resampled_means
from sag_core.metrics.faithfulness import comprehensiveness_and_sufficiency
from sag_core.metrics.overlap import Overlap
from sag_core.metrics.ranking import average_precision, chance_average_precision
from sag_core.metrics.reliability import krippendorff_alpha
from sag_core.metrics.significance import paired_t_test, unpaired_t_test

seeded = settings(deadline=None, derandomize=True, max_examples=50)
generator = np.random.default_rng(1)
TRUE = generator.integers(4, size=200)
NEAR = np.clip(TRUE + generator.integers(-1, 2, size=200), 0, 3)


@seeded
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2))
def test_qwk_and_confusion_are_scikit_learns_on_the_whole_scale(pairs):
    first, second = map(list, zip(*pairs, strict=True))
    assert (
        confusion(first, second, range(5))
        == metrics.confusion_matrix(first, second, labels=range(5)).tolist()
    )
    if len({*first, *second}) == 1:
        assert qwk(first, second) is None
    else:
        theirs = metrics.cohen_kappa_score(first, second, labels=range(5), weights="quadratic")
        assert qwk(first, second) == pytest.approx(theirs, abs=1e-9)


def test_qwk_weighs_by_values_so_an_unused_level_still_counts():
    assert qwk([0, 0, 1, 1, 3, 3], [0, 1, 1, 3, 3, 1]) == pytest.approx(0.471, abs=5e-4)
    assert qwk([0, 0.25, 1, 1], [0.25, 0.25, 1, 0]) == pytest.approx(
        qwk([0, 1, 4, 4], [1, 1, 4, 0])
    )


def test_an_undefined_qwk_has_a_reason_and_stays_out_of_means():
    assert qwk_estimate([0.1] * 3, [0.1] * 3).reason == "every score is the same"
    groups = [([0, 1], [0, 1]), ([0, 0, 1, 1], [0, 1, 1, 1]), ([2, 2], [2, 2])]
    assert (mean_qwk(groups).value, mean_qwk(groups).n) == (0.75, 6)
    assert mean_qwk(groups[1:], fisher=True).value == 0.5


def test_the_interval_of_qwk_is_scipys():
    ours = qwk_estimate(TRUE.tolist(), NEAR.tolist())
    theirs = stats.bootstrap(
        (TRUE, NEAR), qwk, paired=True, method="percentile", n_resamples=3000, rng=0
    )
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval, abs=0.008)


def test_the_mean_of_many_tiny_questions_lies_inside_its_interval():
    mean = mean_qwk(
        [(TRUE[i : i + 4].tolist(), NEAR[i : i + 4].tolist()) for i in range(0, 200, 4)]
    )
    assert mean.low < mean.value < mean.high


def test_repeating_a_cluster_does_not_narrow_the_interval():
    theirs = stats.bootstrap((TRUE,), np.mean, method="percentile", rng=0).confidence_interval
    repeated = clustered_mean(np.repeat(TRUE, 5).tolist(), np.repeat(range(200), 5).tolist())
    assert (repeated.low, repeated.high) == pytest.approx(theirs, abs=0.02)


def test_annotators_who_differ_widen_the_interval():
    values, answers, annotators = (
        [0.2, 0.5, 0.8] * 50,
        np.repeat(range(50), 3).tolist(),
        [0, 1, 2] * 50,
    )
    assert clustered_mean(values, answers).high == pytest.approx(0.5)
    assert clustered_mean(values, answers, annotators).high > 0.69


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.booleans()), min_size=2))
def test_overlaps_and_average_precision_are_scikit_learns(words):
    weights, selected, marked = map(list, zip(*words, strict=True))
    ours = Overlap.of(
        *({i for i, flag in enumerate(flags) if flag} for flags in (selected, marked))
    )
    for name in ("jaccard", "precision", "recall", "f1"):
        theirs = getattr(metrics, f"{name}_score")(marked, selected, zero_division=0)
        assert getattr(ours, name) == pytest.approx(theirs)
    theirs = (
        pytest.approx(metrics.average_precision_score(marked, weights)) if any(marked) else None
    )
    assert average_precision(weights, marked) == theirs


def test_average_precision_by_chance_is_the_mean_over_every_order():
    marked = [True, True, False, False, False]
    every = [average_precision(order, marked) for order in permutations(range(5))]
    assert chance_average_precision(2, 5) == pytest.approx(np.mean(every))


def test_constant_weights_get_the_share_of_marked_words():
    assert average_precision([1.0] * 10, [True] + [False] * 9) == pytest.approx(0.1)


def test_alpha_is_the_krippendorff_packages_with_missing_annotators():
    marks = (generator.random((4, 120)) < np.tile([0.1, 0.8], 60)).astype(float)
    marks[generator.random(marks.shape) < 0.3] = np.nan
    units = [(int(np.nansum(word)), int(np.isfinite(word).sum())) for word in marks.T]
    ours = krippendorff_alpha([units[start : start + 6] for start in range(0, 120, 6)])
    assert ours.value == pytest.approx(krippendorff.alpha(marks, level_of_measurement="nominal"))
    assert krippendorff_alpha([[(1, 1)]]).reason == "no answer has two annotators"
    assert krippendorff_alpha([[(2, 2)]]).reason == "every word has the same mark"


def test_t_tests_are_scipys():
    assert paired_t_test(TRUE, NEAR) == pytest.approx(stats.ttest_rel(TRUE, NEAR).pvalue)
    assert unpaired_t_test(TRUE[:30], NEAR) == pytest.approx(
        stats.ttest_ind(TRUE[:30], NEAR).pvalue
    )
    assert paired_t_test([1, 2], [0, 1]) is None


def test_faithfulness_on_a_worked_example():
    # Ten words worth 10, 9, … 1. The top 1, 5, 10, 20 and 50% are 1, 1, 1, 2 and 5 words.
    def scores_without(removals):
        return [sum(10 - word for word in range(10) if word not in removed) for removed in removals]

    removed = (10 + 10 + 10 + 19 + 40) / 5
    assert comprehensiveness_and_sufficiency(range(10), scores_without) == pytest.approx(
        (removed, 55 - removed)
    )


@pytest.mark.parametrize("count", [1, 3, 40])
@pytest.mark.parametrize(
    ("measure", "columns"),
    [
        (qwk_along_rows, 2),
        (scoring.pearson, 2),
        (scoring.smd, 2),
        (lambda *scores, **means: scoring.prmse(np.array(scores[1:]), scores[0], **means), 4),
        (scoring.macro_f1, 2),
        (scoring.weighted_f1, 2),
    ],
)
def test_draws_from_means_are_the_measure_of_each_resample(measure, columns, count):
    # Three such scores are often all alike in a resample, where most measures are undefined.
    scores = np.random.default_rng(2).choice([90.1, 90.3, 97.7], size=(columns, count))
    one_by_one = bootstrap(count, lambda drawn: measure(*scores[:, drawn]))
    at_once = measure(*scores, means=resampled_means)
    np.testing.assert_allclose(at_once, one_by_one, rtol=1e-7, atol=1e-9)
