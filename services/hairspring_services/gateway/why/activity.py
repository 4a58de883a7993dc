"""What `why` says of activity triggers and their runs."""

import re

from hairspring_core.definitions.fields import listed
from hairspring_core.messages.api import RunView, TriggerView
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.triggers import trigger_progress

_MOMENTS = {"any_starts": "{} starts", "any_completes": "{} completes", "all_complete": "{} has completed"}


def cause(run: RunView, upstream: str) -> str | None:
    """An activity's event has the upstream run's id."""
    run_id = run.event["id"] if run.event else ""
    return f"the run {run_id} of {upstream}" if re.fullmatch("[0-9]{16}", run_id) else None


def summary(view: TriggerView) -> str:
    activity = view.definition["activity"]
    rule = activity.get("start_when", "all_complete")
    steps: list[str] = listed(activity["steps"]) if activity.get("steps") else []
    which = "each" if rule == "all_complete" else "one"
    named = f"the step {steps[0]}" if len(steps) == 1 else f"{which} of {', '.join(steps) or 'its steps'}"
    return (
        f"It is enabled, and follows the runs of {activity['trigger']}: it fires when {_MOMENTS[rule].format(named)}."
    )


async def notes(database: Database, view: TriggerView) -> list[str]:
    """Of the triggers whose runs or records it waits for, those that are not going."""
    named = [(view.definition.get("activity") or {}).get("trigger"), view.definition.get("input_from")]
    found = await trigger_progress(database, list(filter(None, named))) if any(named) else {}
    return [f"It depends on {name}, which is {one.state}." for name, one in found.items() if one.state != "enabled"]
