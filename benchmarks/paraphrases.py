"""Measure how often answers that are offered as saying the same have the same true score.

python benchmarks/paraphrases.py scientsbank-unseen-questions

A class is 30 answers to a question, with no marks yet. The teacher goes through them in the order
of the file, and marks each with all that are offered with it.
"""

import argparse
from dataclasses import replace

from reference_sets import CACHE, load_answers

from sag_core.classroom.live_grader import LiveGrader
from sag_core.classroom.paraphrases import paraphrases
from sag_core.common.sampling import seeded
from sag_core.graders.reference import read_answers

STUDENTS = 30


def report(name: str) -> None:
    total, is_same = 0, list[bool]()
    for question, answers in load_answers(name):
        taken = seeded("class", question.question_id).sample(answers, min(STUDENTS, len(answers)))
        texts, truth = [a.text for a in taken], {a.key: a.score for a in taken}
        readings = dict(zip(texts, read_answers(question, texts, CACHE), strict=True))
        review = LiveGrader(question, texts, readings).review(
            [replace(answer, score=None, item_scores={}) for answer in taken]
        )
        total += len(taken)
        while review.waiting:
            first = review.waiting[0]
            along = [a for g in paraphrases(review, first.first, download=True) for a in g.answers]
            is_same += [truth[answer.key] == truth[first.first.key] for answer in along]
            done = {answer.key for answer in (*first.answers, *along)}
            marked = [replace(a, score=0.0) if a.key in done else a for a in review.answers]
            review = replace(review, answers=marked)
    print(f"{name}: {len(is_same)} of {total} answers are offered with another,", end=" ")
    print(f"and {sum(is_same)} of those have its score")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+")
    for set_name in parser.parse_args().sets:
        report(set_name)
