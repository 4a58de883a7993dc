"""Notices that an upstream run has met an activity trigger's condition, and that the evaluator has yet to act on."""

from msgspec import Struct

from hairspring_core.store.database import Database

# An upstream run is remembered for as long as it could be retried, since a retry does `finally` again.
_NOTICES = """
    select a.id, a.trigger_id, a.run_id, a.revision, date_part('epoch', a.noticed_at) as noticed_at,
           (select coalesce(former_names[1], name) from hairspring.triggers where id = a.trigger_id) as first_name,
           (select name from hairspring.triggers where id = a.upstream_id) as upstream,
           (select date_part('epoch', greatest(run_retention, '7 days')) from hairspring.installation) as remembered
    from (select * from hairspring.activity order by id limit $1) a order by a.noticed_at, a.id"""
_DELETE = """
    with deleted as (delete from hairspring.activity where id = any($1) returning *)
    update hairspring.trigger_links l set fired_through = s.run_id
    from (select trigger_id, upstream_id, max(run_id) as run_id from deleted where id = any($2) group by 1, 2) s
    where l.trigger_id = s.trigger_id and l.upstream_id = s.upstream_id and l.fired_through < s.run_id"""


class Notice(Struct, gc=False):
    id: int
    trigger_id: int
    run_id: int
    revision: int
    noticed_at: float
    first_name: str  # its trigger's
    upstream: str
    remembered: float  # for how many seconds the run must not fire the trigger again


class UpstreamRun(Struct, gc=False):
    id: int
    firing: bytes | None  # None if the run is gone
    journal: bytes


async def oldest_notices(database: Database, most: int) -> list[Notice]:
    return await database.rows(Notice, _NOTICES, most)


async def upstream_runs(database: Database, ids: list[int], max_bytes: int) -> dict[int, UpstreamRun]:
    """As far as they fit. The first always does."""
    runs = await database.rows(UpstreamRun, "select * from fn.followed_runs($1, $2)", ids, max_bytes)
    return {run.id: run for run in runs}


async def delete_notices(database: Database, ids: list[int], heard: list[int]) -> None:
    """`heard` is those that their trigger listened to. A later catch-up passes over their runs."""
    await database.execute(_DELETE, ids, heard)
