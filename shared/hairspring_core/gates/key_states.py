"""`version` and `on_change`: the gates that remember one thing about each key."""

from datetime import tzinfo
from typing import Any, Literal

import msgspec

from hairspring_core.conditions.operators import as_instant, as_number
from hairspring_core.values.data import as_text, excerpt


class KeyState(msgspec.Struct, array_like=True, gc=False):
    newest: Any = None  # a number
    held: bool | None = None  # whether `when` held for the last event that was not stale


type Verdict = Literal["passes", "stale", "unchanged", "unmatched"]


def as_version(value: Any, zone: tzinfo) -> float:
    found = as_number(value)
    if found is None and (found := as_instant(value, zone)) is None:
        raise ValueError(f"must be a number or an instant, and is {excerpt(as_text(value), 60)!r}")
    return found


def is_stale(key_state: KeyState, version: float | None) -> bool:
    return version is not None and key_state.newest is not None and version < key_state.newest


def sift(
    key_state: KeyState, version: float | None, holds: bool | None, first_sight: str | None
) -> tuple[Verdict, KeyState]:
    """`first_sight` is None for a trigger with no on_change.

    `holds` is None if `when` could not be evaluated. Such an event passes, to its failed run, and only its version counts.
    """
    if is_stale(key_state, version):
        return "stale", key_state
    newest = key_state.newest if version is None else version
    if holds is None:
        return "passes", KeyState(newest, key_state.held)
    after = KeyState(newest, holds if first_sight else None)
    if not holds:
        return "unmatched", after
    if first_sight and (key_state.held or (key_state.held is None and first_sight == "record")):
        return "unchanged", after
    return "passes", after
