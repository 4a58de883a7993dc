"""How far the evaluator is behind."""

import asyncio
from contextlib import suppress

from hairspring_core import clock
from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError
from hairspring_core.bus.stream import OWN, Stream
from hairspring_core.store.database import Database
from hairspring_core.store.monitoring.lag import Lag, evaluated_sequences, inbox_lag

_NATS_SECONDS = 0.5


async def measure(database: Database, bus: Bus) -> Lag:
    """Leaves out a stream that NATS does not answer for."""
    inbox, sequences = await inbox_lag(database), await evaluated_sequences(database)
    found = await asyncio.gather(*(_of_stream(bus, name, reached) for name, reached in sequences.items()))
    lags = dict(zip(sequences, found, strict=True))
    if inbox:  # its rows are copied to the stream, so the two overlap
        lags[OWN] = Lag(max(lags[OWN].unread, inbox.unread), max(lags[OWN].seconds, inbox.seconds))
    return Lag(sum(lag.unread for lag in lags.values()), round(max(lag.seconds for lag in lags.values()), 3))


async def _of_stream(bus: Bus, name: str, reached: int) -> Lag:
    with suppress(BusError, TimeoutError):
        async with asyncio.timeout(_NATS_SECONDS):
            stream, now = Stream(bus.link, bus.subjects, name), clock.now()
            state = await stream.state()
            if (first := max(reached + 1, state.first)) <= state.last.sequence:
                oldest = await stream.time_at(first) or state.last.time
                return Lag(state.last.sequence - first + 1, max(0.0, now - clock.from_nats(oldest)))
    return Lag()
