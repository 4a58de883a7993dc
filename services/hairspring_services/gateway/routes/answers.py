"""Retained events, why, and plan."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import get_args

from aiohttp import web

from hairspring_core.bus.link import BusError
from hairspring_core.definitions.document import Definitions
from hairspring_core.definitions.triggers import is_instant
from hairspring_core.messages.answers import Kind, Why
from hairspring_core.messages.events import EventPage
from hairspring_core.messages.plans import Plan
from hairspring_core.values import limits, topics
from hairspring_core.values.times import parse_duration, parse_instant
from hairspring_services.gateway.access.roles import READ
from hairspring_services.gateway.answers import finding, of_event, of_run, of_trigger, planning
from hairspring_services.gateway.answers.archive import Archive, bounds_of, cursor_of, extent
from hairspring_services.gateway.answers.subprocess_pool import Servers
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.definitions import Upload, definitions_in, upload_in
from hairspring_services.gateway.web import PAGING, Refusal, number, page_size, parameter, sentence, text_of

_LONGEST_SUBJECT = 2048


@contextmanager
def _reading_streams() -> Iterator[None]:
    try:
        yield
    except BusError as error:
        raise Refusal(503, f"Retained events are in NATS, and cannot be read now: {error}.") from None


def _pattern(request: web.Request) -> str | None:
    if pattern := parameter(request, "topic"):
        try:
            topics.check_pattern(pattern)
        except ValueError as error:
            raise Refusal(400, sentence(error)) from None
    return pattern


async def list_events(gateway: Gateway, request: web.Request) -> EventPage:
    """Retained events, newest first."""
    pattern, size = _pattern(request), page_size(request)
    within, after = (bounds_of(parameter(request, name), name) for name in ("cursor", "after"))
    with _reading_streams():
        archive = await Archive.open(gateway.database, gateway.bus)
        return await archive.page(pattern, archive.since(after) if after and not within else within, size)


async def why(gateway: Gateway, request: web.Request) -> Why:
    """Why a trigger, run or event did what it did. If the subject names none of them, all three are null."""
    subject = text_of(request.query.get("subject", ""), "subject", _LONGEST_SUBJECT)
    if not subject:
        raise Refusal(400, "subject takes an event's id, a run's id or a trigger's name.")
    kind, pattern, trigger = (
        parameter(request, "kind", get_args(Kind)),
        _pattern(request),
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
        answer.trigger = await of_trigger.explain(gateway, subject)
    if kind in (None, "run") and subject.isascii() and subject.isdigit() and len(subject) < 19:
        answer.run = await of_run.explain(gateway.database, int(subject))
    if kind not in (None, "event"):
        return answer
    is_answered = bool(answer.trigger or answer.run)  # so only the newest events are looked at, for a namesake
    found = None if within else await finding.in_inbox(gateway.database, subject, pattern)
    with _reading_streams(), suppress(*((BusError,) if found or is_answered else ())):
        archive = await Archive.open(gateway.database, gateway.bus)
        left = archive.bounds
        if found is None:
            found, left = await finding.in_streams(archive, subject, pattern, within, 0.02 if is_answered else 0.5)
        answer.retained, answer.unsearched, answer.next = extent(archive.bounds), extent(left), cursor_of(left)
    if found:
        answer.event = await of_event.explain(gateway.database, gateway.versions, found, trigger, most)
    return answer


async def plan(gateway: Gateway, request: web.Request) -> web.Response:
    """What these definitions, as JSON or YAML, would have fired beside the applied ones. It changes nothing."""
    since, most = _start(parameter(request, "since") or "24h"), page_size(request)
    with gateway.plans.place():
        return await gateway.plans.answer(request, partial(_plan, await upload_in(request), since, most))


async def _plan(upload: Upload, since: float, most: int, servers: Servers) -> Plan:
    deadline = time.monotonic() + planning.SECONDS
    async with definitions_in(upload) as wanted:
        wanted.keep_owner = True  # whose an entry is has no bearing on what it fires
        with _reading_streams():
            return await planning.make(servers, wanted, since, most, deadline)


def _start(since: str) -> float:
    try:
        start = parse_instant(since) if is_instant(since) else time.time() - parse_duration(since)
    except ValueError as error:
        raise Refusal(400, f"since: {error}.") from None
    if start > time.time():
        raise Refusal(400, "since is in the future, where there are no events yet.")
    return max(0.0, start)


_TOPIC = {"topic": "Only events on this topic, which may hold wildcards."}
_AFTER = {"after": "An earlier page's `latest`: only what has come since."}
_WHY = {
    "subject": "An event's id, a run's id or a trigger's name.",
    "kind": "`event`, `run` or `trigger`; any of them unless given.",
    "trigger": "Only this trigger's verdict on the event.",
    "limit": "How many verdicts at most: 20 unless given, and up to 1,000.",
    "cursor": "The last reply's `next`, or a listed event's `cursor`.",
}
_PLAN = {
    "since": "A duration back, or an instant; 24h unless given.",
    "prune": "`true` plans the removal of the owner's entries that are not in the body.",
    "owner": "Whose entries `prune` is about; `default` unless given.",
    "limit": "How many triggers to list at most: 100 unless given, and up to 1,000.",
}

ROUTES = [
    Route("POST", "/v1/plan", plan, Plan, Definitions, _PLAN, who=READ),
    Route("GET", "/v1/why", why, Why, query=_WHY | _TOPIC),
    Route("GET", "/v1/events", list_events, EventPage, query=_TOPIC | _AFTER | PAGING),
]
