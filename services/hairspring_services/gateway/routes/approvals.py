"""Deciding a run's approvals."""

from aiohttp import web

from hairspring_core.messages.control import Decided, Decision
from hairspring_core.store.runs.approvals import approvals_of
from hairspring_services.gateway.access.roles import ACT
from hairspring_services.gateway.approvals.deciding import MOST_BYTES, decide
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.runs import run_id_of
from hairspring_services.gateway.web import CALLER, Refusal, read_json


async def _decide(gateway: Gateway, request: web.Request, approved: bool) -> Decided:
    run_id, decision = run_id_of(request), await read_json(request, Decision, MOST_BYTES)
    waiting = await approvals_of(gateway.database, run_id)
    found = [approval for approval in waiting if decision.step in (None, approval.step)]
    if len(steps := dict.fromkeys(approval.step for approval in found)) != 1:
        if not waiting:
            raise Refusal(409, f"Run {run_id} is not waiting for an approval.")
        names = steps or dict.fromkeys(approval.step for approval in waiting)
        raise Refusal(409, f"Say which step: the run waits for {', '.join(map(repr, list(names)[:20]))}.")
    return await decide(gateway, run_id, found[0], approved, request[CALLER].name, decision)


async def approve(gateway: Gateway, request: web.Request) -> Decided:
    """Approves what the run waits for. The first decision wins."""
    return await _decide(gateway, request, True)


async def reject(gateway: Gateway, request: web.Request) -> Decided:
    """Rejects what the run waits for, which fails that step. The first decision wins."""
    return await _decide(gateway, request, False)


ROUTES = [
    Route("POST", "/v1/runs/{id}/approve", approve, Decided, Decision, who=ACT),
    Route("POST", "/v1/runs/{id}/reject", reject, Decided, Decision, who=ACT),
]
