"""Firings by hand. They skip the gates that sift events, and meet the same delay, ttl and limits as any other."""

from hairspring_core import clock
from hairspring_core.gates.dedupe import fingerprint
from hairspring_core.gates.event import Event
from hairspring_core.messages.internal import FireReply, FireRequest
from hairspring_services.trigger_evaluator.activity_triggers import stand_in
from hairspring_services.trigger_evaluator.batch import Batch, Cause
from hairspring_services.trigger_evaluator.catalog import Catalog
from hairspring_services.trigger_evaluator.committer import Committer

_REMEMBERED = 7 * 86400
_STANDS_IN = 3650 * 86400


async def fire(committer: Committer, requests: list[FireRequest]) -> list[FireReply]:
    while True:
        versions = (committer.catalog.current.get(request.trigger) for request in requests)
        stand_ins = {stand_in(version.trigger_id) for version in versions if version and version.rule.activity}
        batch = await committer.new_batch(
            [*(_identity(request, committer.catalog) for request in requests), *stand_ins]
        )
        replies = [_decide(request, committer.catalog, batch, clock.now()) for request in requests]
        if await committer.commit(batch):
            return replies


def _identity(request: FireRequest, catalog: Catalog) -> bytes:
    version = catalog.current.get(request.trigger)
    return fingerprint(version.rule.first_name if version else request.trigger, "manual", request.mode, request.id)


def _decide(request: FireRequest, catalog: Catalog, batch: Batch, now: float) -> FireReply:
    version = catalog.current.get(request.trigger)
    if version is None:
        return FireReply(status=404, refusal=f"There is no trigger {request.trigger!r}.")
    if earlier := batch.seen_ids.recall(_identity(request, catalog), now):
        return FireReply(earlier.run_id)
    if not version.is_enabled(now) and version.rule.source == "manual" and request.mode == "production":
        return FireReply(status=409, refusal=f"The trigger {request.trigger!r} is disabled; enable it first.")
    if (activity := version.rule.activity) and activity.use_data:
        refusal = f"The trigger {request.trigger!r} takes its data from a run of {activity.trigger!r}; fire that one."
        return FireReply(status=409, refusal=refusal)
    if fault := version.rule.undeclared(request.inputs):
        return FireReply(status=400, refusal=f"Cannot fire: {fault}")
    cause = Cause.of(Event(request.id, None, request.data, now, now))
    cause.parent, cause.depth, cause.awaited = request.parent, request.depth, request.awaited
    if request.parent:
        cause.origin, cause.scope["event"]["headers"] = request.id, request.headers
    if version.rule.source == "schedule":  # so that templates written for its firings work
        cause.scheduled_for = cause.scope["event"]["time"]
    run_id = batch.fire(version, cause, request.key, request.inputs, request.mode)
    batch.seen_ids.remember(_identity(request, catalog), run_id, now + _REMEMBERED)
    if activity and request.mode == "production" and version.is_enabled(now):
        batch.seen_ids.remember(stand_in(version.trigger_id), run_id, now + _STANDS_IN)
    return FireReply(run_id)
