"""What triggers and unfinished runs hold, which an apply could take from them."""

from typing import NamedTuple

from hairspring_core.store.database import Database


class Holdings(NamedTuple):
    name: str
    runs: int  # unfinished
    keyless_runs: int  # of those, the ones that have no key
    windows: int
    has_records: bool


async def holdings_of(database: Database, triggers: list[str]) -> list[Holdings]:
    return await database.rows(
        Holdings,
        """select t.name, r.runs, r.keyless_runs, (select count(*) from hairspring.windows where trigger_id = t.id) as windows,
                  exists (select from hairspring.fulfilments where trigger_id = t.id and id > 0) as has_records
           from hairspring.triggers t, lateral (
               select count(*) as runs, count(*) filter (where key is null) as keyless_runs from hairspring.live_runs
               where stage = any(enum_range(null::hairspring.stage)) and trigger_id = t.id) r
           where t.name = any($1) and t.deleted_at is null order by t.name""",
        triggers,
    )


async def live_workflows(database: Database) -> list[str]:
    """The specs that unfinished runs follow."""
    rows = await database.fetch(
        """select spec from hairspring.workflow_versions where id in (
               select workflow_version_id from hairspring.trigger_versions
               where id in (select distinct version_id from hairspring.live_runs))"""
    )
    return [row[0] for row in rows]
