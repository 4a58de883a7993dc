"""The call step, and the step that stands for a function."""

from typing import Any

from hairspring_core.definitions.fields import Faults, Name, Some, Spec, Text
from hairspring_core.definitions.steps.wait_for import WaitFor

_CALLED = "call:"


def trigger_for_calls(workflow: str) -> str:
    """The name of the trigger under which a workflow's runs as a child are made and listed."""
    return _CALLED + workflow


def is_for_calls(trigger: str) -> bool:
    return trigger.startswith(_CALLED)


class Call(Spec, frozen=True):
    """Runs another workflow, once, and gives its output. The child has this run's key, unless it is given one."""

    workflow: Name
    inputs: dict[Name, Any] | Text | None = None
    key: Text | None = None

    def faults(self) -> Faults:
        if "{{" in self.workflow:
            yield ("workflow",), "takes a workflow's name, and no template"


class Code(Spec, frozen=True):
    """A function that a worker serves. `wait_for` has the waits that it declares, and `calls` the workflows that it runs."""

    pool: Name | None = None
    wait_for: dict[Name, WaitFor] = {}  # noqa: RUF012
    calls: Some[Name] | None = None
