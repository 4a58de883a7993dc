"""The retained events of Hairspring's stream and of users', and cursors into them."""

import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable, Mapping
from typing import Annotated

import msgspec

from hairspring_core.bus import decoding, history
from hairspring_core.bus.bus import Bus
from hairspring_core.bus.history import Retained
from hairspring_core.bus.reader import Message
from hairspring_core.bus.scanning import NewestFirst, Stretch
from hairspring_core.bus.stream import OWN, JetStreamError, Stream
from hairspring_core.messages.events import EventPage, EventView
from hairspring_core.store.database import Database
from hairspring_core.store.events.reading import retained_streams
from hairspring_core.values import data, limits, topics
from hairspring_core.values.times import format_instant
from hairspring_services.gateway.time_slices import TimeSlice
from hairspring_services.gateway.views.paging import instant_at
from hairspring_services.gateway.web import Refusal

_LISTED_BYTES = 64 * 1024  # a webhook's delivery fits, so that conditions can be tried against it
_PAGE_BYTES = 4 * limits.MIB

type _Sequence = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
type Bounds = dict[str, tuple[_Sequence, _Sequence]]  # the first and last sequence to read of each stream


def cursor_of(bounds: Mapping[str, tuple[int, int]]) -> str | None:
    return urlsafe_b64encode(data.encode(bounds)).decode().rstrip("=") if bounds else None


def bounds_of(cursor: str | None, name: str) -> Bounds | None:
    try:
        return msgspec.json.decode(urlsafe_b64decode(cursor + "=="), type=Bounds) if cursor else None
    except ValueError:
        raise Refusal(400, f"{name} takes a value from an earlier reply.") from None


def extent(bounds: Bounds) -> int:
    return sum(max(0, last - first + 1) for first, last in bounds.values())


class RetainedEvents:
    """The streams as they stood when it was opened."""

    def __init__(self, prefix: str, seal_key: bytes, stretches: list[Stretch]) -> None:
        self._prefix, self._seal_key, self._stretches = prefix, seal_key, stretches

    @classmethod
    async def open(cls, database: Database, bus: Bus, also: Iterable[str] = ()) -> RetainedEvents:
        known = await retained_streams(database)
        stretches = []
        for key in sorted({OWN, *known.streams, *also}):
            stream = Stream(bus.link, bus.subjects, key)
            try:
                state = await stream.state()
            except JetStreamError:
                if key == OWN:
                    raise
                continue  # a user's stream that is gone has no history
            count = max(1, state.last.sequence - state.first + 1)
            stretches.append(Stretch(stream, state.first, state.last.sequence, state.size // count + 1))
        return cls(bus.subjects.events, known.installation_id, stretches)

    @property
    def bounds(self) -> Bounds:
        return {stretch.stream.key: (stretch.first, stretch.last) for stretch in self._stretches}

    def stretches(self, within: Bounds | None = None, pattern: str | None = None) -> list[Stretch]:
        return [
            Stretch(
                whole.stream,
                max(whole.first, bounds[0]),
                min(whole.last, bounds[1]),
                whole.message_size,
                f"{self._prefix}.{pattern}" if pattern and whole.stream.key == OWN else pattern,
            )
            for whole in self._stretches
            if (bounds := (self.bounds if within is None else within).get(whole.stream.key))
        ]

    def since(self, earlier: Bounds) -> Bounds:
        """What has come after `earlier`. A stream that now ends before it has been replaced."""
        seen = {key: earlier.get(key, (0, 0))[1] for key in self.bounds}
        return {key: (seen[key] + 1 if seen[key] <= last else 1, last) for key, (_, last) in self.bounds.items()}

    def topic_of(self, message: Message) -> str:
        return decoding.topic_of(message, self._prefix)

    def read(self, message: Message, pattern: str | None = None) -> Retained | None:
        topic = self.topic_of(message)
        return (
            None if pattern and not topics.matches(pattern, topic) else history.retained(message, topic, self._seal_key)
        )

    async def page(self, pattern: str | None, within: Bounds | None, size: int, seconds: float = 1.0) -> EventPage:
        walk = NewestFirst(self.stretches(within, pattern), size, seconds)
        items: list[EventView] = []
        weight, time_slice, deadline = 0, TimeSlice(), time.monotonic() + 2 * seconds
        while len(items) < size and weight < _PAGE_BYTES and (message := await walk.take()):
            if found := self.read(message, pattern):
                items.append(view_of(found, message, _LISTED_BYTES))
                weight += len(message.headers or b"") + (found.size if items[-1].has_data else 0)
            await time_slice.yield_if_over()
            if time.monotonic() > deadline:
                break
        return EventPage(items, cursor_of(walk.unread), cursor_of(self.bounds) or "")


def view_of(found: Retained, message: Message | None, largest: int) -> EventView:
    """One that is still in the inbox has no message."""
    event, has_data = found.event, found.is_whole and found.size <= largest
    return EventView(
        id=event.id,
        topic=event.topic or "",
        time=format_instant(event.time),
        arrived_at=instant_at(event.arrived_at),
        webhook=event.webhook,
        stream=(message.stream or None) if message else None,
        size=found.size,
        headers=event.headers,
        has_data=has_data,
        data=event.data if has_data else None,
        cursor=cursor_of({message.stream: (1, message.sequence)}) if message else None,
        query=event.query,
    )
