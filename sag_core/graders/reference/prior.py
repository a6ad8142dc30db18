"""What the reference grader learnt from other questions. `benchmarks/fit_reference.py` fits it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from sag_core.graders.reference.vectors import Vector
from sag_core.metrics.estimate import Floats
from sag_core.records import Language, Scale
from sag_core.store.database.codec import from_json

PRIOR_FILE = "prior.json"
_SHARE_FOR_RIGHT = 0.6
"""Where an answer is either right or wrong, half of it is not enough."""

Features = Mapping[str, float]


@dataclass(frozen=True)
class Linear:
    """A weighted sum of named features."""

    weights: dict[str, float]
    constant: float = 0.0

    def __call__(self, features: Features) -> float:
        return self.constant + sum(weight * features[name] for name, weight in self.weights.items())


@dataclass(frozen=True)
class Probe:
    """A weighted sum of an entailment model's hidden states, which knows more than its verdict."""

    weights: tuple[float, ...]
    constant: float

    def __call__(self, states: Vector) -> float:
        return float(np.dot(self.weights, states)) + self.constant


@dataclass(frozen=True)
class Probes:
    """The probes for one entailment model. They mean nothing for another."""

    model: str
    idea: Probe
    reverse: Probe


@dataclass(frozen=True)
class Cuts:
    """Where the hidden quality of an answer passes from one score to the next.

    A quality earns the same share of every scale, which is then rounded to the nearest level.
    """

    half_marks: float
    """The quality that earns half of the scale."""
    spread: float
    """The quality that the whole scale spans."""

    def on(self, scale: Scale) -> Floats:
        """Return the bounds of the scale's levels, from minus to plus infinity."""
        shares = (np.array(scale.levels, float) - scale.lowest) / scale.width
        between = (shares[:-1] + shares[1:]) / 2
        if len(between) == 1:
            between[:] = _SHARE_FOR_RIGHT
        return np.concatenate([[-np.inf], self.quality_of(between), [np.inf]])

    def quality_of(self, shares: Floats) -> Floats:
        """Return the quality that earns each of these shares of the scale."""
        return self.half_marks + self.spread * (shares - 0.5)


@dataclass(frozen=True)
class Weights:
    """The fitted numbers for one set of features."""

    found: Linear
    """The log-odds that a passage states an idea, if no other idea wanted the same words."""
    quality: Linear
    """An answer's hidden quality before any mark."""
    means: dict[str, float]
    deviations: dict[str, float]
    """Of the features of `quality`, over the training answers."""
    cuts: Cuts
    variances: dict[str, float]
    """How much of the error in `quality` each kernel, and the noise, accounts for."""


@dataclass(frozen=True)
class Stated:
    """The log-odds that an idea is stated. The multilingual models find less of the same idea."""

    english: Linear
    multilingual: Linear

    def of(self, language: Language) -> Linear:
        return self.english if language == "en" else self.multilingual


@dataclass(frozen=True)
class Prior:
    """Weights for the probed entailment model, for any other, and for similarity alone."""

    probes: Probes
    probed: Weights
    entailment: Weights
    similarity: Weights
    stated: Stated

    def weights(self, features: Features) -> Weights:
        """The weights that use all of these features, of an idea or of an answer."""
        if features.keys() & {"probe", "mean_probe"}:
            return self.probed
        return (
            self.entailment if features.keys() & {"entailed", "mean_entailed"} else self.similarity
        )


@cache
def fitted_prior() -> Prior:
    """The prior that ships with the package."""
    stored = files("sag_core.graders.reference").joinpath(PRIOR_FILE).read_text("utf-8")
    return from_json(Prior, json.loads(stored))
