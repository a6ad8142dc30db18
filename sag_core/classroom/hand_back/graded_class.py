"""A class as it is handed back: its students, with their scores and feedback."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache

from sag_core.classroom.hand_back.drafting import Draft, draft_feedback
from sag_core.classroom.hand_back.feedback import Feedback
from sag_core.classroom.hand_back.headings import Headings, default_headings
from sag_core.classroom.hand_back.open_groups import OpenGroup, group_open_feedback
from sag_core.classroom.hand_back.sheet import graded_sheets, stored_answers
from sag_core.classroom.hand_back.students import Student, find_students
from sag_core.classroom.hand_back.totals import (
    points_possible,
    total_of,
    totals_sheet,
    unscored_questions,
)
from sag_core.classroom.review import Review
from sag_core.common import limits
from sag_core.common.grouping import grouped
from sag_core.errors import SagError
from sag_core.formats import Bundle
from sag_core.formats.files.score_workbook import score_workbook
from sag_core.formats.people.identities import stated_maximum
from sag_core.formats.tables.gradebooks import CANVAS_SKIPS
from sag_core.graders.reference import why_ungradable
from sag_core.records import Answer, AnswerKey
from sag_core.store.datasets import Dataset
from sag_core.store.grading.earlier_classes import earlier_classes
from sag_core.store.grading.feedback import (
    FeedbackChange,
    HandBackSettings,
    load_feedback,
    load_settings,
)
from sag_core.wording import number, plural

_MOST_LISTED = 40
_draft = lru_cache(maxsize=8192)(draft_feedback)
"""A mark changes few drafts, and the page needs all of them again."""


class GradedClass:
    """A data set's students, with their totals and feedback, as they are stored now.

    `originals` are the teacher's files, which have the names, and `unnamed` are further answers
    to hand back, which are in none of them. `settings` take the place of the stored ones.
    """

    def __init__(
        self,
        dataset: Dataset,
        reviews: Mapping[str, Review],
        originals: Sequence[Bundle] = (),
        *,
        unnamed: Sequence[Answer] = (),
        settings: HandBackSettings | None = None,
    ) -> None:
        self.dataset, self.reviews = dataset, reviews
        self._stored = stored_answers(reviews)
        if not self._stored:
            raise SagError(f"“{dataset.name}” has no answers to hand back.")
        self.roster = find_students(self._stored, originals)
        if unnamed:
            self.roster = self.roster.after(find_students(unnamed))
        self.students = self.roster.students
        self.points_possible = points_possible(self.roster, reviews)
        self._totals = {student.id: total_of(student, reviews) for student in self.students}
        self.settings, self.edited = settings or load_settings(dataset), load_feedback(dataset)
        self._feedback: dict[AnswerKey, Feedback] = {}
        self._open_groups: dict[str, list[OpenGroup]] = {}

    def with_stored_edits(self) -> "GradedClass":
        """Return the class with the feedback and settings as they are stored now.

        Its scores stay as they were read, and only feedback that has changed is made again.
        """
        new = copy(self)
        new.settings, new.edited = load_settings(self.dataset), load_feedback(self.dataset)
        keys = new.edited.keys() | self.edited.keys()
        if changed := {key for key in keys if new.edited.get(key) != self.edited.get(key)}:
            names = {name for name, _ in changed}
            new._feedback = {key: f for key, f in self._feedback.items() if key not in changed}
            new._open_groups = {q: g for q, g in self._open_groups.items() if q not in names}
        return new

    @property
    def title(self) -> str:
        return self.settings.title or self.dataset.name

    @cached_property
    def language(self) -> str:
        """The language of most of the questions."""
        return Counter(r.question.language for r in self.reviews.values()).most_common(1)[0][0]

    @property
    def headings(self) -> Headings:
        """The teacher's headings, and ours for those that they left empty."""
        defaults = default_headings(self.language)._asdict()
        return Headings(*(getattr(self.settings, name) or ours for name, ours in defaults.items()))

    def total(self, student: Student) -> float | None:
        """The student's total. None if an answer has no final score."""
        return self._totals[student.id]

    @cached_property
    def finished(self) -> list[Student]:
        """The students all of whose answers have a final score."""
        return [student for student in self.students if self.total(student) is not None]

    def feedback(self, answer: Answer) -> Feedback:
        """Return what the answer is handed back with."""
        if answer.key not in self._feedback:
            review = self.reviews[answer.question_id]
            question, score, draft = review.question, review.final_score(answer), Draft()
            if score is not None:
                draft = _draft(question, answer.text, score, review.findings(answer))
            edited = self.edited.get(answer.key)
            self._feedback[answer.key] = Feedback(question, answer, score, draft, edited)
        return self._feedback[answer.key]

    @property
    def all_feedback(self) -> list[Feedback]:
        """The feedback for each answer of each student."""
        return [self.feedback(answer) for student in self.students for answer in student.answers]

    @cached_property
    def _by_question(self) -> dict[str, list[Answer]]:
        """The students' answers, by their question's id."""
        answers = (answer for student in self.students for answer in student.answers)
        return grouped(answers, lambda answer: answer.question_id)

    @property
    def open_groups(self) -> list[OpenGroup]:
        """The groups of like answers for which the teacher is asked why they lost marks."""
        for name, answers in self._by_question.items():
            if name not in self._open_groups:
                self._open_groups[name] = group_open_feedback(map(self.feedback, answers))
        return [group for name in self._by_question for group in self._open_groups[name]]

    @cached_property
    def stated_maximum(self) -> float | None:
        """What the quiz is out of, if the teacher's file says so."""
        return next(filter(None, map(stated_maximum, self.roster.grids)), None)

    def comments(self, question_id: str | None = None) -> list[str]:
        """The comments written so far: this question's first, and then the most used."""
        uses = [(key[0], text) for key, edited in self.edited.items() for text in edited.comments]
        counts = Counter(text for _, text in uses)
        here = {text for name, text in uses if name == question_id}
        return sorted(counts, key=lambda text: (text not in here, -counts[text], text))

    def comments_to_offer(self, question_id: str) -> list[str]:
        """Return the comments to choose from: this question's, also of earlier classes, first."""
        earlier: Counter[str] = Counter()
        for other in earlier_classes(self.dataset, self.reviews[question_id].question):
            for key, edited in load_feedback(other.dataset).items():
                earlier.update(edited.comments if key[0] == other.question.question_id else ())
        here = {t for key, e in self.edited.items() if key[0] == question_id for t in e.comments}
        own = self.comments(question_id)
        before = (text for text, _ in earlier.most_common())
        return list(dict.fromkeys([*own[: len(here)], *before, *own[len(here) :]]))

    def reworded(self, old: str, new: str) -> list[FeedbackChange]:
        """The changes that reword a comment on every answer that has it."""
        if not new.strip():
            raise SagError("The comment is empty. To take it off an answer, edit that feedback.")
        limits.check(len(new), limits.ANSWER_LENGTH, "The comment has {} characters")
        changes = []
        for answer in self._stored:
            if (seen := self.edited.get(answer.key)) and old in seen.comments:
                texts = dict.fromkeys(new.strip() if t == old else t for t in seen.comments)
                changes.append(FeedbackChange(answer, seen, replace(seen, comments=tuple(texts))))
        return changes

    def same_score(self, feedback: Feedback) -> list[Answer]:
        """The other answers to its question with its score, unless their feedback is held back."""
        review = self.reviews[feedback.answer.question_id]
        return [
            answer
            for answer in review.answers
            if answer.key != feedback.answer.key and review.final_score(answer) == feedback.score
            if answer.key not in self.edited or self.edited[answer.key].score == feedback.score
        ]

    def with_comments(self, answer: Answer, comments: Sequence[str]) -> FeedbackChange:
        """The change that adds comments to an answer's feedback, and leaves the rest."""
        feedback = self.feedback(answer)
        return feedback.with_comments([*feedback.comments, *comments])

    def workbook(self) -> bytes:
        """The grade sheet: the teacher's own sheets with final scores, and then the totals."""
        sheets = graded_sheets(self.reviews, self.roster)
        if self.roster.is_linked:
            sheets.append(totals_sheet(self.roster, self.reviews))
        return score_workbook(sheets)

    def warnings(self) -> list[str]:
        """Sentences on who cannot be handed back in full yet."""
        warnings = []
        if unfinished := [s for s in self.students if self.total(s) is None]:
            if self.roster.is_linked:
                who = listed(
                    f"{s.label} (question {', '.join(unscored_questions(s, self.reviews))})"
                    for s in unfinished
                )
                count = plural(len(unfinished), "student")
                warnings.append(f"No total yet for {count}, as a score is not final: {who}.")
            else:
                which = listed(dict.fromkeys(s.answers[0].question_id for s in unfinished))
                count = plural(len(unfinished), "answer")
                warnings.append(
                    f"{count} will have no score until you give one: see question {which}."
                )
            if any(self._is_proposed(answer) for s in unfinished for answer in s.answers):
                warnings[-1] += " Proposals count once you accept them on the Grade page."
        edited = [
            (f"{student.label} (question {answer.question_id})", self.feedback(answer))
            for student in self.students
            for answer in student.answers
            if answer.key in self.edited
        ]
        if outdated := [who for who, feedback in edited if feedback.is_outdated]:
            warnings.append(
                "Feedback that you wrote for another score is held back until you save it again: "
                f"{listed(outdated)}."
            )
        if retired := [who for who, feedback in edited if feedback.edited and feedback.retired]:
            warnings.append(
                "Lines that you edited are held back, as the model answer or the rubric no longer "
                f"has their ideas: {listed(retired)}. Your comments stay."
            )
        return warnings

    def _is_proposed(self, answer: Answer) -> bool:
        review = self.reviews[answer.question_id]
        return review.final_score(answer) is None and bool(review.proposal(answer).prediction)

    def notes(self) -> list[str]:
        """Sentences on what was assumed about the students, their totals and their feedback."""
        notes = list(self.roster.notes)
        if not self.roster.is_linked:
            notes.append("Nothing says which answers are one student's, so there are no totals.")
        shown = {answer.key for student in self.students for answer in student.answers}
        if absent := len(self._stored) - len(shown):
            notes.append(f"Left out, as the file lacks them: {plural(absent, 'stored answer')}.")
        most = max(len(student.answers) for student in self.students)
        if fewer := [student.label for student in self.students if len(student.answers) < most]:
            notes.append(f"With fewer answers than the others: {listed(fewer)}.")
        if again := [student.label for student in self.students if student.attempt > 1]:
            notes.append(
                f"Taken as a further attempt: {listed(again)}. A gradebook gets the highest total."
            )
        questions = [review.question for review in self.reviews.values()]
        if inferred := [q.question_id for q in questions if q.scale and q.scale_is_inferred]:
            notes.append(
                f"The maximum of question {listed(inferred)} is only the highest score given. "
                "Set its scale if more was possible."
            )
        return notes


