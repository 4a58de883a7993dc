"""The SQL that writes definitions. The caller owns the transaction."""

from collections.abc import Collection

from hairspring.bus.stream import Position
from hairspring.definitions.document import Key
from hairspring.definitions.settings import Settings
from hairspring.store.database import Connection, Database
from hairspring.values import data
from hairspring.values.times import parse_duration
from hairspring_services.gateway.applying.changes import Changes, Stored


async def revision(database: Database) -> int:
    found: int = await database.fetchval("select revision from hairspring.installation")
    return found


async def stored(database: Database, triggers: Collection[str] | None = None) -> dict[Key, Stored]:
    """Every entry; or, of the triggers, only these."""
    rows = await database.fetch(
        """select section, name, owner, spec from hairspring.definitions where section < 'triggers' or section > 'triggers'
           union all
           select section, name, owner, spec from hairspring.definitions
           where section = 'triggers' and ($1::text[] is null or name = any($1))""",
        None if triggers is None else list(triggers),
    )
    return {(row[0], row[1]): Stored(row[2], row[3]) for row in rows}


async def begin_revision(connection: Connection, after: int | None, mark: Position) -> int | None:
    """Takes the lock that orders applies. None if another has been made since `after`."""
    found: int | None = await connection.fetchval(
        """with raised as (
               update hairspring.installation set revision = revision + 1 where revision = coalesce($1, revision)
               returning revision)
           insert into hairspring.revisions (id, mark_sequence, mark_time) select revision, $2, $3 from raised returning id""",
        after,
        *mark,
    )
    return found


async def write_entries(connection: Connection, changes: Changes) -> None:
    await connection.execute(
        """with removed as (
               delete from hairspring.definitions d using unnest($5::text[], $6::text[]) gone(section, name)
               where d.section = gone.section and d.name = gone.name)
           insert into hairspring.definitions select * from unnest($1::text[], $2::text[], $3::text[], $4::text[])
           on conflict (section, name) do update set owner = excluded.owner, spec = excluded.spec""",
        [section for section, _ in changes.written],
        [name for _, name in changes.written],
        [entry.owner for entry in changes.written.values()],
        [entry.spec for entry in changes.written.values()],
        [section for section, _ in changes.deleted],
        [name for _, name in changes.deleted],
    )


async def write_settings(connection: Connection, settings: Settings) -> bool:
    """Returns whether the time zone changed."""
    before = await connection.fetchval("select timezone from hairspring.installation")
    await connection.execute(
        """update hairspring.installation set timezone = $1, rates = $2,
               run_retention = $3 * interval '1 second', event_retention = $4 * interval '1 second'""",
        settings.timezone,
        settings.rate_limit and settings.rate_limit.as_list(),
        parse_duration(settings.retention.runs),
        parse_duration(settings.retention.events),
    )
    return bool(before != settings.timezone)


async def note_webhooks(connection: Connection, revision: int) -> None:
    await connection.execute(
        """update hairspring.revisions
           set webhooks = array(select name from hairspring.definitions where section = 'webhooks') where id = $1""",
        revision,
    )


async def write_workflows(connection: Connection, changes: Changes) -> None:
    names = changes.names("workflows")
    await connection.execute(
        "insert into hairspring.workflow_versions (name, inputs, spec) select * from unnest($1::text[], $2::text[], $3::text[])",
        names,
        [data.encode(changes.definitions.workflows[name].inputs).decode() for name in names],
        [changes.written["workflows", name].spec for name in names],
    )


async def write_triggers(connection: Connection, changes: Changes) -> None:
    """Keeps the state of those that exist."""
    rows = []
    for name in changes.names("triggers"):
        trigger = changes.definitions.triggers[name]
        words = " ".join((name, trigger.workflow, trigger.description, data.as_text(trigger.labels or "")))
        rates = trigger.rate_limit and trigger.rate_limit.as_list()
        rows.append((name, trigger.workflow, trigger.source, words.casefold().replace("\0", " "), rates))
    await connection.execute(
        """insert into hairspring.triggers (name, workflow, source, search_text, rates)
           select * from unnest($1::hairspring.new_trigger[])
           on conflict (name) where deleted_at is null do update
           set workflow = excluded.workflow, source = excluded.source, search_text = excluded.search_text, rates = excluded.rates""",
        rows,
    )


async def delete_triggers(connection: Connection, names: list[str]) -> list[int]:
    query = "update hairspring.triggers set deleted_at = now() where deleted_at is null and name = any($1) returning id"
    return [row[0] for row in await connection.fetch(query, names)]


async def trigger_ids(connection: Connection, names: list[str], workflows: list[str], everything: bool) -> list[int]:
    query = (
        "select id from hairspring.triggers where deleted_at is null and ($3 or name = any($1) or workflow = any($2))"
    )
    return [row[0] for row in await connection.fetch(query, names, workflows, everything)]


async def set_state(connection: Connection, names: list[str], enabled: bool | None, paused: bool | None) -> list[int]:
    """Returns the triggers that this changed."""
    rows = await connection.fetch(
        """update hairspring.triggers set enabled = coalesce($2, enabled), paused = coalesce($3, paused)
           where deleted_at is null and name = any($1) and (enabled <> $2 or paused <> $3) returning id""",
        *(names, enabled, paused),
    )
    return [row[0] for row in rows]


async def absent_triggers(database: Database, names: list[str]) -> list[str]:
    rows = await database.fetch(
        "select name from hairspring.triggers where deleted_at is null and name = any($1)", names
    )
    return sorted(set(names) - {row[0] for row in rows})


async def renew_versions(connection: Connection, trigger_ids: list[int], revision: int) -> None:
    """Ends these triggers' versions, begins new ones for those that remain, and has admission look at them again."""
    ended = await connection.fetch(
        """update hairspring.trigger_versions set until_revision = $2
           where until_revision is null and trigger_id = any($1) returning trigger_id""",
        trigger_ids,
        revision,
    )
    await connection.execute(
        """insert into hairspring.trigger_versions (trigger_id, workflow_version_id, spec, timezone, enabled, from_revision)
           select t.id, (select max(w.id) from hairspring.workflow_versions w where w.name = t.workflow),
                  (select d.spec from hairspring.definitions d where d.section = 'triggers' and d.name = t.name),
                  (select timezone from hairspring.installation), t.enabled, $2
           from hairspring.triggers t where t.id = any($1) and t.deleted_at is null""",
        trigger_ids,
        revision,
    )
    await connection.execute(
        "select hairspring.nudge(array(select (0, id, 'ready')::hairspring.place from unnest($1::integer[]) id))",
        [row[0] for row in ended],
    )
