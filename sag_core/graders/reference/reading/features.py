"""The numbers that describe an answer against one idea, and against the whole model answer."""

from collections.abc import Sequence
from math import exp, log, log1p

import numpy as np

from sag_core.graders.reference.ideas import criteria_answer
from sag_core.graders.reference.prior import Features, Probe
from sag_core.graders.reference.reading.comparing import Comparison, IdeaComparison
from sag_core.graders.reference.reading.statements import statements_of
from sag_core.graders.reference.reading.words import WordMatch, match_words, words_of
from sag_core.graders.reference.vectors import Vector
from sag_core.records import Question

ENTAILMENT_FEATURES = ("entailed", "contradicted", "log_entailed", "log_contradicted")
"""The features that need an entailment model. Those made from them end in the same names."""

_LOWEST_LOG = -9.0
_MOST_WORDS_ASKED = 20
_WEIGHT_OF_THE_CRITERIA = 0.4
"""How much the words of criteria in prose count beside those of a model answer."""


def idea_features(
    compared: IdeaComparison, words: WordMatch, verdict: Features
) -> dict[str, float]:
    """One idea's features, with those of the entailment model's `verdict`, if it gave one."""
    return {
        "cosine": compared.cosine,
        "new_recall": words.new_recall,
        "in_order": words.in_order,
        "lacks_label": words.lacks_label,
        "has_opposite": float(words.has_opposite),
        "differs_in_negation": float(words.differs_in_negation),
        **verdict,
    }


def answer_features(
    question: Question,
    comparison: Comparison,
    ideas: Sequence[Features],
    points: Sequence[float],
    reverse: Features,
) -> dict[str, float]:
    """An answer's features, from those of the ideas that count and from the texts as wholes."""
    text, reference, language = comparison.text, comparison.reference, question.language
    words = match_words(reference, text, question.prompt, language)
    length, wanted = (len(words_of(side, language).terms) for side in (text, reference))
    # Of a long model answer, teachers want many words matched, but seldom all.
    recall, matched = words.new_recall, words.new_recall * wanted
    if (criteria := criteria_answer(question)) and question.references:
        of_criteria = match_words(criteria, text, question.prompt, language).new_recall
        recall += _WEIGHT_OF_THE_CRITERIA * (of_criteria - recall)
        count = len(words_of(criteria, language).terms)
        matched += _WEIGHT_OF_THE_CRITERIA * (of_criteria * count - matched)
    features = {
        "cosine": comparison.cosine,
        "new_cosine": comparison.new_cosine,
        "new_recall": recall,
        "precision": words.precision,
        "matched": log1p(matched),
        "shortness": max(0.0, log((wanted + 1) / (length + 1))),
        "length": log1p(min(length, 2 * wanted)),  # so that padding gains nothing
        "most_chance": max(idea["chance"] for idea in ideas),
        "most_denied": max(idea["denied"] for idea in ideas),
        "least_new_recall": min(idea["new_recall"] for idea in ideas),
    }
    features |= {f"reverse_{name}": value for name, value in reverse.items()}
    for name in dict.fromkeys([*ideas[0], *reverse]):
        # Entailment may have skipped an idea.
        known = [
            (idea[name], share) for idea, share in zip(ideas, points, strict=True) if name in idea
        ]
        values, weights = zip(*known or [(0.0, 1.0)], strict=True)
        features[f"mean_{name}"] = float(np.average(values, weights=weights))
    return {name: round(value, 4) for name, value in features.items()}


def only_repeats_the_prompt(question: Question, comparison: Comparison) -> bool:
    """Return whether the answer has only words of the prompt, where the model answer has others.

    A right answer may do so if the prompt offers options, or holds a passage to quote from.
    """
    asked, given, wanted = (
        {term.form.stem for term in words_of(text, question.language).terms}
        for text in (question.prompt, comparison.text, comparison.reference)
    )
    if not given <= asked or wanted <= asked or len(asked) > _MOST_WORDS_ASKED:
        return False
    return not statements_of(question.prompt, question.language).options


def verdict_features(verdict: Vector | None, probe: Probe | None) -> Features:
    """The features of the entailment model's vector for one pair; none if there is no vector."""
    if verdict is None:
        return {}
    logs = [float(verdict[0]), float(verdict[2])]
    from_0_to_1 = [1 - max(log, _LOWEST_LOG) / _LOWEST_LOG for log in logs]
    features = dict(zip(ENTAILMENT_FEATURES, [*map(exp, logs), *from_0_to_1], strict=True))
    return features | ({"probe": probe(hidden_states(verdict))} if probe else {})


def hidden_states(verdict: Vector) -> Vector:
    """The part of the entailment model's vector that follows its three log-probabilities."""
    return verdict[3:]
