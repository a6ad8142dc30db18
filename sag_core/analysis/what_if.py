"""An edited answer, put to the model that graded the original. Nothing is stored."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import Comparison, RowMaker
from sag_core.errors import SagError
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import GraderMethod
from sag_core.records import Answer
from sag_core.store.runs import Graded
from sag_core.training.grading import load_grader

LONGEST_EDIT = 3000
"""In characters. The page waits for the result, and attributions of a long text take minutes."""


def what_if(alignment: Alignment, case: Case, text: str, methods: Sequence[str]) -> Comparison:
    explainer, run = alignment.explainer, alignment.explainer.run
    if not run or not case.graded:
        raise SagError("This answer has no grader to ask.")
    if len(text) > LONGEST_EDIT:
        raise SagError(f"An edited answer can have at most {LONGEST_EDIT:,} characters.")
    grader = load_grader(run, case.graded.model)
    answer = case.answer if text == case.answer.text else Answer(*case.answer.key, text)
    question = run.record.questions[answer.question_id]
    prediction = grader.predict(question, [answer])[0]
    edited = replace(
        case, answer=answer, graded=Graded(answer, prediction, case.graded.model, None)
    )

    @cache
    def weights(source: GraderMethod) -> list[Explanation]:
        return source.function(grader, [Case(question, answer)])

    # The annotators' offsets belong to the original text, so nothing is scored against them.
    maker = RowMaker(alignment, edited, is_scored=False)
    found = {
        m: explainer.explain(m, [edited], lambda source, _: weights(source))[0] for m in methods
    }
    return maker.comparison([maker.method(method, found[method]) for method in methods])
