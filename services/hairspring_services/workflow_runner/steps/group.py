"""A group. It sleeps while the scheduler runs its steps, and is answered with what came of them."""

from typing import Any

from hairspring_core.runs.outcomes import Done, Failed, Outcome, Sleep
from hairspring_services.workflow_runner.steps.base import Attempt, Executor

STOPPED = "its steps were stopped"


class GroupStep(Executor):
    def __init__(self, spec: Any) -> None: ...

    async def perform(self, attempt: Attempt) -> Outcome:
        if (came := attempt.answer) is None:
            return Sleep(None, "running its steps")
        if came.error is None:
            return Done(came.output)
        return Failed(came.error, output=came.output, withdrawn=came.error == STOPPED, final=True)
