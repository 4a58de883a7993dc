"""One fetch of a poll: it stages what is new, and works out where the next one reads from.

That floor may pass an item only once the item cannot be missed any more. A value that the source has given is held
back until then, as the poll's `settling`:

- from a query, until every transaction that was open at the time has ended, since it may commit a lower value;
- from several pages, until a later fetch has read the same stretch, since a change between pages shifts the rest.
"""

import asyncio
from contextlib import aclosing
from typing import Any

import msgspec

from hairspring_core.definitions.polls import Poll
from hairspring_core.store.database import Database
from hairspring_core.store.polls import polls
from hairspring_core.templates import in_zone
from hairspring_core.values import data
from hairspring_services.constraint_listener.polls.cursors import CursorType, CursorValue
from hairspring_services.constraint_listener.polls.items import ItemParser
from hairspring_services.constraint_listener.polls.plans import Plan
from hairspring_services.constraint_listener.polls.sources import SourceError, Sources

_MOST_ROUNDS = 10_000

type Settling = tuple[Any, int]  # a value, and the first transaction that had not begun when it was read


class Fetch:
    def __init__(self, database: Database, sources: Sources, claim: polls.Claim, plan: Plan) -> None:
        self._database, self._sources, self._claim, self._plan = database, sources, claim, plan
        self._offered = self._new = 0
        self._is_paged = False

    async def run(self) -> int:
        """Returns how many items are new. Raises SourceError."""
        claim, poll, cursor_type = self._claim, self._plan.poll, self._plan.cursor_type
        await polls.clean(self._database, claim)
        floor, notice = await self._floor(cursor_type) if cursor_type else (None, None)
        parser, settling = ItemParser(poll, cursor_type, floor, claim.now, self._plan.zone), None
        if cursor_type and floor:
            oldest_open = (await self._sources.transactions(poll)).oldest_open if poll.sql and not poll.repeat else 0
            await self._read_from(floor, parser)
            floor, settling = await self._next_floor(cursor_type, floor, parser, oldest_open)
        else:
            await self._read(poll, {}, parser)
        await polls.complete_fetch(
            self._database,
            claim,
            staged=self._new > 0,
            floor=_stored(floor.value) if floor else None,
            settling=_stored(settling) if settling else None,
            remember_from=None if poll.repeat else floor.position if floor else b"",
            error=parser.error_summary or notice,
        )
        return self._new

    async def _read(self, poll: Poll, scope: dict[str, Any], parser: ItemParser) -> int:
        """Returns how many items the source gave."""
        count = 0
        async with aclosing(self._sources.read(poll, in_zone(scope, self._plan.zone), self._note_pages)) as chunks:
            async for chunk in chunks:
                count, parsed = count + len(chunk), parser.parse(chunk)
                if parsed.unusable:
                    await polls.drop(self._database, self._claim, parsed.unusable)
                if parsed.items:
                    self._new += await polls.stage(self._database, self._claim, self._offered, parsed.items)
                    self._offered += len(parsed.items)
                await asyncio.sleep(0)
        return count

    def _note_pages(self) -> None:
        self._is_paged = True

    async def _read_from(self, start: CursorValue, parser: ItemParser) -> None:
        drain, first = self._plan.drain, self._plan.cursor_type and self._plan.cursor_type.first()
        for _ in range(_MOST_ROUNDS):
            before = parser.newest
            poll = self._plan.poll if start == first else self._plan.inclusive_poll
            count = await self._read(poll, {"cursor": start.value}, parser)
            if self._is_paged or not drain.is_full(count) or parser.newest is None:
                return
            if parser.newest is before and count != drain.stated:
                return
            # From the value before the last, so that a source which is asked with > repeats those that tie with the last.
            later = [each for each in (parser.next_newest, parser.newest) if each and each.position > start.position]
            if later:
                start = later[0]
            elif count == drain.stated and count > 1:
                raise SourceError(
                    f"{count:,} items or more share the value {data.excerpt(data.as_text(start.value), 60)}, and the "
                    "request's limit hides those after them; raise the limit, or give `next`"
                )
            else:
                return

    async def _next_floor(
        self, cursor_type: CursorType, old: CursorValue, parser: ItemParser, oldest_open: int
    ) -> tuple[CursorValue, Settling | None]:
        claim, poll = self._claim, self._plan.poll
        wanted = cursor_type.floor(old, parser.newest, claim.now)
        if poll.repeat or wanted.position == old.position or not (poll.sql or self._is_paged):
            return wanted, None
        not_begun = (await self._sources.transactions(poll)).not_begun if poll.sql else 0
        if poll.sql and oldest_open >= not_begun:
            return wanted, None
        if claim.settling is None:
            return old, (wanted.value, not_begun)
        value, awaited = data.decode(claim.settling)
        if oldest_open < awaited:
            return old, (value, awaited)
        moved = cursor_type.floor(old, parser.oldest_moved, claim.now) if parser.oldest_moved else wanted
        settled = min(cursor_type.read(value), wanted, moved, key=lambda each: each.position)
        return max(settled, old, key=lambda each: each.position), (wanted.value, not_begun)

    async def _floor(self, cursor_type: CursorType) -> tuple[CursorValue, str | None]:
        """Where this fetch reads from, and anything to say about `since`."""
        claim, spec = self._claim, self._plan.poll.cursor
        assert spec
        since = _stored(spec.since)
        if claim.since is None or claim.floor is None or (claim.since != since and claim.cursor is None):
            first = cursor_type.first()
            await polls.begin_cursor(self._database, claim, since, _stored(first.value))
            return first, None
        notice = None
        if claim.since != since:
            notice = f"cursor.since is locked at {claim.since}; put it back, or make a new trigger to start afresh"
            if msgspec.structs.replace(spec, since=data.decode(claim.since)).kind != cursor_type.kind:
                raise SourceError(notice)
        floor = cursor_type.read(data.decode(claim.floor))
        if claim.floor != since and cursor_type.is_after(floor, claim.now):  # release 1 let an item put it there
            floor = cursor_type.behind(floor, claim.now) or floor
        return floor, notice


def _stored(value: Any) -> str:
    return data.encode(value).decode()
