"""SciEntsBank as Poulton and Eliens publish it: two flat tables, and a file for each highlight."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import PurePath

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry, Upload
from sag_core.records import Annotation, Answer, Question, Span, Split

_SCORES = {"correct": 2.0, "partially_correct_incomplete": 1.0}
_ANNOTATOR = "sebas"


def read(train: Upload, test: Upload) -> Bundle:
    """Return the training answers, and the test answers to the same questions. Beetle stays out."""
    bundle, names = Bundle([PurePath(file.name).name for file in (train, test)]), dict[str, str]()
    tables: dict[Split, Upload] = {"test": test, "train": train}
    for split, table in tables.items():
        for number, row in enumerate(csv.DictReader(io.StringIO(table.text(), newline=""))):
            if row["source"] != "scientsbank" or row.get("origin") not in (None, "unseen_answers"):
                continue
            where, prompt = f"{table.name}, row {number + 2}", row["question_text"]
            if prompt not in names:
                names[prompt] = f"q{len(names) + 1:03}"
                question = Question(names[prompt], prompt, row["reference_answers"], "", 0.0, 2.0)
                bundle.implied_questions.append(Entry(question, where))
            answer = Answer(
                names[prompt],
                f"{split}-{number}",
                row["student_answers"],
                _SCORES.get(row["label"], 0.0),
                split=split,
                extra={"label": row["label"]},
            )
            bundle.add_answer(answer, where, frozenset({"score"}))
    return bundle


def highlight_files(bundle: Bundle) -> dict[str, Answer]:
    """Return each test answer, by the name that its file of highlights has if there is one."""
    answers = (entry.record for entry in bundle.answers if entry.record.split == "test")
    start = f"{_ANNOTATOR}_scientsbank_unseen_answers"
    return {f"{start}_{a.answer_id.removeprefix('test-')}.annotation": a for a in answers}


def add_highlights(files: Iterable[Upload], bundle: Bundle) -> None:
    """Add an annotation to the bundle for each of these `highlight_files`."""
    answers = highlight_files(bundle)
    for file in files:
        with bundle.collecting(file.name):
            bundle.annotations.append(Entry(_annotation(file, answers[file.name]), file.name))


def _annotation(file: Upload, answer: Answer) -> Annotation:
    """Return one file's highlights.

    Its first line, such as `word_5,word_6`, counts words between spaces.
    """
    words = [Span(*word.span()) for word in re.finditer(r"\S+", answer.text)]
    marked = sorted(set(map(int, re.findall(r"word_([0-9]+)", file.text().partition("\n")[0]))))
    if marked and marked[-1] >= len(words):
        raise SagError(f"it marks word {marked[-1]}, and the answer has {len(words)}.")
    return Annotation(*answer.key, _ANNOTATOR, tuple(words[index] for index in marked))
