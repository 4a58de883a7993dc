"""What time does to tasks: leases and timeouts end, and those that wait grow urgent."""

from typing import NamedTuple

from hairspring_core.store.database import Database


class RevokedTask(NamedTuple):
    run_id: int
    attempt_id: str
    worker: str | None
    killed: bool
    timed_out: bool | None
    timeout: float
    lease: float
    log: bytes | None


class TaskAnswer(NamedTuple):
    """As fn.incoming_entry."""

    run_id: int
    is_control: bool
    entry: bytes


async def has_expired_tasks(database: Database) -> bool:
    return bool(await database.fetchval("select min(expires_at) < now() from hairspring.tasks"))


async def revoke_tasks(database: Database, most: int) -> list[RevokedTask]:
    """The caller must answer their runs in the same transaction."""
    return await database.rows(RevokedTask, "select * from fn.revoke_tasks($1)", most)


async def answer_runs(database: Database, answers: list[TaskAnswer]) -> None:
    await database.execute("select fn.send_entries($1)", answers)


async def promote_tasks(database: Database, most: int) -> int:
    count: int = await database.fetchval("select fn.promote_tasks($1)", most)
    return count
