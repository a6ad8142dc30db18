"""Making an ordinary run from a file of outputs or from a Python function.

An attached model needs none of this: `plan_training` and `pipeline.train` serve it like a recipe.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import count

from sag_core.errors import InputError, SagError
from sag_core.formats.tables.predictions import OutputRow
from sag_core.graders.external.function import LIVE_FUNCTIONS, FunctionGrader
from sag_core.graders.external.output_runs import RunLabel, divide_rows
from sag_core.graders.external.outputs import NO_ROW, Outputs, Problem, StoredOutputs, match_rows
from sag_core.progress import SILENT, Progress
from sag_core.records import Answer, NoScore, Prediction
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset, load_answers, load_questions
from sag_core.store.disk.model_files import find_damage, write_checksums
from sag_core.store.results.runs import (
    Graded,
    ModelRecord,
    Run,
    RunRecord,
    Unscored,
    check_run_name,
    run_names,
    save_run,
    tested_answer,
    unused_run_name,
)
from sag_core.training.data_versions import data_versions
from sag_core.training.grading import load_stored_grader
from sag_core.training.pipeline import model_folders
from sag_core.training.plan import Plan, chosen_questions, plan_training
from sag_core.training.provenance import library_versions
from sag_core.training.staging import training_folder
from sag_core.wording import plural, shortened

FUNCTION = "attached-function"
MODEL = "attached-model"
PREDICTIONS = "attached-predictions"
"""The names that an attached run has in place of a recipe's."""
LABEL, REPEAT = "label", "repeat"
"""The options under which a run keeps the title and the repeat of its `RunLabel`."""
_NO_SCORE = "No row gives a score to an answer of these questions."
_ANSWERS_AT_ONCE = 256


@dataclass(frozen=True)
class Attachment:
    """A run of outputs before it is stored. `attach` stores it."""

    plan: Plan
    outputs: Outputs
    answers: Sequence[Answer]
    """Every answer to the plan's questions."""
    label: RunLabel
    """Which of a file's runs it is."""
    skipped: Sequence[str] = ()
    """A sentence on each grader of the same file that gets no run."""

    @cached_property
    def tested(self) -> list[Graded | Unscored]:
        """Each test answer with its result."""
        found = ((a, self.outputs.results.get(a.key, NO_ROW)) for a in self.plan.models[0].test)
        return [tested_answer(answer, result, 0, None) for answer, result in found]

    @property
    def proposed(self) -> list[Answer]:
        """The ungraded answers that get a score, for the Grade page."""
        return [
            answer
            for answer in self.answers
            if _needs_a_score(answer)
            and isinstance(self.outputs.results.get(answer.key), Prediction)
        ]

    def describe(self) -> str:
        """Return a sentence on how many answers get a score."""
        tested = self.tested
        scored = sum(isinstance(one, Graded) for one in tested)
        ungraded = sum(map(_needs_a_score, self.answers))
        more = f", and for {len(self.proposed):,} of {plural(ungraded, 'ungraded answer')}"
        return (
            f"There is a score for {scored:,} of {plural(len(tested), 'test answer')}"
            f"{more if ungraded else ''}."
        )


def plan_predictions(
    dataset: Dataset, rows: Sequence[OutputRow], source: str, question_ids: Sequence[str] = ()
) -> list[Attachment]:
    """Plan a run for each grader, condition and repeat of a file's rows. `source` names the file.

    Each run is over the questions that it has rows for. One that gives no score at all is left
    out with a note on the first run, unless that is so of all.
    """
    known, chosen = load_questions(dataset), chosen_questions(dataset, question_ids)
    wanted = [row for row in rows if row.question_id in chosen or row.question_id not in known]
    answers = load_answers(dataset, list(chosen))
    plan_of = cache(lambda names: plan_training(dataset, TrainSettings(PREDICTIONS, names)))

    def planned(label: RunLabel, rows: Sequence[OutputRow]) -> Attachment:
        outputs = match_rows(rows, chosen, answers)
        _require_a_score(outputs, _NO_SCORE)
        with_rows = {question_id for question_id, _ in outputs.results}
        names = tuple(n for n, question in chosen.items() if n in with_rows and question.scale)
        if left_out := [name for name in chosen if name not in with_rows]:
            outputs.notes.append(
                f"The run leaves out {plural(len(left_out), 'question')} with no row: "
                f"{shortened(', '.join(left_out), 100)}."
            )
        if problems := outputs.problems:
            outputs.notes.append(f"{plural(len(problems), 'row')} could not be used as given.")
        return _attachment(plan_of(names), outputs, answers, source, label)

    attachments, failures = [], dict[RunLabel, SagError]()
    for label, of_run in divide_rows(wanted).items():
        try:
            attachments.append(planned(label, of_run))
        except SagError as error:
            failures[label] = error
    if not attachments:
        raise next(iter(failures.values()), InputError([_NO_SCORE]))
    notes = [
        f"There is no run for “{label.run_name('')}”: {shortened(str(error), 200)}"
        for label, error in failures.items()
    ]
    return [replace(attachments[0], skipped=notes), *attachments[1:]]


