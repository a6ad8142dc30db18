"""One question's answers as a teacher works through them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from sag_core.classroom.near_identical import group_keys
from sag_core.classroom.new_questions import is_new_to, why_not_offered
from sag_core.classroom.proposals import Proposal
from sag_core.classroom.run_reasons import with_run_reasons
from sag_core.classroom.ticks import (
    is_fully_ticked,
    nothing_found,
    recomputed,
    score_of,
    ticks_by_idea,
    ticks_of,
    with_ticks,
)
from sag_core.records import Answer, AnswerKey, Finding, Prediction, Question, Scale, Tick
from sag_core.store.results.runs import Run
from sag_core.training.plan import FEWEST_GRADED

Basis = Literal["marks", "rule", "run"]
"""What proposals come from. "marks" is the model answer together with the teacher's marks, and
"run" is a run's opinions, as both of those correct them."""
Findings = Mapping[AnswerKey, tuple[Finding, ...]]
TAKEN_FROM = "from data set"
"""A column of a question that the user said is another data set's."""


@dataclass(frozen=True)
class Group:
    """Near-identical answers. The first stands for them all."""

    answers: tuple[Answer, ...]
    proposal: Proposal

    @property
    def first(self) -> Answer:
        return self.answers[0]


@dataclass(frozen=True)
class TrackRecord:
    """How a grader did on the marks that one class got for one question."""

    scale: Scale
    pairs: Sequence[tuple[Prediction, float]]
    """Each mark, after the prediction that was made without it."""


@dataclass(frozen=True)
class Review:
    """A question's answers, with people's scores and the grader's proposals."""

    question: Question
    answers: Sequence[Answer]
    proposals: Mapping[AnswerKey, Proposal]
    gains: Mapping[AnswerKey, float] = field(default_factory=dict)
    """How much marking each answer would teach, if the proposals follow the marks."""
    basis: Basis = "rule"
    shown: Mapping[AnswerKey, Proposal] = field(default_factory=dict)
    """For marked answers, the proposal as it stood when the mark was given."""
    find_ideas: Callable[[Mapping[AnswerKey, float]], Findings] = lambda scores: {}
    """Returns the findings of the answers that are read, given the scores that are known."""
    earlier_marks: Sequence[Answer] = ()
    """The marked answers of earlier classes that the proposals follow too."""
    contradicts_earlier: bool = False
    """Whether this class's marks speak against those, so that they are left out."""
    other_records: Sequence[TrackRecord] = ()
    """How the same grader did on the teacher's marks of other questions, or of other classes."""
    run_records: Sequence[TrackRecord] = ()
    """Where proposals start from a run, how its opinions did in each question that has marks."""
    doubts_run: bool = False
    """Whether those speak against the run, so that it saves no checks."""
    disputed: Mapping[AnswerKey, float] = field(default_factory=dict)
    """The reference grader's score for each answer on which it disagrees with the run."""

    def proposal(self, answer: Answer) -> Proposal:
        return self.proposals.get(answer.key, Proposal(None))

    @cached_property
    def ungraded(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.score is None]

    def final_score(self, answer: Answer) -> float | None:
        """A person's score, else an accepted proposal. None while there is neither."""
        return self.proposal(answer).score if answer.score is None else answer.score

    def shown_score(self, answer: Answer) -> float | None:
        """A person's score, else the grader's, whether that is accepted or only proposed."""
        return self.proposal(answer).proposed if answer.score is None else answer.score

    def findings(self, answer: Answer) -> tuple[Finding, ...]:
        """Return what became of each of the question's ideas in the answer.

        These are the teacher's ticks where there are any, and else the reference grader's
        findings, as a run's reasons amend them. There are none until the answer is read.
        """
        return self._findings.get(answer.key, ())

    @cached_property
    def _findings(self) -> Findings:
        question, scores = self.question, {}
        for answer in self.answers:
            is_from_elsewhere = self.proposal(answer).is_exact or self.basis == "run"
            score = self.shown_score(answer) if is_from_elsewhere else self.final_score(answer)
            if self.is_ticked(answer):
                score = score_of(question, answer.ticks)
            if score is not None:
                scores[answer.key] = score
        findings = dict(self.find_ideas(scores))
        for answer in self.answers:
            opinion = self.proposal(answer).opinion
            if opinion and answer.key in findings and opinion.score == scores.get(answer.key):
                findings[answer.key] = with_run_reasons(
                    question, answer.text, findings[answer.key], opinion
                )
            if answer.ticks and (answer.key in findings or self.is_ticked(answer)):
                found = findings.get(answer.key) or nothing_found(question)
                findings[answer.key] = with_ticks(question, found, answer.ticks)
        return findings

    def is_ticked(self, answer: Answer) -> bool:
        """Return whether the teacher has decided on each of the ideas in this answer."""
        return bool(answer.ticks) and is_fully_ticked(self.question, answer.ticks)

    def ticks(self, answer: Answer) -> tuple[Tick, ...]:
        """Return a tick for each idea: the teacher's, or else the one that is proposed."""
        proposed = ticks_of(self.question, self.findings(answer) or nothing_found(self.question))
        given = (tick for _, tick in ticks_by_idea(self.question, answer.ticks))
        return tuple(tick or other for tick, other in zip(given, proposed, strict=True))

    def accounts_for(self, answer: Answer) -> bool:
        """Return whether the answer's findings come to its score, be that final or proposed."""
        if not self.findings(answer):
            return False
        return score_of(self.question, self.ticks(answer)) == self.shown_score(answer)

    @cached_property
    def idea_counts(self) -> list[Counter[float]]:
        """For each idea, how many answers earn each amount. Empty until all of them are read."""
        by_idea = zip(*map(self.findings, self.answers), strict=False)
        return [Counter(f.points for f in of_idea if f.status == "found") for of_idea in by_idea]

    @cached_property
    def outdated_marks(self) -> list[tuple[Answer, Answer]]:
        """The marked answers whose ticks earn other points by now, as they are and would be."""
        pairs = ((a, recomputed(self.question, a)) for a in self.answers if a.ticks)
        return [(old, new) for old, new in pairs if new != old]

    @cached_property
    def accepted(self) -> list[Answer]:
        """The answers whose final score is a grader's."""
        return [answer for answer in self.ungraded if self.final_score(answer) is not None]

    @property
    def unscored_count(self) -> int:
        """The number of answers that have no final score yet."""
        return sum(self.final_score(answer) is None for answer in self.ungraded)

    @property
    def training_count(self) -> int:
        """How many answers a grader could be trained on."""
        return sum(a.score is not None and a.split != "test" for a in self.answers)

    @cached_property
    def near_identical(self) -> list[list[Answer]]:
        """All answers, in lists of near-identical ones."""
        texts = tuple(answer.text for answer in self.answers)
        groups: dict[tuple[str, ...], list[Answer]] = {}
        keys = group_keys(self.question, texts)
        for answer, key in zip(self.answers, keys, strict=True):
            groups.setdefault(key, []).append(answer)
        return list(groups.values())

    def _group(self, answers: Sequence[Answer]) -> Group:
        in_order = sorted(answers, key=lambda answer: self.proposal(answer).certainty)
        return Group(tuple(in_order), self.proposal(in_order[0]))

    @cached_property
    def waiting(self) -> list[Group]:
        """The answers that have no final score."""
        return [
            self._group(unmarked)
            for alike in self.near_identical
            if (unmarked := [answer for answer in alike if self.final_score(answer) is None])
        ]

    @cached_property
    def compared(self) -> list[Group]:
        """The marked answers that also have a proposal, which was made without their mark."""
        marked = (
            [a for a in alike if _is_a_check(a) and self.proposal(a).proposed is not None]
            for alike in self.near_identical
        )
        return [Group(tuple(members), self.proposal(members[0])) for members in marked if members]

    @cached_property
    def flagged_and_compared(self) -> list[Group]:
        """The marked answers that needed a person, where a run had given its opinion of them.

        They test the run as well as any, but are no part of a random sample.
        """
        marked = (
            [a for a in alike if _is_a_check(a) and self.proposal(a).needs_person]
            for alike in (self.near_identical if self.basis == "run" else ())
        )
        groups = (Group(tuple(members), self.proposal(members[0])) for members in marked if members)
        return [group for group in groups if group.proposal.prediction]

    @cached_property
    def checked(self) -> list[tuple[float, float]]:
        """For each mark that confirmed or corrected a proposal, the proposed score and the mark."""
        pairs: list[tuple[float, float]] = []
        for alike in self.near_identical:
            marked = (answer for answer in alike if answer.key in self.shown)
            scores = ((self.shown[answer.key].proposed, answer.score) for answer in marked)
            pairs += {(old, new) for old, new in scores if old is not None and new is not None}
        return pairs

    def group_of(self, answer: Answer) -> Group:
        """The answer, followed by the near-identical ones that are scored as it is."""

        def state(member: Answer) -> object:
            return member.score, member.is_reviewed, self.final_score(member)

        alike = next(alike for alike in self.near_identical if answer in alike)
        others = (member for member in alike if member != answer and state(member) == state(answer))
        return Group((answer, *others), self.proposal(answer))


