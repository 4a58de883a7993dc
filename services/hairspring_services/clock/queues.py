"""What time does to work queues: deferrals and leases end, SLAs come near, and old items go."""

from hairspring_core.runtime.service import Service
from hairspring_core.store.monitoring.incidents import raise_incident

_BATCH = 5000
_POLL_SECONDS = 0.5
_IDLE_SECONDS = 5.0


async def tend_items(service: Service) -> float:
    row = await service.database.fetchrow(
        "select *, exists (select from hairspring.queues) as in_use from fn.expire_items($1)", _BATCH
    )
    assert row
    if row["moved"]:
        await service.bus.hint("queues")
        return 0.01
    return max(0.01, min(_POLL_SECONDS if row["in_use"] else _IDLE_SECONDS, row["next_in"] or _IDLE_SECONDS))


async def watch_slas(service: Service) -> float:
    """Forecasts one queue, of those whose turn it is. Each raises sla_at_risk at most hourly."""
    database = service.database
    queue = await database.fetchrow(
        """update hairspring.queues set forecast_at = now() + least(sla / 10, interval '1 minute')
           where id = (select id from hairspring.queues
                       where sla is not null and removed_at is null and forecast_at < now() - interval '1 second'
                         and alerted_at < now() - interval '1 hour'
                       order by forecast_at limit 1 for update skip locked)
           returning id, name, sla"""
    )
    if queue is None:
        return 1.0
    forecast = await database.fetchrow("select * from fn.forecast_queue($1, $2)", queue["id"], queue["sla"])
    if forecast and forecast["at_risk"]:
        detail = (
            f"At its present pace of {60 * forecast['pace']:,.1f} items a minute, the queue {queue['name']!r} "
            f"will miss its SLA for {forecast['at_risk']:,} of them."
        )
        async with database.transaction() as connection:
            query = "update hairspring.queues set alerted_at = now() where id = $1 and alerted_at < now() - interval '1 hour'"
            if await connection.execute(query, queue["id"]) == 1:
                await raise_incident(connection, "sla_at_risk", detail)
    return 0.0
