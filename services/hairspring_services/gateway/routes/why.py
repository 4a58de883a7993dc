"""Why a trigger, run or event did what it did."""

from contextlib import suppress
from typing import get_args

from aiohttp import web

from hairspring_core.bus.link import BusError
from hairspring_core.messages.answers import Kind, Why
from hairspring_core.values import limits
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.retained_events import RetainedEvents, bounds_of, cursor_of, extent
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.retained_events import TOPIC, reading_streams, topic_pattern
from hairspring_services.gateway.web import Refusal, number, parameter, text_of
from hairspring_services.gateway.why import event_search, events, runs, triggers
from hairspring_services.gateway.why.event_search import Found

_LONGEST_SUBJECT = 2048


async def why(gateway: Gateway, request: web.Request) -> Why:
    """Why a trigger, run or event did what it did. If the subject names none of them, all three are null."""
    subject = text_of(request.query.get("subject", ""), "subject", _LONGEST_SUBJECT)
    if not subject:
        raise Refusal(400, "subject takes an event's id, a run's id or a trigger's name.")
    kind, pattern, trigger = (
        parameter(request, "kind", get_args(Kind)),
        topic_pattern(request),
        parameter(request, "trigger"),
    )
    within = bounds_of(parameter(request, "cursor"), "cursor")
    most = number(parameter(request, "limit"), "limit", 20, limits.PAGE)
    if within or pattern or trigger:
        if kind not in (None, "event"):
            raise Refusal(400, "topic, trigger and cursor are for a question about an event.")
        kind = "event"
    answer = Why(subject, None, None, None, 0, 0, None)
    if kind in (None, "trigger"):
        answer.trigger = await triggers.explain(gateway, subject)
    if kind in (None, "run") and subject.isascii() and subject.isdigit() and len(subject) < 19:
        answer.run = await runs.explain(gateway.database, int(subject))
    if kind not in (None, "event"):
        return answer
    is_answered = bool(answer.trigger or answer.run)  # so only the newest events are looked at, for a namesake
    found = None if within else await event_search.in_inbox(gateway.database, subject, pattern)
    namesakes: list[Found] = []
    with reading_streams(), suppress(*((BusError,) if found or is_answered else ())):
        retained_events = await RetainedEvents.open(gateway.database, gateway.bus)
        left = retained_events.bounds
        if found is None:
            found, left = await event_search.in_streams(
                retained_events, subject, pattern, within, 0.02 if is_answered else 0.5
            )
        answer.retained, answer.unsearched, answer.next = extent(retained_events.bounds), extent(left), cursor_of(left)
        if found and not within:
            namesakes = await event_search.on_other_topics(retained_events, found, pattern, left)
    if found:
        answer.event = await events.explain(gateway.database, gateway.versions, found, trigger, most)
        for other in (
            namesakes if not answer.event.outcomes else ()
        ):  # one that some trigger listens to is likelier meant
            if (explained := await events.explain(gateway.database, gateway.versions, other, trigger, most)).outcomes:
                answer.event = explained
                break
        topics = (each.retained.event.topic or "" for each in (found, *namesakes))
        answer.other_topics = [topic for topic in topics if topic != answer.event.event.topic]
    return answer


_WHY = {
    "subject": "An event's id, a run's id or a trigger's name.",
    "kind": "`event`, `run` or `trigger`; any of them unless given.",
    "trigger": "Only this trigger's verdict on the event.",
    "limit": "How many verdicts at most: 20 unless given, and up to 1,000.",
    "cursor": "The last reply's `next`, or a listed event's `cursor`.",
}

ROUTES = [
    Route("GET", "/v1/why", why, Why, query=_WHY | TOPIC),
]
