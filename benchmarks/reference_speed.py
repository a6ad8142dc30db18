"""Time the reference grader on 150 answers of a public set, with nothing cached but its models.

    python benchmarks/reference_speed.py scientsbank-unseen-questions

The first five questions are used, with 30 answers each.
"""

import sys
from time import perf_counter

from reference_sets import load_answers

from sag_core.graders.reference import QuestionModel, read_answers

QUESTIONS, STUDENTS = 5, 30


def main(name: str) -> None:
    classes = [(question, texts[:STUDENTS]) for question, texts in load_answers(name)[:QUESTIONS]]
    started = perf_counter()
    read = [
        read_answers(question, [answer.text for answer in texts]) for question, texts in classes
    ]
    print(f"reading {sum(map(len, read))} answers, with loading: {perf_counter() - started:.1f} s")

    question, answers = classes[0]
    model = QuestionModel(question, read[0] * QUESTIONS)
    marks = {place: answer.score or 0.0 for place, answer in enumerate(answers)}
    model.posterior({})
    started = perf_counter()
    best = model.posterior(marks).gains.argmax()
    milliseconds = 1000 * (perf_counter() - started)
    print(f"taking {len(marks)} marks and choosing answer {best} next: {milliseconds:.0f} ms")


if __name__ == "__main__":
    main(sys.argv[1])
