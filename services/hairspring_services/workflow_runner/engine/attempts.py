"""One attempt at a step or a record: making it, and noting what came of it."""

import asyncio
import random

import structlog
from msgspec import Raw

from hairspring_core import clock
from hairspring_core.connectors.http import CallError
from hairspring_core.runs.journal import Entry, Undoable
from hairspring_core.runs.outcomes import Done, Failed, Outcome, Sleep, Suspend, retry_delay
from hairspring_core.runs.progress import Unit
from hairspring_core.runtime.histogram import Histogram
from hairspring_core.store.definitions.specs import UnreadableDefinition
from hairspring_core.store.monitoring.incidents import raise_incident, raise_incident_once
from hairspring_core.values import data
from hairspring_core.values.times import format_duration
from hairspring_services.workflow_runner.engine.plans import PlannedStep
from hairspring_services.workflow_runner.engine.run import Run
from hairspring_services.workflow_runner.records import effects as record_effects
from hairspring_services.workflow_runner.records.base import Record, RecordSource
from hairspring_services.workflow_runner.steps.base import Attempt

_CALL_SECONDS = 30.0
_LONGEST_ERROR = 2000
_log = structlog.get_logger()
_ATTEMPTS = Histogram("hairspring_step_seconds", "Attempts at steps that ended.", "kind", "outcome")


def describe(run: Run, step: PlannedStep, unit: Unit) -> Attempt:
    scope, earlier_waits = step.scope or run.scope, step.earlier_waits
    if unit.item is not None:
        scope = {**scope, "record": unit.data}
    if step.kind == "wait_for":
        added = run.progress.added.items()
        earlier_waits = earlier_waits + [
            name for name, each in added if each.added and each.added.kind == "wait_for" and each.whole.result
        ]
    started_at = unit.asleep.started_at if unit.asleep else clock.now()
    plan = run.plan
    return Attempt(
        run.engine.resources,
        scope,
        run.id,
        run.trigger_id,
        step.key or run.key,
        run.firing,
        plan.trigger,
        plan.zone,
        step.id,
        step.timeout,
        unit,
        started_at,
        earlier_waits,
        run.progress,
    )


async def attempt(run: Run, step: PlannedStep, unit: Unit, halt: int) -> None:
    """`halt` is 1 if the run is stopping, and 2 if it is being killed. Then only an answer that has come is taken."""
    halt = max(halt, run.progress.cleanup_halt if run.progress.cleaning else run.progress.halt)
    facts, kills = describe(run, step, unit), run.kills
    if unit.answer and unit.answer.state == "release":
        effects, _ = step.executor.interrupt(facts, True)
        outcome: Outcome = Done(
            {"released": True} if unit.answer.output is None else unit.answer.output, "released by hand", effects
        )
    elif halt and not unit.answer:
        _interrupt(run, step, facts, halt)
        return
    else:
        try:
            outcome = await _perform(run, step, facts)
        except UnreadableDefinition as problem:
            if run.kills == kills:  # a run that was killed meanwhile no longer needs it
                run.unreadable = str(problem)
            return
        if type(outcome) is Done or type(outcome) is Failed:
            _ATTEMPTS.observe(
                clock.now() - facts.started_at, (step.kind, "succeeded" if type(outcome) is Done else "failed")
            )
    if isinstance(outcome, Failed):
        run.effects += outcome.effects
    if isinstance(outcome, Failed) and (
        run.kills != kills or (halt and (halt == 2 or outcome.withdrawn or outcome.transient))
    ):
        error = "killed" if run.kills != kills else outcome.error
        _end(run, step, facts, Entry("stopped", error=error, log=outcome.log), None)
        return
    if isinstance(outcome, Done):
        outcome = _succeed(run, step, facts, outcome) or outcome
    if isinstance(outcome, Failed):
        await _fail(run, step, facts, outcome, may_retry=not halt)
    elif isinstance(outcome, Sleep):
        run.effects += outcome.effects
        waiting = Entry(
            "waiting",
            due_at=outcome.until,
            reason=outcome.reason,
            interrupted=unit.asleep.interrupted if unit.asleep else 0,
            child=outcome.child,
        )
        _wait(run, step, facts, waiting)
    elif isinstance(outcome, Suspend):
        run.note(_stamp(step, facts, Entry("suspended", log=outcome.log, due_at=outcome.until)))
        if outcome.hold and not halt:
            run.note(Entry("pause", error=f"it is held, since {outcome.hold}"))
            detail = f"Run {run.id} is held, since {outcome.hold}. Mend the function, and resume the run."
            await raise_incident_once(run.engine.resources.database, "run_held", detail, run.trigger_id)


