"""What a live run waits for, and which runs are in its way."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from hairspring_core.runs.states import Ending, LiveStage
from hairspring_core.store.database import Database
from hairspring_core.store.runs.reading import WAIT_COLUMNS, WAIT_JOINS, WaitFacts


class BriefRow(Struct, gc=False):
    id: int
    trigger_id: int
    stage: LiveStage | Ending
    reason: str | None
    event_id: str | None
    created_at: datetime


class LiveRun(WaitFacts, gc=False):
    id: int
    trigger_id: int
    key_hash: int | None
    expires_at: datetime | None
    shared_as: str | None
    times_out_at: datetime | None


BRIEF = "id, trigger_id, stage, reason, event_id, created_at"
_LIVE = f"""
    select {WAIT_COLUMNS},
           r.id, r.trigger_id, r.key_hash, r.expires_at, (t.policy).shared_as,
           -- The evaluator keeps the time for a wait for an event, so the run itself has no timer.
           (select to_timestamp(min(due_at)) from hairspring.waits where run_id = r.id and r.stage = 'sleeping') as times_out_at
    from hairspring.live_runs r join hairspring.triggers t on t.id = r.trigger_id {WAIT_JOINS} where r.id = any($1)"""
_SPEC = """
    select spec from hairspring.trigger_versions where id = (
        select version_id from hairspring.live_runs where id = $1
        union all
        select version_id from hairspring.finished_runs
        where stage = any(enum_range('succeeded'::hairspring.stage, null)) and id = $1 limit 1)"""
# The trigger itself, and those that share its concurrency.
_SHARING = """(select id as sharer from hairspring.triggers
               where id = $2 or (policy).shared_as = $3 and (policy).shared_as is not null) sharing"""
_STARTED = "'{running,sleeping,paused,resumable}'"
_AHEAD_IN_KEY = f"""
    select r.* from {_SHARING}, unnest({_STARTED}::hairspring.stage[] || '{{ready,queued}}') s, lateral (
        select {BRIEF} from hairspring.live_runs
        where key_scope = $4::bigint # sharer and stage = s and id <> $1 and (id < $1 or s <> 'queued') order by id limit 5) r
    order by id limit 5"""
_AHEAD_IN_LANE = f"""
    select r.* from {_SHARING}, unnest({_STARTED}::hairspring.stage[]) s, lateral (
        select {BRIEF} from hairspring.live_runs where stage = s and trigger_id = sharer and id <> $1 order by id limit 5) r
    order by id limit 5"""


async def live_runs(database: Database, run_ids: Sequence[int]) -> list[LiveRun]:
    return await database.rows(LiveRun, _LIVE, run_ids)


async def ahead_in_key(database: Database, run: LiveRun) -> list[BriefRow]:
    return await database.rows(BriefRow, _AHEAD_IN_KEY, run.id, run.trigger_id, run.shared_as, run.key_hash)


async def ahead_in_lane(database: Database, run: LiveRun) -> list[BriefRow]:
    return await database.rows(BriefRow, _AHEAD_IN_LANE, run.id, run.trigger_id, run.shared_as)


async def first_deadline(database: Database, run_id: int) -> datetime | None:
    due_at: datetime | None = await database.fetchval(
        "select min(due_at) from hairspring.deadlines where run_id = $1", run_id
    )
    return due_at


async def trigger_spec(database: Database, run_id: int) -> str | None:
    """Of the version that made the run."""
    spec: str | None = await database.fetchval(_SPEC, run_id)
    return spec
