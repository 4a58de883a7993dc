"""Works out what each due schedule owes, and asks the evaluator to make it so."""

import asyncio
import time

import structlog
from prometheus_client import Counter

from hairspring_core.bus.link import Outgoing
from hairspring_core.messages.internal import Tick, TickReply, TickRequest
from hairspring_core.runtime.service import Service
from hairspring_core.store.definitions.specs import UnreadableDefinition
from hairspring_core.store.monitoring.incidents import raise_incident_once
from hairspring_core.store.schedules.cursors import DueSchedule, due_schedules, next_due
from hairspring_core.store.schedules.timings import Eras
from hairspring_core.timing.ticks import Advance, Era, advance
from hairspring_core.values import data

_PAGE = 5000
_REQUEST_SIZE = 1000  # ticks and firings together
_RETRY_SECONDS = 60.0
_REREAD_SECONDS = 2.0
_log = structlog.get_logger()
_TICKS = Counter("hairspring_schedule_ticks", "Ticks that the evaluator accepted from this clock.")


class Ticker:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._eras = Eras(service.database)
        self._unreadable: dict[int, float] = {}  # triggers that this clock leaves alone, and until when
        self._reported: dict[int, str] = {}  # so that many schedules on one calendar do not each cost a query per pass

    async def work(self) -> float:
        database = self._service.database
        self._unreadable = {
            trigger_id: until for trigger_id, until in self._unreadable.items() if until > time.monotonic()
        }
        now, next_at = await next_due(database, list(self._unreadable))
        if next_at is None or next_at > now:
            return 1.0 if next_at is None else min(1.0, next_at - now)
        due = await self._readable(await due_schedules(database, list(self._unreadable), now, _PAGE))
        sending: list[asyncio.Task[int]] = []
        ticks: list[Tick] = []
        size = 0
        for row, eras in due:
            ticks.append(tick := _tick(row, eras, now))
            size += 1 + len(tick.advance.firings)
            if size >= _REQUEST_SIZE or row is due[-1][0]:
                sending.append(asyncio.create_task(self._send(ticks)))
                ticks, size = [], 0
                if len(sending) >= 16:
                    break
                await asyncio.sleep(0.001)  # so that the evaluator starts on these while the next are worked out
        results = await asyncio.gather(*sending, return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return 0.0 if any(results) else 0.01

    async def _readable(self, rows: list[DueSchedule]) -> list[tuple[DueSchedule, list[Era]]]:
        """The others stay due, with their cursors where they are, for a clock that can read them."""
        readable, faults = [], {}
        for row, eras in zip(rows, await self._eras.of_each([row.version_ids for row in rows]), strict=True):
            if isinstance(eras, UnreadableDefinition):
                faults[row.trigger_id] = eras
            else:
                readable.append((row, eras))
        for trigger_id, fault in faults.items():
            if self._reported.get(trigger_id) != (
                detail := f"A schedule waits for a clock that can read it. This one {fault}"
            ):
                await raise_incident_once(self._service.database, "definition_unreadable", detail, trigger_id)
                self._reported[trigger_id] = detail
        self._unreadable |= dict.fromkeys(faults, time.monotonic() + _REREAD_SECONDS)
        return readable

    async def _send(self, ticks: list[Tick]) -> int:
        bus = self._service.bus
        reply = await bus.link.request(
            Outgoing(bus.subjects.request("tick"), data.encode(TickRequest(ticks))), timeout=2
        )
        accepted = data.decode_as(reply, TickReply).accepted
        _TICKS.inc(accepted)
        return accepted


def _tick(row: DueSchedule, eras: list[Era], now: float) -> Tick:
    cursor = row.cursor
    try:
        return Tick(row.trigger_id, row.step, advance(cursor, eras, now))
    except Exception as error:  # one schedule's fault must not hold up the others
        _log.error("schedule_failed", trigger_id=row.trigger_id, error=repr(error))
        message = data.excerpt(f"its next firing could not be worked out: {error!r}")
        return Tick(row.trigger_id, row.step, Advance(cursor, [], 0, now + _RETRY_SECONDS, 0), message)
