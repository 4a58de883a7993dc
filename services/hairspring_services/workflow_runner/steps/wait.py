"""The wait step."""

from hairspring_core.definitions.steps.wait import Wait
from hairspring_core.runs.outcomes import Done, Outcome, Sleep
from hairspring_core.templates import compile_template
from hairspring_core.values.times import format_instant, parse_duration, parse_instant
from hairspring_services.workflow_runner.steps.base import Attempt, Executor


class WaitStep(Executor):
    releasable = True

    def __init__(self, spec: Wait) -> None:
        self._is_duration = spec.duration is not None
        self._template = compile_template(spec.duration or spec.until or "")

    def _until(self, attempt: Attempt) -> float:
        text = self._template.text(attempt.scope)
        return attempt.started_at + parse_duration(text) if self._is_duration else parse_instant(text, attempt.zone)

    async def perform(self, attempt: Attempt) -> Outcome:
        until = self._until(attempt)
        if until <= (attempt.slept_until or attempt.started_at):
            return Done({"until": format_instant(until)})
        return Sleep(until, f"waiting until {format_instant(until)}")

    async def test_run(self, attempt: Attempt) -> Outcome:
        until = format_instant(self._until(attempt))
        return Done({"until": until}, log=f"would wait until {until}")
