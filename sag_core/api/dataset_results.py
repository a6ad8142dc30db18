"""What the pages about a data set show: Rubric, Learning curve, Studies and Grade."""

from collections.abc import Mapping, Sequence
from functools import partial

from sag_core.analysis import coverage
from sag_core.analysis.learning import CurveSummary
from sag_core.api.messages import print_notes, progress_bar
from sag_core.api.results import Makers, Results
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.hand_back.originals import read_original
from sag_core.classroom.hand_back.sheet import class_sheet
from sag_core.classroom.proposals import store_proposals, unproposed
from sag_core.classroom.review import Review
from sag_core.errors import SagError
from sag_core.formats import ReadOptions, Upload
from sag_core.formats.files.writing import Table
from sag_core.metrics.agreement import qwk_estimate
from sag_core.records import Question
from sag_core.rubric import get_matcher
from sag_core.rubric.suggestions import suggest_keyphrases
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset, load_answers
from sag_core.studies.registry import Study
from sag_core.studies.results import Results as StudyResults
from sag_core.views import rubrics, studies
from sag_core.views.exhibit import Exhibit
from sag_core.views.learning import curve_exhibits, curve_provenance
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import plural


def _already_made(exhibits: Mapping[str, Exhibit]) -> Makers:
    return {name: partial(exhibits.__getitem__, name) for name in exhibits}


def rubric_results(dataset: Dataset, question: Question, settings: TrainSettings) -> Results:
    """What the Rubric page shows for a question, under the settings' matcher and threshold."""
    matcher = get_matcher(settings.matcher_for(question), question.language)
    threshold = settings.threshold_for(question) or matcher.credit_threshold
    answers = coverage.answers_outside_test(load_answers(dataset, [question.question_id]))
    if not (matches := coverage.match_answers(question, answers, matcher)):
        raise SagError(f"Question {question.question_id} has no answers outside the test split.")

    def rule() -> Exhibit:
        qwk = qwk_estimate(*coverage.rule_pairs(question, matches, threshold))
        return Exhibit(
            "The rule's QWK",
            "A rubric that was fitted to these answers will do less well on new ones.",
            table=ResultTable(["Matcher", "Threshold", "QWK"], [[matcher.name, threshold, qwk]]),
        )

    def spans() -> Exhibit:
        rows: list[list[Cell]] = [
            [row.keyphrase, *span]
            for row in question.rubric.rows
            for span in coverage.spans_of(row, matches)
        ]
        return Exhibit(
            "What each keyphrase matches",
            f"Each answer's best span. It earns points from a similarity of {threshold:g}.",
            table=ResultTable(["Keyphrase", "Span", "Similarity", "Answers"], rows),
        )

    def suggestions() -> Exhibit:
        training = [answer for answer in answers if answer.split != "dev"]
        rows: list[list[Cell]] = [
            [found.phrase, found.high_share, found.low_share]
            for found in suggest_keyphrases(question, training, matcher, threshold, limit=8)
        ]
        return Exhibit(
            "Suggested keyphrases",
            "Common in high-scoring answers outside dev and test, and missed by the rubric.",
            table=ResultTable(["Phrase", "Share of high-scoring", "Share of the rest"], rows),
        )

    def items() -> Exhibit:
        return rubrics.coverage_chart(coverage.item_coverage(question, matches, threshold))

    provenance = rubrics.rubric_provenance(dataset, question, len(matches), matcher.name, threshold)
    if not question.rubric:
        return Results({"suggestions": suggestions}, provenance=provenance)
    makers = {
        "rule": rule,
        "coverage": items,
        "thresholds": lambda: rubrics.threshold_chart(question, matches, threshold),
        "matches": spans,
        "suggestions": suggestions,
    }
    return Results(makers, lambda: [rule(), items(), suggestions()], provenance=provenance)


def curve_results(summary: CurveSummary) -> Results:
    """What the Learning curve page shows."""
    exhibits = curve_exhibits(summary)
    names = ["qwk", "item-qwk", "justification", "questions"]
    if len(exhibits) < len(names):
        names.remove("item-qwk")
    return Results(
        _already_made(dict(zip(names, exhibits, strict=False))),
        json=summary.as_json,
        provenance=curve_provenance(summary),
    )


def study_results(study: Study) -> Results:
    """What the Studies page shows, without the participants' links."""
    results = StudyResults(study)
    shares: list[list[Cell]] = [[p.code, results.share_done(p)] for p in results.participants]
    progress = ResultTable(["Participant", "Share done"], shares)
    caption = "The figures change until every participant has finished."
    exhibits = {"participants": Exhibit("Participants", caption, table=progress)}
    if results.gradings and study.protocol.design.kind == "annotation":
        exhibits["grading"] = studies.grading_table(results)
    elif results.gradings:
        names = ("table-3", "accuracy", "time")
        exhibits |= zip(names, studies.group_exhibits(results), strict=True)
    if results.questionnaire():
        exhibits["questionnaire"] = studies.questionnaire_table(results)
    main = [exhibit for exhibit in exhibits.values() if exhibit.table]
    raw = results.raw_table()
    exhibits["records"] = Exhibit("Raw records", "", table=ResultTable(raw.header, raw.rows))
    provenance = studies.study_provenance(results)
    return Results(_already_made(exhibits), lambda: main, provenance=provenance)


def grade_sheet(dataset: Dataset, uploads: Sequence[Upload], options: ReadOptions) -> Table:
    """The Grade page's sheet: the stored answers, or the uploaded rows, with final scores."""
    original = read_original(dataset, uploads, options) if uploads else None
    reviews = final_reviews(dataset)
    if needing := sum(review.unscored_count for review in reviews.values()):
        print_notes(
            f"{plural(needing, 'answer')} will have no final score until marked or accepted."
        )
    return class_sheet(reviews, original)


def final_reviews(dataset: Dataset) -> dict[str, Review]:
    """Each question's answers, once its grader has scored those that lacked a score."""
    book = Gradebook(dataset)
    reviews = {}
    with progress_bar() as progress:
        for index, name in enumerate(book.questions):
            review = book.review(name)
            if (run := book.run_of(name)) and unproposed(review.answers, review.proposals):
                store_proposals(dataset, run, name, progress.nth(index, len(book.questions)))
                review = book.review(name)
            reviews[name] = review
    if outdated := [name for name in reviews if book.outdated_parts(name) or book.newer_run(name)]:
        print_notes(
            f"The grader of question {', '.join(outdated)} is out of date. Its scores stay until "
            "you regrade on the Grade page."
        )
    return reviews
