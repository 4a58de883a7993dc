"""Requests to the active evaluator. Each is safe to repeat, so one that goes unanswered is made again."""

import asyncio
import time

from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError, Outgoing
from hairspring_core.values import data
from hairspring_services.gateway.web import Refusal

_PATIENCE_SECONDS = 15  # longer than it takes a standby to take over


async def ask_evaluator[T](bus: Bus, name: str, body: bytes, reply: type[T], remedy: str) -> T:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            return data.decode_as(
                await bus.link.request(Outgoing(bus.subjects.request(name), body), timeout=3, in_parts=True), reply
            )
        except BusError:
            await asyncio.sleep(0.1)
    raise Refusal(503, f"No evaluator answered, so this may or may not have been done. {remedy}")
