"""The command that hands a graded class back."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import sag_core as sag
from sag_core.cli import common
from sag_core.wording import number, shortened

commands = typer.Typer()


@commands.command("hand-back")
def hand_back(
    dataset: common.DatasetName,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where to write the files.")],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="The imported files, for their names."),
    ] = None,
    title: Annotated[
        str | None, typer.Option(help="On the pages, and Canvas's assignment. It is stored.")
    ] = None,
    out_of: Annotated[
        float | None,
        typer.Option(help="What the grade is out of in Canvas or Moodle. It is stored."),
    ] = None,
    ask: Annotated[
        bool, typer.Option("--ask", help="First ask why answers lost marks, where that is unclear.")
    ] = False,
    find_ideas: Annotated[
        bool | None,
        typer.Option(help="Have models find each answer's ideas, or load no model at all."),
    ] = None,
    column: common.Columns = None,
    answer_column: common.AnswerColumns = None,
    encoding: common.Encoding = None,
    yes: common.Yes = False,
) -> None:
    """Write a class's grade sheet, feedback pages, and files for Canvas and Moodle."""
    back = sag.open_dataset(dataset).hand_back(
        *(files or ()),
        columns=common.parse_columns(column),
        answer_columns=answer_column,
        encoding=encoding,
        find_ideas=find_ideas,
    )
    if ask:
        _ask_about_open_groups(back)
    if out_of is None and back.lacks_out_of and sys.stdin and sys.stdin.isatty():
        points = number(back.points_possible)
        question = f"The totals are out of {points}. What is the grade out of in Canvas or Moodle?"
        out_of = typer.prompt(question, type=float, prompt_suffix=" ", err=True)
    print(*back.save(out, title=title, out_of=out_of), sep="\n")


def _ask_about_open_groups(back: "sag.HandBack") -> None:
    """Ask about each open group in turn. Each reply is stored at once."""
    groups = back.open_groups().to_dict("records")
    for place, group in enumerate(groups, 1):
        ideas = group["ideas"]
        score = number(group["final_score"])
        lines = [f"\n{place} of {len(groups)}: question {group['question_id']}, scored {score}"]
        lines += [f"  > {_one_line(text)}" for text in dict.fromkeys(group["texts"])]
        lines += [f"  {n}. {_one_line(idea)}" for n, idea in enumerate(ideas, 1)]
        typer.echo("\n".join(lines), err=True)
        missing = []
        if ideas:
            missing = _prompt("Numbers of the missing ideas", partial(_chosen, ideas))
        comment = _prompt("What else was missing or wrong", str.strip)
        if missing or comment:
            back.settle(
                group["answer_ids"],
                question_id=group["question_id"],
                missing=missing,
                comments=comment,
            )


def _prompt(question: str, read: Callable[[str], Any]) -> Any:
    return typer.prompt(
        f"{question} (Enter for none)", "", show_default=False, value_proc=read, err=True
    )


def _chosen(ideas: list[str], typed: str) -> list[str]:
    """Return the ideas whose numbers were typed."""
    by_number = {str(n): idea for n, idea in enumerate(ideas, 1)}
    numbers = typed.replace(",", " ").split()
    if not set(numbers) <= set(by_number):
        raise typer.BadParameter(f"Type numbers from 1 to {len(ideas)}, with spaces between.")
    return [by_number[n] for n in numbers]


def _one_line(text: str) -> str:
    """Return the text without line breaks, or signs that a terminal would act on."""
    return shortened("".join(filter(str.isprintable, " ".join(text.split()))), 600)
