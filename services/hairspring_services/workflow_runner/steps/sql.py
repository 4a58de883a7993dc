"""The sql step."""

from hairspring_core.connectors.sql import SqlCall
from hairspring_core.definitions.steps.sql import Sql
from hairspring_core.runs.outcomes import Done, Outcome
from hairspring_services.workflow_runner.steps.base import Attempt, Executor


class SqlStep(Executor):
    calls_out = True
    output_is_external = True

    def __init__(self, spec: Sql) -> None:
        self._call = SqlCall(spec)
        self.masks = self._call.masks

    async def perform(self, attempt: Attempt) -> Outcome:
        return Done(await self._call.run(attempt.scope, attempt.resources.connections, None))  # the engine times it

    async def test_run(self, attempt: Attempt) -> Outcome:
        """Not even a select is sent, since one can call a function that has effects."""
        request = self._call.describe(attempt.scope)
        return Done({"rows": [], "count": 0, "request": request}, log=f"would query {request['connection']}")
