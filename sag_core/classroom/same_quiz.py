"""Recognising a new class's quiz as one that an earlier class has answered."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sag_core.classroom.review import TAKEN_FROM
from sag_core.common.grouping import grouped
from sag_core.formats import Bundle
from sag_core.records import Language, Question
from sag_core.store.datasets import Dataset, count_answers, list_datasets, load_questions
from sag_core.store.grading.earlier_classes import first_texts, marked_questions
from sag_core.store.handle import Workspace
from sag_core.store.merging.implied import is_another_question
from sag_core.text import split_text
from sag_core.text.normalize import fold
from sag_core.wording import plural

_ALIKE = 0.65
"""The cosine from which two classes' words suggest one question. Questions on one topic reach it
too, so it decides nothing without the user."""
_FOR_THE_SAME_ID = 0.1
_SAMPLED_ANSWERS, _SAMPLED_CHARACTERS = 40, 500
_MOST_COMPARED = 60
_BYTES_OF_A_TELLING_PROMPT = 24
"""Many quizzes ask "Explain your answer". Bytes, as a kanji says more than a letter."""
_NUMBERING = re.compile(r"^(q|question|frage|問題?)? ?[0-9]{1,3}[a-z]?[.:)] ")


@dataclass(frozen=True)
class SameQuiz:
    """An earlier class, with its question for each of an upload's that it has answered."""

    dataset: Dataset
    questions: Mapping[str, Question]
    """By the id in the upload."""

    def to_take_over(self) -> dict[str, Question]:
        """Return the questions for `ImportOptions.earlier`, each linked to this class first."""
        taken = {}
        for name, question in self.questions.items():
            extra = {
                column: text for column, text in question.extra.items() if column != TAKEN_FROM
            }
            if name == question.question_id:  # then this class's runs can grade it
                extra[TAKEN_FROM] = self.dataset.name
            links = (self.dataset.uid, question.question_id), *question.earlier
            taken[name] = replace(question, extra=extra, earlier=links)
        return taken

    def describe(self) -> str:
        """Return sentences on what the new class starts with."""
        return (
            f"“{self.dataset.name}” has answered {plural(len(self.questions), 'question')} of "
            "this quiz. Its model answers, criteria, ideas and scales fill what the files leave "
            "out, its marks guide the proposals, and its comments are offered again. The two "
            "classes stay apart."
        )


