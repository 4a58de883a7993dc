"""Firing by hand. The evaluator makes the run, and this waits for it."""

from uuid import uuid7

from aiohttp import web

from hairspring_core.gates.rule import as_key
from hairspring_core.messages.api import Fire, Fired, FiredMany, FireMany, FireOne
from hairspring_core.messages.internal import FireReply, FireRequest
from hairspring_core.runs.journal import output_in
from hairspring_core.values import data, limits
from hairspring_services.gateway.access.audit import note
from hairspring_services.gateway.access.roles import ACT, SCHEDULERS
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.evaluator_requests import ask_evaluator
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.triggers import require
from hairspring_services.gateway.views import runs as views
from hairspring_services.gateway.web import CALLER, Refusal, idempotency_key, name_of, read_json, text_of


async def fire(gateway: Gateway, request: web.Request) -> Fired:
    """Fires a trigger by hand, and answers once the run exists. It honours Idempotency-Key."""
    wanted = await read_json(request, FireOne)
    await require(gateway, request, [name_of(request)])
    run_id = await _fire(gateway, request, name_of(request), wanted, _request_id(request), bool(wanted.wait))
    if wanted.wait is None:
        return Fired(run_id)
    if ended := await gateway.endings.wait(int(run_id), wanted.wait):
        fired = Fired(
            run_id, ended.stage, ended.reason, output_in(ended.journal) if ended.stage == "succeeded" else None
        )
    elif run := await views.one(gateway.database, int(run_id)):
        fired = Fired(run_id, run.state, run.reason, run.output)
    else:
        raise Refusal(404, f"The run {run_id} has since been removed.")
    return Fired(run_id, fired.state) if request[CALLER].owner else fired  # a scheduler sees its runs in outline


async def fire_many(gateway: Gateway, request: web.Request) -> FiredMany:
    """Fires several triggers by hand, in turn. It honours Idempotency-Key."""
    wanted = await read_json(request, FireMany)
    if len(wanted.names) > limits.PAGE:
        raise Refusal(400, f"One request fires at most {limits.PAGE:,} triggers.")
    await require(gateway, request, [text_of(name, "A name") for name in wanted.names])
    request_id = _request_id(request)
    return FiredMany({name: await _fire(gateway, request, name, wanted, request_id) for name in wanted.names})


def _request_id(request: web.Request) -> str:
    return idempotency_key(request) or str(uuid7())


async def _fire(
    gateway: Gateway, request: web.Request, name: str, wanted: Fire, request_id: str, awaited: bool = False
) -> str:
    try:
        key = None if wanted.key is None else as_key(wanted.key)
    except ValueError as error:
        raise Refusal(400, f"key {error}.") from None
    # Ids are remembered by the trigger's name, which may have been someone else's before it was a scheduler's.
    identity = f"{owner} {request_id}" if (owner := request[CALLER].owner) else request_id
    body = data.encode(FireRequest(name, identity, wanted.inputs, key, wanted.data, wanted.mode, awaited))
    if len(body) > (limit := limits.VALUE_BYTES):
        raise Refusal(413, f"The inputs and data together are larger than the limit of {limits.in_words(limit)}.")
    reply = await ask_evaluator(gateway.bus, "fire", body, FireReply, f"Ask again with Idempotency-Key: {request_id}")
    if reply.refusal:
        raise Refusal(reply.status, reply.refusal)
    note(request, f"runs/{reply.run_id}", detail=wanted.mode)
    return str(reply.run_id)


ROUTES = [
    Route("POST", "/v1/triggers/{name}/fire", fire, Fired, FireOne, who=ACT | SCHEDULERS),
    Route("POST", "/v1/triggers/fire", fire_many, FiredMany, FireMany, who=ACT | SCHEDULERS),
]
