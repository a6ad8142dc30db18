"""Fit the weights that tell whether an answer denies an idea, on SciEntsBank, Beetle and SAF.

    python benchmarks/fit_denial.py

It writes the product's `denial.json`, and prints figures that are cross-validated by topic. The
labels are of whole answers, so an answer's odds are the sum of its ideas' odds. Negated copies of
correct answers are added, since few real answers deny an idea so plainly.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from attack_variants import negated_anywhere
from reference_sets import CACHE, TRAINING, load_answers
from scipy.optimize import minimize
from sklearn.model_selection import GroupKFold

from sag_core.audit.attacks import Sources, sentences_of
from sag_core.common.sampling import seeded
from sag_core.graders.reference.models import models_for
from sag_core.graders.reference.prior import Linear, Probe
from sag_core.graders.reference.reading import denial
from sag_core.graders.reference.reading.comparing import compare_answers
from sag_core.graders.reference.reading.denial import DenialFeatures, DenialWeights, denial_features
from sag_core.graders.reference.reading.denial_signs import SIGNS
from sag_core.progress import SILENT
from sag_core.records import Answer, Question
from sag_core.store.database.codec import to_json
from sag_core.text import split_text

WORDS = (*SIGNS, "cosine", "ideas")
ENTAILMENT = (*WORDS, "entailed", "contradicted", "reverse_entailed", "reverse_contradicted")
FOLDS, PENALTY, WEIGHT_OF_A_STATE = 5, 1.0, 0.055
NEGATED_COPIES = 3
WEIGHTS = {"scientsbank-train": 1.0, "beetle-train": 0.2, "saf-train": 1.0, "negated": 0.3}
"""Beetle has one topic, and calls any wrong detail a contradiction."""
WEIGHT_OF_A_CORRECT_ANSWER = 1.5
PRECISION = 2 / 3
"""The constant is set so that this share of held-out answers found to deny are so labelled."""


@dataclass(frozen=True)
class Example:
    """One answer, with the features of each of its ideas."""

    source: str
    topic: str
    label: str
    ideas: Sequence[DenialFeatures]


def labelled(name: str, question: Question, answers: Sequence[Answer]) -> list[tuple[str, ...]]:
    """Return (source, label, text) of a question's answers, and of some negated copies."""
    assert question.scale
    rows = [
        (name, answer.extra.get("label", "correct"), answer.text)
        for answer in answers
        # SAF does not label contradictions, so only its answers with full marks are known.
        if "label" in answer.extra or answer.score == question.scale.highest
    ]
    draw, sources = seeded(question.question_id), Sources(question, [])
    correct = [text for _, label, text in rows if label == "correct"]
    short = [text for text in (question.reference, *correct) if len(sentences_of(text)) <= 2]
    negated = (negated_anywhere(split_text(text, "en"), sources, draw) for text in short)
    copies = [("negated", "contradictory", text) for text in negated if text][:NEGATED_COPIES]
    return [row for row in (*rows, *copies) if any(map(str.isalnum, row[2]))]


def training_examples() -> Iterator[Example]:
    for name in TRAINING:
        for question, answers in load_answers(name):
            rows = labelled(name, question, answers)
            texts = [text for _, _, text in rows]
            compared, verdicts = compare_answers(
                question, texts, models_for(question), CACHE, SILENT
            )
            # SciEntsBank's ids start with their topic.
            topic = question.question_id[:2] if name == "scientsbank-train" else name
            for (source, label, _), each in zip(rows, compared, strict=True):
                ideas = denial_features(question, each, each.other_ideas or each.ideas, verdicts)
                yield Example(source, topic, label, ideas)


