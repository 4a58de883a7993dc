"""A step with for_each: which of its records go next, and the step's own result once they all have."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from hairspring_core import clock
from hairspring_core.runs.journal import Entry
from hairspring_core.runs.outcomes import Sleep
from hairspring_core.runs.progress import Unit
from hairspring_core.templates import Renderer
from hairspring_core.values import data, limits
from hairspring_services.workflow_runner.engine import attempts
from hairspring_services.workflow_runner.engine.plans import PlannedStep
from hairspring_services.workflow_runner.engine.run import Run
from hairspring_services.workflow_runner.records.base import RecordSource

# What `finally` finds as the output of a step that never began.
NOTHING_DONE = {"succeeded": 0, "failed": 0, "skipped": 0, "results": [], "states": []}


class Records(ABC):
    def __init__(self, run: Run, step: PlannedStep) -> None:
        assert step.for_each
        self._run, self._step, self._spec, self._progress = run, step, step.for_each, run.progress.of(step.id)
        self._started_at = min(self._progress.starts, default=clock.now())
        self._drained = False
        self.broke_off = False
        self.lacks_input = False
        self.put_off: Sleep | None = None  # by the source, or by the rate limit
        self._progress.starts.sort()

    @property
    def awaits_answers(self) -> bool:
        return not self._step.executor.releasable and any(unit.asleep for unit in self._progress.open.values())

    @abstractmethod
    async def _take(self, count: int) -> list[Unit] | None:
        """Opens up to `count` more. None if it can open none just now."""

    @abstractmethod
    def _conclude(self, halt: int) -> None: ...

    async def open_units(self, halt: int) -> list[Unit]:
        """Tops them up to `parallel`. When there are none and will be none, it notes the step's result."""
        progress, self.broke_off = self._progress, False
        if self.put_off and (self.put_off.until or math.inf) <= clock.now():
            self.put_off = None
        while not (halt or self._drained or self.put_off or self.broke_off):
            if (room := self._spec.parallel - self._working()) <= 0 or (units := await self._take(room)) is None:
                break
            for unit in units if self._spec.wanted else ():
                await self._run.engine.time.turn_of(self._run.trigger_id)
                self._check_condition(unit)
            self.broke_off = self.broke_off or len(self._run.lines) > 500
        if not progress.open and (halt or self._drained):
            self._conclude(halt)
        return list(progress.open.values())

    def _working(self) -> int:
        """A record that is waiting to be retried leaves its slot to the next, up to a point."""
        units = self._progress.open.values()
        return sum(not (unit.next_at and unit.failures) for unit in units) if len(units) < 1000 else len(units)

    def _check_condition(self, unit: Unit) -> None:
        try:
            if self._spec.wanted and not self._spec.wanted(
                {**(self._step.scope or self._run.scope), "record": unit.data}
            ):
                attempts.skip(self._run, self._step, unit)
        except ValueError as error:
            attempts.give_up(self._run, self._step, unit, str(error))

    def admit(self, units: list[Unit], now: float) -> list[Unit]:
        """Those of these due units that `parallel` and the rate limit allow. One that has slept has its slot already."""
        room = self._spec.parallel - sum(unit.busy or unit.asleep is not None for unit in self._progress.open.values())
        starts, rates = self._progress.starts, self._spec.rates if self._run.firing.mode != "test" else []
        del starts[: bisect_left(starts, now - rates[-1][1]) if rates else None]
        for most, span in rates:
            recent = len(starts) - bisect_left(starts, now - span)
            room = min(room, most - recent)
            if recent >= most and any(not unit.asleep for unit in units):
                self.put_off = Sleep(starts[-most] + span + 0.001, "held by its rate limit")
        return [unit for unit in units if unit.asleep] + [unit for unit in units if not unit.asleep][: max(0, room)]

    def _ending(self) -> tuple[Entry, dict[str, Entry]]:
        """The step's result if it succeeded, and those of the records in the journal."""
        results = {item: unit.result for item, unit in self._progress.finished.items() if unit.result}
        counts = Counter(result.state for result in results.values())
        output = {state: counts[state] for state in ("succeeded", "failed", "skipped")}
        return Entry("succeeded", output=output), results

    @staticmethod
    def _failure(failed: int, total: int, first: str | None) -> str:
        return f"{failed:,} of {total:,} records failed; {first}"


class ListedRecords(Records):
    def __init__(self, run: Run, step: PlannedStep, render: Renderer) -> None:
        """Raises ValueError if the step's list cannot be rendered."""
        super().__init__(run, step)
        self._list: list[Any] = render(step.scope or run.scope)
        if type(self._list) is not list:
            raise ValueError(f"for_each must give a list, and gave {data.type_name(self._list)}")
        if len(self._list) > limits.LIST_RECORDS:
            raise ValueError(f"for_each gave {len(self._list):,} records; the limit is {limits.LIST_RECORDS:,}")
        for item, unit in self._progress.open.items():
            unit.data = self._list[int(item)]
        self._waiting = self._not_yet_done()

    def _not_yet_done(self) -> Iterator[Unit]:
        for index, record in enumerate(self._list):
            unit = self._progress.finished.get(item := str(index))
            if item not in self._progress.open and not (unit and unit.result):
                unit = self._progress.finished.pop(item, None) or Unit(item)
                unit.data = record
                yield unit

    async def _take(self, count: int) -> list[Unit]:
        units = list(islice(self._waiting, count))
        self._progress.open.update((unit.item or "", unit) for unit in units)
        self._drained = len(units) < count
        return units

    def _conclude(self, halt: int) -> None:
        entry, results = self._ending()
        output = entry.output
        if halt and sum(output.values()) < len(self._list):
            entry.state = "stopped"
        elif first := next((result for result in results.values() if result.state == "failed"), None):
            entry.state = "failed"
            entry.error = self._failure(output["failed"], len(self._list), f"record {first.item}: {first.error}")
        in_order = [results.get(str(index)) for index in range(len(self._list))]
        output |= {"results": None, "states": [result.state if result else "pending" for result in in_order]}
        with suppress(ValueError):
            outputs = [result and result.output for result in in_order]
            self._run.encode(output | {"results": outputs})
            output["results"] = outputs
        attempts.conclude(self._run, self._step, entry, self._started_at)


class SourcedRecords(Records):
    def __init__(self, run: Run, step: PlannedStep, source: RecordSource) -> None:
        super().__init__(run, step)
        self._source = source

    async def _take(self, count: int) -> list[Unit]:
        progress = self._progress
        # The rest is for the next run, since one that outgrew its journal would fail every item.
        if self._run.is_half_full:
            self._drained = True
            return []
        facts = attempts.describe(self._run, self._step, progress.whole)
        taken = await self._source.take(facts, count, list(progress.open))
        if isinstance(taken, Sleep):
            self.put_off = taken
            self._run.effects += taken.effects
            return []
        for record in taken:
            self._run.note(Entry("taken", self._step.id, record.id, output=record.data))
        self._drained = not taken or self._run.firing.mode == "test"
        return [progress.open[record.id] for record in taken]

    def _conclude(self, halt: int) -> None:
        """It does not fail, since a queue keeps its own account of the items that did."""
        entry, _ = self._ending()
        if halt:
            entry.state = "stopped"
        attempts.conclude(self._run, self._step, entry, self._started_at)
