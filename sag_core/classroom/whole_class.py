"""Making a new run the start of all of a class's proposals, as choosing an LLM on Grade does."""

from contextlib import suppress

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.proposals import store_proposals
from sag_core.errors import ConflictError
from sag_core.progress import Progress
from sag_core.store.datasets import Dataset, count_answers, load_answers
from sag_core.store.results.runs import Run
from sag_core.training.plan import Plan


def open_questions(book: Gradebook) -> list[str]:
    """Return the ids of the questions that have unmarked answers, and no accepted score."""
    counts = count_answers(book.dataset)
    unmarked = (name for name, count in counts.items() if count.graded < count.answers)
    return [name for name in unmarked if not book.count_accepted(name)]


def calls_for_class(plan: Plan) -> int:
    """Return the calls that it takes to make the run, and a proposal for each unmarked answer."""
    tested = {answer.key for model in plan.models for answer in model.test}
    answers = load_answers(plan.dataset, list(plan.questions))
    return plan.calls + sum(a.score is None and a.key not in tested for a in answers)


def start_class_from(dataset: Dataset, run: Run, progress: Progress) -> None:
    """Let the proposals of the run's questions start from it, unless they are accepted by now."""
    names = list(run.record.questions)
    for index, name in enumerate(names):
        share = progress.nth(index, len(names))
        store_proposals(dataset, run, name, share)
        book = Gradebook(dataset)
        if not book.count_accepted(name):
            with suppress(ConflictError):  # the teacher has just chosen another grader
                book.start_from(book.from_run(book.questions[name], run), share)
