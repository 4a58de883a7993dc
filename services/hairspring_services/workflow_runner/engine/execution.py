"""Carries one claimed run as far as it can go: to its end, or until all that is left of it is waiting.

Steps that only render are deterministic, so they are recorded with the next thing that must be: a run of one `set`
step, or of one `http` step, costs one write.
"""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress

from asyncpg import Record

from hairspring_core.runs.journal import decode_journal
from hairspring_core.runs.outcomes import Effect
from hairspring_core.runs.states import Ending, LiveStage
from hairspring_core.store.runs.stages import Move
from hairspring_core.values.times import format_instant, parse_duration
from hairspring_services.workflow_runner.engine import attempts, followers
from hairspring_services.workflow_runner.engine.agenda import Agenda, Work
from hairspring_services.workflow_runner.engine.run import Run

_MOST_UNRECORDED = 500
_RENDERS_AT_ONCE = 16  # a whole batch of runs may do so many without a break
_RENDERS_IN_A_TURN = 200
_RECHECK_SECONDS = 10.0  # a maintenance window may be called off
# A run with many steps or records waits this long in memory, rather than read its whole journal again.
_LINGER_SECONDS = 1.1
_REMEMBERED_LETTERS = 20_000  # far more than can be unrecorded


class Execution:
    def __init__(self, run: Run, fence: int, count_slot: Callable[[int, int], None]) -> None:
        self._count_slot = count_slot
        self._run, self._fence, self._agenda = run, fence, Agenda(run)
        self._tasks: set[asyncio.Task[None]] = set()
        self._stirred: asyncio.Event | None = None
        self._known_ids: OrderedDict[int, None] = OrderedDict()
        self._letters = 0
        self._allowance = _RENDERS_AT_ONCE
        self._worked_at = 0.0
        self._read_ids: list[int] = []
        # Whoever the run had already satisfied was told so with that record.
        self._told = tuple(followers.newly_met(run, ())) if run.trigger_id in run.engine.followers else ()

    def post(self, letters: Iterable[Record]) -> None:
        """Mail stays in its table until it has been recorded, so the same letter may be offered again."""
        for letter in letters:
            if letter["id"] not in self._known_ids:
                self._known_ids[letter["id"]] = None
                self._letters += 1
                if self._letters > _REMEMBERED_LETTERS:
                    self._known_ids.popitem(last=False)
                self._read_ids.append(letter["id"])
                for entry in decode_journal(letter["entry"]):
                    self._run.note(entry)
        self._stir()

    def _stir(self, _: object = None) -> None:
        if self._stirred:
            self._stirred.set()

    async def proceed(self) -> None:
        run = self._run
        stop = run.plan.trigger.stop_after
        if stop and stop.counted_from == "started" and not run.progress.steps:
            run.effects.append(
                Effect("set_deadlines", (run.id, parse_duration(stop.duration), stop.how == "kill"), "timers")
            )
        try:
            while await self._take_turn():
                pass
        finally:
            for task in self._tasks:
                task.cancel()

    async def _take_turn(self) -> bool:
        """False once the run is no longer this runner's."""
        run, agenda, now = self._run, self._agenda, time.time()
        if self._stirred:
            self._stirred.clear()
            for task in [task for task in self._tasks if task.done()]:
                self._tasks.remove(task)
                task.result()
        if run.called_out and run.plan.steps.cleanup and not run.progress.cleaning:
            return await self._record("running")  # a kill sent during the call must not be taken for one of `finally`
        paused, letters = run.progress.paused, self._letters
        work = [] if paused else await agenda.due(now)
        if self._letters != letters:  # the agenda was made before this mail was read
            return True
        if agenda.is_over:
            return await self._record(*agenda.ending())
        if paused and not self._tasks:
            return await self._record("paused", "it was paused by hand")

        calls_out = any(item.step.executor.calls_out for item in work)
        held = calls_out and run.engine.draining
        if held and not self._tasks:
            return await self._record("resumable")
        if work and (closures := run.engine.closure_schedule.at(now)).in_maintenance(now, run.plan.buffer):
            # No step starts, but one that is waiting may end, and a run may be stopped.
            work = [item for item in work if item.halt or item.unit.asleep]
            if not work:
                until = closures.maintenance_until or now
                agenda.put_off(
                    min(until, now + _RECHECK_SECONDS),
                    f"a maintenance window, with its buffer, lasts until {format_instant(until)}",
                )
        lingers = agenda.is_worth_keeping and not run.engine.draining and self._lingers(now, bool(work))
        if agenda.has_more and not work:
            return await self._record("running")
        if not (work or self._tasks or lingers):
            if agenda.lacks_input:
                return await self._record("paused", agenda.reason)
            return await self._record("sleeping", agenda.reason, agenda.wake_at if agenda.wake_at < math.inf else None)

        if run.trigger_id in run.engine.followers and not held:
            self._told = followers.tell(run, self._told, {item.step.id for item in work if not item.halt})
        # The record is also how a run learns, before its next step, that it was asked to stop during the last.
        unrecorded = run.lines or run.effects
        if unrecorded and (calls_out or run.called_out or not work or len(run.lines) >= _MOST_UNRECORDED):
            return await self._record("running")
        if not calls_out:
            self._allowance -= len(work)
            if self._allowance < 0:
                self._allowance = len(work) + _RENDERS_IN_A_TURN
                await run.engine.give_way()
                return True  # mail may have come meanwhile
        if work and not held:
            await self._start(work)
        else:
            self._stirred = self._stirred or asyncio.Event()
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    None if held or paused or agenda.wake_at == math.inf else agenda.wake_at - now
                ):
                    await self._stirred.wait()
        return True

    def _lingers(self, now: float, has_work: bool) -> bool:
        """An answer is waited for longer the more there would be to read again, which keeps that cost in proportion."""
        agenda = self._agenda
        if has_work:
            self._worked_at = now
        elif not self._tasks and agenda.awaits_answers:
            until = self._worked_at + min(60.0, 0.25 + self._run.size / 200_000)
            if now < until:
                agenda.wake_at = min(agenda.wake_at, until, now + 1)
        return agenda.wake_at - now < _LINGER_SECONDS

    async def _start(self, work: list[Work]) -> None:
        alone = len(work) == 1 and not self._tasks and self._agenda.reason is None and not self._run.plan.steps.is_graph
        for item in work:
            if item.unit.item is not None and not item.unit.asleep:
                self._run.progress.of(item.step.id).starts.append(time.time())
            item.unit.busy = True
            if not item.step.executor.calls_out or (alone and not item.step.for_each):
                await self._attempt(item)
            else:
                self._stirred = self._stirred or asyncio.Event()
                self._tasks.add(task := asyncio.create_task(self._attempt(item)))
                task.add_done_callback(self._stir)

    async def _attempt(self, item: Work) -> None:
        await attempts.attempt(self._run, *item)
        item.unit.busy = False

    async def _record(self, stage: LiveStage | Ending, reason: str | None = None, due_at: float | None = None) -> bool:
        run = self._run
        if run.trigger_id in run.engine.followers:
            self._told = followers.tell(run, self._told)
        if stage in ("running", "sleeping"):
            run.compact(self._fence + 1)
        move = Move(run.id, self._fence, stage, reason, due_at, b"".join(run.lines))
        recording = run.engine.recorder.record(move, run.effects, self._read_ids)
        run.lines, run.effects, self._read_ids, run.called_out = [], [], [], False
        self._fence += 1
        if stage == "running":
            going_on, with_incoming = await recording
        else:  # its work is done, so the next run can be claimed while this one is written
            self._count_slot(run.trigger_id, -1)
            try:
                going_on, with_incoming = await recording
            finally:
                self._count_slot(run.trigger_id, 1)
        if going_on.get(run.id) != move.fence:
            return False
        if run.id in with_incoming:
            self.post(
                await run.engine.world.database.fetch(
                    "select id, entry from hairspring.incoming_entries where run_id = $1 order by id", run.id
                )
            )
        return True
