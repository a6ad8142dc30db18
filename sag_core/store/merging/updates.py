"""A stored record updated from a file's row. An empty cell clears a value only on request."""

from collections.abc import Mapping
from dataclasses import replace

from sag_core.formats import Entry
from sag_core.formats.bundle import EXPORTED_SCORE, placeholder_column
from sag_core.formats.tables.answers import ITEM_PREFIX
from sag_core.formats.tables.questions import COLUMNS as QUESTION_COLUMNS
from sag_core.records import RATER_PREFIX, Annotation, Answer, Question
from sag_core.rubric.syntax import escape

_QUESTION_FIELDS = {name: name for name in (*QUESTION_COLUMNS, "matcher", "threshold")} | {
    "language": "stated_language"
}
_MOST_OF_A_TEXT = 0.7


def takes_score(old: Answer, entry: Entry[Answer], clear: bool = False) -> bool:
    """Return whether the row's score replaces the stored one.

    The file that was uploaded to be graded must not undo the grading when it comes again.
    """
    if entry.given.isdisjoint({"score", EXPORTED_SCORE}):
        return False
    if entry.record.score is None:
        return (clear or placeholder_column(old.score) in entry.given) and not old.is_reviewed
    if not old.is_reviewed:
        return True
    return "score" in entry.given and entry.record.score != old.corrected_score


def updated_answer(old: Answer, entry: Entry[Answer], clear: bool) -> Answer:
    """Return the stored answer with the row's values. With `clear`, empty cells count too."""
    new = entry.record
    cleared = entry.given if clear else frozenset()
    if placeholder_column(old.score2) in entry.given:
        cleared |= entry.given & {"score2"}

    def kept(scores: Mapping[str, float], prefix: str) -> dict[str, float]:
        return {
            name: score
            for name, score in scores.items()
            if prefix + name not in cleared
            and not {prefix + name, placeholder_column(score)} <= entry.given
        }

    is_taken = takes_score(old, entry, clear)
    score = new.score if is_taken else old.score
    items = kept(old.item_scores, ITEM_PREFIX) | dict(new.item_scores)
    if old.ticks and old.corrected_score is not None and not is_taken:
        items = dict(old.item_scores)
    is_reviewed = old.is_reviewed and score == old.score
    # Releases stored a rater's column as one of the user's own.
    raters = {column for column in entry.given if column.startswith(RATER_PREFIX)}
    extra = {title: cell for title, cell in old.extra.items() if title not in raters}
    return replace(
        old,
        score=score,
        is_reviewed=is_reviewed,
        corrected_score=old.corrected_score if is_reviewed else None,
        is_marked_along=is_reviewed and old.is_marked_along,
        score_is_median=old.score_is_median and not is_taken,
        score2=old.score2 if new.score2 is None and "score2" not in cleared else new.score2,
        split=new.split or old.split,
        item_scores=items,
        rater_scores=kept(old.rater_scores, RATER_PREFIX) | dict(new.rater_scores),
        ticks=old.ticks if (score, items) == (old.score, old.item_scores) else (),
        extra=_updated_columns(extra, new.extra, clear),
    )


def updated_question(old: Question, entry: Entry[Question], clear: bool) -> Question:
    new = entry.record
    given = {
        field: getattr(new, field)
        for column, field in _QUESTION_FIELDS.items()
        if column in entry.given
    }
    filled = {field: value for field, value in given.items() if not _is_empty(value)}
    values = given if clear else filled
    if _states_another_scale(old, new):
        # Stored levels would outrank a new maximum, and a stored maximum contradict new levels.
        replaced = ("min_score", "max_score") if new.levels else ("levels",)
        values = values | {field: given[field] for field in replaced if field in given}
    question = replace(old, **values, extra=_updated_columns(old.extra, new.extra, clear))
    if _stated_scale(question) != _stated_scale(old):
        return replace(question, scale=None)
    return question


def outlives_model_answer(old: Question, new: Question) -> bool:
    """Return whether the rubric is the old model answer in pieces, and the new one lacks some."""
    then, now = (" ".join(question.reference.split()) for question in (old, new))
    pieces = {r.item for r in old.rubric.rows if r.keyphrase == escape(r.item) and r.item in then}
    is_split = sum(map(len, pieces)) > _MOST_OF_A_TEXT * len(then)
    return is_split and not all(piece in now for piece in pieces)


def updated_annotation(old: Annotation, entry: Entry[Annotation], clear: bool) -> Annotation:
    new = entry.record
    return new if clear or new.score is not None else replace(new, score=old.score)


def _stated_scale(question: Question) -> tuple[object, ...]:
    return question.min_score, question.max_score, question.levels


def _states_another_scale(old: Question, new: Question) -> bool:
    if not old.scale:
        return False
    lowest, highest = new.min_score, new.max_score
    if new.levels:
        lowest, highest = new.levels[0], new.levels[-1]
    return lowest not in (None, old.scale.lowest) or highest not in (None, old.scale.highest)


def _is_empty(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, ())


def _updated_columns(old: Mapping[str, str], new: Mapping[str, str], clear: bool) -> dict[str, str]:
    taken = {t: cell for t, cell in new.items() if clear or cell.strip() or t not in old}
    return {**old, **taken}
