"""Long work shares the gateway's loop in short slices. A thread would hold up each of the loop's calls for longer."""

import asyncio
import time

_SLICE_SECONDS = 0.002


class TimeSlice:
    def __init__(self) -> None:
        self._until = time.monotonic() + _SLICE_SECONDS

    @property
    def is_over(self) -> bool:
        return time.monotonic() > self._until

    async def yield_if_over(self) -> None:
        if self.is_over:
            await asyncio.sleep(0)
            self._until = time.monotonic() + _SLICE_SECONDS
