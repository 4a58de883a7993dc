"""An event, as the gates and templates see it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from hairspring.values.times import format_instant

_CREDENTIAL_WORDS = ("auth", "cookie", "token", "secret", "signature", "password", "credential", "hmac", "jwt")
_CREDENTIAL_ENDINGS = ("api-key", "apikey", "api_key", "access-key", "subscription-key", "functions-key")


def safe_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Lower-case names, and no credentials."""
    return {name.lower(): value for name, value in headers if not is_credential(name)}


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
