"""The data set object."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from os import PathLike
from typing import Any

import pandas as pd

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.coverage import match_answers
from sag_core.analysis.json_output import Record, cue_records
from sag_core.api import attaching, dataset_results
from sag_core.api.arguments import Name, Names, as_names, check_count, one_question
from sag_core.api.comparison import AnswerComparison, compare_answer
from sag_core.api.frames import Source, records_frame, text_frame, uploads_of, with_added_columns
from sag_core.api.hand_back import HandBack
from sag_core.api.marking import Marking
from sag_core.api.messages import option_text, print_notes, progress_bar
from sag_core.api.results import Results
from sag_core.api.retrying import retry_advice
from sag_core.api.reuse import equal_run
from sag_core.api.run import Run
from sag_core.classroom.hand_back.originals import read_original
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.formats import ReadOptions, Upload
from sag_core.formats.files.writing import Table
from sag_core.formats.tables.answers import answers_table
from sag_core.formats.tables.questions import questions_table
from sag_core.formats.tables.rubric import rubric_table
from sag_core.graders.external.function import Function
from sag_core.results.alignment import AlignmentResults
from sag_core.results.curves import CurveResults
from sag_core.results.rubric import RubricResults
from sag_core.results.studies import StudyResults
from sag_core.rubric import get_matcher
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store import datasets
from sag_core.store.exports import export_text
from sag_core.store.handle import not_found
from sag_core.store.imports import list_imports
from sag_core.store.results.runs import check_run_name, list_runs, unused_run_name
from sag_core.studies.registry import list_studies
from sag_core.studies.results import Results as Responses
from sag_core.training import pipeline
from sag_core.training.curve import paper_recipes, plan_curve, run_curve
from sag_core.training.plan import SHARED_ADVICE, Plan, plan_training
from sag_core.training.preview import first_prompt
from sag_core.training.recipe_options import approve_addresses, make_settings
from sag_core.training.seeds import check_seed_count
from sag_core.wording import plural


class Dataset:
    """A stored data set: answers, with their questions, rubrics and annotations.

    `sag.load`, `sag.fetch` and `sag.open_dataset` return one. Every call reads the store anew,
    so it sees what was changed in the dashboard meanwhile.

    Attributes:
        name: Its name in the dashboard and the commands.
        changes: What the call that returned it has stored, a sentence for each kind of change.
    """

    def __init__(self, stored: datasets.Dataset, changes: Sequence[str] = ()) -> None:
        self._workspace, self._id = stored.workspace, stored.id
        self.name, self.changes = stored.name, list(changes)

    @property
    def stored(self) -> datasets.Dataset:
        """The store's current handle of it, which the rest of `sag_core` takes."""
        for dataset in datasets.list_datasets(self._workspace):
            if dataset.id == self._id:
                return dataset
        raise SagError(f"The data set “{self.name}” has been deleted.")

    def __repr__(self) -> str:
        counts = datasets.count_answers(self.stored).values()
        answers = plural(sum(count.answers for count in counts), "answer")
        return f"<Dataset “{self.name}”: {answers} to {plural(len(counts), 'question')}>"

    def answers(self) -> pd.DataFrame:
        """A row an answer, in the columns that `sag.load` reads. Ids are text."""
        return text_frame(answers_table(datasets.load_answers(self.stored)))

    def questions(self) -> pd.DataFrame:
        """A row a question, in the columns that `sag.load` reads."""
        return text_frame(questions_table(list(datasets.load_questions(self.stored).values())))

    def rubric(self) -> pd.DataFrame:
        """A row a keyphrase, in the columns that `sag.load` reads."""
        return text_frame(rubric_table(list(datasets.load_questions(self.stored).values())))

    def annotations(self) -> pd.DataFrame:
        """A row for each answer and annotator, with a list of `spans`, as `sag.load` reads it."""
        lines = export_text(self.stored, "annotations").split("\n")
        columns = ["question_id", "answer_id", "annotator", "spans", "score", "source"]
        return records_frame((json.loads(line) for line in lines if line), columns)

    def counts(self) -> pd.DataFrame:
        """A row a question: how many of its answers are graded, in the test split and so on."""
        counts = datasets.count_answers(self.stored)
        return records_frame(
            {"question_id": name, **asdict(count)} for name, count in counts.items()
        )

    def imports(self) -> pd.DataFrame:
        """A row an import, newest first: when it was, its files and its changes."""
        rows = [
            [pd.Timestamp(past.created, unit="s", tz="UTC"), past.files, past.changes]
            for past in list_imports(self.stored)
        ]
        return pd.DataFrame(rows, columns=["created", "files", "changes"])

    def runs(self) -> dict[str, Run]:
        """Its runs by name, newest first."""
        return {run.name: Run(run) for run in list_runs(self.stored)}

    def train(
        self,
        grader: str = "bert",
        *,
        name: str | None = None,
        reuse: bool = True,
        seeds: int = 1,
        **options: Any,
    ) -> Run:
        """Train a grader, wait for it, and return the run.

        The same call on the same data returns the stored run. A changed call makes a new run, or
        raises an error if its name is taken: no run is ever overwritten.

        Args:
            grader: quick, ensemble, bert, bilstm, rubric-ridge, span-rule, regexp-rule, llm, or
                a plug-in's name.
            name: The run's name; by default, one is made up.
            reuse: False trains anew even if an equal run is stored.
            seeds: Train this many runs that differ only in their seed, and return the first.
                `Run.stability` compares them. Stored ones are not trained again.
            options: Those of `sag train`, with `_` for `-`, such as `question`, `encoder`,
                `shared`, `supervision`, `train_size`, `epochs` and `seed`, or a plug-in's own.

        Example:
            >>> run = data.train("bert", question=["q1", "q2"], shared=True, name="both")
        """
        check_seed_count(seeds)
        if seeds > 1:
            first = self.train(grader, name=name, **options)
            print_notes(str(first.stability(seeds).as_json()["verdict"]))
            return first
        stored = self.stored
        plan = self._plan(grader, options)
        approve_addresses(stored.workspace, plan.settings)
        if reuse and (run := equal_run(plan, name)):
            print_notes(
                f"“{run.name}” is this very training, so it is used again.", *retry_advice(run)
            )
            return Run(run)
        name = unused_run_name(stored, grader) if name is None else name
        name = check_run_name(stored.workspace, name)
        print_notes(*plan.notes, plan.describe())
        if plan.suggests_shared:
            print_notes(f"{SHARED_ADVICE} Use {option_text('shared')}.")
        with progress_bar() as progress:
            run = pipeline.train(plan, name, progress)
        print_notes(*run.record.notes[len(plan.notes) :], *retry_advice(run))
        return Run(run)

    def attach(
        self,
        name: str | None = None,
        *,
        model: str | PathLike[str] | None = None,
        predictions: Source | None = None,
        function: Function | None = None,
        question_id: Names = None,
        columns: dict[str, str] | None = None,
        **options: Any,
    ) -> Run:
        """Make a run from a grader that was made elsewhere: a model, its outputs or a function.

        Its test answers are the `test` rows, or else all graded answers. The same call with the
        same scores returns the stored run, and no run is ever overwritten.

        Args:
            name: The run's name; by default, one is made up.
            model: A Hugging Face classifier, regressor, CrossEncoder, language model or PEFT
                adapter, as a folder or a name.
            predictions: A DataFrame or a file with `answer_id` and `predicted`, and optionally
                `question_id`, `confidence`, `rationale` and `quotes`.
            function: Takes a list of texts and returns a score for each. It can be called, as
                `occlusion` and `lime` do, for as long as this process lives.
            question_id: Only this question, or these.
            columns: From our column names to those of `predictions`.
            options: For a classifier or regressor: `reads`, `labels`, `output_range` and
                `sigmoid`. For a language model: `prompt`. For an adapter: `base`. For any model:
                `max_length`.

        Example:
            >>> theirs = data.attach("theirs", predictions=frame, columns={"predicted": "gpt"})
        """
        if sum(given is not None for given in (model, predictions, function)) != 1:
            raise SagError("Give one of model=, predictions= and function=.")
        question_ids = as_names(question_id) or as_names(options.pop("question", None))
        if columns and predictions is None:
            raise SagError("Columns are mapped only for predictions.")
        if model is None and (
            given := [key for key, value in options.items() if value is not None]
        ):
            raise SagError(f"“{given[0].replace('_', ' ')}” is no setting of outputs or functions.")
        stored = self.stored
        if function is not None:
            run = attaching.attach_function(stored, name, question_ids, function)
        elif predictions is not None:
            run = attaching.attach_predictions(
                stored, name, question_ids, predictions, columns or {}
            )
        else:
            run = attaching.attach_model(stored, name, question_ids, {"model": model, **options})
        return Run(run)

    def prompt(self, grader: str = "llm", **options: Any) -> str:
        """All the text that `train` with these options would send for its first test answer.

        Example:
            >>> print(data.prompt(endpoint="http://localhost:11434/v1", model="llama3.2"))
        """
        return first_prompt(self._plan(grader, options))

    def _plan(self, grader: str, options: dict[str, Any]) -> Plan:
        chosen = [options.pop(key, None) for key in ("question", "question_id", "question_ids")]
        question_ids = as_names(name for given in chosen for name in as_names(given))
        return plan_training(self.stored, make_settings(grader, question_ids, **options))

    def cues(
        self,
        *,
        question_id: Names = None,
        matcher: str | None = None,
        threshold: float | None = None,
    ) -> pd.DataFrame:
        """A row for each place where an answer matches the rubric.

        Args:
            question_id: Only this question, or these.
            matcher: semantic, levenshtein or regexp; by default, the rubric's.
            threshold: The least similarity; by default, the rubric's or the matcher's.

        Example:
            >>> data.cues(matcher="levenshtein").groupby("item").size()
        """
        records: Iterator[Any] = self.cue_records(question_id, matcher, threshold)
        return records_frame(
            (
                {"question_id": record["question_id"], "answer_id": record["answer_id"], **cue}
                for record in records
                for cue in record["cues"]
            ),
            ["question_id", "answer_id", "item", "keyphrase", "start", "end", "similarity"],
        )

    def cue_records(
        self, question_id: Names = None, matcher: str | None = None, threshold: float | None = None
    ) -> Iterator[Record]:
        """`cues` as the command prints them: a JSON record an answer."""
        if threshold is not None and not 0 <= threshold <= 1:
            raise SagError(f"The threshold must be from 0 to 1, and is {threshold}.")
        return cue_records(self.stored, as_names(question_id), matcher, threshold)

    def compare(
        self, answer_id: Name, *, question_id: Name | None = None, matcher: str | None = None
    ) -> AnswerComparison:
        """One answer under the rubric's cues and each annotator. `Run.compare` adds a grader's.

        Args:
            answer_id: The answer's id.
            question_id: Needed only if several questions have an answer with that id.
            matcher: semantic, levenshtein or regexp; by default, the rubric's.

        Example:
            >>> data.compare("17")
        """
        return compare_answer(Explainer(self.stored, matcher=matcher), answer_id, question_id, None)

    def agreement(self) -> Results:
        """How well the annotators agree with each other: `annotators`, `methods` and `table-1`.

        Example:
            >>> data.agreement().table("annotators")
        """
        return Results(AlignmentResults(Alignment(Explainer(self.stored)), ()))

    def rubric_results(
        self,
        question_id: Name | None = None,
        *,
        matcher: str | None = None,
        threshold: float | None = None,
    ) -> Results:
        """How a rubric fares outside the test split.

        The names are `rule`, `coverage`, `thresholds`, `matches` and `suggestions`.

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

    def curve(
        self,
        graders: Names = None,
        *,
        sizes: Sequence[int] | None = None,
        question_id: Names = None,
        processes: int = 1,
        **options: Any,
    ) -> Results:
        """Run a learning curve, or resume one. Finished models are never trained again.

        The names are `qwk`, `item-qwk`, `justification` and `questions`.

        Args:
            graders: Each a grader or `grader:supervision`; by default, those of Wang et al.
            sizes: Graded answers a question, dev included; by default 50, 100 and 200.
            question_id: Only this question, or these.
            processes: Models to train at once, on one core each.
            options: `seeds`, `dev_size`, `preset`, `encoder`, `word_vectors`, `epochs` and
                `matcher`, as for `sag curve`.

        Example:
            >>> data.curve(["quick", "rubric-ridge"], sizes=[25, 50], seeds=3).chart("qwk")
        """
        check_count("processes", processes, 1)
        stored, question_ids = self.stored, as_names(question_id)
        recipes = as_names(graders) or tuple(paper_recipes(stored, question_ids))
        counts = CurveDesign.sizes if sizes is None else tuple(map(int, sizes))
        design = CurveDesign(recipes, counts, question_ids=question_ids, **options)
        plan = plan_curve(stored, design)
        print_notes(plan.describe())
        with progress_bar() as progress:
            return Results(CurveResults(run_curve(plan, progress, processes=processes)))

    def marking(self, question_id: Name | None = None) -> Marking:
        """A question as on the Grade page: its queue, marks, forecast, and accepting proposals.

        Args:
            question_id: May be left out where there is one question.

        Example:
            >>> data.marking("1").queue().head()
        """
        return Marking(
            lambda: self.stored, one_question(question_id, datasets.load_questions(self.stored))
        )

    def final_scores(
        self,
        original: Source | None = None,
        *,
        columns: dict[str, str] | None = None,
        answer_columns: Names = None,
        encoding: str | None = None,
    ) -> pd.DataFrame:
        """The Grade page's sheet: each answer's `final_score`, and who it was `scored_by`.

        A grader's score is only `predicted` until it is accepted, there or through `marking`.

        Args:
            original: What was loaded, to get its own rows back with names. By default the rows
                are the stored answers.
            columns: From our column names to the original's, as for `sag.load`.
            answer_columns: With one row a student: each question's column.
            encoding: As for `sag.load`.

        Example:
            >>> data.final_scores(frame)[["name", "final_score"]]
        """
        options = ReadOptions(columns or {}, as_names(answer_columns), encoding=encoding or "")
        if original is None:
            return text_frame(self.final_sheet([], options))
        return with_added_columns(original, lambda uploads: self.final_sheet(uploads, options))

    def final_sheet(self, uploads: Sequence[Upload], options: ReadOptions) -> Table:
        """`final_scores` as the command prints it: every cell is text."""
        return dataset_results.grade_sheet(self.stored, uploads, options)

    def hand_back(
        self,
        *originals: Source,
        title: str | None = None,
        out_of: float | None = None,
        columns: dict[str, str] | None = None,
        answer_columns: Names = None,
        encoding: str | None = None,
    ) -> HandBack:
        """The class's totals, feedback, printable pages, and files for Canvas and Moodle.

        Args:
            originals: What was loaded, for the students' names, which are not stored.
            title: On the pages, and the assignment's name in Canvas. It is stored.
            out_of: The maximum to which the gradebook files scale the totals. It is stored.
            columns: As for `sag.load`; by default, the columns that hold the stored answers.
            answer_columns: With one row a student: each question's column; likewise.
            encoding: As for `sag.load`.

        Example:
            >>> data.hand_back("responses.csv", title="Water quiz").save("handed back")
        """
        stored = self.stored
        options = ReadOptions(columns or {}, as_names(answer_columns), encoding=encoding or "")
        uploads = uploads_of({f"answers {n}": original for n, original in enumerate(originals, 1)})
        back = HandBack(stored, [read_original(stored, uploads, options)] if uploads else [])
        back.set_up(title=title, out_of=out_of)
        print_notes(*back.notes)
        return back

    def study(self, name: str | None = None) -> Results:
        """A study's results so far.

        The names are `participants`, `records`, `questionnaire`, and either `grading` or
        `table-3`, `accuracy` and `time`.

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
