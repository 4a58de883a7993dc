"""Signals that come by NATS. A stream keeps them, so none is lost while no listener runs.

Every replica may read the stream, and removes what it has stored. Each signal has an id, its sender's or else its place
in the stream, so one that is stored twice counts once. The stream keeps no reply subject, so the replicas also share a
subscription, which wakes one of them and has it answer.
"""

import re
from contextlib import aclosing, suppress
from typing import NamedTuple
from uuid import uuid4

from prometheus_client import Counter

from hairspring_core import clock
from hairspring_core.bus.link import BusError, Outgoing
from hairspring_core.bus.scanning import Stretch, oldest_first
from hairspring_core.bus.stream import JetStreamError, Stream
from hairspring_core.messages.api import ProblemDetails
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service
from hairspring_core.store.constraints.signals import NO_SUCH_SIGNAL, SentSignal, find_signals, send_signals
from hairspring_core.store.monitoring.incidents import raise_incident_once
from hairspring_core.values import data

_BATCH, _MOST_HELD = 500, 100_000
_LOOK_SECONDS, _AFTER_SECONDS = 2.0, 0.05  # a replicated stream has a message a little later than a subscriber
_MESSAGE_ID = re.compile(rb"\r\nNats-Msg-Id:[ \t]*([^\r\n]{1,1024})", re.IGNORECASE)
_UNKNOWN = ProblemDetails("about:blank", "Not Found", 404, NO_SUCH_SIGNAL)

_SIGNALS = Counter("hairspring_nats_signals", "Signals that came by NATS, by outcome.", ["outcome"])


class _Heard(NamedTuple):
    signal: SentSignal
    reply: str


def _text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace").replace("\0", "\\0")


def _signal(subject: bytes, headers: bytes | None, at: float) -> SentSignal:
    given = _MESSAGE_ID.search(headers or b"")
    return SentSignal(_text(subject.rpartition(b".")[2][:64]), _text(given[1]).strip() if given else None, at)


class NatsSignals:
    def __init__(self, service: Service) -> None:
        self._config, self._database, self._bus = service.config, service.database, service.bus
        self._held: list[_Heard] = []
        self._empty_at = 0.0  # no signal in the stream is older, whatever the clock of NATS says
        self._storing = Loop("nats_signals", self._work)

    async def start(self) -> None:
        self._storing.start()
        await self._bus.listen(f"{self._bus.subjects.signals}.*", self._receive, queue="constraint-listener")

    async def stop(self) -> None:
        await self._storing.stop()
        with suppress(BusError):
            while self._held:
                await self._work()

    def _receive(self, subject: bytes, reply: bytes, _: bytes, headers: bytes | None) -> None:
        if len(self._held) >= _MOST_HELD:
            _SIGNALS.labels("refused").inc()
            return
        self._held.append(_Heard(_signal(subject, headers, clock.now()), _text(reply)))
        self._storing.wake()

    async def _work(self) -> float:
        stream, heard = (
            Stream(self._bus.link, self._bus.subjects, self._bus.subjects.signal_stream),
            self._held[:_BATCH],
        )
        if await self._was_kept_by(stream):
            while await self._store_from(stream):
                pass
        else:
            heard = [each._replace(signal=each.signal._replace(id=each.signal.id or uuid4().hex)) for each in heard]
            self._held[: len(heard)] = heard
        if not heard:
            return _LOOK_SECONDS
        await send_signals(self._database, [each.signal for each in heard if each.signal.id])
        await self._answer(heard)
        return 0.0 if self._held else _AFTER_SECONDS

    async def _was_kept_by(self, stream: Stream) -> bool:
        try:
            return await stream.ensure_for_signals(self._config)
        except JetStreamError as error:
            detail = f"The stream {stream.name} cannot be made ({error}). Signals sent by NATS count only while a listener runs."
            await raise_incident_once(self._database, "stream_unavailable", detail)
            return False

    async def _store_from(self, stream: Stream) -> bool:
        """True if there may be more."""
        asked_at, state = clock.now(), await stream.state()
        if state.first > (last := min(state.last.sequence, state.first + _BATCH - 1)):
            self._empty_at = asked_at
            return False
        signals = []
        async with aclosing(oldest_first([Stretch(stream, state.first, last)])) as messages:
            async for message in messages:
                at = min(max(self._empty_at, clock.from_nats(message.time)), clock.now())
                signal = _signal(message.subject, message.headers, at)
                signals.append(signal._replace(id=signal.id or f"{message.sequence}-{message.time}"))
        await send_signals(self._database, signals)
        await stream.purge_below(last + 1)
        return last < state.last.sequence

    async def _answer(self, heard: list[_Heard]) -> None:
        receipts = await find_signals(self._database, [each.signal.guid for each in heard])
        del self._held[: len(heard)]
        for (_, reply), receipt in zip(heard, receipts, strict=True):
            _SIGNALS.labels("accepted" if receipt else "unknown").inc()
            # A sender must not be able to have us publish where it may not.
            if reply.startswith("_INBOX.") or (reply and not self._bus.subjects.is_reserved(reply)):
                with suppress(BusError):
                    await self._bus.link.publish(Outgoing(reply, data.encode(receipt or _UNKNOWN)))
