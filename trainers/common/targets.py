"""What a neural grader is asked to output, and where it is asked to look."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sag_core.classroom.ticks import without_former_items
from sag_core.errors import SagError
from sag_core.graders.base import WHOLE_ANSWER
from sag_core.records import Answer, AnswerKey, Question, Scale
from sag_core.rubric import cue_rubric, get_matcher
from sag_core.settings import TrainSettings
from sag_core.text import passage_of
from sag_core.training.marks import by_answer, justifying_words, preferred_source
from sag_core.training.trainer import TrainingData
from trainers.thresholds import choose_matching, cues_in, recorded_threshold, supervision_threshold

_FEWEST_ITEM_SCORES = 5


@dataclass(frozen=True)
class AttentionTargets:
    """The words that attention is trained towards, and what to record about them."""

    words: Mapping[AnswerKey, Mapping[str, frozenset[int]]] = field(default_factory=dict)
    """By training answer and item, the words to attend to. An empty set is no supervision."""
    chosen: dict[str, int | float | str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def analytic_items(training_data: TrainingData) -> tuple[dict[str, Scale], bool]:
    """Return the scale of each analytic item, and whether the items add up to the total."""
    if len(training_data.questions) > 1:
        return {}, False
    [question] = training_data.questions.values()
    answers = [without_former_items(question, answer) for answer in training_data.answers]
    train = [without_former_items(question, answer) for answer in training_data.train]
    items = {
        item: Scale(tuple(sorted({a.item_scores[item] for a in answers if item in a.item_scores})))
        for item in sorted({item for answer in train for item in answer.item_scores})
        if sum(item in answer.item_scores for answer in train) >= _FEWEST_ITEM_SCORES
    }
    scale = question.scale
    complete = [answer for answer in answers if items.keys() <= answer.item_scores.keys()]
    adds_up = bool(items and complete and scale) and all(
        scale and scale.nearest(sum(answer.item_scores[item] for item in items)) == answer.score
        for answer in complete
    )
    return items, adds_up


def why_unsupervisable(settings: TrainSettings, question: Question) -> str | None:
    """Return why the question cannot give the supervision that is asked for, or None if it can."""
    if settings.supervision == "rubric" and not cue_rubric(question):
        return "it has no rubric and no reference answer to supervise attention with"
    return None


def attention_targets(
    settings: TrainSettings, training_data: TrainingData, outputs: Sequence[str]
) -> AttentionTargets:
    """Return the targets for `settings.supervision`: from highlights, from the rubric, or none."""
    if settings.supervision == "human":
        return _from_annotations(training_data, outputs)
    if settings.supervision == "rubric":
        return _from_rubric(settings, training_data, outputs)
    return AttentionTargets()


def _from_annotations(training_data: TrainingData, outputs: Sequence[str]) -> AttentionTargets:
    marks = by_answer(training_data.annotations)
    words = {
        answer.key: {
            item: justifying_words(
                passage_of(answer, training_data.questions[answer.question_id].language),
                marks[answer.key],
                item,
            )
            for item in outputs
        }
        for answer in training_data.train
        if answer.key in marks
    }
    if not (supervised := _supervised(words)):
        what = "highlights" if WHOLE_ANSWER in outputs else f"highlights for {', '.join(outputs)}"
        raise SagError(f"No training answer has {what}, so they cannot supervise attention.")
    is_model = preferred_source(training_data.annotations) == "model"
    notes = ("Attention was supervised by model-labelled highlights.",) if is_model else ()
    return AttentionTargets(words, {"supervised answers": supervised}, notes)


def _from_rubric(
    settings: TrainSettings, training_data: TrainingData, outputs: Sequence[str]
) -> AttentionTargets:
    matching = choose_matching(settings, training_data, supervision_threshold)
    rubrics = {name: cue_rubric(question) for name, question in training_data.questions.items()}

    def cued(answer: Answer) -> dict[str, frozenset[int]]:
        language = training_data.questions[answer.question_id].language
        passage = passage_of(answer, language)
        of_question = matching[answer.question_id]
        matcher = get_matcher(of_question.matcher, language)
        cues = cues_in(answer, language, matcher, rubrics[answer.question_id])
        return {
            item: frozenset(
                word
                for cue in cues
                if cue.similarity >= of_question.threshold and item in (WHOLE_ANSWER, cue.item)
                for word in passage.overlapping(cue.start, cue.end)
            )
            for item in outputs
        }

    words = {answer.key: cued(answer) for answer in training_data.train}
    known = {WHOLE_ANSWER, *(item for rubric in rubrics.values() for item in rubric.items)}
    notes = [
        f"The rubric has no item {item}, so its attention is unsupervised."
        for item in outputs
        if item not in known
    ]
    threshold = recorded_threshold(matching)
    if not _supervised(words):
        notes.append(f"No keyphrase matched a training answer at the threshold {threshold}.")
    chosen: dict[str, int | float | str] = {
        "threshold": threshold,
        "supervised answers": _supervised(words),
    }
    return AttentionTargets(words, chosen, tuple(notes))


def _supervised(words: Mapping[AnswerKey, Mapping[str, frozenset[int]]]) -> int:
    return sum(any(by_item.values()) for by_item in words.values())