async def _perform(run: Run, step: PlannedStep, facts: Attempt) -> Outcome:
    executor, timeout = step.executor, step.timeout
    try:
        if run.firing.mode == "test" and not executor.only_reads:
            return await executor.test_run(facts)
        if executor.calls_out:
            timeout = timeout or _CALL_SECONDS
            async with asyncio.timeout(None) as call:
                alarm = None if executor.only_reads and executor.times_itself else run.engine.alarms.arm(call, timeout)
                run.calls.add(call)
                try:
                    return await executor.perform(facts)
                finally:
                    run.calls.remove(call)
                    run.engine.alarms.clear(call, alarm)
                    run.called_out = True
        outcome = await executor.perform(facts)
        if step.must_not_time_out and isinstance(outcome, Done) and outcome.output["timed_out"]:
            run.effects += outcome.effects
            return Failed(f"timeout after {format_duration(timeout or 0)}, and no step looks at whether it timed out")
        if timeout and isinstance(outcome, Sleep) and not executor.times_itself:
            deadline = facts.started_at + timeout
            if (facts.slept_until or 0) >= deadline:
                return Failed(f"timeout after {format_duration(timeout)}")
            outcome.until = min(deadline, outcome.until or deadline)
        return outcome
    except UnreadableDefinition:
        raise
    except CallError as error:
        return Failed(str(error), error.transient, error.retry_after)
    except TimeoutError:
        return Failed(f"timeout after {format_duration(timeout or 0)}", transient=True)
    except ValueError as error:
        return Failed(str(error))
    except Exception as error:
        _log.error("step_crashed", run=run.id, step=step.id, error=type(error).__name__)
        return Failed(f"internal error: {type(error).__name__}")


def _stamp(step: PlannedStep, facts: Attempt, entry: Entry) -> Entry:
    entry.step, entry.item, entry.started_at, entry.finished_at = (
        step.id,
        facts.unit.item,
        facts.started_at,
        clock.now(),
    )
    if step.added and step.id not in facts.progress.added:
        entry.added = step.added
    if facts.unit.asleep and facts.unit.asleep.child:
        entry.child = facts.unit.asleep.child
    return entry


def _wait(run: Run, step: PlannedStep, facts: Attempt, entry: Entry) -> None:
    entry.attempt_id, entry.releasable, facts.unit.answer = facts.attempt_id, step.executor.releasable, None
    run.note(_stamp(step, facts, entry))


def _interrupt(run: Run, step: PlannedStep, facts: Attempt, halt: int) -> None:
    if asleep := facts.unit.asleep:
        effects, keeps_waiting = step.executor.interrupt(facts, halt == 2)
        run.effects += effects
        if keeps_waiting:
            _wait(
                run,
                step,
                facts,
                Entry("waiting", reason=f"{asleep.reason}, and has been asked to stop", interrupted=halt),
            )
            return
    _end(run, step, facts, Entry("stopped"), None)


def _end(run: Run, step: PlannedStep, facts: Attempt, entry: Entry, outcome: Done | Failed | None) -> None:
    """The unit's last entry. Raises ValueError if its output is past a limit."""
    _note_end(run, step, facts, entry, run.encode(entry.output) if entry.output is not None else None, outcome)


