"""How long the first start takes to train and explain the examples, and how good they are.

python benchmarks/first_start.py [FOLDER]

It starts the app on an empty SAG_HOME: FOLDER, or a temporary one. Download the encoders first, by
running it once.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from sag_core.api.run import Run
from sag_core.store.datasets import list_datasets
from sag_core.store.disk.folders import folder_size
from sag_core.store.handle import Workspace
from sag_core.store.jobs import list_jobs
from sag_core.store.results.runs import list_runs
from sag_core.store.workspace import open_workspace

ROOT = Path(__file__).parents[1]
POLL_SECONDS = 0.25


def wait_until_open(app: "subprocess.Popen[bytes]", port: int) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while app.poll() is None:
        try:
            opener.open(f"http://localhost:{port}/_stcore/health").close()
            return
        except OSError:
            time.sleep(POLL_SECONDS)
    sys.exit("The app did not start.")


def report_jobs(workspace: Workspace, started: float) -> None:
    """Print when each job ends, until every example is explained."""
    datasets = list_datasets(workspace)
    ended: set[int] = set()
    while len(ended) < 2 * len(datasets):
        time.sleep(POLL_SECONDS)
        for job in (job for dataset in datasets for job in list_jobs(dataset)):
            if job.state == "failed":
                sys.exit(f"{job.title} failed. {job.message}")
            if job.state == "done" and job.id not in ended:
                ended.add(job.id)
                print(f"{time.monotonic() - started:.0f} s: {job.title}", flush=True)


def report_quality(workspace: Workspace) -> None:
    for dataset in list_datasets(workspace):
        run = Run(list_runs(dataset)[0])
        qwk, f1 = run.evaluate()["qwk"][0], run.align("justification")["f1"][0]
        print(f"{dataset.name}: QWK {qwk:.3f}, justification F1 {f1:.3f}")


def main(home: Path) -> None:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.headless=true"]
    started = time.monotonic()
    with subprocess.Popen(
        [*command, f"--server.port={port}"],
        cwd=ROOT,
        env=os.environ | {"SAG_HOME": str(home)},
        stdout=subprocess.DEVNULL,
    ) as app:
        try:
            wait_until_open(app, port)
            print(f"{time.monotonic() - started:.0f} s: the app opens", flush=True)
            report_jobs(open_workspace(home), started)
        finally:
            app.terminate()
    print(f"{folder_size(home) / 1e6:.0f} MB", flush=True)
    report_quality(open_workspace(home))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary).resolve())
