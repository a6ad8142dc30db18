"""The run object."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, get_args

import pandas as pd

from sag_core.analysis import scores
from sag_core.analysis.alignment import Alignment, AlignOptions, Quality
from sag_core.analysis.available_methods import default_methods, has_cues, named_or_default_methods
from sag_core.analysis.json_output import Record, explanation_records
from sag_core.analysis.quality import evaluation_record
from sag_core.api import quotations, run_results
from sag_core.api.arguments import Name, Names, as_names, check_choice, check_count, one_question
from sag_core.api.audit import AuditResults, audit_for_report, audit_results, counterfactuals_frame
from sag_core.api.comparison import AnswerComparison, compare_answer
from sag_core.api.frames import Source, records_frame, uploads_of, with_added_columns
from sag_core.api.messages import option_text, progress_bar, tell
from sag_core.api.results import Results
from sag_core.api.stability import stability_results, train_seeds
from sag_core.classroom.new_questions import read_new_questions
from sag_core.classroom.sheet import grade_files
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import ATTENTION_HEADS, fits
from sag_core.explain.reference import REFERENCE_TITLES
from sag_core.formats import ReadOptions, Upload
from sag_core.formats.files import SUFFIXES
from sag_core.formats.writing import Table
from sag_core.records import Answer, Polarity, Question
from sag_core.store import runs
from sag_core.training.attaching import with_live_function
from sag_core.views.report import report_html


class Run:
    """A grader, with its predictions for the test answers.

    `Dataset.train`, `Dataset.attach` and `sag.open_run` return one. Word weights are stored once
    computed, so asking again is quick, here and in the dashboard.

    Attributes:
        name: Its name in the dashboard and the commands.
    """

    def __init__(self, stored: runs.Run) -> None:
        self._workspace, self._id, self.name = stored.dataset.workspace, stored.id, stored.name

    @property
    def stored(self) -> runs.Run:
        """The store's current handle of it, which the rest of `sag_core` takes."""
        if run := runs.run_by_id(self._workspace, self._id):
            return with_live_function(run)
        raise SagError(f"The run “{self.name}” has been deleted.")

    def __repr__(self) -> str:
        run = self.stored
        return f"<Run “{self.name}”: {run.record.settings.grader} on “{run.dataset.name}”>"

    def evaluate(self) -> pd.DataFrame:
        """Agreement with the true scores of the test answers, a row a question.

        The columns are `question_id`, `n`, `qwk`, `human_qwk`, `exact`, `macro_f1`, `weighted_f1`
        and the other measures of docs/metrics.md. Each figure has a 95%
        interval, as in `qwk_low` and `qwk_high`. `attrs` has the figures over all questions.
        `unscored` counts the answers that the grader gave no score, which no figure includes.

        Example:
            >>> run.evaluate().attrs["pooled_qwk"]
        """
        report = scores.evaluate(self.stored)
        tell(*filter(None, [report.unscored_note]))
        figures = evaluation_record(self.stored, report)
        first = ["question_id", "n", "qwk", "qwk_low", "qwk_high"]
        frame = records_frame(figures.pop("questions"), first)
        frame.attrs.update(figures)
        return frame

    def predictions(self) -> pd.DataFrame:
        """A row a test answer: its ids, `text`, true `score`, `predicted` and `confidence`.

        There are also `predicted:ITEM`, `rationale` and `quotes` where the grader gives them, and
        `no_score` says why it left an answer for a person.
        """
        run, rows = self.stored, []
        for graded in runs.load_graded(run):
            prediction = graded.prediction
            stated = {"rationale": prediction.rationale, "quotes": "|".join(prediction.quotes)}
            rows.append(
                {
                    **_answer_cells(graded.answer),
                    "predicted": prediction.score,
                    "confidence": prediction.confidence,
                    **{f"predicted:{item}": own for item, own in prediction.item_scores.items()},
                    **{name: text for name, text in stated.items() if text},
                }
            )
        for unscored in runs.load_unscored(run):
            rows.append({**_answer_cells(unscored.answer), "no_score": unscored.prediction.reason})
        first = ["question_id", "answer_id", "text", "score", "predicted", "confidence"]
        return records_frame(rows, first)

    def score_results(self, *, group: str | None = None, include_zero: bool = False) -> Results:
        """The tables and charts of the Scores and Train pages.

        The names are `questions`, `overall`, `measures`, `confusion`, `settings` and `models`,
        and where they apply `groups`, `checking`, `calibration`, `items`, `dev-curve`, `unscored`,
        `unseen`, `problems` and `quotations`.

        Args:
            group: A column of the answers to check fairness by.
            include_zero: Also check justifications where an item scored 0.

        Example:
            >>> run.score_results(group="school").table("groups")
        """
        return run_results.score_results(self.stored, group, include_zero)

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
    ) -> pd.DataFrame:
        """The answers' own rows with `predicted`, `confidence`, `review` and `predicted:ITEM`s.

        A DataFrame keeps its index and its order, and is not changed. Nothing is stored.

        Args:
            answers: Texts, a DataFrame with a `text` column, or a file's path.
            question_id: For answers that name no question, where the run has several.
            review: False leaves out `review`, which says why an answer needs a person.
            columns: From our column names to yours, as in `{"text": "Response"}`.
            answer_columns: With one row a student: each question's column.
            questions: For a shared grader, new questions: a DataFrame or a file with
                `question_id`, `prompt`, `reference` and `max_score`.
            encoding: As for `sag.load`.

        Example:
            >>> run.grade(["Vapour condenses.", "It leaks."])
        """
        new = [] if questions is None else read_new_questions(uploads_of({"questions": questions}))
        known = self.stored.record.questions | {own.question_id: own for own in new}
        question = "" if question_id is None else one_question(question_id, known)
        options = ReadOptions(
            columns or {}, as_names(answer_columns), question_id=question, encoding=encoding or ""
        )
        return with_added_columns(
            _as_source(answers),
            lambda uploads: self.grade_sheet(uploads, options, review=review, questions=new),
        )

    def grade_sheet(
        self,
        uploads: Sequence[Upload],
        options: ReadOptions,
        *,
        review: bool = True,
        questions: Sequence[Question] = (),
    ) -> Table:
        """`grade` as the command prints it: every cell is the text that was in the file."""
        with progress_bar() as progress:
            return grade_files(
                self.stored, uploads, options, progress, with_reasons=review, questions=questions
            )

    def explain(self, method: str | None = None, **options: Any) -> pd.DataFrame:
        """The word weights of the test answers, a row a word.

        The columns are `question_id`, `answer_id`, `method`, `word`, its `start` and `end` in the
        text, `weight` and `selected`, and `weight:ITEM` where a method has analytic items.

        Args:
            method: One of docs/methods.md; by default, the first that the dashboard shows.
            options: `limit`, `question_id`, `layer`, `head`, `k` and `matcher`; see
                `explanation_records`.

        Example:
            >>> run.explain("occlusion", limit=2)
        """
        records: list[Any] = self.explanation_records(method, **options)
        texts = {g.answer.key: g.answer.text for g in runs.load_graded(self.stored)}
        rows = []
        for record in records:
            words, items = record.pop("words"), record.pop("items", {})
            text = texts[record["question_id"], record["answer_id"]]
            for index, word in enumerate(words):
                parts = {f"weight:{item}": weights[index] for item, weights in items.items()}
                rows.append({**record, "word": text[word["start"] : word["end"]], **word, **parts})
        first = ["question_id", "answer_id", "method", "word", "start", "end", "weight", "selected"]
        return records_frame(rows, first)

    def explanation_records(
        self,
        method: str | None = None,
        *,
        limit: int | None = None,
        question_id: Names = None,
        layer: int | None = None,
        head: int | None = None,
        k: int | None = None,
        matcher: str | None = None,
    ) -> list[Record]:
        """`explain` as the command prints it: a JSON record an answer.

        Args:
            method: One of docs/methods.md; by default, the first that the dashboard shows.
            limit: Only so many answers, from the first.
            question_id: Only this question, or these.
            layer: For attention; from 1, by default the last.
            head: For attention; from 1, by default the mean of all.
            k: How many words to select, in place of the regression's number.
            matcher: semantic, levenshtein or regexp; by default, the run's.
        """
        check_count("limit", limit, 0)
        check_count("k", k, 1)
        explainer = self._explainer(matcher)
        method = method or default_methods(explainer, explainer.run)[0]
        cases = explainer.test_cases(as_names(question_id))[:limit]
        with progress_bar() as progress:
            return explanation_records(
                explainer, method, cases, progress, layer=layer, head=head, k=k
            )

    def align(self, method: Names = None, **options: Any) -> pd.DataFrame:
        """How well each method's words agree with the marked ones, a row a method or baseline.

        The columns are `method`, `n`, `jaccard`, `f1`, `precision`, `recall`, `average_precision`
        and the lead over each baseline, with 95% intervals as in `jaccard_low` and `jaccard_high`.
        `attrs` has the reference and the agreement between annotators.

        Args:
            method: One method, several, or `all`; by default, those that the dashboard shows.
            options: The filters and choices of `alignment_results`.

        Example:
            >>> run.align(["attention", "integrated-gradients"], polarity="positive")
        """
        figures: dict[str, Any] = self.alignment_results(method, **options).as_json()
        frame = records_frame(figures.pop("methods"))
        frame.attrs.update(figures)
        return frame

    def alignment_results(
        self,
        method: Names = None,
        *,
        reference: str | None = None,
        question_id: Names = None,
        annotator: Names = None,
        polarity: Polarity | None = None,
        quality: Quality | None = None,
        word_types: bool = False,
        stop_words_compete: bool = False,
        k: int | None = None,
        faithfulness: bool = False,
        matcher: str | None = None,
    ) -> Results:
        """The tables and charts of the Alignment page, with Tables 1 and 2 of Zeng et al.

        The names are `methods`, `annotators`, `table-1`, `k-regression`, `k-curve`, `heads` and
        `faithfulness`, and for each method `table-2`, `g1-g2`, `answers` and `disputed-words`.

        Args:
            method: One method, several, or `all`; by default, those that the dashboard shows.
            reference: human, model or rubric; by default people's marks, else a model's.
            question_id: Only this question, or these.
            annotator: Only this annotator, or these.
            polarity: Only positive or negative spans.
            quality: Only answers whose true score is low or high.
            word_types: Count a repeated word once.
            stop_words_compete: Take the top K first, then drop stop words.
            k: How many words to select, in place of the regression's number.
            faithfulness: Also delete each method's words and grade again.
            matcher: semantic, levenshtein or regexp; by default, the run's.

        Example:
            >>> run.alignment_results("attention").table("table-2")
        """
        check_choice("reference", reference, REFERENCE_TITLES)
        check_choice("polarity", polarity, get_args(Polarity))
        check_choice("quality", quality, get_args(Quality))
        check_count("k", k, 1)
        explainer = self._explainer(matcher)
        methods = named_or_default_methods(explainer, as_names(method))
        question_ids, annotators = as_names(question_id), as_names(annotator)
        explainer.test_cases(question_ids)  # refuses a question that the run lacks
        options = AlignOptions(
            reference,
            question_ids,
            annotators,
            polarity,
            quality,
            word_types,
            stop_words_compete,
            k,
        )
        alignment = Alignment(explainer, options)
        methods = methods if method else run_results.computable(alignment, methods)
        if not alignment.all_pairs and reference != "rubric":
            hint = f" With {option_text('reference', 'rubric')}, the rubric's cues stand in."
            tell(f"{alignment.why_empty().capitalize()}.{hint if has_cues(explainer) else ''}")
        return run_results.alignment_results(alignment, methods, faithfulness)

    def compare(
        self,
        answer_id: Name,
        method: Names = None,
        *,
        question_id: Name | None = None,
        text: str | None = None,
        heat: bool = True,
        matcher: str | None = None,
    ) -> AnswerComparison:
        """One answer under every method and annotator. It draws itself in a notebook.

        Only test answers, which `predictions` lists, get the grader's rows.

        Args:
            answer_id: The answer's id.
            method: One method, several, or `all`; by default, those that the dashboard shows.
            question_id: Needed only if several questions have an answer with that id.
            text: An edited text to grade and explain in the answer's place.
            heat: False marks only the selected words, and not every weight.
            matcher: semantic, levenshtein or regexp; by default, the run's.

        Example:
            >>> run.compare("17", ["occlusion", "rubric"])
        """
        explainer = self._explainer(matcher)
        return compare_answer(explainer, answer_id, question_id, method, text=text, heat=heat)

    def quotations(self, *, question_id: Names = None) -> pd.DataFrame:
        """A row for each passage that the grader quotes: its `text`, `origin` and `spans`.

        `origin` is `answer`, `rubric`, `reference`, `question`, `material` or `nowhere`, and
        `spans` are its offsets in the answer. `attrs` has the shares, with intervals.

        Args:
            question_id: Only these questions.

        Example:
            >>> run.quotations().attrs["not_in_answer"]
        """
        return quotations.quotations_frame(self.stored, as_names(question_id))

    def quotation_results(self, *, question_id: Names = None, deletion: bool = False) -> Results:
        """The tables of the grader's quotations: `origins`, and `deletion` once it is tested.

        Args:
            question_id: Only these questions.
            deletion: Grade the answers again without the quoted words, and without as many others.

        Example:
            >>> run.quotation_results(deletion=True).table("deletion")
        """
        return quotations.quotation_results(self.stored, as_names(question_id), deletion)

    def audit(self, *, question_id: Name | None = None, again: bool = False) -> AuditResults:
        """Whether the grader can be trusted: a `verdict`, and the tables of the Audit page.

        The names are `attacks`, `harmless`, `shortcuts` and `length`, and where they apply
        `counterfactuals`, `examples`, `stability` and `seeds`. The audit is stored with the run.
        If some of its texts got no score, asking again tries those again.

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
        """The smallest deletion that lowers a test answer's score, and the phrase that raises it.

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

    def versus(self, other: "Run | str", *, matcher: str | None = None) -> Results:
        """This run against another on their common test answers, with paired intervals.

        The names are `differences`, `what-differs`, `confusion:first` and `confusion:second`.

        Args:
            other: A run on the same data set, or its name.
            matcher: semantic, levenshtein or regexp; by default, each run's.

        Example:
            >>> run.versus("baseline").chart("differences")
        """
        second = other if isinstance(other, Run) else Run(runs.get_run(self._workspace, other))
        return run_results.versus_results(self.stored, second.stored, matcher)

    def stability(self, seeds: int | None = None) -> Results:
        """How its QWK, its alignment and its highlights vary over runs that differ only in seed.

        The names are `stability` and `seeds`. With only one seed, there are none.

        Args:
            seeds: First train further seeds, until there are this many.

        Example:
            >>> run.stability(seeds=3).table("stability")
        """
        if seeds is not None:
            train_seeds(self.stored, seeds)
        return stability_results(self.stored)

    def report(
        self,
        method: Names = None,
        *,
        reference: str | None = None,
        faithfulness: bool = False,
        matcher: str | None = None,
    ) -> str:
        """One self-contained HTML page with the run's charts, settings and versions.

        The parameters are those of `alignment_results`.

        Example:
            >>> Path("report.html").write_text(run.report(), "utf-8")
        """
        check_choice("reference", reference, REFERENCE_TITLES)
        run, explainer = self.stored, self._explainer(matcher)
        methods = named_or_default_methods(explainer, as_names(method))
        alignment = Alignment(explainer, AlignOptions(reference or explainer.reference_kinds()[0]))
        methods = methods if method else run_results.computable(alignment, methods)
        if faithfulness:
            run_results.compute_faithfulness(alignment, methods)
        heads = [ATTENTION_HEADS.name] if fits(ATTENTION_HEADS, run) else []
        run_results.compute_weights(alignment, [*methods, *heads])
        run_results.compute_justifications(explainer)
        audit_for_report(run)
        return report_html(run, alignment, methods)

    def delete(self) -> None:
        """Move it to the trash. `sag trash restore` brings it back."""
        runs.delete_run(self.stored)

    def _explainer(self, matcher: str | None) -> Explainer:
        run = self.stored
        return Explainer(run.dataset, run, matcher=matcher)


def _answer_cells(answer: Answer) -> dict[str, object]:
    question_id, answer_id = answer.key
    return {
        "question_id": question_id,
        "answer_id": answer_id,
        "text": answer.text,
        "score": answer.score,
    }


def _as_source(answers: Source | Iterable[Any]) -> Source:
    """Texts as a DataFrame. One string is a path if it ends like a table's or exists."""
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
