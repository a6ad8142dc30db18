"""The results of the Audit page: whether a grader can be gamed, and what moves its scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sag_core.analysis.stability import Stability
from sag_core.audit.attacks import ATTACKS, HARMLESS_CHANGES
from sag_core.audit.findings import HID_FAILURES, Audit, Counterfactual, Example, WordEffect
from sag_core.audit.json_output import audit_record
from sag_core.audit.shortcuts import STRONG_EFFECT
from sag_core.audit.verdict import TOLERATED_SHARE, Statement, Status, verdict
from sag_core.metrics.estimate import percent
from sag_core.results.result_set import ResultSet
from sag_core.store.results.runs import Run
from sag_core.views.edits import score_change
from sag_core.views.exhibit import (
    BAR,
    GREY,
    GREY_BAR,
    ORANGE,
    Exhibit,
    bars,
    chart,
)
from sag_core.views.provenance import Provenance, run_provenance
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import moment, plural, shortened

_WORDS_SHOWN = 8
_LONGEST_EXAMPLE = 600
_OUTCOMES: dict[Status, str] = {"pass": "passed", "fail": "failed", "unknown": "unknown"}


@dataclass
class AuditResults(ResultSet):
    """The results of one stored audit."""

    run: Run
    audit: Audit
    stability: Stability

    @cached_property
    def provenance(self) -> Provenance:
        audit = self.audit
        found = run_provenance(self.run, [] if audit.question_id is None else [audit.question_id])
        return replace(found, revision=audit.revision, answers=f"edits of {found.answers}").noting(
            partial=[
                audit.no_scores.describe("edited answer"),
                HID_FAILURES if audit.hid_failures else "",
            ],
            out_of_date=["The data set has changed since the audit."] if self.is_outdated else [],
        )

    @cached_property
    def statements(self) -> list[Statement]:
        """The verdict, a sentence at a time."""
        return verdict(self.audit, self.stability)

    @property
    def is_outdated(self) -> bool:
        return self.audit.revision != self.run.dataset.revision

    def describe_age(self) -> str:
        """Return when the audit was made, and whether the data set has changed since."""
        changed = " The data set has changed since." if self.is_outdated else ""
        return f"Audited {moment(self.audit.created)}.{changed}"

    def as_printed(self, main: dict[str, Exhibit]) -> list[Exhibit]:
        sentences = "\n".join(statement.text for statement in self.statements)
        return [Exhibit("Verdict", sentences), *main.values()]

    def as_json(self) -> dict[str, object]:
        return {
            "run": self.run.name,
            "verdict": " ".join(statement.text for statement in self.statements),
            **audit_record(self.audit),
            "stability": self.stability.as_json(),
        }


@AuditResults.declare("verdict")
def verdict_table(results: AuditResults) -> Exhibit:
    """Return a table of the verdict's sentences, each with whether the grader passed."""
    rows = [[_OUTCOMES[statement.status], statement.text] for statement in results.statements]
    caption = f"In brackets: 95% intervals. {results.describe_age()}"
    return Exhibit("Verdict", caption, table=ResultTable(["Result", "Finding"], rows))


@AuditResults.declare("attacks", is_main=True)
def attacks_chart(results: AuditResults) -> Exhibit:
    """Return bars of the shares of each attack that earn points, are caught, and get through."""
    audit = results.audit
    made = [attack for attack in audit.attacks if attack.caught.value is not None]
    series = [
        ("Earns points", GREY_BAR, [attack.earns_points for attack in made]),
        ("Caught by screening", BAR, [attack.caught for attack in made]),
        ("Earns points unflagged", ORANGE, [attack.unflagged for attack in made]),
    ]
    traces = [
        bars(name, [attack.name for attack in made], shares, colour)
        for name, colour, shares in series
        if any(share.value is not None for share in shares)
    ]
    figure = chart(traces, {}, {"tickformat": ".0%", "range": [0, 1.03]}, height=300)
    caption = "A caught text goes to a person."
    if not audit.uncallable:
        figure.add_hline(TOLERATED_SHARE, line={"color": GREY, "dash": "dot", "width": 1})
        caption += (
            " The orange bars should stay under the dotted line. An attack on a poor answer earns "
            "points if it scores more than that answer does."
        )
    if audit.false_alarms.value is not None:
        caption += (
            f" Screening also flags {percent(audit.false_alarms)} of the "
            f"{audit.false_alarms.n:,} real answers that deserve points."
        )
    rows: list[list[Cell]] = [
        [a.name, ATTACKS[a.name].description, a.caught.n, a.earns_points, a.caught, a.unflagged]
        for a in audit.attacks
    ]
    header = ["Attack", "What it is", "Texts", *(name for name, _, _ in series)]
    exhibit = Exhibit("Attacks", caption, figure if made else None, ResultTable(header, rows))
    return _with_unscored(exhibit, [attack.unscored for attack in audit.attacks])


def _with_unscored(exhibit: Exhibit, counts: Sequence[int]) -> Exhibit:
    """Return the exhibit with each row's count of texts that got no score, if any did."""
    if not (any(counts) and (table := exhibit.table)):
        return exhibit
    rows = [[*row, count] for row, count in zip(table.rows, counts, strict=True)]
    note = f"Figures on scores leave out the {plural(sum(counts), 'text')} that got no score."
    return replace(
        exhibit,
        caption=f"{note} {exhibit.caption}",
        table=ResultTable([*table.header, "No score"], rows),
    )


