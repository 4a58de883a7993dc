"""The triggers under which child runs are made. One comes with the first call of its workflow, and goes with the workflow."""

from collections.abc import Mapping
from typing import Any

from hairspring_core.definitions.document import Key
from hairspring_core.definitions.steps.call import trigger_for_calls
from hairspring_core.definitions.workflows import steps_in

OWNER = "(calls)"


def called_by(workflow: Any) -> set[str]:
    steps = list(steps_in(workflow))
    return {step["call"]["workflow"] for step in steps if "call" in step}.union(
        *(step["code"].get("calls") or () for step in steps if "code" in step)
    )


def triggers_for_calls(entries: Mapping[Key, Any]) -> dict[Key, Any]:
    called = set[str]().union(*(called_by(entry) for (section, _), entry in entries.items() if section == "workflows"))
    return {
        ("triggers", trigger_for_calls(name)): {
            "workflow": name,
            "description": "Its runs as a child of others",
            "manual": {},
        }
        for name in sorted(called)
        if ("workflows", name) in entries
    }
