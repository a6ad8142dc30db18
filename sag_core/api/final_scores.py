"""A class's final scores, as the Grade page's sheet has them."""

from collections.abc import Sequence

from sag_core.api.messages import print_notes, progress_bar
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.hand_back.originals import read_original
from sag_core.classroom.hand_back.sheet import class_sheet
from sag_core.classroom.proposals import store_proposals, unproposed
from sag_core.classroom.review import Review
from sag_core.formats import ReadOptions, Upload
from sag_core.formats.files.writing import Table
from sag_core.store.datasets import Dataset
from sag_core.wording import plural


def grade_sheet(dataset: Dataset, uploads: Sequence[Upload], options: ReadOptions) -> Table:
    """The Grade page's sheet: the stored answers, or the uploaded rows, with final scores."""
    original = read_original(dataset, uploads, options) if uploads else None
    reviews = final_reviews(dataset)
    if needing := sum(review.unscored_count for review in reviews.values()):
        print_notes(
            f"{plural(needing, 'answer')} will have no final score until marked or accepted."
        )
    return class_sheet(reviews, original)


def final_reviews(dataset: Dataset, *, with_ideas: bool = False) -> dict[str, Review]:
    """Each question's answers, once its grader has scored those that lacked a score."""
    book = Gradebook(dataset)
    reviews = book.reviews(with_ideas=with_ideas)
    with progress_bar() as progress:
        for index, (name, review) in enumerate(reviews.items()):
            if (run := book.run_of(name)) and unproposed(review.answers, review.proposals):
                store_proposals(dataset, run, name, progress.nth(index, len(book.questions)))
                reviews[name] = book.review(name)
    if outdated := [name for name in reviews if book.outdated_parts(name) or book.newer_run(name)]:
        print_notes(
            f"The grader of question {', '.join(outdated)} is out of date. Its scores stay until "
            "you regrade on the Grade page."
        )
    return reviews
