"""Removes what is past its time from PostgreSQL, a bounded amount at once."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import asyncpg

from hairspring_core.runtime.service import Service
from hairspring_core.store.database import Pool

_BATCH = 5000
_VERSIONS_BATCH = 200  # each costs a look at its trigger's runs

# Each deletes up to $1 rows.
_EXPIRIES = (
    """delete from hairspring.audit where id = any(array(
           select id from hairspring.audit where at < now() - (select audit_retention from hairspring.installation)
           order by at limit $1 for update skip locked))""",
    """delete from hairspring.tokens where name = any(array(
           select name from hairspring.tokens where least(revoked_at, expires_at) < now() - interval '30 days'
           limit $1 for update skip locked))""",
    """delete from hairspring.sessions where digest = any(array(
           select digest from hairspring.sessions where expires_at < now() limit $1 for update skip locked))""",
    # An identity is kept until no event that is still to be evaluated could have arrived within its time.
    """delete from hairspring.seen_ids where ctid = any(array(
           select ctid from hairspring.seen_ids
           where expires_at < least((select watermark from hairspring.evaluator), (select to_timestamp(min(since)) from hairspring.replays))
           order by expires_at limit $1 for update skip locked))""",
    """delete from hairspring.rate_log where ctid = any(array(
           select ctid from hairspring.rate_log where expires_at < now() order by expires_at limit $1 for update skip locked))""",
    """delete from hairspring.drops where ctid = any(array(
           select ctid from hairspring.drops where dropped_at < now() - (select event_retention from hairspring.installation)
           order by dropped_at limit $1 for update skip locked))""",
    """delete from hairspring.items where id = any(array(
           select i.id from hairspring.queues q, (select now() - run_retention as cutoff from hairspring.installation) r, lateral (
               (select id from hairspring.items where queue_id = q.id and finished_at < r.cutoff order by finished_at limit $1)
               union all
               (select id from hairspring.items where q.removed_at < r.cutoff and queue_id = q.id and priority >= 0 limit $1)) i
           limit $1))""",
    """delete from hairspring.control_requests where ctid = any(array(
           select ctid from hairspring.control_requests where done_at < now() - interval '1 day'
           order by done_at limit $1 for update skip locked))""",
    """delete from hairspring.incidents where id = any(array(
           select id from hairspring.incidents
           where raised_at < now() - (select run_retention from hairspring.installation) limit $1 for update skip locked))""",
    """delete from hairspring.queues where id = any(array(
           select id from hairspring.queues q
           where removed_at < now() - (select run_retention from hairspring.installation)
             and not exists (select from hairspring.items where queue_id = q.id and priority >= 0 offset 0)
           limit $1 for update skip locked))""",
    """delete from hairspring.workers where name = any(array(
           select name from hairspring.workers where present_until < now() - interval '1 day' limit $1 for update skip locked))""",
    # Ending a run leaves its deadline, which could otherwise stay for ten days.
    """delete from hairspring.deadlines where ctid = any(array(
           select ctid from hairspring.deadlines
           where run_id < coalesce((select min(id) from hairspring.live_runs), 9223372036854775807)
           order by run_id limit $1 for update skip locked))""",
    """delete from hairspring.late_commits where ctid = any(array(
           select ctid from hairspring.late_commits
           where arrived_through < (select date_part('epoch', watermark - run_retention) from hairspring.evaluator, hairspring.installation)
           order by arrived_through limit $1 for update skip locked))""",
)


async def expire_rows(service: Service) -> float:
    database = service.database
    retention: timedelta = await database.fetchval("select run_retention from hairspring.installation")
    cutoff: datetime = await database.fetchval("select now()") - retention
    counts = [await database.execute(statement, _BATCH) for statement in _EXPIRIES]
    await database.execute("select fn.open_partitions(), fn.drop_unused_sets()")
    await _drop_partitions(database, cutoff)
    if retention < timedelta(days=2):  # whole days would be too coarse
        counts.append(await _delete_runs(database, cutoff))
    counts.append(await _delete_bodies(database, cutoff))
    counts.append(await database.fetchval("select fn.expire_arrivals($1)", _BATCH))
    has_more = await database.fetchval("select fn.prune($1)", _VERSIONS_BATCH)
    return 0.0 if has_more or _BATCH in counts else min(30.0, max(1.0, retention.total_seconds() / 4))


async def _drop_partitions(database: Pool, cutoff: datetime) -> None:
    names = await database.fetchval(
        """select array(select inhrelid::regclass::text from pg_inherits
                        where inhparent = 'hairspring.finished_runs'::regclass and right(inhrelid::regclass::text, 8) < $1)""",
        f"{cutoff.astimezone(UTC):%Y%m%d}",
    )
    # Writers queue behind this lock, so it gives up quickly, as it must during a backup. The next pass tries again.
    with suppress(asyncpg.LockNotAvailableError):
        for name in names:
            await database.execute(f"set local lock_timeout = '200ms'; drop table if exists {name}")


async def _delete_runs(database: Pool, cutoff: datetime) -> int:
    """A run's id is the time of its creation, which lets the index find the old ones."""
    count: int = await database.fetchval(
        """with gone as (
               delete from hairspring.finished_runs where (stage, id) in (
                   select stage, id from hairspring.finished_runs
                   where stage = any(enum_range('succeeded'::hairspring.stage, null)) and id < $2 and finished_at < $1
                   limit $3 for update skip locked)
               returning 1)
           select count(*) from gone""",
        *(cutoff, int(cutoff.timestamp() * 1e6), _BATCH),
    )
    return count


async def _delete_bodies(database: Pool, cutoff: datetime) -> int:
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
        _BATCH,
    )
    return count
