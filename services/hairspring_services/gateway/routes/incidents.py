"""What an operator must know of."""

from aiohttp import web

from hairspring_core.messages.api import Incident, Page
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views.paging import instant, paged
from hairspring_services.gateway.web import PAGING, id_cursor, page_size


async def list_incidents(gateway: Gateway, request: web.Request) -> Page[Incident]:
    """Incidents, newest first."""
    size = page_size(request)
    query = """select i.*, (select name from hairspring.triggers where id = i.trigger_id) as trigger
               from hairspring.incidents i where id < $1 order by id desc limit $2"""
    rows = await gateway.database.fetch(query, id_cursor(request), size + 1)
    return paged(
        rows, size, "id", lambda row: Incident(row["kind"], row["trigger"], row["detail"], instant(row["raised_at"]))
    )


ROUTES = [Route("GET", "/v1/incidents", list_incidents, Page[Incident], query=PAGING)]
