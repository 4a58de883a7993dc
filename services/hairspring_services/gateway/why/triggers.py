"""A trigger's state, what it has done of late, and what stands in its way."""

from collections.abc import Iterator
from contextlib import suppress

from hairspring_core.bus.link import BusError
from hairspring_core.bus.scanning import NewestFirst
from hairspring_core.definitions.fields import listed
from hairspring_core.messages.answers import EventAnswer, RunBrief, TriggerAnswer
from hairspring_core.messages.api import TriggerView
from hairspring_core.store.definitions.triggers import COUNTED_WINDOWS, TriggerFilter, TriggerStatus, trigger_status
from hairspring_core.values.times import format_duration
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.retained_events import RetainedEvents
from hairspring_services.gateway.views import overview, runs, triggers
from hairspring_services.gateway.views.paging import instant_at
from hairspring_services.gateway.why import activity, events
from hairspring_services.gateway.why.event_search import Found
from hairspring_services.gateway.why.runs import brief_of

_RECENT = 5
_NEWEST = 2**63 - 1
_MOST_TOPICS = 10
_LOOK_SECONDS = 0.5
_BEHIND_SECONDS = 15


async def explain(gateway: Gateway, name: str) -> TriggerAnswer | None:
    database = gateway.database
    status = await trigger_status(database, name)
    if (
        status is None
        or not (page := await triggers.page(database, gateway.eras, TriggerFilter(names=[name]), None, 1)).items
    ):
        return None
    view = page.items[0]
    recent, failed, pending = [
        list(map(brief_of, (await runs.page(database, name, state, _NEWEST, _RECENT)).items))
        for state in (None, "failed", "pending")
    ]
    answer = TriggerAnswer(
        _summary(view, status),
        [*_notes(view, status, pending), *await activity.notes(database, view)],
        view,
        recent,
        failed,
        (await triggers.drops(database, name, _NEWEST, _RECENT)).items,
        (await overview.incidents(database, _NEWEST, _RECENT, status.id)).items,
        status.windows,
        instant_at(status.window_at) if status.window_at and status.windows < COUNTED_WINDOWS else None,
        None,
    )
    if patterns := _topics(view):
        with suppress(BusError):  # the rest is worth having while NATS is away
            answer.latest_event = await _latest_event(gateway, name, patterns, answer.notes)
    return answer


def _topics(view: TriggerView) -> list[str]:
    return listed((view.definition.get("event") or {}).get("topic") or [])


async def _latest_event(gateway: Gateway, name: str, patterns: list[str], notes: list[str]) -> EventAnswer | None:
    retained_events = await RetainedEvents.open(gateway.database, gateway.bus)
    newest: list[Found] = []
    is_complete = len(patterns) <= _MOST_TOPICS
    for pattern in patterns[:_MOST_TOPICS]:
        walk = NewestFirst(retained_events.stretches(None, pattern), 1, _LOOK_SECONDS / len(patterns[:_MOST_TOPICS]))
        while message := await walk.take():
            if (retained := retained_events.read(message, pattern)) and retained.trigger_id is None:
                newest.append(Found(retained, message))
                break
        is_complete &= not walk.unread
    if not newest:
        notes.append(f"No {'retained' if is_complete else 'recent'} event is on {', '.join(patterns)}.")
        return None
    found = max(newest, key=lambda found: found.retained.event.arrived_at)
    return await events.explain(gateway.database, gateway.versions, found, name, _RECENT)


def _summary(view: TriggerView, status: TriggerStatus) -> str:
    if view.state == "disabled":
        return f"It is disabled{', since its disable_at has passed' if status.enabled else ''}, and ignores its source."
    if view.state == "paused":
        cause = "" if status.paused else ", after too many failed runs in a row"
        return f"It is paused{cause}. Nothing of it starts until it is resumed."
    if view.state == "completed":
        return "Its schedule has ended. Extending the schedule revives it."
    if view.next_fire_at:
        return f"It is enabled, and fires next at {view.next_fire_at}."
    if view.next_poll_at:
        return f"It is enabled, and polls next at {view.next_poll_at}."
    if patterns := _topics(view):
        return f"It is enabled, and listens to {', '.join(patterns)}."
    if view.source == "queue":
        return f"It is enabled, and watches the queue {view.definition['queue']['name']}."
    if view.source == "activity":
        return activity.summary(view)
    return "It is enabled, and fires only by hand." if view.source == "manual" else "It is enabled."


def _notes(view: TriggerView, status: TriggerStatus, pending: list[RunBrief]) -> Iterator[str]:
    if not status.evaluating:
        yield "No trigger-evaluator is running, so nothing fires."
    elif _BEHIND_SECONDS < status.behind < float("inf"):
        yield f"Evaluation is {format_duration(int(status.behind))} behind."
    if view.source == "schedule" and view.state == "enabled" and status.overdue and status.overdue > _BEHIND_SECONDS:
        yield f"A firing is {format_duration(int(status.overdue))} overdue. Is the clock running?"
    if view.error:
        yield f"Its {view.source} has an error: {view.error}"
    if view.missed:
        yield f"Scheduled firings that were missed: {view.missed:,}."
    if view.replaying:
        yield "It is replaying retained events, and takes new ones once it has caught up."
    if pending:
        yield f"Runs that have not started: {view.runs['pending']:,}. For the newest, {pending[0].reason}."
