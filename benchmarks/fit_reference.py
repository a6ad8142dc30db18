"""Fit the reference grader's prior on the training questions of SciEntsBank, Beetle and SAF.

    python benchmarks/fit_reference.py
    python benchmarks/fit_reference.py --ideas   # only the weights for whether an idea is stated

It writes the product's `prior.json`. The first run reads every answer, which takes a quarter
of an hour of one core.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from idea_sets import labelled_questions
from reference_sets import CACHE, TRAINING, load_answers, with_partial_credit
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale

from sag_core.graders.reference import Reading, prior, read_answers
from sag_core.graders.reference.learning.kernels import KERNELS, Kernels
from sag_core.graders.reference.learning.ordinal import fit_sites, interval_terms
from sag_core.graders.reference.models import models_for
from sag_core.graders.reference.prior import Cuts, Linear, Prior, Probe, Probes, Stated, Weights
from sag_core.graders.reference.reading.comparing import compare_answers
from sag_core.graders.reference.reading.features import ENTAILMENT_FEATURES, hidden_states
from sag_core.graders.reference.reading.idea_reading import judge_ideas
from sag_core.metrics.estimate import Floats
from sag_core.progress import SILENT
from sag_core.records import Answer, Question
from sag_core.store.database.codec import to_json

FOLDS = 5
_VARIANTS = ((), ("probe",), ("probe", *ENTAILMENT_FEATURES))
"""The features that each of a prior's three sets of weights does without."""
_PENALTY, _PROBE_PENALTY, _WEIGHT_OF_A_STATE = 30.0, 100.0, 0.06
_PLAIN = 1000.0
"""A logistic regression with this `C` has next to no penalty."""
_MARKS_FOR_THE_KERNELS = 36
_UNFITTED = Weights(Linear({}), Linear({}), {}, {}, Cuts(0, 1), Cuts(0, 1), {})
_NO_PRIOR = Prior(Probes("", Probe((), 0), Probe((), 0)), _UNFITTED, _UNFITTED, _UNFITTED)


@dataclass(frozen=True)
class Example:
    """A training question with its answers that are not blank."""

    source: str
    fold: int
    question: Question
    answers: Sequence[Answer]
    readings: Sequence[Reading] = ()

    @property
    def is_fine(self) -> bool:
        """SAF gives partial credit on every question, also where few scores happen to be used."""
        return self.source == "saf-train"

    @property
    def shares(self) -> Floats:
        assert self.question.scale
        scores: Floats = np.array([answer.score for answer in self.answers], float)
        return scores / self.question.scale.width

    @property
    def states(self) -> list[Floats]:
        """For each answer, the mean hidden states for its ideas, and those for the reverse pair."""
        texts, models = [answer.text for answer in self.answers], models_for(self.question)
        compared, verdicts = compare_answers(self.question, texts, models, CACHE, SILENT)
        rows = []
        for comparison in compared:
            ideas = [
                verdicts[idea.pair]
                for idea in comparison.other_ideas or comparison.ideas
                if idea.pair
            ]
            vectors = (np.mean(ideas, axis=0), verdicts[comparison.reverse])
            rows.append(np.concatenate(list(map(hidden_states, vectors)), dtype=float))
        return rows

    @property
    def steps(self) -> list[int]:
        assert self.question.scale
        return [self.question.scale.levels.index(answer.score or 0.0) for answer in self.answers]


def read(example: Example, using: Prior) -> Example:
    texts = [answer.text for answer in example.answers]
    return replace(example, readings=read_answers(example.question, texts, CACHE, prior=using))


def fit_probes(examples: Sequence[Example]) -> list[Probes]:
    """The probes fitted without each fold of questions, and then those fitted on all.

    They are the hidden states' part of a ridge regression that also has the other features.
    """
    plain = [
        list(reading.features.values()) for example in examples for reading in example.readings
    ]
    states = np.array([row for example in examples for row in example.states])
    of_answers = [example for example in examples for _ in example.answers]
    folds = np.array([example.fold for example in of_answers])
    shares = np.concatenate([example.shares for example in examples])
    means, scales = states.mean(axis=0), _WEIGHT_OF_A_STATE / states.std(axis=0)
    is_fine = [
        10.0 * example.is_fine for example in of_answers
    ]  # an offset with next to no penalty
    table = np.c_[(states - means) * scales, scale(plain), is_fine].astype(np.float32)
    model = models_for(examples[0].question).entailment or ""
    fitted = []
    for fold in range(FOLDS + 1):
        ridge = Ridge(_PROBE_PENALTY).fit(table[folds != fold], shares[folds != fold])
        weights = 100 * ridge.coef_[: len(means)] * scales  # in percent of the scale
        halves = zip(np.split(weights, 2), np.split(means, 2), strict=True)
        fitted.append(Probes(model, *(Probe(tuple(w.tolist()), float(-w @ m)) for w, m in halves)))
    return fitted


