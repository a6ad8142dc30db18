"""Commands for experiments: audits, learning curves, graders side by side, and studies."""

from typing import Annotated, Literal

import typer

import sag_core as sag
from sag_core.cli import common
from sag_core.errors import SagError

commands = typer.Typer()


@commands.command()
@common.prints_results
def audit(
    run: common.RunName,
    question: Annotated[str | None, typer.Option(metavar="ID", help="Only this question.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Make a new audit, even if one is stored.")
    ] = False,
    yes: common.Yes = False,
) -> "sag.Results":
    """Whether a grader can be trusted: attacks, shortcuts and stability."""
    return sag.open_run(run).audit(question_id=question, again=again)


@commands.command()
@common.prints_results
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
    seeds: Annotated[int | None, typer.Option(help="How many, from 0; by default 5.")] = None,
    dev_size: Annotated[
        int | None,
        typer.Option(help="How many of them are dev, up to half. By default a fifth, up to 30."),
    ] = None,
    question: common.Questions = None,
    preset: Literal["default", "paper"] | None = None,
    encoder: common.Encoder = None,
    word_vectors: common.WordVectors = None,
    epochs: common.Epochs = None,
    matcher: common.Matcher = None,
    processes: Annotated[
        int, typer.Option(min=1, help="Models to train at once, on one core each.")
    ] = 1,
    yes: common.Yes = False,
) -> "sag.Results":
    """Run a learning curve, or resume one."""
    return sag.open_dataset(dataset).curve(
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


@commands.command()
@common.prints_results
def versus(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Two get their detail too.")
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="NAME", help="With no RUN, all runs of this data set.")
    ] = None,
    by: Annotated[
        Literal["pooled", "mean"], typer.Option(help="The QWK to rank and compare by.")
    ] = "pooled",
    matcher: common.Matcher = None,
    current_scores: common.CurrentScores = False,
) -> "sag.Results":
    """Which grader to use: any number of runs against each other and the raters."""
    from sag_core.api.versus import versus
    from sag_core.store.results.runs import every_run, list_runs
    from sag_core.store.workspace import open_workspace

    if not names and dataset is None:
        raise SagError("Name the runs, or give --dataset for all of a data set's.")
    if dataset is None:
        known = every_run(open_workspace())
    else:
        known = list_runs(sag.open_dataset(dataset).stored)
    return versus(names or (), known, by=by, matcher=matcher, current_scores=current_scores)


@commands.command()
@common.prints_results
def study(
    dataset: common.DatasetName,
    name: Annotated[str | None, typer.Argument(help="Needed if there are several.")] = None,
) -> "sag.Results":
    """A study's results so far."""
    return sag.open_dataset(dataset).study(name)
