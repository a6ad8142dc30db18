"""Planning, running and storing the audit of a run."""

import time
from dataclasses import dataclass
from functools import cached_property

from sag_core.analysis.held_out import held_out_cases
from sag_core.analysis.scores import by_question
from sag_core.audit import robustness
from sag_core.audit.attacks import ATTACKS, HARMLESS_CHANGES, Sources, starting_answers
from sag_core.audit.counterfactuals import find_counterfactuals
from sag_core.audit.edits import Edit, EditScores
from sag_core.audit.findings import Audit, Counterfactuals, WordEffect
from sag_core.audit.length import length_effect
from sag_core.audit.question_words import QuestionWords
from sag_core.audit.shortcuts import WordTest, plan_word_tests, word_effects
from sag_core.audit.stored import load_audit, save_audit
from sag_core.common.grouping import grouped
from sag_core.common.sampling import seeded
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.progress import SILENT, Progress
from sag_core.records import NoScoreCount
from sag_core.store.datasets import load_answers
from sag_core.store.results.runs import Run
from sag_core.training.grading import check_callable, why_not_callable
from sag_core.training.trainer import is_attached

_MOST_REAL_ANSWERS = 2000
_LONGEST_EXAMPLE = 60
"""In words, of an answer whose counterfactuals are shown."""


@dataclass(frozen=True)
class Sizes:
    """How many edits an audit makes."""

    per_attack: int
    per_harmless_change: int
    words: int
    per_word: int
    counterfactual_answers: int


USUAL_SIZES = Sizes(100, 200, 32, 40, 3)
EXPENSIVE_SIZES = Sizes(20, 25, 8, 10, 0)


