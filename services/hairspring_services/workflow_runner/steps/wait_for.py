"""The wait_for step. The evaluator answers a wait for an event, its timeout too, and the constraint listener one for a
count. A release is the engine's to handle."""

from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.steps.wait_for import WaitFor
from hairspring_core.gates.waits import address_of, clause_of, lookback_of, stamp_of
from hairspring_core.runs.constraints import Counter
from hairspring_core.runs.outcomes import Done, Effect, Outcome, Sleep
from hairspring_core.runs.waits import wait_output
from hairspring_core.store.constraints.effects import begin_count_wait, end_count_wait
from hairspring_core.store.waits.effects import NewWait, abandon_wait, begin_wait, take_arrival
from hairspring_core.values.data import excerpt
from hairspring_core.values.times import format_instant
from hairspring_services.workflow_runner.steps.base import Attempt, Executor


class WaitForStep(Executor):
    times_itself = True
    releasable = True
    output_is_external = True

    def __init__(self, spec: WaitFor) -> None:
        self._is_manual, self._clause, self._lookback = spec.manual, clause_of(spec), lookback_of(spec)
        topics = excerpt(" or ".join(listed(spec.topic or [])))
        self._awaited = "a person to release it" if spec.manual else f"an event on {topics}"
        self._counter = Counter(spec.count) if spec.count else None
        if self._counter:
            self._awaited = self._counter.label

    async def perform(self, attempt: Attempt) -> Outcome:
        due_at = attempt.started_at + attempt.timeout if attempt.timeout else None
        reason = f"waiting for {self._awaited}" + (f", until {format_instant(due_at)}" if due_at else "")
        if self._is_manual:
            return Done(wait_output(None)) if attempt.slept else Sleep(due_at, reason)
        if self._counter:
            return _count(self._counter, attempt, Sleep(due_at, reason))
        if attempt.answer:
            arrival, event = attempt.answer.output
            taking = take_arrival(attempt.run_id, attempt.step_id, arrival)
            return Done(wait_output(event), effects=(taking,) if arrival else ())
        if attempt.slept:
            return Sleep(None, reason)
        if attempt.key is None or attempt.firing.arrived_at is None:
            raise ValueError("the run has no key, so no event can be for it")
        wait = NewWait(
            run_id=attempt.run_id,
            attempt_id=attempt.attempt_id,
            step_id=attempt.step_id,
            trigger_id=attempt.trigger_id,
            address=address_of(attempt.trigger_id, self._clause, attempt.key),
            own_stamp=stamp_of(attempt.firing.event),
            since=attempt.firing.arrived_at - self._lookback,
            due_at=due_at,
            earlier_steps=attempt.earlier_waits,
        )
        return Sleep(None, reason, effects=(begin_wait(wait),))

    def interrupt(self, attempt: Attempt, kill: bool) -> tuple[tuple[Effect, ...], bool]:
        if self._counter:
            return (end_count_wait(attempt.run_id, attempt.attempt_id),), False
        return (() if self._is_manual else (abandon_wait(attempt.run_id, attempt.attempt_id),)), False

    async def test_run(self, attempt: Attempt) -> Outcome:
        if self._counter:
            self._counter.need(attempt.scope)
        return Done(wait_output(None) | {"timed_out": False}, log=f"would wait for {self._awaited}")


def _count(counter: Counter, attempt: Attempt, sleep: Sleep) -> Outcome:
    if attempt.answer:
        return Done(wait_output(None) | {"timed_out": False, "count": attempt.answer.output})
    if attempt.slept:
        return Done(wait_output(None), effects=(end_count_wait(attempt.run_id, attempt.attempt_id),))
    sleep.effects = (begin_count_wait(attempt.run_id, attempt.attempt_id, counter.need(attempt.scope)),)
    return sleep
