"""Takes the count queries that are due, and gives each a task of its own."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID, uuid4
from weakref import WeakValueDictionary

import msgspec
import prometheus_client
import structlog
from asyncpg import Record

from hairspring._batcher import Batcher
from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.http import CallError
from hairspring_core.runs.constraints import Check
from hairspring_core.runtime.loops import Loop
from hairspring_core.store.database import UNAVAILABLE, Pool
from hairspring_core.store.leases import LEASE_SECONDS, RENEW_SECONDS
from hairspring_core.values import data
from hairspring_services.constraint_listener.constraints.counting import count
from hairspring_services.constraint_listener.constraints.sessions import Sessions

_SLOTS, _CLAIMED_AT_ONCE, _IDLE_SECONDS = 2000, 50, 2.0
_SESSIONS_A_QUERY = 3  # whatever its params
_SLOW_SECONDS = 1.0
_GATHER_SECONDS = 0.02  # under a backlog, so that claims and results go many to a statement
_log = structlog.get_logger()
_QUERIES = prometheus_client.Counter("hairspring_count_queries", "Count queries made, by outcome.", ["outcome"])
_decode_check = msgspec.json.Decoder(Check).decode


class Checker:
    def __init__(self, database: Pool, on_results: Callable[[], None]) -> None:
        self._database, self._on_results, self._connections = database, on_results, Connections(database)
        self._in_hand: dict[asyncio.Task[None], tuple[Record, UUID]] = {}
        self._shares = WeakValueDictionary[UUID, asyncio.Semaphore]()
        self._sessions = WeakValueDictionary[str, Sessions]()
        self._results = Batcher(self._record)
        self._claiming, self._renewing = Loop("counts", self._claim), Loop("count_leases", self._renew)

    def start(self) -> None:
        self._claiming.start()
        self._renewing.start()

    def wake(self) -> None:
        self._claiming.wake()

    async def stop(self) -> None:
        await asyncio.gather(self._claiming.stop(), self._renewing.stop())
        in_hand = dict(self._in_hand)
        for task in in_hand:
            task.cancel()
        await asyncio.gather(*in_hand, return_exceptions=True)
        await self._connections.close()
        await self._extend(list(in_hand.values()), 0)

    async def _claim(self) -> float:
        if len(self._in_hand) >= _SLOTS:
            return _IDLE_SECONDS
        shapes, claim = Counter(row["of_shape"] for row, _ in self._in_hand.values()), uuid4()
        busy = [shape for shape, held in shapes.items() if held >= _CLAIMED_AT_ONCE]
        query = "select * from fn.claim_checks($1, $2, $3, $4)"
        *rows, last = await self._database.fetch(query, claim, _CLAIMED_AT_ONCE, LEASE_SECONDS, busy)
        for row in rows:
            task = asyncio.create_task(self._attend(row, claim))
            self._in_hand[task] = row, claim
            task.add_done_callback(self._in_hand.pop)
        if busy:
            await asyncio.sleep(_GATHER_SECONDS)
        return _IDLE_SECONDS if last["next_in"] is None else min(_IDLE_SECONDS, max(0.001, float(last["next_in"])))

    async def _renew(self) -> float:
        await self._extend(list(self._in_hand.values()), LEASE_SECONDS)
        return RENEW_SECONDS

    async def _extend(self, held: list[tuple[Record, UUID]], seconds: float) -> None:
        if held:
            ids, claims = [row["check_id"] for row, _ in held], list({claim for _, claim in held})
            await self._database.execute("select fn.renew_checks($1, $2, $3)", ids, claims, seconds)

    async def _attend(self, row: Record, claim: UUID) -> None:
        check = _decode_check(row["content"])
        async with self._shares.setdefault(row["of_shape"], asyncio.Semaphore(_SESSIONS_A_QUERY)):
            sessions = self._sessions.setdefault(check.connection, Sessions())
            (number, error), seconds = await sessions.run(partial(self._outcome, check), row["was_slow"])
        is_slow = seconds >= min(_SLOW_SECONDS, check.timeout)
        _QUERIES.labels("failed" if error else "counted").inc()
        with suppress(*UNAVAILABLE):  # the lease runs out, and the query is made again
            await self._results.submit((row["check_id"], claim, row["claimed_at"], is_slow, number, error))
        self.wake()

    async def _outcome(self, check: Check) -> tuple[Decimal | None, str | None]:
        try:
            return await count(check, self._connections), None
        except CallError as error:
            return None, data.excerpt(str(error), 500)
        except Exception as error:  # a fault of our own must show on the run too
            _log.error("count_crashed", connection=check.connection, exc_info=error)
            return None, f"an unexpected {type(error).__name__}; the listener's log has more"

    async def _record(self, results: list[tuple[Any, ...]]) -> None:
        await self._database.execute("select fn.record_checks($1)", results)
        self._on_results()
        if len(self._in_hand) > _CLAIMED_AT_ONCE // 2:
            await asyncio.sleep(_GATHER_SECONDS)
