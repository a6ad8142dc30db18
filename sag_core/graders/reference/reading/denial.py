"""Whether an answer denies an idea, and in which words. `benchmarks/fit_denial.py` fits it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import log

import numpy as np
import scipy

from sag_core.graders.reference.clauses import Range
from sag_core.graders.reference.prior import Features, Linear, Probe
from sag_core.graders.reference.reading.comparing import Comparison, IdeaComparison
from sag_core.graders.reference.reading.denial_signs import WordSigns, word_signs
from sag_core.graders.reference.reading.features import hidden_states
from sag_core.graders.reference.vectors import Vector
from sag_core.records import Question
from sag_core.store.database.codec import from_json

WEIGHTS_FILE = "denial.json"
_SUREST = 8.0
"""Log odds beyond this say no more."""
_PLAIN_SHARES = {"negates": 0.7, "affirms": 0.95, "opposes": 0.95, "swaps": 0.95}
"""How much of a statement has to be repeated for each sign to be plain."""
_PLAINLY_AGREES = 0.6
_ALL_ELSE_ALIKE = 0.8
"""The cosine of two texts that differ in little but a number."""
_CHANCE_IF_PLAIN, _CHANCE_IF_AGREEING = 0.8, 0.1

Verdicts = Mapping[tuple[str, ...], Vector]


@dataclass(frozen=True)
class IdeaDenial:
    """The chance that an answer denies one idea, and the words that would."""

    chance: float
    ranges: tuple[Range, ...]


@dataclass(frozen=True)
class DenialWeights:
    """The log odds of a denial: with the probed entailment model, with another, and with none."""

    probed_model: str
    probe: Probe
    """Reads the hidden states of both directions, and is added to `probed`."""
    probed: Linear
    entailment: Linear
    words: Linear


@dataclass(frozen=True)
class DenialFeatures:
    """All that is weighed for one idea."""

    signs: WordSigns
    values: Features
    states: Vector | None
    """The entailment model's hidden states, if it judged the idea."""


@cache
def denial_weights() -> DenialWeights:
    """Return the weights that ship with the package."""
    stored = files("sag_core.graders.reference.reading").joinpath(WEIGHTS_FILE).read_text("utf-8")
    return from_json(DenialWeights, json.loads(stored))


def find_denials(
    question: Question,
    comparison: Comparison,
    ideas: Sequence[IdeaComparison],
    verdicts: Verdicts,
    entailment_model: str | None,
) -> list[IdeaDenial]:
    """Return, for each of these ideas, whether the answer denies it. No network is run."""
    denials = _denials(question, comparison, ideas, verdicts, entailment_model)
    if not comparison.other_ideas or ideas is comparison.other_ideas:
        return denials
    # An answer that follows a further model answer may rightly go against the first.
    others = _denials(question, comparison, comparison.other_ideas, verdicts, entailment_model)
    most = max(other.chance for other in others)
    return [IdeaDenial(min(denial.chance, most), denial.ranges) for denial in denials]


def _denials(
    question: Question,
    comparison: Comparison,
    ideas: Sequence[IdeaComparison],
    verdicts: Verdicts,
    entailment_model: str | None,
) -> list[IdeaDenial]:
    weights = denial_weights()
    described = denial_features(question, comparison, ideas, verdicts)
    odds = [_log_odds(each, weights, entailment_model) for each in described]
    denials = []
    for each, of_idea in zip(described, odds, strict=True):
        # That the answer as a whole is contrary counts against its likeliest idea alone.
        chance = (
            float(scipy.special.expit(of_idea))
            if of_idea == max(odds) or each.signs.denying
            else 0.0
        )
        if _is_plainly_denied(each.values):
            chance = max(chance, _CHANCE_IF_PLAIN)
        elif each.values["agrees"] >= _PLAINLY_AGREES and not each.signs.denying:
            # Entailment models take "the longer, the lower" to deny "the shorter, the higher".
            chance = min(chance, _CHANCE_IF_AGREEING)
        denials.append(IdeaDenial(round(chance, 3), each.signs.denying or each.signs.nearest))
    return denials


def denial_features(
    question: Question, comparison: Comparison, ideas: Sequence[IdeaComparison], verdicts: Verdicts
) -> list[DenialFeatures]:
    """Return each idea's features: the words' signs, and entailment in both directions."""
    described = []
    for compared in ideas:
        signs = word_signs(question, comparison.reference, compared.wording.text, comparison.text)
        values = signs.values | {"cosine": compared.cosine, "ideas": log(len(ideas))}
        states = None
        if compared.pair and compared.pair in verdicts:
            both = verdicts[compared.pair], verdicts[comparison.reverse]
            for prefix, verdict in zip(("", "reverse_"), both, strict=True):
                entailed, neutral, contradicted = verdict[:3].tolist()
                values[f"{prefix}entailed"] = _scaled(entailed, neutral, contradicted)
                values[f"{prefix}contradicted"] = _scaled(contradicted, neutral, entailed)
            states = np.concatenate(list(map(hidden_states, both)))
        described.append(DenialFeatures(signs, values, states))
    return described


def _scaled(log_chance: float, second: float, third: float) -> float:
    """Return the log odds of one verdict against the others, on a scale from -2 to 2."""
    odds = log_chance - float(np.logaddexp(second, third))
    return 2 * max(-_SUREST, min(_SUREST, odds)) / _SUREST


def _is_plainly_denied(values: Features) -> bool:
    """Return whether the answer repeats the idea with its sense turned, and does not entail it.

    Real answers seldom do, so the fitted weights are too unsure of it.
    """
    if values["disowns"] >= _PLAIN_SHARES["negates"] > values["agrees"]:
        return True  # entailment models overlook a closing "which is wrong"
    is_turned = any(
        values[sign] >= least and values[sign] > values["agrees"]
        for sign, least in _PLAIN_SHARES.items()
    )
    has_other_number = values["other_number"] == 1 and values["cosine"] >= _ALL_ELSE_ALIKE
    is_unsupported = not values["same_choice"] and values["agrees"] < _PLAINLY_AGREES
    picks_another = values["other_choice"] == 1 and is_unsupported
    return (is_turned or has_other_number or picks_another) and values.get("entailed", 0.0) <= 0


def _log_odds(features: DenialFeatures, weights: DenialWeights, model: str | None) -> float:
    if features.states is None:
        return weights.words(features.values)
    if model == weights.probed_model:
        return weights.probed(features.values) + weights.probe(features.states)
    return weights.entailment(features.values)
