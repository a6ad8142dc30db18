"""Learn from a few graded answers what each step of the rubric is worth."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sag_core.graders import Grader, ModelFolders
from sag_core.graders.matcher_vectors import check_vectors, record_vectors
from sag_core.graders.ridge import Line, RidgeGrader, rubric_features
from sag_core.metrics.estimate import Floats
from sag_core.progress import Progress
from sag_core.records import Question, Scale
from sag_core.settings import TrainSettings
from sag_core.training.trainer import Cost, Fit, Trainer, TrainingData
from trainers.common.confidence import fit_calibration
from trainers.common.targets import analytic_items
from trainers.common.widen_scores import stretching_line
from trainers.rules import matching_cost

_PENALTIES = np.geomspace(0.3, 100, 8)
"""Leave-one-out error chooses among them."""


class RubricRidgeTrainer(Trainer):
    """Learns what each part of the rubric is worth, also when loosely matched. It takes seconds."""

    options = frozenset({"matcher"})

    def why_ungradable(self, settings: TrainSettings, question: Question) -> str | None:
        return None if question.rubric else "it has no rubric"

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        return matching_cost(per_model)

    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        progress.step(0, "matching the rubric")
        [question] = training_data.questions.values()
        assert question.scale
        answers, matcher = training_data.answers, settings.matcher_for(question)
        features = rubric_features(question, answers, matcher)

        def line(scale: Scale, scores: Sequence[float | None]) -> Line:
            return _fit_line(
                scale, features, np.array(scores, dtype=float), len(training_data.train)
            )

        items, adds_up = analytic_items(training_data)
        grader = RidgeGrader(
            matcher,
            {
                item: line(scale, [a.item_scores.get(item) for a in answers])
                for item, scale in items.items()
            },
            None if adds_up else line(question.scale, [answer.score for answer in answers]),
        )
        values = [prediction.value for prediction in grader.predict(question, training_data.dev)]
        errors = np.subtract(values, [answer.score or 0.0 for answer in training_data.dev])
        grader = replace(grader, spread=float(np.sqrt(np.mean(errors**2))))
        calibration = fit_calibration(
            grader.predict(question, training_data.dev), training_data.dev
        )
        replace(grader, calibration=calibration).save(folders.own)
        record_vectors(folders.own, settings, [question])
        return Fit()

    def load(self, folders: ModelFolders) -> Grader:
        check_vectors(folders.own)
        return RidgeGrader.load(folders.own)


def fit_ridge(features: Floats, scores: Floats) -> Any:
    """Return a fitted scikit-learn ridge regression, with the penalty chosen by leave-one-out."""
    from sklearn.linear_model import RidgeCV

    return RidgeCV(_PENALTIES).fit(features, scores)


def _fit_line(scale: Scale, features: Floats, scores: Floats, train_count: int) -> Line:
    """Fit a line: its weights on the first `train_count` rows, and its stretch on all of them."""
    known = np.isfinite(scores)
    trained_on = known & (np.arange(len(scores)) < train_count)
    if trained_on.sum() < 2:
        return Line(scale, (0.0,) * features.shape[1], float(scores[trained_on].mean()))
    ridge = fit_ridge(features[trained_on], scores[trained_on])
    factor, shift = stretching_line(ridge.predict(features[known]), scores[known])
    return Line(
        scale, tuple((factor * ridge.coef_).tolist()), float(factor * ridge.intercept_ + shift)
    )


TRAINER = RubricRidgeTrainer()
