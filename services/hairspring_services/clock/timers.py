"""Delays, sleeps and ttls that have run out, and runs whose runner or trigger is gone."""

import structlog
from prometheus_client import Counter

from hairspring_core.runtime.service import Service
from hairspring_core.store.leases import LEASE_SECONDS

_BATCH = 1000
_log = structlog.get_logger()
_WOKEN = Counter("hairspring_runs_woken", "Runs whose delay, wait or retry pause ended.")
_EXPIRED = Counter("hairspring_runs_expired", "Runs that could not start within their ttl.")
_RESCUED = Counter("hairspring_runs_rescued", "Runs taken back from a runner that stopped answering.")


async def run_timers(service: Service) -> float:
    row = await service.database.fetchrow("select * from fn.run_timers($1)", _BATCH)
    assert row
    if row["woken"] or row["expired"]:
        await service.bus.hint("runs")
    _WOKEN.inc(row["woken"])
    _EXPIRED.inc(row["expired"])
    if max(row["woken"], row["expired"]) >= _BATCH:
        return 0.0
    # What is overdue and still here is in another clock's hands.
    return 1.0 if row["next_in"] is None else min(1.0, max(0.002, float(row["next_in"])))


async def rescue_runs(service: Service) -> float:
    # After PostgreSQL restarts, runners get one lease period to show that they are still there.
    await service.database.execute(
        "delete from hairspring.runners where expires_at < now() and now() > $1::timestamptz + $2 * interval '1 second'",
        await service.database.fetchval("select fn.serving_since()"),  # at every pass, to date a crash closely
        LEASE_SECONDS,
    )
    if count := await service.database.fetchval("select fn.release_runs(null, null)"):
        _log.warning("runs_rescued", count=count)
        _RESCUED.inc(count)
        await service.bus.hint("runs")
    return 1.0


async def sweep_deleted(service: Service) -> float:
    return 0.0 if await service.database.fetchval("select fn.sweep_deleted($1)", _BATCH) else 5.0
