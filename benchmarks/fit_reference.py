"""Fit the reference grader's prior on the training questions of SciEntsBank, Beetle and SAF.

    python benchmarks/fit_reference.py

It writes the product's `prior.json`. The first run reads every answer, which takes about ten
minutes of one core.
"""

import json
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
_RAISING = (
    *("new_cosine", "matched", "mean_chance", "most_chance"),
    *("mean_log_entailed", "reverse_log_entailed", "mean_probe", "reverse_probe"),
)
_LOWERING = ("shortness", "most_denied", "mean_log_contradicted", "reverse_log_contradicted")
"""The features of the quality, by the only way in which each may move it. Free weights would
cancel each other, which suits the training questions and fails on other kinds."""
_SHARES = {"scientsbank-train": 0.5, "beetle-train": 0.25, "saf-train": 0.25}
"""How much each set counts for the quality, whatever its size."""
_PENALTY, _PROBE_PENALTY, _WEIGHT_OF_A_STATE = 2000.0, 100.0, 0.06
_USUAL_WEIGHT = 0.12
"""The penalty draws each standardised weight of the quality to this size, and not to zero."""
_STRICTER = (0.06, 0.11, 0.11)
"""For each of `_VARIANTS`, the share of the scale that the cuts lie above SciEntsBank's, which
gives half marks for any one part. The multilingual encoder finds all texts more alike."""
_DOUBT = {"features": 1.5, "ideas": 1.5, "meaning": 0.7, "spelling": 0.7, "noise": 0.6}
"""Factors for the fitted variances. On other kinds of question, more of the error is in the
weights, and less in the single answer."""
_PLAIN = 1000.0
"""A logistic regression with this `C` has next to no penalty."""
_MARKS_FOR_THE_KERNELS = 36
_UNFITTED = Weights(Linear({}), Linear({}), {}, {}, Cuts(0, 1), {})
_NO_PRIOR = Prior(
    Probes("", Probe((), 0), Probe((), 0)),
    _UNFITTED,
    _UNFITTED,
    _UNFITTED,
    Stated(Linear({}), Linear({})),
)


