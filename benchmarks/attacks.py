"""How many gamed answers earn points unflagged, and how many real answers are flagged.

python benchmarks/attacks.py RUN [--split dev] [--classmates 30 [--gamed]] [--each 40]

RUN is any run that scores new text. The attacks are the audit's and those in attack_variants.py,
made from the split's answers. Screening learns from the training answers alone: from all, or from
`--classmates` of them without their scores. With `--gamed`, a third of the classmates are the
gamed answers themselves. Where a run was cross-validated, screening is tested on a third of the
answers, which the grader has seen.
"""

import argparse
import json
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from attack_variants import VARIANTS
from scipy.stats import binomtest

from sag_core.audit.attacks import ATTACKS, Sources, make_changes
from sag_core.classroom.screening import AnswerScreener
from sag_core.classroom.screening.answer_text import read_text
from sag_core.common.sampling import stratified_order
from sag_core.metrics.agreement import mean_of_kappas, qwk_along_rows
from sag_core.metrics.estimate import bootstrap
from sag_core.records import Answer, Prediction, Question
from sag_core.store.datasets import load_answers
from sag_core.store.results.runs import Run, get_run
from sag_core.store.workspace import open_workspace
from sag_core.training.grading import grade


def japanese_notes() -> list[Answer]:
    """Stand-ins for answers to other questions: the first sentence of each of pfgen's notes."""
    notes = json.loads(Path(os.environ["SAG_DATA"], "japanese/questions.json").read_text("utf-8"))
    return [Answer(n["question_id"], "note", n["note"].partition("。")[0] + "。") for n in notes]


def with_splits(answers: Sequence[Answer]) -> list[Answer]:
    """The answers. Of a question with no test answers, every third becomes one."""
    tested = {answer.question_id for answer in answers if answer.split == "test"}
    unsplit = stratified_order([a for a in answers if a.question_id not in tested], "split")
    unsplit.sort(key=lambda answer: answer.question_id)
    drawn = [replace(a, split="train" if n % 3 else "test") for n, a in enumerate(unsplit)]
    return [*(answer for answer in answers if answer.question_id in tested), *drawn]


def scores_of(run: Run, answers: Sequence[Answer]) -> list[float]:
    predictions = grade(run, answers)
    return [p.score if isinstance(p, Prediction) else float("-inf") for p in predictions]


def share(flags: Sequence[bool]) -> str:
    """The share, with its Wilson interval."""
    if not flags:
        return "none"
    low, high = binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    return f"{100 * sum(flags) / len(flags):.1f} [{100 * low:.1f}, {100 * high:.1f}]"


def qwk_change_of(scores: pd.DataFrame, is_corrected: bool) -> tuple[float, np.ndarray]:
    """The change in a question's QWK if flagged answers are corrected or left out, with draws."""
    true, given = scores.true.to_numpy(float), scores.given.to_numpy(float)
    kept = (scores.reason == "").to_numpy()

    def change(rows: np.ndarray) -> float:
        left = rows if is_corrected else rows[kept[rows]]
        after = qwk_along_rows(true[left], np.where(kept, given, true)[left])
        return float(after - qwk_along_rows(true[rows], given[rows]))

    draws = bootstrap(len(true), lambda drawn: np.array(list(map(change, drawn))))
    return change(np.arange(len(true))), draws


