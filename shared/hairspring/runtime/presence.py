"""Each replica's heartbeat, from which the overview tells which services are alive."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

from hairspring import __version__
from hairspring.bus.bus import Bus
from hairspring.bus.link import BusError
from hairspring.runtime.loops import Loop
from hairspring.store.database import UNAVAILABLE, Pool

BEAT_SECONDS = 5.0

_BEAT = """
    insert into hairspring.replicas values ($1, $2, $3, $4, now(), $5)
    on conflict (service, address) do update set version = $3, started_at = $4, seen_at = now(), fault = $5"""


@asynccontextmanager
async def present(service: str, port: int, database: Pool, bus: Bus) -> AsyncIterator[None]:
    address, started_at = f"{socket.gethostname()}:{port}", datetime.now(UTC)

    async def beat() -> float:
        try:
            _, fault = bus.link, None
        except BusError as error:
            fault = str(error)
        await database.execute(_BEAT, service, address, __version__, started_at, fault)
        return 1.0 if fault else BEAT_SECONDS

    loop = Loop("presence", beat).start()
    try:
        yield
    finally:
        with suppress(*UNAVAILABLE):  # it will show as lost, which is no reason to hold up the stop
            async with asyncio.timeout(1):
                await loop.stop()
                await database.execute(
                    "delete from hairspring.replicas where service = $1 and address = $2", service, address
                )
