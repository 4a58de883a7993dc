"""Long work shares the gateway's loop in short turns. A thread would hold up each of the loop's calls for longer."""

import asyncio
import time

_TURN_SECONDS = 0.002


class Pace:
    def __init__(self) -> None:
        self._until = time.monotonic() + _TURN_SECONDS

    @property
    def is_due(self) -> bool:
        return time.monotonic() > self._until

    async def rest(self) -> None:
        if self.is_due:
            await asyncio.sleep(0)
            self._until = time.monotonic() + _TURN_SECONDS
