"""Tasks that were killed, ran out of time, waited too long or lost their worker."""

from prometheus_client import Counter

from hairspring_core.runs.journal import answer
from hairspring_core.runtime.service import Service
from hairspring_core.store.tasks import timers

_BATCH = 200
_REVOKED = Counter("hairspring_tasks_revoked", "Tasks taken from a worker: killed, timed out or lost.")


async def revoke_tasks(service: Service) -> float:
    # Looking first saves an idle clock the transaction.
    if not await timers.has_expired_tasks(service.database):
        return 0.5
    async with service.database.transaction() as connection:
        tasks = await timers.revoke_tasks(connection, _BATCH)
        await timers.answer_runs(connection, [_failure(task) for task in tasks])
    if tasks:
        _REVOKED.inc(len(tasks))
        await service.bus.hint("runs")
        await service.bus.hint("entries")
    return 0.0 if len(tasks) == _BATCH else 0.5


def _failure(task: timers.RevokedTask) -> timers.TaskAnswer:
    worker = f"the worker {task.worker!r}"
    if task.killed:
        error = f"the task was killed on {worker}"
    elif task.timed_out:
        error = f"the task timed out after {task.timeout:g}s on {worker}"
    else:
        error = f"{worker} was lost: it sent no heartbeat for {task.lease:g}s"
    log = task.log.decode() if task.log else None
    return timers.TaskAnswer(
        task.run_id, False, answer(task.attempt_id, error=error, transient=not task.killed, log=log)
    )


async def promote_tasks(service: Service) -> float:
    return 0.0 if await timers.promote_tasks(service.database, _BATCH) == _BATCH else 1.0
