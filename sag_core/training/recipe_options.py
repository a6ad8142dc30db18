"""From the options that a user gives to the checked settings of a recipe."""

from collections.abc import Iterable, Sequence
from typing import Any

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.graders.neural.pretrained import require_safetensors
from sag_core.options import COMMON_OPTIONS, Option
from sag_core.records import Question
from sag_core.settings import TrainSettings
from sag_core.store.handle import Workspace
from sag_core.store.hosted.addresses import approve_address
from sag_core.training.trainer import encoder_name, get_trainer, trainer_names

_OF_EVERY_RECIPE = ("train_size", "seed")


def options_of(grader: str) -> dict[str, Option]:
    """Return a recipe's options by name: its own in alphabetical order, then the common ones."""
    declared = {*get_trainer(grader).options, *_OF_EVERY_RECIPE}
    particular = sorted(
        (o for o in declared if isinstance(o, Option)), key=lambda option: option.name
    )
    common = [option for name, option in COMMON_OPTIONS.items() if name in declared]
    return {option.name: option for option in (*particular, *common)}


def graders_for(workspace: Workspace) -> list[str]:
    """Return the recipes for which the workspace may set every option that is required."""

    def is_open(grader: str) -> bool:
        try:
            required = [option for option in options_of(grader).values() if option.is_required]
        except SagError:
            return False
        return all(o.for_visitors and listed_choices(workspace, o) != [] for o in required)

    return [name for name in trainer_names() if workspace.may_set_any_option or is_open(name)]


def options_for(workspace: Workspace, grader: str) -> list[Option]:
    """Return the recipe's options that the workspace may set."""
    options = options_of(grader).values()
    return [option for option in options if option.for_visitors or workspace.may_set_any_option]


def listed_choices(workspace: Workspace, option: Option) -> Sequence[str] | None:
    """Return the values that the operator has listed, or None if a page's user may type one."""
    if option.visitor_choices and not workspace.may_set_any_option:
        return list(option.visitor_choices())
    config = read_config()
    return config.allowed_endpoints if option.is_address and config.mode != "local" else None


def make_settings(
    grader: str, question_ids: Sequence[str] = (), **options: object
) -> TrainSettings:
    """Return the settings for a recipe. An option that is absent or None gets its default.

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
    """Return settings that were built directly, with the checks and defaults of `make_settings`."""
    return make_settings(settings.grader, settings.question_ids, **settings.values)


def settings_to_train_again(settings: TrainSettings) -> TrainSettings:
    """Return a run's settings without those that its recipe set, and would refuse from a user."""
    known = options_of(settings.grader)
    kept = {name: value for name, value in settings.values.items() if name in known}
    return make_settings(settings.grader, settings.question_ids, **kept)


def completed_settings(
    workspace: Workspace, settings: TrainSettings, questions: Iterable[Question]
) -> TrainSettings:
    """Return the settings with the recipe's choices filled in. Refuse what may not be set."""
    trainer = get_trainer(settings.grader)
    required = [o for o in options_of(settings.grader).values() if o.is_required]
    if missing := [option for option in required if not settings.values[option.name]]:
        wanted = " ".join(f"{option.words.capitalize()}: {option.help}" for option in missing)
        raise SagError(f"The {settings.grader} grader needs more settings. {wanted}")
    if workspace.may_set_any_option:
        return trainer.complete(settings, list(questions))
    # Before the recipe sees them, so that it never looks at a path that a visitor gave.
    for name, option in options_of(settings.grader).items():
        if not option.for_visitors and settings.values[name] != option.default:
            raise SagError(f"The {option.label or option.words} cannot be set in this demo.")
    _refuse_unlisted(settings)
    settings = trainer.complete(settings, list(questions))
    _refuse_unlisted(settings)
    if trainer.call_cost(settings) and not may_call(workspace, settings):
        raise SagError(f"The {settings.grader} grader cannot be used in this demo.")
    if settings.encoder:
        require_safetensors(settings.encoder)
    return settings


def may_call(workspace: Workspace, settings: TrainSettings) -> bool:
    """Return whether this expensive grader's server and model are open to the workspace."""
    if workspace.may_set_any_option:
        return True
    options = options_of(settings.grader).values()
    return any(option.is_address for option in options) and all(
        option.visitor_choices and settings.values.get(option.name) in option.visitor_choices()
        for option in options
        if option.is_address or option.is_required
    )


def approve_addresses(workspace: Workspace, settings: TrainSettings) -> None:
    """Let graders call the servers in these settings. Only for what the operator has just typed."""
    for name, option in options_of(settings.grader).items():
        if option.is_address and settings.values[name] and workspace.may_set_any_option:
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
