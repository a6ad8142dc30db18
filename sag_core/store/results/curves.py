"""Learning-curve experiments. A finished point is kept, and serves any experiment that has it."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.metrics.overlap import Overlap
from sag_core.records import NoScoreCount
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.database.deletion import mark_deleted
from sag_core.store.datasets import Dataset, load_annotations, load_answers, load_questions
from sag_core.store.handle import any_row, insert_row, replace_row, update_row
from sag_core.store.jobs import Job, list_jobs, update_job

# Keys beside the design's own, in an experiment's row and in its job's payload.
_CAVEAT, _ORIGIN, _CURVE_ID = "caveat", "origin", "curve_id"


@dataclass(frozen=True)
class ItemResult:
    """One model's true and predicted scores on the test answers, for an item or the total."""

    true: tuple[float, ...]
    predicted: tuple[float, ...]
    justification: Overlap | None
    """Its highlights against people's, pooled over the test answers."""
    justification_by_answer: tuple[Overlap, ...] = ()
    """The same for each annotated test answer, in one order for all items."""


@dataclass(frozen=True)
class PointResult:
    """The result of one recipe on one question, at one training size and seed."""

    recipe: str
    question_id: str
    size: int
    seed: int
    items: dict[str, ItemResult]
    """By analytic item; the total is under the empty name."""
    is_model_labelled: bool = False
    no_scores: NoScoreCount = field(default_factory=NoScoreCount)
    """The test answers that the model gave no score, which `items` leave out."""


@dataclass(frozen=True)
class CurveOrigin:
    """The data and the settings that an experiment was last run with."""

    revision: int
    data_digest: str
    settings: dict[str, TrainSettings] = field(hash=False)
    """By recipe, with the choices that the design left to it filled in."""


@dataclass(frozen=True)
class Curve:
    """A stored learning-curve experiment."""

    dataset: Dataset
    id: int
    design: CurveDesign
    fingerprints: tuple[str, ...]
    """A hash for each model, of all that it is trained and tested on."""
    created: float
    caveat: str = ""
    """A sentence on how it was measured, if that differs from its design. It cannot be resumed."""
    origin: CurveOrigin | None = None
    """None if that was not recorded."""


def data_digest(dataset: Dataset, question_ids: Sequence[str]) -> str:
    """Return a hash of the graded answers, rubrics and annotations of these questions, or all."""
    names = question_ids or None
    questions = [q for q in load_questions(dataset).values() if not names or q.question_id in names]
    parts = (
        [
            (q.question_id, q.references, to_json(q.rubric), q.matcher, q.threshold)
            for q in questions
        ],
        [
            (a.key, a.text, a.score, a.split, sorted(a.item_scores.items()))
            for a in load_answers(dataset, names)
            if a.score is not None
        ],
        [
            (a.answer_key, [(span.start, span.end) for span in a.spans])
            for a in load_annotations(dataset, names)
        ],
    )
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def list_curves(dataset: Dataset) -> list[Curve]:
    """Return the data set's experiments, newest first, without those in the trash."""
    table = schema.curves
    query = table.select().where(table.c.dataset_pk == dataset.id, table.c.deleted_at.is_(None))
    query = query.order_by(table.c.id.desc())
    with dataset.workspace.reading() as connection:
        return [
            Curve(
                dataset,
                row.id,
                from_json(CurveDesign, row.design),
                tuple(row.fingerprints),
                row.created,
                row.design.get(_CAVEAT, ""),
                from_json(CurveOrigin, row.design[_ORIGIN]) if _ORIGIN in row.design else None,
            )
            for row in connection.execute(query)
        ]


def save_curve(
    dataset: Dataset, design: CurveDesign, fingerprints: Sequence[str], origin: CurveOrigin
) -> Curve:
    """Return the stored experiment with these very models, which is made if it is new."""
    table, models = schema.curves, tuple(fingerprints)
    found = next((curve for curve in list_curves(dataset) if curve.fingerprints == models), None)
    stored = {**to_json(design), _ORIGIN: to_json(origin)}
    if not found:
        with dataset.changing() as connection:
            insert_row(
                connection,
                table,
                dataset_pk=dataset.id,
                design=stored,
                fingerprints=list(models),
                created=time.time(),
            )
    elif found.origin != origin:  # the data changed in a way that none of its models reads
        with dataset.changing() as connection:
            update_row(connection, table, found.id, design=stored)
    return next(curve for curve in list_curves(dataset) if curve.fingerprints == models)


