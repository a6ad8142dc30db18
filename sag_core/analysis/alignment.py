"""How well each method's words agree with the marked ones (Zeng et al., section 3.2)."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from statistics import fmean
from typing import Literal

from sag_core.analysis.available_methods import is_computed_from
from sag_core.analysis.held_out import HeldOut, explained_held_out
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case, Explanation, marked_words
from sag_core.explain.gold import Gold
from sag_core.explain.methods import BASELINES, METHODS
from sag_core.explain.selection import random_selections, select, strengths
from sag_core.metrics.estimate import Estimate, clustered_mean
from sag_core.metrics.overlap import Overlap
from sag_core.metrics.ranking import average_precision, chance_average_precision
from sag_core.progress import SILENT, Progress
from sag_core.records import Annotation, Language, Polarity
from sag_core.text.normalize import fold

Quality = Literal["low", "high"]
MEASURES = {
    "jaccard": "Jaccard",
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "average_precision": "Average precision",
    "kappa": "Kappa",
}
ALL_MARKED = "every content word is marked"


@dataclass(frozen=True)
class AlignOptions:
    """The gold marks, filters and word selection of an alignment.

    An empty or None filter lets everything through.
    """

    gold: str | None = None
    """`human`, `model` or `rubric`; by default, people's annotations, else model-labelled ones."""
    question_ids: tuple[str, ...] = ()
    annotators: tuple[str, ...] = ()
    polarity: Polarity | None = None
    quality: Quality | None = None
    word_types: bool = False
    """Count a word once, wherever it stands, instead of each position."""
    stop_words_compete: bool = False
    k: int | None = None
    """A fixed K instead of the regression's."""
    count_negations: bool = False
    """Take negations such as "not" as content words. The paper drops them as stop words."""

    @property
    def leaves_pairs_out(self) -> bool:
        """Whether a filter on questions, annotators or quality is set."""
        return bool(self.question_ids or self.annotators or self.quality)


@dataclass(frozen=True)
class Pair:
    """One answer with one annotator's marks on it: the unit that alignment averages over."""

    case: Case
    annotation: Annotation
    marked: frozenset[int]
    """The marked content words."""

    def kappa(self, selected: frozenset[int]) -> float | None:
        """Return the selected words' kappa with the marked ones. It always counts positions."""
        return Overlap.of(selected, self.marked).kappa(len(self.case.passage.content))


@dataclass(frozen=True)
class PairScore:
    """A method's selected words on one pair, and their overlap with the marked words."""

    pair: Pair
    selected: frozenset[int]
    overlap: Overlap
    strengths: Sequence[float]

    @cached_property
    def jaccard(self) -> float:
        return self.overlap.jaccard

    def measure(self, name: str) -> float | None:
        """Return one of `MEASURES`. Only kappa can be None, where every content word is marked."""
        if name == "kappa":
            return self.pair.kappa(self.selected)
        if name == "jaccard":
            return self.jaccard
        if name != "average_precision":
            return float(getattr(self.overlap, name))
        content = sorted(self.pair.case.passage.content)
        is_marked = [index in self.pair.marked for index in content]
        return average_precision([self.strengths[index] for index in content], is_marked) or 0.0


@dataclass(frozen=True)
class ChanceScore(PairScore):
    """The random baseline as a mean over draws, so that one lucky draw cannot move the bar."""

    draws: Sequence[Overlap]

    @cached_property
    def jaccard(self) -> float:
        return fmean(overlap.jaccard for overlap in self.draws)

    def measure(self, name: str) -> float | None:
        if name == "kappa":  # its exact expectation is that of any empty selection: 0
            return self.pair.kappa(frozenset())
        if name == "jaccard":
            return self.jaccard
        if name == "average_precision":
            return chance_average_precision(
                len(self.pair.marked), len(self.pair.case.passage.content)
            )
        return fmean(getattr(overlap, name) for overlap in self.draws)


