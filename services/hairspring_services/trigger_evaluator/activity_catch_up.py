"""An activity trigger that has been enabled or redefined fires for the then latest upstream run, if that qualifies."""

import math

from msgspec import DecodeError

from hairspring_core.definitions.activity import Activity
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.runs.activity import qualifies
from hairspring_core.runs.firing import decode_firing
from hairspring_core.runs.journal import known_entries
from hairspring_core.runs.progress import Progress
from hairspring_core.store.activity.catch_up import Link, links_to_catch_up, mark_caught_up, started_runs, with_workflow
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import reading_definition
from hairspring_core.values import data

_BATCH = 50
# Runners learn of a new trigger a moment after the apply, so the latest run is looked at once more when they all have.
_SECOND_LOOK_SECONDS = 3.0


async def catch_up(database: Database) -> float:
    """Returns how long may pass before the next call, if the definitions stay as they are."""
    links = await links_to_catch_up(database, _SECOND_LOOK_SECONDS, _BATCH)
    for link in links:
        if link.due_in <= 0:
            await mark_caught_up(database, link, await _latest_if_it_qualifies(database, link))
    return max(0.0, links[0].due_in) if links else math.inf


async def check_readable(database: Database) -> None:
    """Raises UnreadableDefinition if `catch_up` would. It writes nothing, and so needs no lease."""
    for link in await links_to_catch_up(database, _SECOND_LOOK_SECONDS, _BATCH):
        await _latest_if_it_qualifies(database, link)


async def _latest_if_it_qualifies(database: Database, link: Link) -> int | None:
    for started in await started_runs(database, link):
        run = await with_workflow(database, started)
        if run is None or decode_firing(run.firing).mode == "test":
            continue
        with reading_definition(f"what the trigger {link.name!r} follows", link.trigger_id):
            activity = data.decode_as(link.activity, Activity)
            workflow = data.decode_as(run.spec, Workflow)
        progress = Progress({step.id for step in workflow.cleanup}, workflow.may_fail)
        try:
            for entry in known_entries(run.journal):
                progress.absorb(entry)
        except DecodeError:  # a damaged run has done nothing that could be followed
            return None
        steps = [step.id for step in workflow.steps]
        return started.id if qualifies(activity, progress, steps, workflow.may_fail) else None
    return None
