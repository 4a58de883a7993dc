"""The task that a step offers to workers, or takes back."""

from typing import NamedTuple

from hairspring_core.runs.outcomes import Effect


class NewTask(NamedTuple):
    """fn.new_task."""

    run_id: int
    attempt_id: str
    trigger_id: int
    name: str
    pool: str | None
    workers: list[str]
    timeout: float | None
    idempotency_key: str
    input: bytes
    trace: bytes | None


class _Interruption(NamedTuple):
    """fn.task_interruption."""

    run_id: int
    attempt_id: str
    kill: bool
    entry: bytes


def offer_task(task: NewTask) -> Effect:
    return Effect("offer_tasks", task, "tasks")


def withdraw_task(run_id: int, attempt_id: str, *, kill: bool, if_unclaimed: bytes) -> Effect:
    """`if_unclaimed` is the answer that the run gets if no worker has the task."""
    return Effect("withdraw_tasks", _Interruption(run_id, attempt_id, kill, if_unclaimed), "runs")
