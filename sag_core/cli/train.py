"""Commands that train a grader and retry its calls. The recipes declare `train`'s options."""

import inspect
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

import sag_core as sag
from sag_core.cli import common
from sag_core.errors import SagError

if TYPE_CHECKING:
    from sag_core.options import Option

commands = typer.Typer()


class _LoadsRecipes(TyperCommand):
    """Builds the real command only when it is used, since importing the recipes takes a second."""

    def make_context(self, *arguments: Any, **keywords: Any) -> Any:
        return _command_with_options().make_context(*arguments, **keywords)


@commands.command("train", cls=_LoadsRecipes)
def _listed() -> None:
    """Train a grader, and wait for it."""


@commands.command()
def retry(run: common.RunName, yes: common.Yes = False) -> None:
    """Ask a run's LLM again for the test answers that got no score."""
    sag.open_run(run).retry()


def _train(
    dataset: common.DatasetName,
    grader: Annotated[str, typer.Option(help="One of the graders listed below.")] = "bert",
    name: Annotated[str | None, typer.Option(help="The run's name; by default, made up.")] = None,
    question: common.Questions = None,
    seeds: Annotated[
        int, typer.Option(help="Train this many runs that differ only in seed, and compare them.")
    ] = 1,
    yes: Annotated[
        bool, typer.Option("--yes", help="Call an expensive grader without asking first.")
    ] = False,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print what an LLM would get, and send nothing.")
    ] = False,
    **options: object,
) -> None:
    data, options = sag.open_dataset(dataset), with_files_read(grader, options)
    if show_prompt:
        print(data.prompt(grader, question=question, **options))
        return
    with sag.allow_calls(ask=lambda description: yes or common.confirm_calls()):
        print(
            data.train(
                grader, name=name, reuse=False, seeds=seeds, question=question, **options
            ).name
        )


def with_files_read(grader: str, options: dict[str, object]) -> dict[str, object]:
    """Return the options, with the file's text for each long option that was given as `@FILE`."""
    from sag_core.training.recipe_options import options_of

    read = dict(options)
    for name, option in options_of(grader).items():
        if option.is_long and (given := str(options.get(name))).startswith("@"):
            try:
                read[name] = Path(given[1:]).expanduser().read_text("utf-8-sig")
            except UnicodeDecodeError as error:
                raise SagError(f"{given[1:]} is not UTF-8 text.") from error
    return read


def _command_with_options() -> Any:
    from sag_core.training.recipe_options import options_of
    from sag_core.training.trainer import get_trainer, trainer_names

    graders = {}
    by_name: dict[str, dict[Option, list[str]]] = defaultdict(lambda: defaultdict(list))
    for grader in trainer_names():
        graders[grader] = "It could not be loaded. Choose it to see why."
        with suppress(SagError):  # a broken plug-in must not stop the other graders
            graders[grader] = get_trainer(grader).help
            for name, option in options_of(grader).items():
                by_name[name][option].append(grader)

    def train(**given: Any) -> None:
        _train(**given)

    # Typer reads a command's options from its function's signature.
    *fixed, _ = inspect.signature(_train).parameters.values()
    added = [_parameter(name, users, len(graders)) for name, users in sorted(by_name.items())]
    train.__signature__ = inspect.Signature([*fixed, *added])  # type: ignore[attr-defined]
    train.__annotations__ = {p.name: p.annotation for p in (*fixed, *added)}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    listing = "\n\n".join(f"{grader}: {text}" for grader, text in graders.items())
    app.command(help=_listed.__doc__, epilog=listing)(train)
    return typer.main.get_command(app)


def _parameter(name: str, users: dict["Option", list[str]], grader_count: int) -> inspect.Parameter:
    """Return one option of the command. `users` has the graders that declare each of that name.

    The value stays text, as only the chosen recipe knows its type.
    """
    sentences = []
    for option, graders in users.items():
        sentences.append(option.help)
        if option.is_long:
            sentences.append("@FILE reads it from a file.")
        elif option.default is not None and option.default is not False:
            sentences.append(f"Default: {option.default}.")
        if len(graders) < grader_count:
            sentences.append(f"For {', '.join(graders)}.")
    flag, text = name.replace("_", "-"), " ".join(sentences)
    annotation: Any
    if all(option.value_type is bool for option in users):
        flags = f"--{flag}/--no-{flag}" if any(o.default for o in users) else f"--{flag}"
        annotation = Annotated[bool | None, typer.Option(flags, help=text)]
    else:
        kinds = dict.fromkeys("|".join(o.choices) or o.value_type.__name__ for o in users)
        metavar = f"<{'|'.join(kinds)}>"
        annotation = Annotated[str | None, typer.Option(f"--{flag}", metavar=metavar, help=text)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