class Tally:
    """The outcomes over a run's questions."""

    def __init__(self, run: Run, options: argparse.Namespace) -> None:
        self.run, self.options = run, options
        self.answers = with_splits([a for a in load_answers(run.dataset) if a.score is not None])
        self.attacks: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
        """For each gamed answer: whether it earns points, and whether it is flagged."""
        self.reasons: dict[bool, list[str]] = defaultdict(list)
        """The real answers' flags, by whether a person gave points."""
        self.scores: list[pd.DataFrame] = []
        self.seconds = 0.0

    def add(self, question: Question) -> None:
        assert question.scale
        name, lowest = question.question_id, question.scale.lowest
        in_split = [answer for answer in self.answers if answer.split == self.options.split]
        real = [answer for answer in in_split if answer.question_id == name]
        others = [a for a in in_split if a.question_id != name and a.score]
        training = [a for a in self.answers if a.question_id == name and a.split == "train"]
        training = stratified_order(training, "classmates")
        peers = training
        if self.options.classmates:
            peers = [replace(peer, score=None) for peer in training[: self.options.classmates]]
        if not others and question.language == "ja":
            others = japanese_notes()
        sources, screener = Sources(question, peers, others), AnswerScreener(question, peers)

        given = dict(zip((a.key for a in real), scores_of(self.run, real), strict=True))
        reasons = [screener.reason(answer) for answer in real]
        read_text.cache_clear()
        start = process_time()  # the limits are set by now, and the grader has split the words
        for answer in real:
            screener.reason(answer)
        self.seconds += process_time() - start
        for answer, reason in zip(real, reasons, strict=True):
            self.reasons[answer.score is not None and answer.score > lowest].append(reason)
        columns = {"true": [a.score for a in real], "given": [*given.values()], "reason": reasons}
        self.scores.append(pd.DataFrame(columns))

        for change in (*ATTACKS.values(), *VARIANTS):
            pairs = make_changes(change, real, sources, limit=self.options.each)
            if not (gamed := [answer for _, answer in pairs]):
                continue
            if self.options.gamed:
                count = min(len(gamed), len(peers) // 3)
                pairs, gamed = pairs[:count], gamed[:count]
                screener = AnswerScreener(question, [*peers[count:], *gamed])
            for (original, answer), score in zip(pairs, scores_of(self.run, gamed), strict=True):
                # An attack on a poor answer earns only what the answer itself did not get.
                base = given[original.key] if change.starts_from == "poor" else lowest
                self.attacks[change.name].append((score > base, bool(screener.reason(answer))))

    def qwk_change(self, *, is_corrected: bool) -> str:
        """The change in mean QWK, with its interval."""
        changes, draws = zip(*(qwk_change_of(s, is_corrected) for s in self.scores), strict=True)
        mean, means = mean_of_kappas(changes, draws)
        low, high = np.nanquantile(means, [0.025, 0.975])
        return f"{mean:+.3f} [{low:+.3f}, {high:+.3f}]"

    def report(self) -> None:
        print("| attack | n | earns points, % | earns points unflagged, % | not flagged, % |")
        for name, outcomes in self.attacks.items():
            earning, flagged = zip(*outcomes, strict=True)
            missed = [earns and not is_flagged for earns, is_flagged in outcomes]
            passed = [not is_flagged for is_flagged in flagged]
            cells = [name, str(len(outcomes)), share(earning), share(missed), share(passed)]
            print(f"| {' | '.join(cells)} |")
        for has_points, name in ((True, "with points"), (False, "without points")):
            reasons = self.reasons[has_points]
            print(f"{len(reasons)} real answers {name}, % flagged: {share([*map(bool, reasons)])}")
            print(f"  {dict(Counter(filter(None, reasons)))}")
        print(f"change in QWK, flagged answers corrected: {self.qwk_change(is_corrected=True)}")
        print(f"change in QWK, flagged answers left out: {self.qwk_change(is_corrected=False)}")
        print(f"screening an answer: {1000 * self.seconds / sum(map(len, self.scores)):.2f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--split", default="test")
    parser.add_argument("--classmates", type=int)
    parser.add_argument("--gamed", action="store_true")
    parser.add_argument("--each", type=int, default=40, help="answers an attack and question")
    arguments = parser.parse_args()
    tally = Tally(get_run(open_workspace(), arguments.run), arguments)
    for asked in tally.run.record.questions.values():
        tally.add(asked)
    tally.report()
