"""The publish step."""

from hairspring_core import clock
from hairspring_core.bus.link import BusError, Outgoing
from hairspring_core.definitions.steps.publish import Publish
from hairspring_core.runs.outcomes import Done, Failed, Outcome, Sleep
from hairspring_core.store.events.effects import emit_event
from hairspring_core.store.events.inbox import NewEvent
from hairspring_core.templates import compile_template, compile_value
from hairspring_core.values import data, limits
from hairspring_core.values.topics import check_topic
from hairspring_core.values.tracing import trace_of
from hairspring_services.workflow_runner.steps.base import Attempt, Executor


class PublishStep(Executor):
    def __init__(self, spec: Publish) -> None:
        # An event is stored with the step's result. Only a plain subject is sent from here.
        self.calls_out = spec.subject is not None
        self._kind = "subject" if self.calls_out else "topic"
        self._name = compile_template(spec.subject or spec.topic or "")
        self._data = compile_value(spec.data)

    def _render(self, attempt: Attempt) -> tuple[str, bytes]:
        name = self._name.text(attempt.scope)
        check_topic(name, self._kind)
        if self.calls_out and attempt.resources.bus.subjects.is_reserved(name):
            raise ValueError(f"the subject {name!r} belongs to Hairspring or NATS; to emit an event, use topic")
        body = data.encode_bounded(content := self._data(attempt.scope), "the event")
        if self.calls_out:
            return name, data.as_bytes(content) if data.is_bytes(content) else data.for_others(body)
        return name, body

    async def perform(self, attempt: Attempt) -> Outcome:
        name, body = self._render(attempt)
        output = {self._kind: name, "id": attempt.idempotency_key}
        trace = trace_of(attempt.firing.event) or {}
        if self.calls_out:
            return await _send(
                attempt, Outgoing(name, body, {"Nats-Msg-Id": attempt.idempotency_key, **trace})
            ) or Done(output)
        if attempt.firing.depth >= limits.EVENT_CHAIN:
            error = f"this event would be more than {limits.EVENT_CHAIN} deep in a chain of events, which is a loop"
            return Failed(error, incident="event_loop")
        if attempt.resources.inbox_full:
            return Sleep(clock.now() + 5, "waiting for room in the inbox")
        event = NewEvent(
            topic=name,
            event_id=attempt.idempotency_key,
            webhook=None,
            depth=attempt.firing.depth + 1,
            headers=data.encode(trace) if trace else b"{}",
            body=body,
        )
        return Done(output, effects=(emit_event(attempt.run_id, event),))

    async def test_run(self, attempt: Attempt) -> Outcome:
        name, body = self._render(attempt)
        output = {self._kind: name, "id": attempt.idempotency_key, "data": data.parse_or_text(body)}
        return Done(output, log=f"would publish to {name}")


async def _send(attempt: Attempt, message: Outgoing) -> Failed | None:
    try:
        link = attempt.resources.bus.link
        if len(message.body) > link.largest_body:
            return Failed(f"the message is larger than the {link.largest_body:,} bytes that NATS allows")
        await link.publish(message)
        await link.round_trip()
    except BusError as error:
        return Failed(str(error), transient=True)
    return None
