"""Tells activity triggers when a run that they follow has got far enough."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import msgspec

from hairspring_core.definitions.activity import Activity
from hairspring_core.runs.activity import qualifies
from hairspring_core.runs.outcomes import Effect
from hairspring_core.store.database import Database

if TYPE_CHECKING:
    from hairspring_services.workflow_runner.engine.run import Run

type Followers = Mapping[int, Mapping[int, Activity]]  # by the upstream trigger's id, and then by their own


async def load_followers(database: Database) -> Followers:
    """Disabled ones too: the evaluator knows to the moment when each was enabled."""
    followers: dict[int, dict[int, Activity]] = {}
    query = "select upstream_id, trigger_id, activity from hairspring.trigger_links where activity is not null"
    for upstream_id, trigger_id, spec in await database.fetch(query):
        followers.setdefault(upstream_id, {})[trigger_id] = msgspec.json.decode(spec, type=Activity)
    return followers


def newly_met(run: Run, told: Collection[int], starting: Collection[str] = ()) -> list[int]:
    """The followers, other than those in `told`, whose `start_when` the run meets."""
    if run.firing.mode == "test":
        return []
    steps = run.plan.steps
    names = [step.id for step in steps.main]
    return [
        trigger_id
        for trigger_id, activity in run.engine.followers[run.trigger_id].items()
        if trigger_id not in told and qualifies(activity, run.progress, names, steps.may_fail, starting)
    ]


def tell(run: Run, told: tuple[int, ...], starting: Collection[str] = ()) -> tuple[int, ...]:
    """Adds the notices to the run's next record, and returns all who have been told."""
    met = newly_met(run, set(told), starting)
    run.effects += (Effect("note_activity", (run.id, trigger_id, run.trigger_id), "activity") for trigger_id in met)
    return (*told, *met)
