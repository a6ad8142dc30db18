"""Draw pieces of feedback at random, and print each as its student gets it.

python benchmarks/feedback_sample.py [--seed 1] [--pieces 40] [--tuning]

Each of four public sets gives a few questions, and each question a class whose real scores are the
teacher's marks. Nothing is ticked or edited, and no open group is settled. The classes are fixed,
and the seed draws the pieces. `--tuning` takes the questions that the design was tried on; by
default they are the others. The classes are imported into `SAG_HOME` and read once.
"""

import argparse
import os
import random
import sys
from collections import defaultdict
from pathlib import Path

import pandas as pd

import sag_core as sag
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.hand_back.feedback import Feedback
from sag_core.classroom.hand_back.graded_class import GradedClass
from sag_core.classroom.hand_back.headings import Headings
from sag_core.classroom.hand_back.sections import sections_of
from sag_core.formats import Upload, read_files
from sag_core.records import Answer, Question
from sag_core.store.merging.inference import infer_question
from sag_core.wording import number

SETS = ("alice", "sprag", "nn-exam", "saf")
QUESTIONS, STUDENTS = 5, 20


def draw_classes(name: str, is_tuning: bool) -> list[tuple[Question, list[Answer]]]:
    """Return some of a set's questions, each with a class. Every second question is for tuning."""
    folder = Path(os.environ["SAG_DATA"], name)
    if name == "saf":
        folder /= "training" if is_tuning else "unseen_questions"
    bundle = read_files(Upload(file.name, file.read_bytes()) for file in sorted(folder.iterdir()))
    answers = defaultdict(list)
    for entry in bundle.answers:
        if entry.record.score is not None:
            answers[entry.record.question_id].append(entry.record)
    questions = [entry.record for entry in bundle.questions or bundle.implied_questions]
    if is_tuning or name != "saf":
        questions = questions[0 if is_tuning else 1 :: 2]
    draw = random.Random(name)
    inferred = [
        infer_question(q, answers[q.question_id]) for q in draw.sample(questions, QUESTIONS)
    ]
    return [(q, draw.sample(every, min(STUDENTS, len(every)))) for q, every in inferred]


def graded_class(name: str, is_tuning: bool) -> GradedClass:
    """Return the set's classes as they would be handed back."""
    questions, answers = [], []
    for question, members in draw_classes(name, is_tuning):
        assert question.scale
        questions.append(
            {
                "question_id": question.question_id,
                "prompt": question.prompt,
                "reference": question.reference,
                "levels": " ".join(map(str, question.scale.levels)),
                **question.extra,
            }
        )
        answers += [
            {"question_id": question.question_id, "answer_id": f"{question.question_id}-{n}"}
            | {"text": answer.text, "score": answer.score}
            for n, answer in enumerate(members)
        ]
    title = f"feedback {name}{' tuning' * is_tuning}"
    data = sag.load(pd.DataFrame(answers), pd.DataFrame(questions), name=title, update=True)
    data.hand_back(find_ideas=True)
    book = Gradebook(data.stored)
    return GradedClass(data.stored, {name: book.review(name) for name in book.questions})


def piece(feedback: Feedback, headings: Headings) -> str:
    """Return what a reader needs to judge the feedback, and then the feedback itself."""
    question = feedback.question
    assert question.scale
    text = feedback.answer.text
    lines = [
        f"QUESTION: {question.prompt.strip()}",
        f"TEACHER'S MODEL ANSWER (for the reader): {question.reference.strip()}",
        "----- what the student gets -----",
        f"Score: {number(feedback.score)} / {number(question.scale.highest)}",
        f"Your answer: {text.strip()}",
    ]
    for section in sections_of(feedback, headings):
        lines += [f"{section.heading}:", *filter(None, [section.text])]
        for line in section.lines:
            lead = f"{headings.any(line.any_of)}\n" if line.any_of else ""
            marked = f"  [marked in the answer: “{line.words}”]" if line.words else ""
            lines.append(f"  • {lead}{line.text}{'' if line.quotes_only else marked}")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pieces", type=int, default=40)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    draw, count, summary = random.Random(arguments.seed), 0, []
    for name in SETS:
        graded = graded_class(name, arguments.tuning)
        for feedback in draw.sample(graded.all_feedback, arguments.pieces // len(SETS)):
            count += 1
            print(f"\n===== {count} ({name}) =====\n{piece(feedback, graded.headings)}")
        below = [feedback for feedback in graded.all_feedback if feedback.has_lost_marks]
        summary.append(
            {
                "set": name,
                "answers": len(graded.all_feedback),
                "below full marks": len(below),
                "told what is missing or wrong": sum(
                    bool(one.missing or one.mistakes) for one in below
                ),
                "with the model answer": sum(bool(one.model_answer) for one in below),
                "with neither": sum(
                    not (one.missing or one.mistakes or one.model_answer) for one in below
                ),
                "open": sum(one.is_open for one in below),
                "groups": len(graded.open_groups),
            }
        )
    print(pd.DataFrame(summary).to_string(index=False), file=sys.stderr)


if __name__ == "__main__":
    main()
