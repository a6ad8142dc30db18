"""How much `evidence` learns from a data set's highlights, and that random ones teach it nothing.

    python benchmarks/evidence.py DATASET [--run RUN]
    python benchmarks/evidence.py --write-esnli FOLDER  # e-SNLI with each premise as a prompt

Each row gives `evidence` other annotations, and holds it against the true ones. "Kept out" is a
third of the answers, or of the questions if there are several, on which no feature was chosen.
"""

import argparse
import os
import random
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pandas as pd

from sag_core.analysis.alignment import Alignment, Pair, PairScore
from sag_core.explain.explainer import Explainer
from sag_core.records import Annotation, Span
from sag_core.store.datasets import get_dataset
from sag_core.store.results.runs import get_run
from sag_core.store.workspace import open_workspace

FEW, DRAWS = 20, 5


def write_esnli(folder: Path) -> None:
    source = Path(os.environ["SAG_DATA"], "esnli")
    answers = pd.read_csv(source / "answers.csv", index_col="answer_id")
    numbers, premises = pd.factorize(answers.pop("premise"))
    answers["question_id"] = [f"p{number}" for number in numbers]
    marks = pd.read_json(source / "highlights.jsonl", lines=True)
    marks["question_id"] = marks.answer_id.map(answers.question_id)
    names = answers.question_id.unique()
    questions = pd.DataFrame({"question_id": names, "prompt": premises, "language": "en"})
    folder.mkdir(parents=True, exist_ok=True)
    answers.to_csv(folder / "answers.csv")
    questions.to_csv(folder / "questions.csv", index=False)
    marks.to_json(folder / "highlights.jsonl", orient="records", lines=True)


def scores_after(truth: Alignment, annotations: Sequence[Annotation]) -> list[PairScore]:
    """Return the scores against the true annotations, if the data set had only these."""
    explainer = Explainer(truth.explainer.dataset, truth.explainer.run)
    explainer.annotations = list(annotations)
    found = explainer.explain("evidence", [pair.case for pair in truth.pairs])
    return [truth.score(pair, one) for pair, one in zip(truth.pairs, found, strict=True) if one]


def on_the_others(truth: Alignment, draw: random.Random) -> list[PairScore]:
    """Return the other answers' scores after a few are annotated."""
    few = {case.answer.key for case in draw.sample(truth.cases, FEW)}
    given = [pair.annotation for pair in truth.pairs if pair.case.answer.key in few]
    return [score for score in scores_after(truth, given) if score.pair.case.answer.key not in few]


def at_random(pair: Pair, draw: random.Random, as_one_span: bool) -> Annotation:
    """Return an annotation of as many content words as the pair's, anywhere in the answer."""
    passage, count = pair.case.passage, len(pair.marked)
    words = [passage.words[position] for position in sorted(passage.content)]
    first = draw.randint(0, len(words) - count)
    marked = words[first : first + count] if as_one_span else draw.sample(words, count)
    return replace(pair.annotation, spans=tuple(Span(word.start, word.end) for word in marked))


def one_item(pair: Pair, draw: random.Random) -> Annotation:
    """Return the annotation with the spans of one item, as a teacher in a hurry marks."""
    spans = [span for span in pair.annotation.spans if span.item]
    item = draw.choice(spans).item if spans else None
    return replace(pair.annotation, spans=tuple(span for span in spans if span.item == item))


def report(title: str, scores: Sequence[PairScore], has_one_question: bool) -> None:
    def is_kept_out(score: PairScore) -> bool:
        question, text = score.pair.case.question, score.pair.case.answer.text
        key = text if has_one_question else question.prompt + question.question_id
        return zlib.crc32(key.encode()) % 3 == 0

    def figures(part: Sequence[PairScore]) -> str:
        kappas = [kappa for score in part if (kappa := score.measure("kappa")) is not None]
        return f"Jaccard {fmean(score.jaccard for score in part):.3f}, kappa {fmean(kappas):.2f}"

    kept_out = list(filter(is_kept_out, scores))
    print(f"{title:22} {figures(scores)}; kept out: {figures(kept_out)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?")
    parser.add_argument("--run")
    parser.add_argument("--write-esnli", type=Path)
    arguments = parser.parse_args()
    if arguments.write_esnli:
        write_esnli(arguments.write_esnli)
        return
    workspace, draw = open_workspace(), random.Random(0)
    run = get_run(workspace, arguments.run) if arguments.run else None
    truth = Alignment(Explainer(get_dataset(workspace, arguments.dataset), run))
    truth.compute(["evidence"])
    rows = {
        "all words": truth.scores("all-words"),
        "built-in weights": scores_after(truth, []),
        f"from {FEW} answers": [s for _ in range(DRAWS) for s in on_the_others(truth, draw)],
        "from all": truth.scores("evidence"),
        "from random words": scores_after(truth, [at_random(p, draw, False) for p in truth.pairs]),
        "from random spans": scores_after(truth, [at_random(p, draw, True) for p in truth.pairs]),
    }
    if any(span.item for pair in truth.pairs for span in pair.annotation.spans):
        rows["from one item each"] = scores_after(truth, [one_item(p, draw) for p in truth.pairs])
    for title, scores in rows.items():
        report(title, scores, len(truth.explainer.questions) == 1)


if __name__ == "__main__":
    main()
