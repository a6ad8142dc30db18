"""How many contradictory answers the reference grader shows as contradicting an idea.

    python benchmarks/denial.py scientsbank-unseen-domains
    SAG_ENTAILMENT_EN=none python benchmarks/denial.py scientsbank-unseen-domains

The set must have SemEval's labels. No answer is marked.
"""

import argparse
from collections import Counter

from reference_sets import load_set

from sag_core.graders.reference import QuestionModel


def report(title: str, outcomes: Counter[tuple[str, bool]]) -> None:
    """Print the figures for counts by (label, whether an idea is shown as contradicted)."""
    shown = sum(count for (_, is_shown), count in outcomes.items() if is_shown)

    def share_shown(label: str) -> str:
        total = outcomes[label, True] + outcomes[label, False]
        return f"{outcomes[label, True] / total:.1%} of {total:,}"

    print(
        f"{title}: noticed {share_shown('contradictory')}, "
        f"precision {outcomes['contradictory', True] / shown:.1%} of {shown}, "
        f"shown for {share_shown('correct')} correct answers"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set")
    of_all: Counter[tuple[str, bool]] = Counter()
    of_one_idea: Counter[tuple[str, bool]] = Counter()
    for question, answers, readings in load_set(parser.parse_args().set):
        predictions = QuestionModel(question, readings).posterior({}).predictions()
        for answer, prediction in zip(answers, predictions, strict=True):
            statuses = [finding.status for finding in prediction.findings]
            outcome = answer.extra["label"], "contradicted" in statuses
            of_all[outcome] += 1
            of_one_idea[outcome] += len(statuses) == 1
    report("questions with one idea", of_one_idea)
    report("all questions", of_all)


if __name__ == "__main__":
    main()
