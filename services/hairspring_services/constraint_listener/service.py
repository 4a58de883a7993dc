"""The constraint listener's process. Replicas share the work by leases."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, closing

from hairspring_core.config import Config
from hairspring_core.connectors.connections import Connections
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service, serve
from hairspring_services.constraint_listener.constraints.checker import Checker
from hairspring_services.constraint_listener.constraints.nats_signals import NatsSignals
from hairspring_services.constraint_listener.constraints.notifications import Notifications
from hairspring_services.constraint_listener.constraints.waiting_runs import WaitingRuns
from hairspring_services.constraint_listener.polls.poller import Poller
from hairspring_services.constraint_listener.polls.sources import Sources


@asynccontextmanager
async def _duties(service: Service) -> AsyncIterator[None]:
    connections = Connections(service.database)
    checker = Checker(service.database, connections, lambda: releasing.wake()).runner
    releasing: Loop = Loop("constraints", WaitingRuns(service, checker.wake).work)
    notifications, signals = Notifications(service.config, releasing.wake), NatsSignals(service)
    listening = Loop("notifications", notifications.work)
    async with aclosing(Sources(service.database)) as sources:
        with closing(notifications):
            poller = Poller(service, sources).runner
            await service.bus.on_hint("definitions", poller.wake)
            await service.bus.on_hint("constraints", releasing.wake)
            await signals.start()
            for duty in (poller, checker, releasing, listening):
                duty.start()
            yield
            await asyncio.gather(*(duty.stop() for duty in (signals, poller, checker, releasing, listening)))
            await connections.close()


async def main(config: Config) -> None:
    await serve("constraint-listener", config, _duties, hot_loops=1)
