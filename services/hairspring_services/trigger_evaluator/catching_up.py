"""An activity trigger that has been enabled or redefined fires for the then latest upstream run, if that qualifies."""

import math

import msgspec
from asyncpg import Record

from hairspring_core.definitions.activity import Activity
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.runs.activity import qualifies
from hairspring_core.runs.firing import decode_firing
from hairspring_core.runs.journal import decode_journal
from hairspring_core.runs.progress import Progress
from hairspring_core.store.database import Database

_BATCH = 50
# Runners learn of a new trigger a moment after the apply, so the latest run is looked at once more when they all have.
_SETTLING_SECONDS = 3.0

_DUE = """
    select l.trigger_id, l.upstream_id, l.activity, l.fired_through, as_of, date_part('epoch', as_of - now()) as due_in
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


async def catch_up(database: Database) -> float:
    """Returns how long may pass before the next call, if the definitions stay as they are."""
    links = await database.fetch(_DUE, _SETTLING_SECONDS, _BATCH)
    for link in links:
        if link["due_in"] <= 0:
            run_id = await _latest_if_it_qualifies(database, link)
            await database.execute(_NOTE, link["trigger_id"], link["upstream_id"], run_id, link["as_of"])
    return max(0.0, float(links[0]["due_in"])) if links else math.inf


async def _latest_if_it_qualifies(database: Database, link: Record) -> int | None:
    as_of = link["as_of"]
    last_id = int(as_of.timestamp() * 1e6)
    for started in await database.fetch(_STARTED, link["upstream_id"], link["fired_through"], as_of, last_id):
        run = await database.fetchrow(_RUN, started["id"], started["version_id"])
        if run is None or decode_firing(run["firing"]).mode == "test":
            continue
        workflow = msgspec.json.decode(run["spec"], type=Workflow)
        progress = Progress({step.id for step in workflow.cleanup}, workflow.may_fail)
        for entry in decode_journal(run["journal"]):
            progress.absorb(entry)
        activity, steps = msgspec.json.decode(link["activity"], type=Activity), [step.id for step in workflow.steps]
        return int(started["id"]) if qualifies(activity, progress, steps, workflow.may_fail) else None
    return None