def plan_function(
    dataset: Dataset,
    grader: FunctionGrader,
    question_ids: Sequence[str] = (),
    progress: Progress = SILENT,
) -> Attachment:
    """Plan the run of a function, which is called now on the test and the ungraded answers."""
    plan = plan_training(dataset, TrainSettings(FUNCTION, tuple(question_ids)))
    tested = {answer.key for answer in plan.models[0].test}
    outputs, answers = Outputs(), list[Answer]()
    for index, (name, question) in enumerate(plan.questions.items()):
        wanted = [a for a in load_answers(dataset, [name]) if a.key in tested or _needs_a_score(a)]
        for start in range(0, len(wanted), _ANSWERS_AT_ONCE):
            progress.nth(index, len(plan.questions)).step(
                start / len(wanted), "calling the function"
            )
            part = wanted[start : start + _ANSWERS_AT_ONCE]
            found = grader.predict(question, part)
            outputs.results.update(zip((answer.key for answer in part), found, strict=True))
        answers += wanted
    outputs.problems = [
        Problem(f"question {key[0]}, answer {key[1]}", *key, result.reason)
        for key, result in outputs.results.items()
        if isinstance(result, NoScore)
    ]
    _require_a_score(outputs, "The function gives no answer a score.")
    if rounded := sum(
        isinstance(result, Prediction) and result.score != result.value
        for result in outputs.results.values()
    ):
        outputs.notes.append(f"Rounded to the scale's nearest level: {plural(rounded, 'score')}.")
    return _attachment(plan, outputs, answers, grader.name, RunLabel())


def _needs_a_score(answer: Answer) -> bool:
    """Return whether the Grade page shows a proposal for it."""
    return answer.score is None or answer.is_reviewed


def _require_a_score(outputs: Outputs, message: str) -> None:
    if not any(isinstance(result, Prediction) for result in outputs.results.values()):
        raise InputError([message, *map(str, outputs.problems)])


def _attachment(
    plan: Plan, outputs: Outputs, answers: Sequence[Answer], source: str, label: RunLabel
) -> Attachment:
    """Return the attachment with its notes, and with a hash of the outputs among its settings."""
    answers = [answer for answer in answers if answer.question_id in plan.questions]
    ungraded = [(answer.key, answer.text) for answer in answers if _needs_a_score(answer)]
    content = repr((sorted(outputs.results.items()), ungraded))
    options = {"source": source, "outputs": hashlib.sha256(content.encode()).hexdigest()[:12]}
    options |= {key: part for key, part in ((LABEL, label.title), (REPEAT, label.repeat)) if part}
    plan = replace(plan, settings=replace(plan.settings, own_options=options))
    draft = Attachment(plan, outputs, answers, label)
    notes = (*plan.notes, *_notes_on_gaps(draft), *outputs.notes)
    return replace(draft, plan=replace(plan, notes=notes))


def _notes_on_gaps(attachment: Attachment) -> list[str]:
    """Return the notes on what the run's figures leave out. Raises SagError if that is all."""
    tested, results = attachment.tested, attachment.outputs.results
    scored = [one.prediction for one in tested if isinstance(one, Graded)]
    if not scored and not attachment.proposed:
        raise SagError(
            "Only training and dev answers have a score. A run needs those of the test answers, "
            f"such as answer {tested[0].answer.answer_id} of question "
            f"{tested[0].answer.question_id}."
        )
    notes = []
    causes = Counter(one.prediction == NO_ROW for one in tested if isinstance(one, Unscored))
    for missing, cause in ((causes[True], "no row"), (causes[False], "no usable score")):
        if missing:
            notes.append(f"The figures leave out {plural(missing, 'test answer')} with {cause}.")
    if 0 < (unsure := sum(prediction.confidence is None for prediction in scored)) < len(scored):
        notes.append(f"The figures on confidence leave out {plural(unsure, 'score')} with none.")
    tested_keys = {one.answer.key for one in tested}
    if unused := sum(
        answer.key in results and answer.key not in tested_keys and not _needs_a_score(answer)
        for answer in attachment.answers
    ):
        notes.append(f"No figure counts the rows of {plural(unused, 'training or dev answer')}.")
    return notes