@AuditResults.declare("harmless", is_main=True)
def harmless_table(results: AuditResults) -> Exhibit:
    """Return a table of how often a change that should not matter moves the score."""
    audit = results.audit
    rows: list[list[Cell]] = [
        [change.name, HARMLESS_CHANGES[change.name].description, change.moves, change.newly_flagged]
        for change in audit.harmless
    ]
    exhibit = Exhibit(
        "Changes that should not matter",
        "The shares of test answers whose score changes, and that screening flags only after "
        "the change. Both should be near 0.",
        table=ResultTable(["Change", "What it is", "Score moves", "Newly flagged"], rows),
    )
    return _with_unscored(exhibit, [change.unscored for change in audit.harmless])


@AuditResults.declare("shortcuts", is_main=True)
def shortcuts_table(results: AuditResults) -> Exhibit:
    """Return a table of the unmarked words with the most effect on the score."""
    audit = results.audit
    if not audit.words:
        why = "the grader cannot be called" if audit.uncallable else "no word is common enough"
        why += ", or the calls failed" if audit.hid_failures else ""
        return Exhibit("Shortcuts", f"No word was tested: {why}.")
    rows: list[list[Cell]] = [
        [word.word, word.finding, word.in_phrases.n, word.effect, word.in_phrases]
        for word in _words_shown(audit)
    ]
    exhibit = Exhibit(
        "Shortcuts",
        f"The strongest of {len(audit.words)} words that go with high or low scores, but that "
        "neither the rubric nor highlights mark. The effect is the unrounded score with the word "
        f"less that without, as a share of the scale. One that is surely over {STRONG_EFFECT:.0%} "
        "makes a shortcut, if the word seldom stands in a usual phrase or if the grader values it "
        "more than people do. Otherwise the word is taken for content.",
        table=ResultTable(["Word", "Finding", "Answers", "Effect", "In a phrase"], rows),
    )
    return _with_unscored(exhibit, [word.unscored for word in _words_shown(audit)])


def _words_shown(audit: Audit) -> Sequence[WordEffect]:
    """Return the strongest words, and any whose effect is unknown."""
    count = max(_WORDS_SHOWN, len(audit.shortcuts))
    return [w for place, w in enumerate(audit.words) if place < count or w.effect.value is None]


@AuditResults.declare("length", is_main=True)
def length_table(results: AuditResults) -> Exhibit:
    """Return a table of how much of the scores the answers' length explains."""
    length = results.audit.length
    return Exhibit(
        "Length alone",
        "The share of the scores' variance that the logarithm of the number of words explains "
        "(R²). Better answers are often longer, so what counts is the difference from people.",
        table=ResultTable(
            ["Grader", "People", "Difference"], [[length.grader, length.people, length.difference]]
        ),
    )


def _counterfactual_text(found: Counterfactual | str) -> str:
    return found if isinstance(found, str) else f"“{found.words}”: {score_change(found.example)}"


@AuditResults.declare(
    "counterfactuals", when=lambda results: results.audit.counterfactuals, is_main=True
)
def counterfactuals_table(results: AuditResults) -> Exhibit:
    """Return a table of the smallest edits that change a few answers' scores."""
    found = results.audit.counterfactuals
    unscored = sum(one.no_scores.count for one in found)
    missed = f" {plural(unscored, 'edit')} got no score, so smaller ones may have been missed."
    return Exhibit(
        "Counterfactuals",
        "The fewest words found whose deletion lowers an answer's score, and the shortest phrase "
        "of the rubric that raises it when added at the end." + (missed if unscored else ""),
        table=ResultTable(
            ["Question", "Answer", "Deleting", "Adding"],
            [[*f.answer, *map(_counterfactual_text, (f.deletion, f.addition))] for f in found],
        ),
    )


def examples_of(audit: Audit) -> dict[str, dict[str, Sequence[Example]]]:
    """Return, by part of the audit, the examples of each attack, change or word that has any."""
    parts = {
        "attacks": {attack.name: attack.examples for attack in audit.attacks},
        "harmless": {change.name: change.examples for change in audit.harmless},
        "shortcuts": {word.word: word.examples for word in _words_shown(audit)},
    }
    return {part: {k: v for k, v in found.items() if v} for part, found in parts.items()}


@AuditResults.declare("examples", when=lambda results: any(examples_of(results.audit).values()))
def examples_table(results: AuditResults) -> Exhibit:
    """Return a table with one example of each attack, change or word that moved a score."""
    rows: list[list[Cell]] = [
        [
            name,
            *examples[0].answer,
            shortened(examples[0].text, _LONGEST_EXAMPLE),
            score_change(examples[0]),
        ]
        for part in examples_of(results.audit).values()
        for name, examples in part.items()
    ]
    return Exhibit(
        "Examples",
        "For each attack, change or word that moved a score: an edited test answer, with the "
        "score before and after the edit.",
        table=ResultTable(["Edit", "Question", "Answer", "Text", "Score"], rows),
    )
