"""One place to ask for any method's explanation of a run's answers."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from sag_core.explain import cues, stored
from sag_core.explain.evidence.built_in import WordUsage
from sag_core.explain.evidence.learner import Learner
from sag_core.explain.evidence.method import EvidenceInputs
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.gold import CueGold, Gold
from sag_core.explain.methods import (
    Fetch,
    GraderMethod,
    evidence_sources,
    get_method,
    stored_sources,
)
from sag_core.progress import SILENT, Progress
from sag_core.records import Annotation, Answer, Language, Question, Source
from sag_core.rubric import Matcher, cue_rubric
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset, load_annotations, load_answers, load_questions
from sag_core.store.handle import not_found
from sag_core.store.results.runs import Graded, Run, Unscored, load_graded, load_unscored
from sag_core.training.grading import check_callable
from sag_core.training.marks import by_answer, preferred_source

_ENOUGH_BY_PEOPLE = 20
"""With people's highlights on so many answers, `evidence` leaves model-labelled ones aside."""


class Explainer:
    """Explains a data set's answers by any method, with a run's grader if one is given.

    `explain` only reads; `compute` loads models and stores what `explain` lacked. With
    `download=False`, as in a page, nothing waits for the network or for a slow fit: see
    `stand_in_notice` and `needs_evidence_job`.
    `matcher` finds the rubric's cues, and is by default the run's, or else each question's own.
    With `recompute`, weights from an earlier version of a method count as missing. With
    `counts_negations`, negations are content words in all of its cases.
    """

    def __init__(
        self,
        dataset: Dataset,
        run: Run | None = None,
        *,
        download: bool = True,
        matcher: str | None = None,
        recompute: bool = False,
        counts_negations: bool = False,
    ) -> None:
        self.dataset = dataset
        self.run = run
        self.download = download
        self.recompute = recompute
        self.counts_negations = counts_negations
        settings = run.record.settings if run else TrainSettings()
        self._settings = replace(settings, matcher=matcher or settings.matcher)
        self._cases: dict[str, list[Case]] = {}
        self._gold: dict[str, Gold] = {}
        self._matchers: dict[tuple[str, Language], Matcher] = {}
        self._twin: Explainer | None = None

    def counting_negations(self, counts: bool) -> "Explainer":
        """Return the explainer that is like this one, and does or does not count negations."""
        if counts == self.counts_negations:
            return self
        if not self._twin:
            self._twin = Explainer(
                self.dataset,
                self.run,
                download=self.download,
                matcher=self._settings.matcher,
                recompute=self.recompute,
                counts_negations=counts,
            )
            self._twin._twin = self
        return self._twin

    @cached_property
    def questions(self) -> dict[str, Question]:
        """The questions as they are now, but with the scale and language that the run had."""
        then = self.run.record.questions if self.run else {}
        return {
            name: replace(now, scale=then[name].scale, language=then[name].language)
            if name in then
            else now
            for name, now in load_questions(self.dataset).items()
        }

    @cached_property
    def annotations(self) -> list[Annotation]:
        return load_annotations(self.dataset)

    @cached_property
    def unscored(self) -> list[Unscored]:
        """The run's test answers that got no score, and so are not among `cases`."""
        return load_unscored(self.run) if self.run else []

    def grades(self, question_id: str) -> bool:
        """Whether the run grades this question."""
        return self.run is not None and question_id in self.run.record.questions

    def case_of(self, answer: Answer, graded: Graded | None = None) -> Case:
        """Return the answer as a case to explain."""
        return Case(self.questions[answer.question_id], answer, graded, self.counts_negations)

    def cases(self, question_ids: Collection[str] = ()) -> list[Case]:
        """The run's test answers; for a question outside the run, all of its answers."""
        in_run = (name for name in self.questions if not self.run or self.grades(name))
        names = list(dict.fromkeys(question_ids or in_run))
        if new := [name for name in names if name not in self._cases]:
            found: dict[str, list[Case]] = {name: [] for name in new}
            for graded in load_graded(self.run, new) if self.run else ():
                found[graded.answer.question_id].append(self.case_of(graded.answer, graded))
            for answer in load_answers(self.dataset, [n for n in new if not self.grades(n)]):
                found[answer.question_id].append(self.case_of(answer))
            self._cases |= found
        return [case for name in names for case in self._cases[name]]

    def test_cases(self, question_ids: Collection[str] = ()) -> list[Case]:
        """Like `cases`, but a question outside the run is an error."""
        for name in question_ids:
            if not self.grades(name):
                raise not_found("question", name, list(filter(self.grades, self.questions)))
        return self.cases(question_ids)

    def matcher_for(self, question: Question) -> Matcher:
        """The matcher that finds this question's cues."""
        name, language = self._settings.matcher_for(question), question.language
        known = self._matchers.get((name, language))
        # A page asks again while it has a stand-in, since a job may have fetched the vectors.
        if not known or known.name != name:
            known = cues.usable_matcher(language, name, download=self.download)
        self._matchers[name, language] = known
        return known

    def stand_in_notice(self) -> str:
        """What a page must say while Levenshtein stands in for a matcher, or else ""."""
        for question in self.questions.values():
            wanted = self._settings.matcher_for(question)
            if cue_rubric(question) and self.matcher_for(question).name != wanted:
                return (
                    f"These are the levenshtein matcher's cues: the {wanted} matcher's model "
                    "is not downloaded yet."
                )
        return ""

    def gold(self, kind: str | None = None) -> Gold:
        """What to hold explanations against: `human` or `model` annotations, or `rubric` cues.

        By default, people's annotations if there are any, else model-labelled ones.
        """
        if kind == "rubric":
            return CueGold(kind, self.gold().marks, self.gold().cases, self.matcher_for)
        source: Source = "model" if (kind or self._preferred_source) == "model" else "human"
        if source not in self._gold:
            marks = by_answer(self.annotations, source)
            answers = load_answers(self.dataset, {question_id for question_id, _ in marks})
            cases = [self.case_of(answer) for answer in answers if answer.key in marks]
            self._gold[source] = Gold(source, marks, cases)
        return self._gold[source]

    def gold_kinds(self, question_ids: Collection[str] = ()) -> list[str]:
        """The kinds of gold marks that these answers have, best first. The last is `rubric`."""
        marked = [kind for kind in ("human", "model") if self.gold(kind).marks]
        return [
            *(k for k in marked if any(map(self.gold(k).of, self.cases(question_ids)))),
            "rubric",
        ]

    def missing(self, method: str, cases: Sequence[Case]) -> bool:
        """Whether any of the weights that the method needs are not stored yet."""
        if method == "evidence" and self.needs_evidence_job():
            return True
        return any(self._to_compute(source, cases) for source in stored_sources(method, self.run))

    def is_outdated(self, method: str) -> bool:
        """Return whether the method reads weights that an earlier version of it stored."""
        return any(self._version(source) != source for source in stored_sources(method, self.run))

    def calls(self, methods: Sequence[str], cases: Sequence[Case]) -> int:
        """The most calls that computing these methods makes to an expensive grader; else 0."""
        if not (self.run and self.run.record.call_cost):
            return 0
        sources = {source for method in methods for source in stored_sources(method, self.run)}
        return sum(s.calls(case) for s in sources for case in self._to_compute(s, cases))

    def require_calls(self, methods: Sequence[str], cases: Sequence[Case]) -> None:
        """Raise SagError unless the calls of all of these methods together are allowed."""
        if self.run and (calls := self.calls(methods, cases)):
            check_callable(self.run, calls)

    def compute(self, method: str, cases: Sequence[Case], progress: Progress = SILENT) -> None:
        """Run the grader on the cases whose weights are not stored yet, and store them."""
        self.require_calls([method], cases)
        sources = stored_sources(method, self.run)
        for index, source in enumerate(sources):
            assert self.run
            missing = self._to_compute(source, cases)
            stored.compute(self.run, source, missing, progress.nth(index, len(sources)))

    def stored(self, source: GraderMethod, cases: Sequence[Case]) -> Sequence[Explanation | None]:
        """The stored weights of each case, or None where there are none."""
        if not self.run:
            return [None] * len(cases)
        return stored.load(self.run, self._version(source), cases)

    def explain(
        self, method: str, cases: Sequence[Case], fetch: Fetch | None = None
    ) -> list[Explanation | None]:
        """An explanation of each case. None if it is not computed yet, or has nothing to cue."""
        return get_method(method, self.run).explain(self, cases, fetch or self.stored)

    def gaps(self, case: Case) -> dict[str, float]:
        """The justification thresholds of the model that graded this answer."""
        if not (self.run and case.graded):
            return {}
        return self.run.record.models[case.graded.model].justification_gaps

    def evidence_inputs(
        self, cases: Sequence[Case], fetch: Fetch | None = None
    ) -> list[EvidenceInputs | None]:
        """Return what `evidence` reads for each case; None while a part of it is not computed."""
        if self.needs_evidence_job():
            return [None] * len(cases)
        sources = evidence_sources(self.run)
        columns = [(fetch or self.stored)(s, cases) if s else [None] * len(cases) for s in sources]
        fits = self.evidence_learner.fits_for(cases, self._usage)
        return [
            None
            if case.graded
            and any(s and not result for s, result in zip(sources, found, strict=True))
            else EvidenceInputs(found, self.matcher_for(case.question), self._usage, fit)
            for case, fit, *found in zip(cases, fits, *columns, strict=True)
        ]

    @cached_property
    def evidence_learner(self) -> Learner:
        """What fits `evidence` to the annotations. People's and a model's are never pooled."""
        human, model = self.gold("human"), self.gold("model")
        are_enough = len(human.marks) >= min(_ENOUGH_BY_PEOPLE, len(model.marks))
        return Learner(self.dataset, human if are_enough else model, self.matcher_for)

    def needs_evidence_job(self) -> bool:
        """Return whether this is a page's explainer that must wait for `store_evidence_fits`."""
        return not self.download and self.evidence_learner.needs_job()

    def store_evidence_fits(self, progress: Progress = SILENT) -> None:
        """Fit `evidence` to the annotations, and store that for the pages."""
        self.evidence_learner.store(self._usage, progress)

    def _version(self, source: GraderMethod) -> GraderMethod:
        """Return the version of the method whose weights are read."""
        return (
            stored.stored_version(self.run, source) if self.run and not self.recompute else source
        )

    def _to_compute(self, source: GraderMethod, cases: Sequence[Case]) -> list[Case]:
        """Return the cases to compute. If an earlier version lacks any of them, that is all."""
        if not self.run:
            return []
        version = self._version(source)
        missing = stored.uncomputed(self.run, version, cases)
        return (
            stored.uncomputed(self.run, source, cases) if missing and version != source else missing
        )

    @cached_property
    def _preferred_source(self) -> Source:
        if len({annotation.source for annotation in self.annotations}) < 2:
            return preferred_source(self.annotations)
        tested = {case.answer.key for case in self.cases()}
        return preferred_source([a for a in self.annotations if a.answer_key in tested])

    @cached_property
    def _usage(self) -> WordUsage:
        return WordUsage(load_answers(self.dataset), lambda name: self.questions[name].language)
