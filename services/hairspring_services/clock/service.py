"""The clock's process. Every duty is safe to run in several replicas at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hairspring_core.config import Config
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service, serve
from hairspring_services.clock import gauges, queues, records, retention, sampling, stalls, tasks, timers
from hairspring_services.clock.purging import Purger
from hairspring_services.clock.schedules import Ticker


async def timekeeping(service: Service) -> list[Loop]:
    """The duties that runs and triggers wait for. The others keep the installation in order."""
    schedules = Loop("schedules", Ticker(service).work)
    due = Loop("timers", partial(timers.run_timers, service))
    sweep = Loop("sweep", partial(timers.sweep_deleted, service))
    items = Loop("items", partial(queues.expire_items, service))
    await service.bus.on_hint("timers", due.wake)
    await service.bus.on_hint("definitions", schedules.wake, sweep.wake, items.wake)
    return [
        *(schedules, due, sweep, items),
        Loop("tasks", partial(tasks.revoke_tasks, service)),
        Loop("urgent_tasks", partial(tasks.promote_tasks, service)),
        Loop("record_waits", partial(records.end_waits, service)),
    ]


@asynccontextmanager
async def _duties(service: Service) -> AsyncIterator[None]:
    expiry = Loop("retention", partial(retention.expire_rows, service))
    loops = [
        *await timekeeping(service),
        expiry,
        Loop("rescue", partial(timers.rescue_runs, service)),
        Loop("samples", partial(sampling.sample, service)),
        Loop("record_sets", partial(records.sweep, service)),
        Loop("slas", partial(queues.watch_slas, service)),
        Loop("stalls", partial(stalls.end_stalled, service.database)),
        Loop("dead_rows", partial(retention.renew_tables, service)),
        Loop("purge", Purger(service).work),
    ]
    await service.bus.on_hint("settings", expiry.wake)
    service.health.gauges.update(
        postgres=partial(gauges.read_database, service), nats=partial(gauges.read_stream, service)
    )
    for loop in loops:
        loop.start()
    yield
    await asyncio.gather(*(loop.stop() for loop in loops))


async def main(config: Config) -> None:
    await serve("clock", config, _duties)
