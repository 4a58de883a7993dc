"""What edited definitions would have fired."""

import time
from functools import partial

from aiohttp import web

from hairspring_core import clock
from hairspring_core.definitions.document import Definitions
from hairspring_core.definitions.triggers import is_instant
from hairspring_core.messages.plans import Plan
from hairspring_core.values.times import parse_duration, parse_instant
from hairspring_services.gateway.access.roles import READ
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.plan import planner
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.definitions import Upload, definitions_in, upload_in
from hairspring_services.gateway.routes.retained_events import reading_streams
from hairspring_services.gateway.subprocess_pool import Connections
from hairspring_services.gateway.web import Refusal, page_size, parameter


async def plan(gateway: Gateway, request: web.Request) -> web.Response:
    """What these definitions, as JSON or YAML, would have fired beside the applied ones. It changes nothing."""
    since, most = _start(parameter(request, "since") or "24h"), page_size(request)
    with gateway.plans.reserve():
        return await gateway.plans.answer(request, partial(_plan, await upload_in(request), since, most))


async def _plan(upload: Upload, since: float, most: int, connections: Connections) -> Plan:
    deadline = time.monotonic() + planner.SECONDS
    async with definitions_in(upload) as wanted:
        wanted.keep_owner = True  # whose an entry is has no bearing on what it fires
        with reading_streams():
            return await planner.make(connections, wanted, since, most, deadline)


def _start(since: str) -> float:
    try:
        start = parse_instant(since) if is_instant(since) else clock.now() - parse_duration(since)
    except ValueError as error:
        raise Refusal(400, f"since: {error}.") from None
    if start > clock.now():
        raise Refusal(400, "since is in the future, where there are no events yet.")
    return max(0.0, start)


_PLAN = {
    "since": "A duration back, or an instant; 24h unless given.",
    "prune": "`true` plans the removal of the owner's entries that are not in the body.",
    "owner": "Whose entries `prune` is about; `default` unless given.",
    "limit": "How many triggers to list at most: 100 unless given, and up to 1,000.",
}

ROUTES = [
    Route("POST", "/v1/plan", plan, Plan, Definitions, _PLAN, who=READ),
]
