"""The command that makes a run from a grader that was made elsewhere."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

import sag_core as sag
from sag_core.api.messages import print_notes
from sag_core.cli import common
from sag_core.cli.train import with_files_read
from sag_core.errors import SagError

_MODEL = "attached-model"

commands = typer.Typer()


@commands.command()
def attach(
    dataset: common.DatasetName,
    name: Annotated[str | None, typer.Option(help="The run's name; by default, made up.")] = None,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="A table with answer_id and predicted, and optionally question_id, confidence, "
            "rationale, quotes and seconds. Each value of its columns grader, condition and "
            "repeat gets a run. Repeatable.",
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER_OR_NAME",
            help="A Hugging Face classifier, regressor, CrossEncoder, language model or PEFT "
            "adapter.",
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER_OR_NAME",
            help="The model that an adapter changes, if it is not the one that the adapter names.",
        ),
    ] = None,
    prompt: Annotated[
        str | None,
        typer.Option(
            help="A language model's instructions, or @FILE. {question}, {references}, {rubric} "
            "and {scale} are filled in. If they have {answer}, nothing is added to them."
        ),
    ] = None,
    show_prompt: Annotated[
        bool,
        typer.Option(
            "--show-prompt",
            help="Print what a language model would read for one answer, and attach nothing.",
        ),
    ] = False,
    question: common.Questions = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OURS=THEIRS", help="Map a table's column, as in predicted=Score. Repeatable."
        ),
    ] = None,
    grader_column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HEADER", help="With a column of scores a grader: one of them. Repeatable."
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VALUE", help="Only the table's rows that have this value. Repeatable."
        ),
    ] = None,
    reads: Annotated[
        str | None,
        typer.Option(
            help="What a classifier reads: answer (the default), question+answer, answer+question, "
            "reference+answer (a CrossEncoder's default) or answer+reference."
        ),
    ] = None,
    labels: Annotated[
        str | None, typer.Option(help="A classifier's labels as scores, as in WRONG=0,RIGHT=2.")
    ] = None,
    output_range: Annotated[
        str | None,
        typer.Option(help="A regressor's outputs for the lowest and highest score, as in 0,1."),
    ] = None,
    sigmoid: Annotated[
        bool, typer.Option("--sigmoid", help="A model's one output is a logit.")
    ] = False,
    max_length: Annotated[
        int | None, typer.Option(help="The most tokens that a model reads.")
    ] = None,
) -> None:
    """Make a run from your own model, or one for each grader in a file of outputs."""
    from sag_core.api.attaching import refuse_model_options

    if (not predictions) == (model is None):
        raise SagError("Give either --predictions FILE or --model FOLDER_OR_NAME.")
    if show_prompt and (model is None or column):
        raise SagError("--show-prompt is for a language model, which --model names.")
    if model is not None and (grader_column or where):
        raise SagError("--grader-column and --where are for a file, which --predictions names.")
    given: dict[str, object] = {
        "model": model,
        "base": base,
        "prompt": prompt,
        "reads": reads,
        "labels": labels,
        "output_range": output_range,
        "sigmoid": sigmoid or None,
        "max_length": max_length,
    }
    options: dict[str, Any] = with_files_read(_MODEL, given) if prompt else given
    data = sag.open_dataset(dataset)
    if show_prompt:
        print(data.prompt(_MODEL, question_id=question, **options))
        return
    columns = common.parse_columns(column)
    if not predictions:
        print(data.attach(name, question_id=question, columns=columns, **options).name)
        return
    refuse_model_options(options)
    runs = data.attach_graders(
        name,
        predictions=predictions,
        question_id=question,
        columns=columns,
        grader_columns=grader_column,
        where=common.parse_pairs(where, "--where takes a header, = and a value, as in shots=0."),
    )
    print(*runs, sep="\n")
    if len(runs) > 1:
        print_notes(f"To hold them against each other: sag versus --dataset {shlex.quote(dataset)}")
