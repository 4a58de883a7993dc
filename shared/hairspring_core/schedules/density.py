"""The most firings that an hour holds."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from hairspring_core.schedules.days import HOUR
from hairspring_core.schedules.series import Series, Walls, clipped

# More than a year of any schedule, so that both changes of the clocks are among them.
_SERIES_EXAMINED = 500
# Unevenly spaced firings are looked at one by one, and a schedule dense with them soon repeats itself.
_UNEVEN_FIRINGS_EXAMINED = 1_000_000


def most_per_hour(found: Iterable[Series]) -> int:
    most, budget = 0, _UNEVEN_FIRINGS_EXAMINED
    recent: list[tuple[int, Walls]] = []
    for _, base, walls in islice(found, _SERIES_EXAMINED):
        horizon = base + walls[0] - HOUR
        recent = [(earlier, times) for earlier, times in recent if earlier + times[-1] > horizon]
        most = max(most, _peak(tuple((earlier - base, times) for earlier, times in recent), walls))
        recent.append((base, walls))
        if isinstance(walls, tuple) and (budget := budget - len(walls)) < 0:
            break
    return most


@lru_cache(maxsize=256)
def _peak(recent: tuple[tuple[int, Walls], ...], walls: Walls) -> int:
    """The fullest hour that ends on one of these times. Most days look alike, hence the cache."""
    if isinstance(walls, range):
        walls = walls[: HOUR // walls.step + 1]  # its later hours are all the same
    horizon = walls[0] - HOUR
    before = [base + wall for base, times in recent for wall in clipped(times, horizon - base, times[-1])]
    instants = [*before, *walls]
    return max(count - bisect_right(instants, wall - HOUR) for count, wall in enumerate(walls, len(before) + 1))
