"""What has been defined, in brief."""

import msgspec

from hairspring_core.definitions.workflows import Workflow
from hairspring_core.messages.api import Page
from hairspring_core.messages.drafts import Choices, StepSummary, WorkflowView
from hairspring_core.store.database import Database
from hairspring_core.store.definitions import reading
from hairspring_core.store.definitions.reading import UsedDefinition
from hairspring_core.store.definitions.settings import applied_settings
from hairspring_core.values import data, limits
from hairspring_services.gateway.unreadable import cannot_read, unreadable_note
from hairspring_services.gateway.views.paging import paged


async def workflows(database: Database, search: str | None, after: str, size: int) -> Page[WorkflowView]:
    rows = await reading.workflows(database, name=None, search=search, after=after, most=size + 1)
    return paged(rows, size, "name", _listed_workflow)


async def workflow(database: Database, name: str) -> WorkflowView | None:
    rows = await reading.workflows(database, name=name, search=None, after="", most=1)
    try:
        return _workflow(rows[0]) if rows else None
    except msgspec.DecodeError as error:
        raise cannot_read(("workflows", name), error) from None


def _listed_workflow(row: UsedDefinition) -> WorkflowView:
    try:
        return _workflow(row)
    except msgspec.DecodeError as error:
        description = f"Its inputs and steps are not shown, since {unreadable_note('it', error)}."
        return WorkflowView(row.name, row.owner, description, {}, [], row.triggers)


def _workflow(row: UsedDefinition) -> WorkflowView:
    workflow = data.decode_as(row.spec, Workflow)
    steps = [
        StepSummary(step.id, step.kinds[0], step.description, at[0] == "finally") for at, step in workflow.outer_steps
    ]
    return WorkflowView(row.name, row.owner, workflow.description, workflow.inputs, steps, row.triggers)


async def choices(database: Database) -> Choices:
    names = await reading.names_by_section(database, 10 * limits.PAGE)
    return Choices(names, (await applied_settings(database)).timezone)
