"""Shares one connection's sessions among count queries, so that slow ones, however many, leave room for the rest."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from hairspring_core.connectors.postgres import SESSIONS

_LOOK_SECONDS = 0.5


class Sessions:
    """Half are for slow queries. Any query can turn out slow, so one that lingers in the other half must leave it."""

    def __init__(self) -> None:
        self._quick, self._slow = asyncio.Semaphore(SESSIONS - SESSIONS // 2), asyncio.Semaphore(SESSIONS // 2)

    async def run[T](self, query: Callable[[], Coroutine[Any, Any, T]], was_slow: bool) -> tuple[T, float]:
        """The query's result, and the seconds that it took. It may be cancelled once, and made again."""
        if not was_slow and (outcome := await self._try_as_quick(query)):
            return outcome
        async with self._slow:
            return await _timed(query)

    async def _try_as_quick[T](self, query: Callable[[], Coroutine[Any, Any, T]]) -> tuple[T, float] | None:
        await (held := self._quick).acquire()
        task = asyncio.create_task(_timed(query))
        try:
            while not (await asyncio.wait([task], timeout=_LOOK_SECONDS))[0]:
                if not self._slow.locked():
                    await self._slow.acquire()
                    held = self._slow
                    self._quick.release()
                    break
                if self._quick.locked():
                    return None
            return await task
        finally:
            task.cancel()
            held.release()


async def _timed[T](query: Callable[[], Coroutine[Any, Any, T]]) -> tuple[T, float]:
    began = time.monotonic()
    return await query(), time.monotonic() - began
