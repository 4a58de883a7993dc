"""The evaluator's process: it stands by until it holds the lease, and then evaluates.

One that cannot read the definitions gives the lease up, and leaves it alone until it can. Events wait meanwhile, or are
evaluated by a newer replica.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

import structlog
from prometheus_client import Gauge

from hairspring_core.bus.link import Outgoing
from hairspring_core.bus.parts import Joiner
from hairspring_core.bus.stream import Stream
from hairspring_core.config import Config
from hairspring_core.messages.internal import REQUESTS
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service, serve
from hairspring_core.store.definitions.specs import UnreadableDefinition
from hairspring_core.store.evaluation import lease
from hairspring_core.store.evaluation.lease import LeaseLost
from hairspring_core.store.leases import RENEW_SECONDS
from hairspring_core.store.monitoring.incidents import raise_incident_once
from hairspring_core.values import data, limits
from hairspring_services.trigger_evaluator import activity_catch_up, manual, retrying, scheduled
from hairspring_services.trigger_evaluator.activity_triggers import ActivityTriggers
from hairspring_services.trigger_evaluator.catalog import Catalog
from hairspring_services.trigger_evaluator.committer import Committer
from hairspring_services.trigger_evaluator.event_waits import EventWaits
from hairspring_services.trigger_evaluator.live import LiveEvaluation
from hairspring_services.trigger_evaluator.nats_clock import NatsClock
from hairspring_services.trigger_evaluator.queue_triggers import QueueTriggers
from hairspring_services.trigger_evaluator.relay import Relay
from hairspring_services.trigger_evaluator.replaying import Replayer
from hairspring_services.trigger_evaluator.slow_triggers import SlowTriggers

_HANDLERS: dict[str, Callable[[Committer, list[Any]], Awaitable[list[Any]]]] = {
    "fire": manual.fire,
    "retry": retrying.retry,
    "tick": scheduled.tick,
    "backfill": scheduled.backfill,
}
_WAITING_BYTES = 16 * limits.MIB  # beyond this a request goes unanswered, and its sender asks again
_REFRESH_SECONDS = 5.0
_REREAD_SECONDS = 1.0
_log = structlog.get_logger()
_ACTIVE = Gauge("hairspring_evaluator_active", "1 on the evaluator that holds the lease.")


@dataclass(slots=True)
class _Term:
    """From taking the lease until anything at all is in doubt."""

    committer: Committer
    live: LiveEvaluation
    replayer: Replayer
    slow_triggers: SlowTriggers
    event_waits: EventWaits
    queue_triggers: QueueTriggers
    activity_triggers: ActivityTriggers


class Evaluator:
    def __init__(self, service: Service) -> None:
        self._service, self._holder = service, uuid4()
        self._catalog = Catalog()
        self._refresh_at = 0.0
        self._term: _Term | None = None
        self._holds_lease = False
        self._unreadable: str | None = None  # why it has stepped aside
        self._requests: dict[str, list[tuple[Any, str]]] = {}
        self._waiting_bytes = 0
        self._parts, self._relay = Joiner(), Relay(service)
        self._main = Loop("evaluate", self._work)
        self._renewal = Loop("evaluator_lease", self._renew)
        self._relaying = Loop("relay", self._relay.work)
        self._nats_clock = NatsClock(service)
        self._measuring = Loop("nats_clock", self._nats_clock.work)

    async def start(self) -> None:
        bus = self._service.bus
        self._service.health.checks["definitions"] = self._definitions_fault
        for name in _HANDLERS:
            await bus.listen(bus.subjects.request(name), partial(self._take_request, name))
        await bus.on_hint("inbox", self._relaying.wake)
        await bus.on_hint("definitions", self._definitions_changed)
        await bus.on_hint("waits", self._waits_changed)
        await bus.on_hint("queues", self._queues_changed)
        await bus.on_hint("activity", self._activity_noticed)
        self._main.start()
        self._renewal.start()

    async def stop(self) -> None:
        await self._main.stop()
        await self._renewal.stop()
        await self._give_up_lease()

    async def _definitions_fault(self) -> str | None:
        return self._unreadable

    def _definitions_changed(self) -> None:
        self._refresh_at = 0.0
        self._main.wake()

    def _waits_changed(self) -> None:
        if self._term:
            self._term.event_waits.wake()
            self._main.wake()

    def _activity_noticed(self) -> None:
        if self._term:
            self._term.activity_triggers.wake()
            self._main.wake()

    def _queues_changed(self) -> None:
        if self._term and self._term.queue_triggers.notice():
            self._main.wake()

    def _take_request(self, name: str, _: bytes, reply: bytes, body: bytes, headers: bytes | None) -> None:
        if (
            self._term
            and reply
            and self._waiting_bytes < _WAITING_BYTES
            and (body := self._parts.whole(reply, body, headers) or b"")
        ):
            with suppress(ValueError, RecursionError):
                request: tuple[Any, str] = data.decode_as(body, REQUESTS[name][0]), reply.decode()
                self._requests.setdefault(name, []).append(request)
                self._waiting_bytes += len(body) + 1000
                self._main.wake()

    async def _renew(self) -> float:
        if self._holds_lease and not await lease.renew(self._service.database, self._holder):
            self._holds_lease = False
        return RENEW_SECONDS

    async def _work(self) -> float:
        try:
            if self._unreadable:
                await self._read_definitions()
                await activity_catch_up.check_readable(self._service.database)
                self._unreadable = None
            if not (self._term and self._refresh_at):  # a standby keeps up too, so that it can take over at once
                await self._refresh()
            term = self._term or await self._begin_term()
            if term is None:
                return 0.5
            if not self._holds_lease:
                raise LeaseLost
            await self._answer_requests(term.committer)
            pause = min(await term.live.work(), await term.queue_triggers.work(), await term.slow_triggers.work())
            if await term.event_waits.work() | await term.activity_triggers.work():
                pause = 0.0
            await self._refresh()  # when it is only routine, the event that woke this does not wait for it
            return 0.0 if await term.replayer.work() else min(pause, 0.5)
        except LeaseLost:
            _log.warning("evaluator_deposed")
            await self._end_term()
            return 0.0
        except UnreadableDefinition as fault:
            await self._step_aside(fault)
            return _REREAD_SECONDS
        except Exception:
            await self._end_term()
            raise

    async def _step_aside(self, fault: UnreadableDefinition) -> None:
        self._unreadable = str(fault)
        await self._give_up_lease()
        detail = f"Events wait for an evaluator that can read the definitions. This one {fault}"
        await raise_incident_once(self._service.database, "definition_unreadable", detail, fault.trigger_id)

    async def _give_up_lease(self) -> None:
        await self._end_term()
        if await lease.release(self._service.database, self._holder):
            await self._service.bus.hint("definitions")  # which wakes a standby

    async def _read_definitions(self) -> None:
        await self._catalog.refresh(self._service.database)
        await self._catalog.recall_retired(self._service.database)

    async def _refresh(self) -> None:
        if time.monotonic() > self._refresh_at:
            self._refresh_at = time.monotonic() + _REFRESH_SECONDS
            await self._catalog.refresh(self._service.database)

    async def _answer_requests(self, committer: Committer) -> None:
        waiting, self._requests, self._waiting_bytes = self._requests, {}, 0
        for name, requests in waiting.items():
            replies = await _HANDLERS[name](committer, [request for request, _ in requests])
            for reply, (_, inbox) in zip(replies, requests, strict=True):
                await self._service.bus.link.publish(Outgoing(inbox, data.encode(reply)))

    async def _begin_term(self) -> _Term | None:
        await self._service.bus.check()  # one that is cut off from NATS must not keep the lease from one that is not
        held = await lease.acquire(self._service.database, self._holder)
        if held is None:
            return None
        self._holds_lease = True
        self._relay.begin_term(held.seal_key)
        await self._read_definitions()
        await self._catalog.refresh_progress(self._service.database)
        committer = Committer(self._service, held, self._catalog)
        own = Stream(self._service.bus.link, self._service.bus.subjects)
        await own.ensure(self._service.config)
        await self._nats_clock.measure()
        wake = self._main.wake
        self._term = _Term(
            committer,
            LiveEvaluation(committer, own, self._nats_clock, wake),
            Replayer(committer, own, wake),
            SlowTriggers(committer),
            EventWaits(committer),
            QueueTriggers(committer),
            ActivityTriggers(committer),
        )
        await self._term.live.work()  # which finds the position in the stream, before the relay adds to it
        self._relaying.start()
        self._measuring.start()
        _ACTIVE.set(1)
        _log.info("evaluator_active", sequence=held.position.sequence)
        return self._term

    async def _end_term(self) -> None:
        term, self._term, self._holds_lease = self._term, None, False
        self._requests, self._waiting_bytes = {}, 0
        _ACTIVE.set(0)
        if term:
            await asyncio.gather(self._relaying.stop(), self._measuring.stop())
            await term.live.close()
            await term.replayer.close()


@asynccontextmanager
async def duties(service: Service) -> AsyncIterator[None]:
    evaluator = Evaluator(service)
    await evaluator.start()
    yield
    await evaluator.stop()


async def main(config: Config) -> None:
    await serve("trigger-evaluator", config, duties, hot_loops=1)
