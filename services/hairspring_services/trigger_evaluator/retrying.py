"""Retries. They pass through here since a run may have to be made afresh, and its waits' clauses indexed again."""

import time
from typing import Any

from asyncpg import Record
from msgspec import Raw, structs

from hairspring_core.gates.dedupe import key_hash
from hairspring_core.gates.event import Event
from hairspring_core.gates.rule import GateError, Rule
from hairspring_core.messages.internal import RetryReply, RetryRequest
from hairspring_core.runs import journal
from hairspring_core.runs.firing import Firing, decode_firing, run_view
from hairspring_core.runs.states import LiveStage
from hairspring_core.values import data, limits
from hairspring_services.trigger_evaluator.batch import Row
from hairspring_services.trigger_evaluator.following import check_retry
from hairspring_services.trigger_evaluator.ledger import Deposed, Ledger

_BYTES_AT_ONCE = 16 * limits.MIB
_ENDED = """
    select * from (
        select *, sum(size) over (order by id) - size as before from (
            select r.id, r.version_id, t.name, r.key, r.firing, b.event, date_part('epoch', r.created_at) as created_at,
                   r.journal = '' as untouched, r.started_at, t.deleted_at is not null as deleted,
                   octet_length(r.firing) + coalesce(octet_length(b.event), 0) as size
            from hairspring.finished_runs r join hairspring.triggers t on t.id = r.trigger_id
            left join hairspring.bodies b on b.id = r.body_id
            where r.stage = any(enum_range('failed'::hairspring.stage, null)) and r.id = any($1)) ended) weighed
    where before < $2 order by id"""


async def retry(ledger: Ledger, requests: list[RetryRequest]) -> list[RetryReply]:
    await ledger.catalog.refresh(ledger.database)  # the apply that mends the trigger may have returned just now
    replies = [await _retry(ledger, request) for request in requests]
    await ledger.service.bus.hint("runs")
    await ledger.service.bus.hint("timers")
    await ledger.service.bus.hint("constraints")
    return replies


async def _retry(ledger: Ledger, request: RetryRequest) -> RetryReply:
    reply, ids, may_be_retired = RetryReply([], {}), request.ids, False
    while ids:
        rows, revivals = await ledger.database.fetch(_ENDED, ids, _BYTES_AT_ONCE), []
        for row in rows:
            try:
                revival, waits = _revival(ledger, row)
                revivals.append(revival)
                may_be_retired |= waits
            except GateError as error:
                reply.refusals[row["id"]] = data.excerpt(str(error), 500)
        last = rows[-1]["id"] if rows else max(ids)
        done = await ledger.database.fetchval(
            "select fn.retry_runs($1, $2, $3, $4, $5)",
            *(ledger.epoch, [run_id for run_id in ids if run_id <= last], revivals),
            *(journal.control("retry"), request.request),
        )
        if done is None:
            raise Deposed
        reply.done.extend(done)
        ids = [run_id for run_id in ids if run_id > last]
    if may_be_retired:
        await ledger.catalog.recall_retired(ledger.database)
    return reply


def _revival(ledger: Ledger, row: Record) -> tuple[Row, bool]:
    """fn.retried_run in SQL, and whether the run may wait by a version that is not the current one."""
    current = ledger.catalog.current.get(row["name"])
    if row["deleted"] or current is None:
        raise GateError("its trigger has been deleted")
    rule, firing = current.rule, decode_firing(row["firing"])
    version_id, key, remade = row["version_id"], row["key"], None
    if firing.unmade is not None:
        try:
            key, firing = _make_afresh(rule, row, firing)
        except GateError as error:
            raise GateError(f"its trigger still cannot make it: {error}") from None
        version_id, remade = current.id, data.encode(firing)

    is_test, due_at = firing.mode == "test", row["created_at"] + rule.delay
    hashed = key_hash(key) if not is_test and (key is not None or rule.limits_keys) else None
    stage: LiveStage = "resumable" if is_test else "queued" if rule.limits_keys else "ready"
    if is_delayed := (row["untouched"] and not is_test and due_at > time.time()):
        stage = "delayed"
    if rule.is_constrained and row["untouched"] and row["started_at"] is None and not is_test:
        stage = "constrained"
    guarded = rule.canceller is not None and not is_test
    revival: Row = (row["id"], version_id, stage, due_at if is_delayed else None, hashed, guarded, is_test, key, remade)
    # The runner sets a deadline that counts from the start only before a run's first step.
    span = rule.stop_after if row["untouched"] else rule.stop_span
    revival += (span and time.time() + span, rule.stop_kills)
    return revival, firing.arrived_at is not None and version_id != current.id


def _make_afresh(rule: Rule, row: Record, firing: Firing) -> tuple[str | None, Firing]:
    view = data.decode(row["event"]) if row["event"] else firing.event
    scope: dict[str, Any] = {"event": view, "events": firing.events or [view]}
    key = row["key"]
    check_retry(rule, firing, view)
    if view["topic"] is not None:  # a firing by hand meets no `when`, and may have been given its key
        if not rule.accepts(Event(view["id"], view["topic"], view["data"], 0, 0), scope):
            raise GateError("its event does not meet `when`")
        key = None
    key = key or rule.key(scope)
    inputs = rule.inputs(
        {**scope, "run": run_view(row["id"], rule.name, key, firing.mode, firing.scheduled_for)}, firing.unmade
    )
    return key, structs.replace(firing, inputs=Raw(inputs.encoded), sources=inputs.sources, unmade=None)
