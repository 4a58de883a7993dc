"""Reading the audit log."""

from aiohttp import web
from msgspec.structs import astuple

from hairspring_core.messages.access import AuditEntry
from hairspring_core.messages.api import Page
from hairspring_core.store.access import audit
from hairspring_services.gateway.access.roles import ADMINISTER
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views.paging import instant, paged
from hairspring_services.gateway.web import PAGING, id_cursor, page_size, parameter

_FILTERS = {"actor": "A token's name.", "action": "Such as triggers.fire.", "target": "Such as triggers/nightly."}


async def list_entries(gateway: Gateway, request: web.Request) -> Page[AuditEntry]:
    """Who changed or fired what, newest first."""
    actor, action, target = (parameter(request, name) for name in _FILTERS)
    size, before = page_size(request), id_cursor(request)
    rows = await audit.page(gateway.database, actor=actor, action=action, target=target, before=before, most=size + 1)
    return paged(rows, size, "id", _view)


def _view(row: audit.Entry) -> AuditEntry:
    return AuditEntry(str(row.id), instant(row.at), *astuple(row)[2:])


ROUTES = [Route("GET", "/v1/audit", list_entries, Page[AuditEntry], query=_FILTERS | PAGING, who=ADMINISTER)]
