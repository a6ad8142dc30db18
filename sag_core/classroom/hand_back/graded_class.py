"""A class as it is handed back: its students, with their scores and feedback."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from sag_core.classroom.hand_back.feedback import Draft, Feedback, draft_feedback
from sag_core.classroom.hand_back.headings import Headings, default_headings
from sag_core.classroom.hand_back.ideas import (
    IdeaMatch,
    cue_matches,
    found_matches,
    stored_findings,
)
from sag_core.classroom.hand_back.sheet import graded_sheets
from sag_core.classroom.hand_back.students import Student, find_students
from sag_core.classroom.hand_back.totals import (
    points_possible,
    total_of,
    totals_sheet,
    unscored_questions,
)
from sag_core.classroom.proposals import matcher_of
from sag_core.classroom.review import Review
from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats import Bundle
from sag_core.formats.files.score_workbook import score_workbook
from sag_core.formats.people.identities import stated_maximum
from sag_core.formats.tables.gradebooks import CANVAS_SKIPS
from sag_core.graders.reference import ideas_of
from sag_core.records import Answer, Finding, Question
from sag_core.rubric import Matcher
from sag_core.store.datasets import Dataset
from sag_core.store.grading.feedback import (
    FeedbackChange,
    HandBackSettings,
    load_feedback,
    load_settings,
)
from sag_core.wording import number, plural

_MOST_LISTED = 40


class GradedClass:
    """A data set's students, with their totals and feedback, as they are stored now.

    `originals` are the teacher's files, which have the names. A page passes `download=False`,
    so that it does not wait for a matcher's model. `settings` take the place of the stored ones.
    """

    def __init__(
        self,
        dataset: Dataset,
        reviews: Mapping[str, Review],
        originals: Sequence[Bundle] = (),
        *,
        download: bool = True,
        settings: HandBackSettings | None = None,
    ) -> None:
        self.dataset, self.reviews, self._download = dataset, reviews, download
        self._stored = [answer for review in reviews.values() for answer in review.answers]
        if not self._stored:
            raise SagError(f"“{dataset.name}” has no answers to hand back.")
        self.roster = find_students(self._stored, originals)
        self.students = self.roster.students
        self.settings, self._edited = settings or load_settings(dataset), load_feedback(dataset)
        self.points_possible = points_possible(self.roster, reviews)

    @property
    def title(self) -> str:
        return self.settings.title or self.dataset.name

    @cached_property
    def language(self) -> str:
        """The language of most of the questions."""
        return Counter(r.question.language for r in self.reviews.values()).most_common(1)[0][0]

    @property
    def headings(self) -> Headings:
        chosen, default = self.settings, default_headings(self.language)
        return Headings(
            chosen.credited or default.credited,
            chosen.missing or default.missing,
            chosen.total or default.total,
        )

    def total(self, student: Student) -> float | None:
        """The student's total. None if an answer has no final score."""
        return total_of(student, self.reviews)

    @cached_property
    def finished(self) -> list[Student]:
        """The students all of whose answers have a final score."""
        return [student for student in self.students if self.total(student) is not None]

    def feedback(self, answer: Answer) -> Feedback:
        review = self.reviews[answer.question_id]
        question, score = review.question, review.final_score(answer)
        draft = Draft()
        if score is not None:
            draft = draft_feedback(question, self._matches(question, answer), score)
        return Feedback(question, answer, score, draft, self._edited.get(answer.key))

    def _matches(self, question: Question, answer: Answer) -> Sequence[IdeaMatch]:
        if question.question_id not in self._findings:
            return ()
        if findings := self._findings[question.question_id].get(answer.text):
            return found_matches(question, answer, findings)
        matcher = self._matchers[question.question_id]
        return cue_matches(question, answer, matcher) if matcher else ()

    @cached_property
    def _findings(self) -> dict[str, dict[str, tuple[Finding, ...]]]:
        """For each question that has ideas, the reference grader's findings by answer text."""
        questions = (review.question for review in self.reviews.values())
        return {q.question_id: stored_findings(self.dataset, q) for q in questions if ideas_of(q)}

    @cached_property
    def _matchers(self) -> dict[str, Matcher | None]:
        """A matcher for each question that has a scored answer with no findings.

        It is None while its model is not downloaded.
        """
        matchers = {}
        for name, findings in self._findings.items():
            review, question = self.reviews[name], self.reviews[name].question
            scored = (a for a in review.answers if review.final_score(a) is not None)
            if any(answer.text not in findings for answer in scored):
                matchers[name] = matcher_of(question, download=self._download)
        return matchers

    @property
    def questions_without_matcher(self) -> list[Question]:
        """The questions whose ideas cannot be looked for until a matcher's model is downloaded."""
        return [self.reviews[name].question for name, found in self._matchers.items() if not found]

    @cached_property
    def stated_maximum(self) -> float | None:
        """What the quiz is out of, if the teacher's file says so."""
        return next(filter(None, map(stated_maximum, self.roster.grids)), None)

    def comments(self, question_id: str | None = None) -> list[str]:
        """The comments written so far: this question's first, and then the most used."""
        uses = [(key[0], text) for key, edited in self._edited.items() for text in edited.comments]
        counts = Counter(text for _, text in uses)
        here = {text for name, text in uses if name == question_id}
        return sorted(counts, key=lambda text: (text not in here, -counts[text], text))

    def reworded(self, old: str, new: str) -> list[FeedbackChange]:
        """The changes that reword a comment on every answer that has it."""
        if not new.strip():
            raise SagError("The comment is empty. To take it off an answer, edit that feedback.")
        limits.check(len(new), limits.ANSWER_LENGTH, "The comment has {} characters")
        changes = []
        for answer in self._stored:
            if (seen := self._edited.get(answer.key)) and old in seen.comments:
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
            if answer.key not in self._edited or self._edited[answer.key].score == feedback.score
        ]

    def with_comments(self, answer: Answer, comments: Sequence[str]) -> FeedbackChange:
        """The change that adds comments to an answer's feedback, and leaves the rest."""
        feedback = self.feedback(answer)
        lines = feedback.edited.lines if feedback.edited else None
        return feedback.change(lines, [*feedback.comments, *comments])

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
        if waiting := [question.question_id for question in self.questions_without_matcher]:
            warnings.append(
                f"The feedback for question {listed(waiting)} lists no ideas until the matcher's "
                "model is downloaded."
            )
        if outdated := [
            f"{student.label} (question {answer.question_id})"
            for student in self.students
            for answer in student.answers
            if answer.key in self._edited and self.feedback(answer).is_outdated
        ]:
            warnings.append(
                "Feedback that you wrote for another score is held back until you save it again: "
                f"{listed(outdated)}."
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
        if by_cues := [
            n
            for n, found in self._matchers.items()
            if found and not self.reviews[n].question.rubric
        ]:
            notes.append(
                f"The reference grader has not read the answers to question {listed(by_cues)}, so "
                "an idea is found only where its wording is close to the model answer's."
            )
        return notes


def check_settings(settings: HandBackSettings) -> None:
    """Raise a SagError that names a setting that cannot be used."""
    for text in (settings.title, settings.credited, settings.missing, settings.total):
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
