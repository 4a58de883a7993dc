"""Carries one claimed run as far as it can go: to its end, or until all that is left of it is waiting.

Steps that only render are deterministic, so they are recorded with the next thing that must be: a run of one `set`
step, or of one `http` step, costs one write.
"""

import asyncio
import math
import random
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Iterable

from hairspring_core import clock
from hairspring_core.runs.journal import answer, decode_journal
from hairspring_core.runs.states import Ending, LiveStage
from hairspring_core.store.constraints.effects import end_count_wait
from hairspring_core.store.records.effects import wind_up_records
from hairspring_core.store.runs.approvals import shut_approval
from hairspring_core.store.runs.children import stop_child
from hairspring_core.store.runs.effects import set_deadline
from hairspring_core.store.runs.journal import IncomingEntry, incoming_for_run
from hairspring_core.store.runs.stages import Move
from hairspring_core.store.tasks.effects import withdraw_task
from hairspring_core.store.waits.effects import abandon_wait
from hairspring_core.values.times import format_instant, parse_duration
from hairspring_services.workflow_runner.engine import attempts
from hairspring_services.workflow_runner.engine.run import Run
from hairspring_services.workflow_runner.engine.scheduler import StepScheduler, Work
from hairspring_services.workflow_runner.engine.turns import Action, Situation, action_in, state_of, unreadable_delay

_RECHECK_SECONDS = 10.0  # a maintenance window may be called off
# A run with many steps or records waits this long in memory, rather than read its whole journal again.
_IN_MEMORY_SECONDS = 1.1
_REMEMBERED_ENTRIES = 20_000  # far more than can be unrecorded
_NOTHING_LEFT = Situation()


