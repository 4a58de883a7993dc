"""The channel that a step takes its input from."""

from hairspring_core.definitions.workflows import Workflow
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.specs import reading_definition
from hairspring_core.store.definitions.workflows import current_workflow
from hairspring_core.store.records.fulfilment import Channel
from hairspring_core.values import data


async def find_channel(database: Database, trigger: str, name: str | None) -> tuple[str, Channel]:
    """The trigger's present name, and its channel: with no name, the first. Raises ValueError if either has gone."""
    found = await current_workflow(database, trigger, with_spec=name is None)
    if found is None:
        raise ValueError(f"there is no trigger {trigger!r} any more")
    if name is None and found.spec:
        with reading_definition(f"the workflow of {trigger!r}"):
            name = next(iter(data.decode_as(found.spec, Workflow).channels), None)
    if name is None:
        raise ValueError(f"the trigger {trigger!r} has no channel any more")
    return found.name, Channel(found.trigger_id, name)
