"""Finding the waits for an event that are over, and telling their runs."""

from typing import NamedTuple

from msgspec import Struct

from hairspring_core.store.database import Database


class EndedWait(Struct, gc=False):
    run_id: int
    attempt_id: str
    arrival_id: int | None  # None if it timed out
    event: bytes | None


class Review(NamedTuple):
    ended: list[EndedWait]
    next_at: float  # the watermark at which there is next something to do


async def review_waits(database: Database, epoch: int, most: int, max_bytes: int) -> Review | None:
    """None if the evaluator has lost its lease."""
    query = "select run, for_attempt, arrival, content, next_at from fn.review_waits($1, $2, $3)"
    if not (rows := await database.fetch(query, epoch, most, max_bytes)):
        return None
    return Review([EndedWait(*row[:4]) for row in rows[:-1]], rows[-1]["next_at"])


async def answer_waits(database: Database, waits: list[EndedWait], entries: list[bytes]) -> None:
    """`entries` has a journal entry for each wait."""
    run_ids, attempt_ids = [wait.run_id for wait in waits], [wait.attempt_id for wait in waits]
    await database.execute("select fn.answer_waits($1, $2, $3)", run_ids, attempt_ids, entries)
