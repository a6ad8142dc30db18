"""What a study found: Table 3 of Zeng et al., the questionnaires and the raw records."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from sag_core.formats.files.writing import Table
from sag_core.metrics.agreement import qwk_along_rows
from sag_core.metrics.estimate import Estimate, Floats, clustered_mean
from sag_core.metrics.permutation import GroupContrast, Statistic, contrast_groups, group_estimate
from sag_core.metrics.significance import paired_t_test
from sag_core.studies.flow import steps_for
from sag_core.studies.protocol import Group
from sag_core.studies.registry import (
    Participant,
    Response,
    Study,
    list_participants,
    load_responses,
)
from sag_core.studies.steps import QUESTIONNAIRES, Step
from sag_core.wording import number

_GIVEN, _FIRST, _SECOND, _SECONDS, _SCALE = range(5)  # the columns of an array of gradings


@dataclass(frozen=True)
class Record:
    """One finished step of one participant."""

    participant: Participant
    step: Step
    response: Response

    @property
    def is_grading(self) -> bool:
        """Whether the step scored an answer, outside practice."""
        return self.step.kind == "score" and not self.step.is_practice


def _qwk(rows: Floats, *, either_rater: bool) -> float:
    """Return the participants' QWK: pooled within each scale, then averaged over the scales.

    Across scales, their difference alone would count as agreement.
    """
    given, truth = rows[:, _GIVEN], rows[:, _FIRST]
    if either_rater:
        truth = np.where(given == rows[:, _SECOND], given, truth)
    on_scales = [rows[:, _SCALE] == scale for scale in np.unique(rows[:, _SCALE])]
    kappas = [float(qwk_along_rows(truth[rows], given[rows])) for rows in on_scales]
    return fmean(defined) if (defined := [k for k in kappas if not np.isnan(k)]) else np.nan


def _seconds(rows: Floats, average: Callable[[Floats], Any]) -> float:
    timed = rows[np.isfinite(rows[:, _SECONDS]), _SECONDS]
    return float(average(timed)) if len(timed) else np.nan


MEASURES: dict[str, Statistic] = {
    "QWK, either rater": partial(_qwk, either_rater=True),
    "QWK, first rater": partial(_qwk, either_rater=False),
    "Mean seconds an answer": partial(_seconds, average=np.mean),
    # One break with the tab left open can carry the mean away.
    "Median seconds": partial(_seconds, average=np.median),
}


class Responses:
    """A study's finished steps, also of participants who are not yet done, and their figures."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.participants = list_participants(study)
        self.records = [
            Record(participant, steps[number], response)
            for participant in self.participants
            for steps in [steps_for(participant)]
            for number, response in sorted(load_responses(participant).items())
            if response.finished is not None
        ]
        self.gradings = [record for record in self.records if record.is_grading]
        self._steps_done = Counter(record.participant.id for record in self.records)

    def share_done(self, participant: Participant) -> float:
        """Return the share of their steps that the participant has finished."""
        return self._steps_done[participant.id] / len(steps_for(participant))

    def _gradings_by_participant(self, group: Group | None) -> list[Floats]:
        """Return an array for each participant of the group, with a row for each grading."""
        rows, questions = defaultdict(list), self.study.protocol.questions
        scales = [question.scale for question in questions.values()]
        for record in self.gradings:
            if record.participant.seat.group == group and record.step.item:
                answer, response = record.step.item.answer, record.response
                scale = scales.index(questions[answer.question_id].scale)
                seconds = None if response.was_interrupted else response.seconds
                rows[record.participant.id].append(
                    (response.score, answer.score, answer.score2, seconds, scale)
                )
        return [np.array(gradings, dtype=float) for gradings in rows.values()]

    def overall(self) -> dict[str, Estimate]:
        """Return each of `MEASURES` over all participants, for Study 1, which has no groups."""
        return {
            name: group_estimate(measure, self._gradings_by_participant(None))
            for name, measure in MEASURES.items()
        }

    def by_group(self) -> dict[str, GroupContrast]:
        """Return each of `MEASURES` for the control and the highlighted group, as in Table 3."""
        groups = (
            self._gradings_by_participant("control"),
            self._gradings_by_participant("highlighted"),
        )
        return {name: contrast_groups(measure, *groups) for name, measure in MEASURES.items()}

    def time_paired_by_answer(self) -> float | None:
        """Return the p of the paper's t-test, which pairs each answer's mean time by group."""
        seconds: dict[object, dict[Group | None, list[float]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for record in self.gradings:
            if record.step.item and not record.response.was_interrupted:
                of_group = seconds[record.step.item.answer.key][record.participant.seat.group]
                of_group.append(record.response.seconds or 0.0)
        both = [groups for groups in seconds.values() if len(groups) == 2]
        return paired_t_test(
            [fmean(g["control"]) for g in both], [fmean(g["highlighted"]) for g in both]
        )

    def questionnaire(self) -> dict[tuple[str, str], Estimate]:
        """Return the mean ratings, by question (empty after the task) and by what was rated."""
        given = defaultdict(list)
        for record in self.records:
            asked = QUESTIONNAIRES.get(record.step.kind, ())
            for rating, value in zip(asked, record.response.ratings, strict=True):
                given[record.step.question_id, rating].append(float(value))
        return {key: clustered_mean(values, range(len(values))) for key, values in given.items()}

    def raw_table(self) -> Table:
        """Return a row for each finished step."""
        return Table.of(
            ["participant", "group", "step"], [_raw_row(record) for record in self.records]
        )


def _raw_row(record: Record) -> dict[str, str]:
    step, response, seat = record.step, record.response, record.participant.seat
    finished = datetime.fromtimestamp(response.finished or 0, UTC)
    row = {
        "participant": record.participant.code,
        "group": seat.group or "",
        "step": step.kind,
        "finished": finished.isoformat(timespec="seconds"),
        "seconds": f"{response.seconds:.2f}",
        "interrupted": "yes" if response.was_interrupted else "",
        "question_id": step.question_id,
    }
    asked = QUESTIONNAIRES.get(step.kind, ())
    for rating, value in zip(asked, response.ratings, strict=True):
        row[rating.lower()] = str(value)
    if item := step.item:
        spans = [vars(span) for span in response.spans]
        shown = item.highlights if seat.group == "highlighted" else ()
        row |= {
            "answer_id": item.answer.answer_id,
            "pool": "practice" if step.is_practice else "dev top-up" if item.is_top_up else "test",
            "given_score": number(response.score),
            "score": number(item.answer.score),
            "score2": number(item.answer.score2),
            "spans": json.dumps(spans) if step.kind == "annotate" else "",
            "highlights": json.dumps([[span.start, span.end] for span in shown]) if shown else "",
        }
    return row
