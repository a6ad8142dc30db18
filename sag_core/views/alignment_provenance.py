"""The provenance of figures on words: the filters, the gold marks, and who computed the weights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.analysis.comparison import Comparison, no_score_of, score_edit_of
from sag_core.analysis.evidence_origin import evidence_origin
from sag_core.analysis.method_versions import captum_class_of, describe_outdated, outdated_note
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import METHODS
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.provenance import (
    Provenance,
    dataset_provenance,
    describe_scope,
    named,
    recipe_provenance,
    run_provenance,
)
from sag_core.wording import plural

_CAPTUM = "Computed by Captum"


def describe_filters(options: AlignOptions) -> str:
    """Return every option that is not at its default, in words; empty if there is none."""
    parts = [
        named("question", options.question_ids),
        named("annotator", options.annotators),
        f"{options.polarity} spans" if options.polarity else "",
        f"{options.quality}-quality answers" if options.quality else "",
        "a repeated word counts once" if options.word_types else "",
        "stop words are dropped after the top K" if options.stop_words_compete else "",
        "negations count as content words" if options.count_negations else "",
        f"K = {options.k}" if options.k else "",
    ]
    return "; ".join(filter(None, parts))


def alignment_provenance(alignment: Alignment, methods: Sequence[str] = ()) -> Provenance:
    """Return the provenance of a figure on `methods`, with the filters, gold marks and matchers."""
    explainer, cases = alignment.explainer, alignment.cases
    if explainer.run:
        found = run_provenance(explainer.run, alignment.options.question_ids, alignment.held_out)
    else:
        found = dataset_provenance(explainer.dataset, plural(len(alignment.all_cases), "answer"))
    is_all = len(cases) == len(alignment.all_cases)
    return replace(
        found,
        answers=found.answers if is_all else f"{len(cases):,} of the {found.answers}",
        details={**found.details, **describe_methods(alignment, methods)},
        filters=describe_filters(alignment.options),
    ).noting(
        partial=describe_gaps(alignment, methods),
        out_of_date=[describe_outdated(explainer, alignment.measurable(methods))],
    )


def describe_methods(alignment: Alignment, methods: Sequence[str]) -> dict[str, str]:
    """Return the details on the gold marks, the matchers, Captum, and weights with a warning."""
    measured = {METHODS[name].title: name for name in alignment.measurable(methods)}
    warned = {
        title: sum(bool(found and found.warning) for found in alignment.explanations(name).values())
        for title, name in measured.items()
    }
    origin = evidence_origin(alignment) if "evidence" in measured.values() else None
    details = {
        "Held against": alignment.gold.title,
        "Matcher": ", ".join(dict.fromkeys(alignment.matchers(methods).values())),
        "Evidence": origin.in_brief() if origin else "",
        _CAPTUM: _describe_captum(
            {title: captum_class_of(alignment.explainer, name) for title, name in measured.items()}
        ),
        "Weights with a warning": ", ".join(
            f"{title} for {plural(count, 'answer')}" for title, count in warned.items() if count
        ),
    }
    return {label: text for label, text in details.items() if text}


def describe_gaps(alignment: Alignment, methods: Sequence[str]) -> list[str]:
    """Return sentences on missing weights, as after a stopped job, and on a missing matcher."""
    total = plural(len(alignment.cases), "answer")
    sentences = [
        f"{METHODS[method].title} has no weights for {count:,} of {total}."
        for method in alignment.comparable(methods)
        if (count := sum(not found for found in alignment.explanations(method).values()))
    ]
    stand_in = alignment.matchers(methods) and alignment.explainer.stand_in_notice()
    return [*sentences, stand_in] if stand_in else sentences


def comparison_provenance(explainer: Explainer, comparison: Comparison) -> Provenance:
    """Return the provenance of one answer's rows."""
    run, case, rows = explainer.run, comparison.case, comparison.rows
    answer = f"answer {case.answer.answer_id} to question {case.answer.question_id}"
    if run and explainer.grades(case.answer.question_id):
        found = replace(recipe_provenance(run, answers=answer), details=describe_scope(run, ()))
    else:
        found = dataset_provenance(explainer.dataset, answer)
    if captum := _describe_captum(
        {row.title: row.captum_class for row in rows if row.captum_class}
    ):
        found = replace(found, details={**found.details, _CAPTUM: captum})
    found = replace(found, filters=describe_filters(replace(comparison.options, question_ids=())))
    is_old = run and not run.uses_current_scores and score_edit_of(explainer, case)
    return found.noting(
        partial=[
            "The grader gave it no score." if no_score_of(explainer, case) else "",
            *(f"{row.title}: {row.absent}" for row in rows if not row.explanation),
        ],
        out_of_date=[
            "Its true score has changed since the run was made." if is_old else "",
            outdated_note([row.title for row in rows if row.is_outdated]),
        ],
    )


def _describe_captum(classes: Mapping[str, str]) -> str:
    """Return each method's title with its class of Captum's. Those with none are left out."""
    return ", ".join(f"{title} (captum.attr.{name})" for title, name in classes.items() if name)


def with_alignment_provenance(
    exhibit: Exhibit, alignment: Alignment, methods: Sequence[str] = ()
) -> Exhibit:
    """Return an exhibit of `methods` with the alignment's provenance."""
    return with_provenance(exhibit, alignment_provenance(alignment, methods))
