"""Templates that read a field of the event's data, under a source that never gives that field."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

from hairspring_core.definitions.document import Definitions, Key
from hairspring_core.definitions.fields import Faults
from hairspring_core.definitions.problems import Path
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.gates.event import Event
from hairspring_core.runs.firing import run_view
from hairspring_core.templates import compile_template, strings_in
from hairspring_core.values import data

# The data of each source that makes its own events, and how to say so.
_SOURCES: dict[str, tuple[dict[str, Any], str]] = {
    "schedule": ({}, "a schedule's event has no data"),
    "queue": ({"queue": "name"}, "a queue trigger's event has only `queue` in its data"),
    "activity": ({}, "without use_data, an activity trigger's event has no data"),
}


def event_data_faults(definitions: Definitions, given: Collection[Key], broken: Collection[Key]) -> Faults:
    """Only where the trigger or its workflow is `given`, so that one which is applied already holds up no other."""

    @cache
    def of_steps(workflow: str, source: str) -> list[tuple[str, str]]:
        # A step that may be skipped, or may fail, does not doom the run. In a wait_for, `event` is the awaited one.
        return [
            (step.id, field)
            for step in definitions.workflows[workflow].steps
            if step.condition is True
            and step.on_error == "fail"
            and step.for_each is None
            and not (step.wait_for or step.steps or step.code)
            for _, field in _missing([data.to_builtins(getattr(step, kind)) for kind in step.kinds], source)
        ]

    for name, trigger in definitions.triggers.items():
        own, workflow = ("triggers", name), ("workflows", trigger.workflow)
        if own in broken or not (own in given or workflow in given) or not (source := _own_source(trigger)):
            continue
        cause = f"{_SOURCES[source][1]}; remove that, or give it a default"
        for path, field in _missing(_templates(trigger), source) if own in given else ():
            yield (*own, *path), f"reads event.data.{field}, and {cause}"
        if workflow not in broken and trigger.workflow in definitions.workflows:
            for step, field in of_steps(trigger.workflow, source)[:1]:
                yield (*own, "workflow"), f"the step {step!r} reads event.data.{field}, and {cause}"


def _own_source(trigger: Trigger) -> str | None:
    if trigger.source not in _SOURCES or (trigger.activity and trigger.activity.use_data):
        return None
    return trigger.source


def _templates(trigger: Trigger) -> dict[str, Any]:
    constraints = [{"count": {"params": one.count and one.count.params}} for one in trigger.constraints or ()]
    return {"key": trigger.key, "inputs": trigger.inputs, "constraints": constraints}


def _missing(value: Any, source: str) -> Iterator[tuple[Path, str]]:
    """It renders the expression, so that every way of guarding against a missing field counts."""
    for path, text in strings_in(value):
        for expression in compile_template(text).expressions if "data" in text else ():
            if fields := [used[2] for used in expression.paths if used[:2] == ("event", "data") and len(used) > 2]:
                scope = Event("id", None, _SOURCES[source][0], 0, 0).scope()
                try:
                    expression({**scope, "run": run_view(0, "", None, "production", scope["event"]["time"])})
                except ValueError as error:
                    yield from [(path, field) for field in fields if f"{field!r} is missing" in str(error)][:1]
