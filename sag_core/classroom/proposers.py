"""The sources of a question's proposals, behind one interface: a run, the rule, the live grader."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from sag_core.classroom.live_grader import review_before_reading, store_readings, stored_grader
from sag_core.classroom.new_questions import question_as_graded
from sag_core.classroom.opinions.correcting import TwoGraders, corrected
from sag_core.classroom.proposals import (
    Proposal,
    as_pending,
    held_out_proposals,
    lacks_matcher,
    matcher_of,
    reads_code,
    rule_proposals,
    store_proposals,
    stored_proposals,
    without_imported_score,
)
from sag_core.classroom.review import Review
from sag_core.graders.reference import Leniency, why_ungradable
from sag_core.progress import Progress
from sag_core.records import Answer, AnswerKey, Question
from sag_core.rubric import DEFAULT_MATCHER
from sag_core.store.datasets import Dataset, count_answers, load_answers, load_questions
from sag_core.store.grading.earlier_classes import earlier_classes
from sag_core.store.grading.grader_scores import GraderRecord
from sag_core.store.results.runs import Run

_RULE_RECIPES = ("span-rule", "regexp-rule")
_MOST_OTHER_QUESTIONS = 8


@dataclass(frozen=True)
class Proposer(ABC):
    """A source of proposals for one question's answers."""

    dataset: Dataset
    record: GraderRecord
    """What is stored when it is chosen, with the question as it knows it."""
    id: str
    """What tells it from the question's other proposers."""
    title: str
    run: Run | None = None
    leniencies: Callable[[], Sequence[Leniency]] = tuple
    """Returns what the marks of the teacher's other questions say of the teacher."""
    follows_marks: ClassVar[bool] = False
    """Whether its proposals change with each mark."""

    @property
    def is_live(self) -> bool:
        """Whether `propose` works anew each time. If not, each answer's result is stored once."""
        return self.record.is_live

    @abstractmethod
    def propose(self, answers: Sequence[Answer], stored: Mapping[AnswerKey, Proposal]) -> Review:
        """Return the answers with the proposals that it has now. Those `stored` can be left out."""

    def corrected(self, review: Review) -> Review:
        """Return the review, whose proposals are those of `propose`, as the marks correct it."""
        return review

    @abstractmethod
    def prepare(self, progress: Progress) -> None:
        """Do the slow work that some of its proposals wait for, if there is any."""

    @property
    def reads_code(self) -> bool:
        """Whether it tells one operator from another."""
        return reads_code(self.run, self.record.question)

    def differences(self, then: Question, now: Question) -> list[str]:
        """Return the names of the parts that it goes by, and in which the questions differ.

        A question without a rubric or a matcher of its own leaves them to its proposer.
        """
        return _changed(
            rubric=bool(now.rubric)
            and (now.rubric, now.points_to_score) != (then.rubric, then.points_to_score),
            scale=now.scale != then.scale,
            matcher=now.matcher not in (None, then.matcher),
            threshold=now.matcher is not None and now.threshold != then.threshold,
        )


