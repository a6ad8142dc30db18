"""Keeping two quizzes apart, when each numbers its questions from 1."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from sag_core.formats import Bundle
from sag_core.formats.doubts import Doubt
from sag_core.records import Answer, AnswerKey, Question
from sag_core.store.merging.same_answers import times_of
from sag_core.text.normalize import fold

_SHARE_OF_ANSWERS = 0.9


def doubts_about_quizzes(
    questions: Mapping[str, Question], stored: Iterable[Answer], bundle: Bundle
) -> list[Doubt]:
    """Return a doubt for each report that would add to questions that may be another quiz's.

    It is of the same quiz if it has the same prompts, or repeats attempts that are known.
    """
    if not bundle.quizzes:
        return []
    prompts = {name: question.prompt for name, question in questions.items()}
    known = _KnownAnswers()
    known.add(stored)
    doubts = []
    for quiz in bundle.quizzes:
        answers = [bundle.answers[place].record for place in quiz.answers]
        unproven = [
            name
            for name, prompt in quiz.prompts.items()
            if known.keys[name] and not _is_same_prompt(prompt, prompts.get(name, ""))
        ]
        if unproven and not known.are_repeated_in(answers):
            doubts.append(
                Doubt(
                    f"{quiz.name}: question {', '.join(unproven[:8])} has answers already, and "
                    "nothing shows that this is the same quiz. Another quiz needs another data "
                    "set.",
                    {"It is the same quiz: these are more answers to it": {"same_quiz": True}},
                    "If these are more answers to the same questions, say so (--same-quiz).",
                )
            )
        known.add(answers)
        prompts |= {name: prompt for name, prompt in quiz.prompts.items() if not prompts.get(name)}
    return doubts


def _is_same_prompt(one: str, other: str) -> bool:
    """Return whether both have the same words, in any order, as choices are shuffled."""
    words = [sorted(re.findall(r"\w+", fold(prompt))) for prompt in (one, other)]
    return bool(words[0]) and words[0] == words[1]


class _KnownAnswers:
    def __init__(self) -> None:
        self.keys: dict[str, set[AnswerKey]] = defaultdict(set)
        self._attempts: set[Hashable] = set()

    def add(self, answers: Iterable[Answer]) -> None:
        for answer in answers:
            self.keys[answer.question_id].add(answer.key)
            if times := times_of(answer):
                self._attempts.add((answer.key, times))

    def are_repeated_in(self, answers: list[Answer]) -> bool:
        """Return whether the answers hold a known attempt, with its student, text and times.

        A spreadsheet may have rewritten the times. Then nearly all students must have their known
        texts, and most of those must differ, as "True" and "False" do not.
        """
        if any((answer.key, times_of(answer)) in self._attempts for answer in answers):
            return True
        texts = [answer.text for answer in answers if answer.key in self.keys[answer.question_id]]
        earlier = sum(len(self.keys[name]) for name in {a.question_id for a in answers})
        are_most = len(texts) >= _SHARE_OF_ANSWERS * min(len(answers), earlier)
        return are_most and 2 * len(set(texts)) > len(texts)
