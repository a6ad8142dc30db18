"""A data set's scores as stored facts: who gave each, and what another grader would change."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sag_core.classroom.checking import require_evidence
from sag_core.classroom.learning import review_before_reading, stored_learner
from sag_core.classroom.ordering import queue
from sag_core.classroom.proposals import (
    Proposal,
    as_pending,
    held_out_proposals,
    lacks_matcher,
    reads_code,
    rule_proposals,
    screening_only,
    stored_proposals,
    unproposed,
    with_exact_matches,
)
from sag_core.classroom.regrading import (
    Regrading,
    as_rule,
    differences,
    grader_record,
    learner_differences,
)
from sag_core.classroom.review import Basis, Review, lacks_scale, runs_for
from sag_core.errors import ConflictError, DiskError, QuotaError, SagError
from sag_core.graders.reference import Leniency, why_ungradable
from sag_core.records import Answer, AnswerKey, Prediction, Question
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset, count_answers, load_answers, load_questions
from sag_core.store.grading.grader_scores import (
    ChosenGrader,
    GraderRecord,
    add_grader_scores,
    choose_grader,
    load_chosen_graders,
    load_grader_scores,
)
from sag_core.store.grading.reviews import ScoreChange, give_scores, save_shown_proposals
from sag_core.store.results.runs import Run, every_run

REFERENCE_RECIPE = "reference"
_RULE_RECIPES = ("span-rule", "regexp-rule")
_MOST_OTHER_QUESTIONS = 8


class Gradebook:
    """The graders and scores of a data set's questions.

    A question gets its grader when it is first reviewed: the newest run that fits, else the one
    that learns from the model answer and each mark. Another takes over only through `apply`.
    A grader's scores are proposals until `accept` makes them final, and then they stay.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.questions = load_questions(dataset)
        self.runs = every_run(dataset.workspace)
        self.graders = load_chosen_graders(dataset)

    def run_of(self, question_id: str) -> Run | None:
        """The run that grades the question. None if that is no run, or a deleted one."""
        grader = self.graders.get(question_id)
        return next((run for run in self.runs if grader and run.id == grader.run_id), None)

    def fitting_runs(self, question_id: str) -> tuple[list[Run], Run | None]:
        """The runs that could grade the question, and the one to suggest."""
        return runs_for(self.questions[question_id], self.dataset.id, self.runs)

    def learns(self, question_id: str) -> bool:
        """Whether the question's proposals follow the teacher's marks, or will when reviewed."""
        if grader := self.graders.get(question_id):
            return grader.record.learns
        question = self.questions[question_id]
        return not (why_ungradable(question) or self._suggested_run(question))

    def review(self, question_id: str) -> Review:
        """The question's answers with their proposals and final scores.

        A run's proposals come from `store_proposals`, and a learning grader's need
        `store_readings`. A job calls those for the answers that lack them.
        """
        question, answers = self.questions[question_id], load_answers(self.dataset, [question_id])
        is_being_graded = any(answer.score is None or answer.is_reviewed for answer in answers)
        if not is_being_graded:
            return Review(question, answers, {})
        if not lacks_scale(question, sum(answer.score is not None for answer in answers)):
            self._choose_first_grader(question, answers)
        elif question_id not in self.graders:
            return Review(question, answers, {})
        if not (grader := self.graders.get(question_id)):
            return Review(question, answers, screening_only(question, answers))
        if grader.record.learns:
            review = self._learned(question, answers) or review_before_reading(question, answers)
            stored = _from_stored(load_grader_scores(self.dataset, grader))
            review = replace(review, proposals={**review.proposals, **_accepted(stored)})
        else:
            stored = self._stored_scores(grader, answers)
            review = Review(question, answers, stored, basis=_basis(grader.record))
        review = _compared_exactly(review, grader.record, self.run_of(question_id))
        known = stored if grader.record.learns else review.proposals
        marked = (answer.key for answer in answers if answer.is_reviewed)
        return replace(review, shown={key: known[key] for key in marked if key in known})

    def count_accepted(self, question_id: str) -> int:
        """Return how many of the question's answers have a grader's score as their final one."""
        if not (grader := self.graders.get(question_id)):
            return 0
        if _is_from_format_4(grader):
            return len(self.review(question_id).accepted)
        accepted = _accepted(_from_stored(load_grader_scores(self.dataset, grader)))
        answers = load_answers(self.dataset, [question_id])
        return sum(answer.score is None and answer.key in accepted for answer in answers)

    def rule_without_matcher(self, question_id: str) -> Question | None:
        """Return the question as its rule has it, if the rule grades it and lacks its model."""
        record = grader.record if (grader := self.graders.get(question_id)) else None
        is_rule = record and not (record.run or record.learns)
        return record.question if record and is_rule and lacks_matcher(record.question) else None

    def _learned(self, question: Question, answers: Sequence[Answer]) -> Review | None:
        learner = stored_learner(self.dataset, question, answers)
        return learner.review(answers, self._leniencies(question.question_id)) if learner else None

    def _leniencies(self, question_id: str) -> list[Leniency]:
        """What the marks that were given here to other questions say of the teacher."""
        counts = count_answers(self.dataset)
        marked = [q for q in counts if counts[q].reviewed and q != question_id and self.learns(q)]
        found = []
        for name in marked[:_MOST_OTHER_QUESTIONS]:
            answers = load_answers(self.dataset, [name])
            if learner := stored_learner(self.dataset, self.questions[name], answers):
                found.append(learner.leniency(answers))
        return found

    def _stored_scores(
        self, grader: ChosenGrader, answers: Sequence[Answer]
    ) -> dict[AnswerKey, Proposal]:
        """A run's or the rule's scores. Answers with none get theirs now, and it is stored."""
        then = grader.record.question
        run = self.run_of(then.question_id)
        from_run = stored_proposals(self.dataset, run, then.question_id) if run else {}
        stored = load_grader_scores(self.dataset, grader)
        pending = as_pending(from_run, then, by_cues=_goes_by_cues(run))
        unscored = [a for a in _without_imported_score(answers) if a.key not in stored]
        if unscored and not grader.record.run and not lacks_matcher(then):
            pending = as_pending(rule_proposals(then, answers), then, by_cues=True)
        # A call that failed is not the grader's score, as asking again may bring one.
        scored = {key: p for key, p in pending.items() if p.prediction or not grader.record.run}
        if new := _as_stored(unscored, scored):
            add_grader_scores(self.dataset, grader, new)
            stored = load_grader_scores(self.dataset, grader)
        proposals = _from_stored(stored)
        for answer in _without_imported_score(answers):
            if answer.key in pending and not proposals.get(answer.key, Proposal(None)).prediction:
                proposals[answer.key] = pending[answer.key]
        for key in proposals.keys() & from_run.keys():
            proposals[key] = replace(proposals[key], highlights=from_run[key].highlights)
        return proposals

    def _choose_first_grader(self, question: Question, answers: Sequence[Answer]) -> None:
        """Store a grader for a question that has none yet, if anything can grade it."""
        grader, run, scores = self.graders.get(question.question_id), None, {}
        if grader:
            if not _is_from_format_4(grader):
                return
            # Its final scores have to stay, and it used Levenshtein where the model was missing.
            then = grader.record.question
            then = replace(then, matcher="levenshtein") if lacks_matcher(then) else as_rule(then)
            record = GraderRecord(then)
            proposals = rule_proposals(record.question, answers)
            scores = _as_stored(_without_imported_score(answers), proposals)
        elif run := self._suggested_run(question):
            record = grader_record(question, run, self.dataset.id)
        elif why_ungradable(question):
            return
        else:
            record = GraderRecord(question, learns=True)
        with suppress(ConflictError):  # another tab was first, and its choice stands
            choose_grader(self.dataset, record, run.id if run else None, scores, replacing=grader)
        self.graders = load_chosen_graders(self.dataset)

    def _suggested_run(self, question: Question) -> Run | None:
        """The run to use unasked. The data set's reference run is only the learner, held still."""
        run = self.fitting_runs(question.question_id)[1]
        is_own = run and run.dataset.id == self.dataset.id
        return None if run and is_own and run.record.settings.grader == REFERENCE_RECIPE else run

    def outdated_parts(self, question_id: str) -> list[str]:
        """What has changed since the question's grader was made, such as `rubric` or `scale`."""
        if not (grader := self.graders.get(question_id)):
            return []
        then, now = grader.record.question, self.questions[question_id]
        if grader.record.learns:  # its proposals follow the question, but accepted scores do not
            parts = learner_differences(then, now)
            return parts if parts and self.count_accepted(question_id) else []
        return differences(then, now if grader.record.run else as_rule(now))

    def newer_run(self, question_id: str) -> Run | None:
        """An up-to-date run that is newer than the question's grader, or than its choice."""
        grader, run = (
            self.graders.get(question_id),
            self._suggested_run(self.questions[question_id]),
        )
        if not grader or not run or run.id == grader.run_id:
            return None
        if differences(run.record.questions[question_id], self.questions[question_id]):
            return None
        return run if run.created > grader.created or self.outdated_parts(question_id) else None

    def preview(
        self, question_id: str, run: Run | None, *, learns: bool = False
    ) -> Regrading | None:
        """The question as `run` would grade it; with None, as today's rule or learner would.

        Returns None until `store_proposals` or `store_readings` has been called for it.
        """
        before = self.review(question_id)
        question, answers = before.question, before.answers
        if learns:
            record, after = GraderRecord(question, learns=True), self._learned(question, answers)
        else:
            record = grader_record(question, run, self.dataset.id)
            if run:
                found = held_out_proposals(self.dataset, run, question_id)
                found |= stored_proposals(self.dataset, run, question_id)
            else:
                found = rule_proposals(record.question, answers)
            proposals = as_pending(found, question, by_cues=_goes_by_cues(run))
            after = Review(question, answers, proposals, basis=_basis(record))
        if not after or unproposed(answers, after.proposals):
            return None
        after = _compared_exactly(after, record, run)
        return Regrading(self.graders.get(question_id), record, run, before, after)

    def apply(self, preview: Regrading) -> None:
        """Store the previewed grader. Its scores are proposals, also in place of accepted ones.

        Raises ConflictError if the preview is stale.
        """
        answers = [] if preview.record.learns else _without_imported_score(preview.after.answers)
        choose_grader(
            self.dataset,
            preview.record,
            preview.run.id if preview.run else None,
            _as_stored(answers, preview.after.proposals),
            replacing=preview.replacing,
            previewed=[answer.answer_id for answer in preview.before.ungraded],
        )
        self.graders = load_chosen_graders(self.dataset)

    def mark(self, review: Review, answers: Sequence[Answer], score: float | None) -> ScoreChange:
        """Give answers of the review a person's score, or take theirs back with None."""
        change = give_scores(self.dataset, answers, score)
        grader = self.graders.get(review.question.question_id)
        if grader and grader.record.learns:  # the next mark would change what it proposed
            unscored = [answer for answer in answers if review.final_score(answer) is None]
            shown = {
                answer.key: to_json(_score_only(review.proposal(answer))) for answer in unscored
            }
            with suppress(
                DiskError, QuotaError
            ):  # the mark is saved, and only a count goes by this
                save_shown_proposals(self.dataset, grader, shown)
        return change

    def accept(self, review: Review) -> None:
        """Make the review's proposals final, but for answers that need a person.

        Raises SagError while too few marks show how good they are, and ConflictError if the
        question's grader or accepted scores have changed since this gradebook was read.
        """
        name = review.question.question_id
        require_evidence(review, queue(review))
        if review.accepted and self.learns(name) and self.outdated_parts(name):
            raise SagError(
                f"Question {name} has changed since its other scores were accepted. "
                "Reopen those first, so that all are graded alike."
            )
        self._set_pending(review, review.ungraded, False)

    def reopen(self, review: Review, only: Collection[AnswerKey] | None = None) -> None:
        """Turn the review's accepted scores back into proposals; with `only`, just those."""
        answers = [answer for answer in review.answers if only is None or answer.key in only]
        self._set_pending(review, answers, True)

    def _set_pending(self, review: Review, answers: Sequence[Answer], is_pending: bool) -> None:
        if not (grader := self.graders.get(review.question.question_id)):
            return
        proposals = {**review.proposals, **review.shown}
        for answer in answers:
            if proposals.get(answer.key, Proposal(None)).proposed is not None:
                proposals[answer.key] = replace(proposals[answer.key], is_pending=is_pending)
        record = grader.record
        if record.learns:
            record = replace(record, question=review.question)
            proposals = {key: proposals[key] for key in (*_accepted(proposals), *review.shown)}
        choose_grader(
            self.dataset,
            record,
            grader.run_id,
            _as_stored(_without_imported_score(review.answers), proposals),
            replacing=grader,
            previewed=[answer.answer_id for answer in review.ungraded],
        )
        self.graders = load_chosen_graders(self.dataset)


