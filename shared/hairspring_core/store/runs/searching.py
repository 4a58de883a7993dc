"""Finds the runs that an event made or cancelled.

Nothing is indexed by event id. A run's id is the time of its making, so each search reads a short range of ids.
"""

from typing import NamedTuple

from msgspec import Struct

from hairspring_core.store.database import Database
from hairspring_core.store.runs.explaining import BRIEF, BriefRow


class Span(NamedTuple):
    """Of run ids, which are microseconds."""

    first: int
    last: int


class SoughtEvent(NamedTuple):
    opening: bytes  # how its JSON begins
    id: str


class Search(Struct, gc=False):
    runs: list[BriefRow]
    read: int  # how many runs were looked at
    of_key: int  # how many of those have the key


# Whether a run has the event that begins with $1.
_HAS_EVENT = """(position($1::bytea in firing) > 0 or exists (
    select from hairspring.bodies b where b.id = body_id and substring(b.event for length($1::bytea)) = $1::bytea))"""
_MADE = f"""
    select {BRIEF} from (
        (select {BRIEF}, body_id, firing from hairspring.live_runs where id between $3 and $4 order by id limit $5)
        union all
        select r.* from unnest(enum_range('succeeded'::hairspring.stage, null)) s, lateral (
            select {BRIEF}, body_id, firing from hairspring.finished_runs
            where stage = s and id between $3 and $4 order by id limit $5) r) runs
    where event_id = $2 and {_HAS_EVENT} order by id"""
_OF_TRIGGER = f"""
    with runs as materialized (
        select {BRIEF}, key is not distinct from $6 as has_key,
               case when event_id = $2 or $8 and key is not distinct from $6 then {_HAS_EVENT} end as has_event
        from unnest(enum_range(null::hairspring.stage)) s, lateral (
            (select {BRIEF}, key, body_id, firing from hairspring.live_runs
             where stage = s and trigger_id = $7 and id between $3 and $4 order by id limit $5)
            union all
            (select {BRIEF}, key, body_id, firing from hairspring.finished_runs
             where s >= 'succeeded' and stage = s and trigger_id = $7 and id between $3 and $4 order by id limit $5)) r)
    select {BRIEF}, read, of_key
    from (select count(*) as read, count(*) filter (where has_key) as of_key from runs) counted
    left join runs on has_event order by id"""
_CANCELLED = f"""
    select {BRIEF} from (
        select {BRIEF}, key from hairspring.finished_runs where stage = 'stopped' and trigger_id = $1 and id <= $2
        order by id desc limit 20000) r
    where key = $3 and reason = $4
    union all
    select r.id, r.trigger_id, r.stage, s.reason, r.event_id, r.created_at
    from hairspring.stops s join hairspring.live_runs r on r.id = s.run_id where r.trigger_id = $1 and s.reason = $4
    order by id"""

_COUNT = """
    select count(*) from (
        select from unnest(enum_range(null::hairspring.stage)) s, lateral (
            select from hairspring.live_runs where stage = s and trigger_id = $1 and id between $2 and $3
            union all
            select from hairspring.finished_runs where s >= 'succeeded' and stage = s and trigger_id = $1 and id between $2 and $3) r
        limit $4) runs"""


async def runs_made_by(database: Database, event: SoughtEvent, span: Span, most: int) -> list[BriefRow]:
    return await database.rows(BriefRow, _MADE, *event, *span, most)


async def search_trigger(
    database: Database, event: SoughtEvent, span: Span, *, trigger_id: int, key: str | None, gathers: bool, most: int
) -> Search:
    """A trigger that `gathers` has several events in a run, so each of its runs with the key is opened."""
    rows = await database.fetch(_OF_TRIGGER, *event, *span, most, key, trigger_id, gathers)
    return Search([BriefRow(*row[:-2]) for row in rows if row["id"]], rows[0]["read"], rows[0]["of_key"])


async def cancelled_runs(
    database: Database, *, trigger_id: int, key: str | None, reason: str, through: int
) -> list[BriefRow]:
    return await database.rows(BriefRow, _CANCELLED, trigger_id, through, key, reason)


async def count_runs(database: Database, trigger_id: int, span: Span, most: int) -> int:
    count: int = await database.fetchval(_COUNT, trigger_id, *span, most)
    return count
