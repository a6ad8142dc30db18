"""Drafting an answer's feedback from its findings: only what is sure and fits its score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rapidfuzz import fuzz

from sag_core.classroom.hand_back.quoting import is_phrase, quoted_words, share_of_words
from sag_core.graders.reference.ideas import (
    Idea,
    ideas_of,
    model_answers,
    points_for_full_marks,
    target_answers,
    total_points,
)
from sag_core.graders.reference.splitting import Choice, without_marking_notes
from sag_core.graders.reference.splitting.phrases import phrases_of
from sag_core.records import Finding, Question
from sag_core.rubric import score_from_points
from sag_core.store.grading.feedback import FeedbackLine
from sag_core.text.code import is_answered_in_code
from sag_core.wording import shortened

_SURELY_STATED, _SURELY_ABSENT, _SURELY_DENIED = 0.85, 0.2, 0.8
_BEYOND_DOUBT, _STATED_BY_WORDS, _ABSENT_BY_WORDS = 0.9, 0.4, 0.25
"""A score makes ideas likely that the answer never touches, so its words have to agree."""
_MANY = 0.4
"""An answer with this share of an idea's words is not told that it lacks the idea."""
_NEARLY_ALL = 0.8
"""With fewer of its words, an answer may state only a part of a model answer's sentence."""
_ROUNDING = 0.02


@dataclass(frozen=True)
class Draft:
    """The lines that can be said of an answer, and those that only the teacher can decide."""

    lines: tuple[FeedbackLine, ...] = ()
    undecided: tuple[FeedbackLine, ...] = ()
    """The other ideas, each as it is more likely to be: credited or missing."""
    explains_score: bool = False
    """Whether the lines name what all of the lost marks were for."""


@dataclass(frozen=True)
class _Judged:
    """An idea, what was found of it in one answer, and whether that is beyond doubt."""

    idea: Idea
    finding: Finding
    is_sure: bool
    words: str
    may_be_partial: bool
    """Whether the idea's wording may claim more than the answer says."""

    @property
    def is_found(self) -> bool:
        return self.finding.status == "found"

    @property
    def earned(self) -> float:
        return self.finding.earned


def draft_feedback(
    question: Question,
    text: str,
    score: float,
    findings: Sequence[Finding],
) -> Draft:
    """Return the feedback for an answer with this text and final score.

    `findings` has one entry for each of the question's ideas, or none while the answer is unread.
    """
    ideas, scale = ideas_of(question), question.scale
    if not scale:
        return Draft()
    is_full = score >= scale.highest
    if not findings:
        unread = (FeedbackLine(idea_text(idea), False, sources=sources_of(idea)) for idea in ideas)
        wanted = (line for line, idea in zip(unread, ideas, strict=True) if idea.points > 0)
        return Draft((), () if is_full else tuple(wanted), is_full)

    judged = _judge(question, text, findings)
    if question.rubric and score == scale.lowest == 0:
        # That score says for itself that no item of the rubric earned its points.
        judged = [replace(one, is_sure=one.is_sure or not one.is_found) for one in judged]
    wanted_ideas = [one for one in judged if one.idea.points > 0]
    mistakes = [one for one in judged if one.idea.points < 0 and one.is_found and one.is_sure]
    mistakes = [] if is_full else mistakes
    cost = -sum(one.earned for one in mistakes)
    # Points that a mistake took away were earned all the same.
    least, most = (points + cost for points in _points_for(question, score))
    credited = _credited(wanted_ideas, most)
    if is_full:
        # A few stray quotations would read as if they alone had earned the marks.
        is_whole = _worth(credited) >= points_for_full_marks(question) - _ROUNDING
        shown = (_line(one) for one in credited if is_whole or not one.may_be_partial)
        return Draft(tuple(shown), (), True)

    are_ticks = all(finding.confidence == 1 for finding in findings)
    missing = _missing(wanted_ideas, 0.0 if are_ticks else least)
    if not (are_ticks or question.rubric):
        missing = _understandable(missing, wanted_ideas, question)
    lines = [_line(one) for one in (*credited, *mistakes)]
    lines += _missing_lines(missing, wanted_ideas)
    others = [one for one in wanted_ideas if one not in credited and one not in missing]
    others = [one for one in others if not _is_complete(one.idea.choice, credited)]
    # An idea that was found in a wording that earns less is credited, and also lacks the rest.
    partial = [one for one in credited if one.earned < one.idea.points - _ROUNDING]
    lines += [FeedbackLine(idea_text(p.idea), False, sources=sources_of(p.idea)) for p in partial]
    return Draft(
        tuple(lines),
        tuple(_line(one) for one in others),
        bool(missing or mistakes or partial) and _at_best([*credited, *others]) <= most + _ROUNDING,
    )


