"""Keeps a link to NATS open, and carries hints and requests between services."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from random import sample

import structlog
from prometheus_client import Gauge

from hairspring_core.bus.link import BusError, Link, Outgoing, Sink
from hairspring_core.config import Config
from hairspring_core.hints import Hint
from hairspring_core.messages.subjects import Subjects

_log = structlog.get_logger()
_CONNECTED = Gauge("hairspring_nats_connected", "1 while this process has a connection to NATS.")


class Bus:
    def __init__(self, config: Config, name: str) -> None:
        self.subjects = Subjects(
            config.events_prefix, config.internal_prefix, config.signals_prefix, config.nats_domain
        )
        self._urls = cycle(sample(config.nats_urls, len(config.nats_urls)))
        self._access = config.nats_access
        self._servers = len(config.nats_urls)
        self._name = f"hairspring {name}"
        self._sinks: dict[str, tuple[Sink, str]] = {}
        self._link: Link | None = None
        self._task: asyncio.Task[None] | None = None

    @property
    def link(self) -> Link:
        if self._link is None or not self._link.is_open:
            raise BusError("not connected to NATS")
        return self._link

    async def connect(self) -> Link:
        """Tries each server once."""
        for left in reversed(range(self._servers)):
            link = Link(self.subjects.inbox)
            try:
                await link.connect(next(self._urls), self._name, self._access)
                break
            except BusError:
                if not left:
                    raise
        self._link = link
        for subject, (sink, queue) in list(self._sinks.items()):
            await link.subscribe(subject, sink, queue)
        return link

    def start(self) -> None:
        self._task = asyncio.create_task(self._stay_connected())

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
        if self._link and self._link.is_open:
            with suppress(TimeoutError, OSError):
                await asyncio.wait_for(self._link.close(), 1)

    async def _stay_connected(self) -> None:
        reported = None
        while True:
            try:
                link = await self.connect()
                reported = None
                _CONNECTED.set(1)
                await link.closed.wait()
                _CONNECTED.set(0)
                _log.warning("nats_disconnected")
            except Exception as error:
                if str(error) != reported:
                    _log.warning("waiting_for_nats", cause=(reported := str(error)))
                await asyncio.sleep(0.25)

    async def check(self) -> None:
        await self.link.round_trip()

    async def listen(self, subject: str, sink: Sink, queue: str = "") -> None:
        """Subscribes on this link and every later one. Of those that name one `queue`, only one gets each message."""
        self._sinks[subject] = sink, queue
        with suppress(BusError):
            await self.link.subscribe(subject, sink, queue)

    async def on_hint(self, hint: Hint, *wakers: Callable[[], None]) -> None:
        def wake(*_: object) -> None:
            for waker in wakers:
                waker()

        await self.listen(self.subjects.hint(hint), wake)

    async def hint(self, hint: Hint) -> None:
        """Says that there is work in PostgreSQL. A lost hint only makes it wait for the next poll."""
        with suppress(BusError):
            await self.link.publish(Outgoing(self.subjects.hint(hint), b""))
