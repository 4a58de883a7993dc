"""A trigger's state, what it has done of late, and what stands in its way."""

from collections.abc import Iterator
from contextlib import suppress

from asyncpg import Record

from hairspring_core.bus.link import BusError
from hairspring_core.bus.scanning import NewestFirst
from hairspring_core.definitions.fields import listed
from hairspring_core.messages.answers import EventAnswer, RunBrief, TriggerAnswer
from hairspring_core.messages.api import Incident, TriggerView
from hairspring_core.values.times import format_duration
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.retained_events import RetainedEvents
from hairspring_services.gateway.views import runs, triggers
from hairspring_services.gateway.views.paging import instant, instant_at
from hairspring_services.gateway.why import activity, events
from hairspring_services.gateway.why.event_search import Found
from hairspring_services.gateway.why.runs import brief_of

_RECENT = 5
_NEWEST = 2**63 - 1
_MOST_TOPICS = 10
_LOOK_SECONDS = 0.5
_BEHIND_SECONDS = 15

_FACTS = """
    select t.id, t.enabled, t.paused, e.expires_at > now() as evaluating,
           date_part('epoch', now()) - date_part('epoch', e.watermark) as behind,
           date_part('epoch', now()) - (select next_at from hairspring.schedules where trigger_id = t.id) as overdue,
           (select count(*) from (select from hairspring.windows where trigger_id = t.id limit 10000) w) as windows,
           (select min(due_at) from (select due_at from hairspring.windows where trigger_id = t.id limit 10000) w) as window_at
    from hairspring.triggers t, hairspring.evaluator e where t.name = $1 and t.deleted_at is null"""


async def explain(gateway: Gateway, name: str) -> TriggerAnswer | None:
    database = gateway.database
    facts = await database.fetchrow(_FACTS, name)
    if (
        facts is None
        or not (page := await triggers.page(database, gateway.eras, triggers.Filter(names=[name]), None, 1)).items
    ):
        return None
    view = page.items[0]
    recent, failed, pending = [
        list(map(brief_of, (await runs.page(database, name, state, _NEWEST, _RECENT)).items))
        for state in (None, "failed", "pending")
    ]
    incidents = await database.fetch(
        "select * from hairspring.incidents where trigger_id = $1 order by id desc limit $2", facts["id"], _RECENT
    )
    answer = TriggerAnswer(
        _summary(view, facts),
        [*_notes(view, facts, pending), *await activity.notes(database, view)],
        view,
        recent,
        failed,
        (await triggers.drops(database, name, _NEWEST, _RECENT)).items,
        [Incident(row["kind"], name, row["detail"], instant(row["raised_at"])) for row in incidents],
        facts["windows"],
        instant_at(facts["window_at"]) if facts["window_at"] and facts["windows"] < 10_000 else None,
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


def _summary(view: TriggerView, facts: Record) -> str:
    if view.state == "disabled":
        return (
            f"It is disabled{', since its disable_at has passed' if facts['enabled'] else ''}, and ignores its source."
        )
    if view.state == "paused":
        cause = "" if facts["paused"] else ", after too many failed runs in a row"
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


def _notes(view: TriggerView, facts: Record, pending: list[RunBrief]) -> Iterator[str]:
    if not facts["evaluating"]:
        yield "No trigger-evaluator is running, so nothing fires."
    elif _BEHIND_SECONDS < facts["behind"] < float("inf"):
        yield f"Evaluation is {format_duration(int(facts['behind']))} behind."
    if view.source == "schedule" and view.state == "enabled" and (facts["overdue"] or 0) > _BEHIND_SECONDS:
        yield f"A firing is {format_duration(int(facts['overdue']))} overdue. Is the clock running?"
    if view.error:
        yield f"Its {view.source} has an error: {view.error}"
    if view.missed:
        yield f"Scheduled firings that were missed: {view.missed:,}."
    if view.replaying:
        yield "It is replaying retained events, and takes new ones once it has caught up."
    if pending:
        yield f"Runs that have not started: {view.runs['pending']:,}. For the newest, {pending[0].reason}."
