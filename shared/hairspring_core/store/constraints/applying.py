"""Writes applied constraints. A signal keeps its GUID for as long as its trigger and its name last."""

from typing import NamedTuple

from hairspring_core.store.database import Database


class NewConstraintSet(NamedTuple):
    """fn.new_constraint_set."""

    trigger_id: int
    spec: str


class NewSignal(NamedTuple):
    """fn.new_signal."""

    trigger_id: int
    name: str
    valid_for: float


async def write_constraints(
    database: Database, trigger_ids: list[int], sets: list[NewConstraintSet], signals: list[NewSignal]
) -> None:
    """Replaces all that these triggers have."""
    await database.execute("select fn.write_constraints($1, $2, $3)", trigger_ids, sets, signals)