class RunProposer(Proposer):
    """A trained or attached run, corrected by the marks and the reference grader.

    Once the run is deleted, only the answers on which it gave its opinion keep a proposal.
    """

    follows_marks: ClassVar[bool] = True

    @classmethod
    def of(cls, dataset: Dataset, question: Question, run: Run) -> "RunProposer":
        """Return the run as a proposer for one of the data set's questions."""
        known = question_as_graded(run, question, dataset.id)
        title = run.name if run.dataset.id == dataset.id else f"{run.name}, of {run.dataset.name}"
        record = GraderRecord(known, run.name, run.dataset.name)
        return cls(dataset, record, cls.id_of(run.name), title, run)

    @staticmethod
    def id_of(run_name: str) -> str:
        """Return the id that a run has as a proposer, or will have once it is trained."""
        return f"run {run_name}"

    def propose(self, answers: Sequence[Answer], stored: Mapping[AnswerKey, Proposal]) -> Review:
        question, run = self.record.question, self.run
        found = stored_proposals(self.dataset, run, question.question_id) if run else {}
        by_cues = bool(run and run.record.settings.grader in _RULE_RECIPES)
        return Review(question, answers, as_pending(found, question, by_cues=by_cues), basis="run")

    def corrected(self, review: Review) -> Review:
        opinions = {key: proposal.uncorrected for key, proposal in review.proposals.items()}
        here = self._beside_reference(replace(review, proposals=opinions), self.leniencies)
        if not review.unscored_count:  # so that handing back need not weigh each pair of questions
            return corrected(here, [])
        return corrected(
            here, [*self._other_questions(), *self._in_earlier_classes(review.question)]
        )

    def _beside_reference(
        self, review: Review, leniencies: Callable[[], Sequence[Leniency]] = tuple
    ) -> TwoGraders:
        """Return the run's opinions in the review, together with the reference grader's."""
        question, answers = review.question, review.answers
        if self.run:
            lacking = [answer for answer in answers if answer.key not in review.proposals]
            tested = held_out_proposals(self.dataset, self.run, question.question_id, lacking)
            review = replace(review, proposals={**tested, **review.proposals})
        if why_ungradable(question):
            return TwoGraders(review, {})
        second = LiveProposer.of(self.dataset, question, leniencies).propose(answers, {})
        read = second.proposals if second.basis == "marks" else {}
        return TwoGraders(review, {key: p.prediction for key, p in read.items() if p.prediction})

    def _in_earlier_classes(self, question: Question) -> list[TwoGraders]:
        """Return the question in each earlier class that has marks, with the run's opinions."""
        found = []
        for other in earlier_classes(self.dataset, question):
            if self.run and other.marked:
                name = other.question.question_id
                opinions = stored_proposals(other.dataset, self.run, name)
                review = Review(other.question, load_answers(other.dataset, [name]), opinions)
                found.append(replace(self, dataset=other.dataset)._beside_reference(review))
        return found

    def _other_questions(self) -> list[TwoGraders]:
        """Return the data set's other questions that were marked here, those with most first."""
        if not self.run:
            return []
        counts, others = count_answers(self.dataset), list[TwoGraders]()
        counts.pop(self.record.question.question_id, None)
        marked = sorted(
            (q for q in counts if counts[q].reviewed), key=lambda q: -counts[q].reviewed
        )
        questions = load_questions(self.dataset) if marked else {}
        for name in marked:
            if not questions[name].scale or len(others) == _MOST_OTHER_QUESTIONS:
                continue
            opinions = stored_proposals(self.dataset, self.run, name)
            if opinions or name in self.run.record.questions:
                review = Review(questions[name], load_answers(self.dataset, [name]), opinions)
                others.append(self._beside_reference(review))
        return others

    def prepare(self, progress: Progress) -> None:
        if self.run:
            name = self.record.question.question_id
            store_proposals(self.dataset, self.run, name, progress)


class RuleProposer(Proposer):
    """The rubric's rule, which adds up the points of the keyphrases that an answer has."""

    @classmethod
    def of(cls, dataset: Dataset, question: Question) -> "RuleProposer":
        """Return the rule of the question as it is given."""
        title = "The rubric's rule" if question.rubric else "No grader"
        return cls(dataset, GraderRecord(_with_matcher(question)), "rule", title)

    def propose(self, answers: Sequence[Answer], stored: Mapping[AnswerKey, Proposal]) -> Review:
        question = self.record.question
        is_needed = any(a.key not in stored for a in without_imported_score(answers))
        found = (
            rule_proposals(question, answers) if is_needed and not lacks_matcher(question) else {}
        )
        return Review(question, answers, as_pending(found, question, by_cues=True))

    def prepare(self, progress: Progress) -> None:
        if self.record.question.rubric:
            matcher_of(self.record.question, download=True)

    def differences(self, then: Question, now: Question) -> list[str]:
        return super().differences(then, _with_matcher(now))


class LiveProposer(Proposer):
    """The reference grader, which goes by the question as it is now and follows each mark."""

    follows_marks: ClassVar[bool] = True

    @classmethod
    def of(
        cls, dataset: Dataset, question: Question, leniencies: Callable[[], Sequence[Leniency]]
    ) -> "LiveProposer":
        """Return the reference grader as a proposer for one of the data set's questions."""
        record, title = GraderRecord(question, is_live=True), "The model answer and your marks"
        return cls(dataset, record, "live", title, leniencies=leniencies)

    def propose(self, answers: Sequence[Answer], stored: Mapping[AnswerKey, Proposal]) -> Review:
        if grader := stored_grader(self.dataset, self.record.question, answers):
            return grader.review(answers, self.leniencies())
        return review_before_reading(self.record.question, answers)

    def prepare(self, progress: Progress) -> None:
        store_readings(self.dataset, self.record.question, progress)

    @property
    def reads_code(self) -> bool:
        return False

    def differences(self, then: Question, now: Question) -> list[str]:
        return _changed(
            model_answer=now.references != then.references,
            criteria=now.criteria_columns != then.criteria_columns,
            rubric=now.rubric != then.rubric,
            scale=now.scale != then.scale,
        )


def _changed(**has_changed: bool) -> list[str]:
    return [part.replace("_", " ") for part, is_changed in has_changed.items() if is_changed]


def _with_matcher(question: Question) -> Question:
    return replace(question, matcher=question.matcher or DEFAULT_MATCHER)
