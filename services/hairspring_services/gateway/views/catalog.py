"""What has been defined, in brief."""

import msgspec
from asyncpg import Record

from hairspring_core.definitions.workflows import Workflow
from hairspring_core.messages.api import Page
from hairspring_core.messages.drafts import Choices, FoundNames, StepSummary, WorkflowView
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.settings import applied_settings
from hairspring_core.values import limits
from hairspring_services.gateway.views.paging import paged
from hairspring_services.gateway.views.triggers import Filter

_WORKFLOWS = """
    with page as (
        select name, owner, spec from hairspring.definitions
        where section = 'workflows' and name > $3 and ($1::text is null or name = $1)
          and ($2::text is null or strpos(lower(name collate "default"), lower($2)) > 0)
        order by name limit $4
    ), used as (
        select workflow, count(*) from hairspring.triggers
        where deleted_at is null and workflow = any(array(select name from page)) group by 1
    )
    select page.*, coalesce(used.count, 0) as triggers from page left join used on used.workflow = page.name
    order by page.name"""

_CHOICES = """
    select section, (array_agg(name order by name))[:$1] from (
        select section, name from hairspring.definitions
        where section not in ('triggers', 'settings') and (section < 'triggers' or section > 'triggers')
        union select 'pools', pool collate "C" from hairspring.workers
        union select 'workers', name collate "C" from hairspring.workers
        union select 'groups', (policy).shared_as collate "C" from hairspring.triggers
        where (policy).shared_as is not null and deleted_at is null) named
    group by section"""

_TRIGGER_NAMES = """
    select name, count(*) over () from fn.trigger_states
    where ($1::text is null or strpos(search_text, $1) > 0)
      and ($2::text is null or state = $2) and ($3::text is null or source = $3) and ($5::text is null or workflow = $5)
    order by name limit $4"""


async def workflows(
    database: Database, name: str | None, search: str | None, after: str, size: int
) -> Page[WorkflowView]:
    return paged(await database.fetch(_WORKFLOWS, name, search, after, size + 1), size, "name", _workflow)


def _workflow(row: Record) -> WorkflowView:
    workflow = msgspec.json.decode(row["spec"], type=Workflow)
    steps = [
        StepSummary(step.id, step.kinds[0], step.description, at[0] == "finally") for at, step in workflow.placed_steps
    ]
    return WorkflowView(row["name"], row["owner"], workflow.description, workflow.inputs, steps, row["triggers"])


async def choices(database: Database) -> Choices:
    names = {row[0]: row[1] for row in await database.fetch(_CHOICES, 10 * limits.PAGE)}
    return Choices(names, (await applied_settings(database)).timezone)


async def trigger_names(database: Database, wanted: Filter, size: int) -> FoundNames:
    search = wanted.search and wanted.search.casefold()
    rows = await database.fetch(_TRIGGER_NAMES, search, wanted.state, wanted.source, size, wanted.workflow)
    return FoundNames([row[0] for row in rows], rows[0][1] if rows else 0)
