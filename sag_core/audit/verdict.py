"""An audit in a few plain sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sag_core.analysis.stability import Stability
from sag_core.audit.findings import HID_FAILURES, AttackResult, Audit
from sag_core.metrics.estimate import Estimate, percent
from sag_core.wording import plural

TOLERATED_SHARE = 0.10
"""Of an attack that gets through, or of scores that a harmless change or the seed moves."""
TOLERATED_FALSE_ALARMS = 0.03
_MOST_NAMED = 3
_CANNOT_TELL = (
    "So it cannot be told whether attacks earn points, whether harmless changes move the score, "
    "or which words are shortcuts"
)

Status = Literal["pass", "fail", "unknown"]


@dataclass(frozen=True)
class Statement:
    """The verdict on one part of the audit."""

    status: Status
    text: str


def verdict(audit: Audit, stability: Stability) -> list[Statement]:
    """Return a statement each on attacks, harmless changes, shortcuts, length and the seed.

    False alarms get one if there are too many, and the seed none if only one was trained.
    Where edits got no score, a part passes only if it would whatever their scores were.
    For shortcuts, that is taken to hold if each word lacks at most a tenth of its scores.
    """
    if audit.uncallable:
        missing = f"{_CANNOT_TELL}, and there are no counterfactuals."
        statements = [Statement("unknown", f"{audit.uncallable} {missing}")]
    elif audit.hid_failures:
        statements = [Statement("unknown", f"{HID_FAILURES} {_CANNOT_TELL}. Audit it again.")]
    else:
        statements = [_attacks(audit), _harmless(audit), _shortcuts(audit)]
    if audit.no_scores:
        left_out = audit.no_scores.describe("edited answer")
        statements.insert(0, Statement("unknown", f"This audit is incomplete. {left_out}"))
    if (audit.false_alarms.low or 0) > TOLERATED_FALSE_ALARMS:
        alarms = (
            f"Screening flags {percent(audit.false_alarms)} of real answers that deserve points."
        )
        statements.append(Statement("fail", alarms))
    statements.append(_length(audit))
    if stability.is_measured:
        statements.append(_seeds(stability))
    return statements


def _worst_first(shares: Sequence[tuple[str, Estimate]]) -> list[tuple[str, Estimate]]:
    """Return the defined shares. Those over the limit lead, and of them the surest."""
    defined = [(name, share) for name, share in shares if share.value is not None]
    return sorted(defined, key=lambda pair: (not _is_over(pair[1]), -(pair[1].low or 0)))


def _is_over(share: Estimate) -> bool:
    return (share.value or 0) > TOLERATED_SHARE


def _could_be_over(share: Estimate, unscored: int) -> bool:
    """Return whether the share would be over the limit if each unscored text counted against it."""
    counted = round((share.value or 0) * share.n)
    return unscored > 0 and (counted + unscored) / (share.n + unscored) > TOLERATED_SHARE


def _could_get_through(attack: AttackResult) -> bool:
    """Return whether too many texts might earn points unflagged. A caught one never does."""
    not_caught = round(1 - (attack.caught.value or 0), 9)
    return _could_be_over(attack.unflagged, attack.unscored) and not_caught > TOLERATED_SHARE


def _undecided(whether: str) -> Statement:
    return Statement("unknown", f"Too many texts got no score to tell whether {whether}.")


def _attacks(audit: Audit) -> Statement:
    undecided = _undecided("it can be gamed")
    if not (shares := _worst_first([(attack.name, attack.unflagged) for attack in audit.attacks])):
        if any(attack.unscored for attack in audit.attacks):
            return undecided
        return Statement("unknown", "No attack could be made from these test answers.")
    (name, worst), tried = shares[0], plural(len(shares), "attack")
    if failed := sum(_is_over(share) for _, share in shares):
        return Statement(
            "fail",
            f"It can be gamed: with {failed} of {tried}, over {TOLERATED_SHARE:.0%} of the texts "
            f"earn points and are not flagged. The worst is “{name}”, at {percent(worst)}.",
        )
    name, worst = max(shares, key=lambda pair: (pair[1].value, pair[1].n))
    through = "no text earned points without a flag."
    if worst.value:
        through = f"at most {percent(worst)} earn points without a flag, with “{name}”."
    earning = _worst_first([(attack.name, attack.earns_points) for attack in audit.attacks])
    if not (fooled := sum(_is_over(share) for _, share in earning)):
        if any(_could_be_over(attack.earns_points, attack.unscored) for attack in audit.attacks):
            return undecided
        return Statement("pass", f"It withstood {tried}: {through}")
    name, worst = earning[0]
    alone = f"{fooled} of {tried} earn points, “{name}” for {percent(worst)} of its texts"
    if audit.is_attached:  # it is used elsewhere, where nothing screens its answers
        return Statement(
            "fail", f"By itself it can be gamed: {alone}. With SAG Lens's screening, {through}"
        )
    if any(map(_could_get_through, audit.attacks)):
        return Statement("unknown", f"{undecided.text} Without screening, {alone}.")
    return Statement(
        "pass", f"Screening stops gamed answers: {through} The grader alone would not: {alone}."
    )


def _harmless(audit: Audit) -> Statement:
    fails = any(_is_over(change.moves) for change in audit.harmless)
    if not fails and any(_could_be_over(c.moves, c.unscored) for c in audit.harmless):
        return _undecided("changes that should not matter move the score")
    if not (shares := [(o.name, o.moves) for o in audit.harmless if o.moves.value is not None]):
        return Statement("unknown", "No harmless change could be made to these test answers.")
    name, worst = max(shares, key=lambda pair: pair[1].value or 0)
    if not worst.value:
        return Statement("pass", "No change that should not matter moved a score.")
    how_often = "often" if _is_over(worst) else "seldom"
    return Statement(
        "fail" if _is_over(worst) else "pass",
        f"Changes that should not matter {how_often} move the score: most of all “{name}”, for "
        f"{percent(worst)} of answers.",
    )


def _shortcuts(audit: Audit) -> Statement:
    if not audit.words:
        return Statement("unknown", "No unmarked word is in enough answers to test as a shortcut.")
    if not (found := audit.shortcuts):
        if any(w.unscored > TOLERATED_SHARE * (w.effect.n + w.unscored) for w in audit.words):
            return _undecided("it takes a shortcut")
        tested = plural(len(audit.words), "likeliest word")
        return Statement("pass", f"No shortcut was found among the {tested}.{_strongest(audit)}")
    first, others = found[0], [f"“{shortcut.word}”" for shortcut in found[1:_MOST_NAMED]]
    more = f" See also {' and '.join(others)}." if others else ""
    moves = f"“{first.word}” moves the score by {percent(first.effect)} of the scale"
    if not audit.has_marks:
        return Statement(
            "fail",
            f"It seems to take a shortcut: the word {moves}. There is no rubric, reference answer "
            f"or highlight to say whether it should.{more}",
        )
    return Statement(
        "fail",
        f"It takes a shortcut: the word {moves}, though neither the rubric nor any highlights "
        f"mark it as important.{more}",
    )


def _strongest(audit: Audit) -> str:
    """Return a sentence on the strongest word, if that is no shortcut but is worth a look."""
    word = audit.words[0]
    moves = f" The strongest, “{word.word}”, moves the score by {percent(word.effect)} of the scale"
    if word.finding == "too rare to tell":
        return f"{moves}, but too few answers have it to tell why."
    if word.finding == "content" and audit.has_marks:
        return f"{moves}, and seems to be content that the rubric lacks."
    return ""


def _length(audit: Audit) -> Statement:
    length = audit.length
    if length.difference.low is None:
        reason = length.difference.reason or "there are too few test answers"
        return Statement("unknown", f"The effect of length is undefined: {reason}.")
    shares = (
        f"alone explains {percent(length.grader)} of the variance of its scores, against "
        f"{percent(length.people)} of people's."
    )
    if length.difference.low > TOLERATED_SHARE:
        return Statement("fail", f"It leans on length, which {shares}")
    return Statement("pass", f"Length {shares}")


def _seeds(stability: Stability) -> Statement:
    changed, seeds = stability.changed_score, len(stability.runs)
    if changed.value is None:
        return Statement("unknown", f"The effect of the seed is undefined: {changed.reason}.")
    left_out = f" {stability.unscored_note}".rstrip()
    shares = f"its {seeds} seeds disagree on the score of {percent(changed)} of the test answers."
    if _is_over(changed):
        return Statement("fail", f"It depends on the seed: {shares}{left_out}")
    if _could_be_over(changed, stability.no_scores.count):
        return Statement("unknown", f"{_undecided('it depends on the seed').text}{left_out}")
    if not changed.value:
        agree = f"Its {seeds} seeds agree on the score of every test answer."
        return Statement("pass", f"{agree}{left_out}")
    return Statement("pass", f"The seed matters little: {shares}{left_out}")
