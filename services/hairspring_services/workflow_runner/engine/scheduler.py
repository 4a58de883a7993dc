"""What a run can do now, what it is waiting for, and how it has ended."""

import math

import msgspec

from hairspring_core.definitions.records import RecordsFrom
from hairspring_core.runs.journal import Entry
from hairspring_core.runs.progress import Unit
from hairspring_core.runs.states import Ending
from hairspring_core.store.definitions.specs import UnreadableDefinition
from hairspring_core.templates import Renderer
from hairspring_core.values.data import excerpt
from hairspring_core.values.times import format_instant
from hairspring_services.workflow_runner.engine import added_steps, attempts
from hairspring_services.workflow_runner.engine.for_each import NOTHING_DONE, ListedRecords, Records, SourcedRecords
from hairspring_services.workflow_runner.engine.plans import PlannedStep
from hairspring_services.workflow_runner.engine.run import Run
from hairspring_services.workflow_runner.engine.stored import StoredRecords
from hairspring_services.workflow_runner.records.base import RecordSource

_LONG_STEPS = 16  # beyond so many, reading the journal again costs more than the step that it is read for


class Work(msgspec.Struct, gc=False):
    step: PlannedStep
    unit: Unit
    halt: int


def _records_of(run: Run, step: PlannedStep) -> Records:
    assert step.for_each
    if isinstance(source := step.for_each.records, RecordsFrom):
        return StoredRecords(run, step, source)
    return SourcedRecords(run, step, source) if isinstance(source, RecordSource) else ListedRecords(run, step, source)


