"""Makes events of a source's items."""

from dataclasses import dataclass, field
from datetime import tzinfo
from hashlib import blake2b
from typing import Any

from hairspring_core.definitions.polls import Poll
from hairspring_core.gates.rule import as_key
from hairspring_core.store.polls.polls import Item, Unusable
from hairspring_core.templates import Scope, compile_template, in_zone
from hairspring_core.values import data
from hairspring_core.values.times import format_instant
from hairspring_services.constraint_listener.polls.cursors import LOOKBACK_SECONDS, CursorType, CursorValue

_MOST_FOLLOWED = 200_000


@dataclass(slots=True)
class ParsedItems:
    items: list[Item] = field(default_factory=list)
    unusable: list[Unusable] = field(default_factory=list)


def _digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=16).digest()


class ItemParser:
    """For one fetch. It leaves out what lies below the floor, whether or not the source does."""

    def __init__(
        self, poll: Poll, cursor_type: CursorType | None, floor: CursorValue | None, began_at: float, zone: tzinfo
    ) -> None:
        self._id = compile_template(poll.id).value
        self._cursor = compile_template(poll.cursor.value).value if poll.cursor else None
        self._cursor_type, self._floor = cursor_type, floor.position if floor else b""
        self._suffix = f"#{format_instant(began_at)}" if poll.repeat else ""
        self._unusable, self._first_fault = 0, ""
        changes = poll.cursor.changes if poll.cursor and not poll.repeat else False
        self._compares, self._changes = (
            bool(changes),
            compile_template(changes).value if isinstance(changes, str) else None,
        )
        self._zone = zone
        self.newest: CursorValue | None = None
        self.next_newest: CursorValue | None = None  # the greatest value below that
        self.oldest_moved: CursorValue | None = (
            None  # where an item was first read that was read again with another value
        )
        self._read_at: dict[int, CursorValue] | None = {} if poll.http else None  # a query reads one snapshot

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
        parsed.items = list({item.identity: item for item in parsed.items}.values())
        return parsed

    def _item(self, content: Any) -> Item | None:
        scope = in_zone({"event": {"data": content}}, self._zone)
        cursor = None
        if self._cursor and self._cursor_type:
            try:
                cursor = self._cursor_type.read(self._cursor(scope))
            except ValueError as error:
                raise ValueError(f"cursor.from {error}") from None
            if cursor.until < self._floor:
                return None
        try:
            name = as_key(self._id(scope))
        except ValueError as error:
            raise ValueError(f"id {error}") from None
        body = data.encode_bounded(content, "the event")
        identity = f"{name}{self._suffix}\0".encode()
        if cursor is None:
            return Item(_digest(identity), b"", None, name + self._suffix, body)
        self._note(name, cursor)
        return Item(
            _digest(identity + cursor.position),
            cursor.until,
            data.encode(cursor.value).decode(),
            f"{name}@{cursor.value}{self._suffix}",
            body,
            self._content(scope, name, cursor),
            LOOKBACK_SECONDS + 25 * 3600 * cursor.is_day,
        )

    def _content(self, scope: Scope, name: str, cursor: CursorValue) -> bytes | None:
        """By which a second change under the same value is known. None where there can be none."""
        assert self._cursor_type
        if not self._compares or name == str(cursor.value) or (self._cursor_type.is_fine(cursor) and not self._changes):
            return None
        try:
            return _digest(data.canonical(self._changes(scope) if self._changes else scope["event"]["data"]))
        except ValueError as error:
            raise ValueError(f"cursor.changes {error}") from None

    def _note(self, name: str, cursor: CursorValue) -> None:
        if self.newest is None or cursor.position > self.newest.position:
            self.newest, self.next_newest = cursor, self.newest
        elif self.newest.position > cursor.position > (self.next_newest.position if self.next_newest else b""):
            self.next_newest = cursor
        if self._read_at is not None:
            first = self._read_at.get(hash(name), cursor)
            if first.position != cursor.position and (
                not self.oldest_moved or first.position < self.oldest_moved.position
            ):
                self.oldest_moved = first
            if len(self._read_at) < _MOST_FOLLOWED:
                self._read_at[hash(name)] = first
