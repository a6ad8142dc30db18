"""The calls of the run object that are about words: weights, alignment and quotations."""

from dataclasses import replace
from typing import Any, get_args

import pandas as pd

from sag_core.analysis.alignment import AlignOptions, Quality
from sag_core.analysis.available_methods import default_methods
from sag_core.analysis.json_output import explanation_records
from sag_core.analysis.quote_deletion import can_be_tested
from sag_core.analysis.quotes import quotation_records
from sag_core.analysis.run_changes import changed_test_scores
from sag_core.api.alignment import aligned
from sag_core.api.arguments import Name, Names, as_names, check_choice, check_count
from sag_core.api.comparison import AnswerComparison, compare_answer
from sag_core.api.frames import records_frame
from sag_core.api.messages import option_text, print_notes, progress_bar
from sag_core.api.results import Results
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.records import Polarity
from sag_core.results.quotations import QuotationResults
from sag_core.store.results import runs
from sag_core.training.attaching import with_live_function
from sag_core.views.provenance import changed_scores_note


class RunExplanations:
    """The part of `Run` that finds the stored run, and explains its scores."""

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

    def explain(
        self,
        method: str | None = None,
        *,
        limit: int | None = None,
        question_id: Names = None,
        layer: int | None = None,
        head: int | None = None,
        k: int | None = None,
        matcher: str | None = None,
        recompute: bool = False,
        as_records: bool = False,
    ) -> Any:
        """Return the word weights of the test answers as a DataFrame, with a row for each word.

        The columns are `question_id`, `answer_id`, `method`, `word`, its `start` and `end` in the
        text, `weight` and `selected`, and `weight:ITEM` where a method has analytic items.

        Args:
            method: An explanation method, such as `occlusion`. By default, the first that the
                dashboard shows.
            limit: Only so many answers, from the first.
            question_id: Only this question, or these.
            layer: For attention; from 1, by default the last.
            head: For attention; from 1, by default the mean of all.
            k: How many words to select, in place of the regression's number.
            matcher: semantic, levenshtein or regexp; by default, the run's.
            recompute: Replace weights that an earlier version of a method stored.
            as_records: Return a JSON record for each answer instead, as `sag explain` prints.

        Example:
            >>> run.explain("occlusion", limit=2)
        """
        check_count("limit", limit, 0)
        check_count("k", k, 1)
        explainer = self._explainer(matcher, recompute=recompute)
        method = method or default_methods(explainer, explainer.run)[0]
        cases = explainer.test_cases(as_names(question_id))[:limit]
        with progress_bar() as progress:
            records: list[Any] = explanation_records(
                explainer, method, cases, progress, layer=layer, head=head, k=k
            )
        if as_records:
            return records
        rows = []
        for case, record in zip(cases, records, strict=True):
            words, items, text = record.pop("words"), record.pop("items", {}), case.answer.text
            for index, word in enumerate(words):
                parts = {f"weight:{item}": weights[index] for item, weights in items.items()}
                rows.append({**record, "word": text[word["start"] : word["end"]], **word, **parts})
        first = ["question_id", "answer_id", "method", "word", "start", "end", "weight", "selected"]
        return records_frame(rows, first)

    def align(self, method: Names = None, **options: Any) -> pd.DataFrame:
        """Return how well each method's words, and each baseline's, agree with the highlights.

        The columns are `method`, `n`, `jaccard`, `f1`, `precision`, `recall`, `average_precision`
        and the lead over each baseline, with 95% intervals as in `jaccard_low` and `jaccard_high`.
        `attrs` has whose marks they are, and the agreement between annotators.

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
        count_negations: bool = False,
        k: int | None = None,
        faithfulness: bool = False,
        matcher: str | None = None,
        recompute: bool = False,
        current_scores: bool = False,
    ) -> Results:
        """Return the tables and charts of the Alignment page, with Tables 1 and 2 of Zeng et al.

        Args:
            method: One method, several, or `all`; by default, those that the dashboard shows.
            reference: The gold marks: human, model or rubric; by default the first that there are.
            question_id: Only this question, or these.
            annotator: Only this annotator, or these.
            polarity: Only positive or negative spans.
            quality: Only answers whose true score is low or high.
            word_types: Count a repeated word once.
            stop_words_compete: Take the top K first, then drop stop words.
            count_negations: Take negations such as "not" as content words, unlike the paper.
            k: How many words to select, in place of the regression's number.
            faithfulness: Also delete each method's words and grade again.
            matcher: semantic, levenshtein or regexp; by default, the run's.
            recompute: Replace weights that an earlier version of a method stored.
            current_scores: Use today's true scores, and not those from when the run was made.

        Example:
            >>> run.alignment_results("attention").table("table-2")
        """
        check_choice("polarity", polarity, get_args(Polarity))
        check_choice("quality", quality, get_args(Quality))
        check_count("k", k, 1)
        options = AlignOptions(
            reference,
            as_names(question_id),
            as_names(annotator),
            polarity,
            quality,
            word_types,
            stop_words_compete,
            k,
            count_negations,
        )
        explainer = self._explainer(matcher, self._on_scores(current_scores), recompute=recompute)
        return Results(aligned(explainer, options, as_names(method), faithfulness))

    def compare(
        self,
        answer_id: Name,
        method: Names = None,
        *,
        question_id: Name | None = None,
        text: str | None = None,
        heat: bool = True,
        matcher: str | None = None,
        current_scores: bool = False,
    ) -> AnswerComparison:
        """Return one answer under every method and annotator. It draws itself in a notebook.

        Only test answers, which `predictions` lists, get the grader's rows.

        Args:
            answer_id: The answer's id.
            method: One method, several, or `all`; by default, those that the dashboard shows.
            question_id: Needed only if several questions have an answer with that id.
            text: An edited text to grade and explain in the answer's place.
            heat: False marks only the selected words, and not every weight.
            matcher: semantic, levenshtein or regexp; by default, the run's.
            current_scores: Use today's true scores, and not those from when the run was made.

        Example:
            >>> run.compare("17", ["occlusion", "rubric"])
        """
        explainer = self._explainer(matcher, self._on_scores(current_scores))
        return compare_answer(explainer, answer_id, question_id, method, text=text, heat=heat)

    def quotations(self, *, question_id: Names = None) -> pd.DataFrame:
        """Return a row for each passage that the grader quotes: its `text`, `origin` and `spans`.

        `origin` is `answer`, `rubric`, `reference`, `question`, `material` or `nowhere`, and
        `spans` are its offsets in the answer. `attrs` has the shares, with intervals.

        Args:
            question_id: Only these questions.

        Example:
            >>> run.quotations().attrs["not_in_answer"]
        """
        results = self._quotations(question_id)
        assert results.shares
        columns = ["question_id", "answer_id", "text", "origin", "spans"]
        frame = records_frame(quotation_records(results.explainer, results.question_ids), columns)
        frame.attrs.update(results.shares.as_json(), provenance=results.provenance.as_json())
        return frame

    def quotation_results(self, *, question_id: Names = None, deletion: bool = False) -> Results:
        """Return the tables of the grader's quotations: `origins`, and `deletion` once tested.

        Args:
            question_id: Only these questions.
            deletion: Grade the answers again without the quoted words, and without as many others.

        Example:
            >>> run.quotation_results(deletion=True).table("deletion")
        """
        results = self._quotations(question_id)
        if deletion:
            with progress_bar() as progress:
                results.deletion.compute(progress)
        if can_be_tested(results.run) and (failed := results.deletion.no_scores()):
            print_notes(f"{failed.describe('answer')} {option_text('deletion')} tries those again.")
        return Results(results)

    def _quotations(self, question_id: Names) -> QuotationResults:
        run = self.stored
        results = QuotationResults(run, self._explainer(None, run), as_names(question_id))
        if not results.shares:
            raise SagError(f"The grader of “{run.name}” gives no rationales and no quotes.")
        return results

    def _on_scores(self, current_scores: bool) -> runs.Run:
        """Return the handle that reads the true scores asked for. A note says if they differ."""
        run = self.stored
        if not current_scores and (count := len(changed_test_scores(run))):
            print_notes(
                f"“{run.name}”: {changed_scores_note(count)} These figures use the earlier scores. "
                f"{option_text('current_scores')} gives them on today's."
            )
        return replace(run, uses_current_scores=current_scores)

    def _explainer(
        self, matcher: str | None, run: runs.Run | None = None, *, recompute: bool = False
    ) -> Explainer:
        run = run or self.stored
        return Explainer(run.dataset, run, matcher=matcher, recompute=recompute)
