"""An event, as the gates and templates see it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from hairspring_core.values.times import format_instant

_CREDENTIAL_WORDS = ("auth", "cookie", "token", "secret", "signature", "password", "credential", "hmac", "jwt")
_CREDENTIAL_ENDINGS = ("api-key", "apikey", "api_key", "access-key", "subscription-key", "functions-key")


def safe_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Lower-case names, and no credentials."""
    return {name.lower(): value for name, value in headers if not is_credential(name)}


def safe_raw_headers(headers: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """The same, from the wire."""
    return {name: value.decode("utf-8", "replace") for raw, value in headers if (name := _kept_name(raw))}


@lru_cache(maxsize=256)
def _kept_name(raw: bytes) -> str | None:
    """Senders repeat the same few names, so each is judged once."""
    name = raw.decode("latin-1").lower()
    return None if is_credential(name) else name


@lru_cache(maxsize=256)
def is_credential(header: str) -> bool:
    name = header.lower()
    return name.endswith(_CREDENTIAL_ENDINGS) or any(word in name for word in _CREDENTIAL_WORDS)


@dataclass(slots=True)
class Event:
    id: str
    topic: str | None  # None for a firing that no event caused
    data: Any
    time: float  # when it happened, if the sender said; otherwise its arrival
    arrived_at: float
    headers: dict[str, str] = field(default_factory=dict)
    webhook: str | None = None  # the webhook that verified it
    depth: int = 0
    unique: bool = False  # the id comes from the event's place in the stream, so it cannot repeat
    identity: str = ""  # what a repeat of it has in common with it; the id, unless given
    origin: str | None = None  # its place in a stream or the inbox, which no other event has

    def __post_init__(self) -> None:
        self.identity = self.identity or self.id

    def view(self) -> dict[str, Any]:
        """`event` in templates, and in the stored run."""
        return {
            "id": self.id,
            "topic": self.topic,
            "time": format_instant(self.time),
            "headers": self.headers,
            "data": self.data,
        }

    def scope(self) -> dict[str, Any]:
        view = self.view()
        return {"event": view, "events": [view]}
