"""The alert service's process. Every duty is safe to run in several replicas at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hairspring_core.connectors.connections import Connections
from hairspring_core.runtime.config import Config
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service, serve
from hairspring_services.alert import queries
from hairspring_services.alert.channels import Channels
from hairspring_services.alert.courier import Courier
from hairspring_services.alert.overdue import watch_triggers


@asynccontextmanager
async def _duties(service: Service) -> AsyncIterator[None]:
    channels = Channels(Connections(service.database))
    courier = Courier(service.database, channels)
    chores = [
        Loop("overdue", partial(watch_triggers, service.database)),
        Loop("message-retention", partial(queries.expire, service.database)),
    ]
    await service.bus.on_hint("notices", courier.loop.wake)
    await service.bus.on_hint("definitions", courier.loop.wake)
    await service.bus.on_hint("settings", *(loop.wake for loop in chores))
    for loop in (courier.loop, *chores):
        loop.start()
    yield
    await asyncio.gather(courier.drain(service.config.drain_seconds), *(loop.stop() for loop in chores))
    await channels.close()


async def main(config: Config) -> None:
    await serve("alert", config, _duties)
