"""Publishes inbox rows to the stream, in order. The message tells the evaluator to read the row, and is its history."""

import asyncio
import time
from typing import Any

from hairspring_core.bus import history
from hairspring_core.bus.link import BusError
from hairspring_core.bus.stream import Stream
from hairspring_core.runtime.service import Service
from hairspring_core.store.events.inbox import mark_lost_as_unsent, mark_sent, unsent_rows
from hairspring_core.store.monitoring.incidents import raise_incident
from hairspring_core.values import data, limits

_BATCH = 500
# A round costs as much as dozens of rows do. So while they come that fast, it waits for more to gather.
_BUSY, _GATHER_SECONDS = 64, 0.025
_AUDIT_SECONDS = 5.0
# Most rows are evaluated and gone within this time, and so are never rewritten. After a crash the unmarked ones are
# sent again, under the same Nats-Msg-Id.
_MARK_SECONDS = 0.25


class Relay:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._audit_at = self._mark_at = 0.0
        self._unmarked: dict[int, int] = {}  # the sequences of rows that have been sent
        self._seal_key = b""

    def begin_term(self, seal_key: bytes) -> None:
        self._seal_key, self._unmarked = seal_key, {}

    async def work(self) -> float:
        database, bus = self._service.database, self._service.bus
        if time.monotonic() > self._audit_at:
            await self._audit()
        elif time.monotonic() > self._mark_at:
            await self._mark()
        rows = await unsent_rows(database, next(reversed(self._unmarked), 0), _BATCH, 16 * limits.MIB)
        if not rows:
            return _MARK_SECONDS if self._unmarked else 1.0
        # An eighth of the stream always fits, once the clock has trimmed what has been evaluated.
        link, largest = bus.link, self._service.config.stream_bytes // 8
        # A poll's item is one trigger's business: its data is left out of the history, which another trigger could replay.
        replies = await link.request_all(
            history.announce(
                row,
                bus.subjects.event(row.topic or "poll"),
                self._seal_key,
                link,
                largest if row.trigger_id is None else -1,
            )
            for row in rows
        )
        acks: list[Any] = [
            data.decode(reply) if reply else {"error": {"description": "there is no stream"}} for reply in replies
        ]
        self._unmarked |= {row.id: ack["seq"] for row, ack in zip(rows, acks, strict=True) if "error" not in ack}
        if refusal := next((ack["error"] for ack in acks if "error" in ack), None):
            await self._mark()
            raise BusError(f"the stream refused an event, which stays in the inbox: {refusal.get('description')}")
        if _BUSY <= len(rows) < _BATCH:
            await asyncio.sleep(_GATHER_SECONDS)
        return 0.0

    async def _mark(self) -> None:
        sent, self._unmarked, self._mark_at = self._unmarked, {}, time.monotonic() + _MARK_SECONDS
        if sent:
            await mark_sent(self._service.database, sent)

    async def _audit(self) -> None:
        """NATS acknowledges before it syncs, so a crash can take the tail of the stream with it.

        This runs between sends, so that no row is marked after the stream's end has been read.
        """
        await self._mark()
        state = await Stream(self._service.bus.link, self._service.bus.subjects).state()
        if count := await mark_lost_as_unsent(self._service.database, state.last.sequence):
            detail = f"The stream lost its newest events. {count} from the inbox are being sent again."
            await raise_incident(self._service.database, "events_lost", detail)
        self._audit_at = time.monotonic() + _AUDIT_SECONDS
