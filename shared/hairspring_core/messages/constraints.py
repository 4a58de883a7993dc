"""The API's bodies for constraints."""

from typing import Literal

from msgspec import Struct


class ConstraintView(Struct):
    """One of a trigger's constraints, in the order of its definition. From `guid` on, the fields are a signal's."""

    kind: Literal["count", "external"]
    name: str | None
    description: str
    stop_checking: str | None
    guid: str | None = None  # its address and its credential; it and the next are null unless the token may act
    nats_prefix: str | None = None  # its subject is this, a dot and the GUID
    kept: int = 0  # how many have come and are not spent
    kept_until: str | None = None
    last_signal_at: str | None = None


class Signalled(Struct):
    """The signal is on disk."""

    trigger: str
    constraint: str
