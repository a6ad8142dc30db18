"""How long the server takes to show the next answer in Compare, and how long `sag --help` takes.

python benchmarks/compare_speed.py DATASET QUESTION [RUN]
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

from streamlit.testing.v1 import AppTest

CLICKS = 40
PAGE = Path(__file__).parents[1] / "pages" / "compare.py"
SCRIPT = f"""
import streamlit as st
from sag_core.ui.sign_in import routing
pages = [st.Page({str(PAGE)!r}, default=True), st.Page({str(PAGE.with_name("train.py"))!r})]
routing.serve({{"": pages}})
"""


def report(what: str, seconds: list[float]) -> None:
    print(
        f"{what}: median {statistics.median(seconds) * 1000:.0f} ms, "
        f"slowest {max(seconds) * 1000:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("question")
    parser.add_argument("run", nargs="?", default="")
    page = AppTest.from_string(SCRIPT, default_timeout=120)
    page.query_params.update(vars(parser.parse_args()))
    page.run()
    clicks, helps = [], []
    for _ in range(CLICKS):
        start = time.perf_counter()
        page.button(key="next_answer").click().run()
        clicks.append(time.perf_counter() - start)
        if page.exception:
            sys.exit(page.exception[0].message)
    for _ in range(10):
        start = time.perf_counter()
        subprocess.run(
            [Path(sys.executable).with_name("sag"), "--help"], capture_output=True, check=True
        )
        helps.append(time.perf_counter() - start)
    report("next answer", clicks)
    report("sag --help", helps)


if __name__ == "__main__":
    main()
