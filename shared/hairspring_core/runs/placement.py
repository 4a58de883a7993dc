"""How many runs a firing makes, and which workers may take their tasks."""

from collections.abc import Mapping, Sequence

from hairspring_core.definitions.steps.task import DEFAULT_POOL, Target


def copies(target: Target, present: Mapping[str, Sequence[str]]) -> Sequence[str | None]:
    """For each run, the worker that it is for, if any. `present` has each pool's workers."""
    if target.copies != "all":
        return [None] * target.copies
    # An empty pool gets one run, which waits and says why, so that the firing does not vanish.
    return target.workers or present.get(target.counted_pool or "") or [None]


def task_placement(target: Target | None, step_pool: str | None, copy_for: str | None) -> tuple[str | None, list[str]]:
    """A task's pool, and its workers in order of preference. No pool means any, and so do no workers."""
    if target is None or step_pool not in (None, target.pool or DEFAULT_POOL):
        return step_pool or DEFAULT_POOL, []
    workers = [copy_for] if copy_for else target.workers or []
    return step_pool or target.pool or (None if workers else DEFAULT_POOL), workers
