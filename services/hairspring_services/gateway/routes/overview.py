"""How things stand: history, services and upcoming firings."""

from datetime import datetime

from aiohttp import web

from hairspring_core import clock
from hairspring_core.messages.api import Page
from hairspring_core.messages.overview import PERIODS, Overview, ServiceView, Upcoming, UpcomingHour
from hairspring_core.values.times import parse_instant, parse_zone
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views import overview as views
from hairspring_services.gateway.views.upcoming import WEEK
from hairspring_services.gateway.web import Refusal, parameter, sentence, text_of


async def overview(gateway: Gateway, request: web.Request) -> Overview:
    """Rates, failures, backlog, lag and use of the shared limits: now, and over a period."""
    return await views.overview(gateway.database, gateway.bus, parameter(request, "period", tuple(PERIODS)) or "1h")


async def services(gateway: Gateway, request: web.Request) -> Page[ServiceView]:
    """Every service, with its replicas."""
    return Page(await views.services(gateway.database), None)


async def upcoming(gateway: Gateway, request: web.Request) -> Upcoming:
    """The next ten firings of schedules, and how many there are in each hour of the coming week."""
    try:
        offset = datetime.fromtimestamp(clock.now(), parse_zone(parameter(request, "timezone") or "UTC")).utcoffset()
    except ValueError as error:
        raise Refusal(400, sentence(error)) from None
    return await gateway.upcoming.week(-int(offset.total_seconds()) % 3600 if offset else 0)


async def upcoming_hour(gateway: Gateway, request: web.Request) -> UpcomingHour:
    """The schedules that fire in the hour from this instant."""
    try:
        start, now = parse_instant(text_of(request.match_info["hour"], "The hour")), clock.now()
    except ValueError as error:
        raise Refusal(400, sentence(error)) from None
    if start % 900 or not now < start <= now + WEEK * 3600:
        raise Refusal(400, "The hour must begin on a quarter of an hour, within the coming week.")
    return await gateway.upcoming.hour(int(start), now)


ROUTES = [
    Route("GET", "/v1/overview", overview, Overview, query={"period": f"{', '.join(PERIODS)}; 1h unless given."}),
    Route("GET", "/v1/services", services, Page[ServiceView]),
    Route("GET", "/v1/upcoming", upcoming, Upcoming, query={"timezone": "Whose whole hours; UTC's unless given."}),
    Route("GET", "/v1/upcoming/{hour}", upcoming_hour, UpcomingHour),
]
