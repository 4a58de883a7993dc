"""Triggers."""

from dataclasses import dataclass

from asyncpg import Record

from hairspring.messages.api import Drop, Page, TriggerView
from hairspring.runs.states import STATE_OF, STATES
from hairspring.store.database import Database
from hairspring.values import data
from hairspring_services.gateway.views.paging import instant, paged


@dataclass(slots=True)
class Filter:
    names: list[str] | None = None
    search: str | None = None
    state: str | None = None
    source: str | None = None


async def page(database: Database, wanted: Filter, after: str | None, size: int) -> Page[TriggerView]:
    rows = await database.fetch(
        """select t.name, t.state, t.source, t.workflow, d.owner, d.spec,
                  array(select (stage::text, runs) from hairspring.tallies where trigger_id = t.id
                        union all
                        select (s::text, (select count(*) from hairspring.live_runs where stage = s and trigger_id = t.id))
                        from unnest(enum_range(null, 'resumable'::hairspring.stage)) s) as counts
           from (select * from (select *, case when not enabled then 'disabled' when paused then 'paused' else 'enabled' end as state
                                from hairspring.triggers where deleted_at is null) in_use
                 where ($1::text[] is null or name = any($1)) and ($2::text is null or strpos(search_text, $2) > 0)
                   and ($3::text is null or state = $3) and ($4::text is null or source = $4) and name > $5
                 order by name limit $6) t
           join hairspring.definitions d on d.section = 'triggers' and d.name = t.name
           order by t.name""",
        *(wanted.names, wanted.search and wanted.search.casefold(), wanted.state, wanted.source, after or "", size + 1),
    )
    return paged(rows, size, "name", _view)


def _view(row: Record) -> TriggerView:
    counts = dict.fromkeys(STATES, 0)
    for stage, count in row["counts"]:
        counts[STATE_OF.get(stage, stage)] += count
    return TriggerView(
        row["name"], row["state"], row["source"], row["workflow"], row["owner"], None, counts, data.decode(row["spec"])
    )


async def drops(database: Database, name: str, before: int, size: int) -> Page[Drop]:
    rows = await database.fetch(
        """select * from hairspring.drops
           where trigger_id = (select id from hairspring.triggers where name = $1 and deleted_at is null) and id < $2
           order by id desc limit $3""",
        *(name, before, size + 1),
    )
    return paged(
        rows,
        size,
        "id",
        lambda row: Drop(row["event_id"], row["topic"], row["reason"], row["detail"], instant(row["dropped_at"])),
    )
