"""What decides how many runs a queue trigger should have."""

from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from hairspring_core.store.database import Database

_BACKLOGS = """
    select t.id as trigger_id, t.calendar, q.id as queue_id, now(),
           (select count(*) from (select from hairspring.items where queue_id = q.id and state = 'new' and priority >= 0
                                  limit w.saturation) counted) as backlog,
           (select count(*) from hairspring.live_runs
            where stage = any(enum_range(null, 'succeeded'::hairspring.stage)) and trigger_id = t.id and not is_test) as live
    from unnest($1::integer[], $2::text[], $3::bigint[]) w(trigger_id, queue, saturation)
    join hairspring.queues q on q.name = w.queue,
    lateral (select id, calendar from fn.trigger_states where id = w.trigger_id and state = 'enabled' offset 0) t"""

# A worker that names no run may be working for any of them.
_ENDED = """
    select r.id, exists (select from hairspring.items
                         where queue_id = $1 and taken_at >= r.since and coalesce(run_id, r.id) = r.id) as took
    from unnest($2::bigint[], $3::timestamptz[]) r(id, since)
    where (select id from hairspring.live_runs where id = r.id) is null"""


class WatchedQueue(NamedTuple):
    trigger_id: int
    queue: str
    saturation: int  # items are counted only this far


class Backlog(Struct, gc=False):
    trigger_id: int
    calendar: str | None
    queue_id: int
    now: datetime
    backlog: int
    live: int  # the trigger's runs


async def backlogs(database: Database, watched: list[WatchedQueue]) -> list[Backlog]:
    """For those of the triggers that are enabled. There must be at least one in `watched`."""
    return await database.rows(Backlog, _BACKLOGS, *zip(*watched, strict=True))


async def ended_runs(database: Database, queue_id: int, made_at: dict[int, datetime]) -> dict[int, bool]:
    """Those of these runs that have ended, and whether each took an item."""
    rows = await database.fetch(_ENDED, queue_id, list(made_at), list(made_at.values()))
    return {row["id"]: row["took"] for row in rows}
