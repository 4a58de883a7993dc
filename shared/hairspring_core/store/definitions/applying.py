"""What an apply reads and writes: revisions, entries, and the versions of triggers, workflows and calendars."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from hairspring_core.definitions.document import Key
from hairspring_core.definitions.settings import Settings
from hairspring_core.store.admission.policy import Policy
from hairspring_core.store.database import Database
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration


@dataclass(slots=True)
class Stored:
    owner: str
    spec: str
    cadence: str | None = None  # these three are a trigger's
    anchored_at: float = 0.0
    locked_since: str | None = None  # its poll's cursor.since as JSON, once an item has been stored


class NewTrigger(NamedTuple):
    """fn.new_trigger."""

    name: str
    workflow: str
    source: str
    search_text: str
    calendar: str | None
    context: str
    cadence: str | None
    policy: Policy
    disable_at: float | None


class NewWorkflowVersion(NamedTuple):
    name: str
    inputs: str
    spec: str


class Link(NamedTuple):
    """A trigger that names another, by `activity` or `input_from`."""

    name: str
    upstream: str
    activity: str | None


async def current_revision(database: Database) -> int:
    found: int = await database.fetchval("select revision from hairspring.installation")
    return found


async def stored_entries(
    database: Database, triggers: Collection[str] | None = None, groups: Collection[str] = ()
) -> dict[Key, Stored]:
    """Every entry; or, of the triggers, only these, the members of these groups, and all that they are linked to."""
    rows = await database.fetch(
        """with recursive wanted as (
               select id from hairspring.triggers
               where deleted_at is null and ($1::text[] is null or name = any($1) or (policy).shared_as = any($2))
               union
               select l.trigger_id + l.upstream_id - w.id from wanted w
               join hairspring.trigger_links l on w.id in (l.trigger_id, l.upstream_id))
           select section, name, owner, spec, null, 0, null from hairspring.definitions where section < 'triggers' or section > 'triggers'
           union all
           select d.section, d.name, d.owner, d.spec, t.cadence, date_part('epoch', t.anchored_at),
                  (select since from hairspring.polls where trigger_id = t.id and cursor_position is not null)
           from hairspring.triggers t join hairspring.definitions d on d.section = 'triggers' and d.name = t.name
           where t.id = any(array(table wanted))""",
        None if triggers is None else [name for name in triggers if "\0" not in name],  # faulty names come too
        list(groups),
    )
    return {(row[0], row[1]): Stored(*row[2:]) for row in rows}


async def begin_revision(
    database: Database, after: int | None, mark: tuple[int, int], stream_marks: Mapping[str, tuple[int, int]]
) -> int | None:
    """Takes the lock that orders applies. None if another has been made since `after`.

    A mark is the sequence and time of a stream's last message: Hairspring's own, and users' by name.
    """
    found: int | None = await database.fetchval(
        """with raised as (
               update hairspring.installation set revision = revision + 1 where revision = coalesce($1, revision)
               returning revision)
           insert into hairspring.revisions (id, mark_sequence, mark_time, stream_marks)
           select revision, $2, $3, $4 from raised returning id""",
        after,
        *mark,
        data.encode(stream_marks).decode(),
    )
    return found


async def write_entries(database: Database, written: Mapping[Key, Stored], deleted: list[Key]) -> None:
    await database.execute(
        """with removed as (
               delete from hairspring.definitions d using unnest($5::text[], $6::text[]) gone(section, name)
               where d.section = gone.section and d.name = gone.name)
           insert into hairspring.definitions select * from unnest($1::text[], $2::text[], $3::text[], $4::text[])
           on conflict (section, name) do update set owner = excluded.owner, spec = excluded.spec""",
        [section for section, _ in written],
        [name for _, name in written],
        [entry.owner for entry in written.values()],
        [entry.spec for entry in written.values()],
        [section for section, _ in deleted],
        [name for _, name in deleted],
    )


async def write_settings(database: Database, settings: Settings) -> None:
    """Also has runners look again at calendars and maintenance windows, and admission at every lane."""
    await database.execute(
        """with woken as (insert into hairspring.lane_wakeups values ('ready', '{0}', '{0}'))
           update hairspring.installation set closures_revision = revision, rates = $1, concurrency = $2,
               run_retention = $3 * interval '1 second', event_retention = $4 * interval '1 second',
               audit_retention = $5 * interval '1 second'""",
        settings.rate_limit and settings.rate_limit.as_list(),
        settings.concurrency,
        parse_duration(settings.retention.runs),
        parse_duration(settings.retention.events),
        parse_duration(settings.retention.audit),
    )


async def record_webhooks(database: Database, revision: int) -> None:
    await database.execute(
        """update hairspring.revisions
           set webhooks = array(select name from hairspring.definitions where section = 'webhooks') where id = $1""",
        revision,
    )


async def write_workflows(database: Database, versions: list[NewWorkflowVersion]) -> None:
    await database.execute(
        "insert into hairspring.workflow_versions (name, inputs, spec) select * from unnest($1::text[], $2::text[], $3::text[])",
        *([version[column] for version in versions] for column in range(3)),
    )


async def write_calendars(database: Database, specs: Mapping[str, str]) -> None:
    query = "insert into hairspring.calendar_versions (name, spec) select * from unnest($1::text[], $2::text[])"
    await database.execute(query, list(specs), list(specs.values()))


async def write_triggers(database: Database, rows: list[NewTrigger]) -> dict[str, int]:
    """Keeps the state of those that exist, and returns the ids of all."""
    written = await database.fetch(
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


async def rename_triggers(database: Database, renames: Mapping[str, str]) -> None:
    """Before anything else is written. The entries under the new names are the caller's to write."""
    await database.execute(
        """with removed as (delete from hairspring.definitions where section = 'triggers' and name = any($1))
           update hairspring.triggers t set name = r.new, former_names = t.former_names || t.name
           from unnest($1::text[], $2::text[]) r(old, new) where t.name = r.old and t.deleted_at is null""",
        *(list(renames), list(renames.values())),
    )


