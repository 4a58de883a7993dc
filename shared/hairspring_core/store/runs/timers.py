"""Delays, sleeps and ttls that have run out, and runs whose runner is gone."""

from typing import NamedTuple

from hairspring_core.store.database import Database
from hairspring_core.store.leases import LEASE_SECONDS


class FiredTimers(NamedTuple):
    woken: int
    expired: int
    next_in: float | None


async def run_timers(database: Database, most: int) -> FiredTimers:
    return await database.one(FiredTimers, "select * from fn.run_timers($1)", most)


async def forget_lost_runners(database: Database) -> None:
    """After PostgreSQL restarts, runners get one lease period to show that they are still there."""
    await database.execute(
        "delete from hairspring.runners where expires_at < now() and now() > $1::timestamptz + $2 * interval '1 second'",
        await database.fetchval("select fn.serving_since()"),  # at every pass, to date a crash closely
        LEASE_SECONDS,
    )


async def release_orphaned_runs(database: Database) -> int:
    count: int = await database.fetchval("select fn.release_runs(null, null)")
    return count
