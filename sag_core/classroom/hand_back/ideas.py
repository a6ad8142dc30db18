"""The ideas of a question in the teacher's wording, and whether an answer has each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sag_core.graders.reference import Idea, Reading, ideas_of, ideas_rubric, reading_key
from sag_core.records import Answer, Finding, Question
from sag_core.rubric import Matcher
from sag_core.store.database.codec import from_json
from sag_core.store.datasets import Dataset
from sag_core.store.grading.readings import load_readings
from sag_core.text import passage_of


@dataclass(frozen=True)
class IdeaMatch:
    """An idea that earns points, and what was found of it in one answer."""

    idea: str
    points: float
    is_found: bool
    strength: float
    """From 0 to 1: how closely the answer comes to it."""
    words: str = ""
    """The student's words for an idea that was found."""


def stored_findings(dataset: Dataset, question: Question) -> dict[str, tuple[Finding, ...]]:
    """What the reference grader found under the question as it is now, by the answer's text."""
    stored = load_readings(dataset, question.question_id, reading_key(question))
    return {text: from_json(Reading, content).findings for text, content in stored.items()}


def found_matches(
    question: Question, answer: Answer, findings: Sequence[Finding]
) -> list[IdeaMatch]:
    """The reference grader's findings. An idea that the answer contradicts is missing."""
    matches = []
    for idea, finding in zip(ideas_of(question), findings, strict=True):
        found = None
        if finding.status == "found":
            start = min((span.start for span in finding.spans), default=0)
            words = answer.text[start : max((span.end for span in finding.spans), default=0)]
            found = IdeaMatch(finding.idea, finding.points, True, finding.strength, words)
        matches += _matches(idea, found, 0.0 if found else finding.strength)
    return matches


@lru_cache(maxsize=8192)
def cue_matches(question: Question, answer: Answer, matcher: Matcher) -> tuple[IdeaMatch, ...]:
    """The matches of the rubric's keyphrases, or else of the model answer's clauses."""
    has_keyphrases = bool(question.rubric)
    question = replace(question, rubric=question.rubric or ideas_rubric(question))
    cues = matcher.best_matches(passage_of(answer, question.language), question.rubric)
    threshold = question.threshold or matcher.credit_threshold
    matches = []
    for idea in ideas_of(question):
        steps = {(idea.item, wording.row.step) for wording in idea.wordings if wording.row}
        of_idea, found = [cue for cue in cues if (cue.item, cue.row.step) in steps], None
        if earning := [
            cue for cue in of_idea if cue.similarity >= threshold and not cue.lacks_number
        ]:
            best = max(earning, key=lambda cue: (cue.row.points, cue.similarity))
            words, points = answer.text[best.start : best.end], best.row.points
            found = IdeaMatch(idea.text, points, True, best.similarity, words)
            of_idea = [cue for cue in of_idea if cue.row.points > points]
        # A weak match of a whole clause says too little to rank the missing ideas by.
        nearest = max((cue.similarity for cue in of_idea if has_keyphrases), default=0.0)
        matches += _matches(idea, found, nearest)
    return tuple(matches)


def _matches(idea: Idea, found: IdeaMatch | None, nearest: float) -> list[IdeaMatch]:
    """The idea as found, as missing, or as both if it was found in a wording that earns less."""
    matches, earned = [], 0.0
    if found and found.points > 0:
        earned = found.points
        # Of wordings that are worth the same, the first is the teacher's main one.
        text = next(
            (wording.text for wording in idea.wordings if wording.points == earned), found.idea
        )
        matches.append(replace(found, idea=_with_item(idea.item, text)))
    if idea.points > earned:
        matches.append(
            IdeaMatch(_with_item(idea.item, idea.text), idea.points - earned, False, nearest)
        )
    return matches


def _with_item(item: str, phrase: str) -> str:
    """The phrase after its item's name, unless that adds nothing or is a keyphrase's syntax."""
    item = " ".join(item.split())
    if len(item) < 2 or item.isdigit() or item in phrase or set(item) & set("(|\\（｜"):
        return phrase
    return item if phrase.casefold() in item.casefold() else f"{item}: {phrase}"
