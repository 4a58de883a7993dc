"""Each replica's heartbeat, from which the overview tells which services are alive."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

from hairspring import __version__
from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError
from hairspring_core.runtime.loops import Loop
from hairspring_core.store.database import UNAVAILABLE, Pool
from hairspring_core.store.monitoring import replicas

BEAT_SECONDS = 5.0


@asynccontextmanager
async def present(service: str, port: int, database: Pool, bus: Bus) -> AsyncIterator[None]:
    replica = replicas.Replica(service, f"{socket.gethostname()}:{port}", __version__, datetime.now(UTC))

    async def beat() -> float:
        try:
            _, fault = bus.link, None
        except BusError as error:
            fault = str(error)
        await replicas.beat(database, replica, fault)
        return 1.0 if fault else BEAT_SECONDS

    loop = Loop("presence", beat).start()
    try:
        yield
    finally:
        with suppress(*UNAVAILABLE):  # it will show as lost, which is no reason to hold up the stop
            async with asyncio.timeout(1):
                await loop.stop()
                await replicas.leave(database, replica)