def questions_with_ideas(reviews: Mapping[str, Review]) -> list[str]:
    """Return the questions whose answers have to be read before their feedback can name ideas.

    Where the teacher has ticked the ideas of every answer, there is nothing left to find.
    """
    return [
        name
        for name, review in reviews.items()
        if not why_ungradable(review.question) and not all(map(review.is_ticked, review.answers))
    ]


def check_settings(settings: HandBackSettings) -> None:
    """Raise a SagError that names a setting that cannot be used."""
    for text in (settings.title, *(getattr(settings, name) for name in Headings._fields)):
        limits.check(len(text), limits.ID_LENGTH, "A title or heading has {} characters")
    if skipped := CANVAS_SKIPS.search(settings.title):
        raise SagError(f"Canvas skips an assignment with “{skipped[0]}” in its title.")
    if settings.out_of is not None and not 0 < settings.out_of < math.inf:
        raise SagError(f"“Out of” must be above 0, and is {number(settings.out_of)}.")


def listed(names: Iterable[str]) -> str:
    """The names in one line, with a count in place of those past a large class's worth."""
    every = list(names)
    more = f" and {len(every) - _MOST_LISTED:,} more" if len(every) > _MOST_LISTED else ""
    return "; ".join(every[:_MOST_LISTED]) + more
