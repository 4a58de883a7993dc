"""A step with for_each: which of its records go next, and the step's own result once they all have."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from hairspring.runs.journal import Entry
from hairspring.runs.outcomes import Sleep
from hairspring.runs.progress import Unit
from hairspring.values import data, limits
from hairspring_services.workflow_runner.engine import attempts
from hairspring_services.workflow_runner.engine.plans import PlannedStep
from hairspring_services.workflow_runner.engine.run import Run
from hairspring_services.workflow_runner.records.base import RecordSource


class Records:
    def __init__(self, run: Run, step: PlannedStep) -> None:
        """Raises ValueError if the step's list cannot be rendered."""
        assert step.for_each
        self._run, self._step, self._spec, self._progress = run, step, step.for_each, run.progress.of(step.id)
        self._started_at = min(self._progress.starts, default=time.time())
        self._drained = False
        self.broke_off = False
        self.put_off: Sleep | None = None  # by the source, or by the rate limit
        self._list: list[Any] | None = None
        self._progress.starts.sort()
        if not isinstance(self._spec.records, RecordSource):
            self._list = self._spec.records(run.scope)
            if type(self._list) is not list:
                raise ValueError(f"for_each must give a list, and gave {data.type_name(self._list)}")
            if len(self._list) > limits.LIST_RECORDS:
                raise ValueError(f"for_each gave {len(self._list):,} records; the limit is {limits.LIST_RECORDS:,}")
            for item, unit in self._progress.open.items():
                unit.data = self._list[int(item)]
            self._waiting = self._not_yet_done(self._list)

    def _not_yet_done(self, records: list[Any]) -> Iterator[Unit]:
        for index, record in enumerate(records):
            unit = self._progress.finished.get(item := str(index))
            if item not in self._progress.open and not (unit and unit.result):
                unit = self._progress.finished.pop(item, None) or Unit(item)
                unit.data = record
                yield unit

    async def open_units(self, halt: int) -> list[Unit]:
        """Tops them up to `parallel`. When there are none and will be none, it notes the step's result."""
        progress, self.broke_off = self._progress, False
        if self.put_off and (self.put_off.until or math.inf) <= time.time():
            self.put_off = None
        while not (halt or self._drained or self.put_off) and (room := self._spec.parallel - self._working()) > 0:
            for unit in await self._take(room):
                self._sift(unit)
            if len(self._run.lines) > 500:
                self.broke_off = True
                break
        if not progress.open and (halt or self._drained):
            self._conclude(halt)
        return list(progress.open.values())

    def _working(self) -> int:
        """A record that is waiting to be retried leaves its place to the next, up to a point."""
        units = self._progress.open.values()
        return sum(not (unit.next_at and unit.failures) for unit in units) if len(units) < 1000 else len(units)

    async def _take(self, count: int) -> list[Unit]:
        progress, source = self._progress, self._spec.records
        if not isinstance(source, RecordSource):
            units = list(islice(self._waiting, count))
            progress.open.update((unit.item or "", unit) for unit in units)
            self._drained = len(units) < count
            return units
        if (
            self._run.is_half_full
        ):  # the rest is for the next run, since one that outgrew its journal would fail every item
            self._drained = True
            return []
        taken = await source.take(attempts.describe(self._run, self._step, progress.whole), count, list(progress.open))
        if isinstance(taken, Sleep):
            self.put_off = taken
            self._run.effects += taken.effects
            return []
        for record in taken:
            self._run.note(Entry("taken", self._step.id, record.id, output=record.data))
        self._drained = not taken or self._run.firing.mode == "test"
        return [progress.open[record.id] for record in taken]

    def _sift(self, unit: Unit) -> None:
        try:
            if self._spec.wanted and not self._spec.wanted({**self._run.scope, "record": unit.data}):
                attempts.skip(self._run, self._step, unit)
        except ValueError as error:
            attempts.give_up(self._run, self._step, unit, str(error))

    def admit(self, units: list[Unit], now: float) -> list[Unit]:
        """Those of these due units that `parallel` and the rate limit allow. One that has slept has its place already."""
        room = self._spec.parallel - sum(unit.busy or unit.asleep is not None for unit in self._progress.open.values())
        starts = self._progress.starts
        for most, span in self._spec.rates if self._run.firing.mode != "test" else ():
            recent = [start for start in starts[-most:] if start >= now - span]
            room = min(room, most - len(recent))
            if len(recent) == most and any(not unit.asleep for unit in units):
                self.put_off = Sleep(recent[0] + span + 0.001, "held by its rate limit")
        return [unit for unit in units if unit.asleep] + [unit for unit in units if not unit.asleep][: max(0, room)]

    def _conclude(self, halt: int) -> None:
        run, finished = self._run, self._progress.finished
        results = {item: unit.result for item, unit in finished.items() if unit.result}
        counts = Counter(result.state for result in results.values())
        output: dict[str, Any] = {state: counts[state] for state in ("succeeded", "failed", "skipped")}
        entry = Entry("succeeded", self._step.id, None, self._started_at, time.time(), output)
        if halt and (self._list is None or counts.total() - counts["stopped"] < len(self._list)):
            entry.state = "stopped"
        elif self._list is not None:  # a queue keeps its own account of the items that failed
            output["results"] = None
            with suppress(ValueError):
                outputs = [results[str(index)].output for index in range(len(self._list))]
                run.encode(output | {"results": outputs})
                output["results"] = outputs
            if first := next((result for result in results.values() if result.state == "failed"), None):
                entry.state = "failed"
                entry.error = (
                    f"{counts['failed']:,} of {len(self._list):,} records failed; record {first.item}: {first.error}"
                )
        run.note(entry)
