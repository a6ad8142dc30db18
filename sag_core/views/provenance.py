"""What a figure came from, which its chart, its table and every download of it state."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import PurePath

from sag_core.analysis.held_out import HeldOut, load_held_out
from sag_core.analysis.run_changes import RunChanges, changes_since
from sag_core.options import COMMON_OPTIONS
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset
from sag_core.store.results.runs import Run
from sag_core.wording import plural, shortened

_MOST_NAMES = 8
_MOST_RECIPES = 3
_LONGEST_VALUE = 60


@dataclass(frozen=True)
class Provenance:
    """The run, answers, filters and revision behind a figure, and whether it is whole and current.

    `dataset_provenance` and `run_provenance` make one, and `noting` adds to it.
    """

    dataset: str
    revision: int
    """The data set's revision when the figure was computed."""
    recipes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """By the name of each run behind the figure, its grader and the options that it was given."""
    answers: str = ""
    """What the figure is computed on, such as "40 test answers"."""
    details: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Whatever else decides the figure, by its label, such as the gold marks or the matcher."""
    filters: str = ""
    partial: tuple[str, ...] = ()
    """A sentence on each thing that the figure lacks, such as the answers that got no score."""
    out_of_date: tuple[str, ...] = ()
    """A sentence on each change to the data that the figure does not reflect."""

    def noting(
        self, *, partial: Sequence[str] = (), out_of_date: Sequence[str] = ()
    ) -> "Provenance":
        """Return a copy with these sentences added. Empty and repeated ones are dropped."""
        return replace(
            self,
            partial=_distinct([*self.partial, *partial]),
            out_of_date=_distinct([*self.out_of_date, *out_of_date]),
        )

    def columns(self) -> dict[str, str]:
        """Return the parts that apply by their labels, which are a CSV file's last columns."""
        parts = {
            "Run": "; ".join(self.recipes),
            "Recipe": "; ".join(self.recipes.values()),
            "Data set": self.dataset,
            "Revision": str(self.revision),
            "Computed on": self.answers,
            **self.details,
            "Filters": self.filters,
            "Partial": " ".join(self.partial),
            "Out of date": " ".join(self.out_of_date),
        }
        return {label: text for label, text in parts.items() if text}

    def source(self) -> str:
        """Return the sentences that name the runs, the data and the details."""
        runs = " and ".join(f"“{name}” ({recipe})" for name, recipe in self.recipes.items())
        runs = runs and f"{'Run' if len(self.recipes) == 1 else 'Runs'} {runs}"
        if len(self.recipes) > _MOST_RECIPES:  # a figure on so many names them in its rows
            runs = plural(len(self.recipes), "run")
        data = f"“{self.dataset}”, revision {self.revision}"
        parts = [
            runs,
            f"On {self.answers} of {data}" if self.answers else f"Data set {data}",
            *(f"{label}: {text}" for label, text in self.details.items() if text),
        ]
        return " ".join(f"{part}." for part in parts if part)

    def warnings(self) -> list[str]:
        """Return a line on why the figure is partial and one on why it is out of date, if it is."""
        notes = {"Partial": self.partial, "Out of date": self.out_of_date}
        return [f"{label}: {' '.join(texts)}" for label, texts in notes.items() if texts]

    def lines(self) -> list[str]:
        """Return all of it as a few lines of text, the source first."""
        filters = [f"Filters: {self.filters}."] if self.filters else []
        return [self.source(), *filters, *self.warnings()]

    def as_json(self) -> dict[str, object]:
        """Return it as the commands print it. Empty lists mean whole, and current."""
        return {
            "runs": [{"run": name, "recipe": recipe} for name, recipe in self.recipes.items()],
            "dataset": self.dataset,
            "revision": self.revision,
            "answers": self.answers,
            **{label.lower().replace(" ", "_"): text for label, text in self.details.items()},
            "filters": self.filters,
            "partial": list(self.partial),
            "out_of_date": list(self.out_of_date),
        }


def _distinct(sentences: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, sentences)))


def named(noun: str, names: Collection[str], most: int | None = None) -> str:
    """Return the noun and up to `most` names, such as "questions 1, 2"; empty with no names."""
    if not names:
        return ""
    listed = list(names)[:most]
    rest = f" and {len(names) - len(listed):,} more" if len(listed) < len(names) else ""
    return f"{noun if len(names) == 1 else noun + 's'} {', '.join(listed)}{rest}"