@dataclass(frozen=True)
class MethodAlignment:
    """One method's mean of each of `MEASURES` over all pairs, with intervals."""

    method: str
    measures: dict[str, Estimate]
    over_baselines: dict[str, Estimate]
    """The paired difference in Jaccard to each baseline."""

    @property
    def title(self) -> str:
        return METHODS[self.method].title

    @property
    def kappa(self) -> Estimate:
        return self.measures["kappa"]

    def as_json(self) -> dict[str, object]:
        fields: dict[str, object] = {"method": self.method, "n": self.measures["jaccard"].n}
        fields["kappa_n"] = self.kappa.n
        for name, estimate in self.measures.items():
            fields |= estimate.as_json(name)
        for baseline, estimate in self.over_baselines.items():
            fields |= estimate.as_json(f"jaccard_over_{baseline.replace('-', '_')}")
        return fields


def quality_of(case: Case) -> Quality | None:
    """ "low" for a true score at or under the scale's midpoint, "high" above, else None."""
    scale, score = case.question.scale, case.answer.score
    if not scale or score is None:
        return None
    return "low" if score <= (scale.lowest + scale.highest) / 2 else "high"


def mean_over_pairs(
    values: Sequence[float | None], pairs: Sequence[Pair], if_empty: str
) -> Estimate:
    """Return the mean of one value a pair, with a bootstrap interval. None is an undefined kappa.

    Pairs of one answer, and of one annotator, are not independent, so both are resampled.
    """
    defined = [pair for value, pair in zip(values, pairs, strict=True) if value is not None]
    return clustered_mean(
        [value for value in values if value is not None],
        [pair.case.answer.key for pair in defined],
        [pair.annotation.annotator for pair in defined],
        if_empty=ALL_MARKED if pairs else if_empty,
    )


