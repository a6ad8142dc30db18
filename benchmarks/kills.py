"""Kill the app during imports and annotations, and a worker during trainings, 20 times each.

    python benchmarks/kills.py

After each kill, all that was confirmed must be stored, and nothing half-written. The app is a real
server, driven through its pages. It all happens in a temporary SAG_HOME.
"""

import argparse
import asyncio
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil
import requests
import transformers
from hosted import Visitor, demo_server
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.exceptions import ConnectionClosed

from sag_core.formats import Upload, read_files
from sag_core.jobs.requests import submit_training
from sag_core.settings import TrainSettings
from sag_core.store.datasets import count_answers, get_dataset, list_datasets, load_annotations
from sag_core.store.handle import Workspace
from sag_core.store.imports import import_bundle, list_imports
from sag_core.store.jobs import get_job
from sag_core.store.results.runs import get_run, list_runs, load_graded
from sag_core.store.workspace import open_workspace
from sag_core.training.pipeline import train
from sag_core.training.plan import plan_training

DRAW = random.Random(0)
WORDS = ("salt", "leaf", "root", "water", "osmosis")
IMPORTED = 8000
IMPATIENT_WORKER = (
    "from sag_core.jobs import worker; from sag_core.cli import main; "
    "worker.SILENCE_SECONDS = 1; worker._MOST_INTERRUPTIONS = 99; main()"
)
"""It takes up a dead worker's job after 1 s and not 30, and does not give up on the third."""


def answers_csv(count: int, questions: int = 1) -> bytes:
    def row(number: int) -> str:
        score = number // questions % 2
        text = " ".join([*DRAW.choices(WORDS[:4], k=6), *WORDS[4:] * score])
        return f"q{number % questions},{number},{text},{score}\n"

    rows = map(row, range(count))
    return "".join(["question_id,answer_id,text,score\n", *rows]).encode()


