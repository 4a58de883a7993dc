"""Turning rows into pages, and their times into text."""

from collections.abc import Callable
from datetime import UTC, datetime

from asyncpg import Record

from hairspring_core.messages.api import Page


def paged[T](rows: list[Record], size: int, cursor: str, view: Callable[[Record], T]) -> Page[T]:
    """`rows` holds one more than the page if another follows."""
    return Page([view(row) for row in rows[:size]], str(rows[size - 1][cursor]) if len(rows) > size else None)


def instant(moment: datetime) -> str:
    """Always to the microsecond, so that these sort as text."""
    return moment.isoformat(timespec="microseconds")[:-6] + "Z"


def instant_at(seconds: float) -> str:
    return instant(datetime.fromtimestamp(seconds, UTC))
