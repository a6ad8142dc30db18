"""A data set's scores as stored facts: who gave each, and what another grader would change."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from sag_core.classroom.checking import require_evidence
from sag_core.classroom.live_grader import is_read, store_readings, stored_grader
from sag_core.classroom.ordering import queue
from sag_core.classroom.proposals import (
    Proposal,
    held_out_proposals,
    screening_only,
    unproposed,
    with_exact_matches,
    without_imported_score,
)
from sag_core.classroom.proposers import LiveProposer, Proposer, RuleProposer, RunProposer
from sag_core.classroom.regrading import Regrading
from sag_core.classroom.review import Findings, Review, lacks_scale, runs_for
from sag_core.classroom.ticks import item_points, score_of
from sag_core.errors import ConflictError, DiskError, QuotaError, SagError
from sag_core.graders.reference import Leniency, why_ungradable
from sag_core.progress import Progress
from sag_core.records import Answer, AnswerKey, Prediction, Question, Tick
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import Dataset, count_answers, load_answers, load_questions
from sag_core.store.grading.grader_scores import (
    ChosenGrader,
    add_grader_scores,
    choose_grader,
    load_chosen_graders,
    load_grader_scores,
)
from sag_core.store.grading.reviews import (
    ScoreChange,
    give_marks,
    give_scores,
    save_shown_proposals,
)
from sag_core.store.results.runs import Run, every_run
from sag_core.wording import plural

REFERENCE_RECIPE = "reference"
_MOST_OTHER_QUESTIONS = 8


class Gradebook:
    """The graders and scores of a data set's questions.

    A question gets its grader when it is first reviewed: the newest run that fits, else the live
    grader, which follows each mark. Another takes over only through `apply`.
    A grader's scores are proposals until `accept` makes them final, and then they stay.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.questions = load_questions(dataset)
        self.runs = every_run(dataset.workspace)
        self.graders = load_chosen_graders(dataset)
        self._held_leniencies: dict[str, Leniency | None] | None = None

    def proposer(self, question_id: str) -> Proposer:
        """Return the source of the question's proposals."""
        question, grader = self.questions[question_id], self.graders.get(question_id)
        if not grader:
            is_live = not (why_ungradable(question) or self._suggested_run(question))
            return self._live(question) if is_live else RuleProposer.of(self.dataset, question)
        record = grader.record
        if record.is_live:
            return self._live(question)
        if not record.run:
            return RuleProposer.of(self.dataset, record.question)
        if run := self.run_of(question_id):
            return replace(self.from_run(question, run), record=record)
        return RunProposer(self.dataset, record, "deleted", f"{record.run} (deleted)")

    def proposers(self, question_id: str) -> dict[str, Proposer]:
        """Return all that could propose the question's scores as it is now, by their ids."""
        question = self.questions[question_id]
        live = [] if why_ungradable(question) else [self._live(question)]
        runs = (self.from_run(question, run) for run in self.fitting_runs(question_id)[0])
        rule = [RuleProposer.of(self.dataset, question)] if question.rubric or not live else []
        return {proposer.id: proposer for proposer in (*live, *runs, *rule)}

    def _live(self, question: Question) -> LiveProposer:
        leniencies = partial(self._leniencies, question.question_id)
        return LiveProposer.of(self.dataset, question, leniencies)

    def from_run(self, question: Question, run: Run) -> RunProposer:
        """Return the source of proposals that start from this run."""
        leniencies = partial(self._leniencies, question.question_id)
        return replace(RunProposer.of(self.dataset, question, run), leniencies=leniencies)

    def run_of(self, question_id: str) -> Run | None:
        """Return the run that grades the question. None if that is no run, or a deleted one."""
        grader = self.graders.get(question_id)
        return next((run for run in self.runs if grader and run.id == grader.run_id), None)

    def fitting_runs(self, question_id: str) -> tuple[list[Run], Run | None]:
        """Return the runs that could grade the question, and the one to suggest."""
        return runs_for(self.questions[question_id], self.dataset.id, self.runs)

    def review(self, question_id: str) -> Review:
        """Return the question's answers with their ideas, proposals and final scores.

        It does no slow work. So proposals are missing until `prepare` has made them, and ideas
        until `store_readings` has read the answers. On a page, jobs do both.
        """
        question, answers = self.questions[question_id], load_answers(self.dataset, [question_id])
        find_ideas = partial(self._find_ideas, question, answers)
        return replace(self._with_proposals(question, answers), find_ideas=find_ideas)

    def reviews(self, names: Iterable[str] | None = None, *, with_ideas: bool) -> dict[str, Review]:
        """Return the reviews of these questions or of all, faster than one call for each would."""
        reviews, self._held_leniencies = {}, self._leniencies_by_question()
        try:
            for name in self.questions if names is None else names:
                review = reviews[name] = self.review(name)
                if with_ideas and review.answers:
                    review.findings(review.answers[0])  # while its grader is still in memory
        finally:
            self._held_leniencies = None
        return reviews

    def _find_ideas(
        self, question: Question, answers: Sequence[Answer], scores: Mapping[AnswerKey, float]
    ) -> Findings:
        grader = stored_grader(self.dataset, question, answers)
        if not grader:
            return {}
        return grader.findings(answers, self._leniencies(question.question_id), scores)

    def _with_proposals(self, question: Question, answers: Sequence[Answer]) -> Review:
        question_id = question.question_id
        if not without_imported_score(answers):
            return Review(question, answers, {})
        if question_id not in self.graders:
            if lacks_scale(question, sum(answer.score is not None for answer in answers)):
                return Review(question, answers, {})
            self._choose_first_grader(question)
        if not (grader := self.graders.get(question_id)):
            return Review(question, answers, screening_only(question, answers))
        proposer, stored = self.proposer(question_id), self._stored(grader)
        review = replace(proposer.propose(answers, stored), question=question)
        if not proposer.is_live:
            stored = self._made_once(grader, review, stored)
            review = proposer.corrected(replace(review, proposals=stored))
            graded_here = review.proposals.keys() & {a.key for a in without_imported_score(answers)}
            review = replace(review, proposals={key: review.proposals[key] for key in graded_here})
        review = replace(review, proposals={**review.proposals, **_accepted(stored)})
        review = _compared_exactly(review, proposer)
        known = stored if proposer.follows_marks else review.proposals
        marked = (
            answer.key for answer in answers if answer.is_reviewed and not answer.is_marked_along
        )
        return replace(review, shown={key: known[key] for key in marked if key in known})

    def prepare(self, question_id: str, progress: Progress) -> None:
        """Do the slow work that the question's proposals wait for, as a page's job would."""
        if self.proposer(question_id).is_live:
            self.proposer(question_id).prepare(progress)
            return
        review = self.review(question_id)
        proposer = self.proposer(question_id)  # the review may have chosen it
        if unproposed(review.answers, review.proposals):
            proposer.prepare(progress)
        if proposer.follows_marks and review.unscored_count:
            store_readings(self.dataset, review.question, progress)

    def count_accepted(self, question_id: str) -> int:
        """Return how many of the question's answers have a grader's score as their final one."""
        if question_id not in self.graders:
            return 0
        answers = load_answers(self.dataset, [question_id])
        return len(self.final_scores([answer for answer in answers if answer.score is None]))

    def final_scores(self, answers: Sequence[Answer]) -> dict[AnswerKey, float]:
        """Return the final score of those of the answers that have one. It asks no grader."""
        scores = {answer.key: answer.score for answer in answers if answer.score is not None}
        unmarked = {answer.key for answer in answers} - scores.keys()
        for name in self.graders.keys() & {name for name, _ in unmarked}:
            stored = load_grader_scores(self.dataset, self.graders[name])
            for key in unmarked & stored.keys():
                if (score := from_json(Proposal, stored[key]).score) is not None:
                    scores[key] = score
        return scores

    def _leniencies(self, question_id: str) -> list[Leniency]:
        """Return what the marks that were given here to other questions say of the teacher."""
        known = self._held_leniencies
        if known is None:
            known = self._leniencies_by_question(but=question_id)
        others = [leniency for name, leniency in known.items() if name != question_id]
        return [leniency for leniency in others[:_MOST_OTHER_QUESTIONS] if leniency is not None]

    def _leniencies_by_question(self, but: str | None = None) -> dict[str, Leniency | None]:
        """Return the leniency of the first marked questions; None for one that is not read."""
        counts = count_answers(self.dataset)
        marked = [name for name in counts if counts[name].reviewed and name != but]
        found = {}
        for name in marked[: _MOST_OTHER_QUESTIONS + (but is None)]:
            answers = load_answers(self.dataset, [name])
            grader = stored_grader(self.dataset, self.questions[name], answers)
            found[name] = grader.leniency(answers) if grader else None
        return found

    def _stored(self, grader: ChosenGrader) -> dict[AnswerKey, Proposal]:
        stored = load_grader_scores(self.dataset, grader)
        return {key: from_json(Proposal, content) for key, content in stored.items()}

    def _made_once(
        self, grader: ChosenGrader, fresh: Review, stored: Mapping[AnswerKey, Proposal]
    ) -> dict[AnswerKey, Proposal]:
        """Return the stored proposals, after storing those of `fresh` for answers with none."""
        answers = without_imported_score(fresh.answers)
        # A call that failed is not the grader's score, as asking again may bring one.
        scored = {k: p for k, p in fresh.proposals.items() if p.prediction or not grader.record.run}
        if new := _as_stored([answer for answer in answers if answer.key not in stored], scored):
            add_grader_scores(self.dataset, grader, new)
            stored = self._stored(grader)
        proposals = dict(stored)
        for key in fresh.proposals.keys() & {answer.key for answer in answers}:
            kept, latest = stored.get(key), fresh.proposals[key]
            if kept and kept.prediction:
                latest = replace(kept, highlights=latest.highlights)
            proposals[key] = latest
        return proposals

    def _choose_first_grader(self, question: Question) -> None:
        """Store a grader for a question that has none yet, if anything can grade it."""
        if run := self._suggested_run(question):
            record = RunProposer.of(self.dataset, question, run).record
        elif why_ungradable(question):
            return
        else:
            record = self._live(question).record
        with suppress(ConflictError):  # another tab was first, and its choice stands
            choose_grader(self.dataset, record, run.id if run else None, {}, replacing=None)
        self.graders = load_chosen_graders(self.dataset)

    def _suggested_run(self, question: Question) -> Run | None:
        """Return the run to use unasked. Its own reference run is the live grader, held still."""
        run = self.fitting_runs(question.question_id)[1]
        is_own = run and run.dataset.id == self.dataset.id
        return None if run and is_own and run.record.settings.grader == REFERENCE_RECIPE else run

    def outdated_parts(self, question_id: str) -> list[str]:
        """Return what has changed since the question's grader was made, such as `rubric`."""
        if not (grader := self.graders.get(question_id)):
            return []
        proposer = self.proposer(question_id)
        parts = proposer.differences(grader.record.question, self.questions[question_id])
        # The live grader's proposals follow the question, but accepted scores do not.
        is_current = parts and proposer.is_live and not self.count_accepted(question_id)
        return [] if is_current else parts

    def newer_run(self, question_id: str) -> Proposer | None:
        """Return an up-to-date run that is newer than the question's grader, or than its choice."""
        question, grader = self.questions[question_id], self.graders.get(question_id)
        if not grader or not (run := self._suggested_run(question)) or run.id == grader.run_id:
            return None
        newer = self.from_run(question, run)
        if newer.differences(newer.record.question, question):
            return None
        return newer if run.created > grader.created or self.outdated_parts(question_id) else None

    def preview(self, proposer: Proposer) -> Regrading | None:
        """Return its question as the proposer would grade it. None while it has work to do."""
        name = proposer.record.question.question_id
        before = self.review(name)
        after = proposer.propose(before.answers, {})
        tested = (
            held_out_proposals(self.dataset, proposer.run, name, before.answers)
            if proposer.run
            else {}
        )
        after = replace(after, question=before.question, proposals={**tested, **after.proposals})
        is_unread = proposer.is_live and not is_read(self.dataset, before.question, before.ungraded)
        if is_unread or unproposed(after.answers, after.proposals):
            return None
        after = _compared_exactly(proposer.corrected(after), proposer)
        return Regrading(self.graders.get(name), proposer, before, after)

    def apply(self, preview: Regrading) -> None:
        """Store the previewed grader. Its scores are proposals, also in place of accepted ones.

        Raises ConflictError if the preview is stale.
        """
        proposer, after = preview.proposer, preview.after
        answers = [] if proposer.is_live else without_imported_score(after.answers)
        choose_grader(
            self.dataset,
            proposer.record,
            proposer.run.id if proposer.run else None,
            _as_stored(answers, after.proposals),
            replacing=preview.replacing,
            previewed=[answer.answer_id for answer in preview.before.ungraded],
        )
        self.graders = load_chosen_graders(self.dataset)

    def start_from(self, proposer: Proposer, progress: Progress) -> None:
        """Let the proposer take over its question with no preview, once it has done its slow work.

        Raises SagError if scores are accepted, since they would be only proposed again.
        """
        name = proposer.record.question.question_id
        if name in self.graders and self.proposer(name).id == proposer.id:
            return
        if accepted := self.count_accepted(name):
            raise SagError(
                f"Question {name} has {plural(accepted, 'accepted score')} from another grader. "
                "Reopen those first."
            )
        if not (preview := self.preview(proposer)):
            proposer.prepare(progress)
            preview = self.preview(proposer)
        if not preview:
            raise ConflictError(f"The answers to question {name} changed meanwhile. Try again.")
        self.apply(preview)

    def mark(
        self,
        review: Review,
        answers: Sequence[Answer],
        given: float | tuple[Tick, ...] | None,
        along: Sequence[Answer] = (),
    ) -> ScoreChange:
        """Give answers of the review a person's total or ticks, or take their mark back with None.

        The words in the ticks are those of the first answer. Answers that say the same in other
        words get the mark `along` with them, which checks no proposal.
        """
        covered = [*answers, *along]
        if isinstance(given, tuple):
            score, points = score_of(review.question, given), item_points(review.question, given)
            wordless = tuple(replace(tick, spans=()) for tick in given)
            new = [
                replace(answer, score=score, item_scores=points, ticks=wordless if n else given)
                for n, answer in enumerate(covered)
            ]
            change = give_marks(self.dataset, covered, new, along)
        else:
            change = give_scores(self.dataset, covered, given, along)
        name = review.question.question_id
        if (grader := self.graders.get(name)) and (proposer := self.proposer(name)).follows_marks:
            # The next mark would change what was proposed.
            unscored = {a: review.proposal(a) for a in answers if review.final_score(a) is None}
            if proposer.is_live:
                shown = {a.key: to_json(_score_only(p)) for a, p in unscored.items()}
            else:
                shown = {a.key: _as_json(p) for a, p in unscored.items() if p.opinion}
            # The mark is saved, and only a count goes by this.
            with suppress(DiskError, QuotaError):
                save_shown_proposals(self.dataset, grader, shown)
        return change

    def recompute(self, review: Review) -> ScoreChange:
        """Give the review's ticked answers the points and scores that their ticks earn now."""
        pairs = review.outdated_marks
        seen, along = [old for old, _ in pairs], [old for old, _ in pairs if old.is_marked_along]
        return give_marks(self.dataset, seen, [new for _, new in pairs], along)

    def why_not_accepted(self, review: Review) -> str:
        """Return why no number of checks lets the proposals be accepted, or else ""."""
        name = review.question.question_id
        if review.accepted and self.proposer(name).is_live and self.outdated_parts(name):
            return (
                f"Question {name} has changed since its other scores were accepted. "
                "Mark the open answers, or reopen those scores first, so that all are graded alike."
            )
        return ""

    def accept(self, review: Review) -> dict[AnswerKey, float]:
        """Make the review's proposals final, and return the scores that this has made so.

        Answers that need a person stay open, and so do those that the teacher began to tick.
        Raises SagError while too few marks show how good they are, and ConflictError if the
        question's grader or accepted scores have changed since this gradebook was read.
        """
        if reason := self.why_not_accepted(review):
            raise SagError(reason)
        require_evidence(review, queue(review))
        answers = [a for a in review.ungraded if review.final_score(a) is None and not a.ticks]
        self._set_pending(review, answers, False)
        return {a.key: score for a in answers if (score := review.shown_score(a)) is not None}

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
        proposer = self.proposer(review.question.question_id)
        if proposer.is_live:
            proposals = {key: proposals[key] for key in (*_accepted(proposals), *review.shown)}
        choose_grader(
            self.dataset,
            proposer.record,
            grader.run_id,
            _as_stored(without_imported_score(review.answers), proposals),
            replacing=grader,
            previewed=[answer.answer_id for answer in review.ungraded],
        )
        self.graders = load_chosen_graders(self.dataset)


def _compared_exactly(review: Review, proposer: Proposer) -> Review:
    proposals = with_exact_matches(
        review.proposals,
        review.question,
        review.answers,
        trusts_code=proposer.reads_code,
        earlier=review.earlier_marks,
    )
    return replace(review, proposals=proposals)


def _accepted(proposals: Mapping[AnswerKey, Proposal]) -> dict[AnswerKey, Proposal]:
    return {key: proposal for key, proposal in proposals.items() if proposal.score is not None}


def _score_only(proposal: Proposal) -> Proposal:
    score = proposal.proposed
    return Proposal(None if score is None else Prediction(score, score), is_pending=True)


def _as_stored(
    answers: Sequence[Answer], proposals: Mapping[AnswerKey, Proposal]
) -> dict[Answer, Any]:
    """Return the proposals of those answers that have one, as they are stored."""
    return {
        answer: _as_json(proposals[answer.key]) for answer in answers if answer.key in proposals
    }


def _as_json(proposal: Proposal) -> Any:
    """Return it without its highlights, which are large, decide no score and stay with the run."""
    return to_json(replace(proposal, highlights=None))
