"""Writes triggers' constraints. A signal keeps its GUID for as long as its trigger and its name last."""

from hairspring_core.definitions.document import Definitions
from hairspring_core.runs.constraints import ConstraintSet
from hairspring_core.store.database import Database
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration


async def write(connection: Database, definitions: Definitions, ids: dict[str, int], deleted: list[int]) -> None:
    sets: list[tuple[int, str]] = []
    signals: list[tuple[int, str, float]] = []
    for name, trigger_id in ids.items():
        trigger = definitions.triggers[name]
        if trigger.constraints:
            timezone = trigger.timezone(definitions.settings.timezone)
            sets.append((trigger_id, data.encode(ConstraintSet(trigger.constraints, timezone)).decode()))
            named = (constraint.external for constraint in trigger.constraints if constraint.external)
            signals += [(trigger_id, signal.name, parse_duration(signal.valid_for)) for signal in named]
    query = "select fn.write_constraints($1, $2, $3)"
    await connection.execute(query, [*ids.values(), *deleted], sets, signals)
