"""What a data set holds once files are added to it. Nothing here touches the database."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from sag_core.common import limits
from sag_core.common.grouping import grouped
from sag_core.errors import InputError, SagError
from sag_core.formats import Bundle, Entry
from sag_core.formats.doubts import require_replies
from sag_core.formats.problems import each_cause_once
from sag_core.records import Annotation, Answer, AnswerKey, Question, Rubric, RubricRow
from sag_core.store.merging.earlier_questions import with_earlier
from sag_core.store.merging.implied import outranked_note, with_implied
from sag_core.store.merging.inference import infer_question
from sag_core.store.merging.languages import language_notes, with_final_languages
from sag_core.store.merging.matching import ImportOptions, place_markups
from sag_core.store.merging.quizzes import doubts_about_quizzes
from sag_core.store.merging.stray_scores import doubts_about_scores
from sag_core.store.merging.updates import (
    outlives_model_answer,
    takes_score,
    updated_annotation,
    updated_answer,
    updated_question,
)
from sag_core.wording import number, plural

Record = TypeVar("Record")
AnnotationKey = tuple[str, str, str]


@dataclass
class Contents:
    """All of a data set's records, by their keys."""

    questions: dict[str, Question] = field(default_factory=dict)
    answers: dict[AnswerKey, Answer] = field(default_factory=dict)
    annotations: dict[AnnotationKey, Annotation] = field(default_factory=dict)


def annotation_key(annotation: Annotation) -> AnnotationKey:
    """Return (question_id, answer_id, annotator), which no two stored annotations share."""
    return (*annotation.answer_key, annotation.annotator)


@dataclass(frozen=True)
class Merged:
    """The result of `merge`."""

    contents: Contents
    notes: list[str]
    unmatched: list[str]
    """The annotations that were left out, each with its place and the cause."""
    clearable: int
    """How many rows have an empty cell where a value is stored."""


def merge(
    before: Contents, bundle: Bundle, options: ImportOptions, *, has_graders: bool = True
) -> Merged:
    """Return the contents with the bundle added. Raises an `InputError` with every problem.

    That is a `DoubtError` where the user has only to say what they mean.
    `has_graders` says that runs or their scores rest on the stored scales.
    """
    require_replies(bundle.doubts)
    if not options.same_quiz:
        require_replies(doubts_about_quizzes(before.questions, before.answers.values(), bundle))
    merger = _Merger(before, bundle, options)
    merger.add_questions()
    merger.add_answers()
    if not has_graders:
        merger.forget_corrected_scales(before)
    merger.imply_questions()
    placed = merger.add_markups()
    merger.add_rubrics()
    merger.take_over_earlier()
    merger.drop_overruled_splits(before)
    if not merger.problems:
        merger.ask_about_stray_scores(before)
    merger.infer_questions(before.questions)
    merger.add_annotations([*bundle.annotations, *placed])
    if merger.problems:
        raise InputError(each_cause_once(merger.problems))
    return Merged(merger.after, merger.notes, merger.unmatched, merger.clearable)


