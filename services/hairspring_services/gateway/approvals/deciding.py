"""Checks a decision, and gives it to its run."""

from typing import Any

from msgspec import UNSET

from hairspring_core import clock
from hairspring_core.definitions.steps.approval import Approval
from hairspring_core.messages.control import Decided, Decision
from hairspring_core.runs.journal import answer
from hairspring_core.store.runs.approvals import OpenApproval, decide_approval
from hairspring_core.values import data
from hairspring_core.values.times import format_instant
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.web import Refusal

MOST_BYTES = 64 * 1024
CLOSED = "This approval is no longer open: it has been decided, its time is up, or its run has been stopped."


def request_of(approval: OpenApproval) -> Approval:
    return data.decode_as(approval.request, Approval)


def _checked(request: Approval, given: dict[str, Any]) -> dict[str, Any]:
    for name in given.keys() - request.fields.keys():
        raise Refusal(400, f"The approval has no field {data.excerpt(name, 60)!r}{data.suggest(name, request.fields)}.")
    values = {name: given.get(name, field.default) for name, field in request.fields.items()}
    for name, value in values.items():
        if fault := "needs a value" if value is UNSET else request.fields[name].mismatch(value):
            raise Refusal(400, f"The field {name!r} {fault}.")
    return values


async def decide(
    gateway: Gateway, run_id: int, approval: OpenApproval, approved: bool, by: str, decision: Decision
) -> Decided:
    fields = _checked(request_of(approval), decision.fields) if approved else {}
    decided = Decided(approved, by, format_instant(clock.now()), decision.comment or None, fields)
    if not await decide_approval(gateway.database, run_id, approval.attempt_id, answer(approval.attempt_id, decided)):
        raise Refusal(409, CLOSED)
    await gateway.bus.hint("runs")
    await gateway.bus.hint("entries")
    return decided
