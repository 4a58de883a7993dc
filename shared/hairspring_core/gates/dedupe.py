"""The gates that stop an identity from firing a trigger twice."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple


class SeenId(NamedTuple):
    run_id: int  # 0 if it made none
    expires_at: float


def fingerprint(trigger: str, kind: str, *parts: str) -> bytes:
    """A fixed-size identity. Only the last part may hold NUL, so no two identities share their text."""
    return blake2b("\0".join((trigger, kind, *parts)).encode(), digest_size=16).digest()


@dataclass(slots=True)
class SeenIds:
    """What is known of the identities in one batch: `stored` as it was read, and `added` since."""

    stored: dict[bytes, SeenId]
    added: dict[bytes, SeenId]

    def recall(self, identity: bytes, now: float) -> SeenId | None:
        seen = self.added.get(identity) or self.stored.get(identity)
        return seen if seen and seen.expires_at > now else None

    def remember(self, identity: bytes, run_id: int, until: float) -> None:
        self.added[identity] = SeenId(run_id, until)


def key_hash(key: str | None) -> int:
    """What admission knows a key by. Triggers that share a group share their keys, so it names no trigger."""
    return int.from_bytes(blake2b((key or "").encode(), digest_size=8).digest(), signed=True)
