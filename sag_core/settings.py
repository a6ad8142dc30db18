"""The choices that define a run."""

from dataclasses import dataclass
from typing import Literal

from sag_core.errors import SagError
from sag_core.rubric import DEFAULT_MATCHER, MATCHER_NAMES

Supervision = Literal["none", "rubric", "human"]
Preset = Literal["default", "paper"]


@dataclass(frozen=True)
class TrainSettings:
    """None leaves a choice to the grader's recipe."""

    grader: str = "bert"
    question_ids: tuple[str, ...] = ()
    """Empty means every question."""
    encoder: str | None = None
    shared: bool = False
    supervision: Supervision = "none"
    preset: Preset = "default"
    train_size: int | None = None
    """At most this many training answers for each question."""
    epochs: int | None = None
    learning_rate: float | None = None
    seed: int = 0
    matcher: str | None = None
    threshold: float | None = None
    attention_weight: float | None = None
    word_vectors: str | None = None
    """The path of a word2vec file."""

    def __post_init__(self) -> None:
        for name in ("train_size", "epochs", "learning_rate", "attention_weight", "threshold"):
            if (value := getattr(self, name)) is not None and not 0 < value < float("inf"):
                raise SagError(f"The {name.replace('_', ' ')} must be above 0, and is {value}.")
        if self.threshold is not None and self.threshold > 1:
            raise SagError(f"The threshold must be at most 1, and is {self.threshold}.")
        if not 0 <= self.seed < 2**32:
            raise SagError(f"The seed must be from 0 to {2**32 - 1}, and is {self.seed}.")
        if self.matcher not in (None, *MATCHER_NAMES):
            raise SagError(
                f"There is no matcher “{self.matcher}”. Choose from {', '.join(MATCHER_NAMES)}."
            )

    @property
    def matcher_name(self) -> str:
        return self.matcher or ("levenshtein" if self.preset == "paper" else DEFAULT_MATCHER)


@dataclass(frozen=True)
class CurveDesign:
    """A learning curve: every recipe at every size, with seeds 0, 1, 2 and so on."""

    recipes: tuple[str, ...]
    """Each is a grader, or a grader and its supervision."""
    sizes: tuple[int, ...] = (50, 100, 200)
    seeds: int = 5
    dev_size: int = 30
    question_ids: tuple[str, ...] = ()
    preset: Preset = "default"
    encoder: str | None = None
    word_vectors: str | None = None
    epochs: int | None = None

    def __post_init__(self) -> None:
        if not self.recipes or not self.sizes:
            raise SagError("A learning curve needs at least one grader and one size.")
        if min(self.seeds, self.dev_size, *self.sizes) < 1:
            raise SagError("The sizes and the number of seeds must be 1 or more.")
