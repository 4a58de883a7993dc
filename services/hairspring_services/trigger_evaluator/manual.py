"""Firings by hand. They skip the gates that sift events, and meet the same delay, ttl and limits as any other."""

from hairspring.gates.dedupe import fingerprint
from hairspring.gates.event import Event
from hairspring.messages.internal import FireReply, FireRequest
from hairspring_services.trigger_evaluator.batch import Batch, Cause
from hairspring_services.trigger_evaluator.catalog import Catalog

_REMEMBERED = 7 * 86400


def identity(request: FireRequest) -> bytes:
    return fingerprint(request.trigger, "manual", request.mode, request.id)


def decide(request: FireRequest, catalog: Catalog, batch: Batch, now: float) -> FireReply:
    version = catalog.current.get(request.trigger)
    if version is None:
        return FireReply(status=404, refusal=f"There is no trigger {request.trigger!r}.")
    if earlier := batch.memory.earlier_run(identity(request), now):
        return FireReply(earlier)
    if not version.enabled and version.rule.source == "manual" and request.mode == "production":
        return FireReply(status=409, refusal=f"The trigger {request.trigger!r} is disabled; enable it first.")
    if fault := version.rule.undeclared(request.inputs):
        return FireReply(status=400, refusal=f"Cannot fire: {fault}")
    cause = Cause(Event(request.id, None, request.data, now, now))
    run_id = batch.fire(version, cause, request.key, request.inputs, request.mode)
    batch.memory.remember(identity(request), run_id, now + _REMEMBERED)
    return FireReply(run_id)