def fit_ideas(examples: Sequence[Example], names: Sequence[str]) -> Linear:
    """Return the weights for "found", from SemEval's questions with just one idea.

    There, an answer's label is also the label of that idea.
    """
    rows = [
        (reading.features, answer.extra["label"])
        for example in examples
        if not example.is_fine and len(example.readings[0].ideas) == 1
        for answer, reading in zip(example.answers, example.readings, strict=True)
    ]
    names = [name for name in names if name.startswith("mean_")]
    model = LogisticRegression(max_iter=1000).fit(
        [[features[name] for name in names] for features, _ in rows], [label for _, label in rows]
    )
    labels, table = list(model.classes_), np.c_[model.coef_, model.intercept_]
    *weights, constant = (
        table[labels.index("correct")] - table[labels.index("incorrect")]
    ).tolist()
    names = [name.removeprefix("mean_") for name in names]
    return Linear(dict(zip(names, weights, strict=True)), constant)


def fit_stated(fitted: Prior, *, in_english: bool) -> Linear:
    """Return the weights for whether an idea is stated, from the model-labelled questions."""
    signs, stated = [], []
    for labelled in labelled_questions():
        question, texts = labelled.question, [answer.text for answer in labelled.answers]
        if labelled.use == "fitting" and (question.language == "en") == in_english:
            probe = fitted.probes.idea if in_english else None
            compared, verdicts = compare_answers(
                question, texts, models_for(question), CACHE, SILENT
            )
            for each in compared:
                judged = judge_ideas(question, each, each.ideas, verdicts, probe, fitted)
                signs += [judgement.signs for judgement in judged]
            stated += labelled.stated.ravel().tolist()
    # The German and Chinese answers are mostly good ones, which would make any idea look likely.
    model = LogisticRegression(C=_PLAIN, class_weight=None if in_english else "balanced")
    model.fit([list(each.values()) for each in signs], stated)
    weights = dict(zip(signs[0], model.coef_[0].tolist(), strict=True))
    return Linear(weights, float(model.intercept_[0]))


def fit_quality(examples: Sequence[Example], names: Sequence[str]) -> Weights:
    """An ordered probit of the score on the features, with cuts for coarse and for fine scales."""
    table = np.array(
        [[r.features[n] for n in names] for example in examples for r in example.readings]
    )
    means, deviations = table.mean(axis=0), table.std(axis=0)
    table = (table - means) / deviations
    # Each answer's two bounds are `full_marks` plus `spread` times these.
    unit = np.concatenate([np.c_[_bounds(example, Cuts(0, 1))] for example in examples])
    is_fine = np.array([example.is_fine for example in examples for _ in example.answers], int)

    def loss(values: Floats) -> tuple[float, Floats]:
        weights, (full_marks, spread) = values[4:], values[:4].reshape(2, 2)[is_fine].T
        lower, upper = full_marks + spread * unit.T
        quality = table @ weights
        log_chance, slope, _ = interval_terms(quality, np.ones(len(table)), lower, upper)
        wider, *_ = interval_terms(
            quality, np.ones(len(table)), *(full_marks + (spread + 1e-6) * unit.T)
        )
        by_cuts = [
            [slope[is_fine == kind].sum(), (log_chance - wider)[is_fine == kind].sum() / 1e-6]
            for kind in (0, 1)
        ]
        gradient = np.r_[np.ravel(by_cuts), 2 * _PENALTY * weights - table.T @ slope]
        return float(_PENALTY * weights @ weights - log_chance.sum()), gradient

    start = np.r_[0, 1, 0, 1, np.zeros(len(names))]
    bounds = [(None, None), (0.1, None)] * 2 + [(None, None)] * len(names)
    best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    weights = best[4:] / deviations
    return replace(
        _UNFITTED,
        quality=Linear(dict(zip(names, weights.tolist(), strict=True)), float(-weights @ means)),
        means=dict(zip(names, means.tolist(), strict=True)),
        deviations=dict(zip(names, deviations.tolist(), strict=True)),
        coarse=Cuts(*best[:2].tolist()),
        # Halfway to the coarse cuts, because SAF is the marking of only one course.
        fine=Cuts(*((best[:2] + best[2:4]) / 2).tolist()),
    )