def _is_a_check(answer: Answer) -> bool:
    """Return whether the answer has a mark that was decided for it, and not for another."""
    return answer.score is not None and not answer.is_marked_along


def lacks_scale(question: Question, graded: int) -> bool:
    """Whether the user must state the scale: there is none, or too few scores to infer it from."""
    return not question.scale or (question.scale_is_inferred and graded < FEWEST_GRADED)


def runs_for(
    question: Question, dataset_id: int, runs: Sequence[Run]
) -> tuple[list[Run], Run | None]:
    """The runs that could grade it, and the one to use unless the user says otherwise.

    Ids such as 1 repeat, so another data set's is used unasked only for the very same question.
    An expensive grader never is, nor a shared one to which the question is new.
    """
    levels = set(question.scale.levels if question.scale else ())
    of_dataset, other, same_question = [], [], []
    for run in runs:
        if is_new_to(run, question, dataset_id):
            if not why_not_offered(run, question):
                other.append(run)
            continue
        stored_for = run.record.proposes_for if run.dataset.id == dataset_id else ()
        can_grade = run.record.scores_new_text or question.question_id in stored_for
        trained = run.record.questions.get(question.question_id) if can_grade else None
        if not trained or not trained.scale or not levels >= set(trained.scale.levels):
            continue
        if run.dataset.id == dataset_id and trained.scale.highest == max(levels):
            of_dataset.append(run)
            continue
        other.append(run)
        is_copied = question.extra.get(TAKEN_FROM) == run.dataset.name
        has_same_prompt = question.prompt and trained.prompt.split() == question.prompt.split()
        if trained.scale == question.scale and (is_copied or has_same_prompt):
            same_question.append(run)
    free = (run for run in (*of_dataset, *same_question) if not run.record.call_cost)
    return [*of_dataset, *other], next(free, None)
