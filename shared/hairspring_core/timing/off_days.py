"""What becomes of firings that fall on non-working days."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from functools import lru_cache
from itertools import groupby

from hairspring_core.schedules.days import day_of, day_start
from hairspring_core.schedules.series import BARREN_DAYS, Series, Source, Walls, clipped, compact
from hairspring_core.schedules.wall_clock import fixed
from hairspring_core.timing.calendars import LONGEST_CLOSURE, WorkingDays


class Skipped:
    def __init__(self, source: Source, working_days: WorkingDays) -> None:
        self._source, self._working_days = source, working_days
        self.most_per_day = source.most_per_day

    def between(self, after: int, through: int) -> Iterator[Series]:
        barren = 0
        for day, found in groupby(self._source.between(after, through), lambda series: series[0]):
            if self._working_days.includes(day):
                barren = 0
                yield from found
            elif (barren := barren + 1) > BARREN_DAYS:
                return


class Moved:
    """Firings keep their wall time on the next or the previous working day, and merge with those that they meet."""

    def __init__(self, source: Source, working_days: WorkingDays, zone: tzinfo, *, forward: bool) -> None:
        self._source, self._working_days, self._zone, self._forward = source, working_days, zone, forward
        self.most_per_day = source.most_per_day * (LONGEST_CLOSURE + 1)

    def between(self, after: int, through: int) -> Iterator[Series]:
        for day, found in groupby(self._arrivals(after, through), lambda arrival: arrival[0]):
            base, walls = self._merged(day, (series for _, series in found))
            if walls := clipped(walls, after - base, through - base):
                yield day, base, walls

    def _arrivals(self, after: int, through: int) -> Iterator[tuple[int, Series]]:
        """The series that may end up inside a span, each with the day where it does."""
        calendar, zone = self._working_days, self._zone
        first, last = day_of(after, zone), day_of(through, zone)
        if self._forward:
            first = (calendar.on_or_before(first - 1) or first - LONGEST_CLOSURE - 1) + 1
        else:
            last = (calendar.on_or_after(last + 1) or last + LONGEST_CLOSURE + 1) - 1
        move, barren = calendar.on_or_after if self._forward else calendar.on_or_before, 0
        found = self._source.between(day_start(first, zone) - 1, day_start(last + 1, zone))
        for day, of_day in groupby(found, lambda series: series[0]):
            if target := move(day):
                barren = 0
                yield from ((target, series) for series in of_day)
            elif (barren := barren + 1) > BARREN_DAYS:
                return

    def _merged(self, target: int, found: Iterable[Series]) -> tuple[int, Walls]:
        parts: set[tuple[int, Walls]] = set()
        for series in found:
            placed = (series,) if series[0] == target else fixed(target, series[2], self._zone)
            parts.update((base, walls) for _, base, walls in placed if walls)
        if len(parts) == 1:
            return parts.pop()
        origin = min(base for base, _ in parts)
        return origin, _union(frozenset((base - origin, walls) for base, walls in parts))


@lru_cache(maxsize=64)
def _union(parts: frozenset[tuple[int, Walls]]) -> Walls:
    return compact(sorted({base + wall for base, walls in parts for wall in walls}))
