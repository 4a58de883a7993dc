"""Applied workflows, calendars and names, for showing."""

from collections.abc import Collection

from msgspec import Struct

from hairspring_core.store.database import Database


class UsedDefinition(Struct, gc=False):
    name: str
    owner: str
    spec: str
    triggers: int  # how many refer to it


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
    select page.name, page.owner, page.spec, coalesce(used.count, 0) as triggers from page left join used on used.workflow = page.name
    order by page.name"""

_CHOICES = """
    select section, (array_agg(name order by name))[:$1] as names from (
        select section, name from hairspring.definitions
        where section not in ('triggers', 'settings') and (section < 'triggers' or section > 'triggers')
        union select 'pools', pool collate "C" from hairspring.workers
        union select 'workers', name collate "C" from hairspring.workers
        union select 'groups', (policy).shared_as collate "C" from hairspring.triggers
        where (policy).shared_as is not null and deleted_at is null) named
    group by section"""

_CALENDARS = """
    select d.name, d.owner, d.spec, coalesce(used.count, 0) as triggers from hairspring.definitions d
    left join (select calendar, count(*) from hairspring.triggers where deleted_at is null group by 1) used on used.calendar = d.name
    where d.section = 'calendars' and d.name > $1 order by d.name limit $2"""


async def workflows(
    database: Database, *, name: str | None, search: str | None, after: str, most: int
) -> list[UsedDefinition]:
    return await database.rows(UsedDefinition, _WORKFLOWS, name, search, after, most)


async def workflow_specs(database: Database, version_ids: Collection[int]) -> dict[int, str]:
    query = "select id, spec from hairspring.workflow_versions where id = any($1)"
    return {row["id"]: row["spec"] for row in await database.fetch(query, list(version_ids))}


async def calendars(database: Database, after: str, most: int) -> list[UsedDefinition]:
    return await database.rows(UsedDefinition, _CALENDARS, after, most)


async def calendar_spec(database: Database, name: str) -> str | None:
    query = "select spec from hairspring.definitions where section = 'calendars' and name = $1"
    spec: str | None = await database.fetchval(query, name)
    return spec


async def names_by_section(database: Database, most: int) -> dict[str, list[str]]:
    """What a trigger can refer to, with the pools, workers and concurrency groups in use."""
    return {row["section"]: row["names"] for row in await database.fetch(_CHOICES, most)}
