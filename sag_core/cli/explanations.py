"""Commands that print word weights and rubric cues, and compare them with annotations."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import sag_core as sag
from sag_core.cli import common
from sag_core.cli.common import print_json
from sag_core.cli.output import write_file
from sag_core.errors import SagError

commands = typer.Typer()

Methods = Annotated[
    list[str] | None, typer.Option("--method", help="Repeatable; `all` is every one that fits.")
]
GoldKind = Annotated[
    Literal["human", "model", "rubric"] | None,
    typer.Option(help="Whose marks; by default people's, else model-labelled ones."),
]
Question = Annotated[str | None, typer.Option(metavar="ID", help="If there are several.")]
Threshold = Annotated[
    float | None, typer.Option(min=0, max=1, help="By default, the rubric's or the matcher's.")
]
WithFaithfulness = Annotated[
    bool, typer.Option("--faithfulness", help="Also delete words and grade again.")
]
Recompute = Annotated[
    bool, typer.Option("--recompute", help="Replace weights that an earlier release stored.")
]
FixedK = Annotated[
    int | None, typer.Option("--k", min=1, help="A fixed K, in place of the regression's.")
]


@commands.command()
def explain(
    run: common.RunName,
    method: Annotated[
        str | None,
        typer.Option(help="Such as occlusion; by default, the dashboard's first one."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=0, help="Only the first N answers.")] = None,
    question: common.Questions = None,
    layer: Annotated[
        int | None, typer.Option(help="For attention; from 1, by default the last.")
    ] = None,
    head: Annotated[
        int | None, typer.Option(help="For attention; from 1, by default the mean.")
    ] = None,
    k: FixedK = None,
    matcher: common.Matcher = None,
    recompute: Recompute = False,
    yes: common.Yes = False,
) -> None:
    """Print each test answer's word weights, as JSON Lines."""
    records = sag.open_run(run).explain(
        method,
        limit=limit,
        question_id=question,
        layer=layer,
        head=head,
        k=k,
        matcher=matcher,
        recompute=recompute,
        as_records=True,
    )
    for record in records:
        print_json(record)


@commands.command()
def cues(
    dataset: common.DatasetName,
    matcher: common.Matcher = None,
    threshold: Threshold = None,
    question: common.Questions = None,
) -> None:
    """Print where each answer matches the rubric, as JSON Lines."""
    data = sag.open_dataset(dataset)
    for record in data.cues(
        question_id=question, matcher=matcher, threshold=threshold, as_records=True
    ):
        print_json(record)


@commands.command()
@common.prints_results
def rubric(
    dataset: common.DatasetName,
    question: Question = None,
    matcher: common.Matcher = None,
    threshold: Threshold = None,
) -> "sag.Results":
    """A rubric's QWK and coverage, and suggested keyphrases."""
    data = sag.open_dataset(dataset)
    return data.rubric_results(question, matcher=matcher, threshold=threshold)


@commands.command()
def compare(
    run: common.RunName,
    answer_id: str,
    method: Methods = None,
    question: Question = None,
    text: Annotated[str | None, typer.Option(help="An edited text to grade instead.")] = None,
    matcher: common.Matcher = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw it there: .html, .pdf, .svg or .tex.")
    ] = None,
    width: common.Width = None,
    current_scores: common.CurrentScores = False,
    yes: common.Yes = False,
) -> None:
    """One answer's selected words under every method and annotator."""
    if width is not None and not out:
        raise SagError("--width applies to the file that --out names.")
    comparison = sag.open_run(run).compare(
        answer_id,
        method,
        question_id=question,
        text=text,
        matcher=matcher,
        current_scores=current_scores,
    )
    if out:
        write_file(out, comparison.to_bytes(out.suffix or "html", width=width))
    print(comparison)


@commands.command()
@common.prints_results
def align(
    run: common.RunName,
    method: Methods = None,
    reference: GoldKind = None,
    question: common.Questions = None,
    annotator: Annotated[
        list[str] | None, typer.Option(help="Only this annotator. Repeatable.")
    ] = None,
    polarity: Literal["positive", "negative"] | None = None,
    quality: Annotated[
        Literal["low", "high"] | None, typer.Option(help="By the true score.")
    ] = None,
    word_types: Annotated[
        bool, typer.Option("--word-types", help="Count a repeated word once.")
    ] = False,
    stop_words_compete: Annotated[
        bool,
        typer.Option("--stop-words-compete", help="Take the top K first, then drop stop words."),
    ] = False,
    count_negations: Annotated[
        bool, typer.Option("--count-negations", help="Take “not” and the like as content words.")
    ] = False,
    k: FixedK = None,
    faithfulness: WithFaithfulness = False,
    matcher: common.Matcher = None,
    recompute: Recompute = False,
    current_scores: common.CurrentScores = False,
    yes: common.Yes = False,
) -> "sag.Results":
    """Agreement of each method's words with the annotations.

    --show table-1, table-2 and g1-g2 give the comparisons of Zeng et al.
    """
    return sag.open_run(run).alignment_results(
        method,
        reference=reference,
        question_id=question,
        annotator=annotator,
        polarity=polarity,
        quality=quality,
        word_types=word_types,
        stop_words_compete=stop_words_compete,
        count_negations=count_negations,
        k=k,
        faithfulness=faithfulness,
        matcher=matcher,
        recompute=recompute,
        current_scores=current_scores,
    )


@commands.command()
@common.prints_results
def quotes(
    run: common.RunName,
    question: common.Questions = None,
    deletion: Annotated[
        bool, typer.Option("--deletion", help="Also delete the quoted words and grade again.")
    ] = False,
    yes: common.Yes = False,
) -> "sag.Results":
    """How many of a grader's quotations are not in the answer."""
    return sag.open_run(run).quotation_results(question_id=question, deletion=deletion)


@commands.command()
@common.prints_results
def agreement(dataset: common.DatasetName, method: Methods = None) -> "sag.Results":
    """Agreement between a data set's annotators, and of methods that need no run with them."""
    return sag.open_dataset(dataset).agreement(method)


@commands.command()
def report(
    run: common.RunName,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="Where to write it.")],
    method: Methods = None,
    reference: GoldKind = None,
    faithfulness: WithFaithfulness = False,
    group: common.Group = None,
    matcher: common.Matcher = None,
    current_scores: common.CurrentScores = False,
    yes: common.Yes = False,
) -> None:
    """Write one self-contained HTML page on a run."""
    found = sag.open_run(run)
    if out.is_dir() or not out.parent.is_dir():
        raise SagError(f"{out}: give a file in a folder that exists.")
    page = found.report(
        method,
        reference=reference,
        faithfulness=faithfulness,
        group=group,
        matcher=matcher,
        current_scores=current_scores,
    )
    write_file(out, page)
