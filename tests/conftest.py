import os
import random
import shutil
import string
import subprocess
import sys
from pathlib import Path

import pytest
from postgres import fresh_database

from sag_core.formats import Upload, read_files
from sag_core.formats.files.writing import Table
from sag_core.settings import TrainSettings
from sag_core.store.datasets import get_dataset, load_answers
from sag_core.store.grading.reviews import give_scores
from sag_core.store.imports import import_bundle
from sag_core.store.workspace import open_workspace
from sag_core.training.pipeline import train
from sag_core.training.plan import plan_training

# Tiny models gain nothing from threads, and lose much when another process is running.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# Jobs lower their own priority, and would crawl beside other tests unless all are at the lowest.
if hasattr(os, "nice"):
    os.nice(19)

ROOT = Path(__file__).parents[1]
KEYWORD = "osmosis"
FILLERS = ["cell", "wall", "salt", "leaf", "root", "sugar", "plant", "green", "water", "light"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With CI=true, a test that lacks a model, a browser, a database or data fails."""
    report = yield
    is_required = os.environ.get("CI") == "true" and not item.get_closest_marker("optional")
    if report.skipped and is_required:
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def public_data():
    if not (folder := os.environ.get("SAG_DATA")):
        pytest.skip("SAG_DATA does not name the folder of public data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A BERT with random weights and a window of 48 pieces."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = string.ascii_lowercase + string.digits
    japanese = (ROOT / "sag_core/examples/japanese/answers.csv").read_text("utf-8")
    kana = sorted({character for character in japanese if character > "\u3000"})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", KEYWORD, *FILLERS, "the", "and"]
    pieces += [*string.punctuation, *letters, *kana, *(f"##{c}" for c in (*letters, *kana))]
    folder = tmp_path_factory.mktemp("encoder")
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = BertConfig(
        vocab_size=len(pieces),
        intermediate_size=64,
        max_position_embeddings=48,
        initializer_range=0.1,
        **shape,
    )
    BertModel(config).save_pretrained(folder)
    return str(folder)


def environment(home, encoder):
    return {
        "SAG_HOME": str(home),
        "SAG_EXAMPLES": "false",
        "SAG_ENCODER_EN": encoder,
        "SAG_ENCODER_MULTILINGUAL": encoder,
        "SAG_ENCODER_ENSEMBLE": encoder,
        "SAG_ENTAILMENT_EN": "none",
        "SAG_ENTAILMENT_MULTILINGUAL": "none",
    }


@pytest.fixture
def database(request, monkeypatch):
    """SQLite, unless the test is marked `on_both` or `on_postgres`."""
    monkeypatch.delenv("SAG_DATABASE_URL", raising=False)
    if getattr(request, "param", "sqlite") == "sqlite":
        yield "sqlite"
        return
    with fresh_database() as url:
        monkeypatch.setenv("SAG_DATABASE_URL", url)
        yield "postgresql"


on_both = pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)
on_postgres = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


@pytest.fixture
def workspace(tmp_path, tiny_encoder, monkeypatch, database):
    for name, value in environment(tmp_path / "home", tiny_encoder).items():
        monkeypatch.setenv(name, value)
    return open_workspace()


def add(workspace, name="d", options=None, **files):
    """Import text as files: `answers_csv="..."` is answers.csv."""
    uploads = [Upload(".".join(key.rsplit("_", 1)), text.encode()) for key, text in files.items()]
    report = import_bundle(workspace, name, read_files(uploads, options))
    return get_dataset(workspace, name), report


def trained(dataset, name="run", **settings):
    return train(plan_training(dataset, TrainSettings(**settings)), name)


def planted_files(count=120, test=20, question_id="q1"):
    """Answers that score 2 if they hold the keyword and 0 if not, with the keyword marked."""
    import json

    draw = random.Random(question_id)
    rows, lines = [], []
    for number in range(count):
        words = draw.sample(FILLERS, draw.randint(3, 7))
        if number % 2:
            words.insert(draw.randrange(len(words) + 1), KEYWORD)
        text = f"The {' '.join(words)}."
        split = (
            "" if not test else "test" if number < test else "dev" if number < 2 * test else "train"
        )
        score = str(number % 2 * 2)
        rows.append([question_id, f"a{number}", text, score, score if number % 10 else "1", split])
        at = text.find(KEYWORD)
        for annotator in ("p1", "p2"):
            spans = [{"start": at, "end": at + len(KEYWORD), "polarity": "positive"}] * (at >= 0)
            if annotator == "p2":
                spans.append(
                    {"start": 4, "end": 5, "polarity": "positive" if at == 4 else "negative"}
                )
            given = int(score) if number % 3 else 1
            line = {"question_id": question_id, "answer_id": f"a{number}", "annotator": annotator}
            lines.append(json.dumps({**line, "score": given, "spans": spans}))
    return {
        "answers_csv": Table(
            ["question_id", "answer_id", "text", "score", "score2", "split"], rows
        ).to_csv(),
        "questions_csv": "question_id,prompt,reference,max_score\n"
        f"{question_id},The cell?,The water and {KEYWORD}.,2\n",
        "rubric_csv": f"question_id,item,points,keyphrase\n{question_id},A,2,{KEYWORD}\n",
        "highlights_jsonl": "\n".join(lines),
    }


@pytest.fixture(scope="session")
def planted_home(tmp_path_factory, tiny_encoder):
    """A data folder with the data set `planted` and its runs `bert`, `bilstm` and `rule`."""
    workspace = open_workspace(tmp_path_factory.mktemp("planted"))
    dataset, _ = add(workspace, "planted", **planted_files(440))
    trained(dataset, "rule", grader="span-rule", matcher="levenshtein")
    trained(dataset, "bilstm", grader="bilstm", encoder=tiny_encoder, epochs=3)
    trained(dataset, "bert", encoder=tiny_encoder, epochs=6, learning_rate=3e-3)
    return workspace.home


@pytest.fixture
def planted(planted_home, tiny_encoder, monkeypatch):
    """That folder's workspace. Tests may add word weights to it, and nothing else."""
    for name, value in environment(planted_home, tiny_encoder).items():
        monkeypatch.setenv(name, value)
    return open_workspace()


@pytest.fixture
def sag(capsys, monkeypatch):
    """Run a command in this process, and give what it printed."""
    from sag_core.cli import main

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["sag", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main()
        printed = capsys.readouterr()
        assert bool(exit_.value.code) == fails, (exit_.value.code, printed.err)
        return str(exit_.value.code) if fails else printed.out

    return run


@pytest.fixture
def source_folder(tmp_path, monkeypatch):
    """Work in a folder that has the examples where the source folder has them."""
    folder = tmp_path / "source"
    for examples in ("examples", "sag_core/examples"):
        shutil.copytree(ROOT / examples, folder / examples)
    monkeypatch.chdir(folder)
    return folder


def run_python(code, **options):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, **options
    ).stdout


@pytest.fixture(scope="module")
def running_browser():
    from browsing import chromium

    with chromium() as opened:
        yield opened


@pytest.fixture
def browser(running_browser):
    """A browser whose pages close after the test, so that they take no time from the next."""
    yield running_browser
    for context in running_browser.contexts:
        context.close()


def current(dataset):
    """The data set as a reloaded page would see it."""
    return get_dataset(dataset.workspace, dataset.name)


def score(dataset, answer_id, value):
    """Give a person's score to the answer as it is now."""
    seen = [answer for answer in load_answers(dataset) if answer.answer_id == answer_id]
    return give_scores(dataset, seen, value)
