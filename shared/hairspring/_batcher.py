"""Group commit: callers that arrive while one flush is under way share the next. An idle one adds no delay."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable


class Batcher[Item, Result]:
    def __init__(
        self, flush: Callable[[list[Item]], Awaitable[Result]], most: int = 500, max_bytes: int = 2**24
    ) -> None:
        self._flush, self._most, self._max_bytes = flush, most, max_bytes
        self._waiting: deque[tuple[Item, int, asyncio.Future[Result]]] = deque()
        self._task: asyncio.Task[None] | None = None

    def submit(self, item: Item, weight: int = 0) -> asyncio.Future[Result]:
        """The result, or the error, of a flush that starts after this call."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, weight, future))
        if self._task is None:
            self._task = asyncio.create_task(self._drain())
        return future

    async def _drain(self) -> None:
        while self._waiting:
            items: list[Item] = []
            futures, total = [], 0
            while self._waiting and len(items) < self._most and total < self._max_bytes:
                item, weight, future = self._waiting.popleft()
                items.append(item)
                futures.append(future)
                total += weight
            try:
                result = await self._flush(items)
            except Exception as error:
                for future in futures:
                    if not future.done():
                        future.set_exception(error)
            else:
                for future in futures:
                    if not future.done():
                        future.set_result(result)
        self._task = None
