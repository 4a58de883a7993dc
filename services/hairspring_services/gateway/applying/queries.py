"""The SQL that writes definitions. The caller owns the transaction."""

from collections.abc import Collection

from hairspring_core.bus.stream import OWN, Position
from hairspring_core.definitions.document import Key
from hairspring_core.definitions.settings import Settings
from hairspring_core.store.database import Database
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration
from hairspring_services.gateway.applying.changes import Changes, Stored


async def revision(database: Database) -> int:
    found: int = await database.fetchval("select revision from hairspring.installation")
    return found


async def stored(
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


async def begin_revision(connection: Database, after: int | None, marks: dict[str, Position]) -> int | None:
    """Takes the lock that orders applies. None if another has been made since `after`."""
    found: int | None = await connection.fetchval(
        """with raised as (
               update hairspring.installation set revision = revision + 1 where revision = coalesce($1, revision)
               returning revision)
           insert into hairspring.revisions (id, mark_sequence, mark_time, stream_marks)
           select revision, $2, $3, $4 from raised returning id""",
        after,
        *marks[OWN],
        data.encode({name: mark for name, mark in marks.items() if name != OWN}).decode(),
    )
    return found


async def write_entries(connection: Database, changes: Changes) -> None:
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


async def write_settings(connection: Database, settings: Settings) -> None:
    """Also has runners look again at calendars and maintenance windows, and admission at every lane."""
    await connection.execute(
        """with nudged as (insert into hairspring.lane_wakeups values ('ready', '{0}', '{0}'))
           update hairspring.installation set closures_revision = revision, rates = $1, concurrency = $2,
               run_retention = $3 * interval '1 second', event_retention = $4 * interval '1 second',
               audit_retention = $5 * interval '1 second'""",
        settings.rate_limit and settings.rate_limit.as_list(),
        settings.concurrency,
        parse_duration(settings.retention.runs),
        parse_duration(settings.retention.events),
        parse_duration(settings.retention.audit),
    )


async def note_webhooks(connection: Database, revision: int) -> None:
    await connection.execute(
        """update hairspring.revisions
           set webhooks = array(select name from hairspring.definitions where section = 'webhooks') where id = $1""",
        revision,
    )


async def write_workflows(connection: Database, changes: Changes) -> None:
    names = changes.names("workflows")
    await connection.execute(
        "insert into hairspring.workflow_versions (name, inputs, spec) select * from unnest($1::text[], $2::text[], $3::text[])",
        names,
        [data.encode(changes.definitions.workflows[name].inputs).decode() for name in names],
        [changes.written["workflows", name].spec for name in names],
    )


async def write_calendars(connection: Database, changes: Changes) -> None:
    names = changes.names("calendars")
    query = "insert into hairspring.calendar_versions (name, spec) select * from unnest($1::text[], $2::text[])"
    await connection.execute(query, names, [changes.written["calendars", name].spec for name in names])
