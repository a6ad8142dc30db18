"""A participant's way through a study. Their page is given a `Screen`, and nothing else."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import sqlalchemy as sa

from sag_core.errors import ConflictError, DiskError, QuotaError, SagError, disk_errors
from sag_core.records import Annotation, Question, Span
from sag_core.store.editing.highlighting import write_annotation
from sag_core.studies.registry import (
    Participant,
    Response,
    find_participant,
    load_responses,
    select_responses,
    write_response,
)
from sag_core.studies.steps import QUESTIONNAIRES, RATINGS, Step, StepKind, steps_of
from sag_core.text import Passage, passage_of


@dataclass(frozen=True)
class Screen:
    """What a participant's page shows at one step.

    It has no place for a graded answer's true score or id, so neither can reach a browser.
    """

    number: int
    kind: StepKind
    share_done: float
    answers_done: int
    answers: int
    is_practice: bool
    consent: str
    question: Question | None
    exemplars: Sequence[tuple[float | None, str]]
    passage: Passage | None
    highlights: Sequence[Span]
    """Empty for the control group."""
    spans: tuple[Span, ...]
    """The participant's own, so far."""
    score: float | None
    """The participant's own, from the step before."""


def current_step(responses: dict[int, Response]) -> int:
    """Return the number of the first unfinished step, counted from 0."""
    return sum(response.finished is not None for response in responses.values())


def steps_for(participant: Participant) -> list[Step]:
    """Return the screens that this participant goes through, in order."""
    return steps_of(participant.study.protocol, participant.seat)


@contextmanager
def _recording(participant: Participant) -> Iterator[sa.Connection]:
    """Open a transaction for a participant's records. Its errors are in the study's language."""
    dataset = participant.study.dataset
    try:
        with disk_errors(), dataset.changing() as connection:
            yield connection
    except (DiskError, QuotaError) as error:
        raise type(error)(participant.text("errors.not_saved", cause=error)) from error
    except SagError as error:
        # The store's own message for a deleted data set would also give its name away.
        if not find_participant(dataset.workspace.home, participant.token or ""):
            raise SagError(participant.text("errors.link")) from error
        raise


def open_screen(participant: Participant, already_open: int | None = None) -> Screen | None:
    """Return the first unfinished step, with its clock running; None when the study is done.

    `already_open` is the step that this browser session has been showing, if any.
    """
    protocol, steps = participant.study.protocol, steps_for(participant)
    responses = load_responses(participant)
    if (number := current_step(responses)) == len(steps):
        return None
    step, response = steps[number], responses.get(number)
    # Nothing is recorded about someone who has not consented.
    if step.kind != "consent" and (not response or number != already_open):
        with _recording(participant) as connection:
            if current_step(now := select_responses(connection, participant)) == number:
                earlier = now.get(number)
                response = replace(
                    earlier or Response(0), shown=time.time(), was_interrupted=bool(earlier)
                )
                write_response(connection, participant, number, response)
    question = protocol.questions.get(step.question_id)
    is_highlighted = participant.seat.group == "highlighted"
    last_of_answer = "annotate" if protocol.design.kind == "annotation" else "score"
    return Screen(
        number=number,
        kind=step.kind,
        share_done=number / len(steps),
        answers_done=sum(s.kind == last_of_answer and not s.is_practice for s in steps[:number]),
        answers=len(participant.seat.items),
        is_practice=step.is_practice,
        consent=protocol.design.consent,
        question=question,
        exemplars=[
            (a.score, a.text) for a in protocol.exemplars if a.question_id == step.question_id
        ],
        passage=passage_of(step.item.answer, question.language) if step.item and question else None,
        highlights=step.item.highlights if step.item and is_highlighted else (),
        spans=response.spans if response else (),
        score=responses[number - 1].score if step.kind == "annotate" else None,
    )


def save_spans(
    participant: Participant, number: int, spans: Sequence[Span], seen: Sequence[Span] = ()
) -> None:
    """Keep the marks so far, without finishing the step.

    Raises `ConflictError` if the step is finished, or has other marks than `seen`.
    """
    with _recording(participant) as connection:
        response = select_responses(connection, participant).get(number)
        if not response:
            raise SagError(participant.text("errors.link"))
        if response.spans == tuple(spans):
            return
        if response.finished is not None:
            raise ConflictError(participant.text("errors.step_conflict"))
        if response.spans != tuple(seen):
            raise ConflictError(participant.text("errors.marks_conflict"))
        write_response(connection, participant, number, replace(response, spans=tuple(spans)))


def finish_step(
    participant: Participant,
    number: int,
    *,
    score: float | None = None,
    ratings: Sequence[int | None] = (),
    spans: Sequence[Span] | None = None,
) -> None:
    """Finish the current step. `spans` are the saved marks as the participant sees them.

    Finishing a step again in the same way changes nothing. Raises `ConflictError` if another tab
    has finished it in another way, or has changed its marks.
    """
    steps, dataset = steps_for(participant), participant.study.dataset
    with _recording(participant) as connection:
        responses = select_responses(connection, participant)
        if number > current_step(responses) or number == len(steps):
            return
        step, now = steps[number], time.time()
        response = responses.get(number) or Response(now)
        given = tuple(rating for rating in ratings if rating)
        has_same_marks = spans is None or tuple(spans) == response.spans
        if response.finished is not None:
            if has_same_marks and (response.score, response.ratings) == (score, given):
                return
            raise ConflictError(participant.text("errors.step_conflict"))
        if not has_same_marks:
            raise ConflictError(participant.text("errors.marks_conflict"))
        _check_response(participant, step, score, ratings)
        response = replace(response, finished=now, score=score, ratings=given)
        write_response(connection, participant, number, response)
        if step.kind == "annotate" and step.item and not step.is_practice:
            own_score = responses[number - 1].score
            annotation = Annotation(
                *step.item.answer.key, participant.annotator, response.spans, own_score
            )
            write_annotation(connection, dataset, annotation)


def _check_response(
    participant: Participant, step: Step, score: float | None, ratings: Sequence[int | None]
) -> None:
    if step.kind == "score":
        scale = participant.study.protocol.questions[step.question_id].scale
        if not scale or score not in scale.levels:
            raise SagError(participant.text("errors.no_score"))
    if len(ratings) != len(QUESTIONNAIRES.get(step.kind, ())) or not set(ratings) <= set(RATINGS):
        raise SagError(participant.text("errors.no_rating"))
