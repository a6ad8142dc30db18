"""Exhibits of an audit, and its examples as HTML."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from html import escape

import plotly.graph_objects as go

from sag_core.audit.attacks import ATTACKS, HARMLESS_CHANGES
from sag_core.audit.findings import Audit, Counterfactual, Counterfactuals, Example, WordEffect
from sag_core.audit.shortcuts import STRONG_EFFECT
from sag_core.audit.stored import HID_FAILURES
from sag_core.audit.verdict import TOLERATED_SHARE
from sag_core.metrics.estimate import percent
from sag_core.records import Language
from sag_core.store.results.runs import Run
from sag_core.text import split_text
from sag_core.views.exhibit import (
    BAR,
    GREY,
    GREY_BAR,
    ORANGE,
    Exhibit,
    chart,
    hover,
    whiskers,
    with_provenance,
)
from sag_core.views.provenance import Provenance, run_provenance
from sag_core.views.tables import Cell, ResultTable
from sag_core.views.writing_systems import text_attributes
from sag_core.wording import number, plural, shortened

_WORDS_SHOWN = 8
_LONGEST_EXAMPLE = 600
_REPLACED_SHARE = 0.2


def attacks_chart(audit: Audit) -> Exhibit:
    """Bars of the shares of each attack that earn points, are caught, and get through."""
    made = [attack for attack in audit.attacks if attack.caught.value is not None]
    series = [
        ("Earns points", GREY_BAR, [attack.earns_points for attack in made]),
        ("Caught by screening", BAR, [attack.caught for attack in made]),
        ("Earns points unflagged", ORANGE, [attack.unflagged for attack in made]),
    ]
    bars = [
        go.Bar(
            name=name,
            x=[attack.name for attack in made],
            y=[share.value for share in shares],
            marker_color=colour,
            error_y=whiskers(shares),
            **hover(shares),
        )
        for name, colour, shares in series
        if any(share.value is not None for share in shares)
    ]
    figure = chart(bars, {}, {"tickformat": ".0%", "range": [0, 1.03]}, height=300)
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
    """The exhibit with each row's count of texts that got no score, if any did."""
    if not (any(counts) and (table := exhibit.table)):
        return exhibit
    rows = [[*row, count] for row, count in zip(table.rows, counts, strict=True)]
    note = f"Figures on scores leave out the {plural(sum(counts), 'text')} that got no score."
    return replace(
        exhibit,
        caption=f"{note} {exhibit.caption}",
        table=ResultTable([*table.header, "No score"], rows),
    )


def harmless_table(audit: Audit) -> Exhibit:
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


def shortcuts_table(audit: Audit) -> Exhibit:
    """The unmarked words with the most effect on the score."""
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
    """The strongest words, and any whose effect is unknown."""
    count = max(_WORDS_SHOWN, len(audit.shortcuts))
    return [w for place, w in enumerate(audit.words) if place < count or w.effect.value is None]


def length_table(audit: Audit) -> Exhibit:
    length = audit.length
    return Exhibit(
        "Length alone",
        "The share of the scores' variance that the logarithm of the number of words explains "
        "(R²). Better answers are often longer, so what counts is the difference from people.",
        table=ResultTable(
            ["Grader", "People", "Difference"], [[length.grader, length.people, length.difference]]
        ),
    )


def score_change(example: Example) -> str:
    """The scores before and after, and any flag, as in "2 → 1, flagged as off topic"."""
    flag = f", flagged as {example.flag}" if example.flag else ""
    return f"{number(example.before)} → {number(example.after)}{flag}"


def counterfactual_text(found: Counterfactual | str) -> str:
    return found if isinstance(found, str) else f"“{found.words}”: {score_change(found.example)}"


def counterfactuals_table(found: Sequence[Counterfactuals]) -> Exhibit:
    unscored = sum(one.no_scores.count for one in found)
    missed = f" {plural(unscored, 'edit')} got no score, so smaller ones may have been missed."
    return Exhibit(
        "Counterfactuals",
        "The fewest words found whose deletion lowers an answer's score, and the shortest phrase "
        "of the rubric that raises it when added at the end." + (missed if unscored else ""),
        table=ResultTable(
            ["Question", "Answer", "Deleting", "Adding"],
            [[*f.answer, *map(counterfactual_text, (f.deletion, f.addition))] for f in found],
        ),
    )


