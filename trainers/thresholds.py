"""Choosing the similarity threshold T on dev answers."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean

import numpy as np

from sag_core.graders.rule import Matching
from sag_core.metrics.agreement import qwk
from sag_core.records import Answer, Language, Question, Rubric
from sag_core.rubric import (
    Cue,
    Matcher,
    cue_rubric,
    get_matcher,
    item_points,
    score_from_points,
)
from sag_core.rubric.conflicts import CONTRADICTS
from sag_core.settings import TrainSettings
from sag_core.text import passage_of
from sag_core.training.trainer import TrainingData

THRESHOLDS = tuple(step / 20 for step in range(2, 21))
_ENOUGH_DEV = 30

Agreement = Callable[[Question, Sequence[float], Sequence[float]], float | None]
"""How well a question's rubric points follow its true scores; None where undefined."""


@lru_cache(maxsize=4096)
def cues_in(answer: Answer, language: Language, matcher: Matcher, rubric: Rubric) -> list[Cue]:
    """Return each keyphrase's best match. It is cached, as every fold asks about these answers."""
    return matcher.best_matches(passage_of(answer, language), rubric)


def choose_matching(
    settings: TrainSettings,
    training_data: TrainingData,
    choose: Callable[[TrainSettings, TrainingData], float],
) -> dict[str, Matching]:
    """Return each question's matcher and T: as set or saved, or else as `choose` finds it.

    The questions that leave T open share one for each matcher.
    """
    matching = {}
    open_by_matcher: dict[str, dict[str, Question]] = defaultdict(dict)
    for name, question in training_data.questions.items():
        matcher = settings.matcher_for(question)
        if threshold := settings.threshold_for(question):
            matching[name] = Matching(matcher, threshold)
        else:
            open_by_matcher[matcher][name] = question
    for matcher, questions in open_by_matcher.items():
        part = TrainingData(
            questions,
            [answer for answer in training_data.train if answer.question_id in questions],
            [answer for answer in training_data.dev if answer.question_id in questions],
        )
        chosen = Matching(matcher, choose(replace(settings, matcher=matcher), part))
        matching |= dict.fromkeys(questions, chosen)
    return matching


def recorded_threshold(matching: Mapping[str, Matching]) -> float | str:
    """Return the one T of all questions, or else a text with each question's."""
    thresholds = {match.threshold for match in matching.values()}
    if len(thresholds) == 1:
        return thresholds.pop()
    return ", ".join(f"{name}: {match.threshold:g}" for name, match in matching.items())


def rule_threshold(settings: TrainSettings, training_data: TrainingData) -> float | None:
    """Return the T, one for all questions, at which the rule has the best mean QWK."""

    def agreement(
        question: Question, points: Sequence[float], true: Sequence[float]
    ) -> float | None:
        return qwk(true, [score_from_points(question, earned) for earned in points])

    return _best_threshold(settings, training_data, agreement)


def supervision_threshold(settings: TrainSettings, training_data: TrainingData) -> float:
    """Return the T at which the matched points correlate best with the score.

    Cues only have to tell good answers from poor ones; the network learns the scale itself.
    """

    def correlation(_: Question, points: Sequence[float], true: Sequence[float]) -> float | None:
        varies = len(set(points)) > 1 and len(set(true)) > 1
        return float(np.corrcoef(points, true)[0, 1]) if varies else 0.0

    language = next(iter(training_data.questions.values())).language
    chosen = _best_threshold(settings, training_data, correlation)
    return chosen or get_matcher(settings.matcher_name, language).cue_threshold


def _best_threshold(
    settings: TrainSettings, training_data: TrainingData, measure: Agreement
) -> float | None:
    # A handful of dev answers cannot rank nineteen thresholds.
    answers = (
        training_data.dev
        if len(training_data.dev) >= _ENOUGH_DEV
        else [*training_data.dev, *training_data.train]
    )
    rubrics = {name: cue_rubric(question) for name, question in training_data.questions.items()}
    matches: dict[str, list[tuple[list[Cue], float]]] = defaultdict(list)
    usual = 1.0
    for answer in answers:
        language = training_data.questions[answer.question_id].language
        matcher = get_matcher(settings.matcher_name, language)
        usual = matcher.credit_threshold
        cues = cues_in(answer, language, matcher, rubrics[answer.question_id])
        matches[answer.question_id].append((cues, answer.score or 0.0))

    def mean_agreement(threshold: float) -> float | None:
        values = []
        for name, matched in matches.items():
            passing = [[cue for cue in cues if cue.similarity >= threshold] for cues, _ in matched]
            points = [sum(item_points(rubrics[name], cues).values()) for cues in passing]
            values.append(
                measure(training_data.questions[name], points, [true for _, true in matched])
            )
        defined = [value for value in values if value is not None]
        return fmean(defined) if defined else None

    # At or under this similarity, the semantic matcher would credit "does not use energy".
    floor = CONTRADICTS if settings.matcher_name == "semantic" else 0.0
    allowed = [threshold for threshold in THRESHOLDS if threshold > floor]
    values = {t: value for t in allowed if (value := mean_agreement(t)) is not None and value > 0}
    return max(values, key=lambda t: (values[t], -abs(t - usual)), default=None)