def link_job(job: Job, curve: Curve) -> None:
    """Note in a running job which experiment its design has turned out to be."""
    update_job(job, only_if="running", payload=job.payload | {_CURVE_ID: curve.id})


def curve_of(job: Job, curves: Sequence[Curve]) -> Curve | None:
    """Return the job's experiment among `curves`, which are newest first.

    Until the job has begun, that is the newest one with its design.
    """
    if _CURVE_ID in job.payload:
        return next((curve for curve in curves if curve.id == job.payload[_CURVE_ID]), None)
    design = from_json(CurveDesign, job.payload)
    return next((c for c in curves if c.design == design and not c.caveat), None)


def jobs_with_design(dataset: Dataset, design: CurveDesign) -> list[Job]:
    """Return the learning-curve jobs of this design, oldest first."""
    return [
        job
        for job in list_jobs(dataset)
        if job.kind == "curve" and from_json(CurveDesign, job.payload) == design
    ]


def jobs_of(curve: Curve) -> list[Job]:
    """Return the jobs that were asked to train this experiment, oldest first."""
    curves = list_curves(curve.dataset)
    return [
        job
        for job in list_jobs(curve.dataset)
        if job.kind == "curve" and (found := curve_of(job, curves)) and found.id == curve.id
    ]


def delete_curve(curve: Curve) -> None:
    """Move it to the trash, and end its jobs. Its points stay until the trash is emptied."""
    job_ids = [job.id for job in jobs_of(curve)]
    with curve.dataset.changing() as connection:
        mark_deleted(connection, schema.curves, curve.id)
        connection.execute(schema.jobs.delete().where(schema.jobs.c.id.in_(job_ids)))


def load_points(curve: Curve) -> dict[str, list[PointResult]]:
    """Return the finished models' results, by fingerprint."""
    points = schema.curve_points
    query = points.select().where(
        points.c.dataset_pk == curve.dataset.id, points.c.fingerprint.in_(curve.fingerprints)
    )
    with curve.dataset.workspace.reading() as connection:
        rows = connection.execute(query)
        return {row.fingerprint: from_json(list[PointResult], row.results) for row in rows}


def forget_incomplete_points(curve: Curve) -> None:
    """Remove the models' results that lack some scores, so that they are measured again."""
    incomplete = [
        name for name, results in load_points(curve).items() if any(r.no_scores for r in results)
    ]
    if incomplete:
        points = schema.curve_points
        same = points.c.dataset_pk == curve.dataset.id, points.c.fingerprint.in_(incomplete)
        with curve.dataset.changing() as connection:
            connection.execute(points.delete().where(*same))


def has_point(curve: Curve, fingerprint: str) -> bool:
    """Return whether the results of the model with this fingerprint are stored."""
    points = schema.curve_points.c
    same = points.dataset_pk == curve.dataset.id, points.fingerprint == fingerprint
    with curve.dataset.workspace.reading() as connection:
        return any_row(connection, *same)


def save_point(curve: Curve, fingerprint: str, results: Sequence[PointResult]) -> None:
    """Store one model's results. Raises SagError if the experiment was deleted meanwhile."""
    key = {"dataset_pk": curve.dataset.id, "fingerprint": fingerprint}
    curves = schema.curves.c
    is_listed = curves.id == curve.id, curves.created == curve.created, curves.deleted_at.is_(None)
    deleted = SagError("The experiment or its data set was deleted, so it has stopped.")
    try:
        with curve.dataset.changing() as connection:
            if not any_row(connection, *is_listed):
                raise deleted
            replace_row(connection, schema.curve_points, key, results=list(map(to_json, results)))
    except sa.exc.IntegrityError as error:
        raise deleted from error
