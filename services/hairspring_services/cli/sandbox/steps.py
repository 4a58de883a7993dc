"""The steps that would reach outside. Each renders as it always does, and then takes the test's reply."""

from collections.abc import AsyncGenerator
from typing import Any

from hairspring_core.connectors.http import Reply
from hairspring_core.runs.outcomes import Done, Outcome
from hairspring_core.values import data
from hairspring_services.cli.sandbox.outside import Outside, Performed
from hairspring_services.workflow_runner.steps import EXECUTORS
from hairspring_services.workflow_runner.steps.audience import AudienceStep
from hairspring_services.workflow_runner.steps.base import Attempt
from hairspring_services.workflow_runner.steps.code import CodeStep
from hairspring_services.workflow_runner.steps.email import EmailStep
from hairspring_services.workflow_runner.steps.http import HttpStep
from hairspring_services.workflow_runner.steps.publish import PublishStep
from hairspring_services.workflow_runner.steps.sql import SqlStep
from hairspring_services.workflow_runner.steps.task import TaskStep

_outside: Outside
_served: set[str]


def stand_in(outside: Outside, served: set[str]) -> None:
    """For every run of this process from now on. `served` names the tasks of the test's workers."""
    global _outside, _served
    _outside, _served = outside, served
    EXECUTORS.update(http=_Http, sql=_Sql, email=_Email, audience=_Audience, task=_Task, code=_Code, publish=_Publish)


def _named(kind: str, attempt: Attempt) -> tuple[str, str, str]:
    return kind, attempt.trigger.workflow, attempt.step_id


def _shown(outcome: Outcome) -> Any:
    assert isinstance(outcome, Done)
    return outcome.output


class _Http(HttpStep):
    async def _send(self, attempt: Attempt) -> Reply:
        request = _shown(await self.test_run(attempt))["request"]
        return self._call.judged(await _outside.http(*_named("http", attempt), request))


class _Sql(SqlStep):
    async def perform(self, attempt: Attempt) -> Outcome:
        return Done(await _outside.rows(*_named("sql", attempt), self._call.describe(attempt.scope)))


class _Audience(AudienceStep):
    async def _pages(self, attempt: Attempt) -> AsyncGenerator[list[Any]]:
        if self._call:
            yield (await _outside.rows(*_named("audience", attempt), self._call.describe(attempt.scope)))["rows"]
        else:
            async for page in super()._pages(attempt):
                yield page


class _Email(EmailStep):
    async def perform(self, attempt: Attempt) -> Outcome:
        output = _shown(await self.test_run(attempt))
        given = await _outside.reply(*_named("email", attempt), output.pop("email"))
        return Done(output | (given if type(given) is dict else {}))


class _Publish(PublishStep):
    async def perform(self, attempt: Attempt) -> Outcome:
        if isinstance(outcome := await super().perform(attempt), Done):
            name, body = self._render(attempt)
            await _outside.note("event", name, data.parse_or_text(body))
        return outcome


class _Task(TaskStep):
    def _render(self, attempt: Attempt) -> tuple[str, str | None, list[str], bytes]:
        """The test's worker stands for every pool and name."""
        name, _, _, value = super()._render(attempt)
        return name, None, [], value

    async def perform(self, attempt: Attempt) -> Outcome:
        if not attempt.slept:
            name, _, _, value = self._render(attempt)
            try:
                return await self._replied(attempt, value)
            except Performed:
                if name not in _served:
                    raise await _outside.refuse(f"No worker of the test serves the task {name!r}.") from None
        return await super().perform(attempt)

    async def _replied(self, attempt: Attempt, value: bytes) -> Outcome:
        return Done(await _outside.reply(*_named("task", attempt), data.decode(value)))


class _Code(_Task, CodeStep):
    async def _replied(self, attempt: Attempt, value: bytes) -> Outcome:
        raise Performed  # the replies are for its steps
