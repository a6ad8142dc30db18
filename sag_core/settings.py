"""The choices that define a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from sag_core.errors import SagError
from sag_core.options import COMMON_OPTIONS, OptionValue
from sag_core.records import Question
from sag_core.rubric import DEFAULT_MATCHER

Supervision = Literal["none", "rubric", "human"]
Preset = Literal["default", "paper"]

_MOST_DEV = 30
"""As many dev answers as Wang et al. use."""


@dataclass(frozen=True)
class TrainSettings:
    """A recipe's name and the values of its options. None leaves a choice to the recipe.

    `COMMON_OPTIONS` says what each field means.
    """

    grader: str = "bert"
    question_ids: tuple[str, ...] = ()
    """Empty means every question."""
    encoder: str | None = None
    shared: bool = False
    supervision: Supervision = "none"
    preset: Preset = "default"
    train_size: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    seed: int = 0
    matcher: str | None = None
    threshold: float | None = None
    attention_weight: float | None = None
    word_vectors: str | None = None
    layers: int | None = None
    own_options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The values of the options that the recipe declares itself, by name."""

    def __post_init__(self) -> None:
        for name, option in COMMON_OPTIONS.items():
            option.checked(getattr(self, name))

    @property
    def values(self) -> dict[str, OptionValue]:
        """The value of each common option and of each of the recipe's own, by name."""
        return {**{name: getattr(self, name) for name in COMMON_OPTIONS}, **self.own_options}

    @property
    def matcher_name(self) -> str:
        """The matcher for a question that has none saved."""
        return self.matcher or ("levenshtein" if self.preset == "paper" else DEFAULT_MATCHER)

    def matcher_for(self, question: Question) -> str:
        """Return the matcher set here or by the preset, else the question's, else the default."""
        is_open = not self.matcher and self.preset != "paper"
        return question.matcher if is_open and question.matcher else self.matcher_name

    def threshold_for(self, question: Question) -> float | None:
        """Return the threshold set here, else the one saved for this question and matcher."""
        is_saved_matcher = self.matcher_for(question) == (question.matcher or DEFAULT_MATCHER)
        if is_saved_matcher and self.preset != "paper":
            return self.threshold or question.threshold
        return self.threshold


@dataclass(frozen=True)
class CurveDesign:
    """A learning curve: every recipe at every size, with seeds 0, 1, 2 and so on."""

    recipes: tuple[str, ...]
    """Each is a grader, or a grader and its supervision."""
    sizes: tuple[int, ...] = (50, 100, 200)
    """Graded answers a question, the dev answers among them."""
    seeds: int = 5
    dev_size: int | None = None
    """How many of each size are dev answers; see `dev_count`."""
    question_ids: tuple[str, ...] = ()
    preset: Preset = "default"
    encoder: str | None = None
    word_vectors: str | None = None
    epochs: int | None = None
    matcher: str | None = None

    def __post_init__(self) -> None:
        if not self.recipes or not self.sizes:
            raise SagError("A learning curve needs at least one grader and one size.")
        if min(self.sizes) < 1 or self.seeds < 1:
            raise SagError("The sizes and the number of seeds must be 1 or more.")
        if self.dev_size is not None and self.dev_size < 1:
            raise SagError(f"The dev size must be 1 or more, and is {self.dev_size}.")

    def dev_count(self, size: int) -> int:
        """Return how many of `size` are dev: `dev_size` up to half, or else a fifth up to 30."""
        if self.dev_size:
            return min(self.dev_size, size // 2)
        return max(1, min(size // 5, _MOST_DEV))