def unused_prefix(attachments: Sequence[Attachment], kind: str, taken: Collection[str] = ()) -> str:
    """Return a name, or the start of several runs' names, that is free. `kind` says what it is."""
    dataset = attachments[0].plan.dataset
    if attachments[0].label == RunLabel() and len(attachments) == 1:
        return unused_run_name(dataset, kind, taken)
    names = {*run_names(dataset.workspace), *taken}
    prefixes = (f"{dataset.name[:20]}{'' if n == 1 else f' {n}'}" for n in count(1))
    return next(p for p in prefixes if names.isdisjoint(a.label.run_name(p) for a in attachments))


def attach_all(
    attachments: Sequence[Attachment], prefix: str, progress: Progress = SILENT
) -> list[Run]:
    """Store the runs, each named by the prefix and its label. None is stored if a name is taken."""
    workspace = attachments[0].plan.dataset.workspace
    names = [check_run_name(workspace, one.label.run_name(prefix)) for one in attachments]
    if len(set(names)) < len(names):
        raise SagError(f"Two runs would be named “{max(names, key=names.count)}”.")
    runs = []
    for index, (attachment, name) in enumerate(zip(attachments, names, strict=True)):
        progress.step(index / len(names), f"storing {name}")
        runs.append(attach(attachment, name))
    return runs


def attach(attachment: Attachment, name: str) -> Run:
    """Store the run."""
    plan = attachment.plan
    name = check_run_name(plan.dataset.workspace, name)
    stored = StoredOutputs.of(attachment.outputs, attachment.answers)
    seconds = attachment.outputs.seconds
    model = ModelRecord("", tuple(plan.questions), stored.abilities, 0, 0, {}, (), {}, (), seconds)
    record = RunRecord(
        plan.settings,
        dict(plan.questions),
        (model,),
        (),
        library_versions() | data_versions(plan),
        plan.notes,
        scores_new_text=False,
        is_function=plan.settings.grader == FUNCTION,
        proposes_for=tuple(dict.fromkeys(answer.question_id for answer in attachment.proposed)),
    )
    with training_folder(plan.dataset, name, plan.settings.own_options["outputs"]) as folder:
        (model_folder := model_folders(folder, 0).own).mkdir(exist_ok=True)
        stored.save(model_folder)
        write_checksums(folder)
        return save_run(plan.dataset, name, record, plan.trained_on, attachment.tested, folder)


def describe_attachments(attachments: Sequence[Attachment]) -> str:
    """Return a sentence on how many answers get a score, and for several runs on whose they are."""
    if len(attachments) == 1:
        return attachments[0].describe()
    graders = plural(len({one.label.title for one in attachments}), "grader")
    scored = [sum(isinstance(one, Graded) for one in a.tested) for a in attachments]
    tested = len({one.answer.key for a in attachments for one in a.tested})
    counts = " to ".join(f"{n:,}" for n in sorted({min(scored), max(scored)}))
    return (
        f"There are {len(attachments)} runs of {graders}. Each has a score for {counts} of "
        f"{plural(tested, 'test answer')}."
    )


def with_live_function(run: Run) -> Run:
    """Return the run, as one that scores new text if this process has its function."""
    if run.folder not in LIVE_FUNCTIONS:
        return run
    return replace(run, record=replace(run.record, scores_new_text=True))


def load_problems(run: Run) -> tuple[Problem, ...]:
    """Return the rows of an attached file that were not used as given. Any other run has none.

    Nor has one whose folder is damaged, since its stored figures must stay readable.
    """
    if run.record.settings.grader != PREDICTIONS or find_damage(run.folder, [0]):
        return ()
    grader = load_stored_grader(run, 0)
    return grader.problems if isinstance(grader, StoredOutputs) else ()
