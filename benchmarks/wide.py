"""Inputs that nothing was tuned to, each at a usual size and at ten times that. Each case checks its counts."""

import wide_events
import wide_steps
from wide_lab import laboratory

CASES = wide_events.CASES | wide_steps.CASES
MOST_GROWTH = 1.5


async def compare(lab, name):
    """The CPU time for each unit of work at both sizes, in words, and their ratio."""
    case, usual, counted, unit = CASES[name]
    costs = []
    for size in (usual, 10 * usual):
        lab.name = f"case{list(CASES).index(name)}x{size}_"
        await case(lab, size)
        costs.append(sum(lab.spent.values()))
    busiest, ratio = max(lab.spent, key=lab.spent.get), costs[1] / costs[0]
    return (
        f"{name}, {usual:,} and {10 * usual:,} {counted}: {costs[0]:,.1f} and {costs[1]:,.1f} µs for each {unit}, "
        f"{lab.spent[busiest] / costs[1]:.0%} of it in {busiest}; {ratio:.2f} times"
    ), ratio


async def growth(dsn):
    async with laboratory(dsn) as lab:
        return [await compare(lab, name) for name in CASES]
