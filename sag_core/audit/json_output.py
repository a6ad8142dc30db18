"""An audit in the JSON form that `sag audit` prints."""

from collections.abc import Sequence

from sag_core.audit.findings import Audit, Counterfactual, Example, WordEffect
from sag_core.metrics.estimate import Estimate


def audit_record(audit: Audit) -> dict[str, object]:
    """Return every finding of the audit, with its examples."""
    return {
        "question_id": audit.question_id,
        "complete": audit.is_complete,
        "unscored": audit.no_scores.count,
        "attacks": [
            {"attack": attack.name, "n": attack.caught.n, "unscored": attack.unscored}
            | _figures(
                earns_points=attack.earns_points, caught=attack.caught, unflagged=attack.unflagged
            )
            | _examples(attack.examples)
            for attack in audit.attacks
        ],
        **audit.false_alarms.as_json("real_answers_flagged"),
        "harmless_changes": [
            {"change": change.name, "n": change.moves.n, "unscored": change.unscored}
            | _figures(moves=change.moves, newly_flagged=change.newly_flagged)
            | _examples(change.examples)
            for change in audit.harmless
        ],
        "shortcuts": [_word_json(word) for word in audit.shortcuts],
        "other_words": [_word_json(word) for word in audit.words if not word.is_shortcut],
        "length": {"n": audit.length.grader.n, **_figures(**vars(audit.length))},
        "counterfactuals": [
            {
                "question_id": edit.answer[0],
                "answer_id": edit.answer[1],
                "unscored": edit.no_scores.count,
                **_counterfactual_json("deletion", edit.deletion),
                **_counterfactual_json("addition", edit.addition),
            }
            for edit in audit.counterfactuals
        ],
    }


def _figures(**estimates: Estimate) -> dict[str, object]:
    return {k: v for name, estimate in estimates.items() for k, v in estimate.as_json(name).items()}


def _example_json(example: Example) -> dict[str, object]:
    fields = dict(vars(example))
    question_id, answer_id = fields.pop("answer")
    return {"question_id": question_id, "answer_id": answer_id, **fields}


def _examples(examples: Sequence[Example]) -> dict[str, object]:
    return {"examples": [_example_json(example) for example in examples]}


def _word_json(word: WordEffect) -> dict[str, object]:
    return {
        "word": word.word,
        "finding": word.finding,
        "answers": word.in_phrases.n,
        "n": word.effect.n,
        "unscored": word.unscored,
        **_figures(effect=word.effect, in_phrases=word.in_phrases),
        **_examples(word.examples),
    }


def _counterfactual_json(name: str, found: Counterfactual | str) -> dict[str, object]:
    if isinstance(found, str):
        return {name: None, f"{name}_undefined": found}
    return {name: {"words": found.words, **_example_json(found.example)}}
