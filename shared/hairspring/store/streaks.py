"""Which of a schedule's nominal times have made a run."""

from hairspring.store.database import Database
from hairspring.timing.streaks import Streak, milliseconds


async def streaks_between(database: Database, trigger_id: int, first: float, last: float) -> list[Streak]:
    rows = await database.fetch(
        """select first, last, gap from hairspring.streaks where trigger_id = $1 and last >= $2 and first <= $3
           union all
           select streak_first, streak_last, streak_gap from hairspring.schedules where trigger_id = $1 and streak_first <= $3""",
        *(trigger_id, milliseconds(first), milliseconds(last)),
    )
    return [Streak(*row) for row in rows]
