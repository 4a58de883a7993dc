"""Delays, sleeps and ttls that have run out, and runs whose runner or trigger is gone."""

import structlog
from prometheus_client import Counter

from hairspring_core.runtime.service import Service
from hairspring_core.store.definitions import pruning
from hairspring_core.store.runs import timers

_BATCH = 1000
_log = structlog.get_logger()
_WOKEN = Counter("hairspring_runs_woken", "Runs whose delay, wait or retry pause ended.")
_EXPIRED = Counter("hairspring_runs_expired", "Runs that could not start within their ttl.")
_RESCUED = Counter("hairspring_runs_rescued", "Runs taken back from a runner that stopped answering.")


async def run_timers(service: Service) -> float:
    fired = await timers.run_timers(service.database, _BATCH)
    if fired.woken or fired.expired:
        await service.bus.hint("runs")
    _WOKEN.inc(fired.woken)
    _EXPIRED.inc(fired.expired)
    if max(fired.woken, fired.expired) >= _BATCH:
        return 0.0
    # What is overdue and still here is in another clock's hands.
    return 1.0 if fired.next_in is None else min(1.0, max(0.002, fired.next_in))


async def rescue_runs(service: Service) -> float:
    await timers.forget_lost_runners(service.database)
    if count := await timers.release_orphaned_runs(service.database):
        _log.warning("runs_rescued", count=count)
        _RESCUED.inc(count)
        await service.bus.hint("runs")
    return 1.0


async def sweep_deleted(service: Service) -> float:
    return 0.0 if await pruning.sweep_deleted(service.database, _BATCH) else 5.0
