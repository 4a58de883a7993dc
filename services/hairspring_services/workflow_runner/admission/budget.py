"""Bounds the memory that heavy runs take together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class ByteBudget:
    def __init__(self, size: int) -> None:
        self._size, self._used = size, 0
        self._freed = asyncio.Event()
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def hold(self, weight: int) -> AsyncIterator[None]:
        """First come, first served. One that is heavier than the whole budget goes alone."""
        async with self._turn:
            while self._used and self._used + weight > self._size:
                self._freed.clear()
                await self._freed.wait()
            self._used += weight
        try:
            yield
        finally:
            self._used -= weight
            self._freed.set()
