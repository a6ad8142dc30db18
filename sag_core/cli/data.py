"""Commands that import, export and list data sets."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import sag_core as sag
from sag_core.cli import common
from sag_core.cli.common import DatasetName, parse_columns, parse_pairs, print_table
from sag_core.cli.output import write_stdout
from sag_core.errors import SagError

_NO_CHANGE = "Nothing changed: the data set already holds all of this."

commands = typer.Typer()


@commands.command("import")
def import_files(
    dataset: DatasetName,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Files, or folders of them.")
    ],
    column: common.Columns = None,
    answer_column: common.AnswerColumns = None,
    score_column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER", help="Each answer column's scores, in order."),
    ] = None,
    score_label: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD", help="Scores that are words, lowest first. Repeatable."),
    ] = None,
    keep_names: Annotated[
        bool, typer.Option("--keep-names", help="Store names and e-mail addresses too.")
    ] = False,
    keep_column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER", help="A column that only looks like names. Repeatable."),
    ] = None,
    names_in_text: Annotated[
        bool | None, typer.Option(help="Whether answers start with a name and a colon.")
    ] = None,
    include_unfinished: Annotated[
        bool, typer.Option("--include-unfinished", help="Read Moodle's unsubmitted attempts too.")
    ] = False,
    leave_out: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADER", help="Another column not to store. Repeatable."),
    ] = None,
    zero_ungraded: Annotated[
        bool | None,
        typer.Option("--zero-ungraded/--zero-graded", help="Whether 0 means not graded yet."),
    ] = None,
    ungraded: Annotated[
        list[str] | None,
        typer.Option(metavar="SCORE", help="A score that means not graded, as -1 may. Repeatable."),
    ] = None,
    graded: Annotated[
        list[str] | None,
        typer.Option(metavar="SCORE", help="A real score that stands far apart. Repeatable."),
    ] = None,
    same_quiz: Annotated[
        bool, typer.Option("--same-quiz", help="Moodle's question 1 is the stored question 1.")
    ] = False,
    earlier_class: Annotated[
        str | None,
        typer.Option(metavar="DATASET", help="A class with the same quiz, to start from."),
    ] = None,
    no_earlier_class: Annotated[
        bool, typer.Option("--no-earlier-class", help="Start afresh, though the quiz is known.")
    ] = False,
    encoding: common.Encoding = None,
    offsets: Annotated[
        str | None,
        typer.Option(metavar="UNIT", help="What a tool counts: utf-16, graphemes or code-points."),
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL=MEANING", help="positive, negative, none, ignore or an item. Repeatable."
        ),
    ] = None,
    annotator: Annotated[str | None, typer.Option(help="For files that name none.")] = None,
    add_answers: Annotated[
        bool, typer.Option("--add-answers", help="Add annotated texts that match no answer.")
    ] = False,
    keep_empty: Annotated[
        bool, typer.Option("--keep-empty", help="Keep empty annotations that may be unread.")
    ] = False,
    skip_unmatched: Annotated[
        bool, typer.Option("--skip-unmatched", help="Leave out annotations that fit no answer.")
    ] = False,
    clear_empty: Annotated[
        bool,
        typer.Option(
            "--clear-empty", help="Let an empty cell clear a stored score or other value."
        ),
    ] = False,
    new_students: Annotated[
        bool,
        typer.Option("--new-students", help="Add rows that match stored ones only by their text."),
    ] = False,
    same_students: Annotated[
        bool, typer.Option("--same-students", help="Update the stored answers from such rows.")
    ] = False,
) -> None:
    """Add answers, questions, a rubric or annotations."""
    if earlier_class and no_earlier_class:
        raise SagError("Give --earlier-class or --no-earlier-class.")
    usage = "--label takes a label, = and its meaning, as in KEY=positive."
    data = sag.load(
        files,
        name=dataset,
        update=True,
        columns=parse_columns(column),
        answer_columns=answer_column,
        score_columns=score_column or (),
        score_labels=score_label or (),
        keep_names=keep_names,
        keep_columns=keep_column,
        names_in_text=names_in_text,
        include_unfinished=include_unfinished,
        leave_out=leave_out,
        zero_ungraded=zero_ungraded,
        ungraded=ungraded or (),
        graded=graded or (),
        same_quiz=same_quiz,
        earlier_class=False if no_earlier_class else earlier_class,
        encoding=encoding,
        offsets=offsets,
        labels=parse_pairs(label, usage),
        annotator=annotator,
        add_answers=add_answers,
        keep_empty=keep_empty,
        skip_unmatched=skip_unmatched,
        clear_empty=clear_empty,
        new_students=new_students,
        same_students=same_students,
    )
    print("\n".join(data.changes) or _NO_CHANGE)


@commands.command()
def export(
    dataset: DatasetName, table: Literal["answers", "questions", "rubric", "annotations"]
) -> None:
    """Print one of a data set's four tables."""
    from sag_core.classroom.exports import export_text

    write_stdout(export_text(sag.open_dataset(dataset).stored, table))


@commands.command()
def fetch(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list them.")] = None,
    into: Annotated[str | None, typer.Option(metavar="DATASET", help="By default, NAME.")] = None,
) -> None:
    """Download a public data set."""
    from sag_core.public_data import fetching

    for set_name in [name] if name else fetching.PUBLIC_SETS:
        source = fetching.public_set(set_name)
        print(
            f"{set_name}: {source.description}\n"
            f"  Licence: {source.licence}\n  Cite: {source.citation}"
        )
    if name:
        print("\n".join(sag.fetch(name, into).changes) or _NO_CHANGE)


@commands.command("list")
def list_stored(dataset: Annotated[str | None, typer.Argument()] = None) -> None:
    """List the data sets and their runs, or one data set's questions and imports."""
    from sag_core.views.tables import ResultTable

    if dataset is not None:
        data = sag.open_dataset(dataset)
        print(data.counts().to_string(index=False), data.imports().to_string(), sep="\n\n")
        return
    rows = [
        [name, questions, answers, ", ".join(runs), "yes" if published else ""]
        for name, questions, answers, runs, published in sag.list_datasets().to_numpy().tolist()
    ]
    print_table(ResultTable(["Data set", "Questions", "Answers", "Runs", "Published"], rows))


@commands.command()
def publish(
    dataset: DatasetName,
    undo: Annotated[bool, typer.Option("--undo", help="Hide it from them again.")] = False,
) -> None:
    """Show a data set, with its runs, to a demo's visitors."""
    from sag_core.store.datasets import publish_dataset

    found = sag.open_dataset(dataset).stored
    publish_dataset(found, not undo)
    can = "can no longer see" if undo else "can now see and export"
    print(f"A demo's visitors {can} “{found.name}”.")
