"""Writes what became of runs, many to a statement."""

import asyncio
from collections.abc import Awaitable
from typing import Any, NamedTuple

import structlog
from prometheus_client import Counter

from hairspring._batcher import Batcher
from hairspring_core.bus.bus import Bus
from hairspring_core.runs.outcomes import Effect
from hairspring_core.store.database import UNAVAILABLE, Database
from hairspring_core.store.runs.recording import RecordedMoves, record_moves
from hairspring_core.store.runs.stages import Move

_log = structlog.get_logger()
_FINISHED = Counter("hairspring_runs_finished", "Runs that a runner brought to an end, by state.", ["state"])
_REFUSED = Counter("hairspring_results_refused", "Results that came after the run had been handed to another runner.")

type _Record = tuple[Move, list[Effect], list[int]]


class Recorded(NamedTuple):
    going_on: dict[int, int]  # the runs that are still this runner's, with the fence that each was recorded at
    with_incoming: set[int]
    faults: dict[int, Exception]  # of the runs whose record PostgreSQL refused


def _weight(row: tuple[Any, ...]) -> int:
    total = 100
    for value in row:
        if type(value) is bytes:
            total += len(value)
        elif isinstance(value, tuple):
            total += _weight(value)
    return total


class Recorder:
    def __init__(self, database: Database, bus: Bus) -> None:
        self._database, self._bus = database, bus
        self._batcher = Batcher(self._flush, most=1000)

    def record(self, move: Move, effects: list[Effect], read_ids: list[int]) -> Awaitable[Recorded]:
        weight = len(move.entries)
        for effect in effects:
            weight += _weight(effect.row)
        return self._batcher.submit((move, effects, read_ids), weight)

    async def _flush(self, records: list[_Record]) -> Recorded:
        """A record that cannot be written is found by halving, so that it takes no other with it."""
        try:
            return await self._write_together(records)
        except Exception as error:
            if len(records) == 1:
                return Recorded({}, set(), {records[0][0].id: error})
        one, other = await self._flush(records[: len(records) // 2]), await self._flush(records[len(records) // 2 :])
        return Recorded(
            one.going_on | other.going_on, one.with_incoming | other.with_incoming, one.faults | other.faults
        )

    async def _write_together(self, records: list[_Record]) -> Recorded:
        # A runner can claim again a run that it has lost and is still working on. Only the newer claim may be heard.
        offered, by_fence = len(records), sorted(records, key=lambda record: record[0].fence)
        records = list({record[0].id: record for record in by_fence}.values())
        moves = [move for move, _, _ in records]
        effects = [effect for _, effects, _ in records for effect in effects]
        hints = {effect.hint for effect in effects if effect.hint}
        result = await self._write(moves, effects, [number for _, _, numbers in records for number in numbers])

        recorded, going_on = set(result.recorded), set(result.going_on)
        moved = [move for move in moves if move.id in recorded and move.id not in going_on]
        stages = [move.stage for move in moved]
        for ending in ("succeeded", "failed", "stopped"):
            _FINISHED.labels(ending).inc(stages.count(ending))
        _REFUSED.inc(offered - len(recorded))
        if any(move.due_at for move in moved):
            hints.add("timers")
        if result.made_room:
            hints.add("runs")
        for hint in hints:
            await self._bus.hint(hint)
        return Recorded({move.id: move.fence for move in moves if move.id in going_on}, set(result.with_incoming), {})

    async def _write(self, moves: list[Move], effects: list[Effect], read_ids: list[int]) -> RecordedMoves:
        """Repeating a write that did take effect is harmless: it raised the fences, so the repeat is refused."""
        failures = 0
        while True:
            try:
                return await record_moves(self._database, moves, effects, read_ids)
            except UNAVAILABLE as error:
                if failures % 50 == 0:
                    _log.warning("results_waiting", cause=str(error) or type(error).__name__)
                failures += 1
                await asyncio.sleep(0.2)
