"""Run control, one run at a time or in bulk."""

import asyncio
import time
from uuid import UUID

from aiohttp import web

from hairspring_core import clock
from hairspring_core.gates.dedupe import fingerprint
from hairspring_core.messages.api import RunView
from hairspring_core.messages.control import ACTIONS, Action, Control, Controlled, ControlMany, Refused
from hairspring_core.runs.states import ENDINGS
from hairspring_core.store.runs import control
from hairspring_core.values import data, limits
from hairspring_core.values.times import parse_instant
from hairspring_services.gateway.access.audit import note
from hairspring_services.gateway.access.roles import ACT
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.control import selection
from hairspring_services.gateway.control.actions import NO_SUCH_RUN, RunAction, carry_out
from hairspring_services.gateway.route import Handler, Route
from hairspring_services.gateway.routes.runs import run_id_of
from hairspring_services.gateway.views import runs as views
from hairspring_services.gateway.web import Refusal, idempotency_key, number, read_json, text_of

_EFFECT_SECONDS = 1.0  # how long one run is given to show the effect
_BULK_SECONDS = 10.0
_REFUSALS_SHOWN = 100


def _run_action(action: Action, options: Control, request: web.Request) -> RunAction:
    if options.forget_records and action != "rollback":
        raise Refusal(400, "Only a rollback takes forget_records.")
    if options.force and action != "retry":
        raise Refusal(400, "Only a retry takes force.")
    if action != "release" and (options.step is not None or options.data is not None):
        raise Refusal(400, "Only a release takes step and data.")
    key = idempotency_key(request)
    return RunAction(action, options, UUID(bytes=fingerprint("", action, key)) if key else None)


def _one(action: Action) -> Handler:
    async def act(gateway: Gateway, request: web.Request) -> RunView | Controlled:
        run_id, run_action = run_id_of(request), _run_action(action, await read_json(request, Control), request)
        began = clock.now()
        if reason := (await carry_out(gateway, run_action, [run_id])).get(run_id):
            verb = "roll back" if action == "rollback" else action
            raise Refusal(404 if reason == NO_SUCH_RUN else 409, f"Cannot {verb} run {run_id}: {reason}.")
        if action == "rollback":
            return Controlled(1, 0, [], None)
        deadline, pause = time.monotonic() + _EFFECT_SECONDS, 0.01
        while run := await views.one(gateway.database, run_id):
            if time.monotonic() > deadline or _shows_effect(action, run, began):
                return run
            await asyncio.sleep(pause := pause * 1.5)
        raise Refusal(404, "The run has since been removed.")

    act.__doc__ = f"{ACTIONS[action].capitalize()}: this one. It honours Idempotency-Key."
    return act


def _shows_effect(action: Action, run: RunView, began: float) -> bool:
    if run.state in ENDINGS or action == "retry":
        return True
    if action == "release":
        ends = (attempt.finished_at for step in run.steps or () for attempt in step.attempts)
        return run.state == "paused" or any(end and parse_instant(end) >= began for end in ends)
    return run.state == "paused" if action == "pause" else action == "resume" and run.state != "paused"


def _many(action: Action) -> Handler:
    async def act(gateway: Gateway, request: web.Request) -> Controlled:
        wanted = await read_json(request, ControlMany)
        run_action = _run_action(action, wanted, request)
        if wanted.trigger is None and wanted.state is None and wanted.ids is None:
            raise Refusal(400, "Say which runs, by trigger, state or ids.")
        ids = [number(text, "An id", 0, 2**63 - 2) for text in wanted.ids or ()]
        if wanted.trigger is not None and not await control.trigger_ever_existed(
            gateway.database, text_of(wanted.trigger, "trigger")
        ):
            raise Refusal(404, f"There is no trigger {wanted.trigger!r}.")
        if len(data.encode(wanted.data)) > limits.MIB // 16:
            raise Refusal(413, "In bulk, data may take up to 64 KiB, since each run gets a copy.")
        span, result = await _span(gateway, wanted), Controlled(0, 0, [], None)
        deadline = time.monotonic() + _BULK_SECONDS
        while batch := await selection.next_batch(
            gateway.database, action, wanted.trigger, wanted.state, ids or None, span
        ):
            reasons = await carry_out(gateway, run_action, batch)
            result.count += len(batch) - len(reasons)
            result.refused += len(reasons)
            result.refusals += [Refused(str(run_id), reason) for run_id, reason in reasons.items()]
            del result.refusals[_REFUSALS_SHOWN:]
            span = range(batch[-1] + 1, span.stop) if action in selection.OLDEST_FIRST else range(span.start, batch[-1])
            if time.monotonic() > deadline:
                result.next = f"{span.start}-{span.stop}"
                break
        triggers = [] if wanted.trigger is None else [f"triggers/{wanted.trigger}"]
        detail = f"{result.count:,} {wanted.state or 'of any state'}, {result.refused:,} refused"
        note(request, *triggers, *(f"runs/{run_id}" for run_id in ids), detail=detail)
        return result

    act.__doc__ = f"{ACTIONS[action].capitalize()}: those that a filter picks. It honours Idempotency-Key."
    return act


async def _span(gateway: Gateway, wanted: ControlMany) -> range:
    """The ids still to be gone through. Runs made after the first request are left out, so that it comes to an end."""
    if wanted.cursor is not None:
        start, _, stop = wanted.cursor.partition("-")
        return range(number(start, "cursor", 0), number(stop, "cursor", 0))
    if wanted.ids:
        return range(1, 2**63 - 1)
    return range(1, await control.next_run_id(gateway.database))


ROUTES = [
    *(
        Route(
            "POST",
            f"/v1/runs/{{id}}/{name}",
            _one(name),
            Controlled if name == "rollback" else RunView,
            Control,
            who=ACT,
        )
        for name in ACTIONS
    ),
    *(Route("POST", f"/v1/runs/{name}", _many(name), Controlled, ControlMany, who=ACT) for name in ACTIONS),
]
