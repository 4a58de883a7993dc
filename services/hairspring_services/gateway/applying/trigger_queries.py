"""The SQL that writes triggers and their versions. The caller owns the transaction."""

from typing import Any

from hairspring_core.store.database import Database


async def write(connection: Database, rows: list[tuple[Any, ...]]) -> dict[str, int]:
    """Keeps the state of those that exist, and returns the ids of all."""
    written = await connection.fetch(
        """insert into hairspring.triggers as t (name, workflow, source, search_text, calendar, context, cadence, policy, disable_at)
           select * from unnest($1::fn.new_trigger[])
           on conflict (name) where deleted_at is null do update
           set workflow = excluded.workflow, source = excluded.source, search_text = excluded.search_text,
               calendar = excluded.calendar, context = excluded.context, cadence = excluded.cadence, policy = excluded.policy,
               disable_at = excluded.disable_at, overridden = t.overridden and t.disable_at is not distinct from excluded.disable_at,
               anchored_at = case when t.cadence is distinct from excluded.cadence then excluded.anchored_at else t.anchored_at end,
               -- A pause for failures outlasts the option that caused it.
               paused = t.paused or exists (select from hairspring.failure_counts f where f.trigger_id = t.id and f.paused)
           returning name, id""",
        rows,
    )
    return {row[0]: row[1] for row in written}


async def delete(connection: Database, names: list[str]) -> list[int]:
    rows = await connection.fetch(
        """with deleted as (
               update hairspring.triggers set deleted_at = now() where deleted_at is null and name = any($1) returning id
           ), unscheduled as (
               delete from hairspring.schedules where trigger_id = any(array(select id from deleted))
           ), unreplayed as (
               delete from hairspring.replays where trigger_id = any(array(select id from deleted))
           )
           select id from deleted""",
        names,
    )
    return [row[0] for row in rows]


async def begin_replays(connection: Database, starts: dict[int, float]) -> None:
    query = "insert into hairspring.replays (trigger_id, since) select * from unnest($1::integer[], $2::float8[])"
    await connection.execute(query, list(starts), list(starts.values()))


async def set_state(connection: Database, names: list[str], enabled: bool | None, paused: bool | None) -> list[int]:
    rows = await connection.fetch(
        """with changed as (
               update hairspring.triggers t
               set enabled = coalesce($2, t.enabled), paused = coalesce($3, t.paused),
                   enabled_at = case when $2 and old.state = 'disabled' then clock_timestamp() else t.enabled_at end,
                   overridden = t.overridden or coalesce($2 and t.disable_at <= date_part('epoch', now()), false)
               from fn.trigger_states old where old.id = t.id and old.name = any($1) returning t.id
           ), forgiven as (
               delete from hairspring.failure_counts where not $3 and paused and trigger_id = any(array(select id from changed))
           )
           select id from changed""",
        *(names, enabled, paused),
    )
    return [row[0] for row in rows]


async def absent(database: Database, names: list[str]) -> list[str]:
    rows = await database.fetch(
        "select name from hairspring.triggers where deleted_at is null and name = any($1)", names
    )
    return sorted(set(names) - {row[0] for row in rows})


async def renew_versions(connection: Database, trigger_ids: list[int], revision: int) -> None:
    """Ends these triggers' versions and begins new ones for those that remain. Admission and the clock then look again."""
    ended = await connection.fetch(
        """update hairspring.trigger_versions set until_revision = $2
           where until_revision is null and trigger_id = any($1) returning trigger_id""",
        trigger_ids,
        revision,
    )
    await connection.execute(
        """with renewed as materialized (
               select * from hairspring.triggers where id = any($1) and deleted_at is null
           ), versions as (
               insert into hairspring.trigger_versions (
                   trigger_id, workflow_version_id, calendar_version_id, spec, context, enabled, enabled_at, disable_at,
                   anchored_at, created_at, from_revision)
               select t.id, (select max(w.id) from hairspring.workflow_versions w where w.name = t.workflow),
                      (select max(c.id) from hairspring.calendar_versions c where c.name = t.calendar),
                      (select d.spec from hairspring.definitions d where d.section = 'triggers' and d.name = t.name),
                      t.context, t.enabled, date_part('epoch', t.enabled_at), case when not t.overridden then t.disable_at end,
                      date_part('epoch', t.anchored_at), date_part('epoch', clock_timestamp()), $2
               from renewed t returning id, trigger_id, anchored_at, created_at
           )
           insert into hairspring.schedules as s (trigger_id, version_id, through, next_at)
           select v.trigger_id, v.id, v.anchored_at, case when not t.paused then v.created_at end
           -- Not a join with `renewed`: statistics from before a large apply would make that quadratic.
           from versions v, lateral (select * from hairspring.triggers where id = v.trigger_id offset 0) t
           where t.source = 'schedule' or exists (select from hairspring.schedules where trigger_id = t.id)
           on conflict (trigger_id) do update set step = s.step + 1, next_at = excluded.next_at""",
        trigger_ids,
        revision,
    )
    await connection.execute(
        """select fn.wake_lanes(array(
               select (0, id, stage, null)::fn.run_ref
               from unnest($1::integer[]) id, unnest('{ready,resumable}'::hairspring.stage[]) stage))""",
        [row[0] for row in ended],
    )
