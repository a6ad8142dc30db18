"""How well each matcher's cues agree with people's alignments, and the fit behind `semantic`.

SAG_DATA=... python benchmarks/cue_matching.py [--write]
"""

import argparse
import csv
import json
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.stats import spearmanr
from sklearn.model_selection import GroupKFold

from sag_core.config import read_config
from sag_core.records import Rubric, RubricRow, Span
from sag_core.rubric import MATCHER_NAMES, Matcher, find_cues, get_matcher
from sag_core.rubric.semantic import SemanticMatcher
from sag_core.rubric.span_search import SpanSearch
from sag_core.rubric.terms import read_terms
from sag_core.rubric.vectors import WordVectors, find_encoder
from sag_core.text import Passage, split_text

Array = NDArray[np.float64]

# Any lower, and `semantic` would show the matches that it knows to be contradictions.
THRESHOLDS = np.arange(6, 21) / 20
FOLDS = 5
RIDGE = 0.5
# A span counts as right in proportion to its F1 raised to this power.
SHARPNESS = 4
SAME_REFERENCE = 0.7


@dataclass(frozen=True)
class Case:
    passage: Passage
    rubric: Rubric
    aligned: dict[str, frozenset[int]]
    """For each item, the words that people aligned to its keyphrase."""


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_rubrics(path: Path) -> dict[str, Rubric]:
    rows = defaultdict(list)
    for row in read_rows(path):
        rows[row["question_id"]].append(RubricRow(row["keyphrase"], row["item"]))
    return {question: Rubric(tuple(found)) for question, found in rows.items()}


def words_in(passage: Passage, spans: Sequence[Span]) -> frozenset[int]:
    return frozenset(i for i in passage.marked(spans) if not passage.words[i].is_punctuation)


def read_cases(folder: Path) -> list[Case]:
    texts = {row["question_id"]: row["text"] for row in read_rows(folder / "answers.csv")}
    rubrics = read_rubrics(folder / "rubric.csv")
    cases = []
    for line in (folder / "highlights.jsonl").read_text("utf-8").splitlines():
        marks = json.loads(line)
        passage, rubric = (
            split_text(texts[marks["question_id"]], "en"),
            rubrics[marks["question_id"]],
        )
        spans = [Span(**span) for span in marks["spans"]]
        aligned = {i: words_in(passage, [s for s in spans if s.item == i]) for i in rubric.items}
        cases.append(Case(passage, rubric, aligned))
    return cases


def reference_groups(cases: Sequence[Case]) -> list[int]:
    """One number for all references that are, through any chain, nearly the same words."""
    bags = [
        {w.lemma for row in case.rubric.rows for w in split_text(row.keyphrase, "en").words}
        for case in cases
    ]
    groups = list(range(len(cases)))
    for one, bag in enumerate(bags):
        for other in range(one):
            if len(bag & bags[other]) >= SAME_REFERENCE * len(bag | bags[other]):
                old, new = groups[one], groups[other]
                groups = [new if group == old else group for group in groups]
    return groups


def count_words(cases: Sequence[Case], matcher: Matcher) -> Array:
    """Shape (cases, thresholds, 3): words in both, in cues, and in people's alignments."""
    counts = np.zeros((len(cases), len(THRESHOLDS), 3))
    for case, row in zip(cases, counts, strict=True):
        row[:, 2] = sum(map(len, case.aligned.values()))
        for cue in matcher.best_matches(case.passage, case.rubric):
            words = words_in(case.passage, [Span(cue.start, cue.end)])
            row[cue.similarity >= THRESHOLDS, :2] += len(words & case.aligned[cue.item]), len(words)
    return counts


def pooled_f1(counts: Array) -> Array:
    both, cued, aligned = counts.sum(axis=0).T
    return np.asarray(2 * both / (cued + aligned))


def report(label: str, counts: Array, groups: Sequence[int]) -> None:
    """`counts` has shape (cases, 3). The interval is a bootstrap over groups of references."""
    by_group = np.array([counts[np.equal(groups, group)].sum(axis=0) for group in set(groups)])
    draws = np.random.default_rng(0).integers(len(by_group), size=(len(by_group), 2000))
    low, high = np.percentile(pooled_f1(by_group[draws]), [2.5, 97.5])
    both, cued, aligned = counts.sum(axis=0)
    print(
        f"{label:<42} F1 {pooled_f1(counts):.3f} [{low:.3f}, {high:.3f}]"
        f"  precision {both / cued:.3f}  recall {both / aligned:.3f}"
    )


def span_choices(case: Case, vectors: WordVectors) -> list[tuple[dict[str, Array], Array]]:
    """For each aligned keyphrase, its candidate spans' features and their F1."""
    search, terms = SpanSearch(case.rubric, "en", vectors), read_terms(case.passage)
    nothing_excluded = np.zeros((len(terms), len(search.keys)), np.bool_)
    (spans,) = search.spans(search.compare(terms), nothing_excluded)
    choices = []
    for index, key in enumerate(search.keys):
        aligned = case.aligned[case.rubric.rows[key.row].item_name]
        widths, firsts = np.nonzero(spans.allowed[..., index])
        so_far = np.cumsum([0, *(term.position in aligned for term in terms)])
        f1 = 2 * (so_far[firsts + widths + 1] - so_far[firsts]) / (widths + 1 + len(aligned))
        if f1.any():
            features = {
                name: np.broadcast_to(values, spans.allowed.shape)[widths, firsts, index] * 1.0
                for name, values in spans.features.items()
            }
            choices.append((features, f1))
    return choices