def describe_recipe(settings: TrainSettings) -> str:
    """Return the grader with its model and the common options that are not at their defaults.

    A recipe's other options, such as an LLM's address, stay out of a figure that may be published.
    """
    defaults = {setting.name: setting.default for setting in fields(TrainSettings)}
    values = {name: getattr(settings, name) for name in COMMON_OPTIONS}
    given = {name: value for name, value in values.items() if value != defaults[name]}
    if model := settings.own_options.get("model"):
        given = {"model": model, **given}
    return ", ".join([settings.grader, *(describe_option(*option) for option in given.items())])


def describe_option(name: str, value: object) -> str:
    """Return an option and its value in a few words, such as "train size 50"."""
    label = name.replace("_", " ")
    if value is True:
        return label
    path = PurePath(text := f"{value:g}" if isinstance(value, float) else str(value))
    # A folder's place on this machine tells a reader nothing, and may hold a person's name.
    return f"{label} {shortened(path.name if path.is_absolute() else text, _LONGEST_VALUE)}"


def dataset_provenance(
    dataset: Dataset, answers: str = "", question_ids: Collection[str] = ()
) -> Provenance:
    """Return the provenance of a figure that is computed from the data set as it is now."""
    return Provenance(
        dataset.name, dataset.revision, answers=answers, filters=named("question", question_ids)
    )


def recipe_provenance(
    *runs: Run, answers: str = "", question_ids: Collection[str] = ()
) -> Provenance:
    """Return a provenance that names runs of one data set, and reads none of their answers."""
    recipes = {run.name: describe_recipe(run.record.settings) for run in runs}
    return replace(dataset_provenance(runs[0].dataset, answers, question_ids), recipes=recipes)


def run_provenance(
    run: Run, question_ids: Collection[str] = (), held_out: HeldOut | None = None
) -> Provenance:
    """Return the provenance of a figure on a run's test answers to these questions, or to all.

    It counts the answers that got no score, and says what has changed since the run was made.
    `held_out` are the figure's answers; by default, those that have a true score.
    """
    held_out = held_out or load_held_out(run, question_ids)
    graded, unscored = len(held_out.graded), len(held_out.unscored)
    is_training = held_out.graded and all(
        one.answer.split in ("train", "dev") for one in held_out.graded
    )
    noun = "held-out training answer" if is_training else "test answer"
    names = set(question_ids or run.record.questions) - set(held_out.left_out)
    changes = changes_since(run).within(names)
    provenance = recipe_provenance(run, answers=plural(graded, noun), question_ids=question_ids)
    no_score = f"The grader gave no score to {unscored:,} of {plural(graded + unscored, noun)}."
    return replace(provenance, details=describe_scope(run, held_out.left_out)).noting(
        partial=[no_score] if unscored else [], out_of_date=describe_changes(run, changes)
    )


def describe_scope(run: Run, training_questions: Collection[str]) -> dict[str, str]:
    """Return the details that say if the true scores are today's, and which questions stay out."""
    details = {"True scores": "today's"} if run.uses_current_scores else {}
    if names := named("question", training_questions, _MOST_NAMES):
        details["Left out"] = f"{names}, with only training answers"
    return details


def about_runs(sentences: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the sentences on each run under its name, after those that hold for every run."""
    first, *others = sentences.values()
    common = [sentence for sentence in first if all(sentence in other for other in others)]
    rest = {name: [s for s in found if s not in common] for name, found in sentences.items()}
    return [*common, *(f"“{name}”: {' '.join(found)}" for name, found in rest.items() if found)]


def circular_note(gold_title: str, method_titles: Sequence[str]) -> str:
    """Return the sentence on methods that are computed from the gold marks; empty with none."""
    names = ", ".join(method_titles)
    return names and f"Not scored, since computed from {gold_title}: {names}."


def changed_scores_note(count: int) -> str:
    """Return the sentence that counts the test answers whose true score has changed."""
    subject = (
        "The true score of 1 test answer has"
        if count == 1
        else (f"The true scores of {count:,} test answers have")
    )
    return f"{subject} changed since the run was made."


def describe_changes(run: Run, changes: RunChanges) -> list[str]:
    """Return a sentence for each of the changes that the run's figures do not reflect."""
    sentences = []
    if changes.scores and not run.uses_current_scores:
        sentences.append(changed_scores_note(len(changes.scores)))
    if changes.has_old_training_scores:
        sentences.append("The grader learned from scores that have been changed since.")
    if changes.added:
        sentences.append(f"The run lacks {plural(len(changes.added), 'newer graded answer')}.")
    if changes.questions:
        names = named("question", changes.questions, _MOST_NAMES)
        sentences.append(
            f"The text, rubric or scale of {names} has changed since the run was made."
        )
    return sentences
