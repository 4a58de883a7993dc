"""The constraint listener's process. Replicas share the work by leases."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from hairspring.runtime.config import Config
from hairspring.runtime.service import Service, serve
from hairspring_services.constraint_listener.polls.poller import Poller
from hairspring_services.constraint_listener.polls.sources import Sources


@asynccontextmanager
async def _duties(service: Service) -> AsyncIterator[None]:
    async with aclosing(Sources(service.database)) as sources:
        poller = Poller(service, sources)
        await service.bus.on_hint("definitions", poller.wake)
        poller.start()
        yield
        await poller.stop()


async def main(config: Config) -> None:
    await serve("constraint-listener", config, _duties)
