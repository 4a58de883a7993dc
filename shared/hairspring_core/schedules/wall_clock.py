"""Schedules that name days and times on the clock's face, and the daylight-saving rule that places them."""

from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo

from hairspring_core.schedules.days import DAY, day_of, instant_of, latest_day, stretches
from hairspring_core.schedules.series import Series, Walls, clipped

# The days from a first to a last on which a schedule fires, with the times of each.
type Agenda = Callable[[int, int], Iterable[tuple[int, Walls]]]


def fixed(day: int, walls: Walls, zone: tzinfo) -> Iterator[Series]:
    """Each time once: at the end of a gap that swallows it, and on the first pass of an hour that repeats."""
    covered = 0
    for low, high, base in stretches(day, zone):
        if covered < low:
            yield from _swallowed(day, clipped(walls, covered - 1, low - 1), zone)
        yield day, base, clipped(walls, max(low, covered) - 1, high - 1)
        covered = max(covered, high)
    if covered < DAY:
        yield from _swallowed(day, clipped(walls, covered - 1, DAY), zone)


def _swallowed(day: int, walls: Walls, zone: tzinfo) -> Iterator[Series]:
    return ((day, instant_of(day, wall, zone) - wall, (wall,)) for wall in walls)


def whenever_shown(day: int, walls: Walls, zone: tzinfo) -> Iterator[Series]:
    """Each time as often as the clock shows it: never in a gap, twice in an hour that repeats."""
    for low, high, base in stretches(day, zone):
        yield day, base, clipped(walls, low - 1, high - 1)


class WallClock:
    def __init__(self, agenda: Agenda, zone: tzinfo, times_a_day: int, *, elapsed: bool = False) -> None:
        self._agenda, self._zone = agenda, zone
        self._place = whenever_shown if elapsed else fixed
        self.most_per_day = max(1, times_a_day) * (2 if elapsed else 1)

    def between(self, after: int, through: int) -> Iterator[Series]:
        for day, times in self._agenda(day_of(after, self._zone), latest_day(through)):
            for _, base, walls in self._place(day, times, self._zone):
                if walls := clipped(walls, after - base, through - base):
                    yield day, base, walls
