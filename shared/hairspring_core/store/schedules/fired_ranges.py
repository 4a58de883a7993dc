"""Which of a schedule's nominal times have made a run."""

from hairspring_core.store.database import Database
from hairspring_core.timing.fired_ranges import FiredRange, milliseconds


async def fired_ranges_between(database: Database, trigger_id: int, first: float, last: float) -> list[FiredRange]:
    rows = await database.fetch(
        """select first, last, gap from hairspring.fired_ranges where trigger_id = $1 and last >= $2 and first <= $3
           union all
           select range_first, range_last, range_gap from hairspring.schedules where trigger_id = $1 and range_first <= $3""",
        *(trigger_id, milliseconds(first), milliseconds(last)),
    )
    return [FiredRange(*row) for row in rows]
