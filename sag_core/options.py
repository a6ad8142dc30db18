"""The options of training recipes. `sag train`, the Train page and the library all read them."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

from pydantic import TypeAdapter, ValidationError

from sag_core.config import checked_address, read_config
from sag_core.errors import SagError
from sag_core.rubric import MATCHER_NAMES
from sag_core.wording import number

OptionValue = bool | int | float | str | None

_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_RESERVED = (
    "dataset",
    "grader",
    "help",
    "name",
    "question",
    "question_id",
    "question_ids",
    "reuse",
    "seeds",
    "show_prompt",
    "yes",
)
"""`sag train` and the library's `train` use these names themselves."""


@dataclass(frozen=True)
class Option:
    """One setting of a recipe.

    Example:
        >>> Option("top_words", int, "How many words count.", default=20, minimum=1)

    That is `--top-words` in `sag train`, "Top words" on the Train page, `top_words=` in the
    library, and `settings.own_options["top_words"]` in the recipe.
    """

    name: str
    value_type: type[bool] | type[int] | type[float] | type[str]
    help: str
    _: KW_ONLY
    default: OptionValue = None
    """None leaves the choice to the recipe."""
    choices: tuple[str, ...] = ()
    choice_labels: tuple[str, ...] = ()
    """What the Train page shows for each choice, if not the choice itself."""
    minimum: float | None = None
    maximum: float | None = None
    is_positive: bool = False
    """Whether it must be above 0."""
    step: float | None = None
    """How far the Train page's − and + buttons move a number."""
    label: str = ""
    """Its title on the Train page, if that is not its name."""
    is_basic: bool = False
    """Whether the Train page shows it at once, and not under "More settings"."""
    is_required: bool = False
    """Whether training is refused without it."""
    is_long: bool = False
    """Whether it is text of several lines. `sag train` then also takes `@FILE`."""
    is_address: bool = False
    """Whether it is a server's URL, which only the operator may type: see `check_address`."""
    for_visitors: bool = False
    """Whether a demo's visitor may set it. A path or an address also needs `visitor_choices`."""
    visitor_choices: Callable[[], Sequence[str]] | None = None
    """Gives the only values that a visitor may choose, if not all are safe."""

    def __post_init__(self) -> None:
        if not self.name.isidentifier() or self.name in _RESERVED:
            raise SagError(f"An option cannot be named “{self.name}”.")

    @property
    def words(self) -> str:
        """Its name as it is written in a sentence."""
        return self.name.replace("_", " ")

    def checked(self, given: object) -> OptionValue:
        """Return `given` as this option's type, so that "3" becomes 3. None gives the default.

        Raises SagError if it is of another type, out of range, or not one of the choices.
        """
        if given is None:
            return self.default
        if self.is_address:
            return checked_address(str(given))
        try:
            plain = os.fspath(given) if isinstance(given, os.PathLike) else given
            value: OptionValue = TypeAdapter(self.value_type).validate_python(plain)
        except ValidationError as error:
            wanted = _TYPE_NAMES[self.value_type]
            raise SagError(f"The {self.words} must be {wanted}, and is “{given}”.") from error
        if self.choices and value not in self.choices:
            raise SagError(
                f"There is no {self.words} “{value}”. Choose from {', '.join(self.choices)}."
            )
        if isinstance(value, int | float) and (limit := self._broken_limit(value)):
            raise SagError(f"The {self.words} must be {limit}, and is {value}.")
        return value

    def _broken_limit(self, value: float) -> str | None:
        if isinstance(value, float) and not math.isfinite(value):
            return "a finite number"
        if self.is_positive and value <= 0:
            return "above 0"
        if self.minimum is not None and value < self.minimum:
            return f"at least {number(self.minimum)}"
        if self.maximum is not None and value > self.maximum:
            return f"at most {number(self.maximum)}"
        return None


COMMON_OPTIONS = {
    option.name: option
    for option in (
        Option(
            "supervision",
            str,
            "What attention is trained towards: nothing, the rubric's cues or people's highlights.",
            default="none",
            choices=("none", "rubric", "human"),
            choice_labels=("None", "The rubric's cues", "Highlights"),
            label="Guide attention by",
            is_basic=True,
            for_visitors=True,
        ),
        Option(
            "shared",
            bool,
            "One model that also reads the question and the reference answer.",
            default=False,
            label="One shared model for all questions",
            is_basic=True,
            for_visitors=True,
        ),
        Option(
            "preset",
            str,
            "paper is the published recipe: Zeng et al. for bert, Wang et al. for the others.",
            default="default",
            choices=("default", "paper"),
            choice_labels=("Default", "The paper's recipe"),
            for_visitors=True,
        ),
        Option(
            "encoder",
            str,
            "A Hugging Face model's name, or a folder that holds one.",
            for_visitors=True,
            visitor_choices=lambda: read_config().allowed_encoders,
        ),
        Option(
            "layers",
            int,
            "Keep at most this many of the encoder's lowest layers. Half take half the time.",
            minimum=1,
            for_visitors=True,
        ),
        Option(
            "word_vectors",
            str,
            "A word2vec file; by default, vectors are derived from the encoder.",
            label="word2vec file",
        ),
        Option(
            "epochs",
            int,
            "By default, set by the number of answers.",
            is_positive=True,
            for_visitors=True,
        ),
        Option(
            "learning_rate",
            float,
            "By default, set by the recipe and the encoder's size.",
            is_positive=True,
            step=1e-5,
            for_visitors=True,
        ),
        Option(
            "matcher",
            str,
            "How keyphrases are found in an answer; by default, as saved with the rubric.",
            choices=MATCHER_NAMES,
            for_visitors=True,
        ),
        Option(
            "threshold",
            float,
            "The similarity T at which a match counts; by default, chosen on dev.",
            is_positive=True,
            maximum=1,
            for_visitors=True,
        ),
        Option(
            "attention_weight",
            float,
            "The weight of the attention loss.",
            is_positive=True,
            for_visitors=True,
        ),
        Option(
            "train_size",
            int,
            "At most this many training answers a question; by default, all.",
            is_positive=True,
            step=10,
            label="Training answers a question",
            for_visitors=True,
        ),
        Option(
            "seed",
            int,
            "For the random draws of answers and weights.",
            default=0,
            minimum=0,
            maximum=2**32 - 1,
            for_visitors=True,
        ),
    )
}
"""The options that are fields of `TrainSettings`. A recipe takes one by listing its name."""
