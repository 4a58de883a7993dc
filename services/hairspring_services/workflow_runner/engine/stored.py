"""for_each over an audience or a channel. The records and their results are in tables, and the run holds a page."""

import time
from collections import deque

import msgspec

from hairspring_core import clock
from hairspring_core.definitions.records import RecordsFrom
from hairspring_core.runs.journal import Entry
from hairspring_core.runs.outcomes import Sleep
from hairspring_core.runs.progress import Unit
from hairspring_core.runs.stored_records import StoredProgress
from hairspring_core.store.database import UNAVAILABLE
from hairspring_core.store.records import fulfilment
from hairspring_core.store.records.effects import await_records
from hairspring_core.store.records.fulfilment import Channel, TakenRecord
from hairspring_core.validation.record_references import input_of
from hairspring_core.values import data
from hairspring_services.workflow_runner.engine import attempts
from hairspring_services.workflow_runner.engine.for_each import Records
from hairspring_services.workflow_runner.engine.plans import PlannedStep
from hairspring_services.workflow_runner.engine.run import Run
from hairspring_services.workflow_runner.records import effects
from hairspring_services.workflow_runner.records.channels import find_channel
from hairspring_services.workflow_runner.steps.audience import open_set_for

_LARGEST_PAGE = 1000


class StoredRecords(Records):
    def __init__(self, run: Run, step: PlannedStep, source: RecordsFrom) -> None:
        super().__init__(run, step)
        self._source, self._database = source, run.engine.resources.database
        self._page: deque[TakenRecord] = deque()
        self._page_size, self._fetched_at = 0, 0.0
        self._input_notices = 0
        self._log: str | None = None
        if self._progress.stored is None:
            self._note(StoredProgress(started_at=clock.now()))

    @property
    def _stored(self) -> StoredProgress:
        assert self._progress.stored
        return self._progress.stored

    def _note(self, stored: StoredProgress) -> None:
        self._run.note(Entry("tally", self._step.id, output=msgspec.to_builtins(stored)))

    async def open_units(self, halt: int) -> list[Unit]:
        if self.lacks_input and self._input_notices != self._run.progress.input_notices:
            self.lacks_input, self.put_off = False, None
        return await super().open_units(halt)

    async def _take(self, count: int) -> list[Unit] | None:
        try:
            if self._stored.own is None:
                await self._open()
            if self._stored.own is None or (self._progress.open and self._run.is_half_full):
                return None
            if not self._page:
                await self._fetch(self._stored.own, count)
        except UNAVAILABLE:
            self.put_off = Sleep(clock.now() + 1, "waiting for the database")
            return None
        units: list[Unit] = []
        passed_over = False
        while self._page and len(units) < count:
            taken = self._page.popleft()
            if taken.data is None:
                self._leave_out(taken)
                passed_over = True
            else:
                output = [taken.ordinal, taken.rounds, taken.serial, data.decode(taken.data)]
                self._run.note(Entry("taken", self._step.id, taken.record, output=output))
                units.append(self._progress.open[taken.record])
        if passed_over:
            self._note(self._stored)
        self.broke_off = passed_over and not units  # a stop must be heard among a million that are left out
        return units

    def _leave_out(self, taken: TakenRecord) -> None:
        if taken.ordinal <= self._stored.after:  # it had failed here, and another run has fulfilled it since
            unit = Unit(taken.record)
            unit.ordinal, unit.rounds, unit.serial = taken.ordinal, taken.rounds, taken.serial
            self._run.effects.append(effects.settlement(self._run.id, self._stored, unit, None))
        self._stored.reach(taken.ordinal)
        self._stored.count("left_out", taken.record)

    async def _fetch(self, own: int, count: int) -> None:
        """Pages grow only while they are used up quickly, since no other run can have the records of one."""
        stored, was_quick = self._stored, time.monotonic() - self._fetched_at < 1
        self._page_size = min(_LARGEST_PAGE, max(count, self._page_size * 2 if was_quick else self._page_size // 2))
        page: list[TakenRecord] = []
        if stored.redone is not None:
            page = await fulfilment.take_records(
                self._database, own, source=stored.source, after=stored.redone, redoes=True, most=self._page_size
            )
        if not page:
            page = await fulfilment.take_records(
                self._database, own, source=stored.source, after=stored.after, redoes=False, most=self._page_size
            )
        self._page, self._fetched_at, self._drained = deque(page), time.monotonic(), not page

    async def _open(self) -> None:
        """Notes nothing if the step cannot begin yet, or need not."""
        run, name = self._run, self._source.audience
        facts = attempts.describe(run, self._step, self._progress.whole)
        if name is not None:
            audience = run.results[name]
            if audience["state"] == "failed":
                raise ValueError(f"its audience {name!r} could not be selected")
            selected = audience["output"] or {"id": 0, "count": 0}
            own, source, total = await open_set_for(facts, self._step.channel), selected["id"], selected["count"]
        elif channel := await self._input():
            own = source = await open_set_for(facts, self._step.channel)
            of_run = None if run.plan.trigger.input_from else run.firing.upstream
            async for _ in fulfilment.select_fulfilled(self._database, own, channel, self._source, of_run):
                if self._step.id not in run.plan.steps.cleanup_ids and run.progress.halt:
                    self.broke_off = True
                    return
            total = await fulfilment.count_members(self._database, own)
        else:
            return
        self._note(StoredProgress(self._stored.started_at, own, source, total))

    async def _input(self) -> Channel | None:
        """None if the run must wait for it."""
        run, self._input_notices = self._run, self._run.progress.input_notices
        trigger, is_test = run.plan.trigger, run.firing.mode == "test"
        name = input_of(trigger)
        if name is None or not (trigger.input_from or run.firing.upstream or is_test):
            raise ValueError("the run has no input to take records from")
        name, channel = await find_channel(self._database, name, self._source.channel)
        if not trigger.input_from or await fulfilment.has_records(self._database, channel):
            return channel
        reason = f"waiting for its input: the trigger {name!r} has no records in {channel.name!r} yet"
        if is_test:
            self._log = f"would pause, {reason}"
            return channel
        self.lacks_input, self.put_off = True, Sleep(None, reason)
        run.effects.append(await_records(run.id, self._step.id, trigger_name=name, channel=channel.name))
        return None

    def _conclude(self, halt: int) -> None:
        stored = self._stored
        output = stored.output
        entry = Entry("succeeded", output=output, log=self._log)
        if halt and (stored.own is None or sum(output.values()) - stored.total < stored.total):
            entry.state = "stopped"
        elif output["failed"]:
            entry.state, entry.error = "failed", self._failure(output["failed"], stored.total, stored.first_error)
        attempts.conclude(self._run, self._step, entry, stored.started_at)
