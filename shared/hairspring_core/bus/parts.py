"""A request that is larger than NATS allows, sent as several messages with one reply subject."""

import re
from collections.abc import Iterator

from hairspring_core.values import limits

_HEADER = "Hairspring-Part"
_PART = re.compile(rf"{_HEADER}: (\d+) of (\d+)".encode())
_MOST_UNFINISHED = 8


def split(body: bytes, size: int) -> Iterator[tuple[bytes, dict[str, str]]]:
    for start in range(0, len(body), size):
        yield body[start : start + size], {_HEADER: f"{start} of {len(body)}"}


class Joiner:
    """A request that loses a part goes unanswered, and its sender asks again."""

    def __init__(self) -> None:
        self._unfinished: dict[bytes, bytearray] = {}

    def whole(self, reply: bytes, body: bytes, headers: bytes | None) -> bytes | None:
        if not (headers and (part := _PART.search(headers))):
            return body
        so_far = self._unfinished.pop(reply, bytearray())
        if len(so_far) != int(part[1]) or int(part[2]) > 2 * limits.VALUE_BYTES:
            return None
        so_far += body
        if len(so_far) >= int(part[2]):
            return bytes(so_far)
        self._unfinished[reply] = so_far
        if len(self._unfinished) > _MOST_UNFINISHED:
            del self._unfinished[next(iter(self._unfinished))]
        return None
