"""Runs, live and finished alike."""

from collections.abc import Mapping

from asyncpg import Record

from hairspring_core.messages.api import Page, RunView
from hairspring_core.runs.firing import decode_firing
from hairspring_core.runs.journal import decode_journal
from hairspring_core.runs.states import ENDINGS, STATE_OF
from hairspring_core.store.database import Database
from hairspring_core.values import data
from hairspring_services.gateway.views import reasons, records
from hairspring_services.gateway.views.paging import instant, paged
from hairspring_services.gateway.views.steps import StepGraph, step_graphs, step_views

_LISTED_BYTES = 32 * 1024
_LOOKED_PAST = 2000

# `r` is the runs that were picked, and $1 the size up to which a run's contents are read.
_DETAILS = f"""
    select r.id, r.stage::text, r.reason, r.key, r.event_id, r.created_at, r.started_at, r.finished_at, r.due_at, r.body_id,
           t.name as trigger, v.workflow_version_id,
           (select name from hairspring.workflow_versions where id = v.workflow_version_id) as workflow,
           case when r.weight <= $1 then r.firing end as firing,
           case when r.weight <= $1 then coalesce(r.journal, fn.journal_of(r.id), '') end as journal,
           {records.COUNTS}, {reasons.COLUMNS}
    from picked r
    join hairspring.triggers t on t.id = r.trigger_id
    join hairspring.trigger_versions v on v.id = r.version_id {reasons.JOINS}
    order by r.id desc
"""
_ONE = f"""
    with picked as (
        select * from fn.live_runs_shown where id = $2
        union all
        select * from fn.finished_runs_shown where id = $2 and stage = any(enum_range('succeeded'::hairspring.stage, null)))
    {_DETAILS}"""
_OF_LANE = """from hairspring.live_runs where stage = l.stage and trigger_id between l.trigger_id and l.trigger_id
              and id <= $4::bigint - 1 order by trigger_id desc, id desc"""
# No index has a stage's live runs in order. They are looked for among the newest of all stages, and if too few are there,
# lane by lane: a page can hold runs only of the lanes whose newest come first.
_LIVE_IDS = f"""
    recent as materialized (
        select id, stage from hairspring.live_runs where id < $4 and cardinality($2::hairspring.stage[]) > 0
        order by id desc limit $5 + {_LOOKED_PAST}
    ), enough as materialized (
        select count(*) < $5 + {_LOOKED_PAST} or count(*) filter (where stage = any($2)) >= $5 as found from recent
    ), lanes as (
        select stage, 2147483647 as trigger_id, null::bigint as newest from unnest($2) stage, enough where not found
        union all
        select l.stage, r.* from lanes l, lateral (
            select trigger_id, id from hairspring.live_runs where stage = l.stage and trigger_id < l.trigger_id
            order by trigger_id desc, id desc limit 1) r
    ), heads as materialized (
        select stage, trigger_id, case when newest < $4 then newest else (select id {_OF_LANE} limit 1) end as newest
        from lanes l where newest is not null order by 3 desc nulls last limit $5
    ), live as (
        select id from recent, enough where found and stage = any($2)
        union all
        select r.id from heads l, lateral (select id {_OF_LANE} limit $5) r
        order by id desc limit $5
    )"""
# Each branch reads the newest few from an index, so a page costs the same however many runs there are.
_OF_ALL = f"""
    with recursive {_LIVE_IDS}, picked as (
        select r.* from live, lateral (select * from fn.live_runs_shown where id = live.id offset 0) r
        union all
        select r.* from unnest($3::hairspring.stage[]) s, lateral (
            select * from fn.finished_runs_shown where stage = s and id < $4 order by id desc limit $5) r
        order by id desc limit $5)
    {_DETAILS}"""
_OF_TRIGGER = f"""
    with picked as (
        select r.* from hairspring.triggers t, unnest($2::hairspring.stage[] || $3::hairspring.stage[]) s, lateral (
            (select * from fn.live_runs_shown where stage = s and trigger_id between t.id and t.id and id <= $4::bigint - 1
             order by trigger_id desc, id desc limit $5)
            union all
            (select * from fn.finished_runs_shown where stage = s and trigger_id between t.id and t.id and id <= $4::bigint - 1
             order by trigger_id desc, id desc limit $5)) r
        where t.name = $6 order by r.id desc limit $5)
    {_DETAILS}"""


async def page(database: Database, trigger: str | None, state: str | None, before: int, size: int) -> Page[RunView]:
    stages = [stage for stage in STATE_OF if state in (None, STATE_OF[stage])]
    endings = [ending for ending in ENDINGS if state in (None, ending)]
    arguments = (_LISTED_BYTES, stages, endings, before, size + 1)
    rows = await (database.fetch(_OF_TRIGGER, *arguments, trigger) if trigger else database.fetch(_OF_ALL, *arguments))
    known = await step_graphs(database, {row["workflow_version_id"] for row in rows})
    return paged(rows, size, "id", lambda row: _view(row, known))


async def one(database: Database, run_id: int) -> RunView | None:
    row = await database.fetchrow(_ONE, 2**31 - 1, run_id)
    if row is None:
        return None
    run = _view(row, await step_graphs(database, {row["workflow_version_id"]}))
    firing = decode_firing(row["firing"])
    run.event, run.events = firing.event, firing.events
    if body := await database.fetchval("select event from hairspring.bodies where id = $1", row["body_id"]):
        run.event = data.decode(body)
    return run


def _view(row: Record, known: Mapping[int, StepGraph]) -> RunView:
    run = RunView(
        id=str(row["id"]),
        trigger=row["trigger"],
        workflow=row["workflow"],
        state=STATE_OF.get(row["stage"], row["stage"]),
        reason=reasons.reason_of(row),
        mode=None,
        key=row["key"],
        event_id=row["event_id"],
        created_at=instant(row["created_at"]),
        started_at=row["started_at"] and instant(row["started_at"]),
        finished_at=row["finished_at"] and instant(row["finished_at"]),
        records=records.counts_of(row),
    )
    if row["firing"] is not None:
        firing = decode_firing(row["firing"])
        run.mode, run.inputs, run.input_sources = firing.mode, firing.inputs, firing.sources
        run.scheduled_for, run.backfill = firing.scheduled_for, firing.backfill
        run.steps = step_views(
            known[row["workflow_version_id"]], decode_journal(row["journal"]), row["stage"] == "running"
        )
    return run
