"""Reading runs."""

from aiohttp import web

from hairspring_core.messages.api import Page, RunView
from hairspring_core.runs.states import STATES
from hairspring_services.gateway import schedulers
from hairspring_services.gateway.access.roles import READ, SCHEDULERS
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.triggers import require
from hairspring_services.gateway.views import runs as views
from hairspring_services.gateway.web import CALLER, PAGING, Refusal, id_cursor, page_size, parameter


async def list_runs(gateway: Gateway, request: web.Request) -> Page[RunView]:
    """Runs, newest first."""
    trigger, state = parameter(request, "trigger"), parameter(request, "state", STATES)
    if (caller := request[CALLER]).owner:
        if trigger is None:
            raise Refusal(403, "A scheduler lists the runs of one of its triggers: add ?trigger=NAME.")
        await require(gateway, request, [trigger])
    page = await views.page(gateway.database, trigger, state, id_cursor(request), page_size(request))
    if caller.owner:
        own = await schedulers.own_runs(gateway.database, caller, page.items)
        return Page(own, page.next if len(own) == len(page.items) else None)
    return page


async def show(gateway: Gateway, request: web.Request) -> RunView:
    """One run, with its event, inputs and steps."""
    if run := await views.one(gateway.database, run_id_of(request)):
        if not (caller := request[CALLER]).owner:
            return run
        if own := await schedulers.own_runs(gateway.database, caller, [run]):
            return own[0]
    raise Refusal(404, "There is no such run.")


def run_id_of(request: web.Request) -> int:
    text = request.match_info["id"]
    if text.isascii() and text.isdigit() and len(text) < 19:
        return int(text)
    raise Refusal(404, "There is no such run.")


ROUTES = [
    Route(
        "GET", "/v1/runs", list_runs, Page[RunView], query={"trigger": "", "state": ""} | PAGING, who=READ | SCHEDULERS
    ),
    Route("GET", "/v1/runs/{id}", show, RunView, who=READ | SCHEDULERS),
]
