"""Graders that follow the rubric. Graded answers, if there are any, only choose the threshold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sag_core.graders import Grader, ModelFolders
from sag_core.graders.matcher_vectors import check_vectors, record_vectors
from sag_core.graders.rule import RuleGrader
from sag_core.progress import Progress
from sag_core.records import Question
from sag_core.rubric import get_matcher
from sag_core.settings import TrainSettings
from sag_core.training.trainer import Cost, Fit, Trainer, TrainingData
from sag_core.wording import number
from trainers.thresholds import choose_matching, recorded_threshold, rule_threshold

_SECONDS_TO_START = 3
_SECONDS_AN_ANSWER = 0.004
_ANSWERS_FOR_CONFIDENCE = 500


def matching_cost(per_model: Sequence[TrainingData]) -> Cost:
    """Return the cost of a recipe that only matches the rubric against each answer."""
    answers = sum(len(training_data.answers) for training_data in per_model)
    return Cost(_SECONDS_TO_START + answers * _SECONDS_AN_ANSWER, 0)


class SpanRuleTrainer(Trainer):
    """Gives a keyphrase's points when a span of the answer is close to it. Needs no scores."""

    needs_scores = False
    options = frozenset({"matcher", "threshold", "preset"})

    def why_ungradable(self, settings: TrainSettings, question: Question) -> str | None:
        return None if question.rubric else "it has no rubric"

    def complete(self, settings: TrainSettings, questions: Sequence[Question]) -> TrainSettings:
        # One model for all questions, because the paper has one threshold for them all.
        matchers = {settings.matcher_for(question) for question in questions}
        return replace(
            settings, shared=True, matcher=matchers.pop() if len(matchers) == 1 else None
        )

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        return matching_cost(per_model)

    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        progress.step(0, "choosing the threshold")
        matching = choose_matching(settings, training_data, _credit_threshold)
        grader = RuleGrader(settings.matcher_name, None, by_question=matching)
        reliability = {
            name: _reliability(grader, training_data, name) for name in training_data.questions
        }
        replace(grader, reliability=reliability).save(folders.own)
        record_vectors(folders.own, settings, training_data.questions.values())
        return Fit({"threshold": recorded_threshold(matching)})

    def load(self, folders: ModelFolders) -> Grader:
        check_vectors(folders.own)
        return RuleGrader.load(folders.own)


class RegexpRuleTrainer(SpanRuleTrainer):
    """Gives a keyphrase's points when the answer holds it word for word. Needs no scores."""

    options = frozenset({"preset"})

    def uses_matcher(self, settings: TrainSettings, training_data: TrainingData) -> bool:
        return True

    def complete(self, settings: TrainSettings, questions: Sequence[Question]) -> TrainSettings:
        return replace(settings, shared=True, matcher="regexp", threshold=1.0)


def _credit_threshold(settings: TrainSettings, training_data: TrainingData) -> float:
    """Return the best T on the graded answers, or the matcher's own where they cannot tell."""
    language = next(iter(training_data.questions.values())).language
    usual = get_matcher(settings.matcher_name, language).credit_threshold
    return rule_threshold(settings, training_data) or usual


def _reliability(
    grader: RuleGrader, training_data: TrainingData, question_id: str
) -> dict[str, float]:
    """Return, for each score that the rule gives, the share of graded answers where it is right."""
    graded = [a for a in (*training_data.dev, *training_data.train) if a.question_id == question_id]
    graded = graded[:_ANSWERS_FOR_CONFIDENCE]
    hits = defaultdict(list)
    predictions = grader.predict(training_data.questions[question_id], graded)
    for answer, prediction in zip(graded, predictions, strict=True):
        hits[number(prediction.score)].append(answer.score == prediction.score)
    # Laplace's rule, so that two hits out of two do not read as certainty.
    return {score: (sum(right) + 1) / (len(right) + 2) for score, right in hits.items()}


SPAN_RULE = SpanRuleTrainer()
REGEXP_RULE = RegexpRuleTrainer()
