"""Commands for experiments: learning curves, two runs side by side, and studies."""

from typing import Annotated, Literal

import typer

import sag_core as sag
from sag_core.cli import common
from sag_core.cli.common import print_results

commands = typer.Typer()


@commands.command()
def curve(
    dataset: common.DatasetName,
    grader: Annotated[
        list[str] | None,
        typer.Option(metavar="GRADER[:SUPERVISION]", help="Repeatable; by default, the paper's."),
    ] = None,
    size: Annotated[
        list[int] | None,
        typer.Option(help="Graded answers a question, dev included. Repeatable; 50, 100 and 200."),
    ] = None,
    seeds: Annotated[int, typer.Option(help="How many, from 0.")] = 5,
    dev_size: Annotated[
        int | None,
        typer.Option(help="How many of them are dev, up to half. By default a fifth, up to 30."),
    ] = None,
    question: common.Questions = None,
    preset: Literal["default", "paper"] = "default",
    encoder: common.Encoder = None,
    word_vectors: common.WordVectors = None,
    epochs: common.Epochs = None,
    matcher: common.Matcher = None,
    processes: Annotated[
        int, typer.Option(min=1, help="Models to train at once, on one core each.")
    ] = 1,
    as_json: common.AsJson = False,
    show: common.Show = None,
    save: common.Save = None,
    yes: common.Yes = False,
) -> None:
    """Run a learning curve, or resume one."""
    results = sag.open_dataset(dataset).curve(
        grader,
        sizes=size,
        seeds=seeds,
        dev_size=dev_size,
        question_id=question,
        preset=preset,
        encoder=encoder,
        word_vectors=word_vectors,
        epochs=epochs,
        matcher=matcher,
        processes=processes,
    )
    print_results(results, as_json, show, save)


@commands.command()
def versus(
    first: Annotated[str, typer.Argument(metavar="RUN")],
    second: Annotated[str, typer.Argument(metavar="OTHER_RUN")],
    matcher: common.Matcher = None,
    current_scores: common.CurrentScores = False,
    as_json: common.AsJson = False,
    show: common.Show = None,
    save: common.Save = None,
) -> None:
    """Two runs side by side, with paired intervals."""
    results = sag.open_run(first).versus(second, matcher=matcher, current_scores=current_scores)
    print_results(results, as_json, show, save)


@commands.command()
def study(
    dataset: common.DatasetName,
    name: Annotated[str | None, typer.Argument(help="Needed if there are several.")] = None,
    as_json: common.AsJson = False,
    show: common.Show = None,
    save: common.Save = None,
) -> None:
    """A study's results so far."""
    print_results(sag.open_dataset(dataset).study(name), as_json, show, save)
