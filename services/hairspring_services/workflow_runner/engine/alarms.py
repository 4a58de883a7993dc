"""Timeouts of calls. Those that end within the same tenth of a second share a timer, which is dear beside a quick call."""

import asyncio
import math

_SHARED_FROM = 5.0  # seconds; a shorter timeout is exact


class Alarms:
    def __init__(self) -> None:
        self._sets: dict[int, tuple[set[asyncio.Timeout], asyncio.TimerHandle]] = {}

    def arm(self, call: asyncio.Timeout, seconds: float) -> int | None:
        """Returns what `clear` takes."""
        loop = asyncio.get_running_loop()
        if seconds < _SHARED_FROM:
            call.reschedule(loop.time() + seconds)
            return None
        if (tenth := math.ceil((loop.time() + seconds) * 10)) not in self._sets:
            self._sets[tenth] = set(), loop.call_at(tenth / 10, self._ring, tenth)
        self._sets[tenth][0].add(call)
        return tenth

    def clear(self, call: asyncio.Timeout, tenth: int | None) -> None:
        if tenth is not None and (shared := self._sets.get(tenth)):
            calls, timer = shared
            calls.discard(call)
            if not calls:
                timer.cancel()
                del self._sets[tenth]

    def _ring(self, tenth: int) -> None:
        for call in self._sets.pop(tenth)[0]:
            if not call.expired():
                call.reschedule(0)
