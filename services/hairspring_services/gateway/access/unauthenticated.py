"""Bounds what callers can hold before they have shown a credential: the memory of their bodies, and connections.

A newcomer is never turned away for want of room, since it may be the valid one. Whoever has lingered most gives way.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web

from hairspring_core.values import limits

BODY_SECONDS = 30
_BODY_BYTES = 64 * limits.MIB
_MOST_CONNECTIONS = 1024
_IDLE_SECONDS = 75  # longer than proxies commonly keep an idle connection
_SWEEP_SECONDS = 0.5

Connection = web.RequestHandler


@dataclass(slots=True, eq=False)
class Upload:
    deadline: asyncio.Timeout
    began: float
    size: int = 0


class UnauthenticatedLimits:
    def __init__(self) -> None:
        self.trusted: set[Connection] = set()  # these have carried a valid credential
        self._seen: OrderedDict[Connection, float] = OrderedDict()  # the others, by when each last began a request
        self._uploads: set[Upload] = set()
        self._bytes = 0

    @asynccontextmanager
    async def upload(self) -> AsyncIterator[Upload]:
        """Raises TimeoutError if the body is too slow, or has had to give way."""
        async with asyncio.timeout(BODY_SECONDS) as deadline:
            upload = Upload(deadline, time.monotonic())
            self._uploads.add(upload)
            try:
                yield upload
            finally:
                self._release(upload)

    def hold(self, upload: Upload, size: int) -> None:
        if upload not in self._uploads:
            raise TimeoutError
        upload.size += size
        self._bytes += size
        while self._bytes > _BODY_BYTES:
            now = time.monotonic()
            self._release(worst := max(self._uploads, key=lambda other: other.size * (now - other.began)))
            if not worst.deadline.expired():
                worst.deadline.reschedule(0)

    def _release(self, upload: Upload) -> None:
        if upload in self._uploads:
            self._uploads.remove(upload)
            self._bytes -= upload.size

    def touch(self, connection: Connection) -> None:
        if connection in self._seen:
            self._seen[connection] = time.monotonic()
            self._seen.move_to_end(connection)

    def sweep(self, connections: Iterable[Connection], now: float) -> float:
        """Closes unauthenticated connections that are idle, or too many. One that is new is left until the next sweep."""
        current = set(connections)
        self.trusted &= current
        current -= self.trusted
        self._seen = OrderedDict(pair for pair in self._seen.items() if pair[0] in current)
        surplus = len(current) - _MOST_CONNECTIONS
        for place, (connection, seen) in enumerate(self._seen.items()):
            if place >= surplus and now - seen < _IDLE_SECONDS:
                break
            if connection.transport:
                connection.transport.abort()
        self._seen.update(dict.fromkeys(current - self._seen.keys(), now))
        return _SWEEP_SECONDS
