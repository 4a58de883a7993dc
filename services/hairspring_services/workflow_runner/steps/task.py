"""The task step. It offers the task together with its sleep, and is woken by the answer."""

from functools import lru_cache

from hairspring_core.definitions.fields import check_name
from hairspring_core.definitions.steps.task import Task
from hairspring_core.runs.journal import Entry, answer
from hairspring_core.runs.outcomes import Done, Effect, Failed, Outcome, Sleep
from hairspring_core.runs.placement import task_placement
from hairspring_core.store.tasks.effects import NewTask, offer_task, withdraw_task
from hairspring_core.templates import compile_template, compile_value
from hairspring_core.values import data
from hairspring_core.values.tracing import trace_of
from hairspring_services.workflow_runner.steps.base import Attempt, Executor

_UNCLAIMED = "the run was stopped before a worker took the task"
_check_name = lru_cache(maxsize=1024)(check_name)


class TaskStep(Executor):
    output_is_external = True
    times_itself = True  # from the claim, since waiting for a worker is no fault of the task
    default_timeout: float | None = 3600.0

    def __init__(self, spec: Task) -> None:
        self._name = compile_template(spec.name)
        self._pool = compile_template(spec.pool) if spec.pool else None
        self._input = compile_value(spec.input)

    def _render(self, attempt: Attempt) -> tuple[str, str | None, list[str], bytes]:
        name, pool = self._name.text(attempt.scope), self._pool.text(attempt.scope) if self._pool else None
        _check_name(name)
        if pool is not None:
            _check_name(pool)
        pool, workers = task_placement(attempt.trigger.target, pool, attempt.firing.worker)
        return name, pool, workers, data.encode_bounded(self._input(attempt.scope), "the task's input")

    def _outcome(self, came: Entry) -> Outcome:
        return Done(came.output, came.log)

    async def perform(self, attempt: Attempt) -> Outcome:
        if (came := attempt.answer) is not None:
            if came.error is None:
                return self._outcome(came)
            return Failed(came.error, came.transient, log=came.log, withdrawn=came.error == _UNCLAIMED)
        if attempt.slept:
            return Sleep(None, "waiting for a task")
        name, pool, workers, value = self._render(attempt)
        trace = trace_of(attempt.firing.event)
        task = NewTask(  # by position, which is quicker
            attempt.run_id,
            attempt.attempt_id,
            attempt.trigger_id,
            name,
            pool,
            workers,
            attempt.timeout,
            attempt.idempotency_key,
            value,
            data.encode(trace) if trace else None,
        )
        return Sleep(None, "waiting for a task", effects=(offer_task(task),))

    def interrupt(self, attempt: Attempt, kill: bool) -> tuple[tuple[Effect, ...], bool]:
        unclaimed = answer(attempt.attempt_id, error=_UNCLAIMED)
        return (withdraw_task(attempt.run_id, attempt.attempt_id, kill=kill, if_unclaimed=unclaimed),), True

    async def test_run(self, attempt: Attempt) -> Outcome:
        name, pool, workers, value = self._render(attempt)
        output = {"name": name, "pool": pool, "workers": workers, "input": data.decode(value)}
        return Done(output, f"would hand the task {name!r} to a worker")
