"""What time does to work queues: deferrals and leases end, and SLAs come near."""

from hairspring_core.runtime.service import Service
from hairspring_core.store.monitoring.incidents import raise_incident
from hairspring_core.store.queues import timers

_BATCH = 5000
_POLL_SECONDS = 0.5
_IDLE_SECONDS = 5.0


async def expire_items(service: Service) -> float:
    expired = await timers.expire_items(service.database, _BATCH)
    if expired.moved:
        await service.bus.hint("queues")
        return 0.01
    return max(0.01, min(_POLL_SECONDS if expired.has_queues else _IDLE_SECONDS, expired.next_in or _IDLE_SECONDS))


async def watch_slas(service: Service) -> float:
    """Forecasts one of the queues that are due. Each raises sla_at_risk at most hourly."""
    database = service.database
    queue = await timers.claim_forecast(database)
    if queue is None:
        return 1.0
    pace, at_risk = await timers.sla_risk(database, queue)
    if at_risk:
        detail = (
            f"At its present pace of {60 * (pace or 0):,.1f} items a minute, the queue {queue.name!r} "
            f"will miss its SLA for {at_risk:,} of them."
        )
        async with database.transaction() as connection:
            if await timers.mark_alerted(connection, queue.id):
                await raise_incident(connection, "sla_at_risk", detail)
    return 0.0
