"""Triggers, one at a time or in bulk."""

from collections.abc import Mapping
from functools import partial
from typing import Any, get_args

from aiohttp import web

from hairspring_core.definitions import document
from hairspring_core.definitions.fields import check_name
from hairspring_core.definitions.triggers import SOURCES, Trigger
from hairspring_core.messages.api import Applied, Drop, Names, Page, Rename, TriggerState, TriggerView
from hairspring_core.store.definitions.applying import Stored, absent_triggers
from hairspring_core.store.definitions.triggers import TriggerFilter
from hairspring_core.values import limits
from hairspring_services.gateway import schedulers
from hairspring_services.gateway.access.audit import note, note_changes
from hairspring_services.gateway.access.roles import ACT, DEFINE, READ, SCHEDULERS, Caller
from hairspring_services.gateway.applying.changes import API_OWNER, Request
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Handler, Route
from hairspring_services.gateway.views import triggers as views
from hairspring_services.gateway.web import (
    CALLER,
    PAGING,
    Refusal,
    id_cursor,
    name_of,
    page_size,
    parameter,
    read_json,
    text_of,
)

# What each action makes of (enabled, paused), and its description.
_ACTIONS = {
    "enable": (True, None, "Has a disabled trigger listen to its source again. A paused one stays paused."),
    "disable": (False, None, "Has the trigger ignore its source. Runs that exist go on."),
    "pause": (None, True, "Keeps the trigger's firings waiting, in order. Started runs go on."),
    "resume": (None, False, "Lets a paused trigger's waiting runs start."),
}


async def require(gateway: Gateway, request: web.Request, names: list[str]) -> None:
    """To a scheduler, other people's triggers do not exist."""
    note(request, *(f"triggers/{name}" for name in names))
    database, caller = gateway.database, request[CALLER]
    if absent := await (
        schedulers.foreign(database, caller, names) if caller.owner else absent_triggers(database, names)
    ):
        raise Refusal(404, f"There is no trigger {', '.join(map(repr, absent[:10]))}.")


def filter_of(request: web.Request) -> TriggerFilter:
    return TriggerFilter(
        search=parameter(request, "search"),
        state=parameter(request, "state", get_args(TriggerState)),
        source=parameter(request, "source", SOURCES),
        workflow=parameter(request, "workflow"),
    )


def _signal_prefix(gateway: Gateway, caller: Caller) -> str | None:
    """A GUID is a credential, so only those who may act are told how to send a signal."""
    return gateway.bus.subjects.signals if caller.role in ACT else None


async def _page(
    gateway: Gateway, request: web.Request, wanted: TriggerFilter, after: str | None, size: int
) -> Page[TriggerView]:
    caller = request[CALLER]
    wanted.owner, wanted.workflows = caller.owner, caller.workflows
    return await views.page(
        gateway.database, gateway.eras, wanted, after, size, _signal_prefix(gateway, request[CALLER])
    )


async def _apply(gateway: Gateway, request: web.Request, change: Request, names: list[str]) -> Applied:
    if (caller := request[CALLER]).owner:
        change.owner, change.guard = caller.owner, partial(schedulers.check_stored, caller, names)
    return note_changes(request, await gateway.applier.apply(change))


async def list_triggers(gateway: Gateway, request: web.Request) -> Page[TriggerView]:
    """Triggers, by name."""
    wanted = filter_of(request)
    return await _page(gateway, request, wanted, parameter(request, "cursor"), page_size(request))


async def show(gateway: Gateway, request: web.Request) -> TriggerView:
    """One trigger."""
    found = await _page(gateway, request, TriggerFilter(names=[name_of(request)]), None, 1)
    if not found.items:
        raise Refusal(404, f"There is no trigger {name_of(request)!r}.")
    return found.items[0]


async def put(gateway: Gateway, request: web.Request) -> TriggerView:
    """Creates or replaces one trigger. A new one belongs to the owner `api`, or to the scheduler that made it."""
    name, caller = name_of(request), request[CALLER]
    entry = await read_json(request, dict[str, Any], schedulers.BODY_BYTES if caller.owner else limits.VALUE_BYTES)
    if caller.owner:
        schedulers.check_trigger(caller, entry)
    checked = document.check_entries({"triggers": {name: entry}})
    await _apply(gateway, request, Request(checked, API_OWNER, keep_owner=True), [name])
    return await show(gateway, request)


async def _names(gateway: Gateway, request: web.Request) -> list[str]:
    if "name" in request.match_info:
        names = [name_of(request)]
    else:
        names = [text_of(name, "A name") for name in (await read_json(request, Names)).names]
    await require(gateway, request, names)
    return names


async def delete(gateway: Gateway, request: web.Request) -> Applied:
    """Deletes triggers. Their pending runs are stopped, and started ones finish."""
    names = await _names(gateway, request)
    keys = [("triggers", name) for name in names]
    return await _apply(gateway, request, Request(document.check_entries({}), API_OWNER, delete=keys), names)


async def rename(gateway: Gateway, request: web.Request) -> Applied:
    """Gives a trigger a new name. It keeps all that it holds, and the entries that name it are rewritten."""
    [old], new = await _names(gateway, request), (await read_json(request, Rename)).to
    try:
        check_name(new)
    except ValueError as error:
        raise Refusal(400, f"to: {error}.") from None

    def guard(stored: Mapping[document.Key, Stored]) -> None:
        if ("triggers", old) not in stored:
            raise Refusal(404, f"There is no trigger {old!r}.")
        if ("triggers", new) in stored:
            raise Refusal(409, f"There is a trigger {new!r} already.")

    change = Request(document.check_entries({}), API_OWNER, renames={old: new}, guard=guard)
    return note_changes(request, await gateway.applier.apply(change))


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


FILTERS = {
    "search": "Text in the name, workflow, pool, queue, description or labels.",
    "state": "",
    "source": "",
    "workflow": "",
}

ROUTES = [
    Route("GET", "/v1/triggers", list_triggers, Page[TriggerView], query=FILTERS | PAGING, who=READ | SCHEDULERS),
    Route("GET", "/v1/triggers/{name}", show, TriggerView, who=READ | SCHEDULERS),
    Route("PUT", "/v1/triggers/{name}", put, TriggerView, Trigger, who=DEFINE | SCHEDULERS),
    Route("DELETE", "/v1/triggers/{name}", delete, Applied, who=DEFINE | SCHEDULERS),
    Route("GET", "/v1/triggers/{name}/drops", drops, Page[Drop], query=PAGING),
    Route("POST", "/v1/triggers/{name}/rename", rename, Applied, Rename, who=DEFINE),
    Route("POST", "/v1/triggers/delete", delete, Applied, Names, who=DEFINE | SCHEDULERS),
    *(
        Route("POST", f"/v1/triggers/{{name}}/{name}", _action(name), TriggerView, who=ACT | SCHEDULERS)
        for name in _ACTIONS
    ),
    *(Route("POST", f"/v1/triggers/{name}", _action(name), Names, Names, who=ACT | SCHEDULERS) for name in _ACTIONS),
]