def _note_end(
    run: Run, step: PlannedStep, facts: Attempt, entry: Entry, encoded: Raw | None, outcome: Done | Failed | None
) -> None:
    unit = facts.unit
    _stamp(step, facts, entry)
    if step.for_each and unit.item is not None:
        is_real = run.firing.mode != "test"
        if stored := run.progress.of(step.id).stored:
            entry.output = encoded
            run.effects.append(
                record_effects.settlement(run.id, stored, unit, entry, is_real and step.channel is not None)
            )
            entry.output = encoded = None
        elif is_real and isinstance(step.for_each.records, RecordSource):
            run.effects += step.for_each.records.settle(facts, Record(unit.item, unit.data), outcome)
    elif (step.selects or step.for_each) and entry.state != "skipped":
        stored = run.progress.of(step.id).stored
        if step.selects or stored:
            run.effects += record_effects.closing(facts, entry, stored, step.channel, step.selects)
    run.note(entry, encoded)


def conclude(run: Run, step: PlannedStep, entry: Entry, started_at: float) -> None:
    """A step's result, once its records all have theirs."""
    facts = describe(run, step, run.progress.of(step.id).whole)
    facts.started_at = started_at
    _note_end(run, step, facts, entry, None, None)


def skip(run: Run, step: PlannedStep, unit: Unit) -> None:
    _end(run, step, describe(run, step, unit), Entry("skipped"), Done(None))


def give_up(run: Run, step: PlannedStep, unit: Unit, error: str, output: object = None) -> None:
    """A failure that is not the step's own, such as an `if` that cannot be rendered, and that no retry would mend."""
    error = data.excerpt(error, _LONGEST_ERROR)
    _end(run, step, describe(run, step, unit), Entry("failed", error=error, output=output), Failed(error))


def _succeed(run: Run, step: PlannedStep, facts: Attempt, done: Done) -> Failed | None:
    try:
        if step.repeat and run.firing.mode != "test" and not _is_last_round(step, facts, done):
            if step.repeat[2] and facts.unit.rounds + 1 >= step.repeat[2]:
                return Failed(f"`until` did not hold in {step.repeat[2]:,} rounds", output=done.output, final=True)
            run.encode(None)
            run.note(_stamp(step, facts, Entry("repeating", log=done.log, due_at=clock.now() + step.repeat[1])))
        else:
            entry = Entry("succeeded", output=done.output, log=done.log)
            if step.undo:
                record = {} if facts.unit.item is None else {"record": facts.unit.data}
                entry.undoable = Undoable(step.name, data.to_builtins((step.own_scope or {}) | record))
            _end(run, step, facts, entry, done)
    except ValueError as error:
        return Failed(str(error))
    run.effects += done.effects
    return None


def _is_last_round(step: PlannedStep, facts: Attempt, done: Done) -> bool:
    assert step.repeat
    steps = {**facts.scope["steps"], step.name: {"output": done.output, "state": "succeeded", "error": None}}
    return bool(step.repeat[0]({**facts.scope, "steps": steps}))


async def _fail(run: Run, step: PlannedStep, facts: Attempt, failure: Failed, may_retry: bool) -> None:
    error, delay = data.excerpt(failure.error, _LONGEST_ERROR), None
    if run.firing.mode == "test":
        if any(other.executor.output_is_external and other.id in run.results for other in run.plan.steps.main):
            error += " (a test run gets no real replies, which this step may need)"
    elif may_retry and not failure.final:
        delay = retry_delay(step.retry or run.plan.trigger.retry, failure, facts.unit.failures + 1, random.random())
    if delay is not None:
        run.note(_stamp(step, facts, Entry("failed", error=error, log=failure.log, due_at=clock.now() + delay)))
        return
    try:
        _end(run, step, facts, Entry("failed", output=failure.output, error=error, log=failure.log), failure)
    except ValueError:
        _end(run, step, facts, Entry("failed", error=error, log=failure.log), failure)
    if failure.incident:
        detail = f"Run {run.id} of {run.plan.name!r}: {error}"
        await raise_incident(run.engine.resources.database, failure.incident, detail, run.trigger_id)
