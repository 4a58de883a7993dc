"""Constraints: what must hold in the outside world before a run starts."""

from collections.abc import Collection
from typing import Annotated

from msgspec import Meta

from hairspring_core.definitions.fields import Faults, Name, Span, Spec, checked
from hairspring_core.definitions.scopes import FIRING, template_faults
from hairspring_core.definitions.steps.sql import CountQuery
from hairspring_core.schedules.days import SECOND, parse_time_of_day
from hairspring_core.values.times import parse_duration, parse_instant

_FORMS = "an instant like 2027-03-01T06:00, a time of day like 06:00, or a duration like 12h"


def time_of_day(text: str) -> int | None:
    """Seconds from midnight."""
    try:
        return parse_time_of_day(text) // SECOND
    except ValueError:
        return None


def span_of(text: str) -> float | None:
    """None for the other forms of `stop_checking`."""
    return None if ":" in text or "-" in text else parse_duration(text)


def _check_stop(text: str) -> None:
    try:
        if (span := span_of(text)) is None and time_of_day(text) is None:
            parse_instant(text)
    except ValueError:
        raise ValueError(f"takes {_FORMS}") from None
    if span == 0:
        raise ValueError("must be at least 1ms")


class External(Spec, frozen=True):
    """A signal from outside. One that cannot be spent at once is kept for `valid_for`."""

    name: Name
    valid_for: Span = "1d"


class Constraint(Spec, frozen=True):
    """One thing that must hold. A run that still waits at `stop_checking` ends as expired."""

    count: CountQuery | None = None
    external: External | None = None
    stop_checking: Annotated[str, checked(_check_stop, _FORMS)] | None = None

    def faults(self) -> Faults:
        if self.count and self.external:
            yield ("external",), "a constraint is one thing, and this one has count; add another to the list"
        elif not (self.count or self.external):
            yield (), "needs count or external"


Constraints = Annotated[list[Constraint], Meta(min_length=1, max_length=20)]


def param_faults(constraints: list[Constraint], inputs: Collection[str]) -> Faults:
    for index, constraint in enumerate(constraints):
        if constraint.count:
            at = ("constraints", index, "count", "params")
            yield from template_faults(constraint.count.params, at, {**FIRING, "inputs": inputs})


def constraint_faults(constraints: list[Constraint], delay: str | None) -> Faults:
    names = set()
    for index, constraint in enumerate(constraints):
        if signal := constraint.external:
            if signal.name in names:
                yield ("constraints", index, "external", "name"), f"an earlier signal is named {signal.name!r}"
            names.add(signal.name)
        span = constraint.stop_checking and span_of(constraint.stop_checking)
        if span and delay and span <= parse_duration(delay):
            message = f"counts from the firing, so it would run out within the delay of {delay}"
            yield ("constraints", index, "stop_checking"), message