class StepScheduler:
    def __init__(self, run: Run) -> None:
        self._run, self._progress = run, run.progress
        # This section from its first step with no result. Of a graph, only the steps that wait for no other.
        self._left = run.plan.steps.main
        self._cleaning = False
        self._records: dict[str, Records] = {}
        self._groups: dict[Unit, added_steps.Group] = {}
        self._commands: dict[str, PlannedStep] = {}
        if run.plan.steps.is_graph:
            self._left = [step for step in self._left if step.needs <= run.results.keys() or self._is_under_way(step)]
        self._awaits_task = False
        self.is_over = False
        self.has_more = False  # it broke off so that what it has done can be recorded
        self.wake_at = math.inf
        self.reason: str | None = None  # why it waits; None if nothing does

    @property
    def is_worth_keeping(self) -> bool:
        """In memory, through a short wait. The timers of a run that an event could cancel are left to the clock."""
        return bool(self._records) or (len(self._progress.steps) > _LONG_STEPS and not self._run.plan.trigger.cancel_on)

    @property
    def awaits_answers(self) -> bool:
        """Whether a step or a record is waiting for one that is likely to come soon, as a task's is."""
        return self._awaits_task or any(records.awaits_answers for records in self._records.values())

    @property
    def lacks_input(self) -> bool:
        """Whether that is all that it waits for. A paused run is woken by no timer, and by no answer."""
        lacking = [records.lacks_input for records in self._records.values()]
        if not (lacking and all(lacking)) or self.wake_at < math.inf:
            return False
        return not any(step.whole.pause for step in self._progress.steps.values())

    def ending(self) -> tuple[Ending, str | None]:
        progress = self._progress
        if not (cause := progress.stop or progress.failure):
            return "succeeded", None
        if progress.stop or (
            cause.step and self._run.plan.steps.main[:1] and self._run.plan.steps.main[0].kind == "code"
        ):
            reason = cause.error
        else:
            reason = f"step {cause.step!r} failed: {cause.error}" if cause.step else f"its output failed: {cause.error}"
        for name, step in progress.added.items() if progress.undoing else ():
            if (
                step.added
                and step.added.undoes
                and (result := step.whole.result)
                and result.state != "succeeded"
                and result.state != "skipped"
            ):
                reason = f"{reason}; and {name!r} {result.state}: {result.error}".removesuffix(": None")
                break
        return "stopped" if progress.stop else "failed", reason

    async def due(self, now: float) -> list[Work]:
        """Also settles what needs no attempt, such as a step whose `if` does not hold. Calling it again changes nothing."""
        while True:
            if self._progress.open_commands and (function := self._run.plan.steps.main[0]).id in self._run.results:
                self.wake_at, self.reason = math.inf, None
                return self._work_of_commands(function, self._progress.halt or 1, now)  # those that it left behind
            self._drop_finished()
            if self._cleaning and not self._left:
                self.is_over = True
                return []
            progress, settled = self._progress, len(self._run.results)
            halt = progress.cleanup_halt if self._cleaning else progress.halt or int(progress.failure is not None)
            self.wake_at, self.reason, self.has_more, self._awaits_task = math.inf, None, False, False
            work: list[Work] = []
            begun, failure = False, progress.failure
            for step in self._left if self._run.plan.steps.is_graph and not self._cleaning else self._left[:1]:
                if step.wanted or step.for_each:
                    await self._run.engine.time.turn_of(self._run.trigger_id)
                if self._is_under_way(step) or (
                    not halt and step.needs <= self._run.results.keys() and self._begin(step)
                ):
                    begun = True
                    if step.for_each or step.inner or step.kind == "code":
                        work += await self._work_of(step, halt, now)
                    elif self._is_due(step, whole := progress.of(step.id).whole, halt, now):
                        work.append(Work(step, whole, halt))
                if progress.failure is not failure:
                    break
            if len(self._run.results) == settled and not (self._cleaning and self._has_result(self._left[0])):
                if begun or not halt:
                    return work
                self._left = []

    def _drop_finished(self) -> None:
        results = self._run.results
        if results or self._cleaning:
            if self._run.plan.steps.is_graph and not self._cleaning:
                self._advance_graph()
            else:
                done = 0
                while done < len(self._left) and self._has_result(self._left[done]):
                    done += 1
                self._left = self._left[done:]
            if self._records:
                self._records = {
                    name: records
                    for name, records in self._records.items()
                    if not self._progress.steps[name].whole.result
                }
        if not self._left and not self._cleaning:
            progress, self._cleaning, steps = self._progress, True, self._run.plan.steps
            if steps.output and not (progress.output or progress.stop or progress.failure):
                self._note_output(steps.output)
            if steps.cleanup or (progress.undoable and (progress.undoing or progress.stop or progress.failure)):
                state, reason = self.ending()
                self._run.scope["run"] |= {"state": state, "reason": reason}
                for step in self._run.plan.steps.main:
                    result = results.setdefault(step.id, {"output": None, "state": "pending", "error": None})
                    if step.for_each and result["output"] is None:
                        result["output"] = NOTHING_DONE
                if not self._progress.cleaning:
                    self._run.note(Entry("finally"))
                self._left = added_steps.undos(self._run) + steps.cleanup
                self._drop_finished()

    def _has_result(self, step: PlannedStep) -> bool:
        return self._progress.of(step.id).whole.result is not None if step.added else step.id in self._run.results

    def _note_output(self, render: Renderer) -> None:
        try:
            self._run.note(Entry("output", output=(output := render(self._run.scope))), self._run.encode(output))
        except ValueError as error:
            self._run.note(Entry("output", error=excerpt(str(error), 2000)))

    def _advance_graph(self) -> None:
        results, dependants = self._run.results, self._run.plan.steps.dependants
        while finished := [step for step in self._left if step.id in results]:
            left = {step.position: step for step in self._left if step.id not in results}
            for step in finished:
                left.update((other.position, other) for other in dependants[step.id] if other.needs <= results.keys())
            self._left = [left[position] for position in sorted(left)]

    def _is_under_way(self, step: PlannedStep) -> bool:
        known = self._progress.steps.get(step.id)
        if known is None:
            return False
        if known.whole.busy or known.whole.pause or known.open or known.stored or step.id in self._records:
            return True
        return any(unit.result for unit in known.finished.values())

    def _begin(self, step: PlannedStep) -> bool:
        if step.wanted:
            unit = self._progress.of(step.id).whole
            try:
                if not step.wanted(step.scope or self._run.scope):
                    attempts.skip(self._run, step, unit)
            except ValueError as error:
                attempts.give_up(self._run, step, unit, str(error))
            return unit.result is None
        return True

    async def _work_of(self, step: PlannedStep, halt: int, now: float) -> list[Work]:
        whole = self._progress.of(step.id).whole
        if step.kind == "code":
            return self._work_of_function(step, whole, halt, now)
        if not step.for_each:
            inner = await self._work_inside(step, [whole], halt, now) if step.inner else []
            return [Work(step, whole, halt)] if self._is_due(step, whole, halt, now) else inner
        try:
            records = self._records.get(step.id) or self._records.setdefault(step.id, _records_of(self._run, step))
            units = await records.open_units(halt)
            inner = await self._work_inside(step, units, halt, now) if step.inner else []
            units = [unit for unit in units if self._is_due(step, unit, halt, now)]
        except ValueError as error:
            attempts.give_up(self._run, step, whole, str(error))
            return []
        except UnreadableDefinition as error:
            self._run.unreadable = str(error)
            return []
        self.has_more = self.has_more or records.broke_off
        if not halt:
            units = records.admit(units, now)
            if records.put_off:
                self.put_off(records.put_off.until, f"step {step.id!r} is {records.put_off.reason}")
        return [Work(step, unit, halt) for unit in units] + inner

    async def _work_inside(self, group_step: PlannedStep, units: list[Unit], halt: int, now: float) -> list[Work]:
        work: list[Work] = []
        for unit in units:
            if unit.asleep and not unit.answer:
                group = self._groups.get(unit) or self._groups.setdefault(
                    unit, added_steps.Group(self._run, group_step, unit)
                )
                while step := group.current():
                    if step.wanted or step.for_each:
                        await self._run.engine.time.turn_of(self._run.trigger_id)
                    if self._is_under_way(step) or (not halt and self._begin(step)):
                        work += await self._work_of(step, halt, now)
                        if not self._has_result(step):
                            break
                        self._records.pop(step.id, None)
                    elif halt:
                        group.stop()
                else:
                    del self._groups[unit]
        return work

    def _work_of_function(self, step: PlannedStep, whole: Unit, halt: int, now: float) -> list[Work]:
        work = self._work_of_commands(step, halt, now)
        if (pause := whole.next_at) and pause.state == "suspended" and not halt:
            if not self._progress.has_news and (pause.due_at is None or pause.due_at > now):
                if pause.due_at:
                    self.put_off(pause.due_at, f"a step will be retried at {format_instant(pause.due_at)}")
                return work
        elif not self._is_due(step, whole, halt, now):
            return work
        # Commands go first, so that those which end at once are in the history that the function gets.
        return work or [Work(step, whole, halt)]

    def _work_of_commands(self, function: PlannedStep, halt: int, now: float) -> list[Work]:
        progress = self._progress
        self._commands = {
            name: self._commands.get(name) or added_steps.command(self._run, function, progress.commands[name])
            for name in progress.open_commands
        }
        units = ((step, progress.of(name).whole) for name, step in self._commands.items())
        return [Work(step, unit, halt) for step, unit in units if self._is_due(step, unit, halt, now)]

    def _is_due(self, step: PlannedStep, unit: Unit, halt: int, now: float) -> bool:
        pause = unit.pause
        if unit.busy or pause is None:
            return not unit.busy
        if step.kind == "steps" and unit.asleep:  # its steps say what it waits for
            return unit.answer is not None
        if unit.answer or halt > pause.interrupted or (pause.due_at is not None and pause.due_at <= now):
            return True
        if pause.state == "waiting":
            self._awaits_task = self._awaits_task or step.kind == "task"
            self.put_off(pause.due_at, f"step {step.id!r} is {pause.reason}")
        else:
            again = f"step {step.id!r} will be {'retried' if pause.error else 'repeated'} at {format_instant(pause.due_at or 0)}"
            self.put_off(pause.due_at, f"{again}: {pause.error}" if pause.error else again)
        return False

    def put_off(self, until: float | None, reason: str) -> None:
        self.wake_at, self.reason = min(self.wake_at, until or math.inf), self.reason or reason
