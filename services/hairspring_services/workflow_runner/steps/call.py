"""The call step. The evaluator makes the child, as it makes every run, and the child's end answers the step."""

from hairspring_core import clock
from hairspring_core.bus.link import BusError, Outgoing
from hairspring_core.definitions.steps.call import Call, trigger_for_calls
from hairspring_core.gates.rule import as_key
from hairspring_core.messages.internal import FireReply, FireRequest
from hairspring_core.runs.journal import output_in
from hairspring_core.runs.outcomes import Done, Effect, Failed, Outcome, Sleep
from hairspring_core.store.runs.children import await_child, ended_runs, stop_child
from hairspring_core.templates import compile_template, compile_value
from hairspring_core.values import data, limits
from hairspring_core.values.times import format_duration
from hairspring_core.values.tracing import trace_of
from hairspring_services.workflow_runner.steps.base import Attempt, Executor


class CallStep(Executor):
    times_itself = True

    def __init__(self, spec: Call) -> None:
        self._workflow, self._inputs = compile_template(spec.workflow), compile_value(spec.inputs or {})
        self._key = compile_value(spec.key)

    async def perform(self, attempt: Attempt) -> Outcome:
        workflow, child = self._workflow.text(attempt.scope), attempt.unit.asleep and attempt.unit.asleep.child
        due_at = attempt.started_at + attempt.timeout if attempt.timeout else None
        if child and attempt.answer:
            return await _outcome(attempt, workflow, child)
        if due_at and (attempt.slept_until or 0) >= due_at:
            effects, _ = self.interrupt(attempt, False)
            return Failed(f"timeout after {format_duration(attempt.timeout or 0)}", effects=effects)
        if attempt.firing.depth >= limits.EVENT_CHAIN:
            return Failed(f"this call would be more than {limits.EVENT_CHAIN} deep", final=True)
        try:
            reply = await self._ask(attempt, workflow)
        except BusError:
            return Sleep(clock.now() + 1, "waiting for the evaluator to make its child")
        if reply.run_id is None:
            missing = f"the workflow {workflow!r} cannot be called: no applied workflow names it in a call"
            return Failed(missing if reply.status == 404 else reply.refusal or "")
        link = await_child(attempt.run_id, attempt.attempt_id, reply.run_id)
        return Sleep(due_at, f"waiting for its child, run {reply.run_id} of {workflow!r}", (link,), reply.run_id)

    async def _ask(self, attempt: Attempt, workflow: str) -> FireReply:
        """Asking again for the same attempt gives the same child."""
        inputs, key, firing = self._inputs(attempt.scope), self._key(attempt.scope), attempt.firing
        if type(inputs) is not dict:
            raise ValueError(f"inputs must give a mapping, and gave {data.type_name(inputs)}")
        key = attempt.key if key is None else as_key(key)
        request = FireRequest(
            *(trigger_for_calls(workflow), attempt.attempt_id, inputs, key, {}, firing.mode),
            parent=attempt.run_id,
            depth=firing.depth + 1,
            headers=trace_of(firing.event) or {},
        )
        bus = attempt.resources.bus
        message = Outgoing(bus.subjects.request("fire"), data.encode_bounded(request, "the child's inputs"))
        return data.decode_as(await bus.link.request(message, timeout=3, in_parts=True), FireReply)

    def interrupt(self, attempt: Attempt, kill: bool) -> tuple[tuple[Effect, ...], bool]:
        if child := attempt.unit.asleep and attempt.unit.asleep.child:
            return (stop_child(attempt.run_id, child, kill=kill),), True
        return (), False


async def _outcome(attempt: Attempt, workflow: str, child: int) -> Outcome:
    name = f"its child, run {child} of {workflow!r},"
    if not (found := await ended_runs(attempt.resources.database, [child])):
        return Failed(f"{name} was retried or removed before its result was read")
    [ended] = found
    if ended.stage == "succeeded":
        return Done(output_in(ended.journal))
    is_stopped, cause = ended.stage == "stopped", ended.reason or ""
    cause = (
        cause[cause.rfind("its child, run ") :] if cause.count("its child, run ") > 2 else cause
    )  # the deepest says most
    return Failed(f"{name} {'was stopped' if is_stopped else ended.stage}: {cause}", withdrawn=is_stopped)