class UploadedQuiz:
    """The questions that an upload answers, to be compared with those of stored data sets.

    `target` names the data set that it goes into.
    """

    def __init__(self, workspace: Workspace, bundle: Bundle, target: str) -> None:
        self._workspace = workspace
        self._answers = grouped((e.record for e in bundle.answers), lambda a: a.question_id)
        known = list_datasets(workspace)
        self.candidates = [
            d for d in reversed(known) if not (d.is_example or d.is_read_only or d.name == target)
        ]
        """The data sets that could be an earlier class, the newest first."""
        stored = next((dataset for dataset in known if dataset.name == target), None)
        self._stated = {name: Question(name) for name in self._answers}
        for question in (
            *(entry.record for entry in bundle.implied_questions),
            *(load_questions(stored).values() if stored else ()),
            *(entry.record for entry in bundle.questions),
        ):
            if question.question_id in self._stated and question.prompt:
                self._stated[question.question_id] = question
        counts = count_answers(stored) if stored else {}
        self.new_ids = [
            name
            for name, answers in self._answers.items()
            if not (name in counts and counts[name].answers)
            and any(answer.score is None for answer in answers)
        ]
        """The questions that get their first answers, some of which are still to be graded."""

    def recognised(self, holder: Dataset | None) -> SameQuiz | None:
        """Return the class that has the most of the new questions' prompts, if one has any.

        The `holder` has these very answers, so it is no earlier class.
        """
        if not any(self._stated[name].prompt for name in self.new_ids):
            return None
        marked, found = marked_questions(self._workspace), []
        for dataset in self.candidates:
            same = self._by_prompt(dataset, self.new_ids) if dataset != holder else {}
            # A prompt and a scale alone are what a file of answers brings anyway.
            worth = sum(
                (dataset.id, q.question_id) in marked or bool(q.earlier) for q in same.values()
            )
            has_guide = any(q.references or q.rubric or q.criteria_columns for q in same.values())
            if (worth or has_guide) and any(_is_telling(q.prompt) for q in same.values()):
                found.append((worth, len(same), dataset.id, SameQuiz(dataset, same)))
        return max(found, key=lambda one: one[:3])[3] if found else None

    def suggested(self, holder: Dataset | None) -> SameQuiz | None:
        """Return a class that was marked here, and that answered most new questions much alike."""
        if not 0 < len(self.new_ids) <= _MOST_COMPARED:
            return None
        marked, room = Counter(pk for pk, _ in marked_questions(self._workspace)), _MOST_COMPARED
        for dataset in self.candidates:
            if dataset != holder and marked[dataset.id] and room > 0:
                room -= marked[dataset.id]
                alike = self._by_words(dataset, self.new_ids)
                if 2 * len(alike) > len(self.new_ids):
                    return self.matched_with(dataset)
        return None

    def matched_with(self, dataset: Dataset, *, by_id: bool = False) -> SameQuiz:
        """Return the questions of a data set that the user says had the same quiz.

        They are paired by prompt, else by the answers' words, else by id; or only `by_id`.
        """
        same = {} if by_id else self._by_prompt(dataset, self._stated)
        if not by_id and len(rest := self._stated.keys() - same) <= _MOST_COMPARED:
            taken = {question.question_id for question in same.values()}
            same |= self._by_words(dataset, rest, taken)
        taken = {question.question_id for question in same.values()}
        for name, question in _questions_of(dataset).items():
            is_free = name in self._stated and name not in same and name not in taken
            if is_free and (by_id or not is_another_question(question, self._stated[name])):
                same[name] = question
        return SameQuiz(dataset, same)

    def _by_prompt(self, dataset: Dataset, names: Collection[str]) -> dict[str, Question]:
        """Return the questions with the same prompts. Of several, only the same id tells which."""
        stored = grouped(_questions_of(dataset).values(), lambda q: _wording(q.prompt))
        asked = Counter(_wording(question.prompt) for question in self._stated.values())
        same = {}
        for name in names:
            wording, material = _wording(self._stated[name].prompt), self._stated[name].material
            options = [
                question
                for question in stored.get(wording, [])
                if wording and material.split() in ([], question.material.split())
            ]
            if len(options) > 1 or asked[wording] > 1:
                options = [question for question in options if question.question_id == name]
            if options:
                same[name] = options[0]
        return same

    def _by_words(
        self, dataset: Dataset, names: Collection[str], taken: Collection[str] = ()
    ) -> dict[str, Question]:
        """Return the questions whose answers have much the same words, each for its closest."""
        stored = [q for q in _questions_of(dataset).values() if q.question_id not in taken]
        pairs = []
        for question in stored[:_MOST_COMPARED]:
            for name in names:
                if is_another_question(question, self._stated[name]):
                    continue
                texts = tuple(answer.text for answer in self._answers[name][:_SAMPLED_ANSWERS])
                ours, theirs = _words(texts, question.language), _stored_words(dataset, question)
                cosine = sum(weight * theirs.get(word, 0.0) for word, weight in ours.items())
                likeness = cosine + _FOR_THE_SAME_ID * (name == question.question_id)
                if likeness >= _ALIKE:
                    pairs.append((likeness, name, question))
        same: dict[str, Question] = {}
        for _, name, question in sorted(pairs, key=lambda pair: (-pair[0], pair[1])):
            if name not in same and question not in same.values():
                same[name] = question
        return same


_questions_of = lru_cache(maxsize=256)(load_questions)


def _wording(prompt: str) -> str:
    """Return the prompt without what differs between two copies: case, spacing and numbering."""
    return _NUMBERING.sub("", " ".join(fold(prompt).split())).rstrip(" .?!:。")


def _is_telling(prompt: str) -> bool:
    return len(_wording(prompt).encode()) >= _BYTES_OF_A_TELLING_PROMPT


@lru_cache(maxsize=256)
def _stored_words(dataset: Dataset, question: Question) -> Mapping[str, float]:
    texts = first_texts(dataset, question.question_id, _SAMPLED_ANSWERS)
    return _words(tuple(texts), question.language)


@lru_cache(maxsize=256)
def _words(texts: Sequence[str], language: Language) -> Mapping[str, float]:
    """Return how many of the texts have each content word, scaled to a length of 1."""
    counts: Counter[str] = Counter()
    for text in texts:
        words = split_text(text[:_SAMPLED_CHARACTERS], language).words
        counts.update({word.lemma for word in words if word.is_content})
    length = math.hypot(*counts.values())
    return {word: count / length for word, count in counts.items()}
