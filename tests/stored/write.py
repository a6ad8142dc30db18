"""Write a small workspace with every kind of record, in today's format."""

import json
import os
import sqlite3
import sys
import tempfile
import zipfile
from pathlib import Path

import transformers

from sag_core.analysis.scores import evaluate
from sag_core.classroom.exports import TABLES, export_text
from sag_core.explain.explainer import Explainer
from sag_core.formats import Upload, read_files
from sag_core.jobs.requests import submit_training
from sag_core.records import Answer
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.datasets import get_dataset
from sag_core.store.imports import import_bundle
from sag_core.store.workspace import open_workspace
from sag_core.studies.protocol import Design
from sag_core.studies.registry import create_study
from sag_core.studies.setup import plan_study
from sag_core.training.curve import plan_curve, run_curve
from sag_core.training.grading import grade
from sag_core.training.pipeline import train
from sag_core.training.plan import plan_training

WORDS = ["salt", "leaf", "root", "water", "osmosis"]
ANSWER = "Water, by osmosis."


def files():
    rows = [
        f"{n},{WORDS[n % 4]} "
        f"{WORDS[n % 3]}{' osmosis' * (n % 2)},{n % 2},{'test' * (n < 8)},海{n % 2}\n"
        for n in range(240)
    ]
    marks = {
        "answer_id": "1",
        "annotator": "p",
        "source": "model",
        "spans": [{"start": 0, "end": 4}],
    }
    return {
        "answers.csv": "".join(["answer_id,text,score,split,class\n", *rows]),
        "marks.jsonl": json.dumps(marks),
    }


def write_encoder(folder):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    encoder = str(folder)
    transformers.BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(
        encoder
    )
    shape = {
        "hidden_size": 4,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 4,
    }
    config = transformers.BertConfig(vocab_size=len(pieces), max_position_embeddings=16, **shape)
    transformers.BertModel(config).save_pretrained(encoder)
    return encoder


def write(home):
    encoder = write_encoder(home.parent / "encoder")
    workspace, runs = open_workspace(home), {}

    def add(texts):
        import_bundle(
            workspace, "stored", read_files([Upload(n, t.encode()) for n, t in texts.items()])
        )
        return get_dataset(workspace, "stored")

    def add_run(dataset, grader, **settings):
        run = train(plan_training(dataset, TrainSettings(grader, **settings)), grader)
        runs[grader] = [evaluate(run).pooled.value, grade(run, [Answer("q1", "", ANSWER)])[0].value]
        Explainer(dataset, run).compute("occlusion", Explainer(dataset, run).cases()[:2])

    dataset = add(files())
    add_run(dataset, "quick")
    add_run(dataset, "ensemble", encoder=encoder)
    add_run(dataset, "bert", encoder=encoder, epochs=1)
    dataset = add({"rubric.csv": "keyphrase\nosmosis\n"})
    add_run(dataset, "regexp-rule")
    add_run(dataset, "rubric-ridge", matcher="levenshtein")
    run_curve(plan_curve(dataset, CurveDesign(("regexp-rule",), (5,), 1, 5)))
    create_study(
        dataset, "S", plan_study(dataset, Design("annotation", ("q1",), 1, 1, "Yes?", 1, None, 0))
    )
    submit_training(dataset, TrainSettings("regexp-rule"), "queued")
    dataset = add({"later.csv": "answer_id,text\nnew,ungraded\n"})
    tables = {table: export_text(dataset, table) for table in TABLES}
    expected = {"tables": tables, "runs": runs, "answer": ANSWER, "points": 1, "participants": 1}
    (home / "expected.json").write_text(json.dumps(expected), "utf-8")
    sqlite3.connect(home / "sag.sqlite").execute("PRAGMA wal_checkpoint(TRUNCATE)")


if __name__ == "__main__":
    os.environ.pop("SAG_DATABASE_URL", None)
    with (
        tempfile.TemporaryDirectory() as folder,
        zipfile.ZipFile(sys.argv[1], "x", zipfile.ZIP_DEFLATED) as archive,
    ):
        write(home := Path(folder, "home"))
        for file in [
            home / "sag.sqlite",
            home / "expected.json",
            *sorted(home.glob("models/**/*.*")),
        ]:
            if file.suffix != ".lock":
                archive.write(file, file.relative_to(home))
