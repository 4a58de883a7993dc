"""Makes events of a source's items."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

from hairspring_core.definitions.polls import Poll
from hairspring_core.gates.rule import as_key
from hairspring_core.store.polls.polls import Item, Unusable
from hairspring_core.templates import compile_template
from hairspring_core.values import data
from hairspring_core.values.times import format_instant
from hairspring_services.constraint_listener.polls.cursors import CursorType, CursorValue


@dataclass(slots=True)
class ParsedItems:
    items: list[Item] = field(default_factory=list)
    unusable: list[Unusable] = field(default_factory=list)


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=16).digest()


class ItemParser:
    """For one fetch. It leaves out what lies below the floor, whether or not the source does."""

    def __init__(self, poll: Poll, cursor_type: CursorType | None, floor: CursorValue | None, began_at: float) -> None:
        self._id = compile_template(poll.id).value
        self._cursor = compile_template(poll.cursor.value).value if poll.cursor else None
        self._cursor_type, self._floor = cursor_type, floor.position if floor else b""
        self._suffix = f"#{format_instant(began_at)}" if poll.repeat else ""
        self._unusable, self._first_fault = 0, ""
        self.newest: CursorValue | None = None

    @property
    def error_summary(self) -> str | None:
        if not self._unusable:
            return None
        return f"{self._unusable:,} of the last poll's items could not be used, and are among the drops: {self._first_fault}"

    def parse(self, contents: list[Any]) -> ParsedItems:
        parsed = ParsedItems()
        for content in contents:
            try:
                if item := self._item(content):
                    parsed.items.append(item)
            except ValueError as error:
                body = data.encode(content)
                shown = data.excerpt(body[:2400].decode(errors="replace"), 600)
                parsed.unusable.append(Unusable(_digest(body), f"{data.excerpt(str(error), 380)}; the item: {shown}"))
                self._unusable += 1
                self._first_fault = self._first_fault or str(error)
        return parsed

    def _item(self, content: Any) -> Item | None:
        scope = {"event": {"data": content}}
        cursor = None
        if self._cursor and self._cursor_type:
            try:
                cursor = self._cursor_type.read(self._cursor(scope))
            except ValueError as error:
                raise ValueError(f"cursor.from {error}") from None
            if cursor.position < self._floor:
                return None
        try:
            name = as_key(self._id(scope))
        except ValueError as error:
            raise ValueError(f"id {error}") from None
        body = data.encode_bounded(content, "the event")
        identity = f"{name}{self._suffix}\0".encode()
        if cursor is None:
            return Item(_digest(identity), b"", None, name + self._suffix, body)
        if self.newest is None or cursor.position > self.newest.position:
            self.newest = cursor
        event_id = f"{name}@{cursor.value}{self._suffix}"
        return Item(
            _digest(identity + cursor.position), cursor.position, data.encode(cursor.value).decode(), event_id, body
        )
