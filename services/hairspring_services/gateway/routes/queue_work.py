"""Work queues, for workers: claim, heartbeat and completion."""

import asyncio

from aiohttp import web
from msgspec import Raw, Struct

from hairspring_core.messages.queues import (
    ClaimedItem,
    ClaimedItems,
    ItemClaim,
    ItemHeartbeat,
    ItemOutcome,
    ItemOutcomes,
    RefusedLeases,
)
from hairspring_core.queues.items import Lease
from hairspring_core.store.queues.items import ItemResult
from hairspring_core.values import data, limits
from hairspring_services.gateway.access.roles import WORK
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.routes.queues import queue_of
from hairspring_services.gateway.web import CALLER, Refusal, convert_json, number, read_body, sentence, text_of
from hairspring_services.gateway.work_queues import Withheld
from hairspring_services.gateway.worker_bodies import parse_worker_body


async def _read[T: Struct](request: web.Request, kind: type[T]) -> T:
    return parse_worker_body(await read_body(request), kind, convert_json)


async def claim(gateway: Gateway, request: web.Request) -> ClaimedItems:
    """Leases the next items to a worker, by priority and then by age."""
    if request[CALLER].pools:
        raise Refusal(403, "This token is limited to pools, and a queue belongs to none.")
    queue, asked = await queue_of(gateway, request), await _read(request, ItemClaim)
    worker = text_of(asked.worker, "worker", 4 * limits.NAME_LENGTH)
    run_id = number(asked.run_id, "run_id", 0) or None
    try:
        rows = await gateway.items.claim(
            queue, asked.max, asked.wait, worker, run_id, lambda: request.transport is None
        )
    except Withheld as withheld:
        await asyncio.sleep(min(asked.wait, 1))  # so that a worker that only asks again does not spin
        return ClaimedItems([], queue.lease.total_seconds(), withheld.cause)
    claimed = [
        ClaimedItem(str(Lease(item_id, fence)), str(item_id), attempt, reference, Raw(content))
        for item_id, fence, attempt, reference, content in rows
    ]
    return ClaimedItems(claimed, queue.lease.total_seconds())


async def heartbeat(gateway: Gateway, request: web.Request) -> RefusedLeases:
    """Renews leases."""
    queue, beat = await queue_of(gateway, request), await _read(request, ItemHeartbeat)
    return RefusedLeases(list(map(str, await gateway.items.renew(queue, list(map(_lease, beat.ids))))))


async def complete(gateway: Gateway, request: web.Request) -> RefusedLeases:
    """Records results. One whose lease has run out is refused."""
    queue, outcomes = await queue_of(gateway, request), await _read(request, ItemOutcomes)
    return RefusedLeases(list(map(str, await gateway.items.complete(queue, list(map(_result, outcomes.results))))))


def _lease(text: str) -> Lease:
    try:
        return Lease.parse(text)
    except ValueError as error:
        raise Refusal(400, sentence(error)) from None


def _result(outcome: ItemOutcome) -> ItemResult:
    lease, output = _lease(outcome.id), data.encode(outcome.output)
    if outcome.error is None:
        return ItemResult.of(lease, "succeeded", output=output)
    return ItemResult.of(lease, "failed" if outcome.retry else "rejected", outcome.error, output)


ROUTES = [
    Route("POST", "/v1/queues/{name}/claim", claim, ClaimedItems, ItemClaim, who=WORK),
    Route("POST", "/v1/queues/{name}/heartbeat", heartbeat, RefusedLeases, ItemHeartbeat, who=WORK),
    Route("POST", "/v1/queues/{name}/complete", complete, RefusedLeases, ItemOutcomes, who=WORK),
]
