"""Reads retained messages of several streams as one, forwards or newest first, holding only a window of each."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass, field

from hairspring_core.bus.reader import Message, Reader
from hairspring_core.bus.stream import JetStreamError, Stream
from hairspring_core.values import limits

_WINDOW_MESSAGES = 4000
_WINDOW_BYTES = 8 * limits.MIB
_FILTER_REFUSED = 10093  # nats-server 2.9 takes only a filter that lies within the stream's subjects


@dataclass(slots=True)
class Stretch:
    """The sequences of a stream that are to be read, both ends included."""

    stream: Stream
    first: int
    last: int
    message_size: int = 1  # on average
    subject: str | None = None  # narrows what the server sends, where it can


class _Source:
    def __init__(self, stretch: Stretch) -> None:
        self._stretch, self._woken = stretch, asyncio.Event()
        self.reader = Reader(stretch.stream, self._woken.set)

    async def open(self, first: int) -> _Source:
        try:
            await self.reader.open(first, self._stretch.last, self._stretch.subject)
        except JetStreamError as error:
            if error.code != _FILTER_REFUSED:
                raise
            self._stretch.subject = None
            return await self.open(first)
        return self

    async def aclose(self) -> None:
        await self.reader.close()

    async def take(self) -> list[Message]:
        """Empty once the stretch has been read."""
        while self.reader.has_more:
            self._woken.clear()
            if taken := await self.reader.take(_WINDOW_MESSAGES):
                return [message for message in taken if message.sequence <= self._stretch.last]
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), 0.5)
        return []


async def oldest_first(stretches: list[Stretch]) -> AsyncGenerator[Message]:
    async with AsyncExitStack() as stack:
        heads: dict[_Source, deque[Message]] = {}
        for stretch in stretches:
            if stretch.first <= stretch.last:
                source = await stack.enter_async_context(aclosing(await _Source(stretch).open(stretch.first)))
                if taken := await source.take():
                    heads[source] = deque(taken)
        while heads:
            source = min(heads, key=lambda source: heads[source][0].time)
            head = heads[source]
            yield head.popleft()
            if not head:
                head.extend(await source.take())
                if not head:
                    del heads[source]


@dataclass(slots=True)
class _Walk:
    """A consumer only reads forwards, so this opens one for each window, further back each time."""

    stretch: Stretch  # what has not been fetched
    span: int
    window: list[Message] = field(default_factory=list)

    @property
    def is_hungry(self) -> bool:
        return not self.window and self.stretch.first <= self.stretch.last

    async def fetch(self) -> None:
        stretch = self.stretch
        most = max(1, min(_WINDOW_MESSAGES, _WINDOW_BYTES // stretch.message_size))
        span = self.span if stretch.subject else min(self.span, most)
        first = max(stretch.first, stretch.last - span + 1)
        async with aclosing(await _Source(stretch).open(first)) as source:
            # A wide window is for a rare subject, and is given up unread where that is not so.
            if span > most and source.reader.backlog > most:
                self.span = max(most, span // 4)
                return
            size = 0
            while taken := await source.take():
                self.window += taken
                size += sum(len(message.body) for message in taken)
                if size > 4 * _WINDOW_BYTES and span > 1:  # these are far larger than the average
                    stretch.message_size = max(2 * stretch.message_size, size // len(self.window))
                    self.window, self.span = [], span // 4 or 1
                    return
            is_rare = stretch.subject and source.reader.received < most // 4
        stretch.last, self.span = first - 1, span * 4 if is_rare else min(span * 4, most)


class NewestFirst:
    def __init__(self, stretches: list[Stretch], expected: int, seconds: float) -> None:
        """`expected` is how many messages the caller is likely to need."""
        self._walks = [_Walk(stretch, expected) for stretch in stretches]
        self._deadline = time.monotonic() + seconds
        self._has_moved = False

    @property
    def unread(self) -> dict[str, tuple[int, int]]:
        """The first and last sequence that are left of each stream."""
        return {
            walk.stretch.stream.key: (
                walk.stretch.first,
                walk.window[-1].sequence if walk.window else walk.stretch.last,
            )
            for walk in self._walks
            if walk.window or walk.is_hungry
        }

    async def take(self) -> Message | None:
        """None at the end, and once the time is up. However short that is, a walk gets somewhere."""
        newest = None
        for walk in self._walks:
            while walk.is_hungry:
                if self._has_moved and time.monotonic() > self._deadline:
                    return None
                last = walk.stretch.last
                await walk.fetch()
                self._has_moved |= not walk.window and walk.stretch.last < last
            if walk.window and (newest is None or walk.window[-1].time > newest[-1].time):
                newest = walk.window
        self._has_moved = True
        return newest.pop() if newest else None
