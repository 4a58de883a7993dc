"""The steps that only render: set and fail."""

from typing import Any

from hairspring_core.runs.outcomes import Done, Failed, Outcome
from hairspring_core.templates import compile_template, compile_value
from hairspring_services.workflow_runner.steps.base import Attempt, Executor


class SetStep(Executor):
    def __init__(self, spec: Any) -> None:
        self._render = compile_value(spec)

    async def perform(self, attempt: Attempt) -> Outcome:
        return Done(self._render(attempt.scope))


class FailStep(Executor):
    def __init__(self, spec: str) -> None:
        self._message = compile_template(spec)

    async def perform(self, attempt: Attempt) -> Outcome:
        return Failed(self._message.text(attempt.scope))
