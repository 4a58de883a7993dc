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
class _Feed:
    reader: Reader | None = None
    messages: list[Message] = field(default_factory=list)  # taken from the reader, and not yet committed
    retry_at: float = 0.0


class Feeds:
    """A fault in Hairspring's own stream is raised. One in a user's is reported, and holds up no other stream."""

    def __init__(self, own: Stream, opener: Opener, report: Callable[[str, BusError | None], Awaitable[None]]) -> None:
        self._own, self._opener, self._report = own, opener, report
        self._feeds: dict[str, _Feed] = {}

    @property
    def backlog(self) -> int:
        return sum(feed.reader.backlog for feed in self._feeds.values() if feed.reader)

    async def close(self, but: Mapping[str, int] | None = None) -> None:
        for name in self._feeds.keys() - (but or {}).keys():
            if reader := self._feeds.pop(name).reader:
                await reader.close()

    async def peek(self, ends: Mapping[str, int]) -> list[Message]:
        """The next messages of these streams, up to these sequences, as far as their order is certain."""
        await self.close(but=ends)
        lists, certain_until = [], math.inf
        for name, end in ends.items():
            feed = self._feeds.setdefault(name, _Feed())
            await self._fill(name, feed)
            messages = feed.messages
            if messages and messages[-1].sequence >= end:
                messages = [message for message in messages if message.sequence <= end]
            elif feed.reader and feed.reader.has_more:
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
        for name, feed in self._feeds.items():
            del feed.messages[: sum(message.stream == name for message in messages)]

    async def is_drained(self, name: str, reached: int, end: int | None = None) -> bool:
        """Whether nothing is left to read after `reached`, in all or up to `end`."""
        feed = self._feeds.get(name)
        if end is not None and reached >= end:
            return True
        if feed is None or feed.reader is None:
            return feed is not None
        if feed.messages:
            return end is not None and feed.messages[0].sequence > end
        try:
            feed.reader.confirm(newest := (await feed.reader.stream.state()).last)
            last = newest.sequence
            return last <= reached or (not feed.reader.has_more and await feed.reader.stream.time_at(last) is None)
        except BusError:
            if name == OWN:
                raise
            return True

    async def _fill(self, name: str, feed: _Feed) -> None:
        try:
            if feed.reader is None and time.monotonic() >= feed.retry_at:
                feed.reader = await self._opener(self._own.sibling(name))
                await self._report(name, None)
            if feed.reader and not feed.messages:
                feed.messages = await feed.reader.take(BATCH)
        except BusError as error:
            if name == OWN or not self._own.link.is_open:
                raise
            if feed.reader:
                await feed.reader.close()
            else:
                feed.retry_at = time.monotonic() + _RETRY_SECONDS
                await self._report(name, error)
            feed.reader = None
