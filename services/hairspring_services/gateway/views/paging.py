"""Turning rows into pages, and their times into text."""

from collections.abc import Callable
from datetime import UTC, datetime

from hairspring_core.messages.api import Page


def paged[R, T](rows: list[R], size: int, cursor: str, view: Callable[[R], T]) -> Page[T]:
    """`rows` holds one more than the page if another follows. `cursor` names the field that they are in order of."""
    following = str(getattr(rows[size - 1], cursor)) if len(rows) > size else None
    return Page([view(row) for row in rows[:size]], following)


def instant(moment: datetime) -> str:
    """Always to the microsecond, so that these sort as text."""
    return moment.isoformat(timespec="microseconds")[:-6] + "Z"


def instant_at(seconds: float) -> str:
    return instant(datetime.fromtimestamp(seconds, UTC))
