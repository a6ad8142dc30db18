"""Grading from model answers. It starts from what it learnt on other questions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sag_core.graders import Grader, ModelFolders
from sag_core.graders.neural.pretrained import encoder_folder
from sag_core.graders.reference import (
    Mark,
    Reading,
    ideas_of,
    language_note,
    read_answers,
    short_rubric_note,
    why_ungradable,
)
from sag_core.graders.reference.grader import (
    MODEL_FILE,
    MOST_MARKS,
    MarkedQuestion,
    ReferenceGrader,
    ReferenceModel,
)
from sag_core.graders.reference.models import models_for
from sag_core.graders.reference.prior import fitted_prior
from sag_core.progress import Progress
from sag_core.records import Annotation, Answer, Question
from sag_core.settings import TrainSettings
from sag_core.store.database.codec import write_record
from sag_core.store.disk.cache import cache_folder
from sag_core.training.provenance import revision
from sag_core.training.trainer import Cost, Fit, Trainer, TrainingData

_SECONDS_TO_START = 8
_SECONDS_AN_ANSWER = {"English": 0.04, "other": 0.12}
_BYTES_AN_ANSWER = 8000


class ReferenceTrainer(Trainer):
    """Grades from model answers, a rubric or criteria with no marks, and learns from each."""

    needs_scores = False
    predicts_ungraded = True
    grades_any_question = True

    def complete(self, settings: TrainSettings, questions: Sequence[Question]) -> TrainSettings:
        # One model for all questions, because each one's marks show how lenient the teacher is.
        return replace(settings, shared=True)

    def why_ungradable(self, settings: TrainSettings, question: Question) -> str | None:
        return why_ungradable(question)

    def reads_question(self, settings: TrainSettings) -> bool:
        return True

    def cost(self, settings: TrainSettings, per_model: Sequence[TrainingData]) -> Cost:
        marked = [answer for data in per_model for answer in data.answers]
        languages = {name: q.language for data in per_model for name, q in data.questions.items()}
        seconds = sum(
            _SECONDS_AN_ANSWER["English" if languages[name] == "en" else "other"]
            for name, _ in {answer.key for answer in marked}
        )
        return Cost(_SECONDS_TO_START + seconds, _BYTES_AN_ANSWER * len(marked))

    def fit(
        self,
        settings: TrainSettings,
        training_data: TrainingData,
        folders: ModelFolders,
        progress: Progress,
    ) -> Fit:
        learnt, notes = {}, []
        for done, (name, question) in enumerate(training_data.questions.items()):
            # Dev answers are learnt from too, and so come out of `train_size`.
            marked = [a for a in training_data.answers if a.question_id == name]
            marked = marked[: settings.train_size]
            if len(marked) > MOST_MARKS:
                notes.append(f"A question learns from at most {MOST_MARKS:,} marks.")
            part = progress.nth(done, len(training_data.questions))
            learnt[name] = _learn(
                question, marked[:MOST_MARKS], training_data.annotations, _cache(folders), part
            )
            notes += [language_note(question), *_item_notes(question, marked)]
        write_record(folders.own / MODEL_FILE, ReferenceModel(fitted_prior(), learnt))
        names = {
            n for model in learnt.values() for n in (model.models.encoder, model.models.entailment)
        }
        used = (f"{n} at {revision(encoder_folder(n))}" for n in sorted(filter(None, names)))
        return Fit({"pretrained models": ", ".join(used)}, tuple(filter(None, notes)))

    def load(self, folders: ModelFolders) -> Grader:
        cache = _cache(folders)
        return ReferenceGrader(ReferenceModel.read(folders.own / MODEL_FILE, cache), cache)

    def pool(self, folds: Iterable[Grader]) -> Grader:
        first, *others = (fold for fold in folds if isinstance(fold, ReferenceGrader))
        return ReferenceGrader(first.model.with_marks_of([o.model for o in others]), first.cache)


def _learn(
    question: Question,
    marked: Sequence[Answer],
    annotations: Sequence[Annotation],
    cache: Path | None,
    progress: Progress,
) -> MarkedQuestion:
    readings = read_answers(question, [answer.text for answer in marked], cache, progress)
    by_answer = defaultdict(list)
    for annotation in annotations:
        by_answer[annotation.answer_key].append(annotation)
    marks: dict[str, tuple[Reading, Mark | float]] = {
        answer.answer_id: (reading, Mark.of(answer, by_answer[answer.key]))
        for answer, reading in zip(marked, readings, strict=True)
    }
    return MarkedQuestion.of(question, models_for(question), marks, fitted_prior())


def _item_notes(question: Question, marked: Sequence[Answer]) -> Iterator[str]:
    """Yield a sentence for each way in which the rubric does not fit the scores."""
    name, ideas = question.question_id, ideas_of(question)
    scored = {item for answer in marked for item in answer.item_scores}
    if unknown := sorted(scored - {idea.item for idea in ideas}):
        yield (
            f"Question {name} has scores for items that its rubric lacks, such as “{unknown[0]}”. "
            "Nothing is learnt from those."
        )
    yield short_rubric_note(question)


def _cache(folders: ModelFolders) -> Path | None:
    return cache_folder(folders.dataset.workspace, folders.dataset.id) if folders.dataset else None


TRAINER = ReferenceTrainer()
