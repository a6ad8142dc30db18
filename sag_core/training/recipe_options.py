"""From the options that a user gives to the checked settings of a recipe."""

from collections.abc import Iterable, Sequence
from typing import Any

from sag_core.errors import SagError
from sag_core.graders.neural.pretrained import require_safetensors
from sag_core.options import COMMON_OPTIONS, Option
from sag_core.records import Question
from sag_core.settings import TrainSettings
from sag_core.store.handle import Workspace
from sag_core.store.hosted.addresses import approve_address
from sag_core.training.trainer import encoder_name, get_trainer

_OF_EVERY_RECIPE = ("train_size", "seed")


def options_of(grader: str) -> dict[str, Option]:
    """A recipe's options by name: its own in alphabetical order, then the common ones."""
    declared = {*get_trainer(grader).options, *_OF_EVERY_RECIPE}
    particular = sorted(
        (o for o in declared if isinstance(o, Option)), key=lambda option: option.name
    )
    common = [option for name, option in COMMON_OPTIONS.items() if name in declared]
    return {option.name: option for option in (*particular, *common)}


def make_settings(
    grader: str, question_ids: Sequence[str] = (), **options: object
) -> TrainSettings:
    """The settings for a recipe and its options. An option that is absent or None gets its default.

    Raises SagError for a wrong value, and for an option that the recipe does not have.

    Example:
        >>> make_settings("bert", ["q1"], epochs=2, shared=True)
    """
    known = options_of(grader)
    for name, value in options.items():
        is_default = name in COMMON_OPTIONS and value == COMMON_OPTIONS[name].default
        if name not in known and value is not None and not is_default:
            raise SagError(
                f"The {grader} grader has no “{name.replace('_', ' ')}” setting. "
                f"It has: {', '.join(option.words for option in known.values())}."
            )
    checked: dict[str, Any] = {name: o.checked(options.get(name)) for name, o in known.items()}
    common: dict[str, Any] = {name: checked.pop(name) for name in COMMON_OPTIONS if name in checked}
    return TrainSettings(grader, tuple(question_ids), **common, own_options=checked)


def checked_settings(settings: TrainSettings) -> TrainSettings:
    """Settings that were built directly, after the checks and defaults of `make_settings`."""
    return make_settings(settings.grader, settings.question_ids, **settings.values)


def settings_to_train_again(settings: TrainSettings) -> TrainSettings:
    """A run's settings, without those that its recipe set itself and would refuse from a user."""
    known = options_of(settings.grader)
    kept = {name: value for name, value in settings.values.items() if name in known}
    return make_settings(settings.grader, settings.question_ids, **kept)


def completed_settings(
    workspace: Workspace, settings: TrainSettings, questions: Iterable[Question]
) -> TrainSettings:
    """The settings with the recipe's own choices filled in. Refuses what a visitor may not set."""
    trainer = get_trainer(settings.grader)
    required = [o for o in options_of(settings.grader).values() if o.is_required]
    if missing := [option for option in required if not settings.values[option.name]]:
        wanted = " ".join(f"{option.words.capitalize()}: {option.help}" for option in missing)
        raise SagError(f"The {settings.grader} grader needs more settings. {wanted}")
    if not workspace.is_visitor:
        return trainer.complete(settings, list(questions))
    # Before the recipe sees them, so that it never looks at a path that a visitor gave.
    for name, option in options_of(settings.grader).items():
        if not option.for_visitors and settings.values[name] != option.default:
            raise SagError(f"The {option.label or option.words} cannot be set in this demo.")
    _refuse_unlisted(settings)
    settings = trainer.complete(settings, list(questions))
    _refuse_unlisted(settings)
    if trainer.call_cost(settings) and not visitors_may_call(settings):
        raise SagError(f"The {settings.grader} grader cannot be used in this demo.")
    if settings.encoder:
        require_safetensors(settings.encoder)
    return settings


def visitors_may_call(settings: TrainSettings) -> bool:
    """Whether the operator has opened this expensive grader's server and model to visitors."""
    options = options_of(settings.grader).values()
    return any(option.is_address for option in options) and all(
        option.visitor_choices and settings.values.get(option.name) in option.visitor_choices()
        for option in options
        if option.is_address or option.is_required
    )


def approve_addresses(workspace: Workspace, settings: TrainSettings) -> None:
    """Let graders call the servers in these settings. Only for what the operator has just typed."""
    for name, option in options_of(settings.grader).items():
        if option.is_address and settings.values[name] and not workspace.is_visitor:
            approve_address(workspace.home, str(settings.values[name]))


def _refuse_unlisted(settings: TrainSettings) -> None:
    for name, option in options_of(settings.grader).items():
        if option.visitor_choices:
            if not (listed := option.visitor_choices()):
                raise SagError(f"The {settings.grader} grader cannot be used in this demo.")
            if settings.values[name] not in (option.default, *listed, *map(encoder_name, listed)):
                raise SagError(
                    f"In this demo, the {option.words} must be one of: {', '.join(listed)}."
                )
