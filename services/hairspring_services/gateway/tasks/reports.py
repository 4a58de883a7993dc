"""What workers report: heartbeats, and results, many workers' to a commit."""

from itertools import chain

from prometheus_client import Counter

from hairspring._batcher import Batcher
from hairspring_core.messages.tasks import ERROR_LENGTH, Checkpoints, Completion, Heartbeat, Orders, Result, log_tail
from hairspring_core.runs.journal import answer
from hairspring_core.runtime.service import Service
from hairspring_core.store.tasks.results import (
    NewCheckpoints,
    TaskBeat,
    TaskResult,
    complete_tasks,
    record_checkpoints,
    renew_tasks,
)
from hairspring_core.values import data
from hairspring_services.gateway.tasks.checkpoints import entries_of, is_command
from hairspring_services.gateway.tasks.ids import split_id, task_id

_RESULTS = Counter("hairspring_task_results", "Results that workers sent.", ["verdict"])


class Reports:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._batcher, self._checkpoints = Batcher(self._flush), Batcher(self._flush_checkpoints)

    async def heartbeat(self, beat: Heartbeat) -> Orders:
        logs = {name: log_tail(log).encode() for name, log in beat.logs.items()}
        beats = [TaskBeat(*split_id(name), logs.get(name)) for name in beat.ids]
        rows = await renew_tasks(self._service.database, beat.worker, beats)
        held = {task_id(run_id, attempt_id): stopping for run_id, attempt_id, stopping in rows}
        return Orders([name for name in beat.ids if held.get(name)], [name for name in beat.ids if name not in held])

    async def checkpoint(self, given: Checkpoints) -> Orders:
        rows = [
            NewCheckpoints(*split_id(task.id), given.worker, entries_of(task.steps), any(map(is_command, task.steps)))
            for task in given.tasks
        ]
        taken = await self._checkpoints.submit(rows, sum(len(row.entries) for row in rows))
        verdicts = [(task.id, taken.get(id(row))) for task, row in zip(given.tasks, rows, strict=True)]
        return Orders(
            [name for name, leaves in verdicts if leaves], [name for name, leaves in verdicts if leaves is None]
        )

    async def _flush_checkpoints(self, requests: list[list[NewCheckpoints]]) -> dict[int, bool]:
        rows = list(chain.from_iterable(requests))
        taken = await record_checkpoints(self._service.database, rows)
        if any(row.wakes for row in rows):
            await self._service.bus.hint("runs")
        return {id(rows[ordinal - 1]): must_leave for ordinal, must_leave in taken.items()}

    async def complete(self, completion: Completion) -> list[str]:
        """Returns the ids of those that were refused."""
        rows = [_row(completion.worker, result) for result in completion.results]
        taken = await self._batcher.submit(rows, sum(len(row.entry) for row in rows))
        return [result.id for result, row in zip(completion.results, rows, strict=True) if id(row) not in taken]

    async def _flush(self, requests: list[list[TaskResult]]) -> set[int]:
        """The identities of the rows that were taken, since a repeated result equals the one that counted."""
        rows = list(chain.from_iterable(requests))
        ordinals = await complete_tasks(self._service.database, rows)
        if ordinals:
            await self._service.bus.hint("runs")
            await self._service.bus.hint("entries")
        _RESULTS.labels("taken").inc(len(ordinals))
        _RESULTS.labels("refused").inc(len(rows) - len(ordinals))
        return {id(rows[ordinal - 1]) for ordinal in ordinals}


def _row(worker: str, result: Result) -> TaskResult:
    run_id, attempt_id = split_id(result.id)
    output, error = None, None
    if result.error is not None:
        error = data.excerpt(result.error, ERROR_LENGTH) or "the task failed, and the worker gave no reason"
    else:
        try:
            output = data.parse(bytes(result.output))
            data.encode_bounded(output, "it")
        except ValueError as fault:
            output, error = None, f"the task's output cannot be kept: {fault}"
    log = f"ran on the worker {worker!r}" + (f"\n{log_tail(result.log)}" if result.log else "")
    transient = result.transient and result.error is not None
    entries = answer(attempt_id, output=output, error=error, transient=transient, log=log)
    return TaskResult(run_id, attempt_id, worker, entries_of(result.steps) + entries if result.steps else entries)
