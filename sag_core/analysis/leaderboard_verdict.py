"""A leaderboard in words: which graders cannot be told from the best, and which from a person."""

from collections.abc import Mapping, Sequence

from sag_core.analysis.leaderboard import Leaderboard, Outcome, Standing, outcome_of
from sag_core.analysis.scores import FEW_TEST_ANSWERS
from sag_core.common.grouping import grouped
from sag_core.wording import plural

_NOTABLE_GAP = 0.05
_FEW_NAMES, _MOST_NAMES = 5, 10
_SINGULAR, _PLURAL = {"s": "s", "be": "is"}, {"s": "", "be": "are"}
_AGAINST_THE_BEST: dict[Outcome, str] = {
    "above": "did better on the answers that both scored",
    "unclear": "cannot be told from it",
    "below": "{be} worse",
    "undefined": "cannot be compared with it",
}
_AGAINST_A_PERSON: dict[Outcome, str] = {
    "above": "agree{s} with a rater better than another rater does",
    "unclear": "cannot be told from a person",
    "below": "fall{s} short of a person",
    "undefined": "cannot be compared with the raters",
}


def verdict_of(board: Leaderboard) -> list[str]:
    """Return the verdict: a sentence on the best grader, and then a paragraph for each point."""
    best = board.standings[0]
    if (value := best.qwk(board.by).value) is None:
        return ["No grader has a defined QWK, as there are no scores or all are the same."]
    if len(board.standings) == 1:
        first = f"“{best.name}” has a {board.measure} of {value:.3f}."
    else:
        first = f"“{best.name}” has the highest {board.measure}, {value:.3f}."
    paragraphs = [_against_the_best(board), _against_people(board), _doubts(board)]
    return [first, *(" ".join(sentences) for sentences in paragraphs if sentences)]


def _against_the_best(board: Leaderboard) -> list[str]:
    outcomes = grouped(board.standings[1:], lambda standing: outcome_of(standing.minus_best))
    return _sentences(outcomes, _AGAINST_THE_BEST, "The other {}")


def _against_people(board: Leaderboard) -> list[str]:
    if (raters := board.raters_qwk(board.by)).value is None:
        return [f"No grader can be held against a person: {raters.reason}."]
    outcomes = grouped(board.standings, lambda standing: outcome_of(standing.minus_raters))
    rest = "The other {}" if len(outcomes) > 1 else "The {} graders"
    sentences = _sentences(outcomes, _AGAINST_A_PERSON, rest)
    # A wide interval cannot tell a poor grader from a person either, so its reach is stated.
    gap = -min((one.minus_raters.low or 0.0 for one in outcomes.get("unclear", ())), default=0.0)
    if gap >= _NOTABLE_GAP:
        sentences.append(f"On these answers, a gap of up to {gap:.2f} could go unseen.")
    return [f"The raters agree with each other at {raters.value:.3f}.", *sentences]


def _sentences(
    outcomes: Mapping[Outcome, Sequence[Standing]], wording: Mapping[Outcome, str], rest: str
) -> list[str]:
    """Return a sentence for each outcome. A large group comes last, as `rest` with its count."""
    groups = {outcome: outcomes[outcome] for outcome in wording if outcome in outcomes}
    subjects = {outcome: _names(group) for outcome, group in groups.items()}
    if max(map(len, groups.values()), default=0) > _FEW_NAMES:
        largest = max(groups, key=lambda outcome: len(groups[outcome]))
        del subjects[largest]
        subjects[largest] = rest.format(len(groups[largest]))
    return [
        f"{subject} {wording[outcome].format(**(_PLURAL if groups[outcome][1:] else _SINGULAR))}."
        for outcome, subject in subjects.items()
    ]


def _doubts(board: Leaderboard) -> list[str]:
    best, count, sentences = board.standings[0], len(board.common.answers), []
    if best.unscored:
        sentences.append(
            f"“{best.name}” gave no score to {best.unscored:,} of the {count:,} answers, which its "
            "figures leave out."
        )
    if count < FEW_TEST_ANSWERS:
        sentences.append(f"All this rests on {plural(count, 'answer')}, too few to choose by.")
    return sentences


def _names(standings: Sequence[Standing]) -> str:
    """Return the graders' names as the subject of a sentence."""
    names = [f"“{standing.name}”" for standing in standings]
    if len(names) > _MOST_NAMES + 1:
        names[_MOST_NAMES:] = [f"{len(names) - _MOST_NAMES} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
