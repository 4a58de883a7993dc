"""Retries. They pass through here since a run may have to be made afresh, and its waits' clauses indexed again."""

from typing import Any

from msgspec import Raw, structs

from hairspring_core import clock
from hairspring_core.gates.dedupe import key_hash
from hairspring_core.gates.event import Event
from hairspring_core.gates.rule import GateError, Rule
from hairspring_core.messages.internal import RetryReply, RetryRequest
from hairspring_core.runs import journal
from hairspring_core.runs.firing import Firing, decode_firing, run_view
from hairspring_core.runs.states import LiveStage
from hairspring_core.store.evaluation.lease import LeaseLost
from hairspring_core.store.runs.retrying import RetriedRun, RetryableRun, retry_runs, retryable_runs
from hairspring_core.values import data, limits
from hairspring_services.trigger_evaluator.activity_triggers import check_retry
from hairspring_services.trigger_evaluator.committer import Committer

_BYTES_AT_ONCE = 16 * limits.MIB


async def retry(committer: Committer, requests: list[RetryRequest]) -> list[RetryReply]:
    await committer.catalog.refresh(committer.database)  # the apply that mends the trigger may have returned just now
    replies = [await _retry(committer, request) for request in requests]
    await committer.service.bus.hint("runs")
    await committer.service.bus.hint("timers")
    await committer.service.bus.hint("constraints")
    return replies


async def _retry(committer: Committer, request: RetryRequest) -> RetryReply:
    reply, ids, may_be_retired = RetryReply([], {}), request.ids, False
    while ids:
        rows, retried = await retryable_runs(committer.database, ids, _BYTES_AT_ONCE), []
        for row in rows:
            try:
                run, waits = _as_retried(committer, row)
                retried.append(run)
                may_be_retired |= waits
            except GateError as error:
                reply.refusals[row.id] = data.excerpt(str(error), 500)
        last = rows[-1].id if rows else max(ids)
        done = await retry_runs(
            committer.database,
            epoch=committer.epoch,
            ids=[run_id for run_id in ids if run_id <= last],
            retried=retried,
            entry=journal.control("retry"),
            request=request.request,
        )
        if done is None:
            raise LeaseLost
        reply.done.extend(done)
        ids = [run_id for run_id in ids if run_id > last]
    if may_be_retired:
        await committer.catalog.recall_retired(committer.database)
    return reply


def _as_retried(committer: Committer, row: RetryableRun) -> tuple[RetriedRun, bool]:
    """The run as it will be, and whether it may wait by a version that is not the current one."""
    current = committer.catalog.current.get(row.name)
    if row.deleted or current is None:
        raise GateError("its trigger has been deleted")
    rule, firing = current.rule, decode_firing(row.firing)
    version_id, key, remade = row.version_id, row.key, None
    if firing.unmade is not None:
        try:
            key, firing = _make_afresh(rule, row, firing)
        except GateError as error:
            raise GateError(f"its trigger still cannot make it: {error}") from None
        version_id, remade = current.id, data.encode(firing)

    is_test, due_at = firing.mode == "test", row.created_at + rule.delay
    hashed = key_hash(key) if not is_test and (key is not None or rule.limits_keys) else None
    stage: LiveStage = "resumable" if is_test else "queued" if rule.limits_keys else "ready"
    if is_delayed := (row.untouched and not is_test and due_at > clock.now()):
        stage = "delayed"
    if rule.is_constrained and row.untouched and row.started_at is None and not is_test:
        stage = "constrained"
    guarded = rule.canceller is not None and not is_test
    # The runner sets a deadline that counts from the start only before a run's first step.
    span = rule.stop_after if row.untouched else rule.stop_span
    run = RetriedRun(
        id=row.id,
        version_id=version_id,
        stage=stage,
        due_at=due_at if is_delayed else None,
        key_hash=hashed,
        guarded=guarded,
        is_test=is_test,
        key=key,
        firing=remade,
        stop_at=span and clock.now() + span,
        stop_kills=rule.stop_kills,
    )
    return run, firing.arrived_at is not None and version_id != current.id


def _make_afresh(rule: Rule, row: RetryableRun, firing: Firing) -> tuple[str | None, Firing]:
    view = data.decode(row.event) if row.event else firing.event
    scope: dict[str, Any] = {"event": view, "events": firing.events or [view]}
    key = row.key
    check_retry(rule, firing, view)
    if view["topic"] is not None:  # a firing by hand meets no `when`, and may have been given its key
        if not rule.accepts(Event(view["id"], view["topic"], view["data"], 0, 0), scope):
            raise GateError("its event does not meet `when`")
        key = None
    key = key or rule.key(scope, firing.unmade)
    inputs = rule.inputs(
        {**scope, "run": run_view(row.id, rule.name, key, firing.mode, firing.scheduled_for)}, firing.unmade
    )
    return key, structs.replace(firing, inputs=Raw(inputs.encoded), sources=inputs.sources, unmade=None)
