"""Deletes finished runs, and what they leave behind, once they are past their time."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import asyncpg

from hairspring_core.store.database import Database


class Retention(NamedTuple):
    period: timedelta
    cutoff: datetime


async def run_retention(database: Database) -> Retention:
    query = "select run_retention as period, now() from hairspring.installation"
    period, now = (await database.fetch(query))[0]
    return Retention(period, now - period)


async def open_partitions(database: Database) -> None:
    await database.execute("select fn.open_partitions()")


async def drop_partitions(database: Database, cutoff: datetime) -> None:
    """Call it outside a transaction."""
    names = await database.fetchval(
        """select array(select inhrelid::regclass::text from pg_inherits
                        where inhparent = 'hairspring.finished_runs'::regclass and right(inhrelid::regclass::text, 8) < $1)""",
        f"{cutoff.astimezone(UTC):%Y%m%d}",
    )
    # Writers queue behind this lock, so it gives up quickly, as it must during a backup. The next pass tries again.
    with suppress(asyncpg.LockNotAvailableError):
        for name in names:
            await database.execute(f"set local lock_timeout = '200ms'; drop table if exists {name}")


async def delete_runs(database: Database, cutoff: datetime, most: int) -> int:
    """A run's id is the time of its creation, which lets the index find the old ones."""
    count: int = await database.fetchval(
        """with gone as (
               delete from hairspring.finished_runs where (stage, id) in (
                   select stage, id from hairspring.finished_runs
                   where stage = any(enum_range('succeeded'::hairspring.stage, null)) and id < $2 and finished_at < $1
                   limit $3 for update skip locked)
               returning 1)
           select count(*) from gone""",
        cutoff,
        int(cutoff.timestamp() * 1e6),
        most,
    )
    return count


async def delete_bodies(database: Database, cutoff: datetime, most: int) -> int:
    """Returns how many it looked at. One that a run still needs is looked at again later."""
    count: int = await database.fetchval(
        """with old as materialized (
               select b.id, exists (select from hairspring.live_runs where body_id = b.id)
                            or exists (select from hairspring.finished_runs where body_id = b.id) as needed
               from hairspring.bodies b where check_at < $1 order by check_at limit $2 for update skip locked
           ), gone as (
               delete from hairspring.bodies where id = any(array(select id from old where not needed))
           ), kept as (
               update hairspring.bodies set check_at = $1 + least(now() - $1, interval '1 day')
               where id = any(array(select id from old where needed))
           )
           select count(*) from old""",
        cutoff,
        most,
    )
    return count


async def delete_control_requests(database: Database, most: int) -> int:
    return await database.execute(
        """delete from hairspring.control_requests where ctid = any(array(
               select ctid from hairspring.control_requests where done_at < now() - interval '1 day'
               order by done_at limit $1 for update skip locked))""",
        most,
    )


async def delete_deadlines(database: Database, most: int) -> int:
    """Ending a run leaves its deadline, which could otherwise stay for ten days."""
    return await database.execute(
        """delete from hairspring.deadlines where ctid = any(array(
               select ctid from hairspring.deadlines
               where run_id < coalesce((select min(id) from hairspring.live_runs), 9223372036854775807)
               order by run_id limit $1 for update skip locked))""",
        most,
    )