async def part_from_namesakes(database: Database, created: list[int]) -> None:
    """A new trigger must not share its seen ids with one that had its name and was renamed."""
    await database.execute(
        """update hairspring.triggers t set former_names = array[t.name || '#' || t.id]
           where t.id = any($1)
             and t.name in (select former_names[1] from hairspring.triggers where former_names <> '{}')""",
        created,
    )


async def delete_triggers(database: Database, names: list[str]) -> list[int]:
    rows = await database.fetch(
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


async def begin_replays(database: Database, starts: dict[int, float]) -> None:
    query = "insert into hairspring.replays (trigger_id, since) select * from unnest($1::integer[], $2::float8[])"
    await database.execute(query, list(starts), list(starts.values()))


async def set_state(database: Database, names: list[str], enabled: bool | None, paused: bool | None) -> list[int]:
    rows = await database.fetch(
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


async def absent_triggers(database: Database, names: list[str]) -> list[str]:
    rows = await database.fetch(
        "select name from hairspring.triggers where deleted_at is null and name = any($1)", names
    )
    return sorted(set(names) - {row[0] for row in rows})


async def renew_versions(database: Database, trigger_ids: list[int], revision: int) -> None:
    """Ends these triggers' versions and begins new ones for those that remain. Admission and the clock then look again."""
    ended = await database.fetch(
        """update hairspring.trigger_versions set until_revision = $2
           where until_revision is null and trigger_id = any($1) returning trigger_id""",
        trigger_ids,
        revision,
    )
    await database.execute(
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
    await database.execute(
        """select fn.wake_lanes(array(
               select (0, id, stage, null)::fn.run_ref
               from unnest($1::integer[]) id, unnest('{ready,resumable}'::hairspring.stage[]) stage))""",
        [row[0] for row in ended],
    )


async def write_links(
    database: Database, links: list[Link], *, written: list[str], deleted: list[int], revision: int
) -> None:
    """Replaces the links of these triggers, once they are written. Runners read links again when closures_revision moves."""
    await database.execute(
        """with named as not materialized (select id, name from hairspring.triggers where deleted_at is null),
           wanted as materialized (
               select t.id as trigger_id, u.id as upstream_id, w.activity
               from unnest($1::text[], $2::text[], $3::text[]) w(name, upstream, activity)
               join named t on t.name = w.name join named u on u.name = w.upstream
           ), removed as (
               delete from hairspring.trigger_links
               where trigger_id = any($5 || array(select id from named where name = any($4)))
                 and (trigger_id, upstream_id) not in (select trigger_id, upstream_id from wanted)
               returning 1
           ), written as (
               insert into hairspring.trigger_links as l (trigger_id, upstream_id, activity, changed_at)
               select *, clock_timestamp() from wanted
               on conflict (trigger_id, upstream_id) do update set activity = excluded.activity, changed_at = excluded.changed_at
               where l.activity::jsonb is distinct from excluded.activity::jsonb
               returning 1
           )
           update hairspring.installation set closures_revision = $6 where exists (table removed) or exists (table written)""",
        *([link[column] for link in links] for column in range(3)),
        *(written, deleted, revision),
    )
