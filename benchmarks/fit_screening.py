"""Fit what screening reads from sag_core/classroom/screening/data, on the data in SAG_DATA.

python benchmarks/fit_screening.py

Pairs of word classes are counted on the training answers of ASAP-SAS and SciEntsBank, and on the
Japanese notes of pfgen-bench. The weights of dissent are fitted on ASAP-SAS's training answers.
"""

import json
import os
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pandas as pd
from attack_variants import negated_verbs
from sklearn.linear_model import LogisticRegression

from sag_core.audit.attacks import Sources
from sag_core.classroom.screening.answer_text import read_text
from sag_core.classroom.screening.dissent import Consensus, Signs
from sag_core.classroom.screening.word_classes import tokens_of
from sag_core.common.sampling import seeded
from sag_core.records import Language, Question
from sag_core.text import split_text

FOLDER = Path(__file__).parent.parent / "sag_core/classroom/screening/data"
SMALL_CLASS, LARGE_CLASS = 30, 600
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


def write_dissent_weights(answers: pd.DataFrame) -> None:
    """Tell answers with points from their negated copies, in small classes and in large ones."""
    rows, is_negated = [], []
    for name, of_question in answers.groupby("question_id"):
        of_question = of_question.sample(frac=1, random_state=0)
        peers = [read_text(text, "en") for text in of_question.text[:LARGE_CLASS]]
        good = of_question[LARGE_CLASS:].query("score > 0").text[:300].tolist()
        sources = Sources(Question(str(name)), [])
        negated = [negated_verbs(split_text(t, "en"), sources, seeded(t)) for t in good[:50]]
        for consensus in (Consensus(peers[:SMALL_CLASS]), Consensus(peers)):
            for texts in (good, negated):
                found = [s for text in texts if (s := consensus.signs(read_text(text, "en"), None))]
                rows += found
                is_negated += [texts is negated] * len(found)
    model = LogisticRegression().fit(rows, is_negated)
    weights = zip(("intercept", *Signs._fields), (*model.intercept_, *model.coef_[0]), strict=True)
    rounded = {name: round(weight, 2) for name, weight in weights}
    (FOLDER / "dissent_weights.json").write_text(json.dumps(rounded, indent=2) + "\n")


if __name__ == "__main__":
    data = Path(os.environ["SAG_DATA"])
    asap, scientsbank = (
        pd.read_csv(data / name / "answers.csv").query("split == 'train'").dropna(subset="text")
        for name in ("asap-sas", "scientsbank")
    )
    write_table([*asap.text, *scientsbank.text], "en")
    notes = json.loads((data / "japanese/questions.json").read_text("utf-8"))
    write_table([entry["note"] for entry in notes], "ja")
    write_dissent_weights(asap)
