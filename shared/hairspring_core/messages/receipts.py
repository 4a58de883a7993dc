"""A batch of plain events, and the answer of the routes that take one event or a batch."""

from msgspec import Raw, Struct


class BatchedEvent(Struct, forbid_unknown_fields=True):
    """With no `id` it gets a random one."""

    data: Raw
    id: str | None = None


class Receipt(Struct, omit_defaults=True):
    """The events are on disk. One event has `id`; a batch has `ids`, in its order."""

    id: str | None = None
    ids: list[str] | None = None