def check_database(workspace: Workspace) -> None:
    with closing(sqlite3.connect(workspace.home / "sag.sqlite")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert not connection.execute("PRAGMA foreign_key_check").fetchall()


async def save_upload(
    port: int, name: str, app: "subprocess.Popen[bytes]", delay: float
) -> tuple[bool, float]:
    """Whether the page confirmed it before the kill, and how long saving took."""
    async with Visitor.connected(port) as visitor:
        await visitor.open("data")
        uploader = WidgetState(id=visitor.widget("file_uploader", "Answers"))
        path = f"/_stcore/upload_file/{visitor.session_id}/{name}"
        file = {"file": (f"{name}.csv", answers_csv(IMPORTED))}
        requests.put(
            f"http://localhost:{port}{path}", files=file, proxies={"http": ""}, timeout=60
        ).raise_for_status()
        uploader.file_uploader_state_value.uploaded_file_info.add(name=f"{name}.csv", file_id=name)
        assert not await visitor.open("data", widgets=(uploader,))
        save, start = (
            WidgetState(id=visitor.widget("button", "Save"), trigger_value=True),
            time.monotonic(),
        )
        killing = asyncio.get_running_loop().call_later(delay, app.kill)
        with suppress(ConnectionClosed):
            await visitor.open("data", widgets=(uploader, save))
        took = time.monotonic() - start
        killing.cancel()
        app.kill()
        return any(element.alert.body.startswith("Saved") for element in visitor.elements), took


def kill_imports(workspace: Workspace, times: int) -> None:
    outcomes, took = Counter[str](), 60.0
    for number in range(times + 1):
        with demo_server("local") as (port, app):
            # The first is left to finish, to learn how long one takes.
            delay = DRAW.uniform(0.4, 1.1) * took if number else took
            is_confirmed, seconds = asyncio.run(save_upload(port, f"import{number}", app, delay))
        took = took if number else seconds
        check_database(workspace)
        stored = [d for d in list_datasets(workspace) if d.name == f"import{number}"]
        assert stored or not is_confirmed
        for dataset in stored:
            assert (count_answers(dataset)["q0"].answers, len(list_imports(dataset))) == (
                IMPORTED,
                1,
            )
        outcomes["confirmed" if is_confirmed else "whole, unconfirmed" if stored else "absent"] += (
            bool(number)
        )
    print(f"imports: {dict(outcomes)}")


async def annotate_until_killed(port: int, annotator: str, app: "subprocess.Popen[bytes]") -> int:
    """How many annotations the page confirmed."""
    confirmed = 0
    async with Visitor.connected(port) as visitor:
        await visitor.open("annotate", "dataset=small")
        name = WidgetState(id=visitor.widget("text_input", "Your name"), string_value=annotator)
        await visitor.open("annotate", "dataset=small", (name,))
        asyncio.get_running_loop().call_later(DRAW.uniform(0.3, 1), app.kill)
        with suppress(ConnectionClosed):
            while True:
                done = WidgetState(id=visitor.widget("button", "Done"), trigger_value=True)
                assert not await visitor.open("annotate", "dataset=small", (name, done))
                confirmed += 1
    return confirmed


def kill_annotations(workspace: Workspace, times: int) -> None:
    total = 0
    for number in range(times):
        with demo_server("local") as (port, app):
            confirmed = asyncio.run(annotate_until_killed(port, f"person {number}", app))
        check_database(workspace)
        stored = load_annotations(get_dataset(workspace, "small"))
        assert sum(a.annotator == f"person {number}" for a in stored) - confirmed in (0, 1)
        total += confirmed
    print(f"annotations: all {total} that were confirmed are stored")


def kill_trainings(workspace: Workspace, encoder: str, times: int) -> None:
    """Runs are trained one after another, each killed until it ends, and must equal a calm one."""
    dataset, settings = get_dataset(workspace, "small"), TrainSettings(encoder=encoder, epochs=4)
    wanted = [
        graded.prediction for graded in load_graded(train(plan_training(dataset, settings), "calm"))
    ]
    kills = finished = 0
    while kills < times:
        job = submit_training(dataset, settings, name := f"run {finished}")
        while (now := get_job(workspace, job.id)) and now.is_active:
            worker = psutil.Popen(
                [sys.executable, "-c", IMPATIENT_WORKER, "worker"], stderr=subprocess.DEVNULL
            )
            attempt = now.attempt
            while (now := get_job(workspace, job.id)) and now.is_active:
                if kills < times and now.attempt > attempt and "epoch" in now.message:
                    time.sleep(DRAW.uniform(0, 1))
                    break
                time.sleep(0.05)
            for process in [*worker.children(), worker][::-1]:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGKILL)
            worker.wait()
            kills += bool((now := get_job(workspace, job.id)) and now.is_active)
            check_database(workspace)
            for run in list_runs(dataset):
                assert [graded.prediction for graded in load_graded(run)] == wanted
        assert get_run(workspace, name).folder.is_dir()
        finished += 1
    folders = {path for path in workspace.models_folder.iterdir() if path.name != "unfinished"}
    assert folders == {run.folder for run in list_runs(dataset)}
    print(
        f"trainings: {kills} kills in {finished} runs, "
        "each with the predictions of one never killed"
    )


def tiny_encoder(folder: Path) -> str:
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    transformers.BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(
        folder
    )
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=128,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=20)
    times = parser.parse_args().times
    with tempfile.TemporaryDirectory() as folder:
        encoder = tiny_encoder(Path(folder, "encoder"))
        os.environ.update(SAG_HOME=f"{folder}/home", SAG_DATABASE_URL="", SAG_ENCODER_EN=encoder)
        workspace = open_workspace()
        import_bundle(workspace, "small", read_files([Upload("a.csv", answers_csv(2400, 4))]))
        kill_imports(workspace, times)
        kill_annotations(workspace, times)
        kill_trainings(workspace, encoder, times)


if __name__ == "__main__":
    main()
