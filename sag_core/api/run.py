"""The run object."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd

from sag_core.analysis import scores
from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.analysis.held_out import HeldOut
from sag_core.analysis.leaderboard import Averaging
from sag_core.analysis.quality import evaluation_record
from sag_core.api.alignment import aligned
from sag_core.api.arguments import Name, Names, as_names, one_question
from sag_core.api.audit import RunAudit, audit_for_report, audit_results, counterfactuals_frame
from sag_core.api.frames import Source, records_frame, uploads_of, with_added_columns
from sag_core.api.messages import print_notes, progress_bar
from sag_core.api.results import Results
from sag_core.api.run_explanations import RunExplanations
from sag_core.api.stability import computed_stability, train_seeds
from sag_core.api.versus import versus
from sag_core.api.weights import compute_weights, with_weights
from sag_core.classroom.hand_back.sheet import grade_files
from sag_core.classroom.new_questions import read_new_questions
from sag_core.errors import SagError
from sag_core.formats import ReadOptions
from sag_core.formats.files.gathering import SUFFIXES
from sag_core.records import Answer, NoScoreCount
from sag_core.results.report import report_html
from sag_core.results.scores import ScoreResults
from sag_core.results.stability import StabilityResults
from sag_core.results.training import TrainingResults
from sag_core.store.results import runs
from sag_core.training.retrying import retry_run
from sag_core.views.provenance import run_provenance
from sag_core.wording import plural


def note_no_scores(no_scores: NoScoreCount) -> None:
    """Say on standard error how many answers got no score and why, if any did."""
    if no_scores:
        print_notes(f"{no_scores.describe('answer')} Their `predicted` is empty.")


class Run(RunExplanations):
    """A grader, with its predictions for the test answers.

    `Dataset.train`, `Dataset.attach` and `sag.open_run` return one. Word weights are stored once
    computed, so asking again is quick, here and in the dashboard.

    Attributes:
        name: Its name in the dashboard and the commands.
    """

    def evaluate(self, *, current_scores: bool = False) -> pd.DataFrame:
        """Return each question's agreement with the true scores of its test answers.

        The columns are `question_id`, `n`, `qwk`, `human_qwk`, `exact`, `macro_f1`, `weighted_f1`
        and the other measures of docs/reference/metrics.md. Each figure has a 95%
        interval, as in `qwk_low` and `qwk_high`. `attrs` has the figures over all questions.
        `unscored` counts the answers that the grader gave no score, which no figure includes.

        Args:
            current_scores: Use today's true scores, and not those from when the run was made.

        Example:
            >>> run.evaluate().attrs["pooled_qwk"]
        """
        run = self._on_scores(current_scores)
        report = scores.evaluate(run)
        print_notes(*filter(None, [report.unscored_note]))
        figures = evaluation_record(run, report)
        figures["provenance"] = run_provenance(run).as_json()
        first = ["question_id", "n", "qwk", "qwk_low", "qwk_high"]
        frame = records_frame(figures.pop("questions"), first)
        frame.attrs.update(figures)
        return frame

    def predictions(self, *, current_scores: bool = False) -> pd.DataFrame:
        """Return the test answers, with ids, `text`, true `score`, `predicted` and `confidence`.

        There are also `predicted:ITEM`, `rationale` and `quotes` where the grader gives them, and
        `no_score` says why it left an answer for a person. If a question has only training answers,
        `training_only` marks their rows, which are in no overall figure.

        Args:
            current_scores: Use today's true scores, and not those from when the run was made.
        """
        run, rows = self._on_scores(current_scores), []
        for graded in runs.load_graded(run):
            prediction = graded.prediction
            stated = {"rationale": prediction.rationale, "quotes": "|".join(prediction.quotes)}
            rows.append(
                {
                    **_answer_cells(graded.answer),
                    "predicted": prediction.score,
                    "confidence": prediction.confidence,
                    **{f"predicted:{item}": s for item, s in prediction.item_scores.items()},
                    **{name: text for name, text in stated.items() if text},
                }
            )
        for unscored in runs.load_unscored(run):
            rows.append({**_answer_cells(unscored.answer), "no_score": unscored.prediction.reason})
        first = ["question_id", "answer_id", "text", "score", "predicted", "confidence"]
        frame, held_out = records_frame(rows, first), HeldOut.among(run, runs.load_tested(run))
        if held_out.left_out:
            frame["training_only"] = frame["question_id"].isin(held_out.left_out)
        frame.attrs["provenance"] = run_provenance(run, held_out=held_out).as_json()
        return frame

    def retry(self) -> int:
        """Ask an expensive grader again for the test answers that got no score.

        The new scores join this run, and its other scores stay as they are.

        Returns:
            How many test answers still have no score.

        Example:
            >>> with sag.allow_calls(3):
            ...     run.retry()
        """
        with progress_bar() as progress:
            left = retry_run(self.stored, progress)
        if left.total:
            print_notes(f"{plural(left.total - left.count, 'more test answer')} got a score.")
        print_notes(left.describe("retried answer") or "No failed call is left.")
        return left.count

    def score_results(
        self, *, group: str | None = None, include_zero: bool = False, current_scores: bool = False
    ) -> Results:
        """Return the tables and charts of the Scores and Train pages.

        Args:
            group: A column of the answers to check fairness by.
            include_zero: Also check justifications where an item scored 0.
            current_scores: Use today's true scores, and not those from when the run was made.

        Example:
            >>> run.score_results(group="school").table("groups")
        """
        run = self._on_scores(current_scores)
        results = ScoreResults(
            run, self._explainer(None, run), scores.evaluate(run), (), group, include_zero
        )
        sets = with_weights(results), results.quotations, TrainingResults(run)
        return Results(*sets, renamed={"origins": "quotations"})

    def grade(
        self,
        answers: Source | Iterable[str],
        *,
        question_id: Name | None = None,
        review: bool = True,
        columns: dict[str, str] | None = None,
        answer_columns: Names = None,
        questions: Source | None = None,
        encoding: str | None = None,
        as_text: bool = False,
        on_no_scores: Callable[[NoScoreCount], None] = note_no_scores,
    ) -> pd.DataFrame:
        """Return the answers' rows with `predicted`, `confidence`, `review` and `predicted:ITEM`.

        A DataFrame keeps its index and its order, and is not changed. Nothing is stored.

        Args:
            answers: Texts, a DataFrame with a `text` column, or a file's path.
            question_id: For answers that name no question, where the run has several.
            review: False leaves out `review`, which says why an answer needs a person.
            columns: From our column names to yours, as in `{"text": "Response"}`.
            answer_columns: Each question's column, if each student has one row.
            questions: For a shared grader, new questions: a DataFrame or a file with
                `question_id`, `prompt`, `reference` and `max_score`.
            encoding: As for `sag.load`.
            as_text: Keep scores as text, so that a file's cells stay exactly as they were.
            on_no_scores: Is given the count of the answers that got no score, in place of a note.

        Example:
            >>> run.grade(["Vapour condenses.", "It leaks."])
        """
        new = [] if questions is None else read_new_questions(uploads_of({"questions": questions}))
        known = self.stored.record.questions | {added.question_id: added for added in new}
        question = "" if question_id is None else one_question(question_id, known)
        options = ReadOptions(
            columns or {}, as_names(answer_columns), question_id=question, encoding=encoding or ""
        )
        with progress_bar() as progress:
            add_scores = partial(
                grade_files,
                self.stored,
                options=options,
                progress=progress,
                with_reasons=review,
                questions=new,
                on_no_scores=on_no_scores,
            )
            return with_added_columns(_as_source(answers), add_scores, as_text)

    def audit(self, *, question_id: Name | None = None, again: bool = False) -> RunAudit:
        """Return whether the grader can be trusted: a `verdict`, and the tables of the Audit page.

        The audit is stored with the run. If some of its texts got no score, asking again tries
        those again.

        Args:
            question_id: Only this question; by default, answers are drawn from all.
            again: Make a new audit, even if one is stored.

        Example:
            >>> print(run.audit().verdict)
        """
        return audit_results(self.stored, question_id, again)

    def counterfactuals(
        self, answer_id: Name, *, question_id: Name | None = None, again: bool = False
    ) -> pd.DataFrame:
        """Return the smallest deletion that lowers an answer's score, and a phrase that raises it.

        The rows are `deletion` and `addition`, with the `words`, the edited `text`, and the scores
        `before` and `after`. `undefined` says why there is none. `attrs["unscored"]` counts the
        edits that got no score; asking again then searches again.

        Args:
            answer_id: The answer's id.
            question_id: Needed only if several questions have an answer with that id.
            again: Search again, even if a result is stored.

        Example:
            >>> run.counterfactuals("17")
        """
        return counterfactuals_frame(self.stored, answer_id, question_id, again)

    def versus(
        self,
        other: "Run | str",
        *,
        by: Averaging = "pooled",
        matcher: str | None = None,
        current_scores: bool = False,
    ) -> Results:
        """Return this run against another on their common test answers, with paired intervals.

        `Dataset.versus` takes any number of runs.

        Args:
            other: A run on the same data set, or its name.
            by: Whether the verdict goes by the `pooled` QWK, or by the `mean` over questions.
            matcher: semantic, levenshtein or regexp; by default, each run's.
            current_scores: Use today's true scores, and not those from when the run was made.

        Example:
            >>> run.versus("baseline").chart("differences")
        """
        names = [self.stored.name, other.stored.name if isinstance(other, Run) else other]
        known = runs.every_run(self._workspace)
        return versus(names, known, by=by, matcher=matcher, current_scores=current_scores)

    def stability(self, seeds: int | None = None) -> Results:
        """Return how its QWK, alignment and highlights vary over runs that differ only in seed.

        With only one seed, there are no tables.

        Args:
            seeds: First train further seeds, until there are this many.

        Example:
            >>> run.stability(seeds=3).table("stability")
        """
        if seeds is not None:
            train_seeds(self.stored, seeds)
        return Results(StabilityResults(computed_stability(self.stored)))

    def report(
        self,
        method: Names = None,
        *,
        reference: str | None = None,
        faithfulness: bool = False,
        group: str | None = None,
        matcher: str | None = None,
        current_scores: bool = False,
    ) -> str:
        """Return one self-contained HTML page with every result on the run.

        The parameters are those of `alignment_results`, and `group` that of `score_results`.

        Example:
            >>> Path("report.html").write_text(run.report(), "utf-8")
        """
        run = self._on_scores(current_scores)
        explainer = self._explainer(matcher, run)
        reference = reference or Alignment(explainer).gold_kinds()[0]
        scored = ScoreResults(run, explainer, scores.evaluate(run), group=group)
        alignment = aligned(explainer, AlignOptions(reference), as_names(method), faithfulness)
        audit_for_report(self.stored)
        return report_html(with_weights(scored), alignment, compute_weights)

    def delete(self) -> None:
        """Move it to the trash. `sag trash restore` brings it back."""
        runs.delete_run(self.stored)


def _answer_cells(answer: Answer) -> dict[str, object]:
    question_id, answer_id = answer.key
    return {
        "question_id": question_id,
        "answer_id": answer_id,
        "text": answer.text,
        "score": answer.score,
    }


def _as_source(answers: Source | Iterable[Any]) -> Source:
    """Return texts as a DataFrame. One string is a path if it ends like a table's or exists."""
    if isinstance(answers, pd.DataFrame | os.PathLike):
        return answers
    if isinstance(answers, pd.Series):
        return answers.to_frame("text")
    if isinstance(answers, str):
        is_path = answers.lower().endswith((*SUFFIXES, ".txt")) or os.path.exists(answers)  # noqa: PTH110
        return answers if is_path else pd.DataFrame({"text": [answers]})
    texts = list(answers)
    if isinstance(answers, dict) or not all(map(pd.api.types.is_scalar, texts)):
        raise SagError("Give the answers as texts, a DataFrame or a file's path.")
    return pd.DataFrame({"text": pd.Series(texts, dtype=object)})
