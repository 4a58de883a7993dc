"""debounce, batch, threshold, join and silence: the gates that hold a key's events for a while.

All time here is the events' own arrival time, so a backlog gives the firings that live traffic would have. The caller
fires what is due before it adds the next event, so a window that is due exactly then does not take that event.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import msgspec
from msgspec import Raw

from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.values import limits, topics
from hairspring_core.values.times import parse_duration

# A batch with no `wait` is looked at this often, in case its trigger has changed.
_RECHECK = 3600.0


class Held(msgspec.Struct, array_like=True, gc=False):
    """An event in a window: its JSON, or the id under which that is stored apart."""

    at: float
    topic: str
    size: int
    stored_as: int = 0
    event: Raw = Raw(b"null")
    origin: str | None = None


class Window(msgspec.Struct, array_like=True):
    kind: str
    trigger_id: int
    key: str | None
    opened_at: float
    due_at: float
    events: list[Held]
    size: int = 0
    depth: int = 0


@dataclass(frozen=True, slots=True)
class Gate(ABC):
    kind: ClassVar[str]

    @property
    @abstractmethod
    def holds_for(self) -> float:
        """The longest from an event's arrival to a firing that has it."""

    @abstractmethod
    def add(self, window: Window, event: Held) -> list[list[Held]]:
        """Changes the window, and returns the events of each firing. A window that is left empty is closed."""


def _take(window: Window) -> list[Held]:
    events, window.events, window.size = window.events, [], 0
    return events


@dataclass(frozen=True, slots=True)
class DebounceGate(Gate):
    kind = "debounce"
    quiet: float
    longest: float

    @property
    def holds_for(self) -> float:
        return self.quiet

    def add(self, window: Window, event: Held) -> list[list[Held]]:
        window.events, window.due_at = [event], min(event.at + self.quiet, window.opened_at + self.longest)
        return []


@dataclass(frozen=True, slots=True)
class SilenceGate(Gate):
    kind = "silence"
    length: float

    @property
    def holds_for(self) -> float:
        return self.length

    def add(self, window: Window, event: Held) -> list[list[Held]]:
        window.events, window.due_at = [event], event.at + self.length
        return []


@dataclass(frozen=True, slots=True)
class BatchGate(Gate):
    kind = "batch"
    size: int
    wait: float | None

    @property
    def holds_for(self) -> float:
        return float("inf") if self.wait is None else self.wait

    def add(self, window: Window, event: Held) -> list[list[Held]]:
        firings = []
        # A batch closes early rather than outgrow a run.
        if window.events and window.size + event.size > limits.VALUE_BYTES:
            firings.append(_take(window))
            window.opened_at = event.at
        window.events.append(event)
        window.size += event.size
        window.due_at = event.at + _RECHECK if self.wait is None else window.opened_at + self.wait
        return [*firings, _take(window)] if len(window.events) >= self.size else firings


@dataclass(frozen=True, slots=True)
class ThresholdGate(Gate):
    kind = "threshold"
    count: int
    within: float

    @property
    def holds_for(self) -> float:
        return self.within

    def add(self, window: Window, event: Held) -> list[list[Held]]:
        while window.events and window.events[0].at + self.within <= event.at:
            del window.events[0]
        window.events.append(event)
        window.due_at = event.at + self.within
        return [_newest_that_fit(_take(window))] if len(window.events) >= self.count else []


@dataclass(frozen=True, slots=True)
class JoinGate(Gate):
    kind = "join"
    patterns: tuple[str, ...]
    within: float
    fires_on_timeout: bool = False

    @property
    def holds_for(self) -> float:
        return self.within

    def add(self, window: Window, event: Held) -> list[list[Held]]:
        fresh = [*(held for held in window.events if held.at + self.within > event.at), event]
        latest = {pattern: held for held in fresh for pattern in self.patterns if topics.matches(pattern, held.topic)}
        if not (self.fires_on_timeout and window.events):  # its timeout counts from the first event
            window.due_at = event.at + self.within
        window.events = [held for held in fresh if any(held is kept for kept in latest.values())]
        return [_take(window)] if len(latest) == len(self.patterns) else []


def _newest_that_fit(events: list[Held]) -> list[Held]:
    size = sum(event.size for event in events)
    first = 0
    while size > limits.VALUE_BYTES and first < len(events) - 1:
        size -= events[first].size
        first += 1
    return events[first:]


def expire(window: Window, gate: Gate | None, listening_since: float | None) -> list[list[Held]]:
    """What `add` is to an event, for the window's time. `gate` is the trigger's as it stands, which may be another by now.

    `listening_since` is when the trigger was last enabled, or None if it is disabled: what it did not hear is no silence.
    """
    if window.kind == "batch" and isinstance(gate, BatchGate) and gate.wait is None:
        window.due_at += _RECHECK
        return []
    if window.kind == "silence" and isinstance(gate, SilenceGate) and listening_since is not None:
        if listening_since <= window.events[0].at or listening_since + gate.length <= window.due_at:
            return [_take(window)]
        window.due_at = listening_since + gate.length
        return []
    events = _take(window)
    if window.kind == "join" and isinstance(gate, JoinGate) and gate.fires_on_timeout:
        return [events]
    return [events] if window.kind in ("debounce", "batch") else []  # these were only being put off


def gate_of(trigger: Trigger) -> Gate | None:
    if debounce := trigger.debounce:
        return DebounceGate(
            parse_duration(debounce.quiet), parse_duration(debounce.max) if debounce.max else float("inf")
        )
    if batch := trigger.batch:
        return BatchGate(batch.size, parse_duration(batch.wait) if batch.wait else None)
    if threshold := trigger.threshold:
        return ThresholdGate(threshold.count, parse_duration(threshold.within))
    if trigger.join and trigger.event:
        return JoinGate(
            tuple(dict.fromkeys(listed(trigger.event.topic))),
            parse_duration(trigger.join.within),
            trigger.join.on_timeout == "fire",
        )
    return SilenceGate(parse_duration(trigger.silence)) if trigger.silence else None
