"""The evaluator's process: it stands by until it holds the lease, and then evaluates."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

import msgspec
import structlog
from prometheus_client import Gauge

from hairspring.bus.link import Outgoing
from hairspring.messages.internal import FireRequest
from hairspring.runtime.config import Config
from hairspring.runtime.loops import Loop
from hairspring.runtime.service import Service, serve
from hairspring.store.rows import RENEW_SECONDS
from hairspring.values import data
from hairspring_services.trigger_evaluator import queries
from hairspring_services.trigger_evaluator.catalog import Catalog
from hairspring_services.trigger_evaluator.relay import Relay
from hairspring_services.trigger_evaluator.term import Deposed, Term

_MOST_REQUESTS = 500  # beyond these a request goes unanswered, and the gateway asks again
_REFRESH_SECONDS = 5.0
_log = structlog.get_logger()
_ACTIVE = Gauge("hairspring_evaluator_active", "1 on the evaluator that holds the lease.")


class Evaluator:
    def __init__(self, service: Service) -> None:
        self._service, self._holder = service, uuid4()
        self._catalog = Catalog()
        self._refresh_at = 0.0
        self._term: Term | None = None
        self._holds_lease = False
        self._requests: list[tuple[FireRequest, str]] = []
        self._main = Loop("evaluate", self._work)
        self._renewal = Loop("evaluator_lease", self._renew)
        self._relay = Loop("relay", Relay(service).work)

    async def start(self) -> None:
        bus = self._service.bus
        await bus.listen(bus.subjects.request("fire"), self._take_request)
        await bus.on_hint("inbox", self._relay.wake)
        await bus.on_hint("definitions", self._definitions_changed)
        self._main.start()
        self._renewal.start()

    async def stop(self) -> None:
        await self._main.stop()
        await self._renewal.stop()
        await self._end_term()
        await queries.resign(self._service.database, self._holder)
        await self._service.bus.hint("definitions")  # which wakes a standby

    def _definitions_changed(self) -> None:
        self._refresh_at = 0.0
        self._main.wake()

    def _take_request(self, _: bytes, reply: bytes, body: bytes, headers: bytes | None) -> None:
        if self._term and reply and len(self._requests) < _MOST_REQUESTS:
            with suppress(ValueError, RecursionError):
                self._requests.append((msgspec.json.decode(body, type=FireRequest), reply.decode()))
                self._main.wake()

    async def _renew(self) -> float:
        if self._holds_lease and not await queries.renew(self._service.database, self._holder):
            self._holds_lease = False
        return RENEW_SECONDS

    async def _work(self) -> float:
        try:
            if time.monotonic() > self._refresh_at:  # a standby keeps up too, so that it can take over at once
                self._refresh_at = time.monotonic() + _REFRESH_SECONDS
                await self._catalog.refresh(self._service.database)
            term = self._term or await self._begin_term()
            if term is None:
                return 0.5
            if not self._holds_lease:
                raise Deposed
            await self._answer_requests(term)
            return 0.0 if await term.evaluate_events() else 0.5
        except Deposed:
            _log.warning("evaluator_deposed")
            await self._end_term()
            return 0.0
        except Exception:
            await self._end_term()
            raise

    async def _answer_requests(self, term: Term) -> None:
        requests, self._requests = self._requests, []
        if requests:
            for reply, (_, inbox) in zip(await term.fire([request for request, _ in requests]), requests, strict=True):
                await self._service.bus.link.publish(Outgoing(inbox, data.encode(reply)))

    async def _begin_term(self) -> Term | None:
        await (
            self._service.bus.check()
        )  # an evaluator that is cut off from NATS must not keep the lease from one that is not
        lease = await queries.acquire(self._service.database, self._holder)
        if lease is None:
            return None
        self._holds_lease = True
        await self._catalog.refresh(self._service.database)
        self._term = Term(self._service, lease, self._catalog, self._main.wake)
        await self._term.begin()
        self._relay.start()
        _ACTIVE.set(1)
        _log.info("evaluator_active", sequence=lease.position.sequence)
        return self._term

    async def _end_term(self) -> None:
        term, self._term, self._holds_lease = self._term, None, False
        self._requests.clear()
        _ACTIVE.set(0)
        if term:
            await self._relay.stop()
            await term.end()


@asynccontextmanager
async def _duties(service: Service) -> AsyncIterator[None]:
    evaluator = Evaluator(service)
    await evaluator.start()
    yield
    await evaluator.stop()


async def main(config: Config) -> None:
    await serve("trigger-evaluator", config, _duties)