def idea_text(idea: Idea, earned: float | None = None) -> str:
    """Return the idea as students read it. With `earned`, in its wording that earns just that."""
    text = idea.text
    if earned is not None and earned != idea.points:
        text = next((w.text for w in idea.wordings if w.points == earned), text)
    item = idea.item
    is_label = len(item) < 2 or item.lstrip("KkEeIi").isdigit() or set(item) & set("(|\\（｜")
    if is_label or item in text:
        return text
    return item if text.casefold() in item.casefold() else f"{item}: {text}"


def refers_back(text: str, question: Question) -> bool:
    """Return whether a sentence of the model answer needs the one before it, as "This is" does."""
    return bool(phrases_of(question.language).refers_back.match(text))


def sources_of(idea: Idea) -> tuple[str, ...]:
    """Return the teacher's text that the idea is made from, by which a line knows it has gone."""
    row = idea.wordings[0].row
    return (row.keyphrase if row and idea.text != idea.item else idea.text,)


def closest_model_answer(question: Question, text: str) -> str:
    """Return the model answer for the student to compare with, without notes for the marker."""
    closest = max(model_answers(question), key=lambda one: _likeness(one, text), default="")
    return without_marking_notes(closest, question.language)


def _likeness(model_answer: str, text: str) -> float:
    return fuzz.token_set_ratio(model_answer.casefold(), text.casefold())


def _judge(question: Question, text: str, findings: Sequence[Finding]) -> list[_Judged]:
    """Return each idea with its finding. The teacher's ticks are always sure."""
    language, is_judged, judged = question.language, _can_be_judged(question, text), []
    for idea, finding in zip(ideas_of(question), findings, strict=True):
        shared, is_ticked = share_of_words(idea, text, language), finding.confidence == 1
        words = quoted_words(idea, finding, text, language)
        is_sentence = not question.rubric and not is_phrase(idea.text)
        may_be_partial = is_sentence and not is_ticked and shared < _NEARLY_ALL
        has_nothing_to_show = finding.status == "found" and may_be_partial and not words
        is_likely = is_judged and _is_sure(finding, shared) and not has_nothing_to_show
        judged.append(_Judged(idea, finding, is_likely or is_ticked, words, may_be_partial))
    return judged


def _can_be_judged(question: Question, text: str) -> bool:
    """Return whether findings tell anything. Not for code, nor for another way to full marks."""
    if question.rubric:
        return True
    first, *further = target_answers(question)
    is_other_way = any(_likeness(other, text) > _likeness(first, text) for other in further)
    return not (is_answered_in_code(question) or (is_other_way and len(ideas_of(question)) > 1))


def _is_sure(finding: Finding, shared: float) -> bool:
    """Return whether a student can be told the finding. They used `shared` of the idea's words."""
    by_words = finding.strength if finding.by_words is None else finding.by_words
    if finding.status == "found":
        has_words = by_words >= _BEYOND_DOUBT or (by_words >= _STATED_BY_WORDS and shared >= _MANY)
        return finding.strength >= _SURELY_STATED and has_words
    is_absent = finding.strength <= _SURELY_ABSENT and by_words <= _ABSENT_BY_WORDS
    return _is_denied(finding) or (is_absent and shared < _MANY)


def _is_denied(finding: Finding) -> bool:
    return finding.status == "contradicted" and (finding.confidence or 0) >= _SURELY_DENIED


