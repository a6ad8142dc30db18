"""Explanations and cues in the JSON form that the commands print."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from sag_core.analysis.method_versions import captum_class_of
from sag_core.errors import SagError
from sag_core.explain.attention import one_head
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.ideas import findings_of
from sag_core.explain.integrated import is_complete
from sag_core.explain.methods import ATTENTION_HEADS, get_method
from sag_core.explain.quotations import is_justified_by_quotations, rationale_of
from sag_core.explain.selection import select
from sag_core.progress import SILENT, Progress
from sag_core.rubric import cue_rubric, find_cues, get_matcher
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset, load_answers
from sag_core.text import passage_of
from sag_core.training.plan import chosen_questions

Record = dict[str, object]
_CUE_FIELDS = ("item", "keyphrase", "start", "end", "similarity")


def explanation_records(
    explainer: Explainer,
    method: str,
    cases: Sequence[Case],
    progress: Progress = SILENT,
    *,
    layer: int | None = None,
    head: int | None = None,
    k: int | None = None,
) -> list[Record]:
    """Return a record of each answer's word weights, computing any that are missing."""
    is_one_head = layer is not None or head is not None
    if is_one_head and method != "attention":
        raise SagError("A layer or a head can be chosen only for the attention method.")
    source = get_method(ATTENTION_HEADS.name if is_one_head else method, explainer.run).name
    explainer.compute(source, cases, progress)
    captum_class = captum_class_of(explainer, source)
    records = []
    for case, found in zip(cases, explainer.explain(source, cases), strict=True):
        if found and is_one_head:
            found = one_head(found, layer, head)
        # With no rubric and no reference, no word is a cue.
        explanation = found or Explanation((0.0,) * len(case.passage.words), chosen=frozenset())
        selected = select(case, explanation, k or explainer.gold().top_k.of(case))
        words = [
            {"start": word.start, "end": word.end, "weight": weight, "selected": index in selected}
            for index, (word, weight) in enumerate(
                zip(case.passage.words, explanation.weights, strict=True)
            )
        ]
        record = {**_key(case.answer.key), "method": method, "words": words, **explanation.detail}
        if captum_class:
            record["computed_by"] = f"captum.attr.{captum_class}"
        if "completeness_error" in explanation.detail:
            detail = explanation.detail
            change = detail["score"] - detail["baseline_score"]
            record["converged"] = is_complete(detail["completeness_error"], change)
        if method == "justification" and is_justified_by_quotations(explainer.run):
            rationale = rationale_of(case, explainer.run)
            record["rationale"] = rationale.text
            record["quotations"] = [quotation.as_json() for quotation in rationale.distinct]
        if explanation.by_polarity:
            record["polarities"] = {name: e.weights for name, e in explanation.by_polarity.items()}
        if method == "ideas":
            record["findings"] = [asdict(finding) for finding in findings_of(case)]
            record["unexplained"] = case.graded.prediction.unexplained if case.graded else ""
        records.append(record | ({"items": dict(explanation.parts)} if explanation.parts else {}))
    return records


def cue_records(
    dataset: Dataset,
    question_ids: Sequence[str] = (),
    matcher: str | None = None,
    threshold: float | None = None,
) -> Iterator[Record]:
    """Yield each answer's cues. The matcher and the threshold default to its question's."""
    questions = chosen_questions(dataset, question_ids)
    rubrics = {name: cue_rubric(question) for name, question in questions.items()}
    if not any(rubrics.values()):
        raise SagError(f"“{dataset.name}” has no rubric and no reference answer to match.")
    settings = TrainSettings(matcher=matcher)
    matchers = {
        name: get_matcher(settings.matcher_for(question), question.language)
        for name, question in questions.items()
        if rubrics[name]
    }
    for answer in load_answers(dataset, question_ids or None):
        question, cues = questions[answer.question_id], []
        if rubric := rubrics[answer.question_id]:
            cues = find_cues(
                passage_of(answer, question.language),
                rubric,
                matchers[answer.question_id],
                settings.threshold_for(question) if threshold is None else threshold,
            )
        found = [{name: getattr(cue, name) for name in _CUE_FIELDS} for cue in cues]
        yield {**_key(answer.key), "cues": found}


def _key(key: tuple[str, str]) -> Record:
    return {"question_id": key[0], "answer_id": key[1]}
