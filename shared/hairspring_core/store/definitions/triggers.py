"""Triggers in use, for showing."""

from collections.abc import Sequence

from msgspec import Struct

from hairspring_core.messages.api import TriggerState
from hairspring_core.messages.drafts import FoundNames
from hairspring_core.store.database import Database

COUNTED_WINDOWS = 10_000


class TriggerFilter(Struct, gc=False):
    names: list[str] | None = None
    search: str | None = None
    state: str | None = None
    source: str | None = None
    workflow: str | None = None
    owner: str | None = None
    workflows: list[str] | None = None  # those that `owner` may use


class TriggerRow(Struct, gc=False):
    id: int
    name: str
    state: TriggerState
    source: str
    workflow: str
    owner: str
    spec: str
    disable_at: float | None
    missed: int | None
    range_last: int | None
    error: str | None
    cursor: str | None
    polled_at: float | None
    next_poll_at: float | None
    replaying: bool
    constrained: bool | None


class TriggerStatus(Struct, gc=False):
    """What may stand in the way of a trigger."""

    id: int
    enabled: bool
    paused: bool
    evaluating: bool
    behind: float  # seconds, of the evaluator
    overdue: float | None  # seconds, of its next scheduled firing
    windows: int  # up to COUNTED_WINDOWS
    window_at: float | None


class TriggerProgress(Struct, gc=False):
    """A trigger's state, and what its schedule has used up."""

    name: str
    id: int
    state: TriggerState
    restarted_at: float | None
    spent: int


_PAGE = """
    select t.id, t.name, t.state, t.source, t.workflow, d.owner, d.spec,
           case when not t.overridden then t.disable_at end as disable_at,
           s.missed, s.range_last,
           coalesce(s.error, p.error) as error, p.cursor, p.polled_at,
           case when not p.held and t.state <> 'disabled' then nullif(p.due_at, 0) end as next_poll_at,
           exists (select from hairspring.replays where trigger_id = t.id) as replaying,
           (select true from hairspring.constraint_sets where trigger_id = t.id) as constrained
    from (select * from fn.trigger_states
          where ($1::text[] is null or name = any($1)) and ($2::text is null or strpos(search_text, $2) > 0)
            and ($3::text is null or state = $3) and ($4::text is null or source = $4) and name > $5
            and ($9::text is null or workflow = $9)
            and ($7::text is null or workflow = any($8) and name in (
                select name from hairspring.definitions where section = 'triggers' and owner = $7 and name > $5))
          order by name limit $6) t
    join hairspring.definitions d on d.section = 'triggers' and d.name = t.name
    left join hairspring.schedules s on s.trigger_id = t.id and t.source = 'schedule'
    left join hairspring.polls p on p.trigger_id = t.id and t.source = 'poll'
    order by t.name"""

_TRIGGER_NAMES = """
    select name, count(*) over () from fn.trigger_states
    where ($1::text is null or strpos(search_text, $1) > 0)
      and ($2::text is null or state = $2) and ($3::text is null or source = $3) and ($5::text is null or workflow = $5)
    order by name limit $4"""

_STATUS = """
    select t.id, t.enabled, t.paused, e.expires_at > now() as evaluating,
           date_part('epoch', now()) - date_part('epoch', e.watermark) as behind,
           date_part('epoch', now()) - (select next_at from hairspring.schedules where trigger_id = t.id) as overdue,
           (select count(*) from (select from hairspring.windows where trigger_id = t.id limit $2) w) as windows,
           (select min(due_at) from (select due_at from hairspring.windows where trigger_id = t.id limit $2) w) as window_at
    from hairspring.triggers t, hairspring.evaluator e where t.name = $1 and t.deleted_at is null"""

_STATES = """select t.name, t.id, t.state, s.restarted_at, coalesce(s.spent, 0) as spent
             from fn.trigger_states t left join hairspring.schedules s on s.trigger_id = t.id
             where t.name = any($1)"""


async def matching_triggers(database: Database, wanted: TriggerFilter, after: str, most: int) -> list[TriggerRow]:
    search = wanted.search and wanted.search.casefold()
    return await database.rows(
        TriggerRow,
        _PAGE,
        *(wanted.names, search, wanted.state, wanted.source, after, most),
        *(wanted.owner, wanted.workflows, wanted.workflow),
    )


async def matching_names(database: Database, wanted: TriggerFilter, most: int) -> FoundNames:
    search = wanted.search and wanted.search.casefold()
    rows = await database.fetch(_TRIGGER_NAMES, search, wanted.state, wanted.source, most, wanted.workflow)
    return FoundNames([row["name"] for row in rows], rows[0]["count"] if rows else 0)


async def trigger_status(database: Database, name: str) -> TriggerStatus | None:
    return await database.row(TriggerStatus, _STATUS, name, COUNTED_WINDOWS)


async def trigger_progress(database: Database, names: Sequence[str]) -> dict[str, TriggerProgress]:
    """In order of name."""
    return {row.name: row for row in await database.rows(TriggerProgress, f"{_STATES} order by t.name", names)}