def _is_from_format_4(grader: ChosenGrader) -> bool:
    """Return whether it is a rule of format 4, which showed scores as final and stored none."""
    return not (grader.record.run or grader.record.learns or grader.record.question.matcher)


def _compared_exactly(review: Review, record: GraderRecord, run: Run | None) -> Review:
    trusts_code = not record.learns and reads_code(run, record.question)
    proposals = with_exact_matches(
        review.proposals, review.question, review.answers, trusts_code=trusts_code
    )
    return replace(review, proposals=proposals)


def _accepted(proposals: Mapping[AnswerKey, Proposal]) -> dict[AnswerKey, Proposal]:
    return {key: proposal for key, proposal in proposals.items() if proposal.score is not None}


def _score_only(proposal: Proposal) -> Proposal:
    score = proposal.proposed
    return Proposal(None if score is None else Prediction(score, score), is_pending=True)


def _basis(record: GraderRecord) -> Basis:
    return "run" if record.run else "rule"


def _goes_by_cues(run: Run | None) -> bool:
    """Whether the run, or the rubric's rule for None, only adds up the rubric's matches."""
    return not run or run.record.settings.grader in _RULE_RECIPES


def _from_stored(stored: Mapping[AnswerKey, Any]) -> dict[AnswerKey, Proposal]:
    return {key: from_json(Proposal, content) for key, content in stored.items()}


def _without_imported_score(answers: Sequence[Answer]) -> list[Answer]:
    return [answer for answer in answers if answer.score is None or answer.is_reviewed]


def _as_stored(
    answers: Sequence[Answer], proposals: Mapping[AnswerKey, Proposal]
) -> dict[Answer, Any]:
    """The answers' proposals as JSON, without their highlights.

    Highlights stay with the run, as they are large and decide no score.
    """
    return {
        answer: to_json(replace(proposals[answer.key], highlights=None))
        for answer in answers
        if answer.key in proposals
    }
