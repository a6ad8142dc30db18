"""Write a workspace with graded classes, feedback, weights, an audit and a full trash."""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
import zipfile
from pathlib import Path

import pandas as pd

sys.path.append(str(Path(__file__).parents[1]))

from sag_core.store.annotators import delete_work, load_work
from sag_core.store.curves import delete_curve, list_curves
from sag_core.store.trash import list_trash, restore_item
from sag_core.store.undo import undo_import
from stored_contents import contents, rows, trash
from write import write_encoder

import sag_core as sag
from sag_core.store.backup import back_up
from sag_core.store.workspace import open_workspace
from sag_core.studies.protocol import Design
from sag_core.studies.registry import create_study, delete_study
from sag_core.studies.setup import plan_study

PLACES = ["leaf", "root", "stem", "seed", "cell", "fruit", "flower"]
RUBRIC = pd.DataFrame({"keyphrase": ["osmosis"], "points": [2]})
METHODS = ["occlusion", "lime", "integrated-gradients", "attention"]


def texts(count):
    causes = ["heat and salt", "osmosis", "the wind", "osmosis alone", "luck", "slow osmosis"]
    return [f"Water enters the {PLACES[n % 7]} by {causes[n % 6]}." for n in range(count)]


def question(**columns):
    return pd.DataFrame([{"question_id": "q1", "prompt": "How?", "max_score": 2, **columns}])


def add_trained(name):
    answers = pd.DataFrame({"answer_id": range(42), "text": texts(42)})
    answers["score"] = answers.answer_id % 2 * 2
    answers["split"] = ["test"] * 6 + ["dev"] * 6 + ["train"] * 30
    marks = pd.DataFrame({"answer_id": [1, 3], "annotator": ["p1", "p2"], "quote": "osmosis"})
    return sag.load(answers, question(), RUBRIC, marks, name=name)


def add_class(name, answers, *tables):
    data = sag.load(pd.DataFrame(answers).rename_axis("answer_id"), *tables, name=name)
    marking = data.marking("q1")
    for _ in range(min(12, len(marking.queue()))):
        if len(queue := marking.queue()):
            first = queue.iloc[0]
            marking.mark(first.answer_id, 2 * any(word in first.text for word in ("osmosis", "!=")))
    return data, marking


def add_graded_classes():
    sources = {
        "by rubric": [question(prompt="Why?"), RUBRIC],
        "by model answer": [question(prompt="By what?", reference="Water enters by osmosis.")],
        "by run": [question()],  # the trained data set's question
    }
    for name, tables in sources.items():
        data, marking = add_class(f"class {name}", {"text": texts(24)}, *tables)
        marking.accept()
        back = data.hand_back(title="Water quiz")
        back.set_up(out_of=10)
        back.edit(1, credited={"Names it": "osmosis"}, missing=[], comments="Très bien! 海")
        back.edit(2, credited={}, missing=["Say how."], comments=["See me.", "=1+1"])
    code = ["while n != 0", "while n = 0", "while n != 0:", "True", "true", ""]
    add_class(
        "class in code", {"text": code, "group": "a"}, question(prompt="Loop.", reference=code[0])
    )


def fill_trash(data):
    data.train("regexp-rule", name="deleted run").delete()
    design = Design("annotation", ("q1",), 1, 1, "Yes?", 1, None, 0)
    delete_study(create_study(data.stored, "deleted study", plan_study(data.stored, design)))
    data.curve(graders=["regexp-rule"], sizes=[5], seeds=1)
    delete_curve(*list_curves(data.stored))
    delete_work(data.stored, load_work(data.stored, "p2"))
    old = add_trained("deleted data set")
    old.train("regexp-rule", name="its run")
    old.delete()
    late = pd.DataFrame({"answer_id": ["late"], "text": ["By osmosis."], "score": [2]})
    undo_import(sag.load(late, name=data.name, update=True).stored)


def write(home, encoder):
    """Write the workspace and its backup, and note what it holds, also once all is restored."""
    data = add_trained("trained")
    bert = data.train("bert", name="bert", encoder=encoder, epochs=1)
    quick = data.train("quick", name="quick", matcher="levenshtein")
    quick.audit()
    data.attach("attached", predictions=quick.predictions()[["answer_id", "predicted"]])
    weights = {method: rows(bert.explain(method), "word", "weight") for method in METHODS}
    add_graded_classes()
    fill_trash(data)
    expected = {"contents": contents(), "weights": weights, "trash": trash()}
    back_up(open_workspace(), home / "backup.zip")
    sqlite3.connect(home / "sag.sqlite").execute("PRAGMA wal_checkpoint(TRUNCATE)")
    os.environ["SAG_HOME"] = str(shutil.copytree(home, home.with_name("copy")))
    for item in list_trash(open_workspace()):
        restore_item(item)
    (home / "expected.json").write_text(json.dumps({**expected, "restored": contents()}), "utf-8")


if __name__ == "__main__":
    os.environ.pop("SAG_DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as folder:
        home, encoder = Path(folder, "home"), write_encoder(Path(folder, "encoder"))
        os.environ.update(SAG_HOME=str(home), SAG_ENTAILMENT_EN="none")
        write(home, encoder)
        with zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as archive:
            for name in ("sag.sqlite", "backup.zip", "expected.json", "models/**/*.*"):
                for file in sorted(home.glob(name)):
                    if file.suffix != ".lock":
                        archive.write(file, file.relative_to(home))