def _points_for(question: Question, score: float) -> tuple[float, float]:
    """Return the fewest and the most points that come to the score."""
    assert question.scale
    scale, full = question.scale, points_for_full_marks(question)
    if score >= scale.highest:
        return full, float("inf")
    no_marks = max(scale.lowest, 0.0)
    if score <= no_marks:
        return score - no_marks, score - no_marks
    if question.points_to_score:
        steps = [0.0, *(points for points, _ in question.points_to_score)]
        reached = [points for points in steps if score_from_points(question, points) <= score]
        higher = [points for points in steps if points not in reached]
        return max(reached, default=0.0), min(higher, default=full) - 2 * _ROUNDING
    per_mark = full / (scale.highest - no_marks)
    above = min(level for level in scale.levels if level > score)
    below = max((level for level in scale.levels if level < score), default=score)
    points = (score - no_marks) * per_mark
    return points - (score - below) * per_mark / 2, points + (above - score) * per_mark / 2


def _worth(judged: Sequence[_Judged]) -> float:
    return total_points([one.idea for one in judged], [one.earned for one in judged])


def _at_best(judged: Sequence[_Judged]) -> float:
    """Return what the ideas earn if all are stated, each in the wording that was found, if any."""
    points = [one.earned or one.idea.points for one in judged]
    return total_points([one.idea for one in judged], points)


def _credited(judged: Sequence[_Judged], most: float) -> list[_Judged]:
    """Return the ideas that are surely stated, the surest first, while they earn at `most` that."""
    credited = [one for one in judged if one.is_found and one.is_sure and one.earned > 0]
    while credited and _worth(credited) > most + _ROUNDING:
        weakest = min(one.finding.strength for one in credited)
        # Nothing tells equally sure ideas apart, so they go together.
        credited = [one for one in credited if one.finding.strength > weakest]
    return credited


def _missing(judged: Sequence[_Judged], least: float) -> list[_Judged]:
    """Return the ideas that are surely absent, while the others can still earn at `least` that."""
    missing = [one for one in judged if not one.is_found and one.is_sure]
    while missing and _at_best([one for one in judged if one not in missing]) < least - _ROUNDING:
        closest = max(one.finding.strength for one in missing)
        missing = [one for one in missing if one.finding.strength < closest]
    return missing


def _understandable(
    missing: Sequence[_Judged], judged: Sequence[_Judged], question: Question
) -> list[_Judged]:
    """Return the missing ideas, without those that refer to a sentence the student does not see."""
    kept = list(missing)
    for before, one in pairwise(judged):
        is_seen = before in kept or before.is_found
        if one in kept and not is_seen and refers_back(one.idea.text, question):
            kept.remove(one)
    return kept


def _is_complete(choice: Choice | None, judged: Sequence[_Judged]) -> bool:
    """Return whether these ideas hold as many of the choice as it needs."""
    return bool(choice and sum(one.idea.choice == choice for one in judged) >= choice.needed)


def _missing_lines(missing: Sequence[_Judged], judged: Sequence[_Judged]) -> list[FeedbackLine]:
    """Return a line for each missing idea, and one for all that are left of a choice."""
    lines = [_missing_line(one) for one in missing if not one.idea.choice]
    for choice in dict.fromkeys(one.idea.choice for one in missing if one.idea.choice):
        left = [one.idea for one in missing if one.idea.choice == choice]
        possible = sum(one.idea.choice == choice for one in judged) - len(left)
        if (lacking := choice.needed - possible) > 0:
            sources = tuple(source for idea in left for source in sources_of(idea))
            options = "\n".join(" ".join(idea_text(idea).split()) for idea in left)
            lines.append(FeedbackLine(options, False, sources=sources, any_of=lacking))
    return lines


def _line(judged: _Judged) -> FeedbackLine:
    idea = judged.idea
    is_credited = judged.is_found and idea.points > 0
    return FeedbackLine(
        idea_text(idea, judged.earned if is_credited else None),
        is_credited,
        judged.words if judged.is_found else "",
        is_mistake=idea.points < 0,
        sources=sources_of(idea),
        quotes_only=is_credited and judged.is_sure and judged.may_be_partial,
    )


def _missing_line(judged: _Judged) -> FeedbackLine:
    """Return the idea as missing or, if the answer denies it, as what corrects those words."""
    line = _line(judged)
    if not (_is_denied(judged.finding) and judged.words):
        return line
    corrected = f"“{shortened(judged.words, 200)}” → {line.idea}"
    return replace(line, idea=corrected, words=judged.words, is_mistake=True)
