"""The http step."""

from collections.abc import Awaitable
from typing import Any

from hairspring_core.connectors.calls import HttpCall
from hairspring_core.connectors.http import CallError, Reply
from hairspring_core.definitions.steps.http import Http
from hairspring_core.runs.outcomes import Done, Failed, Outcome
from hairspring_core.values.tracing import trace_of
from hairspring_services.workflow_runner.steps.base import Attempt, Executor


class HttpStep(Executor):
    calls_out = True
    output_is_external = True

    def __init__(self, spec: Http) -> None:
        self._call = HttpCall(spec)
        self.masks = self._call.masks

    async def perform(self, attempt: Attempt) -> Outcome:
        try:
            reply = await self._send(attempt)
        except CallError as error:
            if error.reply is None:
                raise
            return Failed(str(error), error.transient, error.retry_after, _output(error.reply))
        return Done(_output(reply))

    def _send(self, attempt: Attempt) -> Awaitable[Reply]:
        return self._call.send(
            attempt.scope,
            http=attempt.resources.http,
            connections=attempt.resources.connections,
            idempotency_key=attempt.idempotency_key,
            trace=trace_of(attempt.firing.event),
        )

    async def test_run(self, attempt: Attempt) -> Outcome:
        request = await self._call.describe(
            attempt.scope,
            connections=attempt.resources.connections,
            idempotency_key=attempt.idempotency_key,
            trace=trace_of(attempt.firing.event),
        )
        output: dict[str, Any] = {"status": None, "headers": {}, "body": None, "request": request}
        return Done(output, log=f"would send {request['method']} {request['url']}")


def _output(reply: Reply) -> dict[str, Any]:
    return {"status": reply.status, "headers": reply.headers, "body": reply.body}