class _Merger:
    """The steps of `merge`, which build `after` and collect notes and problems."""

    def __init__(self, before: Contents, bundle: Bundle, options: ImportOptions) -> None:
        self.bundle = bundle
        self.options = options
        self.unmatched: list[str] = []
        self.clearable = 0
        self.after = Contents(
            dict(before.questions), dict(before.answers), dict(before.annotations)
        )
        self.notes = [*bundle.notes, *map(str, bundle.doubts)]
        self.problems: list[str] = []
        self.question_rows: dict[str, str] = {}
        self.answer_rows: dict[AnswerKey, str] = {}

    def distinct(
        self, entries: Sequence[Entry[Record]], key: Callable[[Record], Hashable], what: str
    ) -> Iterator[Entry[Record]]:
        """Yield the first entry with each key.

        A later one that differs is a problem: only one can be kept.
        """
        seen: dict[Hashable, Entry[Record]] = {}
        repeats = []
        for entry in entries:
            first = seen.setdefault(key(entry.record), entry)
            if first is entry:
                yield entry
            elif first.record == entry.record:
                repeats.append(entry.where)
            else:
                self.problems.append(
                    f"{entry.where}: it has the same {what} as {first.where}, and other content."
                )
        if repeats:
            count = plural(len(repeats), "row")
            self.notes.append(f"{count} repeated an earlier one and counted once: {repeats[0]}.")

    def updated(
        self,
        update: Callable[[Record, Entry[Record], bool], Record],
        old: Record,
        entry: Entry[Record],
    ) -> Record:
        """Return `old` with the row laid over it, and count the row if clearing matters for it."""
        kept, cleared = update(old, entry, False), update(old, entry, True)
        self.clearable += kept != cleared
        return cleared if self.options.clear_empty else kept

    def question(self, question_id: str, where: str) -> Question:
        """Return the question with this id, added if it is new. `where` is noted for messages."""
        self.question_rows.setdefault(question_id, where)
        return self.after.questions.setdefault(question_id, Question(question_id))

    def add_questions(self) -> None:
        for entry in self.distinct(self.bundle.questions, lambda q: q.question_id, "question_id"):
            old = self.question(entry.record.question_id, entry.where)
            new = self.updated(updated_question, old, entry)
            if new.reference != old.reference and outlives_model_answer(old, new):
                new = replace(new, rubric=Rubric())
                self.notes.append(
                    f"Question {old.question_id} has a new model answer, so the ideas that were "
                    "split from its old one are dropped. Marks stay as they are."
                )
            self.after.questions[old.question_id] = new

    def add_answers(self) -> None:
        self.compare_with_stored()
        for entry in self.distinct(self.bundle.answers, lambda a: a.key, "question and answer id"):
            new = entry.record
            if new.question_id not in self.question_rows:
                self.question(new.question_id, entry.where)
            self.answer_rows[new.key] = entry.where
            old = self.after.answers.get(new.key)
            if old and (old.text != new.text or new.word_ends not in ((), old.word_ends)):
                self.problems.append(
                    f"{entry.where}: answer {new.answer_id} of question {new.question_id} is "
                    "stored with a different text, which its highlights and runs point into. "
                    "Give the new text a new answer_id."
                )
            elif old:
                self.after.answers[new.key] = self.updated(updated_answer, old, entry)
            else:
                self.after.answers[new.key] = new

    def forget_corrected_scales(self, before: Contents) -> None:
        """Have the scale inferred afresh where the file corrects a score, such as 22 for 2."""
        corrected, reviewed = set(), set()
        for key, old in before.answers.items():
            new = self.after.answers[key]
            if not old.given_scores.items() <= new.given_scores.items():
                corrected.add(old.question_id)
            if old.is_reviewed:
                reviewed.add(old.question_id)
        for name in corrected - reviewed:
            self.after.questions[name] = replace(self.after.questions[name], scale=None)

    def drop_overruled_splits(self, before: Contents) -> None:
        """Drop the drawn splits where the file states its own, so that the two never mix."""
        stated = {entry.record.key for entry in self.bundle.answers if entry.record.split}
        drawn = {name for name, question in before.questions.items() if question.split_is_drawn}
        overruled = {
            key[0]
            for key in stated
            if key[0] in drawn
            and (
                key not in before.answers
                or before.answers[key].split != self.after.answers[key].split
            )
        }
        for name in sorted(overruled):
            self.after.questions[name] = replace(self.after.questions[name], split_is_drawn=False)
            self.notes.append(f"The file's split replaces the drawn one of question {name}.")
        for key, answer in self.after.answers.items() if overruled else ():
            if answer.question_id in overruled and key not in stated:
                self.after.answers[key] = replace(answer, split=None)

    def ask_about_stray_scores(self, before: Contents) -> None:
        questions, answers = self.after.questions, self.after.answers.values()
        confirmed = self.options.graded
        require_replies(
            doubts_about_scores(questions, before.answers, answers, self.answer_rows, confirmed)
        )

    def compare_with_stored(self) -> None:
        """Note new answers that look like stored ones, and scores that differ from a person's."""
        stored = self.after.answers
        texts = {(answer.question_id, answer.text) for answer in stored.values()}
        new = [entry.record for entry in self.bundle.answers if entry.record.key not in stored]
        again = sum((answer.question_id, answer.text) in texts for answer in new)
        if 2 * again > max(2, min(len(new), len(texts))) and not self.options.new_students:
            self.notes.append(
                f"{again:,} of the new answers have the text of a stored one. If they are the same "
                "answers, give the file an answer_id column, or they count twice."
            )
        disputed = [
            takes_score(old, entry)
            for entry in self.bundle.answers
            if (old := stored.get(entry.record.key))
            and old.is_reviewed
            and entry.record.score not in (None, old.score)
        ]
        outcomes = {"replace": disputed.count(True), "do not replace": disputed.count(False)}
        for outcome, count in outcomes.items():
            if count:
                self.notes.append(
                    f"The file's scores {outcome} {plural(count, 'score')} given on the Grade page."
                )

    def imply_questions(self) -> None:
        scores: dict[str, set[float]] = defaultdict(set)
        for answer in self.after.answers.values() if self.bundle.implied_questions else ():
            scores[answer.question_id].update(answer.given_scores.values())
        for entry in self.bundle.implied_questions:
            name = entry.record.question_id
            known = self.question(name, entry.where)
            try:
                self.after.questions[name] = with_implied(known, entry, scores[name])
            except SagError as error:
                self.problems.append(f"{entry.where}: question {name}: {error}")
        self.notes += outranked_note(self.after.questions, self.bundle.implied_questions)

    def add_rubrics(self) -> None:
        rows: dict[str, list[RubricRow]] = defaultdict(list)
        for entry in self.distinct(self.bundle.rubric, lambda record: record, "keyphrase"):
            question_id, row = entry.record
            self.question(question_id, entry.where)
            rows[question_id].append(row)
        for question_id, rubric in rows.items():
            old = self.after.questions[question_id]
            self.after.questions[question_id] = replace(old, rubric=Rubric(tuple(rubric)))

    def take_over_earlier(self) -> None:
        if not self.options.earlier:
            return
        answers = grouped(self.after.answers.values(), lambda answer: answer.question_id)
        for name, earlier in self.options.earlier.items():
            if question := self.after.questions.get(name):
                scores = {score for a in answers[name] for score in a.given_scores.values()}
                self.after.questions[name] = with_earlier(question, earlier, scores)

    def infer_questions(self, stored: Mapping[str, Question]) -> None:
        answers = grouped(self.after.answers.values(), lambda answer: answer.question_id)
        for question_id, where in self.question_rows.items():
            try:
                question, with_splits = infer_question(
                    self.after.questions[question_id], answers[question_id]
                )
            except SagError as error:
                self.problems.append(f"{where}: question {question_id}: {error}")
                continue
            self.after.questions[question_id] = question
            self.after.answers.update({answer.key: answer for answer in with_splits})
            for _, score in question.points_to_score:
                self.check_score(question, score, where, "points_to_score gives")
            for answer in answers[question_id]:
                row = self.answer_rows.get(answer.key, f"{where}: stored answer {answer.answer_id}")
                for column, score in answer.given_scores.items():
                    self.check_score(question, score, row, f"{column} is", always=True)
        self.note_medians()
        touched = {name: answers[name] for name in self.question_rows}
        final = with_final_languages(stored, self.after.questions, touched)
        self.after.questions.update(final)
        self.notes += language_notes(stored, final)
        if unanswered := [name for name in self.question_rows if not answers[name]]:
            count = plural(len(unanswered), "question")
            self.notes.append(f"No answers yet for {count}: {', '.join(unanswered[:8])}.")

    def note_medians(self) -> None:
        imported = (self.after.answers.get(key) for key in self.answer_rows)
        if count := sum(bool(a and a.score_is_median and not a.is_reviewed) for a in imported):
            self.notes.append(
                f"With no score of their own, {plural(count, 'answer')} got the raters' median. "
                "Where that lies between two levels, it is the lower one."
            )

    def check_score(
        self, question: Question, score: float | None, where: str, what: str, always: bool = False
    ) -> None:
        """Note a problem if the score is not on the question's scale.

        An inferred scale binds only the scores that it was inferred from, which pass `always`.
        """
        scale = question.scale if always or not question.scale_is_inferred else None
        if scale and score is not None and score not in scale.levels:
            advice = " If it means “not graded”, give it with --ungraded." if score < 0 else ""
            self.problems.append(
                f"{where}: {what} {number(score)}, which is not on the scale of question "
                f"{question.question_id} ({scale}). Correct it, or list the question's levels."
                f"{advice}"
            )

    def add_markups(self) -> list[Entry[Annotation]]:
        """Add the answers that other tools' files bring, and give their marks as annotations."""
        placed = place_markups(self.bundle, self.after.answers.values(), self.options)
        for entry in placed.new_answers:
            self.question(entry.record.question_id, entry.where)
            self.after.answers[entry.record.key] = entry.record
            self.answer_rows[entry.record.key] = entry.where
        self.notes += placed.notes
        self.unmatched += placed.unmatched
        return placed.annotations

    def add_annotations(self, entries: Sequence[Entry[Annotation]]) -> None:
        for entry in self.distinct(entries, annotation_key, "answer and annotator"):
            annotation = entry.record
            if problem := _annotation_problem(
                annotation, self.after.answers.get(annotation.answer_key)
            ):
                self.unmatched.append(f"{entry.where}: {problem}")
                continue
            question = self.after.questions[annotation.question_id]
            self.check_score(question, annotation.score, entry.where, "score is")
            if old := self.after.annotations.get(annotation_key(annotation)):
                annotation = self.updated(updated_annotation, old, entry)
            self.after.annotations[annotation_key(annotation)] = annotation


def _annotation_problem(annotation: Annotation, answer: Answer | None) -> str | None:
    """Return why the annotation cannot be stored on this answer; None if it can."""
    if len(annotation.annotator) > limits.ID_LENGTH:
        return f"the annotator's name is longer than {limits.ID_LENGTH} characters."
    if not answer:
        return (
            f"there is no answer {annotation.answer_id} to question {annotation.question_id}. "
            "Import the answers first, or with this file."
        )
    for span in annotation.spans:
        if not 0 <= span.start < span.end <= len(answer.text):
            return (
                f"the span {span.start} to {span.end} is empty or lies outside the answer, "
                f"which has {len(answer.text)} characters."
            )
    return None
