"""Learning-curve experiments. A finished point is kept, and serves any experiment that has it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.metrics.overlap import Overlap
from sag_core.settings import CurveDesign
from sag_core.store import schema
from sag_core.store.codec import from_json, to_json
from sag_core.store.datasets import Dataset
from sag_core.store.workspace import insert_row


@dataclass(frozen=True)
class ItemResult:
    true: tuple[float, ...]
    predicted: tuple[float, ...]
    justification: Overlap | None


@dataclass(frozen=True)
class PointResult:
    """One recipe on one question, at one size and seed."""

    recipe: str
    question_id: str
    size: int
    seed: int
    items: dict[str, ItemResult]
    """By analytic item; the total is under the empty name."""
    is_model_labelled: bool = False


@dataclass(frozen=True)
class Curve:
    dataset: Dataset
    id: int
    design: CurveDesign
    fingerprints: tuple[str, ...]
    """One for each model, of all that it is trained and tested on."""
    created: float


def list_curves(dataset: Dataset) -> list[Curve]:
    """Newest first."""
    table = schema.curves
    query = table.select().where(table.c.dataset_pk == dataset.id).order_by(table.c.id.desc())
    with dataset.workspace.reading() as connection:
        return [
            Curve(dataset, r.id, from_json(CurveDesign, r.design), tuple(r.fingerprints), r.created)
            for r in connection.execute(query)
        ]


def save_curve(dataset: Dataset, design: CurveDesign, fingerprints: Sequence[str]) -> Curve:
    """The stored experiment with these very models, made if it is new."""
    if not any(curve.fingerprints == tuple(fingerprints) for curve in list_curves(dataset)):
        with dataset.changing() as connection:
            insert_row(
                connection,
                schema.curves,
                dataset_pk=dataset.id,
                design=to_json(design),
                fingerprints=list(fingerprints),
                created=time.time(),
            )
    return next(c for c in list_curves(dataset) if c.fingerprints == tuple(fingerprints))


def delete_curve(curve: Curve) -> None:
    """Delete it, with the points that no other experiment uses."""
    others = [other for other in list_curves(curve.dataset) if other.id != curve.id]
    unused = set(curve.fingerprints).difference(*(other.fingerprints for other in others))
    points = schema.curve_points
    with curve.dataset.changing() as connection:
        connection.execute(schema.curves.delete().where(schema.curves.c.id == curve.id))
        of_dataset = points.c.dataset_pk == curve.dataset.id
        connection.execute(points.delete().where(of_dataset, points.c.fingerprint.in_(unused)))


def load_points(curve: Curve) -> dict[str, list[PointResult]]:
    """The finished models' results, by fingerprint."""
    points = schema.curve_points
    query = points.select().where(
        points.c.dataset_pk == curve.dataset.id, points.c.fingerprint.in_(curve.fingerprints)
    )
    with curve.dataset.workspace.reading() as connection:
        rows = connection.execute(query)
        return {row.fingerprint: from_json(list[PointResult], row.results) for row in rows}


def has_point(curve: Curve, fingerprint: str) -> bool:
    points = schema.curve_points.c
    found = sa.exists().where(
        points.dataset_pk == curve.dataset.id, points.fingerprint == fingerprint
    )
    with curve.dataset.workspace.reading() as connection:
        return bool(connection.scalar(sa.select(found)))


def save_point(curve: Curve, fingerprint: str, results: Sequence[PointResult]) -> None:
    points = schema.curve_points
    same = sa.and_(points.c.dataset_pk == curve.dataset.id, points.c.fingerprint == fingerprint)
    try:
        with curve.dataset.changing() as connection:
            connection.execute(points.delete().where(same))
            insert_row(
                connection,
                points,
                dataset_pk=curve.dataset.id,
                fingerprint=fingerprint,
                results=[to_json(result) for result in results],
            )
    except sa.exc.IntegrityError as error:
        raise SagError(f"“{curve.dataset.name}” was deleted during the experiment.") from error
