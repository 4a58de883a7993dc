"""What `why` says of activity triggers and their runs."""

import re

from hairspring.definitions.fields import listed
from hairspring.messages.api import RunView, TriggerView
from hairspring.store.database import Database

_MOMENTS = {"any_starts": "{} starts", "any_completes": "{} completes", "all_complete": "{} has completed"}
_TRIGGER_OF_RUN = """
    select name from hairspring.triggers where id = (
        select trigger_id from hairspring.live_runs where id = $1
        union all
        select trigger_id from hairspring.finished_runs
        where stage = any(enum_range('succeeded'::hairspring.stage, null)) and id = $1 limit 1)"""


async def cause(database: Database, run: RunView) -> str | None:
    """An activity's event has no topic, and the upstream run's id."""
    if run.event and not run.event.get("topic") and re.fullmatch("[0-9]{16}", upstream := run.event["id"]):
        name = await database.fetchval(_TRIGGER_OF_RUN, int(upstream))
        return f"the run {upstream} of {name}" if name else None
    return None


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
    query = (
        "select name, state from hairspring.trigger_states where name = any($1) and state <> 'enabled' order by name"
    )
    rows = await database.fetch(query, named) if any(named) else []
    return [f"It depends on {name}, which is {state}." for name, state in rows]
