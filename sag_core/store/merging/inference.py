"""What an import works out for a question: its scale, language and split."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from sag_core.common import limits
from sag_core.common.sampling import stratified_order
from sag_core.errors import SagError
from sag_core.records import Answer, Question, Scale, Split
from sag_core.store.merging.languages import detected_language
from sag_core.text.normalize import fold
from sag_core.wording import number

SPLIT_FROM = 300
"""The number of graded answers from which a split is drawn. Fewer are cross-validated."""
MOST_LEVELS = 1001


def infer_question(question: Question, answers: Sequence[Answer]) -> tuple[Question, list[Answer]]:
    """Return the question with its scale and language, and its answers with their splits."""
    limits.check(len(question.question_id), limits.ID_LENGTH, "its id has {} characters")
    limits.check(len(question.rubric.rows), limits.KEYPHRASES, "it has {} keyphrases")
    answers = _with_items_spelt_alike(question, answers)
    scale = _scale(question, answers)
    answers = [_with_median(answer, scale) for answer in answers] if scale else answers
    graded = [answer for answer in answers if answer.score is not None]
    is_drawn = question.split_is_drawn or (
        len(graded) >= SPLIT_FROM and not any(answer.split for answer in answers)
    )
    inferred = replace(
        question,
        scale=scale,
        language=question.stated_language or detected_language(question, answers),
        split_is_drawn=is_drawn,
    )
    _check_criteria(inferred)
    unsplit = [answer for answer in graded if is_drawn and not answer.split]
    drawn = {a.key: a for a in _draw_split(unsplit, already=len(graded) - len(unsplit))}
    return inferred, [drawn.get(answer.key, answer) for answer in answers]


def _check_criteria(question: Question) -> None:
    """Raise SagError if a `criteria:LEVEL` describes a score that no answer can get."""
    levels = question.scale.levels if question.scale else ()
    for level in filter(None, question.criteria_columns):
        if question.score_named(level) not in levels:
            scale = f"on its scale ({question.scale})" if question.scale else "a score"
            raise SagError(
                f"it has criteria for “{level[:40]}”, which is not {scale}. Correct the scale, or "
                "remove those criteria."
            )


def _with_items_spelt_alike(question: Question, answers: Sequence[Answer]) -> list[Answer]:
    """Return the answers with one spelling of each item: the rubric's, or else the first used."""
    spelling: dict[str, str] = {}
    for item in (*question.rubric.items, *(item for a in answers for item in a.item_scores)):
        spelling.setdefault(fold(item), item)
    return [
        replace(answer, item_scores={spelling[fold(i)]: s for i, s in answer.item_scores.items()})
        if answer.item_scores
        else answer
        for answer in answers
    ]


def _with_median(answer: Answer, scale: Scale) -> Answer:
    """Return the answer with its raters' median as its score, unless it has been given one.

    A median between two levels becomes the lower one, since a grader can give only levels.
    """
    follows_raters = answer.score_is_median and not answer.is_reviewed
    if not (follows_raters or (answer.score is None and answer.rater_scores)):
        return answer
    if not answer.rater_scores:
        return replace(answer, score=None, score_is_median=False)
    middle = round(median(answer.rater_scores.values()), 9)
    score = max(
        (level for level in scale.levels if round(level, 9) <= middle), default=scale.lowest
    )
    return replace(answer, score=score, score_is_median=True, is_reviewed=False)


def _draw_split(answers: Sequence[Answer], already: int) -> list[Answer]:
    """Return the answers split 8:1:1 into train, dev and test.

    It counts on from the `already` split answers, so that small imports keep the ratio.
    """
    train: list[Split] = ["train"] * 8
    places: list[Split] = ["test", "dev", *train]
    shares = sorted((places[(already + n) % 10] for n in range(len(answers))), key=places.index)
    return [
        replace(answer, split=split)
        for answer, split in zip(stratified_order(answers, "split"), shares, strict=True)
    ]


def _scale(question: Question, answers: Sequence[Answer]) -> Scale | None:
    """Return the stated scale, or one with 0 and all scores. A stored inferred one only grows."""
    if question.levels:
        limits.check(len(question.levels), MOST_LEVELS, "it has {} levels")
        return Scale(question.levels)
    lowest, highest = question.min_score, question.max_score
    scores = {score for answer in answers for score in answer.given_scores.values()}
    if highest is not None:
        return _integers(0.0 if lowest is None else lowest, highest)
    scores.update(score for score, _ in question.level_criteria)
    if question.scale:
        scores.update(question.scale.levels)
    if not scores:
        return None
    if lowest is not None:
        scores = {lowest, *(score for score in scores if score > lowest)}
    elif not question.scale and min(scores) > 0:
        scores.add(0.0)  # what a blank answer gets, though nobody has got it yet
    if all(float(score).is_integer() for score in scores):
        return _integers(min(scores), max(scores))
    limits.check(len(scores), MOST_LEVELS, "it has {} different scores")
    return Scale(tuple(sorted(scores)))


def _integers(lowest: float, highest: float) -> Scale:
    bounds = f"its scale runs from {number(lowest)} to {number(highest)}"
    if lowest > highest:
        raise SagError(f"{bounds}; min_score must not be above max_score.")
    if not (float(lowest).is_integer() and float(highest).is_integer()):
        raise SagError(f"{bounds}; list a fractional scale under levels, such as 0 0.5 1.")
    if highest - lowest >= MOST_LEVELS:
        raise SagError(f"{bounds}, over {MOST_LEVELS:,} levels. Is a score mistyped?")
    return Scale(tuple(map(float, range(int(lowest), int(highest) + 1))))
