"""The record of which nominal times have made a run: evenly spaced fired_ranges, so that it stays small for ever."""

from collections.abc import Iterable
from typing import NamedTuple


class FiredRange(NamedTuple):
    """In milliseconds. A fired_range of one has no gap yet."""

    first: int
    last: int
    gap: int

    def holds(self, instant: int) -> bool:
        return self.first <= instant <= self.last and (instant - self.first) % (self.gap or 1) == 0


def milliseconds(instant: float) -> int:
    return round(instant * 1000)


def extend(fired_range: FiredRange | None, instants: Iterable[float]) -> list[FiredRange]:
    """The fired_ranges after these later firings. The last is the one that is still open."""
    fired_ranges = [fired_range] if fired_range else []
    for instant in map(milliseconds, instants):
        if fired_ranges and fired_ranges[-1].gap in (0, instant - fired_ranges[-1].last):
            fired_ranges[-1] = FiredRange(fired_ranges[-1].first, instant, instant - fired_ranges[-1].last)
        else:
            fired_ranges.append(FiredRange(instant, instant, 0))
    return fired_ranges


def not_yet_run(instants: list[float], fired_ranges: Iterable[FiredRange]) -> list[float]:
    """`instants` is in order."""
    waiting, covering, found = sorted(fired_ranges, reverse=True), list[FiredRange](), []
    for instant in instants:
        at = milliseconds(instant)
        while waiting and waiting[-1].first <= at:
            covering.append(waiting.pop())
        covering = [fired_range for fired_range in covering if fired_range.last >= at]
        if not any(fired_range.holds(at) for fired_range in covering):
            found.append(instant)
    return found
