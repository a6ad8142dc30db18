"""How the run of a file of outputs, or of a function, is loaded. `training.attaching` makes it."""

from collections.abc import Sequence

from sag_core.errors import SagError
from sag_core.graders import Grader, ModelFolders
from sag_core.graders.external.outputs import StoredOutputs
from sag_core.progress import Progress
from sag_core.settings import TrainSettings
from sag_core.training.trainer import Cost, Fit, Trainer, TrainingData


class OutputsTrainer(Trainer):
    """Scores that another grader gave."""

    scores_new_text = False

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        return Cost(0, 0)

    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        raise SagError("Another grader's outputs cannot be trained. Attach them.")

    def load(self, folders: ModelFolders) -> Grader:
        return StoredOutputs.load(folders.own)


FUNCTION = PREDICTIONS = OutputsTrainer()
