"""How two runs differ in their settings, questions and data, and what their figures came from."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.held_out import load_held_out, scored_test_answers
from sag_core.analysis.method_versions import describe_outdated
from sag_core.analysis.run_changes import changes_since
from sag_core.analysis.versus import paired_answers, unscored_notes
from sag_core.records import AnswerKey, Question, RubricRow
from sag_core.store.results.runs import Run, load_trained_on
from sag_core.training.data_versions import TRAINING_DATA
from sag_core.training.trainer import is_attached
from sag_core.views.alignment_provenance import describe_gaps, describe_methods
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.provenance import (
    Provenance,
    about_runs,
    describe_changes,
    describe_scope,
    recipe_provenance,
)
from sag_core.views.settings import written_settings
from sag_core.views.tables import ResultTable
from sag_core.wording import number, plural, shortened

Difference = tuple[str, str, str]
"""(what differs, the first run's side, the second run's side)"""
_MOST_LISTED = 8
_LONGEST_TEXT = 200


def versus_provenance(first: Run, second: Run) -> Provenance:
    """Return the provenance of a figure on the scores of two runs' common test answers."""
    runs, pairs = (first, second), paired_answers(first, second)
    disputed = sum(ours.answer.score != theirs.answer.score for ours, theirs in pairs)
    left_out = dict.fromkeys(
        name for run in (first, second) for name in load_held_out(run).left_out
    )
    common = (first.record.questions.keys() & second.record.questions.keys()) - left_out.keys()
    answers = plural(len(pairs) - disputed, "common test answer")
    provenance = recipe_provenance(first, second, answers=answers)
    dispute = f"The runs have different true scores for {plural(disputed, 'other test answer')}."
    return replace(provenance, details=describe_scope(first, left_out)).noting(
        partial=[*unscored_notes(first, second), dispute if disputed else ""],
        out_of_date=about_runs(
            {run.name: describe_changes(run, changes_since(run).within(common)) for run in runs}
        ),
    )


def with_alignments(
    provenance: Provenance, alignments: Sequence[Alignment], methods: Sequence[str]
) -> Provenance:
    """Return two runs' provenance with their Jaccard's reference, and the weights they lack."""
    if not methods or not all(alignment.pairs for alignment in alignments):
        return provenance
    ours, theirs = (describe_methods(alignment, methods) for alignment in alignments)
    details = {
        label: " and ".join(dict.fromkeys(side[label] for side in (ours, theirs) if label in side))
        for label in ours | theirs
    }
    by_run = {side.explainer.run.name: side for side in alignments if side.explainer.run}
    return replace(provenance, details={**provenance.details, **details}).noting(
        partial=about_runs({name: describe_gaps(side, methods) for name, side in by_run.items()}),
        out_of_date=[describe_outdated(side.explainer, methods) for side in alignments],
    )


def what_differs(first: Run, second: Run) -> Exhibit:
    """A table of the differences between two runs, each as it was at training."""
    rows = [*_settings(first, second), *_questions(first, second), *_answers(first, second)]
    caption = (
        "All other settings, versions, questions, rubrics and answers are the same."
        if rows
        else "The two runs have the same settings, versions, questions, rubrics and answers."
    )
    if not all(TRAINING_DATA in run.record.versions for run in (first, second)):
        caption += " An older run has no record of its training scores, so those may differ."
    table = ResultTable(["What", first.name, second.name], rows) if rows else None
    exhibit = Exhibit("What differs", caption, table=table)
    return with_provenance(exhibit, recipe_provenance(first, second))


def _settings(first: Run, second: Run) -> Iterator[Difference]:
    ours, theirs = written_settings(first), written_settings(second)
    for name in ours | theirs:
        # An attached run has no training options, so one that is left automatic does not differ.
        if ours.get(name, "automatic") == theirs.get(name, "automatic"):
            continue
        if name != TRAINING_DATA:
            yield name, ours.get(name, ""), theirs.get(name, "")
        elif name in ours and name in theirs:
            yield "training answers or their scores", f"hash {ours[name]}", f"hash {theirs[name]}"


