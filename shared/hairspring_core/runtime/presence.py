"""Each replica's heartbeat. It shows that the replica is alive, sets its clocks, and reports what has kept it from work."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

from hairspring import __version__
from hairspring_core import clock
from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.skew import SkewWatch
from hairspring_core.runtime.stalls import StallWatch
from hairspring_core.store.database import UNAVAILABLE, Database, Pool
from hairspring_core.store.monitoring import replicas
from hairspring_core.store.monitoring.incidents import raise_incident_since
from hairspring_core.values.times import format_instant

_BEAT_SECONDS = 1.0
LOST_SECONDS = 15.0


async def set_clocks(database: Database) -> None:
    asked_at = time.monotonic()
    reading = await replicas.read_clocks(database)
    clock.follow(reading.now, asked_at)
    clock.follow_nats(reading.nats_ahead)


class _Heartbeat:
    def __init__(self, replica: replicas.Replica, database: Pool, bus: Bus) -> None:
        self._replica, self._database, self._bus = replica, database, bus
        self._skew = SkewWatch(database, "machine", name := f"{replica.service} at {replica.address}")
        self._stalls = StallWatch(database, name)
        self._written = 0.0
        self._went_back: tuple[float, float] | None = None  # kept until it is reported, since the beat hides it

    async def work(self) -> float:
        fault = self._stalls.look()
        try:
            _ = self._bus.link
        except BusError as error:
            fault = str(error)
        await set_clocks(self._database)
        beat = await replicas.beat(self._database, self._replica, fault)
        if beat.previous is not None and beat.previous < self._written:
            self._went_back = beat.previous, self._written
        self._written = beat.at
        if self._went_back:
            await self._report_going_back(*self._went_back)
            self._went_back = None
        await self._stalls.report()
        await self._skew.note(clock.machine_skew())
        return _BEAT_SECONDS

    async def _report_going_back(self, to: float, forgotten: float) -> None:
        detail = (
            f"The database went back to about {format_instant(int(to))}. It has forgotten what was committed from then "
            f"until {format_instant(int(forgotten) + 1)} at least. Steps may run again, and what was accepted by HTTP then is lost."
        )
        await raise_incident_since(self._database, "database_went_back", detail, forgotten)


@asynccontextmanager
async def present(service: str, port: int, database: Pool, bus: Bus) -> AsyncIterator[None]:
    started_at = datetime.fromtimestamp(clock.now(), UTC)
    replica = replicas.Replica(service, f"{socket.gethostname()}:{port}", __version__, started_at)
    loop = Loop("presence", _Heartbeat(replica, database, bus).work).start()
    try:
        yield
    finally:
        with suppress(*UNAVAILABLE):  # it will show as lost, which is no reason to hold up the stop
            async with asyncio.timeout(1):
                await loop.stop()
                await replicas.leave(database, replica)
