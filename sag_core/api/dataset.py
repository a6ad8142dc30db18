"""The data set object."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import pandas as pd

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.coverage import match_answers
from sag_core.analysis.json_output import cue_records
from sag_core.api.arguments import Name, Names, as_names, one_question
from sag_core.api.comparison import AnswerComparison, compare_answer
from sag_core.api.dataset_graders import DatasetGraders
from sag_core.api.final_scores import grade_sheet
from sag_core.api.frames import Source, records_frame, text_frame, uploads_of, with_added_columns
from sag_core.api.hand_back import HandBack
from sag_core.api.marking import Marking, choose_grader
from sag_core.api.messages import print_notes
from sag_core.api.results import Results
from sag_core.api.run import Run
from sag_core.classroom.exports import export_table, export_text
from sag_core.classroom.hand_back.originals import read_original
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import chosen_methods
from sag_core.formats import ReadOptions
from sag_core.results.alignment import AlignmentResults
from sag_core.results.rubric import RubricResults
from sag_core.results.studies import StudyResults
from sag_core.rubric import get_matcher
from sag_core.settings import TrainSettings
from sag_core.store import datasets
from sag_core.store.handle import not_found
from sag_core.store.imports import list_imports
from sag_core.store.workspace import open_workspace
from sag_core.studies.registry import list_studies
from sag_core.studies.results import Responses
from sag_core.wording import plural


class Dataset(DatasetGraders):
    """A stored data set: answers, with their questions, rubrics and annotations.

    `sag.load`, `sag.fetch` and `sag.open_dataset` return one. Every call reads the store anew,
    so it sees what was changed in the dashboard meanwhile.

    Attributes:
        name: Its name in the dashboard and the commands.
        changes: What the call that returned it has stored, a sentence for each kind of change.
    """

    def __repr__(self) -> str:
        counts = datasets.count_answers(self.stored).values()
        answers = plural(sum(count.answers for count in counts), "answer")
        return f"<Dataset “{self.name}”: {answers} to {plural(len(counts), 'question')}>"

    def answers(self) -> pd.DataFrame:
        """Return the answers, in the columns that `sag.load` reads. Ids are text."""
        return text_frame(export_table(self.stored, "answers"))

    def questions(self) -> pd.DataFrame:
        """Return the questions, in the columns that `sag.load` reads."""
        return text_frame(export_table(self.stored, "questions"))

    def rubric(self) -> pd.DataFrame:
        """Return the keyphrases, in the columns that `sag.load` reads."""
        return text_frame(export_table(self.stored, "rubric"))

    def annotations(self) -> pd.DataFrame:
        """Return a row for each answer and annotator, with `spans` as `sag.load` reads them."""
        lines = export_text(self.stored, "annotations").split("\n")
        columns = ["question_id", "answer_id", "annotator", "spans", "score", "source"]
        return records_frame((json.loads(line) for line in lines if line), columns)

    def counts(self) -> pd.DataFrame:
        """Return how many of each question's answers are graded, are test answers and so on."""
        counts = datasets.count_answers(self.stored)
        return records_frame(
            {"question_id": name, **asdict(count)} for name, count in counts.items()
        )

    def imports(self) -> pd.DataFrame:
        """Return the imports, newest first, each with its time, its files and its changes."""
        rows = [
            [pd.Timestamp(past.created, unit="s", tz="UTC"), past.files, past.changes]
            for past in list_imports(self.stored)
        ]
        return pd.DataFrame(rows, columns=["created", "files", "changes"])

    def cues(
        self,
        *,
        question_id: Names = None,
        matcher: str | None = None,
        threshold: float | None = None,
        as_records: bool = False,
    ) -> Any:
        """Return a DataFrame with a row for each place where an answer matches the rubric.

        Args:
            question_id: Only this question, or these.
            matcher: semantic, levenshtein or regexp; by default, the rubric's.
            threshold: The least similarity; by default, the rubric's or the matcher's.
            as_records: Yield a JSON record for each answer instead, as `sag cues` prints.

        Example:
            >>> data.cues(matcher="levenshtein").groupby("item").size()
        """
        if threshold is not None and not 0 <= threshold <= 1:
            raise SagError(f"The threshold must be from 0 to 1, and is {threshold}.")
        records: Iterator[Any] = cue_records(self.stored, as_names(question_id), matcher, threshold)
        if as_records:
            return records
        return records_frame(
            (
                {"question_id": record["question_id"], "answer_id": record["answer_id"], **cue}
                for record in records
                for cue in record["cues"]
            ),
            ["question_id", "answer_id", "item", "keyphrase", "start", "end", "similarity"],
        )

    def compare(
        self, answer_id: Name, *, question_id: Name | None = None, matcher: str | None = None
    ) -> AnswerComparison:
        """Return one answer under the cues and each annotator. `Run.compare` adds a grader's.

        Args:
            answer_id: The answer's id.
            question_id: Needed only if several questions have an answer with that id.
            matcher: semantic, levenshtein or regexp; by default, the rubric's.

        Example:
            >>> data.compare("17")
        """
        return compare_answer(Explainer(self.stored, matcher=matcher), answer_id, question_id, None)

    def agreement(self, method: Names = None) -> Results:
        """Return the results on how well the annotators agree with each other.

        Args:
            method: `evidence`, `rubric` or both, to hold against the annotations too.

        Example:
            >>> data.agreement().table("annotators")
        """
        methods = chosen_methods(as_names(method), None) if method else []
        return Results(AlignmentResults(Alignment(Explainer(self.stored)), methods))

    def rubric_results(
        self,
        question_id: Name | None = None,
        *,
        matcher: str | None = None,
        threshold: float | None = None,
    ) -> Results:
        """Return how a rubric fares outside the test split.

        Args:
            question_id: May be left out where there is one question.
            matcher: semantic, levenshtein or regexp; by default, the rubric's.
            threshold: The similarity that earns points; by default, the rubric's or the matcher's.

        Example:
            >>> data.rubric_results().chart("thresholds")
        """
        stored = self.stored
        questions = datasets.load_questions(stored)
        question = questions[one_question(question_id, questions)]
        settings = TrainSettings(matcher=matcher, threshold=threshold)
        chosen = get_matcher(settings.matcher_for(question), question.language)
        threshold = settings.threshold_for(question) or chosen.credit_threshold
        answers = datasets.load_answers(stored, [question.question_id])
        if not (matches := match_answers(question, answers, chosen)):
            name = question.question_id
            raise SagError(f"Question {name} has no answers outside the test split.")
        return Results(RubricResults(stored, question, chosen, threshold, matches))

    def marking(self, question_id: Name | None = None, grader: str | Run | None = None) -> Marking:
        """Return a question as on the Grade page, with its queue, marks and forecast.

        Args:
            question_id: May be left out where there is one question.
            grader: A run, or its name, from whose scores the proposals start. The marks correct
                them. "reference" goes back to the model answer alone. The choice is stored, and
                by default the question keeps the grader that it has.

        Example:
            >>> data.marking("1").queue().head()
        """
        name = one_question(question_id, datasets.load_questions(self.stored))
        if grader is not None:
            choose_grader(self.stored, name, grader.name if isinstance(grader, Run) else grader)
        return Marking(lambda: self.stored, name)

    def final_scores(
        self,
        original: Source | None = None,
        *,
        columns: dict[str, str] | None = None,
        answer_columns: Names = None,
        encoding: str | None = None,
        as_text: bool = False,
    ) -> pd.DataFrame:
        """Return the Grade page's sheet: each answer's `final_score`, and who it was `scored_by`.

        A grader's score is only `predicted` until it is accepted, there or through `marking`.

        Args:
            original: What was loaded, to get its own rows back with names. By default the rows
                are the stored answers.
            columns: From our column names to the original's, as for `sag.load`.
            answer_columns: Each question's column, if each student has one row.
            encoding: As for `sag.load`.
            as_text: Keep scores as text, so that a file's cells stay exactly as they were.

        Example:
            >>> data.final_scores(frame)[["name", "final_score"]]
        """
        options = ReadOptions(columns or {}, as_names(answer_columns), encoding=encoding or "")
        sheet = partial(grade_sheet, self.stored, options=options)
        if original is None:
            return text_frame(sheet([]), as_text)
        return with_added_columns(original, sheet, as_text)

    def hand_back(
        self,
        *originals: Source,
        title: str | None = None,
        out_of: float | None = None,
        columns: dict[str, str] | None = None,
        answer_columns: Names = None,
        encoding: str | None = None,
        find_ideas: bool | None = None,
    ) -> HandBack:
        """Return the class's totals, feedback, printable pages, and files for Canvas and Moodle.

        Args:
            originals: What was loaded, for the students' names, which are not stored.
            title: On the pages, and the assignment's name in Canvas. It is stored.
            out_of: The maximum to which the gradebook files scale the totals. It is stored.
            columns: As for `sag.load`; by default, the columns that hold the stored answers.
            answer_columns: Each question's column, if each student has one row; likewise.
            encoding: As for `sag.load`.
            find_ideas: Whether models find the ideas that the feedback names. By default they
                do, but none is downloaded for a question whose scores are all a person's.

        Example:
            >>> data.hand_back("responses.csv", title="Water quiz").save("handed back")
        """
        stored = self.stored
        options = ReadOptions(columns or {}, as_names(answer_columns), encoding=encoding or "")
        uploads = uploads_of({f"answers {n}": original for n, original in enumerate(originals, 1)})
        files = [read_original(stored, uploads, options)] if uploads else []
        back = HandBack(stored, files, find_ideas)
        back.set_up(title=title, out_of=out_of)
        print_notes(*back.notes)
        return back

    def study(self, name: str | None = None) -> Results:
        """Return a study's results so far.

        Args:
            name: May be left out where there is one study.

        Example:
            >>> data.study("with highlights").table("table-3")
        """
        studies = {study.name: study for study in list_studies(self.stored)}
        if name is None and len(studies) != 1:
            raise SagError(f"Name a study. “{self.name}” has: {', '.join(studies) or 'none'}.")
        if name is not None and name not in studies:
            raise not_found("study", name, list(studies))
        return Results(StudyResults(Responses(studies[name or next(iter(studies))])))

    def delete(self) -> None:
        """Move it to the trash with its runs. `sag trash restore` brings it back."""
        datasets.delete_dataset(self.stored)


def open_dataset(name: str) -> Dataset:
    """Return the stored data set of this name.

    Example:
        >>> data = sag.open_dataset("class")
    """
    return Dataset(datasets.get_dataset(open_workspace(), name))