class Alignment:
    """The (answer, annotator) pairs that pass the filters, and each method's score on them."""

    def __init__(self, explainer: Explainer, options: AlignOptions | None = None) -> None:
        self.options = options or AlignOptions()
        self.explainer = explainer.counting_negations(self.options.count_negations)
        self._scores: dict[str, list[PairScore]] = {}
        self._explanations: dict[str, dict[Hashable, Explanation | None]] = {}

    def narrowed(self, options: AlignOptions) -> "Alignment":
        """The same answers or fewer, under other options, without reading the weights again."""
        other = Alignment(self.explainer, options)
        if other.explainer is self.explainer:
            other._explanations = {name: dict(found) for name, found in self._explanations.items()}
        return other

    @cached_property
    def held_out(self) -> HeldOut:
        """The run's answers to the chosen questions, marked or not."""
        return explained_held_out(self.explainer, self.options.question_ids)

    @cached_property
    def all_cases(self) -> list[Case]:
        """The test answers to the chosen questions, marked or not. With no run, every answer."""
        left_out = set(self.held_out.left_out)
        cases = self.explainer.cases(self.options.question_ids)
        return [case for case in cases if case.answer.question_id not in left_out]

    @cached_property
    def gold(self) -> Gold:
        """The marks that the options name, or else the best annotations that the answers have."""
        kind = self.options.gold or self.gold_kinds()[0]
        is_annotated = self.options.gold or kind != "rubric"
        return self.explainer.gold(kind if is_annotated else None)

    def gold_kinds(self) -> list[str]:
        """Return the kinds of gold marks that the answers have, best first, and `rubric` last."""
        tested = Alignment(self.explainer).all_cases
        return self.explainer.gold_kinds({case.answer.question_id for case in tested})

    @cached_property
    def all_pairs(self) -> list[Pair]:
        """Every pair that passes the filters, also those with no content word marked."""
        return [
            pair for case in self.all_cases if self.passes(case) for pair in self.pairs_of(case)
        ]

    def passes(self, case: Case) -> bool:
        """Return whether the answer passes the filter on quality."""
        return self.options.quality in (None, quality_of(case))

    def pairs_of(self, case: Case) -> list[Pair]:
        """Return the answer's pairs, under the filters on annotators and polarity."""
        names, polarity = self.options.annotators, self.options.polarity
        return [
            Pair(case, one, marked_words(case.passage, one, polarity) & case.passage.content)
            for one in self.gold.of(case)
            if not names or one.annotator in names
        ]

    @cached_property
    def pairs(self) -> list[Pair]:
        """The pairs that are measured: those with at least one marked content word."""
        return [pair for pair in self.all_pairs if pair.marked]

    @cached_property
    def cases(self) -> list[Case]:
        """The distinct answers of `pairs`."""
        return list({pair.case.answer.key: pair.case for pair in self.pairs}.values())

    @property
    def left_out(self) -> int:
        """The number of pairs that are not measured, as no content word is marked in them."""
        return len(self.all_pairs) - len(self.pairs)

    def compute(self, methods: Sequence[str], progress: Progress = SILENT) -> None:
        """Compute and store the methods' missing word weights for these answers."""
        self.explainer.require_calls(methods, self.cases)
        for index, method in enumerate(methods):
            self.explainer.compute(method, self.cases, progress.nth(index, len(methods)))
        self._explanations.clear()
        self._scores.clear()

    def explanations(self, method: str) -> dict[Hashable, Explanation | None]:
        """The method's explanation by answer key; None where it is not computed."""
        if method not in self._explanations:
            found = self.explainer.explain(method, self.cases)
            keys = (case.answer.key for case in self.cases)
            self._explanations[method] = dict(zip(keys, found, strict=True))
        return self._explanations[method]

    def k_of(self, case: Case) -> int:
        """How many top words a method selects in this answer."""
        return self.options.k or self.gold.top_k.of(case)

    def selection(self, case: Case, explanation: Explanation) -> frozenset[int]:
        """The positions of the words that the explanation selects under these options."""
        return select(
            case,
            explanation,
            self.k_of(case),
            polarity=self.options.polarity,
            stop_words_compete=self.options.stop_words_compete,
        )

    def overlap(self, case: Case, selected: frozenset[int], marked: frozenset[int]) -> Overlap:
        if not self.options.word_types:
            return Overlap.of(selected, marked)
        words = case.passage.words
        return Overlap.of(*({fold(words[i].text) for i in chosen} for chosen in (selected, marked)))

    def score(self, pair: Pair, explanation: Explanation) -> PairScore:
        selected = self.selection(pair.case, explanation)
        overlap = self.overlap(pair.case, selected, pair.marked)
        return PairScore(pair, selected, overlap, strengths(explanation, self.options.polarity))

    def _random_scores(self) -> list[PairScore]:
        scores: list[PairScore] = []
        for _, of_answer in groupby(self.pairs, lambda pair: pair.case.answer.key):
            pairs = list(of_answer)
            case = pairs[0].case
            draws = random_selections(case, self.k_of(case), self.options.stop_words_compete)
            for pair in pairs:
                overlaps = [self.overlap(case, selected, pair.marked) for selected in draws]
                scores.append(ChanceScore(pair, draws[0], overlaps[0], (), overlaps))
        return scores

    def scores(self, method: str) -> list[PairScore]:
        """The method's score on each pair for which it has an explanation."""
        if method not in self._scores:
            is_random = method == "random"
            self._scores[method] = self._random_scores() if is_random else self._scored(method)
        return self._scores[method]

    def _scored(self, method: str) -> list[PairScore]:
        explanations = self.explanations(method)
        return [
            self.score(pair, explanation)
            for pair in self.pairs
            if (explanation := explanations.get(pair.case.answer.key))
        ]

    def why_empty(self, method: str = "") -> str:
        """The reason to give when a figure has no pairs to be computed on."""
        if not self.all_pairs:
            passing = " that passes the filters" if self.options.leaves_pairs_out else ""
            if any(one.answer.key in self.gold.marks for one in self.held_out.unscored):
                return f"the grader gave no score to the test answers with {self.gold.title}"
            return f"no test answer{passing} has {self.gold.title}"
        if not self.pairs:
            return f"no {self.options.polarity or 'content'} word is marked"
        is_cues = method in METHODS and METHODS[method].kind == "rubric"
        return "no rubric and no reference answer" if is_cues else "not computed yet"

    def mean(
        self, scores: Sequence[PairScore], measure: str = "jaccard", method: str = ""
    ) -> Estimate:
        values = [score.measure(measure) for score in scores]
        return mean_over_pairs(values, [score.pair for score in scores], self.why_empty(method))

    def difference(
        self, first: Sequence[PairScore], second: Sequence[PairScore], measure: str = "jaccard"
    ) -> Estimate:
        """Return first minus second in the measure, over the pairs that both have."""
        theirs = {score.pair.annotation: score.measure(measure) for score in second}
        both = [score for score in first if score.pair.annotation in theirs]
        sides = ((score.measure(measure), theirs[score.pair.annotation]) for score in both)
        values = [None if a is None or b is None else a - b for a, b in sides]
        return mean_over_pairs(values, [score.pair for score in both], "no pairs in common")

    def comparable(self, methods: Sequence[str]) -> list[str]:
        """Return `methods` without the baselines and the `circular` ones."""
        left_out = {*BASELINES, *self.circular(methods)}
        return [method for method in dict.fromkeys(methods) if method not in left_out]

    def circular(self, methods: Sequence[str]) -> list[str]:
        """Return those of `methods` that are computed from the gold marks, and so get no figure."""
        kind, run = self.gold.kind, self.explainer.run
        return [method for method in dict.fromkeys(methods) if is_computed_from(method, kind, run)]

    def computed(self, methods: Sequence[str]) -> list[str]:
        """Return those of `methods` whose weights are stored for all of the answers."""
        return [method for method in methods if not self.explainer.missing(method, self.cases)]

    def measurable(self, methods: Sequence[str]) -> list[str]:
        """The comparable methods that have weights for at least one of the answers."""
        return [
            method
            for method in self.comparable(methods)
            if any(self.explanations(method).get(case.answer.key) for case in self.cases)
        ]

    def matchers(self, methods: Sequence[str]) -> dict[Language, str]:
        """By language, the matchers behind the cues that these methods or the gold marks use."""
        kinds = {self.gold.kind, *(METHODS[method].kind for method in methods)}
        if kinds.isdisjoint({"rubric", "evidence"}):
            return {}
        names: dict[Language, set[str]] = {}
        for name in dict.fromkeys(case.answer.question_id for case in self.cases):
            question = self.explainer.questions[name]
            matcher = self.explainer.matcher_for(question)
            names.setdefault(question.language, set()).add(matcher.name)
        return {
            language: ", ".join(sorted(matcher_names)) for language, matcher_names in names.items()
        }

    def summary(self, methods: Sequence[str]) -> list[MethodAlignment]:
        """Every measure for each of the methods, and then for both baselines."""
        scores = {method: self.scores(method) for method in (*self.comparable(methods), *BASELINES)}
        return [
            MethodAlignment(
                method,
                {measure: self.mean(method_scores, measure, method) for measure in MEASURES},
                {
                    b: self.difference(method_scores, scores[b])
                    for b in BASELINES
                    if method not in BASELINES
                },
            )
            for method, method_scores in scores.items()
        ]

    def jaccard_by_k(self, method: str, ks: Sequence[int]) -> list[Estimate]:
        """The method's mean Jaccard at each fixed K."""
        self.explanations(method)
        fixed = (self.narrowed(replace(self.options, k=k)) for k in ks)
        return [alignment.mean(alignment.scores(method), method=method) for alignment in fixed]
