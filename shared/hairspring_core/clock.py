"""The one clock, which is PostgreSQL's. Every service reads the present here, and waits for an instant here.

SQL reads it with `now()` and `clock_timestamp()`. A process keeps its distance from its own steady clock, which each
heartbeat corrects. So the machine's time of day decides nothing, and moving the database's clock moves every service.
Timeouts, and pauses that only pace work, use `time.monotonic` or asyncio directly.
"""

import asyncio
import time

_MOVED_SECONDS = 0.05  # a smaller correction is not worth ending waits for

_offset = time.time() - time.monotonic()  # until PostgreSQL has been heard, and in commands that work offline
_rate = 1.0  # but for a sandbox
waiting: dict[asyncio.Event, float] = {}  # each with the instant that it waits for
_nats_ahead = 0.0  # as the active evaluator has measured it


def now() -> float:
    return time.monotonic() * _rate + _offset


def machine_skew() -> float:
    """How far this machine's time of day is ahead."""
    return time.time() - now()


def error_of(reading: float, asked_at: float, answered_at: float) -> float:
    """How far another clock must be ahead, to have given this reading between two instants of ours.

    A slow answer proves less, and never something false, so clocks that agree are never set apart.
    """
    return reading - min(max(reading, asked_at), answered_at)


def follow(reading: float, asked_at: float) -> None:
    """Takes a reading of PostgreSQL's clock, which has just come. `asked_at` is by `time.monotonic`."""
    global _offset
    _offset += (error := error_of(reading, asked_at + _offset, now()))
    if abs(error) > _MOVED_SECONDS:
        for woken in waiting:
            woken.set()


def set_skipping(instant: float, rate: float) -> None:
    """For a sandbox, whose time creeps at `rate` between skips. It wakes nobody: the caller knows what is due."""
    global _offset, _rate
    _offset, _rate = instant - time.monotonic() * rate, rate


def follow_nats(ahead: float) -> None:
    global _nats_ahead
    _nats_ahead = ahead


def nats_skew() -> float:
    return _nats_ahead


def from_nats(nanoseconds: int) -> float:
    """The instant at which NATS stamped a message so."""
    return nanoseconds / 1e9 - _nats_ahead if _rate == 1 else now()


def to_nats(instant: float) -> int:
    return int((instant + _nats_ahead) * 1e9)


async def wait(woken: asyncio.Event, until: float) -> None:
    """Waits for the event, and sets it at `until` or when the clock is moved. The caller then sees what is due."""
    timer = asyncio.get_running_loop().call_later(max(until - now(), 0.001), woken.set)
    waiting[woken] = until
    try:
        await woken.wait()
    finally:
        waiting.pop(woken, None)
        timer.cancel()