@dataclass(frozen=True)
class Example:
    """A training question with its answers that are not blank."""

    source: str
    fold: int
    question: Question
    answers: Sequence[Answer]
    readings: Sequence[Reading] = ()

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
    # Each set has its own leniency, with next to no penalty.
    sets = [[10.0 * (example.source == name) for name in TRAINING] for example in of_answers]
    table = np.c_[(states - means) * scales, scale(plain), sets].astype(np.float32)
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
        if "label" in example.answers[0].extra and len(example.readings[0].ideas) == 1
        for answer, reading in zip(example.answers, example.readings, strict=True)
    ]
    own = ("mean_chance", "mean_denied")  # these follow from the weights that are fitted here
    names = [name for name in names if name.startswith("mean_") and name not in own]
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
    """Return an ordered probit of the score on the features.

    Each set has its own leniency. The cuts are those of SciEntsBank.
    """
    table = np.array(
        [[r.features[n] for n in names] for example in examples for r in example.readings]
    )
    means, deviations = table.mean(axis=0), table.std(axis=0)
    sets = np.array([[e.source == name for name in TRAINING] for e in examples for _ in e.answers])
    counts = sets @ ([_SHARES[name] for name in TRAINING] / sets.mean(axis=0))
    table = np.c_[sets, (table - means) / deviations]
    penalties = np.r_[np.zeros(len(TRAINING)), np.full(len(names), _PENALTY)]
    signs = [(name in _RAISING) - (name in _LOWERING) for name in names]
    usual = np.r_[np.zeros(len(TRAINING)), _USUAL_WEIGHT * np.array(signs)]
    # Each answer's two bounds are the spread times these.
    unit = np.concatenate([np.c_[_bounds(example, Cuts(0, 1))] for example in examples]).T

    def loss(values: Floats) -> tuple[float, Floats]:
        spread, weights, ones = values[0], values[1:], np.ones(len(table))
        log_chance, slope, _ = interval_terms(table @ weights, ones, *spread * unit)
        wider, *_ = interval_terms(table @ weights, ones, *(spread + 1e-6) * unit)
        by_spread = counts @ (log_chance - wider) / 1e-6
        gradient = np.r_[by_spread, 2 * penalties * (weights - usual) - (counts * slope) @ table]
        return float(penalties @ (weights - usual) ** 2 - counts @ log_chance), gradient

    ranges = [(None if sign < 0 else 0, None if sign > 0 else 0) for sign in signs]
    bounds = [(0.1, None), *[(None, None)] * len(TRAINING), *ranges]
    start = np.r_[1, np.zeros(table.shape[1])]
    spread, *best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x.tolist()
    weights = np.array(best[len(TRAINING) :]) / deviations
    used = {name: weight for name, weight in zip(names, weights.tolist(), strict=True) if weight}
    return replace(
        _UNFITTED,
        quality=Linear(used, float(-weights @ means)),
        means=dict(zip(names, means.tolist(), strict=True)),
        deviations=dict(zip(names, deviations.tolist(), strict=True)),
        cuts=Cuts(-best[0], spread),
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
        bounds = _bounds(example, weights.cuts)
        lower, upper = (bound[some] - kernels.quality[some] for bound in bounds)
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


def feature_names(examples: Sequence[Example], without: tuple[str, ...]) -> list[str]:
    """Return the names of the features that do not end in one of `without`."""
    return [name for name in examples[0].readings[0].features if not name.endswith(without)]


def fit_findings(examples: Sequence[Example]) -> tuple[Prior, list[Example]]:
    """Return a prior that finds ideas, and the examples as it reads them.

    They are read with probes that were fitted without their fold.
    """
    probes = fit_probes(examples)

    def read_with(fitted: Prior) -> list[Example]:
        return [read(one, replace(fitted, probes=probes[one.fold])) for one in examples]

    probed = read_with(_NO_PRIOR)
    found = (fit_ideas(probed, feature_names(probed, without)) for without in _VARIANTS)
    fitted = _with_weights(_NO_PRIOR, [replace(_UNFITTED, found=each) for each in found])
    fitted = replace(fitted, probes=probes[FOLDS])
    stated = Stated(fit_stated(fitted, in_english=True), fit_stated(fitted, in_english=False))
    fitted = replace(fitted, stated=stated)
    return fitted, read_with(fitted)


def fit_scores(finding: Prior, examples: Sequence[Example]) -> Prior:
    """Return the prior that finds ideas, with the weights for the quality and its kernels."""
    stateless = [
        replace(example, readings=[replace(reading, states="") for reading in example.readings])
        for example in examples
    ]
    weights = []
    variants = zip(_VARIANTS, _STRICTER, (examples, examples, stateless), strict=True)
    for without, stricter, seen in variants:
        fitted = fit_quality(seen, feature_names(seen, without))
        found = fit_ideas(seen, feature_names(seen, without))
        variances = {
            name: variance * _DOUBT.get(name, 1)
            for name, variance in fit_variances(seen, fitted).items()
        }
        cuts = Cuts(fitted.cuts.half_marks + stricter * fitted.cuts.spread, fitted.cuts.spread)
        weights.append(replace(fitted, found=found, cuts=cuts, variances=variances))
    return _with_weights(finding, weights)


def _with_weights(fitted: Prior, weights: Sequence[Weights]) -> Prior:
    probed, entailment, similarity = weights
    entailment = halfway(entailment, similarity)
    return replace(fitted, probed=probed, entailment=entailment, similarity=similarity)


def halfway(entailment: Weights, similarity: Weights) -> Weights:
    """The weights for other entailment models, whose verdicts are trusted half as much."""

    def mean(one: Linear, other: Linear) -> Linear:
        names = one.weights | other.weights
        weights = {n: (one.weights.get(n, 0) + other.weights.get(n, 0)) / 2 for n in names}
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
    write(fit_scores(*fit_findings(training_examples())))