class Execution:
    def __init__(self, run: Run, fence: int, count_slot: Callable[[int, int], None]) -> None:
        self._count_slot = count_slot
        self._run, self._fence, self._scheduler = run, fence, StepScheduler(run)
        self._tasks: set[asyncio.Task[None]] = set()
        self._woken: asyncio.Event | None = None
        self._known_ids: OrderedDict[int, None] = OrderedDict()
        self._received = 0  # incoming entries
        self._read_ids: list[int] = []  # those of them that the next record includes
        self._worked_at = 0.0

    def receive(self, incoming: Iterable[IncomingEntry]) -> None:
        """An incoming entry stays in its table until it has been recorded, so the same one may be offered again."""
        run = self._run
        for row in incoming:
            if row.id not in self._known_ids:
                self._known_ids[row.id] = None
                self._received += 1
                if self._received > _REMEMBERED_ENTRIES:
                    self._known_ids.popitem(last=False)
                self._read_ids.append(row.id)
                for entry in decode_journal(row.entry):
                    run.note(entry)
                run.unreadable = run.unreadable_from_the_start()  # after a stop, it needs other steps than before
        self._wake()

    def _wake(self, _: object = None) -> None:
        if self._woken:
            self._woken.set()

    async def proceed(self) -> None:
        """Takes turns until the run is no longer this runner's."""
        run, scheduler = self._run, self._scheduler
        stop = run.plan.trigger.stop_after
        if stop and stop.counted_from == "started" and not run.progress.steps:
            run.effects.append(set_deadline(run.id, parse_duration(stop.duration), kills=stop.how == "kill"))
        try:
            is_held = True
            while is_held:
                if self._woken:
                    self._woken.clear()
                    self._collect_finished_calls()
                if run.called_out and run.plan.steps.cleans_up and not run.progress.cleaning:
                    # A kill that was sent during the call must not be taken for one of `finally`.
                    is_held = await self._record("running")
                    continue
                now, received = clock.now(), self._received
                work = [] if run.progress.paused or run.unreadable else await scheduler.due(now)
                if self._received == received:  # or else the work was chosen without knowing of an entry
                    action, work = self._decide(work, now)
                    is_held = await self._perform(action, work, now)
        finally:
            for task in self._tasks:
                task.cancel()

    def _collect_finished_calls(self) -> None:
        for task in [task for task in self._tasks if task.done()]:
            self._tasks.remove(task)
            task.result()

    def _decide(self, work: list[Work], now: float) -> tuple[Action, list[Work]]:
        """Also returns the part of the work that may start."""
        run, scheduler, engine = self._run, self._scheduler, self._run.engine
        calls_out = False
        if work:
            for item in work:
                calls_out = calls_out or item.step.executor.calls_out
            if (closures := engine.closure_schedule.at(now)).in_maintenance(now, run.plan.buffer):
                work = self._during_maintenance(work, closures.maintenance_until or now, now)
        is_draining = calls_out and engine.draining
        state = state_of(scheduler.is_over, run.progress.paused, run.unreadable is not None, is_draining, bool(work))
        if state == "working":
            self._worked_at = now
        if run.trigger_id in engine.followers.activities and not is_draining:
            run.notify_followers({item.step.id for item in work if not item.halt} if state == "working" else ())
        if state == "over":
            return action_in(state, _NOTHING_LEFT), work
        in_flight, unrecorded = bool(self._tasks), bool(run.lines or run.effects)
        situation = Situation(in_flight, unrecorded, len(run.lines), run.called_out, calls_out)
        if state == "waiting":
            situation.stays_in_memory = scheduler.is_worth_keeping and not engine.draining and self._is_wait_short(now)
            situation.has_more, situation.lacks_input = scheduler.has_more, scheduler.lacks_input
        elif state == "unreadable":
            situation.must_end = run.progress.halt == 2 or bool(run.progress.stop and not run.progress.steps)
        return action_in(state, situation), work

    def _during_maintenance(self, work: list[Work], until: float, now: float) -> list[Work]:
        """No step starts, but one that is waiting may end, and a run may be stopped."""
        if not (work := [item for item in work if item.halt or item.unit.asleep]):
            reason = f"a maintenance window, with its buffer, lasts until {format_instant(until)}"
            self._scheduler.put_off(min(until, now + _RECHECK_SECONDS), reason)
        return work

    def _perform(self, action: Action, work: list[Work], now: float) -> Awaitable[bool]:
        """Gives False once the run is no longer this runner's."""
        scheduler = self._scheduler
        match action:
            case "start":
                return self._start(work)
            case "end":
                return self._end_awaited() if self._run.firing.awaited else self._record(*scheduler.ending())
            case "record":
                return self._record("running")
            case "wait":
                return self._wait(scheduler.wake_at)
            case "wait_for_calls":
                return self._wait(math.inf)
            case "sleep":
                return self._record(
                    "sleeping", scheduler.reason, scheduler.wake_at if scheduler.wake_at < math.inf else None
                )
            case "await_input":
                return self._record("paused", scheduler.reason)
            case "pause":
                return self._record("paused", self._run.progress.hold or "it was paused by hand")
            case "hand_back":
                return self._record("resumable")
            case "await_definition":
                return self._await_definition(now)
            case "abandon":
                return self._abandon()

    async def _end_awaited(self) -> bool:
        is_held = await self._record(*self._scheduler.ending())
        await self._run.engine.resources.bus.hint("ended")
        return is_held

    async def _wait(self, until: float) -> bool:
        self._woken = self._woken or asyncio.Event()
        await (clock.wait(self._woken, until) if until < math.inf else self._woken.wait())
        return True

    async def _await_definition(self, now: float) -> bool:
        run, problem = self._run, self._run.unreadable or ""
        due_at = now + unreadable_delay(now - run.id / 1e6, random.random())
        is_held = await self._record("sleeping", f"the workflow-runner {problem}", due_at)
        await run.engine.incidents.report(run.engine.resources.database, problem)
        return is_held

    async def _abandon(self) -> bool:
        """The kinds of its steps may be unknown, so each waiting attempt gives up all that one could hold."""
        run = self._run
        for name, step in run.progress.steps.items():
            if step.stored and not step.whole.result:
                run.effects.append(wind_up_records(run.id, name, step.stored.own))
            for unit in (step.whole, *step.open.values()):
                if unit.asleep and (attempt_id := unit.asleep.attempt_id):
                    withdrawal = withdraw_task(run.id, attempt_id, kill=True, if_unclaimed=answer(attempt_id))
                    run.effects += withdrawal, abandon_wait(run.id, attempt_id), end_count_wait(run.id, attempt_id)
                    run.effects.append(shut_approval(run.id, attempt_id))
                    run.effects += [stop_child(run.id, child, kill=True)] if (child := unit.asleep.child) else []
        _, reason = self._scheduler.ending()
        return await self._record(
            "stopped", f"{reason}; no further step was run, since the workflow-runner {run.unreadable}"
        )

    def _is_wait_short(self, now: float) -> bool:
        """An answer is waited for longer the more there would be to read again, which keeps that cost in proportion."""
        scheduler = self._scheduler
        if not self._tasks and scheduler.awaits_answers:
            until = self._worked_at + min(60.0, 0.25 + self._run.size / 200_000)
            if now < until:
                scheduler.wake_at = min(scheduler.wake_at, until, now + 1)
        return scheduler.wake_at - now < _IN_MEMORY_SECONDS

    async def _start(self, work: list[Work]) -> bool:
        time, trigger_id = self._run.engine.time, self._run.trigger_id
        for item in work:
            if item.unit.item is not None and not item.unit.asleep:
                self._run.progress.of(item.step.id).starts.append(clock.now())
            item.unit.busy = True
            if not item.step.executor.calls_out or (len(work) == 1 and not item.step.for_each and self._is_alone()):
                if not time.is_turn_of(trigger_id):
                    await time.turn_of(trigger_id)
                await attempts.attempt(self._run, item.step, item.unit, item.halt)
                item.unit.busy = False
            else:
                self._woken = self._woken or asyncio.Event()
                self._tasks.add(task := asyncio.create_task(self._attempt_alongside(item)))
                task.add_done_callback(self._wake)
        return True

    def _is_alone(self) -> bool:
        """Whether nothing else of the run could need attention during a call."""
        return not self._tasks and self._scheduler.reason is None and not self._run.plan.steps.is_graph

    async def _attempt_alongside(self, item: Work) -> None:
        await self._run.engine.time.turn_of(self._run.trigger_id)
        await attempts.attempt(self._run, item.step, item.unit, item.halt)
        item.unit.busy = False

    async def _record(self, stage: LiveStage | Ending, reason: str | None = None, due_at: float | None = None) -> bool:
        run = self._run
        if run.trigger_id in run.engine.followers.activities:
            run.notify_followers()
        if stage in ("running", "sleeping"):
            run.compact(self._fence + 1)
        move = Move(run.id, self._fence, stage, reason, due_at, b"".join(run.lines))
        recording = run.engine.recorder.record(move, run.effects, self._read_ids)
        run.lines, run.effects, self._read_ids, run.called_out = [], [], [], False
        self._fence += 1
        if stage == "running":
            going_on, with_incoming, faults = await recording
        else:  # its work is done, so the next run can be claimed while this one is written
            self._count_slot(run.trigger_id, -1)
            try:
                going_on, with_incoming, faults = await recording
            finally:
                self._count_slot(run.trigger_id, 1)
        if going_on.get(run.id) != move.fence:
            if run.id in faults:
                raise faults[run.id]
            return False
        if run.id in with_incoming:
            self.receive(await incoming_for_run(run.engine.resources.database, run.id))
        return True
