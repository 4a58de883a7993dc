"""Writes applied queues."""

from collections.abc import Mapping

from hairspring_core.definitions.queues import Queue
from hairspring_core.store.database import Database
from hairspring_core.values.times import parse_duration


async def write_queues(
    database: Database, queues: Mapping[str, Queue], specs: Mapping[str, str], removed: list[str]
) -> None:
    await database.execute(
        """with removed as (update hairspring.queues set removed_at = now() where name = any($6))
           insert into hairspring.queues (name, spec, retries, lease, sla)
           select name, spec, retries, lease * interval '1 second', sla * interval '1 second'
           from unnest($1::text[], $2::text[], $3::integer[], $4::float8[], $5::float8[]) q(name, spec, retries, lease, sla)
           on conflict (name) do update
           set spec = excluded.spec, retries = excluded.retries, lease = excluded.lease, sla = excluded.sla,
               removed_at = null, forecast_at = default, alerted_at = default""",
        list(queues),
        [specs[name] for name in queues],
        [queue.retries for queue in queues.values()],
        [parse_duration(queue.lease) for queue in queues.values()],
        [queue.sla and parse_duration(queue.sla) for queue in queues.values()],
        removed,
    )
