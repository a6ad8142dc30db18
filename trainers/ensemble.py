"""`quick`, blended with detectors on a pretrained encoder: fine-tuned, or frozen for few answers.

Fine-tuning on each fold would take too long, so the frozen encoder stands in for the tuned one when
the blend's weights, cut points and confidence are fitted.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from sag_core.config import read_config
from sag_core.graders import ModelFolders
from sag_core.graders.blend import Member
from sag_core.graders.neural.pretrained import encoder_shape, load_pretrained
from sag_core.progress import Progress
from sag_core.records import Question
from sag_core.settings import TrainSettings
from sag_core.store.database.codec import read_record, write_record
from sag_core.text import rules_of
from sag_core.text.spelling import Speller, count_words
from sag_core.training.speed import expected_pieces, flops
from sag_core.training.trainer import Cost, TrainingData, encoder_name
from trainers.bert import main_language
from trainers.common.blending import fit_blend, training_targets, with_better_member
from trainers.quick import FittedMembers, QuickTrainer, training_answers

if TYPE_CHECKING:
    from torch import Tensor

    from sag_core.graders.neural.detectors import FrozenEncoder

FROZEN, TUNED = "frozen encoder", "tuned encoder"
_FEWEST_LAYERS = 6
_SHARE_OF_LAYERS = {FROZEN: 0.5, TUNED: 0.75}
"""The top layers of a frozen encoder know less about single words, and add little if tuned."""
_TUNED_FROM = 200
"""Answers, train and dev together."""
_ANSWERS_TO_CHECK = 400
_NOT_TUNED = "Fine-tuning did not improve on the frozen encoder, which is used in its place."
_WORDS_FILE, _DETECTORS_FILE = "words.json", "detectors.safetensors"
_TEXTS_AT_ONCE = 256
_SECONDS_TO_START = 8
_SECONDS_A_MODEL = 4
_OPERATIONS = {FROZEN: 2, TUNED: 15}
"""For each weight and piece: one pass, and three epochs that train three quarters of the layers."""


class EnsembleTrainer(QuickTrainer):
    """The most accurate: a fine-tuned encoder, n-grams and the rubric. It takes minutes."""

    options = frozenset({"encoder", "matcher"})
    rubric_helps_up_to = 10**9

    def complete(self, settings: TrainSettings, questions: Sequence[Question]) -> TrainSettings:
        config, is_english = read_config(), rules_of(main_language(questions)).is_english
        default = config.encoder_ensemble if is_english else config.encoder_multilingual
        return replace(settings, encoder=encoder_name(settings.encoder or default))

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        name, base = str(settings.encoder), super().cost(settings, per_model)
        shape = encoder_shape(name)
        weights = {kind: shape.layer_weights * _layers(name, kind) for kind in (FROZEN, TUNED)}
        operations = 0.0
        for training_data in per_model:
            [question] = training_data.questions.values()
            texts = (answer.text for answer in training_answers(training_data))
            pieces = sum(expected_pieces(text, question.language) for text in texts)
            kinds = (FROZEN, TUNED) if _is_tuned(training_data) else (FROZEN,)
            operations += pieces * sum(weights[kind] * _OPERATIONS[kind] for kind in kinds)
        seconds = _SECONDS_TO_START + _SECONDS_A_MODEL * len(per_model) + operations / flops()
        tuned = sum(map(_is_tuned, per_model))
        encoders = 1.6 * weights[TUNED] * tuned  # only the changes to a download are stored
        if Path(name).is_dir():
            encoders *= 2
            encoders += 4 * (shape.table_weights + weights[TUNED] / 4) * (tuned > 0)
            encoders += 2 * (shape.table_weights + weights[FROZEN]) * (tuned < len(per_model))
        detectors = 2600 * shape.width * (len(per_model) - tuned)
        return Cost(base.seconds + seconds, base.disk_bytes + encoders + detectors)

    def fit_members(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> FittedMembers:
        from sag_core.graders.neural.bert import save_bert
        from sag_core.graders.neural.detectors import save_detectors
        from sag_core.graders.neural.devices import device_notes
        from trainers.common.detectors import fit_detectors
        from trainers.common.tuning import fit_tuned, has_learnt

        [question] = training_data.questions.values()
        answers, name = training_answers(training_data), str(settings.encoder)
        targets, seed = training_targets(answers), settings.seed
        assert question.scale
        first = progress.part(0, 0.2 if _is_tuned(training_data) else 1)
        _, held_out, notes = super().fit_members(
            settings, training_data, folders, first.part(0, 0.2)
        )
        notes += device_notes()
        first.step(0.2, f"loading {name}")
        counts = (
            count_words((a.text for a in answers), question.stated_text)
            if rules_of(question.language).is_english
            else {}
        )
        write_record(folders.own / _WORDS_FILE, counts)
        speller = Speller(counts, _frozen(name).words)
        states = _states(
            name, question, [speller.corrected(a.text) for a in answers], first.part(0.2, 0.8)
        )
        first.step(0.8, "training the detectors")
        detectors, held_out[FROZEN] = fit_detectors(states, targets, seed)
        blend = fit_blend(held_out, answers, question.scale)
        if _is_tuned(training_data):
            layers, checkpoint = _layers(name, TUNED), folders.scratch / "tuned"
            tuned = fit_tuned(
                name, layers, question, answers, speller, seed, checkpoint, progress.part(0.2, 1)
            )
            checked = slice(_ANSWERS_TO_CHECK)
            if has_learnt(
                tuned.values(question, answers[checked]),
                held_out[FROZEN][checked],
                targets[checked],
            ):
                save_bert(tuned.network, tuned.network.head, _part(folders, "tuned"))
                return FittedMembers(with_better_member(blend, FROZEN, TUNED), held_out, notes)
            notes += (_NOT_TUNED,)
        _part(folders, "frozen").write_common(_frozen(name).save)
        save_detectors(detectors, folders.own / _DETECTORS_FILE)
        return FittedMembers(blend, held_out, notes)

    def load_member(self, name: str, folders: ModelFolders) -> Member:
        from sag_core.graders.neural.bert import load_bert
        from sag_core.graders.neural.detectors import (
            DetectorMember,
            load_detectors,
            load_frozen,
            whole_words,
        )
        from sag_core.graders.neural.tuned import TunedMember, TunedNetwork

        if name not in (FROZEN, TUNED):
            return super().load_member(name, folders)
        counts = read_record(folders.own / _WORDS_FILE, dict[str, int])
        if name == TUNED:
            network = load_bert(_part(folders, "tuned"), TunedNetwork).network
            assert isinstance(network, TunedNetwork)
            return TunedMember(network, Speller(counts, whole_words(network)))
        frozen = load_frozen(_part(folders, "frozen").common)
        detectors = load_detectors(folders.own / _DETECTORS_FILE)
        return DetectorMember(frozen, Speller(counts, frozen.words), detectors)


def _is_tuned(training_data: TrainingData) -> bool:
    return len(training_answers(training_data)) >= _TUNED_FROM


def _layers(name: str, member: str) -> int:
    """Return how many of the encoder's lowest layers the member uses."""
    layers = encoder_shape(name).layers
    return max(int(layers * _SHARE_OF_LAYERS[member]), min(layers, _FEWEST_LAYERS))


def _part(folders: ModelFolders, name: str) -> ModelFolders:
    return replace(folders, common=folders.common / name)


@lru_cache(maxsize=1)
def _frozen(name: str) -> "FrozenEncoder":
    from sag_core.graders.neural.bert_network import BertNetwork
    from sag_core.graders.neural.detectors import FrozenEncoder
    from sag_core.graders.neural.grader import Head

    return FrozenEncoder(BertNetwork(*load_pretrained(name, _layers(name, FROZEN)), Head()))


@lru_cache(maxsize=1)
def _known_states(name: str, question: Question) -> dict[str, "Tensor"]:
    """Return a cache of the encoder's states by text, as a question's folds read the same ones."""
    return {}


def _states(
    name: str, question: Question, texts: Sequence[str], progress: Progress
) -> list["Tensor"]:
    known = _known_states(name, question)
    new = list(dict.fromkeys(text for text in texts if text not in known))
    for start in range(0, len(new), _TEXTS_AT_ONCE):
        progress.step(start / len(new), "reading the answers")
        part = new[start : start + _TEXTS_AT_ONCE]
        known.update(zip(part, _frozen(name).states(question, part), strict=True))
    return [known[text] for text in texts]


TRAINER = EnsembleTrainer()
