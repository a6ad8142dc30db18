"""Calibrating a trained network's outputs on the dev answers."""

from dataclasses import replace

import numpy as np

from sag_core.graders.neural.grader import Head, NeuralGrader, scale_of
from sag_core.training.trainer import TrainingData
from trainers.common.confidence import fit_calibration
from trainers.common.widen_scores import stretching_line


def calibrated_head(grader: NeuralGrader, training_data: TrainingData, *, stretch: bool) -> Head:
    """Return the head calibrated on dev and, if asked, stretched to the scores' mean and spread."""
    questions = [training_data.questions[answer.question_id] for answer in training_data.dev]
    batch = [grader.network.encode(q, a) for q, a in zip(questions, training_data.dev, strict=True)]
    predictions = grader.predict_encoded(batch, questions)
    lowest, width = np.array([(scale_of(q).lowest, scale_of(q).width) for q in questions]).T
    predicted = (np.array([prediction.value for prediction in predictions]) - lowest) / width
    true = (np.array([answer.score for answer in training_data.dev]) - lowest) / width
    head = grader.head
    if stretch and head.predicts_total:
        factor, shift = stretching_line(predicted, true)
        head = replace(head, stretch=factor, shift=shift)
    errors = head.shift + head.stretch * predicted - true
    head = replace(head, spread=float(np.sqrt(np.mean(errors**2))))
    stretched = NeuralGrader(grader.network, head, grader.abilities).predict_encoded(
        batch, questions
    )
    return replace(head, calibration=fit_calibration(stretched, training_data.dev))
