"""The clock's process. Every duty is safe to run in several replicas at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hairspring.runtime.config import Config
from hairspring.runtime.loops import Loop
from hairspring.runtime.service import Service, serve
from hairspring_services.clock import retention, timers
from hairspring_services.clock.purging import Purger


@asynccontextmanager
async def _duties(service: Service) -> AsyncIterator[None]:
    due = Loop("timers", partial(timers.run_timers, service))
    orphans = Loop("orphans", partial(timers.stop_orphans, service))
    expiry = Loop("retention", partial(retention.expire_rows, service))
    loops = [
        due,
        orphans,
        expiry,
        Loop("rescue", partial(timers.rescue_runs, service)),
        Loop("purge", Purger(service).work),
    ]
    await service.bus.on_hint("timers", due.wake)
    await service.bus.on_hint("definitions", orphans.wake)
    await service.bus.on_hint("settings", expiry.wake)
    for loop in loops:
        loop.start()
    yield
    await asyncio.gather(*(loop.stop() for loop in loops))


async def main(config: Config) -> None:
    await serve("clock", config, _duties)
