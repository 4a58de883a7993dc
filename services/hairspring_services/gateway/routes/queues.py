"""Work queues: adding items, and looking at them."""

import asyncio
from datetime import tzinfo
from typing import Any

import msgspec
from aiohttp import web

from hairspring_core.definitions.item_schema import ItemSchema
from hairspring_core.messages.api import Page
from hairspring_core.messages.queues import (
    ITEM_STATES,
    AddedItem,
    AddedItems,
    ItemView,
    NewItem,
    Nothing,
    QueueView,
    RetriedItems,
)
from hairspring_core.queues.items import check_item
from hairspring_core.store.queues.items import ItemRow, StoredQueue, find_queue
from hairspring_core.values import data, limits
from hairspring_services.gateway.access.roles import ACT, FEED
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.route import Route
from hairspring_services.gateway.unreadable import cannot_read
from hairspring_services.gateway.views import queues as views
from hairspring_services.gateway.web import (
    PAGING,
    Refusal,
    idempotency_key,
    name_of,
    number,
    page_size,
    parameter,
    read_body,
    read_json,
)

_MOST_ITEMS = 10_000
_BODY_BYTES = 2 * limits.VALUE_BYTES
_INLINE_BYTES = 16 * 1024  # checking more than this against a schema would hold up other requests


def _absent(request: web.Request) -> Refusal:
    return Refusal(404, f"There is no queue {name_of(request)!r}; define it under queues.")


async def queue_of(gateway: Gateway, request: web.Request) -> StoredQueue:
    if queue := await find_queue(gateway.database, name_of(request)):
        return queue
    raise _absent(request)


async def list_queues(gateway: Gateway, request: web.Request) -> Page[QueueView]:
    """Queues, by name."""
    return await views.queues(gateway.database, None, parameter(request, "cursor"), page_size(request))


async def show(gateway: Gateway, request: web.Request) -> QueueView:
    """One queue, with its counts and its SLA forecast."""
    if found := (await views.queues(gateway.database, name_of(request), None, 1)).items:
        return found[0]
    raise _absent(request)


async def list_items(gateway: Gateway, request: web.Request) -> Page[ItemView]:
    """A queue's items, oldest first. Data or output of more than 32 KiB is left out."""
    queue, state = await queue_of(gateway, request), parameter(request, "state", ITEM_STATES)
    if reference := parameter(request, "reference"):
        item = await views.item(gateway.database, queue.id, None, queue.identity("reference", reference))
        return Page([item] if item and state in (None, item.state) else [], None)
    after = number(parameter(request, "cursor"), "cursor", 0)
    return await views.items(gateway.database, queue.id, state, after, page_size(request))


async def show_item(gateway: Gateway, request: web.Request) -> ItemView:
    """One item, whole."""
    queue, item_id = await queue_of(gateway, request), number(request.match_info["id"], "An item's id", 0)
    if item := await views.item(gateway.database, queue.id, item_id, None):
        return item
    raise Refusal(404, f"The queue has no item {item_id}.")


async def retry_item(gateway: Gateway, request: web.Request) -> ItemView:
    """Makes a failed item new again, with the queue's retries afresh."""
    item = await show_item(gateway, request)
    if not await gateway.items.retry(await queue_of(gateway, request), int(item.id)):
        raise Refusal(409, f"The item {item.id} has not failed, so it cannot be retried.")
    return await show_item(gateway, request)


async def retry_all(gateway: Gateway, request: web.Request) -> RetriedItems:
    """Makes all of the queue's failed items new again."""
    await read_json(request, Nothing)
    return RetriedItems(await gateway.items.retry(await queue_of(gateway, request), None))


async def add(gateway: Gateway, request: web.Request) -> AddedItem | AddedItems:
    """Adds an item, or a list: all or none, answered as {"items": […]}. Honours Idempotency-Key."""
    queue, body = await queue_of(gateway, request), await read_body(request, _BODY_BYTES)
    key = idempotency_key(request)
    try:
        given = data.parse(body)
    except ValueError as error:
        raise Refusal(400, f"The body is not usable JSON: {error}.") from None
    if type(given) is list and len(given) > _MOST_ITEMS:
        raise Refusal(413, f"The list holds {len(given):,} items; the limit is {_MOST_ITEMS:,}.")
    try:
        schema = queue.schema
    except msgspec.ValidationError as error:
        raise cannot_read(("queues", name_of(request)), error) from None
    arguments = (queue, schema, given, key, await gateway.items.zone())
    rows = await asyncio.to_thread(_rows, *arguments) if len(body) > _INLINE_BYTES else _rows(*arguments)
    added = await gateway.items.add(rows)
    return AddedItems(added) if type(given) is list else added[0]


def _rows(queue: StoredQueue, schema: ItemSchema, given: Any, key: str, zone: tzinfo) -> list[ItemRow]:
    rows = []
    for place, entry in enumerate(given if type(given) is list else [given], 1):
        try:
            item = check_item(msgspec.convert(entry, NewItem), schema, zone)
        except ValueError as error:
            which = f"Item {place} of {len(given)}" if type(given) is list else "The item"
            hint = '; an item is {"data": …}' if isinstance(error, msgspec.ValidationError) else ""
            raise Refusal(400, f"{which} is refused: {error}{hint}. Nothing was added.") from None
        rows.append(queue.row(item, request=f"{place} {key}" if key else None))
    return rows


ROUTES = [
    Route("GET", "/v1/queues", list_queues, Page[QueueView], query=PAGING),
    Route("GET", "/v1/queues/{name}", show, QueueView),
    Route("GET", "/v1/queues/{name}/items", list_items, Page[ItemView], query={"state": "", "reference": ""} | PAGING),
    Route("GET", "/v1/queues/{name}/items/{id}", show_item, ItemView),
    Route(
        "POST", "/v1/queues/{name}/items", add, AddedItem | AddedItems, NewItem | list[NewItem], status=201, who=FEED
    ),
    Route("POST", "/v1/queues/{name}/items/{id}/retry", retry_item, ItemView, who=ACT),
    Route("POST", "/v1/queues/{name}/retry", retry_all, RetriedItems, who=ACT),
]
