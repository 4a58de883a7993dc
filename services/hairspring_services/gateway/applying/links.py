"""Which triggers name which others, by `activity` or `input_from`."""

from typing import Any

from hairspring_core.store.database import Database
from hairspring_core.values import data
from hairspring_services.gateway.applying.changes import Changes, upstreams_of


async def write(connection: Database, changes: Changes, deleted: list[int], revision: int) -> None:
    """After the triggers have been written. Runners read the links again whenever the closures's revision moves."""
    names, rows = changes.names("triggers"), list[tuple[Any, ...]]()
    for name in names:
        entry = data.decode(changes.written["triggers", name].spec)
        activity = entry.get("activity") or {}
        for upstream in upstreams_of(entry):
            rows.append(
                (name, upstream, data.encode(activity).decode() if upstream == activity.get("trigger") else None)
            )
    await connection.execute(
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
        *([row[column] for row in rows] for column in range(3)),
        *(names, deleted, revision),
    )