def fit_variances(examples: Sequence[Example], weights: Weights) -> dict[str, float]:
    """The kernels' variances under which each question's marks together are likeliest.

    It takes MacKay's fixed-point steps, with the marks as expectation propagation sees them.
    """
    classes = []
    for example in examples:
        kernels = Kernels(example.readings, weights)
        some = np.random.default_rng(0).permutation(len(example.answers))[:_MARKS_FOR_THE_KERNELS]
        parts = kernels.each(some, some)
        cuts = weights.fine if example.is_fine else weights.coarse
        lower, upper = (bound[some] - kernels.quality[some] for bound in _bounds(example, cuts))
        stacked = np.array([*(parts[name] for name in KERNELS), np.eye(len(some))])
        classes.append((stacked, lower, upper))
    variances = np.full(len(KERNELS) + 1, 0.12)
    for _ in range(12):
        explained, expected = np.zeros((2, len(variances)))
        for stacked, lower, upper in classes:
            covariance = np.tensordot(variances[:-1], stacked[:-1], 1)
            sites = fit_sites(covariance, lower, upper, variances[-1])
            pull = sites.inverse @ sites.residuals
            explained += stacked @ pull @ pull
            expected += (stacked * sites.inverse).sum(axis=(1, 2))
        variances *= (explained / np.maximum(expected, 1e-12)) ** 1.5
    return dict(zip([*KERNELS, "noise"], variances.tolist(), strict=True))


def fit_weights(examples: Sequence[Example], without: tuple[str, ...]) -> Weights:
    """All but the variances, from the features whose names do not end in one of `without`."""
    names = [name for name in examples[0].readings[0].features if not name.endswith(without)]
    return replace(fit_quality(examples, names), found=fit_ideas(examples, names))


def fit_prior(examples: Sequence[Example]) -> tuple[Prior, list[Example]]:
    """The prior, and the examples as read with probes that were fitted without their fold."""
    probes = fit_probes(examples)
    examples = [
        read(example, replace(_NO_PRIOR, probes=probes[example.fold])) for example in examples
    ]
    weights = [fit_weights(examples, without) for without in _VARIANTS]
    probed, entailment, similarity = weights
    examples = [
        read(example, Prior(probes[example.fold], probed, entailment, similarity))
        for example in examples
    ]
    stateless = [
        replace(example, readings=[replace(reading, states="") for reading in example.readings])
        for example in examples
    ]
    probed, entailment, similarity = (
        replace(fitted, variances=fit_variances(seen, fitted))
        for fitted, seen in zip(weights, (examples, examples, stateless), strict=True)
    )
    return Prior(probes[FOLDS], probed, halfway(entailment, similarity), similarity), examples


def halfway(entailment: Weights, similarity: Weights) -> Weights:
    """The weights for other entailment models, whose verdicts are trusted half as much."""

    def mean(one: Linear, other: Linear) -> Linear:
        weights = {name: (w + other.weights.get(name, 0)) / 2 for name, w in one.weights.items()}
        return Linear(weights, (one.constant + other.constant) / 2)

    return replace(
        entailment,
        found=mean(entailment.found, similarity.found),
        quality=mean(entailment.quality, similarity.quality),
    )


def training_examples() -> list[Example]:
    """The training questions, read with no prior."""
    examples: list[Example] = []
    for name in TRAINING:
        for question, answers in load_answers(name):
            written = [answer for answer in answers if any(map(str.isalnum, answer.text))]
            example = Example(name, len(examples) % FOLDS, *with_partial_credit(question, written))
            examples.append(read(example, _NO_PRIOR))
    return examples


def write(fitted: Prior) -> None:
    rounded = json.loads(
        json.dumps(to_json(fitted)), parse_float=lambda text: float(f"{float(text):.4g}")
    )
    file = Path(prior.__file__).with_name(prior.PRIOR_FILE)
    file.write_text(json.dumps(rounded, indent=1) + "\n", "utf-8")


def _bounds(example: Example, cuts: Cuts) -> tuple[Floats, Floats]:
    """The cuts below and above each answer's score."""
    assert example.question.scale
    edges, steps = cuts.on(example.question.scale), np.array(example.steps)
    return edges[steps], edges[steps + 1]


if __name__ == "__main__":
    fitted = prior.fitted_prior() if "--ideas" in sys.argv else fit_prior(training_examples())[0]
    stated = Stated(fit_stated(fitted, in_english=True), fit_stated(fitted, in_english=False))
    write(replace(fitted, stated=stated))
