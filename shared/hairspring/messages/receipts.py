"""The answer of the routes that take one event or a batch."""

from msgspec import Struct


class Receipt(Struct, omit_defaults=True):
    """The events are on disk. One event has `id`; a batch has `ids`, in its order."""

    id: str | None = None
    ids: list[str] | None = None
