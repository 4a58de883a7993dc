"""Firings in bulk, and the bounds put on them.

Every form of schedule is a `Source` of series, about one a day, so that counting costs nothing per firing. Series
come in order and are never empty. One may begin at the instant where the last ended, because wall times inside a
daylight-saving gap share an instant; they stay apart until `distinct`, since off_days may yet move them out of it.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Protocol

from hairspring_core.schedules.days import DAY, END, HOUR, MINUTE, SECOND

Walls = range | tuple[int, ...]
# A day, a base and ascending wall times: there is a firing at the base plus each of them.
type Series = tuple[int, int, Walls]

# A search gives up once this many days in a row that might have fired have not.
BARREN_DAYS = 3000


class Source(Protocol):
    # No day has more firings than this.
    most_per_day: int

    def between(self, after: int, through: int) -> Iterator[Series]: ...


def compact(times: Sequence[int]) -> Walls:
    """Evenly spaced times as a range, which takes no memory and is sliced and hashed for nothing."""
    if len(times) > 2:
        even = range(times[0], times[-1] + 1, times[1] - times[0])
        if len(even) == len(times) and list(even) == list(times):
            return even
    return tuple(times)


@lru_cache(maxsize=4096)
def combined(hours: tuple[int, ...], minutes: tuple[int, ...], seconds: tuple[int, ...]) -> Walls:
    return compact([h * HOUR + m * MINUTE + s * SECOND for h in hours for m in minutes for s in seconds])


def clipped(walls: Walls, after: int, through: int) -> Walls:
    if not walls or (after < walls[0] and walls[-1] <= through):
        return walls
    return walls[bisect_right(walls, after) : bisect_right(walls, through)]


def distinct(found: Iterable[Series]) -> Iterator[Series]:
    latest = None
    for day, base, walls in found:
        if base + walls[0] == latest:
            walls = walls[1:]
        if walls:
            latest = base + walls[-1]
            yield day, base, walls


class Bounded:
    def __init__(self, source: Source, after: int, through: int) -> None:
        self._source, self._after, self._through = source, after, through
        self.most_per_day = source.most_per_day

    def between(self, after: int, through: int) -> Iterator[Series]:
        after, through = max(after, self._after), min(through, self._through)
        return self._source.between(after, through) if after < through else iter(())


class Limited:
    """Ends a source with its `count`th firing after `since`.

    The tally goes only as far as it has been asked about, and is kept, so no day is counted twice.
    """

    def __init__(self, source: Source, since: int, count: int) -> None:
        self._source = source
        self.most_per_day = source.most_per_day
        self._tallied, self._left = since, count
        self._end = END
        # Up to here it is known whether a firing is within the count: at first, while even the fullest days fall short.
        self._settled = since + max(0, count // source.most_per_day - 3) * DAY

    def between(self, after: int, through: int) -> Iterator[Series]:
        self._settle(after)
        if after >= self._end:
            return
        for day, base, walls in self._source.between(after, min(through, self._end)):
            self._settle(base + walls[-1])
            if not (walls := clipped(walls, after - base, self._end - base)):
                return
            yield day, base, walls

    def _settle(self, instant: int) -> None:
        if instant <= self._settled:
            return
        through, left = min(instant + 7 * DAY, END), self._left
        for _, base, walls in distinct(self._source.between(self._tallied, through)):
            if len(walls) >= left:
                self._end, self._settled = base + walls[left - 1], END
                return
            left -= len(walls)
        self._tallied, self._settled, self._left = through, through, left


class Spliced:
    """A source with another in its place for a while."""

    def __init__(self, source: Source, inset: Source, after: int, through: int) -> None:
        self._parts = (Bounded(source, -END, after), Bounded(inset, after, through), Bounded(source, through, END))
        self.most_per_day = source.most_per_day + inset.most_per_day

    def between(self, after: int, through: int) -> Iterator[Series]:
        for part in self._parts:
            yield from part.between(after, through)
