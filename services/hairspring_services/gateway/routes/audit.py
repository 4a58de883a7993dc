"""Reading the audit log."""

from aiohttp import web

from hairspring_core.messages.access import AuditEntry
from hairspring_core.messages.api import Page
from hairspring_services.gateway.access.roles import ADMINISTER
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.web import PAGING, id_cursor, page_size, parameter

_FILTERS = {"actor": "A token's name.", "action": "Such as triggers.fire.", "target": "Such as triggers/nightly."}


async def list_entries(gateway: Gateway, request: web.Request) -> Page[AuditEntry]:
    """Who changed or fired what, newest first."""
    actor, action, target = (parameter(request, name) for name in _FILTERS)
    return await gateway.audit.page(actor, action, target, id_cursor(request), page_size(request))


ROUTES = [Route("GET", "/v1/audit", list_entries, Page[AuditEntry], query=_FILTERS | PAGING, who=ADMINISTER)]