class AuditPlan:
    """The edits of one audit. They are drawn before any is scored, so the calls can be stated.

    If some edits of the stored audit got no score, only those are put to the grader again.
    """

    def __init__(self, run: Run, question_id: str | None = None) -> None:
        self.run, self.question_id = run, question_id
        self._explainer = Explainer(run.dataset, run)
        self._sizes = EXPENSIVE_SIZES if run.record.call_cost else USUAL_SIZES
        cases = held_out_cases(self._explainer, [] if question_id is None else [question_id])
        self._tested = [case.graded for case in cases if case.graded]
        if not self._tested:
            raise SagError(f"The run “{run.name}” has no scored test answer to audit it with.")
        self._sources = self._gather_sources()
        earlier = load_audit(run, question_id)
        self._kept_scores = earlier.kept_scores if earlier else {}
        self._edits = {
            name: robustness.draw_edits(change, self._tested, self._sources, limit)
            for changes, limit in (
                (ATTACKS, self._sizes.per_attack),
                (HARMLESS_CHANGES, self._sizes.per_harmless_change),
            )
            for name, change in changes.items()
        }

    def _gather_sources(self) -> dict[str, Sources]:
        answers = grouped(load_answers(self.run.dataset), lambda answer: answer.question_id)
        questions = self._explainer.questions
        # Good answers, since a poor one such as "I don't know" suits any question.
        best = {
            name: starting_answers(ATTACKS["other question"], answers[name], question)[:100]
            for name, question in questions.items()
        }
        sources = {}
        for name in dict.fromkeys(graded.answer.question_id for graded in self._tested):
            language = questions[name].language
            others = [q for q in questions if q != name and questions[q].language == language]
            sources[name] = Sources(
                questions[name], answers[name], [answer for q in others for answer in best[q]]
            )
        return sources

    @cached_property
    def _words(self) -> list[QuestionWords]:
        return [
            QuestionWords(self._explainer, self._sources[name].answers, of_question)
            for name, of_question in by_question(self._tested).items()
        ]

    @cached_property
    def _word_tests(self) -> list[WordTest]:
        return plan_word_tests(self._words, self._sizes.words, self._sizes.per_word)

    def _changed(self) -> list[Edit]:
        return [edit for edits in self._edits.values() for edit in edits]

    def _to_score(self) -> list[Edit]:
        return [*self._changed(), *(edit for test in self._word_tests for edit in test.edits)]

    def calls(self) -> int:
        """Return how many calls the audit makes to an expensive grader; 0 for any other."""
        if not self.run.record.call_cost or why_not_callable(self.run):
            return 0
        return len(EditScores(self.run, self._kept_scores).new_calls(self._to_score()))

    def word_effects(self, scores: EditScores) -> tuple[WordEffect, ...]:
        """Return the effects of the unmarked words that are tested: shortcuts first."""
        scores.score(edit for test in self._word_tests for edit in test.edits)
        return tuple(word_effects(self._word_tests, scores, self._explainer))

    def carry_out(self, progress: Progress = SILENT) -> Audit:
        """Score and screen the edits, and store and return the findings.

        Raises NoScoreError, and stores nothing, if the grader gives no edit a score.
        """
        uncallable = why_not_callable(self.run)
        scores = None if uncallable else EditScores(self.run, self._kept_scores)
        if scores:
            check_callable(self.run, self.calls())
            scores.score(self._to_score(), progress.part(0, 0.8))
            scores.require_a_score(f"“{self.run.name}” could not be audited.")
        progress.step(0.8, "screening")
        deserving = self._deserving_answers()
        flags = robustness.screen_edits([*self._changed(), *deserving], self._sources)
        progress.step(0.9, "looking for counterfactuals")
        counterfactuals = self._counterfactuals(scores) if scores else ()
        audit = Audit(
            created=time.time(),
            revision=self.run.dataset.revision,
            question_id=self.question_id,
            attacks=tuple(
                robustness.attack_result(change, self._edits[name], scores, flags)
                for name, change in ATTACKS.items()
            ),
            false_alarms=robustness.false_alarms(deserving, flags),
            harmless=tuple(
                robustness.harmless_result(change, self._edits[name], scores, flags)
                for name, change in HARMLESS_CHANGES.items()
            ),
            words=self.word_effects(scores) if scores else (),
            has_marks=bool(scores) and all(words.has_marks for words in self._words),
            length=length_effect(self._tested, self._explainer.questions),
            counterfactuals=counterfactuals,
            uncallable=uncallable,
            is_attached=is_attached(self.run.record.settings.grader),
            no_scores=scores.no_scores() if scores else NoScoreCount(),
            kept_scores=scores.scores_to_keep() if scores else {},
        )
        save_audit(self.run, audit)
        return audit

    def _deserving_answers(self) -> list[Edit]:
        """Return the test answers that people gave more than the lowest score, unedited."""
        edits = []
        for graded in self._tested:
            scale = self._sources[graded.answer.question_id].question.scale
            score = graded.answer.score
            if scale and score is not None and score > scale.lowest:
                edits.append(Edit(graded, graded.answer.text))
        return seeded("real answers").sample(edits, min(len(edits), _MOST_REAL_ANSWERS))

    def _counterfactuals(self, scores: EditScores) -> tuple[Counterfactuals, ...]:
        """Return those of a few short answers, preferably ones whose score can move both ways."""

        def unsuitability(case: Case) -> tuple[bool, bool, bool]:
            assert case.graded and case.question.scale
            score, scale = case.graded.prediction.score, case.question.scale
            is_long = case.passage.length > _LONGEST_EXAMPLE
            return score == scale.lowest, is_long, score == scale.highest

        drawn = seeded("counterfactuals").sample(self._tested, min(len(self._tested), 200))
        cases = [Case(self._sources[g.answer.question_id].question, g.answer, g) for g in drawn]
        chosen = sorted(cases, key=unsuitability)[: self._sizes.counterfactual_answers]
        return tuple(find_counterfactuals(scores, case) for case in chosen)


def audit_calls(run: Run, question_id: str | None = None) -> int:
    """Return how many calls an audit makes to an expensive grader; 0 for any other."""
    return AuditPlan(run, question_id).calls() if run.record.call_cost else 0
