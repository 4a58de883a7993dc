"""Carries out an action on a batch of runs, and says why not where it cannot."""

from dataclasses import dataclass
from uuid import UUID, uuid4

from hairspring_core import clock
from hairspring_core.gates.event import Event
from hairspring_core.messages.control import Action, Control
from hairspring_core.messages.internal import RetryReply, RetryRequest
from hairspring_core.runs import journal
from hairspring_core.runs.states import ENDINGS, STATE_OF
from hairspring_core.runs.waits import wait_output
from hairspring_core.store.runs import control
from hairspring_core.values import data
from hairspring_services.gateway.context import Gateway
from hairspring_services.gateway.control.releasable import releasable
from hairspring_services.gateway.control.undone import undone
from hairspring_services.gateway.evaluator_requests import ask_evaluator

NO_SUCH_RUN = "there is no such run"


@dataclass(frozen=True, slots=True)
class RunAction:
    action: Action
    options: Control
    request: UUID | None  # from its Idempotency-Key


async def carry_out(gateway: Gateway, wanted: RunAction, ids: list[int]) -> dict[int, str]:
    """Returns the reason for each run that it left alone."""
    reasons: dict[int, str] = {}
    if wanted.action == "retry":
        if not wanted.options.force:
            reasons = await undone(gateway.database, ids)
            for run_id in (
                await control.already_controlled(gateway.database, wanted.request, list(reasons)) if reasons else ()
            ):
                del reasons[run_id]
        # Asking is repeated too, so there is always a key.
        body = data.encode(RetryRequest([run_id for run_id in ids if run_id not in reasons], wanted.request or uuid4()))
        reply = await ask_evaluator(gateway.bus, "retry", body, RetryReply, "Look at the runs before asking again.")
        done, reasons = reply.done, reasons | reply.refusals
    elif wanted.action == "rollback":
        done = await _roll_back(gateway, wanted, ids)
    else:
        done = await _control(gateway, wanted, ids)
    if not (refused := set(ids) - set(done)):
        return {}
    stages = await control.stages_of(gateway.database, list(refused))
    return {run_id: reasons.get(run_id) or _why_not(wanted, stages.get(run_id)) for run_id in sorted(refused)}


async def _control(gateway: Gateway, wanted: RunAction, ids: list[int]) -> list[int]:
    action, database, entry = wanted.action, gateway.database, None
    if action == "release":
        now, given = clock.now(), wanted.options.data
        event = Event(str(wanted.request or uuid4()), None, {} if given is None else given, now, now)
        entry = journal.release(wanted.options.step, wait_output(event.view(), released=True))
        before = await control.already_controlled(database, wanted.request, ids)
        ids = [*before, *await releasable(database, ids, wanted.options.step)]
    elif action == "pause" or action == "resume":
        entry = journal.control(action)
    why = f"it was {'killed' if action == 'kill' else 'stopped'} by hand"
    done = await control.control_runs(database, action, ids, entry=entry, reason=why, request=wanted.request)
    if done:
        await gateway.bus.hint("runs")
        await gateway.bus.hint("entries")
        await gateway.bus.hint("timers")
    return done


async def _roll_back(gateway: Gateway, wanted: RunAction, ids: list[int]) -> list[int]:
    """If this is cut short, the clock forgets the rest."""
    forget = wanted.options.forget_records
    done = await control.roll_back_runs(gateway.database, ids, wanted.request, forget=forget)
    while forget and await control.forget_records(gateway.database, done):
        pass
    return done


def _why_not(wanted: RunAction, stage: str | None) -> str:
    if stage is None:
        return NO_SUCH_RUN
    if stage in ENDINGS:
        return f"it has ended as {stage}"
    if wanted.action == "release":
        step = wanted.options.step
        return f"its step {data.excerpt(step)!r} is not a wait in progress" if step else "it is not in a wait"
    state = next(state for live, state in STATE_OF.items() if live == stage)
    return f"it is {state}, and has not ended; stop it first"
