"""An edited answer, put to the model that graded the original. Nothing is stored."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import Comparison, RowBuilder
from sag_core.errors import NoScoreError, SagError
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import GraderMethod, stored_sources
from sag_core.records import Answer, NoScore
from sag_core.store.handle import Workspace
from sag_core.store.results.runs import Graded
from sag_core.training.grading import check_callable, load_grader

_CHARACTERS_A_CHARGE = 600
"""A longer text is charged as more than one what-if."""
_MODEL_SLOTS = threading.Semaphore(2)
_SECONDS_TO_WAIT = 20


@contextmanager
def limit_model_use(asker: Workspace, texts: Sequence[str]) -> Iterator[None]:
    """Limit and meter the use of a model in the server's process, which every page shares.

    Waits for a free slot, and charges the asker for `texts`.
    """
    if not _MODEL_SLOTS.acquire(timeout=_SECONDS_TO_WAIT):
        raise SagError("The model is busy with other requests. Try again in a moment.")
    try:
        asker.spend("what_ifs", sum(max(1, len(text) / _CHARACTERS_A_CHARGE) for text in texts))
        yield
    finally:
        _MODEL_SLOTS.release()


def what_if(
    alignment: Alignment, case: Case, text: str, methods: Sequence[str], asker: Workspace
) -> Comparison:
    """Return the prediction and each method's highlights for `text` in the answer's place."""
    if len(text) > asker.longest_edit:
        raise SagError(f"An edited answer can have at most {asker.longest_edit:,} characters.")
    with limit_model_use(asker, [text]):
        return _compare_edit(alignment, case, text, methods)


def _compare_edit(
    alignment: Alignment, case: Case, text: str, methods: Sequence[str]
) -> Comparison:
    explainer, run = alignment.explainer, alignment.explainer.run
    if not run or not case.graded:
        raise SagError("This answer has no grader to ask.")
    answer = case.answer if text == case.answer.text else Answer(*case.answer.key, text)
    question = run.record.questions[answer.question_id]
    sources = {source for method in methods for source in stored_sources(method, run)}
    check_callable(run, 1 + sum(source.calls(Case(question, answer)) for source in sources))
    grader = load_grader(run, case.graded.model)
    prediction = grader.predict(question, [answer])[0]
    if isinstance(prediction, NoScore):
        reason = prediction.reason
        raise NoScoreError(f"The grader gave this edit no score. {reason}", reason)
    edited = replace(
        case, answer=answer, graded=Graded(answer, prediction, case.graded.model, None)
    )

    @cache
    def weights(source: GraderMethod) -> list[Explanation]:
        return source.function(grader, [Case(question, answer)])

    # The annotators' offsets belong to the original text, so nothing is scored against them.
    builder = RowBuilder(alignment, edited, is_scored=False)
    found = {
        m: explainer.explain(m, [edited], lambda source, _: weights(source))[0] for m in methods
    }
    return builder.comparison([builder.method(method, found[method]) for method in methods])
