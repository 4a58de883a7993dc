"""What one run, or one step, waits for: constraints with their templates filled in and their times worked out."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple

import msgspec

from hairspring_core.definitions.constraints import Constraint, span_of, time_of_day
from hairspring_core.definitions.steps.sql import CountQuery
from hairspring_core.templates import Scope, compile_value, zone_of
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration, parse_instant, place

PARAMS_BYTES = 64 * 1024
_IN_WORDS = {"gte": "at least", "gt": "more than", "lte": "at most", "lt": "less than", "eq": "exactly", "ne": "not"}


class ConstraintSet(msgspec.Struct, frozen=True):
    """All of a trigger that its waiting runs depend on."""

    constraints: list[Constraint]
    timezone: str


class Check(msgspec.Struct, frozen=True, omit_defaults=True):
    """A query with its values. All that wait on an equal one share it."""

    connection: str
    query: str
    params: list[Any]
    timeout: float
    timezone: str = "UTC"  # of params that have no offset


class Need(msgspec.Struct, frozen=True):
    check: Check
    op: str
    value: int | float
    every: float
    label: str


class Deadline(NamedTuple):
    at: float
    label: str


class Counter:
    """A count constraint, compiled."""

    def __init__(self, spec: CountQuery) -> None:
        self._spec, self._params, self.label = spec, compile_value(spec.params), count_label(spec)

    def need(self, scope: Scope) -> Need:
        """Raises ValueError."""
        spec = self._spec
        try:
            params = self._params(scope)
            if len(data.encode_bounded(params, "they")) > PARAMS_BYTES:
                raise ValueError(f"they are larger than the limit of {PARAMS_BYTES // 1024} KiB")
        except ValueError as error:
            raise ValueError(f"the params of {self.label}: {error}") from None
        check = Check(spec.connection, spec.query, params, parse_duration(spec.timeout), str(zone_of(scope)))
        return Need(check, spec.op, spec.value, parse_duration(spec.every), self.label)


def count_label(spec: CountQuery) -> str:
    name = spec.name or data.excerpt(" ".join(spec.query.split()), 60)
    return f"the count '{name}' ({_IN_WORDS[spec.op]} {spec.value:,})"


def label_of(constraint: Constraint) -> str:
    if constraint.external:
        return f"the signal '{constraint.external.name}'"
    assert constraint.count
    return count_label(constraint.count)


def stop_instant(text: str, fired_at: float, zone: tzinfo) -> float:
    """A time of day is the first that comes after the firing."""
    if (span := span_of(text)) is not None:
        return fired_at + span
    if (seconds := time_of_day(text)) is None:
        return parse_instant(text, zone)
    wall = datetime.combine(datetime.fromtimestamp(fired_at, zone), time()) + timedelta(seconds=seconds)
    today = place(wall, zone)
    return today if today > fired_at else place(wall + timedelta(days=1), zone)


def deadline_of(constraints: Sequence[Constraint], fired_at: float, zone: tzinfo) -> Deadline | None:
    """The earliest: once one constraint is no longer checked, they can never all hold."""
    deadlines = (
        Deadline(stop_instant(constraint.stop_checking, fired_at, zone), label_of(constraint))
        for constraint in constraints
        if constraint.stop_checking
    )
    return min(deadlines, default=None)
