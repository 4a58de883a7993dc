"""What workers report of their tasks: heartbeats and results."""

from typing import NamedTuple

from hairspring_core.store.database import Database
from hairspring_core.values import limits


class TaskBeat(NamedTuple):
    """fn.task_beat."""

    run_id: int
    attempt_id: str
    log: bytes | None


class HeldTask(NamedTuple):
    run_id: int
    attempt_id: str
    stopping: bool


class TaskResult(NamedTuple):
    """fn.task_result."""

    run_id: int
    attempt_id: str
    worker: str
    entry: bytes


async def renew_tasks(database: Database, worker: str, beats: list[TaskBeat]) -> list[HeldTask]:
    """Returns those that are still the worker's."""
    return await database.rows(HeldTask, "select * from fn.renew_tasks($1, $2)", worker, beats)


async def complete_tasks(database: Database, results: list[TaskResult]) -> list[int]:
    """Returns the ordinals, from 1, of those that were taken."""
    ordinals: list[int] = await database.fetchval("select fn.complete_tasks($1)", results)
    return ordinals


class NewCheckpoints(NamedTuple):
    """fn.checkpoint."""

    run_id: int
    attempt_id: str
    worker: str
    entries: bytes
    wakes: bool


async def record_checkpoints(database: Database, rows: list[NewCheckpoints]) -> dict[int, bool]:
    """By their ordinals from 1, those that were taken, and whether each one's function should leave its worker."""
    taken = await database.fetch("select * from fn.record_checkpoints($1, $2)", rows, limits.RUN_OUTPUT_BYTES)
    return {row[0]: row[1] for row in taken}
