"""Runs, live and finished alike, for showing."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from hairspring_core.runs.states import ENDINGS, STATE_OF, Ending, LiveStage
from hairspring_core.store.database import Database


class WaitFacts(Struct, gc=False):
    """All that may be keeping a run waiting."""

    stage: LiveStage | Ending
    reason: str | None
    due_at: datetime | None
    paused: bool
    held_by: str | None
    held_until: datetime | None
    key_opens_at: datetime | None
    paused_by_failures: bool
    task_reason: str | None
    unenrolled: bool | None
    gives_up_at: datetime | None
    shortfall: str | None
    caps_keys: bool
    shared_opens_at: datetime | None
    shared_cap_reached: bool | None
    runners: int


class RunRow(WaitFacts, gc=False):
    id: int
    key: str | None
    event_id: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    body_id: int | None
    trigger: str
    workflow_version_id: int
    workflow: str
    firing: bytes | None  # None, as is the journal, if the run is larger than was asked for
    journal: bytes | None
    record_counts: list[tuple[str, str, int]]  # channel, state and count


class StageCount(Struct, gc=False):
    trigger_id: int
    stage: LiveStage | Ending
    runs: int


# For runs `r` of triggers `t`. The columns are the fields of WaitFacts.
WAIT_JOINS = """
    left join hairspring.lanes lane on lane.trigger_id = r.trigger_id
         and lane.stage = case r.stage when 'queued' then 'ready' else r.stage end
    left join hairspring.key_timers timer on r.stage = 'queued' and timer.key_hash = r.key_hash and timer.trigger_id = r.trigger_id"""
WAIT_COLUMNS = """
    r.stage::text, r.reason, r.due_at,
    t.paused, lane.held_by, nullif(lane.next_at, 'infinity') as held_until, timer.opens_at as key_opens_at,
    exists (select from hairspring.failure_counts f where f.trigger_id = t.id and f.paused) as paused_by_failures,
    case when r.stage = 'sleeping' then fn.task_reason(r.id) end as task_reason,
    r.cohort = fn.no_cohort() as unenrolled, r.gives_up_at,
    case when r.stage = 'constrained' then fn.shortfall(r.cohort, r.trigger_id)
         when r.stage = 'sleeping' then (
             select fn.shortfall(cohort, null) from hairspring.count_waits where run_id = r.id limit 1) end as shortfall,
    (t.policy).per_key is not null as caps_keys,
    (select (fn.rate_allowance(0, rates, now())).opens_at from hairspring.installation) as shared_opens_at,
    (select fn.count_started(null, concurrency) >= concurrency from hairspring.installation
     where concurrency is not null) as shared_cap_reached,
    (select count(*) from hairspring.runners where expires_at > now()) as runners"""
# For runs `r`.
_RECORD_COUNTS = """array(
    select (s.channel, c.state, c.records) from hairspring.record_sets s, lateral (
        select state, records from hairspring.record_counts where set_id = s.id offset 0) c
    where s.run_id = r.id and not s.discarded order by s.id, c.state <> 'targeted', c.state) as record_counts"""
_LOOKED_PAST = 2000

# `r` is the runs that were picked, and $1 the size up to which a run's contents are read.
_DETAILS = f"""
    select {WAIT_COLUMNS},
           r.id, r.key, r.event_id, r.created_at, r.started_at, r.finished_at, r.body_id,
           t.name as trigger, v.workflow_version_id,
           (select name from hairspring.workflow_versions where id = v.workflow_version_id) as workflow,
           case when r.weight <= $1 then r.firing end as firing,
           case when r.weight <= $1 then coalesce(r.journal, fn.journal_of(r.id), '') end as journal,
           {_RECORD_COUNTS}
    from picked r
    join hairspring.triggers t on t.id = r.trigger_id
    join hairspring.trigger_versions v on v.id = r.version_id {WAIT_JOINS}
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

_MOST_READ = 1000

# A trigger's live runs are tallied together, so one of its stages need not be counted: it has the rest. That is the
# stage which is found to be large; or, of several, the one furthest from starting, as a backlog is.
_COUNTS = """
    with totals as materialized (
        select trigger_id as id, sum(runs) as runs from fn.live_run_counts where trigger_id = any($1) group by 1
    ), probed as materialized (
        select id, stage, fn.count_in_stage(id, stage, $2) as runs
        from totals, unnest(enum_range(null, 'resumable'::hairspring.stage)) stage where totals.runs > 0
    ), counted as materialized (
        select id, stage, case when runs < $2 then runs
                               when row_number() over (partition by id order by runs desc, stage) > 1
                               then fn.count_in_stage(id, stage, null) end as runs
        from probed where runs > 0
    )
    select id as trigger_id, stage::text, coalesce(c.runs, t.runs - coalesce(sum(c.runs) over (partition by id), 0))::bigint as runs
    from counted c join totals t using (id)
    union all
    select trigger_id, stage::text, sum(runs)::bigint from fn.run_counts where trigger_id = any($1) group by 1, 2"""


async def newest_runs(
    database: Database, *, trigger: str | None, state: str | None, before: int, most: int, largest: int
) -> list[RunRow]:
    """The contents of a run that has more than `largest` bytes are left out."""
    stages = [stage for stage in STATE_OF if state in (None, STATE_OF[stage])]
    endings = [ending for ending in ENDINGS if state in (None, ending)]
    arguments = (largest, stages, endings, before, most)
    if trigger:
        return await database.rows(RunRow, _OF_TRIGGER, *arguments, trigger)
    return await database.rows(RunRow, _OF_ALL, *arguments)


async def run_by_id(database: Database, run_id: int) -> RunRow | None:
    return await database.row(RunRow, _ONE, 2**31 - 1, run_id)


async def large_event(database: Database, body_id: int) -> bytes | None:
    event: bytes | None = await database.fetchval("select event from hairspring.bodies where id = $1", body_id)
    return event


async def stage_counts(database: Database, trigger_ids: Sequence[int]) -> list[StageCount]:
    """Without reading a backlog."""
    return await database.rows(StageCount, _COUNTS, trigger_ids, _MOST_READ)
