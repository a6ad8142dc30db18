"""Graders whose calls fail when a test says so. Their scores depend on one word alone."""

import zlib
from dataclasses import dataclass

from sag_core.records import CallCost, NoScore, Prediction
from sag_core.training.trainer import Cost, Fit, Trainer

REASON = "The server is down."
ENTRY_POINTS = """[sag_lens.trainers]
failing = failing_grader:FREE
failing-paid = failing_grader:PAID
"""


def never(text):
    return False


def always(text):
    return True


def one_in(count):
    return lambda text: zlib.crc32(text.encode()) % count == 0


class Outage:
    """Which texts get no score now, and the texts that were asked about and that failed."""

    def __init__(self):
        self.start(never)

    def start(self, fails):
        self.fails, self.asked, self.failed = fails, [], []

    def score(self, text):
        """2 for "osmosis" in any case and with any one typo, else 0. None for a failure."""
        self.asked.append(text)
        if self.fails(text):
            self.failed.append(text)
            return None
        return 2.0 * ("os" in text.lower() or "sis" in text.lower())


OUTAGE = Outage()


@dataclass(frozen=True)
class FailingGrader:
    abilities = frozenset({"quotes"})

    def predict(self, question, answers):
        scores = [OUTAGE.score(answer.text) for answer in answers]
        return [
            NoScore(REASON)
            if score is None
            else Prediction(score, score, 0.9, quotes=("osmosis",) if score else ())
            for score in scores
        ]


class FreeTrainer(Trainer):
    """Stands for a local model that sometimes gives no score."""

    options = frozenset({"matcher"})

    def uses_matcher(self, settings, training_data):
        return False

    def cost(self, settings, per_model):
        return Cost(1, 0)

    def fit(self, settings, training_data, folders, progress):
        return Fit({})

    def load(self, folders):
        return FailingGrader()


class PaidTrainer(FreeTrainer):
    """Stands for an LLM with no cache of its replies."""

    def call_cost(self, settings):
        return CallCost("Each costs a cent.")


FREE, PAID = FreeTrainer(), PaidTrainer()
