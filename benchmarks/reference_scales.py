"""Measure the share of the marks that the same answers are proposed out of 2, 5 and 10.

    python benchmarks/reference_scales.py sprag-classes english-example japanese-example

There are no marks and no rubric. Wrong answers have the lowest score, and right ones the highest.
"""

import sys
from dataclasses import replace

import numpy as np
from reference_sets import CACHE, load_answers

from sag_core.graders.reference import QuestionModel, read_answers
from sag_core.records import Scale

TOPS = (2, 5, 10)


def main(name: str) -> None:
    classes = load_answers(name)
    scores = np.array([(a.score, q.scale.highest) for q, of in classes if q.scale for a in of])
    groups = {"wrong": scores[:, 0] == 0, "right": scores[:, 0] == scores[:, 1]}
    for top in TOPS:
        shares: list[float] = []
        for stated, answers in classes:
            question = replace(stated, scale=Scale(tuple(map(float, range(top + 1)))))
            readings = read_answers(question, [answer.text for answer in answers], CACHE)
            shares += (QuestionModel(question, readings).posterior({}).scores / top).tolist()
        means = (f"{n.sum()} {kind}: {np.mean(shares, where=n):.3f}" for kind, n in groups.items())
        print(f"{name}, out of {top}:", ", ".join(means), flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        main(name)
