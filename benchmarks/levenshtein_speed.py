"""CPU time of the `levenshtein` matcher against a loop over every span.

SAG_DATA=... python benchmarks/levenshtein_speed.py [--answers N]
"""

import argparse
import csv
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from sag_core.records import Rubric, RubricRow
from sag_core.rubric import Cue, get_matcher
from sag_core.rubric.folded import FoldedPassage
from sag_core.rubric.levenshtein import targets_of
from sag_core.text import Passage, split_text

PROMPT = "5"
LONG_ANSWER_WORDS = 2000


def prompt_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["question_id"] == PROMPT]


def every_span_loop(rubric: Rubric) -> Callable[[Passage], list[Cue]]:
    """The plain loop at its best: folded once, one slice a span, distances by rapidfuzz."""
    targets = targets_of(rubric, "en")

    def match(passage: Passage) -> list[Cue]:
        folded = FoldedPassage.of(passage)
        best: dict[int, tuple[float, int, int, int]] = {}
        for target in targets:
            size, top, where = len(target.text), 0.0, (0, 0)
            for first, start in enumerate(folded.starts):
                for last in range(first, len(folded.ends)):
                    span = folded.text[start : folded.ends[last]]
                    edits, longer = Levenshtein.distance(target.text, span), max(size, len(span))
                    similarity = (longer - edits) / longer
                    allowed = edits <= target.most_edits
                    if similarity > top and allowed and span not in target.optional_alone:
                        top, where = similarity, (-first, -last)
            if top:
                rank = (top, size, *where)
                best[target.row] = max(rank, best.get(target.row, rank))
        return [
            Cue(rubric.rows[row], passage.words[-first].start, passage.words[-last].end, top)
            for row, (top, _, first, last) in sorted(best.items())
        ]

    return match


def timed(
    match: Callable[[Passage], list[Cue]], passages: Sequence[Passage]
) -> tuple[float, list[list[Cue]]]:
    began = time.process_time()
    cues = [match(passage) for passage in passages]
    return time.process_time() - began, cues


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, help="use only the first N training answers")
    limit = parser.parse_args().answers
    if not (data := os.environ.get("SAG_DATA")):
        parser.error("Set SAG_DATA to the folder of public data.")
    folder = Path(data) / "asap-sas"
    rubric = Rubric(
        tuple(RubricRow(row["keyphrase"]) for row in prompt_rows(folder / "rubric.csv"))
    )
    texts = [row["text"] for row in prompt_rows(folder / "answers.csv") if row["split"] == "train"]
    passages = [split_text(text, "en") for text in texts[:limit]]
    matcher = get_matcher("levenshtein", "en")

    def pruned(passage: Passage) -> list[Cue]:
        return matcher.best_matches(passage, rubric)

    fast, found = timed(pruned, passages)
    slow, expected = timed(every_span_loop(rubric), passages)
    same = sum(ours == theirs for ours, theirs in zip(found, expected, strict=True))
    print(f"Prompt {PROMPT}: {len(passages):,} answers, {len(rubric.rows)} keyphrases")
    print(f"every span   {1000 * slow / len(passages):.2f} ms an answer")
    print(f"levenshtein  {1000 * fast / len(passages):.2f} ms an answer, {slow / fast:.1f}x faster")
    print(f"same cues    {same:,} of {len(passages):,} answers")
    long_answer = split_text(" ".join(" ".join(texts).split()[:LONG_ANSWER_WORDS]), "en")
    print(f"{LONG_ANSWER_WORDS:,} words  {timed(pruned, [long_answer])[0]:.2f} s")


if __name__ == "__main__":
    main()
