"""Keys' open windows with their timers, in memory."""

import heapq
import math
from typing import Any

from msgspec import Raw

from hairspring_core.gates import windows
from hairspring_core.gates.matches import Match
from hairspring_core.gates.windows import Gate, Held, Window


class WindowSet:
    """A window that has closed stays, empty, so that the caller can forget it in its own store."""

    def __init__(self) -> None:
        self.windows: dict[bytes, Window] = {}
        self.changed: set[bytes] = set()
        self._timers: list[tuple[float, bytes]] = []  # a heap, in which a moved timer leaves its old entry behind
        self.next_due = math.inf

    def hold(self, identity: bytes, window: Window) -> None:
        self.windows[identity] = window
        if window.events:
            heapq.heappush(self._timers, (window.due_at, identity))
            self.next_due = self._timers[0][0]

    def add(
        self, match: Match[Any, Any, Any], encoded: bytes, depth: int, origin: str | None = None
    ) -> list[tuple[Window, list[Held]]]:
        """Returns the firings that the event brings about."""
        identity, gate, at = match.window, match.version.rule.gate, match.cause.at
        assert identity
        assert gate
        window, firings = self.windows.get(identity), []
        if window and window.events and window.kind != gate.kind:
            firings = [(window, events) for events in windows.expire(window, gate, None)]
        if window is None or not window.events:
            window = Window(gate.kind, match.version.trigger_id, match.key, at, at, [])
        window.depth = max(window.depth, depth)
        held = Held(at, match.cause.scope["event"]["topic"], len(encoded), 0, Raw(encoded), origin)
        firings += [(window, events) for events in gate.add(window, held)]
        self.changed.add(identity)
        self.hold(identity, window)
        return firings

    def close(self, identity: bytes) -> None:
        if window := self.windows.get(identity):
            window.events = []
            self.changed.add(identity)

    def pop_due(self, until: float) -> tuple[bytes, Window] | None:
        """The window that is due first. The caller closes it, or has it run out."""
        while self.next_due <= until:
            due_at, identity = heapq.heappop(self._timers)
            self.next_due = self._timers[0][0] if self._timers else math.inf
            window = self.windows[identity]
            if window.events and window.due_at == due_at:
                return identity, window
        return None

    def run_out(self, identity: bytes, gate: Gate | None, listening_since: float | None) -> list[list[Held]]:
        window = self.windows[identity]
        firings = windows.expire(window, gate, listening_since)
        self.changed.add(identity)
        self.hold(identity, window)
        return firings

    def forget_closed(self) -> None:
        """For a caller that has no store. It drops the moved timers too."""
        self.windows = {identity: window for identity, window in self.windows.items() if window.events}
        self._timers = sorted((window.due_at, identity) for identity, window in self.windows.items())
        self.next_due = self._timers[0][0] if self._timers else math.inf
        self.changed.clear()
