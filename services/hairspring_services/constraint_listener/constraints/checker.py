"""Claims the count queries that are due, and runs them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from uuid import UUID
from weakref import WeakValueDictionary

import prometheus_client
import structlog

from hairspring._batcher import Batcher
from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.http import CallError
from hairspring_core.runs.constraints import Check
from hairspring_core.runtime.leases import Claimed, LeaseRunner
from hairspring_core.store.constraints.checks import (
    CheckResult,
    ClaimedCheck,
    claim_checks,
    record_checks,
    renew_checks,
)
from hairspring_core.store.database import UNAVAILABLE, Pool
from hairspring_core.values import data
from hairspring_services.constraint_listener.constraints.counting import count
from hairspring_services.constraint_listener.constraints.sessions import Sessions

_SLOTS, _CLAIMED_AT_ONCE, _IDLE_SECONDS = 2000, 50, 2.0
_SESSIONS_A_QUERY = 3  # whatever its params
_SLOW_SECONDS = 1.0
_GATHER_SECONDS = 0.02  # under a backlog, so that claims and results go many to a statement
_log = structlog.get_logger()
_QUERIES = prometheus_client.Counter("hairspring_count_queries", "Count queries made, by outcome.", ["outcome"])
_decode_check = data.decoder(Check).decode


class Checker:
    def __init__(self, database: Pool, connections: Connections, on_results: Callable[[], None]) -> None:
        self._database, self._connections, self._on_results = database, connections, on_results
        self._shares = WeakValueDictionary[UUID, asyncio.Semaphore]()
        self._sessions = WeakValueDictionary[str, Sessions]()
        self._results = Batcher(self._record)
        self.runner: LeaseRunner[ClaimedCheck] = LeaseRunner("count", self)

    async def claim(self, held: Sequence[ClaimedCheck]) -> Claimed[ClaimedCheck]:
        if len(held) >= _SLOTS:
            return Claimed((), _IDLE_SECONDS)
        busy = [shape for shape, number in Counter(check.shape for check in held).items() if number >= _CLAIMED_AT_ONCE]
        claimed, next_in = await claim_checks(self._database, _CLAIMED_AT_ONCE, busy)
        pause = _IDLE_SECONDS if next_in is None else min(_IDLE_SECONDS, max(0.001, next_in))
        return Claimed(claimed, pause, _GATHER_SECONDS if busy else 0.0)

    async def renew(self, held: Sequence[ClaimedCheck]) -> None:
        await renew_checks(self._database, held)

    async def release(self, held: Sequence[ClaimedCheck]) -> None:
        await renew_checks(self._database, held, 0)

    def log_fields(self, claimed: ClaimedCheck) -> dict[str, object]:
        return {"check_id": str(claimed.id)}

    async def run(self, claimed: ClaimedCheck) -> None:
        check = _decode_check(claimed.spec)
        async with self._shares.setdefault(claimed.shape, asyncio.Semaphore(_SESSIONS_A_QUERY)):
            sessions = self._sessions.setdefault(check.connection, Sessions())
            (number, error), seconds = await sessions.run(partial(self._outcome, check), claimed.was_slow)
        is_slow = seconds >= min(_SLOW_SECONDS, check.timeout)
        _QUERIES.labels("failed" if error else "counted").inc()
        with suppress(*UNAVAILABLE):  # the lease runs out, and the query is made again
            await self._results.submit(
                CheckResult(claimed.id, claimed.claim, claimed.claimed_at, is_slow, number, error)
            )

    async def _outcome(self, check: Check) -> tuple[Decimal | None, str | None]:
        try:
            return await count(check, self._connections), None
        except CallError as error:
            return None, data.excerpt(str(error), 500)
        except Exception as error:  # a fault of our own must show on the run too
            _log.error("count_crashed", connection=check.connection, exc_info=error)
            return None, f"an unexpected {type(error).__name__}; the listener's log has more"

    async def _record(self, results: list[CheckResult]) -> None:
        await record_checks(self._database, results)
        self._on_results()
        if len(self.runner) > _CLAIMED_AT_ONCE // 2:
            await asyncio.sleep(_GATHER_SECONDS)
