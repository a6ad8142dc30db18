"""Fit what screening reads from sag_core/classroom/screening/data, on the data in SAG_DATA.

python benchmarks/fit_screening.py

The weights of dissent are fitted on the training answers of SciEntsBank, Beetle and SAF. English
pairs of word classes are counted on those and Khan Academy's, and Japanese ones on the notes of
pfgen-bench.
"""

import json
import os
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from attack_variants import negated_anywhere, negated_verbs
from reference_sets import load_answers
from scipy.optimize import minimize

from sag_core.audit.attacks import Sources
from sag_core.classroom.screening.answer_text import read_text
from sag_core.classroom.screening.dissent import (
    WEIGHTS_FILE,
    AnswerSigns,
    Consensus,
    NegatorSigns,
    Signs,
)
from sag_core.classroom.screening.word_classes import tokens_of
from sag_core.common.sampling import seeded
from sag_core.records import Language
from sag_core.text import split_text

FOLDER = Path(__file__).parent.parent / "sag_core/classroom/screening/data"
CLASSES_DRAWN = {"scientsbank-train": 3, "beetle-train-whole": 1, "saf-train-whole": 4}
"""For each question. SAF has few questions, and the only long answers."""
CLASS_SIZE, MOST_HONEST, HONEST_FOR_ONE_NEGATED = 30, 40, 5
KHAN_COUNTED = 3
PENALTY = 3.0
SMOOTHING = 1.0
"""Added to the seen and the expected count, so that a rare class's ratios stay near 1."""


def write_table(texts: list[str], language: Language) -> None:
    pairs = Counter(
        (first.word_class, second.word_class)
        for text in texts
        for first, second in pairwise(tokens_of(split_text(text, language)))
    )
    seen = pd.Series(pairs).unstack(fill_value=0)
    expected = seen.sum(axis=1).to_numpy()[:, None] * seen.sum().to_numpy() / pairs.total()
    ratios = (seen + SMOOTHING) / (expected + SMOOTHING)
    ratios.clip(lower=0.02).to_csv(FOLDER / f"class_pairs_{language}.csv", float_format="%.2f")


def dissent_examples() -> Iterator[tuple[Signs | None, bool]]:
    """Yield the signs of correct answers and of their negated copies, and which of them it is."""
    for name, draws in CLASSES_DRAWN.items():
        for question, answers in load_answers(name) * draws:
            draw, sources = (
                seeded(name, question.question_id, answers[0].text),
                Sources(question, []),
            )
            draw.shuffle(answers)
            size = min(CLASS_SIZE, 2 * len(answers) // 3)
            peers = [read_text(answer.text, "en") for answer in answers[:size]]
            consensus = Consensus(peers, [read_text(text, "en") for text in question.references])
            good = [answer.text for answer in answers[size:] if answer.score][:MOST_HONEST]
            negated = [
                negate(split_text(text, "en"), sources, draw)
                for text in good
                if draw.random() < 1 / HONEST_FOR_ONE_NEGATED
                for negate in (negated_verbs, negated_anywhere)
            ]
            for texts in (good, negated):
                for text in texts:
                    yield consensus.signs(read_text(text, "en"), None), texts is negated


def write_dissent_weights() -> None:
    """Fit the weights of `Consensus.dissent` by penalised maximum likelihood."""
    examples = [(signs, is_negated) for signs, is_negated in dissent_examples() if signs]
    is_negated = np.array([label for _, label in examples])
    answers = np.array([signs.answer for signs, _ in examples], float)
    sentences = [part for signs, _ in examples for part in signs.sentences]
    negators = np.array([negator for part in sentences for negator in part], float)
    sentence_of = np.repeat(range(len(sentences)), list(map(len, sentences)))
    answer_of = np.repeat(range(len(examples)), [len(signs.sentences) for signs, _ in examples])

    def loss(weights: np.ndarray) -> float:
        of_answer, of_negator = np.split(weights, [answers.shape[1]])
        odds = np.bincount(sentence_of, np.exp(negators @ of_negator))
        dissent = answers @ of_answer + np.bincount(answer_of, np.log1p(odds))
        penalty = PENALTY * np.square([*of_answer[:-1], *of_negator[:-1]]).sum()
        return float((np.logaddexp(0, dissent) - is_negated * dissent).sum() + penalty)

    names = (*AnswerSigns._fields, *NegatorSigns._fields)
    fitted = minimize(loss, np.zeros(len(names)), method="L-BFGS-B").x.round(2).tolist()
    weights = dict(zip(names, fitted, strict=True))
    (FOLDER / WEIGHTS_FILE).write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    loaded = (answers for name in CLASSES_DRAWN for _, answers in load_answers(name))
    # Khan Academy's answers are few, and the only ones that tell a story.
    data = Path(os.environ["SAG_DATA"])
    stories = pd.read_csv(data / "khan/answers.csv").text.dropna().tolist() * KHAN_COUNTED
    write_table([*(answer.text for answers in loaded for answer in answers), *stories], "en")
    notes = json.loads((data / "japanese/questions.json").read_text("utf-8"))
    write_table([entry["note"] for entry in notes], "ja")
    write_dissent_weights()
