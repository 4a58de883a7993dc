"""The SQL that writes queues. The caller owns the transaction."""

from hairspring_core.store.database import Database
from hairspring_core.values.times import parse_duration
from hairspring_services.gateway.applying.changes import Changes


async def write(connection: Database, changes: Changes) -> None:
    names, removed = changes.names("queues"), changes.deleted_names("queues")
    if not names and not removed:
        return
    queues = [changes.definitions.queues[name] for name in names]
    await connection.execute(
        """with removed as (update hairspring.queues set removed_at = now() where name = any($6))
           insert into hairspring.queues (name, spec, retries, lease, sla)
           select name, spec, retries, lease * interval '1 second', sla * interval '1 second'
           from unnest($1::text[], $2::text[], $3::integer[], $4::float8[], $5::float8[]) q(name, spec, retries, lease, sla)
           on conflict (name) do update
           set spec = excluded.spec, retries = excluded.retries, lease = excluded.lease, sla = excluded.sla,
               removed_at = null, forecast_at = default, alerted_at = default""",
        names,
        [changes.written["queues", name].spec for name in names],
        [queue.retries for queue in queues],
        [parse_duration(queue.lease) for queue in queues],
        [queue.sla and parse_duration(queue.sla) for queue in queues],
        removed,
    )
