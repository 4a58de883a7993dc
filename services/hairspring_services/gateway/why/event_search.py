"""Finding an event by its id: in the inbox, and then in the streams, newest first."""

import re
import time
from typing import NamedTuple

from hairspring_core.bus import decoding
from hairspring_core.bus.history import Retained
from hairspring_core.bus.reader import Message
from hairspring_core.bus.scanning import NewestFirst
from hairspring_core.store.database import Database
from hairspring_core.store.events.inbox import newest_unsent
from hairspring_core.values import topics
from hairspring_services.gateway.retained_events import Bounds, RetainedEvents
from hairspring_services.gateway.time_slices import TimeSlice

_FIRST_WINDOW = 16  # a search that is given an event's own cursor ends at once
_NAMESAKE_SECONDS, _MOST_TOPICS = 0.1, 10
_GENERATED_ID = re.compile(r"([0-9]{1,18})-([0-9]{19})")  # the id of an event that came with none
_UNESCAPED = re.compile(r"[\w.~:@/-]+", re.ASCII)


class Found(NamedTuple):
    retained: Retained
    message: Message | None  # None while it is only in the inbox


async def in_inbox(database: Database, event_id: str, pattern: str | None) -> Found | None:
    """Among the rows that the stream has no copy of yet."""
    row = await newest_unsent(database, event_id)
    if row is None or (pattern and not topics.matches(pattern, row.topic)):
        return None
    return Found(Retained(decoding.from_inbox(row), len(row.body), row.id, row.revision, row.trigger_id), None)


async def in_streams(
    retained_events: RetainedEvents, event_id: str, pattern: str | None, within: Bounds | None, seconds: float
) -> tuple[Found | None, Bounds]:
    """Also returns what is left to search."""
    if within is None and (position := _GENERATED_ID.fullmatch(event_id)):
        there = dict.fromkeys(retained_events.bounds, (int(position[1]), int(position[1])))
        if found := (await in_streams(retained_events, event_id, pattern, there, seconds))[0]:
            return found, {}
    walk, time_slice = NewestFirst(retained_events.stretches(within, pattern), _FIRST_WINDOW, seconds), TimeSlice()
    text, is_plain = event_id.encode(), bool(_UNESCAPED.fullmatch(event_id))
    deadline = time.monotonic() + 2 * seconds
    while message := await walk.take():
        # Decoding costs many times what reading does, so it is spared where the id cannot be in the message.
        headers = message.headers or b""
        if (
            text in headers
            or (b"%" in headers and not is_plain)
            or b"specversion" in message.body
            or event_id.endswith(f"-{message.time}")
        ) and ((read := retained_events.read(message, pattern)) and read.event.id == event_id):
            return Found(read, message), walk.unread
        if time_slice.is_over:
            await time_slice.yield_if_over()
            if time.monotonic() > deadline:
                break
    return None, walk.unread


async def on_other_topics(
    retained_events: RetainedEvents, found: Found, pattern: str | None, left: Bounds
) -> list[Found]:
    """The newest event with the same id on each, as far back as a short search gets. An id is unique only on its topic."""
    event, deadline = found.retained.event, time.monotonic() + _NAMESAKE_SECONDS
    by_topic = {event.topic: found}
    while left and not event.unique and len(by_topic) < _MOST_TOPICS and (seconds := deadline - time.monotonic()) > 0:
        other, left = await in_streams(retained_events, event.id, pattern, left, seconds)
        if other:
            by_topic.setdefault(other.retained.event.topic, other)
    return list(by_topic.values())[1:]
