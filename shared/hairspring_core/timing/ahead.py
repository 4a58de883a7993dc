"""How often a schedule will fire in each of the coming hours."""

from array import array
from itertools import repeat

from hairspring_core.timing.ticks import Cursor, Era, advance, table_of


def hourly(cursor: Cursor, eras: list[Era], now: float, start: float, hours: int) -> array[int]:
    """The firings after `now`, spread included, in each hour from `start`, which is not after `now`."""
    counts = array("I", repeat(0, hours))
    if (timing := eras[-1].timing) is None:
        return counts
    cursor = advance(cursor, eras, now).cursor
    left, first = timing.allowance - cursor.spent, start - timing.offset
    through = min(timing.ends_at, first + hours * 3600 - 0.001)
    for hour, count in table_of(timing, cursor).count_by_hour(max(cursor.through, now - timing.offset), through, first):
        if left <= 0:
            break
        counts[hour] += int(min(count, left))
        left -= count
    return counts
