"""Time the whole of `sag align` on `quick`, as the answers grow in number and in length.

    python benchmarks/align_speed.py ANSWERS.csv [--against OTHER_CHECKOUT] [--case usual]

The file's answers are put under one question. Each test answer gets a made-up highlight, so only
the time means anything.
"""

import argparse
import json
import tempfile
from pathlib import Path

import pandas as pd
from commands import HERE, Cost, sag

LONGEST_ANSWER = 32_000
CASES = ("usual", "more-words", "longest", "more-answers")


def answers_of(case: str, everything: pd.DataFrame) -> pd.DataFrame:
    """`usual` is a tenth of the file. The others have ten times its answers or its test answers'
    words, or one test answer of the greatest length allowed."""
    answers = (everything if case == "more-answers" else everything[::10]).copy()
    tests = answers.index[answers.split == "test"]
    if case == "more-words":
        answers.loc[tests, "text"] = [" ".join(everything.text[i : i + 10]) for i in tests]
    if case == "longest":
        answers.loc[tests[0], "text"] = " ".join(everything.text[:1000])[:LONGEST_ANSWER]
    return answers.assign(question_id="all", answer_id=answers.index.astype(str))


def align(answers: pd.DataFrame, code: Path, options: list[str]) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        home, table, marks = (Path(folder, name) for name in ("home", "a.csv", "marks.jsonl"))
        answers[["question_id", "answer_id", "text", "score", "split"]].to_csv(table, index=False)
        tests = answers[answers.split == "test"]
        common = {"question_id": "all", "annotator": "made-up", "source": "model"}
        records = (
            {**common, "answer_id": name, "spans": [{"start": 0, "end": 1 + len(text) // 3}]}
            for name, text in zip(tests.answer_id, tests.text, strict=True)
        )
        marks.write_text("\n".join(map(json.dumps, records)), "utf-8")
        sag("import", "data", table, marks, home=home, code=code)
        sag("train", "data", "--grader", "quick", "--name", "run", home=home, code=code)
        return sag("align", "run", *options, home=home, code=code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--method")
    options = parser.parse_args()
    everything = pd.read_csv(options.answers, dtype=str, keep_default_na=False)
    method = ["--method", options.method] if options.method else []
    for case in options.case or CASES:
        answers = answers_of(case, everything)
        ours = align(answers, HERE, method)
        print(f"{case}, {len(answers):,} answers: {ours}", flush=True)
        if options.against and case == "usual":
            other = align(answers, options.against.resolve(), method)
            print(f"{options.against}: {other}; {ours.against(other)}", flush=True)


if __name__ == "__main__":
    main()
