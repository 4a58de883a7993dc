"""Triggers."""

from collections import Counter, defaultdict
from contextlib import suppress

from msgspec import DecodeError

from hairspring_core import clock
from hairspring_core.messages.api import Drop, Page, TriggerView
from hairspring_core.messages.constraints import ConstraintView
from hairspring_core.runs.states import STATES, state_of
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.triggers import TriggerFilter, TriggerRow, matching_triggers
from hairspring_core.store.evaluation.reading import newest_drops
from hairspring_core.store.runs.reading import stage_counts
from hairspring_core.store.schedules.reading import ScheduleState, schedules_by_name
from hairspring_core.store.schedules.timings import Eras
from hairspring_core.timing.ticks import advance
from hairspring_core.values import data
from hairspring_core.values.times import format_instant
from hairspring_services.gateway.unreadable import unreadable_note
from hairspring_services.gateway.views import constraints
from hairspring_services.gateway.views.paging import instant, paged


async def page(
    database: Database, known: Eras, wanted: TriggerFilter, after: str | None, size: int, signals: str | None = None
) -> Page[TriggerView]:
    """`signals` is their prefix in NATS. Without it, the page does not say how to send them."""
    rows = await matching_triggers(database, wanted, after or "", size + 1)
    scheduled = await schedules_by_name(database, known, [row.name for row in rows if row.source == "schedule"])
    counts = defaultdict[int, Counter[str]](Counter)
    for count in await stage_counts(database, [row.id for row in rows]):
        counts[count.trigger_id][state_of(count.stage)] += count.runs
    constrained = await constraints.of_triggers(database, signals, [row.id for row in rows if row.constrained])
    return paged(
        rows, size, "name", lambda row: _view(row, scheduled.get(row.name), counts[row.id], constrained.get(row.id, []))
    )


def _view(
    row: TriggerRow,
    schedule: ScheduleState | None,
    counts: Counter[str],
    constrained: list[ConstraintView] | DecodeError,
) -> TriggerView:
    view = TriggerView(
        name=row.name,
        state=row.state,
        source=row.source,
        workflow=row.workflow,
        owner=row.owner,
        schedule=None,
        next_fire_at=None,
        last_fired_for=format_instant(row.range_last / 1000) if row.range_last else None,
        disable_at=format_instant(row.disable_at) if row.disable_at else None,
        missed=row.missed or 0,
        error=row.error,
        cursor=data.decode(row.cursor) if row.cursor else None,
        last_polled_at=format_instant(row.polled_at) if row.polled_at else None,
        next_poll_at=format_instant(row.next_poll_at) if row.next_poll_at else None,
        replaying=row.replaying,
        constraints=[] if isinstance(constrained, DecodeError) else constrained,
        runs={state: counts[state] for state in STATES},
        definition=data.decode(row.spec),
    )
    if isinstance(constrained, DecodeError):
        view.error = unreadable_note("its constraints", constrained)
    if schedule and schedule.unreadable:
        view.error = f"this gateway {schedule.unreadable}"
    elif schedule and schedule.eras and (timing := schedule.eras[-1].schedule):
        with suppress(Exception):  # a schedule that throws shows the clock's error, and must not hide the others
            view.schedule = timing.in_words
            # Worked out here, because just after a change the stored time is only a mark for the clock.
            ahead = advance(schedule.cursor, schedule.eras, clock.now())
            if view.state == "enabled" and ahead.next_at is not None:
                view.next_fire_at = format_instant(ahead.next_at)
    return view


async def drops(database: Database, name: str, before: int, size: int) -> Page[Drop]:
    rows = await newest_drops(database, name, before, size + 1)
    return paged(
        rows,
        size,
        "id",
        lambda row: Drop(row.event_id, row.topic, row.reason, row.detail, instant(row.dropped_at)),
    )
