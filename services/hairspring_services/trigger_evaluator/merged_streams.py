"""Several streams read as one, in the order in which NATS took their messages."""

import heapq
import math
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from hairspring_core.bus.link import BusError
from hairspring_core.bus.reader import Message, Reader
from hairspring_core.bus.stream import OWN, Stream

BATCH = 1000
_RETRY_SECONDS = 2.0

# Opens a reader of the stream, from wherever its owner has got to.
type Opener = Callable[[Stream], Awaitable[Reader]]


@dataclass(slots=True)
class _Source:
    reader: Reader | None = None
    messages: list[Message] = field(default_factory=list)  # taken from the reader, and not yet committed
    retry_at: float = 0.0


class MergedStreams:
    """A fault in Hairspring's own stream is raised. One in a user's is reported, and holds up no other stream."""

    def __init__(self, own: Stream, opener: Opener, report: Callable[[str, BusError | None], Awaitable[None]]) -> None:
        self._own, self._opener, self._report = own, opener, report
        self._streams: dict[str, _Source] = {}

    @property
    def backlog(self) -> int:
        return sum(source.reader.backlog for source in self._streams.values() if source.reader)

    async def close(self, but: Mapping[str, int] | None = None) -> None:
        for name in self._streams.keys() - (but or {}).keys():
            if reader := self._streams.pop(name).reader:
                await reader.close()

    async def peek(self, ends: Mapping[str, int]) -> list[Message]:
        """The next messages of these streams, up to these sequences, as far as their order is certain."""
        await self.close(but=ends)
        lists, certain_until = [], math.inf
        for name, end in ends.items():
            source = self._streams.setdefault(name, _Source())
            await self._fill(name, source)
            messages = source.messages
            if messages and messages[-1].sequence >= end:
                messages = [message for message in messages if message.sequence <= end]
            elif source.reader and source.reader.has_more:
                certain_until = min(certain_until, messages[-1].time if messages else -1)
            lists.append(messages)
        if len(lists) == 1:
            return list(lists[0])
        return [
            message
            for message in heapq.merge(*lists, key=lambda message: message.time)
            if message.time <= certain_until
        ]

    def consume(self, messages: list[Message]) -> None:
        for name, source in self._streams.items():
            del source.messages[: sum(message.stream == name for message in messages)]

    async def is_drained(self, name: str, reached: int, end: int | None = None) -> bool:
        """Whether nothing is left to read after `reached`, in all or up to `end`."""
        source = self._streams.get(name)
        if end is not None and reached >= end:
            return True
        if source is None or source.reader is None:
            return source is not None
        if source.messages:
            return end is not None and source.messages[0].sequence > end
        try:
            source.reader.confirm(newest := (await source.reader.stream.state()).last)
            last = newest.sequence
            return last <= reached or (not source.reader.has_more and await source.reader.stream.time_at(last) is None)
        except BusError:
            if name == OWN:
                raise
            return True

    async def _fill(self, name: str, source: _Source) -> None:
        try:
            if source.reader is None and time.monotonic() >= source.retry_at:
                source.reader = await self._opener(self._own.sibling(name))
                await self._report(name, None)
            if source.reader and not source.messages:
                source.messages = await source.reader.take(BATCH)
        except BusError as error:
            if name == OWN or not self._own.link.is_open:
                raise
            if source.reader:
                await source.reader.close()
            else:
                source.retry_at = time.monotonic() + _RETRY_SECONDS
                await self._report(name, error)
            source.reader = None
