"""Triggers."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from asyncpg import Record

from hairspring_core.messages.api import Drop, Page, TriggerView
from hairspring_core.messages.constraints import ConstraintView
from hairspring_core.runs.states import STATES
from hairspring_core.store.database import Database
from hairspring_core.store.schedules.timings import VERSION_IDS, Eras, cursor_of
from hairspring_core.timing.ticks import Era, advance
from hairspring_core.values import data
from hairspring_core.values.times import format_instant
from hairspring_services.gateway.views import constraints, run_counts
from hairspring_services.gateway.views.paging import instant, paged


@dataclass(slots=True)
class Filter:
    names: list[str] | None = None
    search: str | None = None
    state: str | None = None
    source: str | None = None
    workflow: str | None = None
    owner: str | None = None
    workflows: list[str] | None = None


_PAGE = f"""
    select t.id, t.name, t.state, t.source, t.workflow, d.owner, d.spec,
           case when not t.overridden then t.disable_at end as disable_at,
           s.version_id, s.through, s.restarted_at, s.spent, s.missed, s.next_at, s.range_last, {VERSION_IDS},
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


async def page(
    database: Database, known: Eras, wanted: Filter, after: str | None, size: int, signals: str | None = None
) -> Page[TriggerView]:
    """`signals` is their prefix in NATS. Without it, the page does not say how to send them."""
    search = wanted.search and wanted.search.casefold()
    rows = await database.fetch(
        *(_PAGE, wanted.names, search, wanted.state, wanted.source, after or "", size + 1),
        *(wanted.owner, wanted.workflows, wanted.workflow),
    )
    eras = {
        row["id"]: found for row, found in zip(rows, await known.of([row["version_ids"] for row in rows]), strict=True)
    }
    counts = await run_counts.of_triggers(database, list(eras))
    held = await constraints.of_triggers(database, signals, [row["id"] for row in rows if row["constrained"]])
    return paged(
        rows, size, "name", lambda row: _view(row, eras[row["id"]], counts[row["id"]], held.get(row["id"], []))
    )


def _view(row: Record, eras: list[Era], counts: Counter[str], held: list[ConstraintView]) -> TriggerView:
    view = TriggerView(
        name=row["name"],
        state=row["state"],
        source=row["source"],
        workflow=row["workflow"],
        owner=row["owner"],
        schedule=None,
        next_fire_at=None,
        last_fired_for=row["range_last"] and format_instant(row["range_last"] / 1000),
        disable_at=row["disable_at"] and format_instant(row["disable_at"]),
        missed=row["missed"] or 0,
        error=row["error"],
        cursor=row["cursor"] and data.decode(row["cursor"]),
        last_polled_at=row["polled_at"] and format_instant(row["polled_at"]),
        next_poll_at=row["next_poll_at"] and format_instant(row["next_poll_at"]),
        replaying=row["replaying"],
        constraints=held,
        runs={state: counts[state] for state in STATES},
        definition=data.decode(row["spec"]),
    )
    if eras and eras[-1].schedule:
        with suppress(Exception):  # a schedule that throws shows the clock's error, and must not hide the others
            view.schedule = eras[-1].schedule.in_words
            # Worked out here, because just after a change the stored time is only a mark for the clock.
            ahead = advance(cursor_of(row), eras, time.time())
            if view.state == "enabled" and ahead.next_at is not None:
                view.next_fire_at = format_instant(ahead.next_at)
    return view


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
