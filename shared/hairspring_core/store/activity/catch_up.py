"""Activity triggers that have been enabled or redefined, and the upstream runs that they may have to fire for."""

from datetime import datetime

from msgspec import Struct

from hairspring_core.store.database import Database

_DUE = """
    select l.trigger_id, t.name, l.upstream_id, l.activity, l.fired_through, as_of,
           date_part('epoch', as_of - now()) as due_in
    from hairspring.trigger_links l join hairspring.triggers t on t.id = l.trigger_id,
         greatest(t.enabled_at, l.changed_at) since,
         lateral (select case when l.caught_up_at < since then since else since + $1 * interval '1 second' end) look (as_of)
    where l.activity is not null and t.enabled and l.caught_up_at < as_of
    order by due_in limit $2"""
# A run's id is the microsecond at which it was made.
_STARTED = """
    select r.id, r.version_id from unnest('{running,sleeping,paused,resumable,succeeded,failed,stopped}'::hairspring.stage[]) s,
    lateral (
        (select id, version_id, started_at from hairspring.live_runs
         where stage = s and trigger_id between $1 and $1 and id > $2 and id <= $4 order by trigger_id desc, id desc limit 20)
        union all
        (select id, version_id, started_at from hairspring.finished_runs
         where stage = s and trigger_id between $1 and $1 and id > $2 and id <= $4 order by trigger_id desc, id desc limit 20)) r
    where r.started_at <= $3 order by r.id desc"""
_RUN = """
    select r.firing, r.journal, w.spec from fn.followed_runs(array[$1::bigint], 1) r,
        hairspring.trigger_versions v join hairspring.workflow_versions w on w.id = v.workflow_version_id
    where v.id = $2 and r.firing is not null"""
_NOTE = """
    with noted as (
        insert into hairspring.activity (trigger_id, upstream_id, run_id, noticed_at, revision)
        select $1, $2, $3, $4, revision from hairspring.installation where $3::bigint is not null)
    update hairspring.trigger_links set caught_up_at = $4 where trigger_id = $1 and upstream_id = $2"""


class Link(Struct, gc=False):
    trigger_id: int
    name: str
    upstream_id: int
    activity: str
    fired_through: int
    as_of: datetime
    due_in: float


class StartedRun(Struct, gc=False):
    id: int
    version_id: int


class RunWithWorkflow(Struct, gc=False):
    firing: bytes
    journal: bytes
    spec: str


async def links_to_catch_up(database: Database, second_look: float, most: int) -> list[Link]:
    """Soonest first. Each is due when it changes, and again `second_look` seconds later."""
    return await database.rows(Link, _DUE, second_look, most)


async def started_runs(database: Database, link: Link) -> list[StartedRun]:
    """The upstream's latest as of the link's time that it has not fired for, newest first."""
    last_id = int(link.as_of.timestamp() * 1e6)
    return await database.rows(StartedRun, _STARTED, link.upstream_id, link.fired_through, link.as_of, last_id)


async def with_workflow(database: Database, run: StartedRun) -> RunWithWorkflow | None:
    return await database.row(RunWithWorkflow, _RUN, run.id, run.version_id)


async def mark_caught_up(database: Database, link: Link, run_id: int | None) -> None:
    """Writes a notice too, if there is a run to fire for."""
    await database.execute(_NOTE, link.trigger_id, link.upstream_id, run_id, link.as_of)
