"""What the dev answers say about a trained network's outputs."""

from dataclasses import replace

import numpy as np

from sag_core.graders.neural import Head, NeuralGrader, scale_of
from sag_core.training.trainer import Lesson

_FEWEST_TO_STRETCH = 20
_MOST_STRETCH = 2.0


def calibrated_head(grader: NeuralGrader, lesson: Lesson, *, stretch: bool) -> Head:
    """The head with its error on dev and, if asked, stretched to the scores' mean and spread.

    A regression hedges towards the mean, and so gives too few of the lowest and highest scores.
    """
    questions = [lesson.questions[answer.question_id] for answer in lesson.dev]
    batch = [grader.network.encode(q, a) for q, a in zip(questions, lesson.dev, strict=True)]
    predictions = grader.predict_encoded(batch, questions)
    lowest, width = np.array([(scale_of(q).lowest, scale_of(q).width) for q in questions]).T
    predicted = (np.array([prediction.value for prediction in predictions]) - lowest) / width
    true = (np.array([answer.score for answer in lesson.dev]) - lowest) / width
    head = grader.head
    if stretch and head.predicts_total and len(true) >= _FEWEST_TO_STRETCH and predicted.std() > 0:
        factor = float(np.clip(true.std() / predicted.std(), 1.0, _MOST_STRETCH))
        head = replace(head, stretch=factor, shift=float(true.mean() - factor * predicted.mean()))
    errors = head.shift + head.stretch * predicted - true
    return replace(head, spread=float(np.sqrt(np.mean(errors**2))))
