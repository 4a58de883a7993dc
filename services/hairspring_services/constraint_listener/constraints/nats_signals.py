"""Signals that come by NATS. Replicas share one subscription, so each message reaches one of them."""

import re
from contextlib import suppress
from typing import NamedTuple
from uuid import uuid4

from prometheus_client import Counter

from hairspring_core.bus.link import BusError, Outgoing
from hairspring_core.messages.api import ProblemDetails
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service
from hairspring_core.store.constraints.signals import NO_SUCH_SIGNAL, send_signals
from hairspring_core.values import data

_BATCH, _MOST_HELD = 500, 100_000
_MESSAGE_ID = re.compile(rb"\r\nNats-Msg-Id:[ \t]*([^\r\n]{1,1024})", re.IGNORECASE)
_UNKNOWN = ProblemDetails("about:blank", "Not Found", 404, NO_SUCH_SIGNAL)
_SIGNALS = Counter("hairspring_nats_signals", "Signals that came by NATS, by outcome.", ["outcome"])


class _Signal(NamedTuple):
    guid: str
    id: str
    reply: str


def _text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace").replace("\0", "\\0")


class NatsSignals:
    """A signal is held until PostgreSQL has it. Each has an id, so a write that is repeated counts once."""

    def __init__(self, service: Service) -> None:
        self._database, self._bus = service.database, service.bus
        self._held: list[_Signal] = []
        self._storing = Loop("nats_signals", self._store)

    async def start(self) -> None:
        self._storing.start()
        await self._bus.listen(f"{self._bus.subjects.signals}.*", self._receive, queue="constraint-listener")

    async def stop(self) -> None:
        await self._storing.stop()
        while self._held:
            await self._store()

    def _receive(self, subject: bytes, reply: bytes, _: bytes, headers: bytes | None) -> None:
        if len(self._held) >= _MOST_HELD:
            _SIGNALS.labels("refused").inc()
            return
        given = _MESSAGE_ID.search(headers or b"")
        guid = _text(subject.rpartition(b".")[2][:64])
        self._held.append(_Signal(guid, _text(given[1]).strip() if given else uuid4().hex, _text(reply)))
        self._storing.wake()

    async def _store(self) -> float:
        if batch := self._held[:_BATCH]:
            receipts = await send_signals(self._database, [(signal.guid, signal.id) for signal in batch])
            del self._held[: len(batch)]
            for signal, receipt in zip(batch, receipts, strict=True):
                _SIGNALS.labels("accepted" if receipt else "unknown").inc()
                # A sender must not be able to have us publish where it may not.
                if signal.reply.startswith("_INBOX.") or (
                    signal.reply and not self._bus.subjects.is_reserved(signal.reply)
                ):
                    with suppress(BusError):
                        await self._bus.link.publish(Outgoing(signal.reply, data.encode(receipt or _UNKNOWN)))
        return 0.0 if self._held else 60.0
