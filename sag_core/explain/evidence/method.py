"""The `evidence` of one answer: the built-in weights, corrected by what was learnt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sag_core.explain.evidence.built_in import WordUsage, grader_features, log_odds, text_features
from sag_core.explain.evidence.features import regressors, word_table
from sag_core.explain.evidence.fitting import Fit
from sag_core.explain.evidence.regression import sigmoid
from sag_core.explain.explanation import Case, Explanation
from sag_core.metrics.estimate import Floats
from sag_core.rubric import Matcher

LEARNT_FROM = "learnt_from"
"""The key in an explanation's `detail` of how many annotated answers its fit learnt from."""
_SMOOTHING = 0.25


@dataclass(frozen=True)
class EvidenceInputs:
    """What `evidence` reads beside the answer."""

    from_grader: Sequence[Explanation | None]
    """The attention and the attribution, each None if the grader has none."""
    matcher: Matcher
    usage: WordUsage
    fit: Fit | None


def evidence(case: Case, inputs: EvidenceInputs) -> Explanation:
    """The chance that a person would mark the word. It starts from built-in weights for the
    grader's attention and attribution, the rubric's cues and the question's words, and learns from
    the highlights on other answers. It imitates an annotator, and is no account of the grader."""
    fit = inputs.fit
    detail = {LEARNT_FROM: fit.answers if fit else 0}
    if not case.passage.content:
        return Explanation((0.0,) * len(case.passage.words), chosen=frozenset(), detail=detail)
    features = text_features(case, inputs.matcher, inputs.usage)
    built_in = log_odds(case.question, features | grader_features(case, inputs.from_grader))
    if not fit:
        return replace(_selecting(case, sigmoid(built_in)), detail=detail)

    table = regressors(word_table(case, features, inputs.matcher), fit.means)
    chances = sigmoid(_smoothed(built_in + table @ fit.marked))
    parts = {
        item: _by_word(case, chances * sigmoid(table @ coefficients))
        for item, coefficients in fit.items.get(case.answer.question_id, {}).items()
    }
    found = replace(_selecting(case, chances), parts=parts, detail=detail)
    if fit.negative is None:
        return found
    negative = chances * sigmoid(table @ fit.negative)
    return replace(
        found,
        by_polarity={
            "positive": replace(_selecting(case, chances - negative), detail=detail),
            "negative": replace(_selecting(case, negative), detail=detail),
        },
    )


def likeliest_set(chances: Floats) -> list[int]:
    """Return the top words, as many as give the highest expected Jaccard with the marked ones.

    With k words, that is the marked ones among them over k plus the marked ones left out.
    """
    order = np.argsort(-chances, kind="stable")
    shared, expected = np.cumsum(chances[order]), np.zeros(len(order))
    left_out = np.ones(1)  # the chance that 0, 1, 2, … of the words after the top k are marked
    for k in range(len(order), 0, -1):
        expected[k - 1] = shared[k - 1] * (left_out / (k + np.arange(len(left_out)))).sum()
        left_out = np.convolve(left_out, [1 - chances[order[k - 1]], chances[order[k - 1]]])
    return [int(index) for index in order[: np.argmax(expected) + 1]]


def _smoothed(values: Floats) -> Floats:
    """Return each value moved toward its two neighbours', since people mark phrases."""
    padded = np.pad(values, 1, "edge")
    return (1 - _SMOOTHING) * values + _SMOOTHING * (padded[2:] + padded[:-2]) / 2


def _selecting(case: Case, chances: Floats) -> Explanation:
    """Return the content words' chances as an explanation that selects the likeliest set."""
    positions = sorted(case.passage.content)
    chosen = frozenset(positions[index] for index in likeliest_set(chances))
    return Explanation(_by_word(case, chances), chosen=chosen)


def _by_word(case: Case, chances: Floats) -> tuple[float, ...]:
    weights = np.zeros(len(case.passage.words))
    weights[sorted(case.passage.content)] = chances
    return tuple(weights.tolist())
