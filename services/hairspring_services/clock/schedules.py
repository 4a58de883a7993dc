"""Works out what each due schedule owes, and asks the evaluator to make it so."""

import asyncio

import msgspec
import structlog
from asyncpg import Record
from prometheus_client import Counter

from hairspring_core.bus.link import Outgoing
from hairspring_core.messages.internal import Tick, TickReply, TickRequest
from hairspring_core.runtime.service import Service
from hairspring_core.store.schedules.timings import VERSION_IDS, Eras, cursor_of
from hairspring_core.timing.ticks import Advance, Era, advance
from hairspring_core.values import data

_PAGE = 5000
_REQUEST_SIZE = 1000  # ticks and firings together
_RETRY_SECONDS = 60.0
_log = structlog.get_logger()
_TICKS = Counter("hairspring_schedule_ticks", "Ticks that the evaluator accepted from this clock.")

UNPAUSED = "not exists (select from hairspring.failure_counts f where f.trigger_id = s.trigger_id and f.paused)"


class Ticker:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._eras = Eras(service.database)

    async def work(self) -> float:
        database = self._service.database
        now, next_at = await database.fetchrow(  # type: ignore[misc]
            f"""select date_part('epoch', now()),
                       (select next_at from hairspring.schedules s where next_at is not null and {UNPAUSED} order by next_at limit 1)"""
        )
        if next_at is None or next_at > now:
            return 1.0 if next_at is None else min(1.0, float(next_at - now))
        rows = await database.fetch(
            f"""select trigger_id, step, version_id, through, restarted_at, spent, {VERSION_IDS}
                from hairspring.schedules s where next_at <= $1 and {UNPAUSED} order by next_at limit $2""",
            now,
            _PAGE,
        )
        sending: list[asyncio.Task[int]] = []
        ticks: list[Tick] = []
        size = 0
        for row, eras in zip(rows, await self._eras.of(rows), strict=True):
            ticks.append(tick := _tick(row, eras, now))
            size += 1 + len(tick.advance.firings)
            if size >= _REQUEST_SIZE or row is rows[-1]:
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

    async def _send(self, ticks: list[Tick]) -> int:
        bus = self._service.bus
        reply = await bus.link.request(
            Outgoing(bus.subjects.request("tick"), data.encode(TickRequest(ticks))), timeout=2
        )
        accepted = msgspec.json.decode(reply, type=TickReply).accepted
        _TICKS.inc(accepted)
        return accepted


def _tick(row: Record, eras: list[Era], now: float) -> Tick:
    cursor = cursor_of(row)
    try:
        return Tick(row["trigger_id"], row["step"], advance(cursor, eras, now))
    except Exception as error:  # one schedule's fault must not hold up the others
        _log.error("schedule_failed", trigger_id=row["trigger_id"], error=repr(error))
        message = data.excerpt(f"its next firing could not be worked out: {error!r}")
        return Tick(row["trigger_id"], row["step"], Advance(cursor, [], 0, now + _RETRY_SECONDS, 0), message)