def _questions(first: Run, second: Run) -> Iterator[Difference]:
    ours, theirs = first.record.questions, second.record.questions
    yield from _only_in_one("questions", ours, theirs)
    for name in (name for name in ours if name in theirs):
        our_parts, their_parts = _written_parts(ours[name]), _written_parts(theirs[name])
        for part in our_parts:
            if our_parts[part] != their_parts[part]:
                yield f"question {name}, {part}", *_excerpts(our_parts[part], their_parts[part])
        our_rows, their_rows = (
            [_written_row(row) for row in side[name].rubric.rows] for side in (ours, theirs)
        )
        yield from _only_in_one(f"question {name}, rubric", our_rows, their_rows)


def _written_parts(question: Question) -> dict[str, str]:
    steps = (f"{number(points)} gives {number(s)}" for points, s in question.points_to_score)
    return {
        "prompt": question.prompt,
        "reference": " / ".join(question.references),
        "material": question.material,
        "scale": str(question.scale or ""),
        "saved matcher": question.matcher or "",
        "saved threshold": number(question.threshold),
        "points to score": ", ".join(steps),
        "language": question.language,
    }


def _written_row(row: RubricRow) -> str:
    details = {
        "item": row.item,
        "step": row.step,
        "points": number(row.points),
        "exclude": row.exclude,
    }
    return f"{row.keyphrase} ({', '.join(f'{k} {v}' for k, v in details.items() if v)})"


def _excerpts(ours: str, theirs: str) -> tuple[str, str]:
    """Both texts, cut so that the first place where they differ is in view."""
    pairs = enumerate(zip(ours, theirs, strict=False))
    differs_at = next((i for i, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
    start = max(0, differs_at - _LONGEST_TEXT // 2)
    lead = "…" if start else ""
    return (
        shortened(lead + ours[start:], _LONGEST_TEXT) or "none",
        shortened(lead + theirs[start:], _LONGEST_TEXT) or "none",
    )


def _only_in_one(what: str, ours: Collection[str], theirs: Collection[str]) -> Iterator[Difference]:
    def extra(one: Collection[str], other: Collection[str]) -> str:
        found = [entry for entry in one if entry not in other]
        listed = "; ".join(found[:_MOST_LISTED])
        if len(found) > _MOST_LISTED:
            listed += f"; and {len(found) - _MOST_LISTED:,} more"
        return f"only here: {listed}" if found else ""

    if set(ours) != set(theirs):
        yield what, extra(ours, theirs), extra(theirs, ours)


def _answers(first: Run, second: Run) -> Iterator[Difference]:
    if any(is_attached(run.record.settings.grader) for run in (first, second)):
        yield "training answers", _training_count(first), _training_count(second)
    else:
        yield from _counted("training answers", _training_keys(first), _training_keys(second))
    as_trained = (replace(run, uses_current_scores=False) for run in (first, second))
    ours, theirs = (
        {one.answer.key: one.answer.score for one in scored_test_answers(run)} for run in as_trained
    )
    yield from _counted("test answers", set(ours), set(theirs))
    if changed := [key for key in ours if key in theirs and ours[key] != theirs[key]]:
        answer_id, count = changed[0][1], plural(len(changed), "test answer")
        yield (
            f"true scores of {count}{'' if first.uses_current_scores else ', left out above'}",
            f"answer {answer_id} has {number(ours[changed[0]])}",
            f"answer {answer_id} has {number(theirs[changed[0]])}",
        )


def _training_count(run: Run) -> str:
    return "unknown" if is_attached(run.record.settings.grader) else f"{len(_training_keys(run)):,}"


def _training_keys(run: Run) -> set[AnswerKey]:
    return {key for model in load_trained_on(run) for key in (*model["train"], *model["dev"])}


def _counted(what: str, ours: set[AnswerKey], theirs: set[AnswerKey]) -> Iterator[Difference]:
    if ours != theirs:
        yield (
            what,
            f"{len(ours):,}, of which {len(ours - theirs):,} only here",
            f"{len(theirs):,}, of which {len(theirs - ours):,} only here",
        )
