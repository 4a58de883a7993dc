"""Where each schedule has got to, and which are due."""

from hairspring_core.store.database import Database

# For a row `s` of hairspring.schedules.
_UNPAUSED = "not exists (select from hairspring.failure_counts f where f.trigger_id = s.trigger_id and f.paused)"
_NEXT_AT = (
    f"select next_at from hairspring.schedules s where next_at is not null and {_UNPAUSED} order by next_at limit 1"
)


async def oldest_due(database: Database) -> float | None:
    """When the first schedule is, or was, due for a tick. None if no schedule has a firing to come."""
    next_at: float | None = await database.fetchval(_NEXT_AT)
    return next_at
