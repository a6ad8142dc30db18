"""N-grams and the rubric, blended. It needs no torch, and trains in seconds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sag_core.graders import ModelFolders
from sag_core.graders.blend import Blend, BlendGrader, Member
from sag_core.graders.matcher_vectors import check_vectors, record_vectors
from sag_core.graders.ngrams import NgramRidge
from sag_core.graders.ridge import RubricMember, rubric_features
from sag_core.metrics.agreement import qwk
from sag_core.metrics.estimate import Floats
from sag_core.progress import Progress
from sag_core.records import Answer, Question
from sag_core.settings import TrainSettings
from sag_core.store.database.codec import read_record, write_record
from sag_core.training.trainer import Cost, Fit, Trainer, TrainingData
from trainers.common.blending import fit_blend, training_targets
from trainers.common.ngram_ridge import fit_ngrams
from trainers.common.out_of_fold import out_of_fold
from trainers.ridge import fit_ridge

NGRAMS, RUBRIC = "n-grams", "rubric"
_MOST_ANSWERS = 5000
"""The limit is there because the kernel's time grows with the cube of their number."""
_BLEND_FILE, _RUBRIC_FILE = "blend.json", "rubric.json"
_SECONDS_TO_START = 3
_SECONDS_AN_ANSWER = 0.004
_BYTES_A_CHARACTER = 25


class FittedMembers(NamedTuple):
    """The blend of a model's members, their out-of-fold values, and any notes for the run."""

    blend: Blend
    held_out: dict[str, Floats]
    notes: tuple[str, ...] = ()


class QuickTrainer(Trainer):
    """Word and character n-grams, with the rubric while answers are few. It takes seconds."""

    options = frozenset({"matcher"})
    rubric_helps_up_to = 500
    """With more answers than this, n-grams have learnt what the rubric says."""

    def uses_matcher(self, settings: TrainSettings, training_data: TrainingData) -> bool:
        [question] = training_data.questions.values()
        return (
            bool(question.rubric)
            and len(training_answers(training_data)) <= self.rubric_helps_up_to
        )

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        answers = [
            answer for training_data in per_model for answer in training_answers(training_data)
        ]
        size = _BYTES_A_CHARACTER * sum(len(answer.text) for answer in answers)
        return Cost(_SECONDS_TO_START + _SECONDS_AN_ANSWER * len(answers), size)

    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        if settings.train_size:  # dev is learnt from too, so it has to come out of that many
            held = len(training_data.train) // 10
            training_data = replace(
                training_data, train=training_data.train[held:], dev=training_data.train[:held]
            )
        [question], answers = training_data.questions.values(), training_answers(training_data)
        assert question.scale
        blend, held_out, notes = self.fit_members(settings, training_data, folders, progress)
        write_record(folders.own / _BLEND_FILE, blend)
        chosen: dict[str, int | float | str] = {
            f"weight of {name}": round(weight, 2) for name, weight in blend.weights.items()
        }
        if held_out.keys() == blend.weights.keys():
            predictions = blend.predictions(blend.total(held_out), question.scale)
            agreement = qwk([a.score or 0.0 for a in answers], [p.score for p in predictions])
            chosen["out-of-fold QWK"] = "undefined" if agreement is None else round(agreement, 3)
        if len(training_data.answers) > _MOST_ANSWERS:
            notes += (f"A question trains on at most {_MOST_ANSWERS:,} answers.",)
        return Fit(chosen, notes)

    def fit_members(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> FittedMembers:
        """Fit and store each member."""
        [question], answers = training_data.questions.values(), training_answers(training_data)
        assert question.scale
        targets, held_out = training_targets(answers), {}
        progress.step(0, "fitting the n-grams")
        ngrams, held_out[NGRAMS] = fit_ngrams(question, answers, targets)
        ngrams.save(folders.own)
        if self.uses_matcher(settings, training_data):
            progress.step(0.7, "matching the rubric")
            matcher = settings.matcher_for(question)
            line, held_out[RUBRIC] = _fit_rubric(question, answers, targets, matcher)
            write_record(folders.own / _RUBRIC_FILE, line)
            record_vectors(folders.own, settings, [question])
        return FittedMembers(fit_blend(held_out, answers, question.scale), held_out)

    def load(self, folders: ModelFolders) -> BlendGrader:
        blend = read_record(folders.own / _BLEND_FILE, Blend)
        weights = {name: weight for name, weight in blend.weights.items() if weight}
        members = {name: self.load_member(name, folders) for name in weights}
        return BlendGrader(replace(blend, weights=weights), members)

    def load_member(self, name: str, folders: ModelFolders) -> Member:
        if name == NGRAMS:
            return NgramRidge.load(folders.own)
        check_vectors(folders.own)
        return read_record(folders.own / _RUBRIC_FILE, RubricMember)


def training_answers(training_data: TrainingData) -> list[Answer]:
    """Return the dev and then the train answers. Choices are made out of fold, and need no dev."""
    return [*training_data.dev, *training_data.train][:_MOST_ANSWERS]


def _fit_rubric(
    question: Question, answers: Sequence[Answer], targets: Floats, matcher: str
) -> tuple[RubricMember, Floats]:
    features = rubric_features(question, answers, matcher)
    ridge = fit_ridge(features, targets)
    held_out = out_of_fold(
        targets,
        lambda train, test: np.asarray(
            fit_ridge(features[train], targets[train]).predict(features[test])
        ),
    )
    return RubricMember(matcher, tuple(ridge.coef_.tolist()), float(ridge.intercept_)), held_out


TRAINER = QuickTrainer()
