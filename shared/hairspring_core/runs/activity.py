"""Whether a run has got as far as an activity trigger waits for."""

from collections.abc import Collection

from hairspring_core.definitions.activity import Activity
from hairspring_core.definitions.fields import listed
from hairspring_core.runs.progress import Progress, StepProgress


def qualifies(
    activity: Activity,
    progress: Progress,
    all_steps: Collection[str],
    may_fail: Collection[str],
    starting: Collection[str] = (),
) -> bool:
    """`starting` is the steps that are about to be attempted, of which the journal knows nothing yet."""
    steps = {name: progress.steps.get(name) for name in (listed(activity.steps) if activity.steps else all_steps)}
    if activity.start_when == "any_starts":
        return any(name in starting or _has_begun(step) for name, step in steps.items())
    states = {name: step.whole.result.state if step and step.whole.result else None for name, step in steps.items()}
    if "succeeded" not in states.values():
        return False
    return activity.start_when == "any_completes" or all(
        state in ("succeeded", "skipped") or (state == "failed" and name in may_fail) for name, state in states.items()
    )


def _has_begun(step: StepProgress | None) -> bool:
    if step is None:
        return False
    if step.whole.result:
        return step.whole.result.state != "skipped"
    return bool(
        step.whole.serial or step.whole.pause or step.open or step.finished or (step.stored and step.stored.own)
    )
