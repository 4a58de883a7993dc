"""`version` and `on_change`: the gates that remember one thing about each key."""

from datetime import tzinfo
from typing import Any, Literal

import msgspec

from hairspring.conditions.operators import as_instant, as_number
from hairspring.values.data import as_text, excerpt


class Mark(msgspec.Struct, array_like=True, gc=False):
    newest: int | float | None = None
    held: bool | None = None  # whether `when` held for the last event that was not stale


Verdict = Literal["passes", "stale", "unchanged", "unmatched"]


def as_version(value: Any, zone: tzinfo) -> float:
    found = as_number(value)
    if found is None and (found := as_instant(value, zone)) is None:
        raise ValueError(f"must be a number or an instant, and is {excerpt(as_text(value), 60)!r}")
    return found


def is_stale(mark: Mark, version: float | None) -> bool:
    return version is not None and mark.newest is not None and version < mark.newest


def sift(mark: Mark, version: float | None, holds: bool | None, first_sight: str | None) -> tuple[Verdict, Mark]:
    """`first_sight` is None for a trigger with no on_change.

    `holds` is None if `when` could not be evaluated. Such an event passes, to its failed run, and only its version counts.
    """
    if is_stale(mark, version):
        return "stale", mark
    newest = mark.newest if version is None else version
    if holds is None:
        return "passes", Mark(newest, mark.held)
    after = Mark(newest, holds if first_sight else None)
    if not holds:
        return "unmatched", after
    if first_sight and (mark.held or (mark.held is None and first_sight == "record")):
        return "unchanged", after
    return "passes", after
