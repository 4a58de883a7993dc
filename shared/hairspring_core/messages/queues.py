"""The bodies of the API for work queues."""

from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from hairspring_core.definitions.queues import Priority
from hairspring_core.values import limits

ItemState = Literal["new", "deferred", "in_progress", "succeeded", "failed"]
ITEM_STATES: tuple[ItemState, ...] = get_args(ItemState)
Withholding = Literal["stop", "calendar"]


class NewItem(Struct, forbid_unknown_fields=True, omit_defaults=True):
    data: Any
    reference: str | int | None = None
    priority: str | None = None
    defer_until: str | None = None


class AddedItem(Struct):
    """The item is on disk. With `duplicate`, the queue had its reference already, and `id` is that item's."""

    id: str
    duplicate: bool


class AddedItems(Struct):
    items: list[AddedItem]


class Forecast(Struct):
    """What the present pace means for the items that are new or in progress. `at_risk` includes the `overdue`."""

    per_minute: float
    clears_at: str | None
    at_risk: int
    overdue: int


class QueueView(Struct):
    """`forecast` is null for a queue with no `sla`."""

    name: str
    items: dict[ItemState, int]
    forecast: Forecast | None
    definition: Any


class ItemView(Struct):
    """`taken_by` is the worker or step that took it last."""

    id: str
    state: ItemState
    reference: str | None
    priority: Priority
    attempts: int
    data: Any
    output: Any
    error: str | None
    run_id: str | None
    taken_by: str | None
    defer_until: str | None
    created_at: str
    finished_at: str | None


class ItemClaim(Struct):
    """Asks for up to `max` items, waiting up to `wait` seconds for the first. They return when `run_id` ends."""

    worker: str = "unnamed"
    max: Annotated[int, Meta(ge=1, le=limits.PAGE)] = 1
    wait: Annotated[float, Meta(ge=0, le=60)] = 20
    run_id: str | None = None


class ClaimedItem(Struct):
    """`id` names this attempt, in heartbeats and in its result."""

    id: str
    item_id: str
    attempt: int
    reference: str | None
    data: Any


class ClaimedItems(Struct):
    """`withheld` says why the run that the claim names gets no item."""

    items: list[ClaimedItem]
    lease_seconds: float
    withheld: Withholding | None = None


class Nothing(Struct, forbid_unknown_fields=True):
    """An empty body. A filter that was guessed at must not be ignored."""


class RetriedItems(Struct):
    count: int


class ItemHeartbeat(Struct):
    ids: Annotated[list[str], Meta(max_length=limits.PAGE)]
    worker: str | None = None  # so that a worker can send what it sends for tasks


class ItemOutcome(Struct):
    """With `error` the attempt failed. `retry: false` then fails the item, whatever the queue's `retries`."""

    id: str
    output: Any = None
    error: str | None = None
    retry: bool = True


class ItemOutcomes(Struct):
    results: Annotated[list[ItemOutcome], Meta(max_length=limits.PAGE)]
    worker: str | None = None


class RefusedLeases(Struct):
    """The attempts whose leases no longer hold. Their items may be with another worker."""

    refused: list[str]
