"""Child runs, and the results of runs that somebody waits for."""

from collections.abc import Sequence
from typing import NamedTuple

from hairspring_core.runs.outcomes import Effect
from hairspring_core.runs.states import Ending
from hairspring_core.store.database import Database


class EndedRun(NamedTuple):
    id: int
    stage: Ending
    reason: str | None
    journal: bytes


def await_child(run_id: int, attempt_id: str, child: int) -> Effect:
    return Effect("await_children", (run_id, attempt_id, child), "runs")


def stop_child(run_id: int, child: int, *, kill: bool) -> Effect:
    return Effect("stop_children", (run_id, child, kill), "runs")


async def ended_runs(database: Database, ids: Sequence[int]) -> list[EndedRun]:
    """A run's id is the time of its making, which rules out the days before it."""
    return await database.rows(
        EndedRun,
        """select id, stage::text, reason, journal from hairspring.finished_runs
           where stage = any(enum_range('succeeded'::hairspring.stage, null)) and id = any($1)
             and finished_at >= to_timestamp($2::bigint / 1e6) - interval '1 day'""",
        *(ids, min(ids)),
    )
