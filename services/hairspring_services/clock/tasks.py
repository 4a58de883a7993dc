"""Tasks that were killed, ran out of time, waited too long or lost their worker."""

from asyncpg import Record
from prometheus_client import Counter

from hairspring_core.runs.journal import answer
from hairspring_core.runtime.service import Service

_BATCH = 200
_REVOKED = Counter("hairspring_tasks_revoked", "Tasks taken from a worker: killed, timed out or lost.")


async def revoke_tasks(service: Service) -> float:
    # Looking first saves an idle clock the transaction.
    if not await service.database.fetchval("select min(expires_at) < now() from hairspring.tasks"):
        return 0.5
    async with service.database.transaction() as connection:
        rows = await connection.fetch("select * from fn.revoke_tasks($1)", _BATCH)
        await connection.execute("select fn.send_entries($1)", [_letter(row) for row in rows])
    if rows:
        _REVOKED.inc(len(rows))
        await service.bus.hint("runs")
        await service.bus.hint("entries")
    return 0.0 if len(rows) == _BATCH else 0.5


def _letter(row: Record) -> tuple[int, bool, bytes]:
    worker = f"the worker {row['worker']!r}"
    if row["killed"]:
        error = f"the task was killed on {worker}"
    elif row["timed_out"]:
        error = f"the task timed out after {row['timeout']:g}s on {worker}"
    else:
        error = f"{worker} was lost: it sent no heartbeat for {row['lease']:g}s"
    log = row["log"].decode() if row["log"] else None
    return row["run_id"], False, answer(row["attempt_id"], error=error, transient=not row["killed"], log=log)


async def hasten_tasks(service: Service) -> float:
    return 0.0 if await service.database.fetchval("select fn.promote_tasks($1)", _BATCH) == _BATCH else 1.0
