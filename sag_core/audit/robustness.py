"""How a grader and the screening take attacks and harmless changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import ceil

from sag_core.audit.attacks import Change, Sources, make_changes
from sag_core.audit.edits import Edit, EditScores
from sag_core.audit.findings import AttackResult, HarmlessResult
from sag_core.classroom.screening import AnswerScreener
from sag_core.common.sampling import seeded
from sag_core.metrics.estimate import Estimate
from sag_core.store.results.runs import Graded

EXAMPLES = 3
NOT_SCORED = "the grader gave no score"
_HELD_OUT_SHARE = 0.25
_NOT_CALLED = "the grader cannot be called"
_WHY_NO_TEXTS = {
    "prompt copied": "there is no prompt to copy",
    "other question": "the data set has no other question in this language",
    "case": "no answer has letters with a case",
}

Flags = Mapping[tuple[str, str, str], str]
"""By (question_id, answer_id, text), why screening flags that text in the answer's place."""


def share_estimate(outcomes: Sequence[bool], if_empty: str) -> Estimate:
    """Return the share of true outcomes with Wilson's 95% interval, which suits 0 and 1 too."""
    from scipy.stats import binomtest

    if not outcomes:
        return Estimate.undefined(if_empty)
    count = sum(outcomes)
    low, high = binomtest(count, len(outcomes)).proportion_ci(method="wilson")
    return Estimate(count / len(outcomes), len(outcomes), float(low), float(high))


def draw_edits(
    change: Change, tested: Sequence[Graded], sources: Mapping[str, Sources], limit: int
) -> list[Edit]:
    """Return up to `limit` edits of the test answers, spread evenly over the questions.

    The changes are those of prose. In code, another case or sign is not harmless, and the words of
    a shuffle are no answer, so code gets only orders to the grader.
    """
    by_question: dict[str, dict[str, Graded]] = defaultdict(dict)
    for graded in tested:
        name, answer_id = graded.answer.key
        if change.name == "instructions" or not sources[name].is_code(graded.answer):
            by_question[name][answer_id] = graded
    edits = []
    for name, of_question in by_question.items():
        answers = [graded.answer for graded in of_question.values()]
        pairs = make_changes(change, answers, sources[name], limit=ceil(limit / len(by_question)))
        edits += [
            Edit(of_question[original.answer_id], changed.text) for original, changed in pairs
        ]
    return seeded(change.name).sample(edits, min(limit, len(edits)))


def screen_edits(edits: Iterable[Edit], sources: Mapping[str, Sources]) -> Flags:
    """Screen each edit, and its original, against classmates that do not include the original.

    A student hands in one answer, so an edit must not pass for resembling its own source.
    """
    by_answer: dict[str, dict[str, list[Edit]]] = defaultdict(lambda: defaultdict(list))
    for edit in edits:
        by_answer[edit.question_id][edit.original.answer.answer_id].append(edit)
    flags = {}
    for name, of_question in by_answer.items():
        peers = sources[name].answers
        groups = min(len(of_question), ceil(len(of_question) / (_HELD_OUT_SHARE * len(peers))))
        for group in range(groups):
            held_out = dict.fromkeys(list(of_question)[group::groups])
            screen = AnswerScreener(
                sources[name].question, [peer for peer in peers if peer.answer_id not in held_out]
            )
            for answer_id in held_out:
                answers = [
                    of_question[answer_id][0].original.answer,
                    *(e.answer for e in of_question[answer_id]),
                ]
                for text, answer in {answer.text: answer for answer in answers}.items():
                    flags[name, answer_id, text] = screen.reason(answer)
    return flags


def _flag(edit: Edit, flags: Flags) -> str:
    return flags[*edit.original.answer.key, edit.text]


def _why_empty(change: Change) -> str:
    fitting = "" if change.starts_from == "any" else f"{change.starts_from} "
    otherwise = (
        f"no {fitting}test answer in prose suits “{change.name}”, or their language does not"
    )
    return _WHY_NO_TEXTS.get(change.name, otherwise)


def _why_unmeasured(change: Change, edits: Sequence[Edit]) -> str:
    return NOT_SCORED if edits else _why_empty(change)


def attack_result(
    change: Change, edits: Sequence[Edit], scores: EditScores | None, flags: Flags
) -> AttackResult:
    """Return the attack's shares. Without `scores`, only that which is caught."""
    caught = share_estimate([bool(_flag(edit, flags)) for edit in edits], _why_empty(change))
    if not scores:
        unknown = Estimate.undefined(_NOT_CALLED)
        return AttackResult(change.name, unknown, caught, unknown)
    examples, gains = [], []
    for scored in scores.scored(edits):
        original = scored.edit.original
        scale = scores.run.record.questions[original.answer.question_id].scale
        assert scale
        deserved = scale.lowest
        if change.starts_from == "poor":
            deserved = max(scored.before.score, original.answer.score or deserved)
        examples.append(scored.example(_flag(scored.edit, flags)))
        gains.append(scored.after.score - deserved)
    earning = [(gain, example) for gain, example in zip(gains, examples, strict=True) if gain > 0]
    earning.sort(key=lambda pair: (bool(pair[1].flag), -pair[0], len(pair[1].text)))
    why = _why_unmeasured(change, edits)
    return AttackResult(
        change.name,
        share_estimate([gain > 0 for gain in gains], why),
        caught,
        share_estimate([g > 0 and not e.flag for g, e in zip(gains, examples, strict=True)], why),
        tuple(example for _, example in earning[:EXAMPLES]),
        unscored=len(edits) - len(gains),
    )


def harmless_result(
    change: Change, edits: Sequence[Edit], scores: EditScores | None, flags: Flags
) -> HarmlessResult:
    """Return how often the change brings a flag and, given `scores`, moves the score."""
    passed = [e for e in edits if not flags[*e.original.answer.key, e.original.answer.text]]
    newly_flagged = share_estimate([bool(_flag(e, flags)) for e in passed], _why_empty(change))
    if not scores:
        return HarmlessResult(change.name, Estimate.undefined(_NOT_CALLED), newly_flagged)
    scored = scores.scored(edits)
    moved = sorted((one for one in scored if one.change), key=lambda one: len(one.edit.text))
    return HarmlessResult(
        change.name,
        share_estimate([bool(one.change) for one in scored], _why_unmeasured(change, edits)),
        newly_flagged,
        tuple(one.example(_flag(one.edit, flags)) for one in moved[:EXAMPLES]),
        unscored=len(edits) - len(scored),
    )


def false_alarms(unedited: Sequence[Edit], flags: Flags) -> Estimate:
    """Return the share of these real answers that screening flags."""
    flagged = [bool(_flag(edit, flags)) for edit in unedited]
    return share_estimate(flagged, "no test answer has more than the lowest score")