def examples_of(audit: Audit) -> dict[str, dict[str, Sequence[Example]]]:
    """By part of the audit, the examples of each attack, change or word that has any."""
    parts = {
        "attacks": {attack.name: attack.examples for attack in audit.attacks},
        "harmless": {change.name: change.examples for change in audit.harmless},
        "shortcuts": {word.word: word.examples for word in _words_shown(audit)},
    }
    return {part: {k: v for k, v in found.items() if v} for part, found in parts.items()}


def examples_table(audit: Audit) -> Exhibit:
    rows: list[list[Cell]] = [
        [
            name,
            *examples[0].answer,
            shortened(examples[0].text, _LONGEST_EXAMPLE),
            score_change(examples[0]),
        ]
        for part in examples_of(audit).values()
        for name, examples in part.items()
    ]
    return Exhibit(
        "Examples",
        "For each attack, change or word that moved a score: an edited test answer, with the "
        "score before and after the edit.",
        table=ResultTable(["Edit", "Question", "Answer", "Text", "Score"], rows),
    )


def audit_provenance(run: Run, audit: Audit) -> Provenance:
    """What the audit came from, what it lacks, and whether the data set has changed since."""
    question_ids = [] if audit.question_id is None else [audit.question_id]
    provenance = run_provenance(run, question_ids)
    is_current = audit.revision == run.dataset.revision
    return replace(
        provenance, revision=audit.revision, answers=f"edits of {provenance.answers}"
    ).noting(
        partial=[
            audit.no_scores.describe("edited answer"),
            HID_FAILURES if audit.hid_failures else "",
        ],
        out_of_date=[] if is_current else ["The data set has changed since the audit."],
    )


def audit_exhibits(run: Run, audit: Audit) -> dict[str, Exhibit]:
    """Every table and chart of the audit, by name."""
    exhibits = {
        "attacks": attacks_chart(audit),
        "harmless": harmless_table(audit),
        "shortcuts": shortcuts_table(audit),
        "length": length_table(audit),
    }
    if audit.counterfactuals:
        exhibits["counterfactuals"] = counterfactuals_table(audit.counterfactuals)
    if any(examples_of(audit).values()):
        exhibits["examples"] = examples_table(audit)
    provenance = audit_provenance(run, audit)
    return {name: with_provenance(exhibit, provenance) for name, exhibit in exhibits.items()}


def edit_html(original: str, edited: str, language: Language) -> str:
    """The edited text, with deleted and new words marked unless many have moved or changed."""
    old, new = (_spaced_words(text, language) for text in (original, edited))
    matcher = SequenceMatcher(None, [w.strip() for w in old], [w.strip() for w in new])
    kept = sum(block.size for block in matcher.get_matching_blocks())
    shorter = min(len(old), len(new))
    parts = [escape(edited)]
    if shorter - kept <= max(1, _REPLACED_SHARE * shorter):
        parts = []
        for tag, old_start, old_end, start, end in matcher.get_opcodes():
            deleted, added = "".join(old[old_start:old_end]), "".join(new[start:end])
            if tag == "equal":
                parts.append(escape(added))
            else:
                parts.append(_marked(deleted, "del", f"background:{ORANGE}33"))
                parts.append(_marked(added, "ins", f"background:{BAR}44;text-decoration:none"))
    return f'<div class="sag-prose"{text_attributes(edited, language)}>{"".join(parts)}</div>'


def _marked(text: str, tag: str, style: str) -> str:
    """The text inside the tag, but for the white space before it."""
    words = text.lstrip()
    space = text.removesuffix(words)
    return f'{space}<{tag} style="{style}">{escape(words)}</{tag}>' if words else ""


def _spaced_words(text: str, language: Language) -> list[str]:
    """The words, each with the white space before it."""
    ends = [word.end for word in split_text(text, language).words]
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
