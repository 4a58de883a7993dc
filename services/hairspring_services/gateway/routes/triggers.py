"""Triggers, one at a time or in bulk."""

from typing import Any, get_args

from aiohttp import web

from hairspring.definitions import document
from hairspring.definitions.triggers import SOURCES, Trigger
from hairspring.messages.api import Applied, Drop, Names, Page, TriggerState, TriggerView
from hairspring_services.gateway.access.roles import ACT, DEFINE
from hairspring_services.gateway.applying import trigger_queries
from hairspring_services.gateway.applying.changes import API_OWNER, Request
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.views import triggers as views
from hairspring_services.gateway.web import (
    PAGING,
    Handler,
    Refusal,
    Route,
    id_cursor,
    name_of,
    page_size,
    parameter,
    read_json,
    text_of,
)

# What each action makes of (enabled, paused), and its description.
_ACTIONS = {
    "enable": (True, False, "Has a disabled or paused trigger fire again."),
    "disable": (False, None, "Has the trigger ignore its source. Runs that exist go on."),
    "pause": (None, True, "Keeps the trigger's firings waiting, in order. Started runs go on."),
    "resume": (None, False, "Lets a paused trigger's waiting runs start."),
}


async def require(gateway: Gateway, names: list[str]) -> None:
    if absent := await trigger_queries.absent(gateway.database, names):
        raise Refusal(404, f"There is no trigger {', '.join(map(repr, absent[:10]))}.")


def filter_of(request: web.Request) -> views.Filter:
    return views.Filter(
        search=parameter(request, "search"),
        state=parameter(request, "state", get_args(TriggerState)),
        source=parameter(request, "source", SOURCES),
    )


async def list_triggers(gateway: Gateway, request: web.Request) -> Page[TriggerView]:
    """Triggers, by name."""
    wanted = filter_of(request)
    return await views.page(gateway.database, gateway.eras, wanted, parameter(request, "cursor"), page_size(request))


async def show(gateway: Gateway, request: web.Request) -> TriggerView:
    """One trigger."""
    found = await views.page(gateway.database, gateway.eras, views.Filter(names=[name_of(request)]), None, 1)
    if not found.items:
        raise Refusal(404, f"There is no trigger {name_of(request)!r}.")
    return found.items[0]


async def put(gateway: Gateway, request: web.Request) -> TriggerView:
    """Creates or replaces one trigger. A new one belongs to the owner `api`."""
    checked = document.check_entries({"triggers": {name_of(request): await read_json(request, dict[str, Any])}})
    await gateway.applier.apply(Request(checked, API_OWNER, keep_owner=True))
    return await show(gateway, request)


async def _names(gateway: Gateway, request: web.Request) -> list[str]:
    if "name" in request.match_info:
        names = [name_of(request)]
    else:
        names = [text_of(name, "A name") for name in (await read_json(request, Names)).names]
    await require(gateway, names)
    return names


async def delete(gateway: Gateway, request: web.Request) -> Applied:
    """Deletes triggers. Their pending runs are stopped, and started ones finish."""
    keys = [("triggers", name) for name in await _names(gateway, request)]
    return await gateway.applier.apply(Request(document.check_entries({}), API_OWNER, delete=keys))


def _action(name: str) -> Handler:
    enabled, paused, description = _ACTIONS[name]

    async def act(gateway: Gateway, request: web.Request) -> TriggerView | Names:
        names = await _names(gateway, request)
        await gateway.applier.set_state(names, enabled, paused)
        return await show(gateway, request) if "name" in request.match_info else Names(names)

    act.__doc__ = description
    return act


async def drops(gateway: Gateway, request: web.Request) -> Page[Drop]:
    """Events that matched the trigger and made no run, newest first."""
    [name] = await _names(gateway, request)
    return await views.drops(gateway.database, name, id_cursor(request), page_size(request))


FILTERS = {"search": "Text in the name, workflow, pool, queue, description or labels.", "state": "", "source": ""}

ROUTES = [
    Route("GET", "/v1/triggers", list_triggers, Page[TriggerView], query=FILTERS | PAGING),
    Route("GET", "/v1/triggers/{name}", show, TriggerView),
    Route("PUT", "/v1/triggers/{name}", put, TriggerView, Trigger, who=DEFINE),
    Route("DELETE", "/v1/triggers/{name}", delete, Applied, who=DEFINE),
    Route("GET", "/v1/triggers/{name}/drops", drops, Page[Drop], query=PAGING),
    Route("POST", "/v1/triggers/delete", delete, Applied, Names, who=DEFINE),
    *(Route("POST", f"/v1/triggers/{{name}}/{name}", _action(name), TriggerView, who=ACT) for name in _ACTIONS),
    *(Route("POST", f"/v1/triggers/{name}", _action(name), Names, Names, who=ACT) for name in _ACTIONS),
]
