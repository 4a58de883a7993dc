"""The step that stands for a function. Each attempt is a task, which replays the function from what has been recorded."""

from typing import Any

from hairspring._names import function_task
from hairspring_core import clock
from hairspring_core.definitions.steps.call import Code
from hairspring_core.runs.journal import Entry
from hairspring_core.runs.outcomes import Done, Failed, Outcome, Suspend
from hairspring_core.runs.placement import task_placement
from hairspring_core.runs.progress import StepProgress
from hairspring_core.values import data
from hairspring_services.workflow_runner.steps.base import Attempt
from hairspring_services.workflow_runner.steps.task import TaskStep


def _recorded(name: str, step: StepProgress, now: float) -> dict[str, Any]:
    assert step.added
    unit, result = step.whole, step.whole.result
    record: dict[str, Any] = {"step": name, "call": step.added.call, "kind": step.added.kind, "attempts": unit.serial}
    if result:
        record |= {"state": result.state, "output": result.output, "error": result.error}
    elif unit.next_at:
        record |= {"failures": unit.failures, "retry_in": max(0.0, (unit.next_at.due_at or 0) - now)}
    return record | ({"rounds": unit.rounds} if unit.rounds else {}) | ({"stale": True} if step.is_stale else {})


class CodeStep(TaskStep):
    default_timeout = None  # its steps have their own

    def __init__(self, spec: Code) -> None:
        self._in_pool = spec.pool

    def _render(self, attempt: Attempt) -> tuple[str, str | None, list[str], bytes]:
        firing, progress, now = attempt.firing, attempt.progress, clock.now()
        task = {"inputs": firing.inputs, "event": firing.event, "events": firing.events, "key": attempt.key}
        if progress.added:
            task["steps"] = [
                _recorded(name, step, now) for name, step in progress.added.items() if step.added and step.added.call
            ]
        if progress.undoing:
            task["undo"] = [name for name, _ in reversed(progress.undoable)]
        if attempt.trigger.retry:
            task["retry"] = attempt.trigger.retry
        pool, workers = task_placement(attempt.trigger.target, self._in_pool, firing.worker)
        return function_task(attempt.trigger.workflow), pool, workers, data.encode(task | {"run_key": attempt.run_key})

    def _outcome(self, came: Entry) -> Outcome:
        match came.output:
            case {"returned": output}:
                return Done(output, came.log)
            case {"raised": str(error)}:
                cause = came.output.get("step")
                return Failed(error, output={"failed_step": cause} if cause else None, log=came.log, final=True)
            case {"suspended": None}:
                return Suspend(None, came.log)
            case {"suspended": int() | float() as seconds} if 0 <= seconds <= 86400:
                return Suspend(clock.now() + seconds, came.log)
            case {"held": str(reason)}:
                return Suspend(clock.now(), came.log, data.excerpt(reason, 1000))
        return Failed("the worker's result has none of returned, raised, suspended and held", log=came.log, final=True)

    async def test_run(self, attempt: Attempt) -> Outcome:
        return Done(None, f"would hand the function {attempt.trigger.workflow!r} to a worker")
