"""plan: what edited definitions would have fired on the retained events, and how their schedules move."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import aclosing

import msgspec

from hairspring_core import clock
from hairspring_core.bus.scanning import oldest_first
from hairspring_core.definitions import document
from hairspring_core.definitions.document import Definitions, Key
from hairspring_core.gates.simulation import REMEMBERED_IDS
from hairspring_core.messages.plans import Plan, TriggerPlan
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.applying import Stored, stored_entries
from hairspring_core.store.definitions.triggers import TriggerProgress, trigger_progress
from hairspring_core.store.runs.searching import Span, count_runs
from hairspring_core.values import data, limits
from hairspring_core.values.times import format_instant
from hairspring_services.gateway.applying import streams
from hairspring_services.gateway.applying.changes import Changes, Request, work_out
from hairspring_services.gateway.plan.comparison import Comparison
from hairspring_services.gateway.plan.schedule_changes import ScheduleChanges, Side
from hairspring_services.gateway.retained_events import RetainedEvents
from hairspring_services.gateway.subprocess_pool import Connections
from hairspring_services.gateway.time_slices import TimeSlice
from hairspring_services.gateway.views.paging import instant_at

SECONDS = 90  # short of the subprocess's limit, so that what has been found by then is given
_STATE_BYTES = 128 * limits.MIB
_COUNTED_RUNS = 2_000_000  # over all the triggers that are listed


async def make(connections: Connections, request: Request, since: float, most: int, deadline: float) -> Plan:
    """Runs in a subprocess. Its threads and time slices are for the link to NATS, which must go on answering."""
    await connections.connect_bus()
    now, time_slice = clock.now(), TimeSlice()
    stored = await stored_entries(connections.database)
    changes = await asyncio.to_thread(work_out, request, stored, now)
    stored = changes.before
    await streams.check(connections.bus, changes)
    applied, edited = await asyncio.to_thread(_applied, stored), changes.definitions
    plans = _concerned(request, changes, applied)
    found = await trigger_progress(connections.database, [changes.old_name(plan.name) for plan in plans])
    states = {changes.renames.get(name, name): row for name, row in found.items()}
    schedule_changes = ScheduleChanges(now)

    def add_schedules(plan: TriggerPlan) -> None:
        was, row = stored.get(("triggers", plan.name)), states.get(plan.name)
        anchor = was.anchored_at if was else now
        moved = changes.anchors.get(plan.name, anchor)
        schedule_changes.add(plan, Side(applied, anchor, row), Side(edited, moved, row if moved == anchor else None))

    comparison = Comparison(applied, edited)
    for plan in plans:
        plan.state = states[plan.name].state if plan.name in states else None
        comparison.add(plan)
        if plan.change != "unchanged":
            add_schedules(plan)
        await time_slice.yield_if_over()
    result = Plan(
        instant_at(since), instant_at(now), True, 0, changes.listed(), len(plans), 0, [], list(schedule_changes.notes())
    )
    through = now
    if comparison.patterns:
        through = await _simulate(connections, comparison, result, since, now, deadline)
    result.through, result.differing = instant_at(through), sum(plan.differs for plan in plans)
    result.triggers = sorted(plans, key=lambda plan: (not plan.differs, plan.change == "unchanged", plan.name))[:most]
    for plan in result.triggers:
        if plan.change == "unchanged":
            add_schedules(plan)
        await time_slice.yield_if_over()
    await _count_runs(connections.database, result.triggers, states, since, through)
    return result


def _applied(stored: Mapping[Key, Stored]) -> Definitions:
    return msgspec.convert(document.nest({key: data.decode(entry.spec) for key, entry in stored.items()}), Definitions)


def _concerned(request: Request, changes: Changes, applied: Definitions) -> list[TriggerPlan]:
    """The triggers that the request names, and those that it changes through what they refer to."""
    edited, renewed = changes.definitions.triggers, set(changes.renewed)
    names = {name for section, name in request.checked.entries if section == "triggers"} | renewed
    if any(section in ("webhooks", "streams") for section, _ in (*changes.written, *changes.deleted)):
        names |= {name for name, trigger in edited.items() if trigger.event}
    plans = [TriggerPlan(name, "deleted", applied.triggers[name].source) for name in changes.deleted_names("triggers")]
    for name in names:
        plan = TriggerPlan(name, "updated" if name in renewed else "unchanged", edited[name].source)
        if name not in applied.triggers:
            plan.change = "created"
        plans.append(plan)
    return plans


async def _simulate(
    connections: Connections, comparison: Comparison, result: Plan, since: float, now: float, deadline: float
) -> float:
    """Returns the time that it got to."""
    retained_events, time_slice = (
        await RetainedEvents.open(connections.database, connections.bus, comparison.streams),
        TimeSlice(),
    )
    stretches = retained_events.stretches(
        None, next(iter(comparison.patterns)) if len(comparison.patterns) == 1 else None
    )
    for stretch in stretches:
        oldest = stretch.first
        stretch.first = await stretch.stream.first_after(clock.to_nats(since) - 1, oldest, stretch.last + 1)
        if 1 < oldest == stretch.first and (kept := await stretch.stream.time_at(oldest)):
            where = f" in {stretch.stream.key}" if stretch.stream.key else ""
            result.notes.append(f"Events{where} are retained only from {format_instant(int(clock.from_nats(kept)))}.")
    through, left_out = now, 0
    async with aclosing(oldest_first(stretches)) as messages:
        async for message in messages:
            if time_slice.is_over:
                await time_slice.yield_if_over()
            listening = comparison.listening(message.stream, retained_events.topic_of(message))
            if listening and (found := retained_events.read(message)) and found.event.arrived_at >= since:
                left_out += not found.is_whole and found.trigger_id is None
                result.events += found.is_whole
                for _ in comparison.take(found.event, listening) if found.is_whole else ():
                    await time_slice.yield_if_over()
            if (is_full := bool(listening) and comparison.size > _STATE_BYTES) or time.monotonic() > deadline:
                through, result.is_complete = min(now, clock.from_nats(message.time)), False
                limit = f"{limits.in_words(_STATE_BYTES)} of keys and windows" if is_full else f"{SECONDS} seconds"
                result.notes.append(
                    f"It stopped at {instant_at(through)}, at its limit of {limit}. Plan a shorter period."
                )
                break
    for _ in comparison.finish(through):
        await time_slice.yield_if_over()
    if left_out:
        result.notes.append(f"Left out, since they were too large to be retained: {left_out:,} of the events.")
    if comparison.has_forgotten:
        result.notes.append(f"A repeated id may count as new where over {REMEMBERED_IDS:,} events lie between.")
    return through


async def _count_runs(
    database: Database, plans: list[TriggerPlan], states: Mapping[str, TriggerProgress], since: float, through: float
) -> None:
    left = _COUNTED_RUNS
    for plan in plans:
        if plan.name in states and left:
            count = await count_runs(database, states[plan.name].id, Span(int(since * 1e6), int(through * 1e6)), left)
            left -= count
            plan.runs = count if left else None
