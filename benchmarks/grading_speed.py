"""Time the whole of `sag grade` against another checkout, and compare their scores.

    python benchmarks/grading_speed.py OTHER_CHECKOUT RUN ANSWERS.csv [--question 5] [--limit 500]

The other checkout must have trained the run. Each grades in a copy of the workspace.
With `--retrained HOME RUN`, this checkout grades with a run that it trained itself.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import pandas as pd
from commands import HERE, sag

from sag_core.config import read_config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("run")
    parser.add_argument("answers", type=Path)
    parser.add_argument("--question")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--retrained", nargs=2, metavar=("HOME", "RUN"))
    options = parser.parse_args()
    answers = pd.read_csv(options.answers, dtype=str, keep_default_na=False)
    if options.question:
        answers = answers[answers.question_id == options.question]
    answers = answers.sample(options.limit or len(answers), random_state=0)
    costs, scores = [], []
    theirs = (read_config().home, options.run)
    sides = [(options.other.resolve(), theirs), (HERE, options.retrained or theirs)]
    for code, (source, run) in sides:
        with tempfile.TemporaryDirectory() as folder:
            home, file, output = (Path(folder, name) for name in ("home", "in.csv", "out.csv"))
            shutil.copytree(source, home)
            answers[["question_id", "text"]].to_csv(file, index=False)
            sag("list", home=home, code=code)  # so that no migration is timed
            costs.append(sag("grade", run, file, home=home, code=code, output=output))
            scores.append(pd.read_csv(output).predicted)
        print(f"{code}: {costs[-1]}", flush=True)
    print(costs[1].against(costs[0]))
    print(f"{(scores[0] == scores[1]).sum():,} of {len(answers):,} scores are the same")


if __name__ == "__main__":
    main()
