"""What a grader would send to its server, for the user to read before allowing any call."""

from typing import Protocol, runtime_checkable

from sag_core.errors import SagError
from sag_core.records import Answer
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset
from sag_core.training.plan import Plan
from sag_core.training.trainer import TrainingData, get_trainer


@runtime_checkable
class Prompting(Protocol):
    """What a recipe offers if its grader sends a prompt."""

    def prompt_for(
        self, settings: TrainSettings, training_data: TrainingData, dataset: Dataset, answer: Answer
    ) -> str:
        """Return all the text that is sent to have this answer scored."""
        ...


def has_prompt(grader: str) -> bool:
    """Return whether the grader of this name sends a prompt, which `first_prompt` can show."""
    return isinstance(get_trainer(grader), Prompting)


def first_prompt(plan: Plan) -> str:
    """Return the prompt for the plan's first test answer. Nothing is sent."""
    trainer = get_trainer(plan.settings.grader)
    if not isinstance(trainer, Prompting):
        raise SagError(f"The {plan.settings.grader} grader sends no prompt.")
    for model in plan.models:
        for answer in model.test:
            return trainer.prompt_for(plan.settings, model.training_data, plan.dataset, answer)
    raise SagError("There is no answer to score.")
