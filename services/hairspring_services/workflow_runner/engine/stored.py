"""for_each over an audience or a channel. The records and their results are in tables, and the run holds a page."""

import time
from collections import deque

import msgspec
from asyncpg import Record

from hairspring_core.definitions.records import RecordsFrom
from hairspring_core.runs.journal import Entry
from hairspring_core.runs.outcomes import Effect, Sleep
from hairspring_core.runs.progress import Unit
from hairspring_core.runs.tally import Tally
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.validation.record_references import input_of
from hairspring_core.values import data
from hairspring_services.workflow_runner.engine import attempts
from hairspring_services.workflow_runner.engine.for_each import Records
from hairspring_services.workflow_runner.engine.plans import PlannedStep
from hairspring_services.workflow_runner.engine.run import Run
from hairspring_services.workflow_runner.records import effects, queries

_LARGEST_PAGE = 1000


class StoredRecords(Records):
    def __init__(self, run: Run, step: PlannedStep, source: RecordsFrom) -> None:
        super().__init__(run, step)
        self._source, self._database = source, run.engine.world.database
        self._page: deque[Record] = deque()
        self._page_size, self._fetched_at = 0, 0.0
        self._stirs = 0
        self._log: str | None = None
        if self._progress.tally is None:
            self._note(Tally(started_at=time.time()))

    @property
    def _tally(self) -> Tally:
        assert self._progress.tally
        return self._progress.tally

    def _note(self, tally: Tally) -> None:
        self._run.note(Entry("tally", self._step.id, output=msgspec.to_builtins(tally)))

    async def open_units(self, halt: int) -> list[Unit]:
        if self.lacks_input and self._stirs != self._run.progress.stirs:
            self.lacks_input, self.put_off = False, None
        return await super().open_units(halt)

    async def _take(self, count: int) -> list[Unit] | None:
        try:
            if self._tally.own is None:
                await self._open()
            if self._tally.own is None or (self._progress.open and self._run.is_half_full):
                return None
            if not self._page:
                await self._fetch(self._tally.own, count)
        except UNAVAILABLE:
            self.put_off = Sleep(time.time() + 1, "waiting for the database")
            return None
        units: list[Unit] = []
        passed_over = False
        while self._page and len(units) < count:
            place, record_id, body, rounds, serial = self._page.popleft()
            if body is None:
                self._leave_out(record_id, place, rounds, serial)
                passed_over = True
            else:
                self._run.note(
                    Entry("taken", self._step.id, record_id, output=[place, rounds, serial, data.decode(body)])
                )
                units.append(self._progress.open[record_id])
        if passed_over:
            self._note(self._tally)
        self.broke_off = passed_over and not units  # a stop must be heard among a million that are left out
        return units

    def _leave_out(self, record_id: str, place: int, rounds: int, serial: int) -> None:
        if place <= self._tally.after:  # it had failed here, and another run has fulfilled it since
            unit = Unit(record_id)
            unit.place, unit.rounds, unit.serial = place, rounds, serial
            self._run.effects.append(effects.settlement(self._run.id, self._tally, unit, None))
        self._tally.reach(place)
        self._tally.count("left_out", record_id)

    async def _fetch(self, own: int, count: int) -> None:
        """Pages grow only while they are used up quickly, since no other run can have the records of one."""
        tally, is_brisk = self._tally, time.monotonic() - self._fetched_at < 1
        self._page_size = min(_LARGEST_PAGE, max(count, self._page_size * 2 if is_brisk else self._page_size // 2))
        page: list[Record] = []
        if tally.redone is not None:
            page = await queries.take(self._database, own, tally.source, tally.redone, True, self._page_size)
        if not page:
            page = await queries.take(self._database, own, tally.source, tally.after, False, self._page_size)
        self._page, self._fetched_at, self._drained = deque(page), time.monotonic(), not page

    async def _open(self) -> None:
        """Leaves the tally as it is if the step cannot begin yet, or need not."""
        run, name = self._run, self._source.audience
        facts = attempts.describe(run, self._step, self._progress.whole)
        if name is not None:
            audience = run.results[name]
            if audience["state"] == "failed":
                raise ValueError(f"its audience {name!r} could not be selected")
            selected = audience["output"] or {"id": 0, "count": 0}
            own, source, total = await queries.open_set(facts, self._step.channel), selected["id"], selected["count"]
        elif channel := await self._input():
            own = source = await queries.open_set(facts, self._step.channel)
            of_run = None if run.plan.trigger.input_from else run.firing.upstream
            async for _ in queries.select_fulfilled(self._database, own, channel, self._source, of_run):
                if self._step.id not in run.plan.steps.cleanup_ids and run.progress.halt:
                    self.broke_off = True
                    return
            total = await queries.count_members(self._database, own)
        else:
            return
        self._note(Tally(self._tally.started_at, own, source, total))

    async def _input(self) -> queries.Channel | None:
        """None if the run must wait for it."""
        run, self._stirs = self._run, self._run.progress.stirs
        trigger, is_test = run.plan.trigger, run.firing.mode == "test"
        name = input_of(trigger)
        if name is None or not (trigger.input_from or run.firing.upstream or is_test):
            raise ValueError("the run has no input to take records from")
        channel = await queries.find_channel(self._database, name, self._source.channel)
        if not trigger.input_from or await queries.has_records(self._database, channel):
            return channel
        reason = f"waiting for its input: the trigger {name!r} has no records in {channel.name!r} yet"
        if is_test:
            self._log = f"would pause, {reason}"
            return channel
        self.lacks_input, self.put_off = True, Sleep(None, reason)
        run.effects.append(Effect("await_records", (run.id, name, channel.name, self._step.id)))
        return None

    def _conclude(self, halt: int) -> None:
        tally = self._tally
        output = tally.output
        entry = Entry("succeeded", output=output, log=self._log)
        if halt and (tally.own is None or sum(output.values()) - tally.total < tally.total):
            entry.state = "stopped"
        elif output["failed"]:
            entry.state, entry.error = "failed", self._failure(output["failed"], tally.total, tally.first_error)
        attempts.conclude(self._run, self._step, entry, tally.started_at)
