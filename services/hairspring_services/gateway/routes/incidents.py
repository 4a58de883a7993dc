"""What an operator must know of."""

from aiohttp import web

from hairspring_core.messages.api import Incident, Page
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views.overview import incidents
from hairspring_services.gateway.web import PAGING, id_cursor, page_size


async def list_incidents(gateway: Gateway, request: web.Request) -> Page[Incident]:
    """Incidents, newest first."""
    return await incidents(gateway.database, id_cursor(request), page_size(request))


ROUTES = [Route("GET", "/v1/incidents", list_incidents, Page[Incident], query=PAGING)]
