"""Graders from another package, in one file, as a plug-in's author would write them."""

from dataclasses import dataclass

from sag_core.options import Option
from sag_core.records import CallCost, NoScore, Prediction
from sag_core.store.database.codec import read_record, write_record
from sag_core.text import passage_of
from sag_core.training.trainer import Cost, Fit, Trainer

SCORED = []
"""Every text that one of these graders was called on."""


@dataclass(frozen=True)
class KeywordGrader:
    keyword: str

    @property
    def abilities(self):
        return frozenset({"justification", "quotes"})

    def predict(self, question, answers):
        SCORED.extend(answer.text for answer in answers)
        return [self._predict(question, answer.text) for answer in answers]

    def _predict(self, question, text):
        if "refuse" in text:
            return NoScore("The model refused.")
        if self.keyword not in text:
            return Prediction(question.scale.lowest, question.scale.lowest)
        top = question.scale.highest
        return Prediction(top, top, rationale="It names the process.", quotes=(self.keyword,))

    def justify(self, question, answers):
        SCORED.extend(answer.text for answer in answers)
        passages = (passage_of(answer, question.language) for answer in answers)
        return [{"": tuple(float(w.text == self.keyword) for w in p.words)} for p in passages]


class KeywordTrainer(Trainer):
    """Gives full marks for one word."""

    options = frozenset(
        {
            "matcher",
            Option("key_word", str, "The word that earns the marks.", default="osmosis"),
            Option("patience", int, "Only recorded.", default=3, maximum=9, for_visitors=True),
            Option("strict", bool, "Only recorded.", default=True, is_basic=True),
        }
    )

    def uses_matcher(self, settings, training_data):
        return False

    def cost(self, settings, per_model):
        return Cost(1, 0)

    def fit(self, settings, training_data, folders, progress):
        write_record(folders.own / "word.json", KeywordGrader(settings.own_options["key_word"]))
        return Fit({"given": repr(dict(settings.own_options))})

    def load(self, folders):
        return read_record(folders.own / "word.json", KeywordGrader)


class PaidTrainer(KeywordTrainer):
    """Stands for an LLM."""

    def call_cost(self, settings):
        return CallCost("Each costs a cent.")


class StoredTrainer(KeywordTrainer):
    """Stands for a file of predictions."""

    scores_new_text = False


KEYWORD, PAID, STORED = KeywordTrainer(), PaidTrainer(), StoredTrainer()