def fit_weights(choices: Sequence[tuple[dict[str, Array], Array]]) -> dict[str, float]:
    """A softmax over each keyphrase's spans, fitted to put its mass on the right ones."""
    names = list(choices[0][0])
    table = np.concatenate([np.column_stack(list(features.values())) for features, _ in choices])
    merit = np.concatenate([f1 for _, f1 in choices]) ** SHARPNESS
    owner = np.repeat(np.arange(len(choices)), [len(f1) for _, f1 in choices])

    def loss(weights: Array) -> tuple[float, Array]:
        mass = np.exp(table @ weights)
        every, right = np.bincount(owner, mass), np.bincount(owner, mass * merit)
        gradient = (mass / every[owner] - mass * merit / right[owner]) @ table
        penalty = RIDGE * weights @ weights
        return np.log(every / right).sum() + penalty, gradient + 2 * RIDGE * weights

    fitted = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return {name: round(float(weight), 2) for name, weight in zip(names, fitted, strict=True)}


def cross_validate(cases: Sequence[Case], groups: Sequence[int]) -> dict[str, float]:
    """Report `semantic` with weights and threshold from other folds; return the fit on all."""
    vectors = WordVectors(find_encoder(read_config().encoder_en))
    choices = [span_choices(case, vectors) for case in cases]
    held_out, thresholds = np.zeros((len(cases), 3)), []
    for train, test in GroupKFold(FOLDS).split(cases, groups=groups):
        weights = fit_weights([choice for index in train for choice in choices[index]])
        counts = count_words(cases, SemanticMatcher(vectors, weights))
        best = pooled_f1(counts[train]).argmax()
        held_out[test] = counts[test, best]
        thresholds.append(float(THRESHOLDS[best]))
    report("semantic, cross-validated", held_out, groups)
    print(f"  thresholds chosen in the folds: {thresholds}")
    return fit_weights([choice for found in choices for choice in found])


def report_long_keyphrases(folder: Path) -> None:
    """Whether the matches of whole-sentence key elements go with the scores, on training rows."""
    rows = [row for row in read_rows(folder / "answers-corrected.csv") if row["split"] == "train"]
    print("\nASAP-SAS: Spearman's rho of the score with the number of cues and summed similarity")
    for prompt, rubric in read_rubrics(folder / "rubric.csv").items():
        answers = [row for row in rows if row["question_id"] == prompt]
        passages = [split_text(row["text"], "en") for row in answers]
        scores = [float(row["score"]) for row in answers]
        long_answer = split_text(" ".join(" ".join(p.text for p in passages).split()[:2000]), "en")
        for matcher in (get_matcher(name, "en") for name in ("semantic", "levenshtein")):
            began = time.process_time()
            find_cues(long_answer, rubric, matcher)
            between = time.process_time()
            found = [[c.similarity for c in matcher.best_matches(p, rubric)] for p in passages]
            each = 1000 * (time.process_time() - between) / len(passages)
            cues = [sum(value >= matcher.cue_threshold for value in values) for values in found]
            print(
                f"prompt {prompt} ({len(answers):,} answers, {len(rubric.rows)} keyphrases)"
                f" {matcher.name:<12} cues {spearmanr(cues, scores)[0]:.2f}"
                f"  similarity {spearmanr(list(map(sum, found)), scores)[0]:.2f}"
                f"  {np.mean(cues):.1f} cues and {each:.1f} ms an answer"
                f"  2,000 words {between - began:.2f} s"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="store the fitted weights and stop")
    write = parser.parse_args().write
    if not (data := os.environ.get("SAG_DATA")):
        parser.error("Set SAG_DATA to the folder of public data.")
    cases = read_cases(Path(data) / "ists")
    groups = reference_groups(cases)
    print(f"iSTS: {len(cases)} answers in {len(set(groups))} groups of like references")
    weights = json.dumps(cross_validate(cases, groups), indent=2)
    print(f"Weights fitted on all answers: {weights}")
    if write:
        stored = files("sag_core.rubric").joinpath("data", "span_weights.json")
        Path(str(stored)).write_text(weights + "\n", "utf-8")
        return
    for matcher in (get_matcher(name, "en") for name in MATCHER_NAMES):
        counts = count_words(cases, matcher)
        default = np.searchsorted(THRESHOLDS, matcher.cue_threshold)
        for label, at in (("default", default), ("best", pooled_f1(counts).argmax())):
            if label == "default" or pooled_f1(counts)[at] > pooled_f1(counts)[default]:
                report(f"{matcher.name}, {label} threshold {THRESHOLDS[at]}", counts[:, at], groups)
    report_long_keyphrases(Path(data) / "asap-sas")


if __name__ == "__main__":
    main()
