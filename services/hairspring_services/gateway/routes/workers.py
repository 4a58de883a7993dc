"""The protocol that workers speak, and their presence."""

from aiohttp import web
from msgspec import Struct

from hairspring_core import clock
from hairspring_core.messages.api import Page
from hairspring_core.messages.tasks import (
    BATCH_BYTES,
    Checkpoints,
    Claim,
    Claimed,
    Completed,
    Completion,
    Heartbeat,
    Orders,
    WorkerView,
)
from hairspring_services.gateway.access.roles import WORK
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.views import workers as views
from hairspring_services.gateway.web import CALLER, PAGING, Refusal, name_of, page_size, parameter, read_body
from hairspring_services.gateway.worker_bodies import parse_worker_body


async def _read[T: Struct](request: web.Request, kind: type[T]) -> T:
    """Unlike read_json, this leaves outputs unread."""
    return parse_worker_body(await read_body(request, BATCH_BYTES), kind)


async def claim(gateway: Gateway, request: web.Request) -> Claimed:
    """Leases tasks to a worker, the most urgent and oldest first. Answers once there is one, or the wait is over."""
    asked, pools = await _read(request, Claim), request[CALLER].pools
    if pools is not None and asked.pool not in pools:
        raise Refusal(403, f"This token may work only in the pools {', '.join(pools)}.")
    return Claimed(await gateway.claims.claim(asked, lambda: request.transport is not None), clock.now())


async def heartbeat(gateway: Gateway, request: web.Request) -> Orders:
    """Renews a worker's leases, and says which of its tasks to stop or kill."""
    return await gateway.reports.heartbeat(await _read(request, Heartbeat))


async def checkpoint(gateway: Gateway, request: web.Request) -> Orders:
    """Records steps of workflows' functions. They are on disk, but for the tasks in `kill`. It is safe to repeat."""
    return await gateway.reports.checkpoint(await _read(request, Checkpoints))


async def complete(gateway: Gateway, request: web.Request) -> Completed:
    """Takes the results of tasks. It is safe to repeat: only an attempt's first result counts."""
    return Completed(await gateway.reports.complete(await _read(request, Completion)))


async def list_workers(gateway: Gateway, request: web.Request) -> Page[WorkerView]:
    """Workers that have been seen in the last day, by name."""
    after = parameter(request, "cursor") or ""
    return await views.page(gateway.database, None, parameter(request, "pool"), after, page_size(request))


async def show(gateway: Gateway, request: web.Request) -> WorkerView:
    """One worker."""
    found = await views.page(gateway.database, name_of(request), None, "", 1)
    if not found.items:
        raise Refusal(404, f"There is no worker {name_of(request)!r}.")
    return found.items[0]


async def leave(gateway: Gateway, request: web.Request) -> WorkerView:
    """Ends a worker's waiting claims, and shows it as gone until it is next heard from. Its tasks stay its own."""
    await gateway.claims.leave(name_of(request))
    return await show(gateway, request)


ROUTES = [
    Route("POST", "/v1/tasks/claim", claim, Claimed, Claim, who=WORK),
    Route("POST", "/v1/tasks/heartbeat", heartbeat, Orders, Heartbeat, who=WORK),
    Route("POST", "/v1/tasks/checkpoint", checkpoint, Orders, Checkpoints, who=WORK),
    Route("POST", "/v1/tasks/complete", complete, Completed, Completion, who=WORK),
    Route("GET", "/v1/workers", list_workers, Page[WorkerView], query={"pool": ""} | PAGING),
    Route("GET", "/v1/workers/{name}", show, WorkerView),
    Route("POST", "/v1/workers/{name}/leave", leave, WorkerView, who=WORK),
]
