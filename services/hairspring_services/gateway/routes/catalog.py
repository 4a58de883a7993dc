"""What an editor of triggers chooses from: workflows, other names, and the language itself."""

from functools import cache
from typing import Any

import msgspec
from aiohttp import web

from hairspring_core.definitions.document import Definitions
from hairspring_core.messages.api import Page
from hairspring_core.messages.drafts import Choices, FoundNames, WorkflowView
from hairspring_core.store.definitions.triggers import matching_names
from hairspring_core.values import limits
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.triggers import FILTERS, filter_of
from hairspring_services.gateway.views import catalog as views
from hairspring_services.gateway.web import PAGING, Refusal, name_of, number, page_size, parameter


async def list_workflows(gateway: Gateway, request: web.Request) -> Page[WorkflowView]:
    """Workflows by name, with their inputs and steps."""
    search, after = parameter(request, "search"), parameter(request, "cursor") or ""
    return await views.workflows(gateway.database, search, after, page_size(request))


async def show_workflow(gateway: Gateway, request: web.Request) -> WorkflowView:
    """One workflow's inputs and steps."""
    found = await views.workflow(gateway.database, name_of(request))
    if found is None:
        raise Refusal(404, f"There is no workflow {name_of(request)!r}.")
    return found


async def choices(gateway: Gateway, request: web.Request) -> Choices:
    """The names that a trigger can refer to, up to 10,000 of each kind, and the time zone of the settings."""
    return await views.choices(gateway.database)


async def trigger_names(gateway: Gateway, request: web.Request) -> FoundNames:
    """The names and the number of the triggers that match, as for a bulk action."""
    size = number(parameter(request, "limit"), "limit", 100, limits.TRIGGERS)
    return await matching_names(gateway.database, filter_of(request), size)


@cache
def _schema() -> dict[str, Any]:
    return msgspec.json.schema(Definitions)


async def schema(gateway: Gateway, request: web.Request) -> dict[str, Any]:
    """The JSON Schema of definitions."""
    return _schema()


_MOST = {"limit": f"How many names at most: 100 unless given, and up to {limits.TRIGGERS:,}."}

ROUTES = [
    Route("GET", "/v1/workflows", list_workflows, Page[WorkflowView], query={"search": "Text in the name."} | PAGING),
    Route("GET", "/v1/workflows/{name}", show_workflow, WorkflowView),
    Route("GET", "/v1/names", choices, Choices),
    Route("GET", "/v1/names/triggers", trigger_names, FoundNames, query=FILTERS | _MOST),
    Route("GET", "/v1/definitions/schema", schema, dict[str, Any]),
]
