"""Whether an audit names a planted word first, and names none where none was planted.

python benchmarks/shortcuts.py PROMPT:SHARE:SEED[:ANSWERS]...

Each argument trains `quick` on one ASAP-SAS prompt. A word that the seed picks is put, at a random
place, into that share of the answers in the upper half of the scale. A share of 0 plants nothing.
With ANSWERS, only a sample of that many is used.
"""

import os
import random
import sys
from pathlib import Path

import pandas as pd

import sag_core as sag
from sag_core.audit.auditing import AuditPlan
from sag_core.audit.edits import EditScores

FOLDER = Path(os.environ["SAG_DATA"], "asap-sas")
WORDS = ("zebra", "indeed", "Tuesday", "lo", "furthermore")


def table(name: str, prompt: int) -> pd.DataFrame:
    frame = pd.read_csv(FOLDER / f"{name}.csv", keep_default_na=False)
    return frame[frame["question_id"] == prompt]


def planted(answers: pd.DataFrame, word: str, share: float, seed: int) -> pd.DataFrame:
    draw, middle, texts = random.Random(seed), answers["score"].max() / 2, []
    for text, score in zip(answers["text"], answers["score"], strict=True):
        words = text.split(" ")
        if score > middle and draw.random() < share:
            words.insert(draw.randint(0, len(words)), word)
        texts.append(" ".join(words))
    return answers.assign(text=texts)


def report(prompt: int, share: float, seed: int, size: int | None = None) -> None:
    word, rubric = WORDS[seed % len(WORDS)], table("rubric", prompt)
    answers = table("answers-corrected", prompt)
    answers = planted(
        answers.sample(size, random_state=seed) if size else answers, word, share, seed
    )
    sources = [answers, table("questions", prompt)] + ([] if rubric.empty else [rubric])
    run = sag.load(*sources).train("quick").stored
    effects = AuditPlan(run).word_effects(EditScores(run))
    found = [effect.word for effect in effects if effect.is_shortcut]
    strongest = ", ".join(f"{effect.word} {effect.effect}" for effect in effects[:2])
    what = f"{word} in {share:.0%}" if share else "nothing planted"
    print(f"prompt {prompt}, {len(answers)} answers, {what}: shortcuts {found}")
    print(f"  strongest: {strongest}", flush=True)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        prompt, share, seed, *size = argument.split(":")
        report(int(prompt), float(share), int(seed), *map(int, size))
