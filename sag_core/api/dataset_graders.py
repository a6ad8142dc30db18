"""The calls of the data set object on graders: training, attaching and comparing them."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from sag_core.analysis.leaderboard import Averaging
from sag_core.api import attaching
from sag_core.api.arguments import Name, Names, as_names, check_count
from sag_core.api.frames import Source
from sag_core.api.messages import option_text, print_notes, progress_bar
from sag_core.api.results import Results
from sag_core.api.reuse import equal_run
from sag_core.api.run import Run
from sag_core.api.versus import versus
from sag_core.errors import SagError
from sag_core.graders.external.function import Function
from sag_core.results.curves import CurveResults
from sag_core.settings import CurveDesign
from sag_core.store import datasets
from sag_core.store.results.runs import Run as StoredRun
from sag_core.store.results.runs import check_run_name, list_runs, unused_run_name
from sag_core.training import pipeline
from sag_core.training.curve import paper_recipes, plan_curve, run_curve
from sag_core.training.plan import SHARED_ADVICE, Plan, plan_training
from sag_core.training.preview import first_prompt
from sag_core.training.recipe_options import approve_addresses, make_settings
from sag_core.training.retrying import retriable_answers
from sag_core.training.seeds import check_seed_count
from sag_core.wording import plural


class DatasetGraders:
    """The part of `Dataset` that finds the stored data set, and makes its runs."""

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

    def runs(self) -> dict[str, Run]:
        """Return its runs by name, newest first."""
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
                f"“{run.name}” is this very training, so it is used again.", *_retry_advice(run)
            )
            return Run(run)
        name = unused_run_name(stored, grader) if name is None else name
        name = check_run_name(stored.workspace, name)
        print_notes(*plan.notes, plan.describe())
        if plan.suggests_shared:
            print_notes(f"{SHARED_ADVICE} Use {option_text('shared')}.")
        with progress_bar() as progress:
            run = pipeline.train(plan, name, progress)
        print_notes(*run.record.notes[len(plan.notes) :], *_retry_advice(run))
        return Run(run)

    def attach(
        self,
        name: str | None = None,
        *,
        model: str | PathLike[str] | None = None,
        predictions: Source | Sequence[Source] | None = None,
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
                `question_id`, `confidence`, `rationale` and `quotes`. If it holds several
                graders, each gets a run as in `attach_graders`, and the first is returned.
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
        if model is None:
            attaching.refuse_model_options(options)
        stored = self.stored
        if function is not None:
            run = attaching.attach_function(stored, name, question_ids, function)
        elif predictions is not None:
            run, *_ = attaching.attach_predictions(
                stored, name, question_ids, predictions, columns or {}, {}
            )
        else:
            run = attaching.attach_model(stored, name, question_ids, {"model": model, **options})
        return Run(run)

    def attach_graders(
        self,
        name: str | None = None,
        *,
        predictions: Source | Sequence[Source],
        question_id: Names = None,
        columns: dict[str, str] | None = None,
        grader_columns: Names = None,
        where: Mapping[str, object] | None = None,
    ) -> dict[str, Run]:
        """Make a run for each grader in tables of outputs, and return the runs by name.

        The columns `grader`, `condition` and `repeat` tell the runs apart, which are named as in
        `NAME GRADER (CONDITION) #REPEAT`. A table may also have a column of scores `grader:NAME`
        for each grader, or `repeat:NAME` for each repeat.

        Args:
            name: What the runs' names start with; by default, the data set's name.
            predictions: A DataFrame or a file as `attach` takes it, or a list of them.
            question_id: Only this question, or these.
            columns: From our column names to those of `predictions`.
            grader_columns: Where each grader has a column of scores, their headers.
            where: Only the rows that have these values, by their columns' headers.

        Example:
            >>> data.attach_graders("llm", predictions=frame, columns={"grader": "judge"})
        """
        mapping = {f"grader:{header.strip()}": header for header in as_names(grader_columns)}
        runs = attaching.attach_predictions(
            self.stored,
            name,
            as_names(question_id),
            predictions,
            {**mapping, **(columns or {})},
            where or {},
        )
        return {run.name: Run(run) for run in runs}

    def versus(
        self,
        *runs: Run | Name | Iterable[Run | Name],
        by: Averaging = "pooled",
        matcher: str | None = None,
        current_scores: bool = False,
    ) -> Results:
        """Return which graders cannot be told from the best one, and which from a person.

        All are measured on the test answers that they have in common. The repeats of one grader
        count as one. If two runs are named, their detail is there too, as in `Run.versus`.

        Args:
            runs: Runs or their names, one by one or in a list; by default, all.
            by: Whether to rank and compare by the `pooled` QWK, or by the `mean` over questions.
            matcher: For two runs: semantic, levenshtein or regexp; by default, each run's.
            current_scores: Use today's true scores, and not those from when the runs were made.

        Example:
            >>> data.versus().table("graders")
        """
        listed = [run for one in runs for run in ([one] if isinstance(one, Run | Name) else one)]
        if runs and not listed:
            raise SagError("The list of runs is empty. Leave it out to compare all.")
        names = [run.name if isinstance(run, Run) else str(run) for run in listed]
        known = list_runs(self.stored)
        return versus(names, known, by=by, matcher=matcher, current_scores=current_scores)

    def prompt(self, grader: str = "llm", **options: Any) -> str:
        """Return all the text that `train` with these options would send for its first test answer.

        Example:
            >>> print(data.prompt(endpoint="http://localhost:11434/v1", model="llama3.2"))
        """
        return first_prompt(self._plan(grader, options))

    def _plan(self, grader: str, options: dict[str, Any]) -> Plan:
        chosen = [options.pop(key, None) for key in ("question", "question_id", "question_ids")]
        question_ids = as_names(name for given in chosen for name in as_names(given))
        return plan_training(self.stored, make_settings(grader, question_ids, **options))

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
        given = {name: value for name, value in options.items() if value is not None}
        design = CurveDesign(recipes, counts, question_ids=question_ids, **given)
        plan = plan_curve(stored, design)
        print_notes(plan.describe())
        with progress_bar() as progress:
            return Results(CurveResults(run_curve(plan, progress, processes=processes)))


def _retry_advice(run: StoredRun) -> list[str]:
    """Return a sentence on how to retry the run's failed calls; none if it has none."""
    if not (count := len(retriable_answers(run))):
        return []
    return [
        f"To ask again for the {plural(count, 'test answer')} without a score, use "
        f"`sag retry {shlex.quote(run.name)}`, or `run.retry()` in Python."
    ]
