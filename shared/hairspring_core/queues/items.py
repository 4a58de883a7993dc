"""An item on its way into a queue, and the lease on one that has been taken."""

import re
from datetime import tzinfo
from typing import NamedTuple

from hairspring_core.definitions.item_schema import ItemSchema
from hairspring_core.definitions.queues import priority_rank
from hairspring_core.gates.rule import as_key
from hairspring_core.messages.queues import NewItem
from hairspring_core.values import data
from hairspring_core.values.times import parse_instant


class CheckedItem(NamedTuple):
    reference: str | None
    priority: int
    defer_until: float | None
    data: bytes


def check_item(item: NewItem, schema: ItemSchema, zone: tzinfo) -> CheckedItem:
    """Raises ValueError, naming the field."""
    field = "reference"
    try:
        reference = None if item.reference is None else as_key(item.reference)
        field = "priority"
        priority = priority_rank(item.priority or "normal")
        field = "defer_until"
        defer_until = parse_instant(item.defer_until, zone) if item.defer_until else None
    except ValueError as error:
        raise ValueError(f"{field} {error}") from None
    encoded = data.encode_bounded(item.data, "data")
    schema.check(item.data)
    return CheckedItem(reference, priority, defer_until, encoded)


class Lease(NamedTuple):
    """One attempt at an item."""

    id: int
    fence: int

    def __str__(self) -> str:
        return f"{self.id}.{self.fence}"

    @classmethod
    def parse(cls, text: str) -> Lease:
        if not (found := re.fullmatch(r"([1-9][0-9]{0,17})\.([1-9][0-9]{0,8})", text)):
            raise ValueError(f"{data.excerpt(text, 60)!r} names no attempt; send the `id` that the claim gave")
        return cls(int(found[1]), int(found[2]))
