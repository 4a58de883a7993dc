"""Measures the clock of NATS, which stamps events, against the one that decides. Other services read the result."""

import asyncio
import time

from hairspring_core import clock
from hairspring_core.bus.reader import Message
from hairspring_core.bus.stream import OWN, Stream
from hairspring_core.runtime.service import Service
from hairspring_core.runtime.skew import SkewWatch
from hairspring_core.store.monitoring.replicas import store_nats_skew

_EVERY_SECONDS, _SOONEST_SECONDS = 10.0, 0.5
_GRAIN = 0.1  # it is corrected no finer, so that clocks which are kept in step are left alone
_PLAUSIBLE_SECONDS = 2.0


class NatsClock:
    def __init__(self, service: Service) -> None:
        self._service, self._skew = service, SkewWatch(service.database, "nats", "NATS")
        self._measured_at = 0.0
        self._lock = asyncio.Lock()

    async def work(self) -> float:
        if time.monotonic() > self._measured_at + _SOONEST_SECONDS:
            await self.measure()
        return _EVERY_SECONDS

    async def measure(self) -> None:
        async with self._lock:
            bus, ahead, asked_at = self._service.bus, clock.nats_skew(), clock.now()
            reading = clock.from_nats(await Stream(bus.link, bus.subjects).read_clock())
            if abs(error := clock.error_of(reading, asked_at, clock.now())) >= _GRAIN:
                await store_nats_skew(self._service.database, ahead := round(ahead + error, 1))
                clock.follow_nats(ahead)
            self._measured_at = time.monotonic()
            await self._skew.note(ahead)

    async def arrivals(self, messages: list[Message], watermark: float) -> list[float]:
        """When these unread messages came. None is yet to come, and none in Hairspring's stream came before the watermark.

        A stamp that says otherwise was made on the other side of a change to the clock, and the present stands in for it.
        """
        times = [clock.from_nats(message.time) for message in messages]
        earliest, latest = watermark - _PLAUSIBLE_SECONDS, clock.now() + _PLAUSIBLE_SECONDS
        if earliest <= min(times) and max(times) <= latest:
            return times
        if time.monotonic() > self._measured_at + _SOONEST_SECONDS:
            await self.measure()
        now, stamped = clock.now(), ((clock.from_nats(message.time), message.stream) for message in messages)
        return [now if at > latest or (at < earliest and stream == OWN) else at for at, stream in stamped]
