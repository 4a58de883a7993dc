"""The record of which nominal times have made a run: evenly spaced streaks, so that it stays small for ever."""

from collections.abc import Iterable
from typing import NamedTuple


class Streak(NamedTuple):
    """In milliseconds. A streak of one has no gap yet."""

    first: int
    last: int
    gap: int

    def holds(self, instant: int) -> bool:
        return self.first <= instant <= self.last and (instant - self.first) % (self.gap or 1) == 0


def milliseconds(instant: float) -> int:
    return round(instant * 1000)


def extend(streak: Streak | None, instants: Iterable[float]) -> list[Streak]:
    """The streaks after these later firings. The last is the one that is still open."""
    streaks = [streak] if streak else []
    for instant in map(milliseconds, instants):
        if streaks and streaks[-1].gap in (0, instant - streaks[-1].last):
            streaks[-1] = Streak(streaks[-1].first, instant, instant - streaks[-1].last)
        else:
            streaks.append(Streak(instant, instant, 0))
    return streaks


def not_yet_run(instants: list[float], streaks: Iterable[Streak]) -> list[float]:
    """`instants` is in order."""
    waiting, covering, found = sorted(streaks, reverse=True), list[Streak](), []
    for instant in instants:
        at = milliseconds(instant)
        while waiting and waiting[-1].first <= at:
            covering.append(waiting.pop())
        covering = [streak for streak in covering if streak.last >= at]
        if not any(streak.holds(at) for streak in covering):
            found.append(instant)
    return found