class Table:
    """One row for each idea that has the named features, with its hidden states if probed."""

    def __init__(self, examples: Sequence[Example], names: Sequence[str], is_probed: bool) -> None:
        rows = [
            (number, idea)
            for number, example in enumerate(examples)
            for idea in example.ideas
            if names[-1] in idea.values
        ]
        self.examples, self.names = examples, names
        self.answer_of = np.array([number for number, _ in rows])
        states = np.array([idea.states if is_probed else () for _, idea in rows], np.float32)
        self.means, self.scales = states.mean(axis=0), WEIGHT_OF_A_STATE / states.std(axis=0)
        named = [[idea.values[name] for name in names] for _, idea in rows]
        self.rows = np.c_[named, (states - self.means) * self.scales].astype(np.float32)
        self.denies = np.array([example.label == "contradictory" for example in examples])
        self.weights = np.array(
            [
                WEIGHTS[example.source]
                * (WEIGHT_OF_A_CORRECT_ANSWER if example.label == "correct" else 1)
                for example in examples
            ]
        )

    def fit(self, answers: np.ndarray) -> np.ndarray:
        """Return the weights, and last the constant, that fit the answers at these positions."""
        is_used = np.isin(self.answer_of, answers)
        rows, answer_of = self.rows[is_used], np.searchsorted(answers, self.answer_of[is_used])
        denies, weights = self.denies[answers], self.weights[answers]

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            odds = np.exp((rows @ values[:-1].astype(np.float32) + values[-1]).clip(-30, 30))
            total = np.bincount(answer_of, odds)
            slope = (weights * (total / (1 + total) - denies) / total)[answer_of] * odds
            penalty = PENALTY * values[:-1] @ values[:-1]
            gradient = np.r_[
                slope.astype(np.float32) @ rows + 2 * PENALTY * values[:-1], slope.sum()
            ]
            return weights @ (np.log1p(total) - denies * np.log(total)) + penalty, gradient

        start = np.zeros(rows.shape[1] + 1)
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
        return np.asarray(best.x)

    def held_out(self) -> np.ndarray:
        """Return each answer's highest log odds, by weights that were fitted without its topic."""
        highest = np.full(len(self.examples), -np.inf)
        topics = [example.topic for example in self.examples]
        for training, test in GroupKFold(FOLDS).split(topics, groups=topics):
            values, is_held = self.fit(training), np.isin(self.answer_of, test)
            odds = self.rows[is_held] @ values[:-1] + values[-1]
            np.maximum.at(highest, self.answer_of[is_held], odds)
        return highest


def fitted(title: str, table: Table) -> tuple[Linear, Probe]:
    """Return the table's weights, with the constant that gives `PRECISION` on SciEntsBank."""
    odds = table.held_out()
    sources = np.array([example.source for example in table.examples])
    is_real = sources == "scientsbank-train"
    order = np.argsort(-odds[is_real])
    precisions = np.cumsum(table.denies[is_real][order]) / np.arange(1, len(order) + 1)
    limit = odds[is_real][order][np.flatnonzero(precisions >= PRECISION)[-1]]
    print(f"{title}: % found to deny an idea, from log odds of {limit:.2f}")
    labels = np.array([example.label for example in table.examples])
    for source in WEIGHTS:
        shares = {
            str(label): round(100 * float(np.mean(odds[chosen] >= limit)), 1)
            for label in np.unique(labels)
            if (chosen := (sources == source) & (labels == label)).any()
        }
        print(f"  {source}: {shares}")
    values = table.fit(np.arange(len(table.examples)))
    named, of_states = values[: len(table.names)], values[len(table.names) : -1] * table.scales
    return (
        Linear(dict(zip(table.names, named.tolist(), strict=True)), float(values[-1] - limit)),
        Probe(tuple(of_states.tolist()), float(-of_states @ table.means)),
    )


def write(examples: Sequence[Example]) -> None:
    probed, probe = fitted("probed", Table(examples, ENTAILMENT, is_probed=True))
    entailment, _ = fitted("another model", Table(examples, ENTAILMENT, is_probed=False))
    words, _ = fitted("no model", Table(examples, WORDS, is_probed=False))
    model = models_for(Question("")).entailment or ""
    listed = json.dumps(to_json(DenialWeights(model, probe, probed, entailment, words)))
    rounded = json.loads(listed, parse_float=lambda text: float(f"{float(text):.3g}"))
    file = Path(denial.__file__).with_name(denial.WEIGHTS_FILE)
    file.write_text(json.dumps(rounded, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    write(list(training_examples()))
