"""The alert service's process. Every duty is safe to run in several replicas at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from hairspring_core.config import Config
from hairspring_core.connectors.connections import Connections
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service, serve
from hairspring_services.alert import retention
from hairspring_services.alert.channels import Channels
from hairspring_services.alert.delivery import Delivery
from hairspring_services.alert.overdue import watch_triggers

_LONGEST_DRAIN = 3.0


@asynccontextmanager
async def _duties(service: Service) -> AsyncIterator[None]:
    channels = Channels(Connections(service.database))
    delivery = Delivery(service.database, channels, service.config.public_url).runner
    chores = [
        Loop("overdue", partial(watch_triggers, service.database)),
        Loop("message-retention", partial(retention.expire_messages, service.database)),
    ]
    await service.bus.on_hint("notices", delivery.wake)
    await service.bus.on_hint("definitions", delivery.wake)
    await service.bus.on_hint("settings", *(loop.wake for loop in chores))
    delivery.start()
    for loop in chores:
        loop.start()
    yield
    grace = min(service.config.drain_seconds, _LONGEST_DRAIN)
    await asyncio.gather(delivery.stop(grace), *(loop.stop() for loop in chores))
    await channels.close()


async def main(config: Config) -> None:
    await serve("alert", config, _duties)
