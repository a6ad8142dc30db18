"""The interface of a training recipe, and how recipes are found."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Protocol, runtime_checkable

from sag_core.errors import SagError
from sag_core.graders import Grader, ModelFolders
from sag_core.options import Option
from sag_core.progress import Progress
from sag_core.records import Annotation, Answer, CallCost, Question
from sag_core.settings import TrainSettings

ENTRY_POINT_GROUP = "sag_lens.trainers"
ATTACHED_GROUP = "sag_lens.attached"
"""The kinds of grader that were trained elsewhere. No list of recipes shows them."""


@dataclass(frozen=True)
class TrainingData:
    """The data that one model may learn from. No test answer is in it."""

    questions: Mapping[str, Question]
    train: Sequence[Answer]
    dev: Sequence[Answer]
    annotations: Sequence[Annotation] = ()

    @property
    def answers(self) -> list[Answer]:
        """The train answers, and then the dev answers."""
        return [*self.train, *self.dev]


@dataclass(frozen=True)
class Cost:
    """What a training is expected to take."""

    seconds: float
    disk_bytes: float
    calls: int = 0
    """The calls that `fit` makes to an expensive grader. Those for the test answers are added."""
    tokens_a_call: int = 0
    """For an LLM, about how many tokens one call sends and receives."""


@dataclass(frozen=True)
class Fit:
    """What `Trainer.fit` reports, to be stored with the run."""

    chosen: dict[str, int | float | str] = field(default_factory=dict)
    """What training chose, such as the epoch that was kept."""
    notes: tuple[str, ...] = ()


@runtime_checkable
class HasNotes(Protocol):
    """A grader that can say what its run should note about the test answers."""

    def notes_on(
        self, questions: Mapping[str, Question], answers: Sequence[Answer]
    ) -> Sequence[str]:
        """Return sentences for the user, such as how many of these answers are too long for it."""
        ...


class Trainer(ABC):
    """A recipe: how one kind of grader is trained and loaded.

    A subclass's docstring is its help text. Pages import recipes, so import torch inside methods.
    """

    needs_scores = True
    """Whether it learns from graded answers."""
    predicts_ungraded = False
    """Whether a run also stores its predictions for the ungraded answers among graded ones."""
    grades_any_question = False
    """Whether a run also grades new questions of any scale or language if they suit it."""
    scores_new_text = True
    """False if its grader can only look up predictions that were made elsewhere."""
    options: frozenset[str | Option] = frozenset()
    """The names of the `COMMON_OPTIONS` that it takes, and an `Option` for each of its own.

    Every recipe takes `train_size` and `seed`.
    """

    @property
    def help(self) -> str:
        """The first paragraph of its docstring, on one line."""
        return " ".join((inspect.getdoc(self) or "").split("\n\n")[0].split())

    def call_cost(self, settings: TrainSettings) -> CallCost | None:
        """Return what scoring one answer costs if the user has to agree to that, or None."""
        return None

    def complete(self, settings: TrainSettings, questions: Sequence[Question]) -> TrainSettings:
        """Fill in the defaults that depend on the questions, or refuse the settings."""
        return settings

    def why_ungradable(self, settings: TrainSettings, question: Question) -> str | None:
        """Return why this question cannot be graded, if it cannot."""
        return None

    def uses_drawn_split(self, settings: TrainSettings) -> bool:
        """Return whether a split that an import drew holds. If not, all graded ones are tested."""
        return True

    def reads_question(self, settings: TrainSettings) -> bool:
        """Return whether its shared model reads prompt and reference, and so grades new ones."""
        return False

    def uses_matcher(self, settings: TrainSettings, training_data: TrainingData) -> bool:
        """Return whether training this model matches the rubric, with `settings.matcher_for`."""
        if "supervision" in self.options:
            return settings.supervision == "rubric"
        return "matcher" in self.options

    def pool(self, folds: Iterable[Grader]) -> Grader | None:
        """Return one grader of all questions that knows what the folds' do, for new answers.

        With None, their predictions are averaged. Each is loaded only when it is iterated over.
        """
        return None

    @abstractmethod
    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        """Return an estimate for training one model on each item of `per_model`."""

    @abstractmethod
    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        """Train one model and write it to `folders`, in formats that need no unpickling."""

    @abstractmethod
    def load(self, folders: ModelFolders) -> Grader:
        """Return the model that `fit` wrote to `folders`."""


def encoder_name(name: str) -> str:
    """Return the name, or a folder's full path, since a worker starts somewhere else."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


@cache
def trainer_names() -> tuple[str, ...]:
    """Return the names of the installed recipes, built-in ones and plug-ins."""
    return tuple(sorted(entry_points(group=ENTRY_POINT_GROUP).names))


@cache
def is_attached(grader: str) -> bool:
    """Return whether this is the name of a kind of grader that was trained elsewhere."""
    return grader in entry_points(group=ATTACHED_GROUP).names


@cache
def get_trainer(name: str) -> Trainer:
    """Return the recipe of this name. Raises SagError if there is none, or its import fails."""
    if name not in trainer_names() and not is_attached(name):
        raise SagError(f"There is no grader “{name}”. There are: {', '.join(trainer_names())}.")
    group = ATTACHED_GROUP if is_attached(name) else ENTRY_POINT_GROUP
    try:
        trainer: Trainer = entry_points(group=group)[name].load()
    except Exception as error:  # a plug-in's module can raise anything
        raise SagError(
            f"The grader “{name}” could not be loaded. {type(error).__name__}: {error}"
        ) from error
    return trainer
