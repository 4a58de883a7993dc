"""Plans the steps that a run has and its workflow's list does not: those in a group, undos, and a function's commands."""

from dataclasses import replace
from functools import cache
from typing import Any

from hairspring_core.definitions.steps.approval import Approval
from hairspring_core.definitions.steps.call import Call
from hairspring_core.definitions.steps.publish import Publish
from hairspring_core.definitions.steps.wait import Wait
from hairspring_core.definitions.workflows import Step
from hairspring_core.gates.rule import as_key
from hairspring_core.runs.journal import Added, Entry, undo_id
from hairspring_core.runs.progress import Unit
from hairspring_core.templates.masks import MASKED
from hairspring_core.values import data
from hairspring_services.workflow_runner.engine.plans import PlannedStep, compile_step
from hairspring_services.workflow_runner.engine.run import Run, result_view
from hairspring_services.workflow_runner.steps.approval import ApprovalStep
from hairspring_services.workflow_runner.steps.group import STOPPED


def _planned(**action: Any) -> PlannedStep:
    return compile_step(Step("", **action), 0, set(), None)


# A command's arguments are data, so they reach the engine's own steps as `record`, and are never read as templates.
_SLEEP = _planned(wait=Wait(duration="{{ record.for }}"))
_SLEEP_UNTIL = _planned(wait=Wait(until="{{ record.until }}"))
_COMMANDS = {
    "call": _planned(
        call=Call("{{ record.workflow }}", "{{ record.inputs | default({}) }}", "{{ record.key | default(none) }}")
    ),
    "approval": _planned(approval=Approval("")),
}
_REFUSAL = _planned(fail="{{ record }}")


@cache
def _publishing() -> PlannedStep:
    """Planned on first use, by when a sandbox has put its own executor in place."""
    return _planned(publish=Publish(topic="{{ record.topic }}", data="{{ record.data }}"))


def command(run: Run, function: PlannedStep, asked: Entry) -> PlannedStep:
    assert asked.added
    kind, arguments, key = asked.added.kind, asked.output, None
    try:
        if type(arguments) is not dict:
            raise ValueError("its arguments must be a mapping")
        if kind == "wait_for":
            key = None if arguments.get("key") is None else as_key(arguments["key"])
            if not (step := next((wait for wait in function.inner if wait.name == arguments.get("name")), None)):
                raise ValueError(f"the run's version of the workflow declares no wait {arguments.get('name')!r}")
        elif kind == "publish":
            step = _publishing()
        else:
            step = _COMMANDS.get(kind) or (_SLEEP_UNTIL if "until" in arguments else _SLEEP)
        if kind == "approval":
            step = replace(
                step, executor=ApprovalStep(data.decode_as(data.encode(arguments), Approval), is_literal=True)
            )
    except ValueError as error:
        step, arguments = _REFUSAL, str(error)
    timeout = asked.due_at and asked.due_at - asked.started_at
    return replace(
        step, id=asked.step, added=asked.added, scope=run.scope | {"record": arguments}, timeout=timeout, key=key
    )


def undos(run: Run) -> list[PlannedStep]:
    """Last first. A function undoes its own steps."""
    progress, steps = run.progress, run.plan.steps
    if not (progress.undoing and progress.undoable):
        return []
    if (function := steps.main[0]).kind == "code":
        return [replace(function, id=undo_id(function.id), added=Added("code", undoes=True))]
    planned = []
    for (name, item), result in reversed(progress.undoable.items()):
        assert result.undoable
        step, own = steps.undos[result.undoable.step], result.undoable.scope
        known = run.results | own.get("steps", {}) | {step.name: result_view(result)}
        scope = run.scope | own | {"steps": known}
        planned.append(replace(step, id=undo_id(name, item), added=Added(step.kind, undoes=True), scope=scope))
    return planned


class Group:
    """One round of a group, for one record. Its steps run in order, and see each other by their ids in the workflow."""

    def __init__(self, run: Run, step: PlannedStep, unit: Unit) -> None:
        self._progress, self._unit, self._left = run.progress, unit, iter(step.inner)
        self._prefix = (
            step.id
            + (f"[{unit.item}]" if unit.item is not None else "")
            + (f"#{unit.rounds + 1}" if unit.rounds else "")
        )
        self._within = [*(step.added.within if step.added else ()), (step.id, unit.item)]
        run.scope.setdefault(MASKED, set())
        outer = step.own_scope or {}
        self._own = (
            outer | {"steps": dict(outer.get("steps", {}))} | ({"record": unit.data} if unit.item is not None else {})
        )
        self._scope = run.scope | self._own | {"steps": run.results | self._own["steps"]}
        self._outputs: dict[str, Any] = {}
        self._current: PlannedStep | None = self._next()

    def _next(self) -> PlannedStep | None:
        if (step := next(self._left, None)) is None:
            self._end(None)
            return None
        added = Added(step.kind, self._within, may_fail=step.may_fail)
        return replace(step, id=f"{self._prefix}/{step.name}", added=added, scope=self._scope, own_scope=self._own)

    def _end(self, error: str | None) -> None:
        """This answer is not recorded, since the steps' own entries give it again."""
        self._unit.answer, self._current = Entry("answer", output=self._outputs, error=error), None

    def stop(self) -> None:
        self._end(STOPPED)

    def current(self) -> PlannedStep | None:
        """The step that has no result yet. None once the group has its answer."""
        while (step := self._current) and (result := self._progress.of(step.id).whole.result):
            self._outputs[step.name] = result.output
            self._own["steps"][step.name] = self._scope["steps"][step.name] = result_view(result)
            if result.state == "stopped":
                self.stop()
            elif result.state == "failed" and not step.may_fail:
                self._end(f"step {step.name!r} failed: {result.error}")
            else:
                self._current = self._next()
        return self._current
