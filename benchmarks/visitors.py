"""Twenty visitors change pages on a demo on this machine, while a job trains.

    python benchmarks/visitors.py DATASET RUN

Publish DATASET first, with `sag publish`. RUN, in SAG_HOME, should have its usual explanations. The
visitors speak Streamlit's protocol, since twenty browsers would measure the browsers. A page change
lasts until its last element has arrived.
"""

import argparse
import asyncio
import random
import time
from urllib.parse import urlencode

import numpy as np
import psutil
from hosted import Visitor, demo_server
from streamlit.proto.WidgetStates_pb2 import WidgetState

from sag_core.jobs.requests import submit_training
from sag_core.settings import TrainSettings
from sag_core.store.datasets import get_dataset
from sag_core.store.jobs import cancel_job, get_job
from sag_core.store.workspace import open_workspace

PAGES = (
    "",
    "compare",
    "compare",
    "compare",
    "alignment",
    "scores",
    "data",
    "train",
    "rubric",
    "annotate",
    "grade",
)
SECONDS_ON_A_PAGE = (2, 8)


async def browse(port: int, query: str, seed: int, seconds: float) -> list[tuple[str, float, bool]]:
    """(page, seconds, whether it showed an error) for each page change."""
    draw, changes, end = random.Random(seed), [], time.monotonic() + seconds
    await asyncio.sleep(draw.uniform(0, SECONDS_ON_A_PAGE[1]))
    async with Visitor.connected(port) as visitor:
        while (start := time.monotonic()) < end:
            errors = await visitor.open(page := draw.choice(PAGES), query)
            changes.append((page or "overview", time.monotonic() - start, bool(errors)))
            print(*errors, end="\n" * bool(errors))
            await asyncio.sleep(draw.uniform(*SECONDS_ON_A_PAGE))
    return changes


async def measure(port: int, app: psutil.Process, query: str, count: int, seconds: float) -> None:
    async with Visitor.connected(port) as first:
        for page in dict.fromkeys(PAGES):
            start = time.monotonic()
            await first.open(page, query)
            print(f"the first request of /{page}: {time.monotonic() - start:.2f} s")
        await first.open("compare", query)
        edit = WidgetState(id=first.widget("text_area", "Edit"), string_value="An edited answer.")
        assert not await first.open("compare", query, (edit,))  # so that the model is in memory
    everyone = asyncio.gather(*(browse(port, query, seed, seconds) for seed in range(count)))
    memory = 0
    while not everyone.done():
        memory = max(memory, app.memory_info().rss)
        await asyncio.sleep(0.5)
    changes = [change for of_visitor in everyone.result() for change in of_visitor]
    for page in [*sorted({page for page, _, _ in changes}), ""]:
        times = [took for visited, took, _ in changes if page in (visited, "")]
        median, slow = np.percentile(times, [50, 95])
        print(
            f"{page or 'all'}: {len(times)} changes, median {median:.2f} s, "
            f"95th percentile {slow:.2f} s"
        )
    print(
        f"{sum(failed for _, _, failed in changes)} errors; "
        f"at most {memory / 1e9:.2f} GB in the app"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("run")
    parser.add_argument("--visitors", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=120)
    options = parser.parse_args()
    workspace = open_workspace()
    dataset = get_dataset(workspace, options.dataset)
    if not dataset.is_published:
        parser.error("Visitors would not see it: run `sag publish` first.")
    job = submit_training(dataset, TrainSettings(epochs=1000), "load")
    try:
        with demo_server() as (port, app):
            while not (now := get_job(workspace, job.id)) or "epoch" not in now.message:
                assert now and now.is_active, now
                time.sleep(1)
            query = urlencode({"dataset": options.dataset, "run": options.run})
            asyncio.run(
                measure(port, psutil.Process(app.pid), query, options.visitors, options.seconds)
            )
            now = get_job(workspace, job.id)
            print(f"the job is {now and now.state}: {now and now.message}")
    finally:
        cancel_job(job)


if __name__ == "__main__":
    main()
