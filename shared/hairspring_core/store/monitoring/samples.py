"""The overview's history."""

from hairspring_core.store.database import Database


async def take_sample(
    database: Database, *, steps: list[int], kept: int, min_gap: float, unread: int, lag: float
) -> None:
    """Does nothing if any clock has taken one within `min_gap` seconds."""
    await database.execute("select fn.take_sample($1, $2, $3, $4, $5)", steps, kept, min_gap, unread, lag)
