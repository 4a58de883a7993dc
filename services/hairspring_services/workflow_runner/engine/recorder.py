"""Writes what became of runs, many to a statement."""

import asyncio
from collections.abc import Awaitable, Collection

import structlog
from asyncpg import Record
from prometheus_client import Counter

from hairspring.runtime.batcher import Batcher
from hairspring.runtime.service import Service
from hairspring.store.database import UNAVAILABLE
from hairspring.store.rows import Move, NewEvent

_log = structlog.get_logger()
_FINISHED = Counter("hairspring_runs_finished", "Runs that a runner brought to an end, by state.", ["state"])
_REFUSED = Counter("hairspring_results_refused", "Results that came after the run had been handed to another runner.")

_Record = tuple[Move, list[NewEvent]]


class Recorder:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._batcher = Batcher(self._flush, most=1000)

    def record(self, move: Move, events: list[NewEvent]) -> Awaitable[Collection[int]]:
        """Gives the ids of the runs that are still this runner's to go on with."""
        return self._batcher.submit((move, events), len(move.entries) + sum(len(event.body) for event in events))

    async def _flush(self, records: list[_Record]) -> set[int]:
        moves = [move for move, _ in records]
        emissions = [(move.id, event) for move, events in records for event in events]
        result = await self._write(moves, emissions)
        recorded = set(result["recorded"])
        stages = [move.stage for move in moves if move.id in recorded]
        for ending in ("succeeded", "failed"):
            _FINISHED.labels(ending).inc(stages.count(ending))
        _REFUSED.inc(len(moves) - len(recorded))
        if emissions:
            await self._service.bus.hint("inbox")
        if "sleeping" in stages:
            await self._service.bus.hint("timers")
        if result["made_room"]:
            await self._service.bus.hint("runs")
        return set(result["going_on"])

    async def _write(self, moves: list[Move], emissions: list[tuple[int, NewEvent]]) -> Record:
        """Repeating a write that did take effect is harmless: it raised the fences, so the repeat is refused."""
        failures = 0
        while True:
            try:
                [result] = await self._service.database.fetch(
                    "select * from hairspring.record_moves($1, $2)", moves, emissions
                )
                return result
            except UNAVAILABLE as error:
                if failures % 50 == 0:
                    _log.warning("results_waiting", count=len(moves), cause=str(error) or type(error).__name__)
                failures += 1
                await asyncio.sleep(0.2)
