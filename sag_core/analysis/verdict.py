"""Which methods agree with the marks better than chance and than each other, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from sag_core.analysis.alignment import Alignment, MethodAlignment
from sag_core.analysis.annotator_agreement import Ceiling
from sag_core.explain.methods import BASELINES, METHODS
from sag_core.metrics.estimate import Estimate
from sag_core.wording import plural

FEWEST_ANSWERS = 10
"""With fewer, a bootstrap interval is too narrow to decide anything."""


@dataclass(frozen=True)
class Difference:
    """One method's figures less another's, paired by answer and annotator."""

    first: str
    second: str
    kappa: Estimate
    jaccard: Estimate

    def as_json(self) -> dict[str, object]:
        figures = self.kappa.as_json("kappa") | self.jaccard.as_json("jaccard")
        return {"first": self.first, "second": self.second, "n": self.jaccard.n, **figures}


def ranked(summary: Sequence[MethodAlignment]) -> list[MethodAlignment]:
    """Return the methods that have a kappa, without the baselines, and the highest first."""
    measured = [m for m in summary if m.method not in BASELINES and m.kappa.value is not None]
    return sorted(measured, key=lambda method: -(method.kappa.value or 0))


def differences(alignment: Alignment, summary: Sequence[MethodAlignment]) -> list[Difference]:
    """Return the difference of each two methods, with the one of higher kappa first."""
    return [
        Difference(
            first,
            second,
            *(
                alignment.difference(alignment.scores(first), alignment.scores(second), measure)
                for measure in ("kappa", "jaccard")
            ),
        )
        for first, second in combinations([method.method for method in ranked(summary)], 2)
    ]


def sign_of(estimate: Estimate) -> int:
    """Return 1 or -1 if the whole interval is above or below zero, and else 0."""
    if estimate.low is None or estimate.high is None:
        return 0
    return (estimate.low > 0) - (estimate.high < 0)


def verdict(
    alignment: Alignment,
    summary: Sequence[MethodAlignment],
    paired: Sequence[Difference],
    ceiling: Ceiling,
) -> list[str]:
    """Return the verdict as sentences, of which the first can stand alone."""
    methods, marks = ranked(summary), alignment.gold.title
    answers = {p.case.answer.key for p in alignment.pairs if p.kappa(frozenset()) is not None}
    if not methods:
        reason = summary[0].kappa.reason or "no method has a figure yet"
        return [f"There is no verdict: {reason}."]
    if len(answers) < FEWEST_ANSWERS:
        return [
            f"It is too early to say which method agrees with {marks}.",
            f"A verdict needs {FEWEST_ANSWERS} answers in which some words are marked and others "
            f"are not, and these figures rest on {plural(len(answers), 'such answer')}.",
        ]
    best, *others = methods
    if not any(sign_of(method.kappa) > 0 for method in methods):
        sentences = [f"No method agrees with {marks} clearly more than chance does."]
        others = methods
    else:
        sentences = _on_the_best(best, others, paired, marks)
    sentences += _against_chance(others)
    if ceiling.kappa.value is not None:
        sentences.append(f"The annotators reach {ceiling.kappa.value:z.2f} with each other.")
    sentences.append("These are kappas: 0 is chance, and 1 is the same words.")
    if METHODS[best.method].kind == "evidence" and sign_of(best.kappa) > 0:
        sentences.append(_on_the_grader(methods))
    return sentences


def _on_the_best(
    best: MethodAlignment,
    others: Sequence[MethodAlignment],
    paired: Sequence[Difference],
    marks: str,
) -> list[str]:
    """Return sentences on the method with the highest kappa, and on how sure its lead is."""
    if not others:
        return [f"{_named([best])} agrees with {marks} more than chance does."]
    unclear = {d.second for d in paired if d.first == best.method and sign_of(d.kappa) <= 0}
    if level := [method for method in others if method.method in unclear]:
        return [
            f"{_named([best])} agrees best with {marks}, but is not clearly ahead of "
            f"{_listed([method.title for method in level], 'or')}."
        ]
    behind = others[0].title if len(others) == 1 else "every other method"
    return [f"{_named([best])} agrees best with {marks}, clearly ahead of {behind}."]


def _against_chance(methods: Sequence[MethodAlignment]) -> list[str]:
    """Return a sentence each on the methods that are above chance, near it and below it."""
    endings = {1: "above chance", 0: "not clearly different from chance", -1: "below chance"}
    return [
        f"{_named(group)} {'is' if len(group) == 1 else 'are'} {ending}."
        for sign, ending in endings.items()
        if (group := [method for method in methods if sign_of(method.kappa) == sign])
    ]


def _on_the_grader(methods: Sequence[MethodAlignment]) -> str:
    """Return a sentence that keeps the lead of `evidence` from being read as praise of a grader."""
    start = "Evidence imitates the annotators, so it does not show where a grader looks"
    of_grader = [method for method in methods if METHODS[method.method].kind == "grader"]
    if len(of_grader) < 2:
        return f"{start}; {of_grader[0].title} does." if of_grader else f"{start}."
    if above := [method for method in of_grader if sign_of(method.kappa) > 0]:
        return f"{start}; of the methods that do, {above[0].title} agrees best."
    return f"{start}; none of the methods that do is clearly above chance."


def _named(methods: Sequence[MethodAlignment]) -> str:
    return _listed([f"{method.title} ({method.kappa.value:z.2f})" for method in methods], "and")


def _listed(names: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
