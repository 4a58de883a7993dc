"""What the evaluator, which stores events, and the runner, whose runs wait for them, must agree on."""

from functools import lru_cache
from typing import Any

from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.steps.wait_for import WaitFor
from hairspring_core.definitions.workflows import steps_in
from hairspring_core.gates.dedupe import fingerprint
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration


@lru_cache(maxsize=256)
def event_waits(workflow: str) -> tuple[WaitFor, ...]:
    """Of a workflow in JSON."""
    steps = list(steps_in(data.decode(workflow)))
    declared = [wait for step in steps for wait in step.get("code", {}).get("wait_for", {}).values()]
    waits = data.decode_as(data.encode([step.get("wait_for") for step in steps] + declared), list[WaitFor | None])
    return tuple(wait for wait in waits if wait and wait.topic)


def clause_of(wait: WaitFor) -> str:
    """Names what picks the events out, and no version, so that an edit elsewhere keeps the events stored for it."""
    picks = data.canonical([sorted(listed(wait.topic or [])), wait.key, wait.condition])
    return fingerprint("", "clause", picks.decode()).hex()


def lookback_of(wait: WaitFor) -> float:
    return parse_duration(wait.lookback) if wait.lookback else 0.0


def address_of(trigger_id: int, clause: str, key: str) -> bytes:
    return fingerprint(str(trigger_id), clause, key)


def stamp_of(event: dict[str, Any]) -> bytes:
    """By which a run tells its own event from those that it waits for."""
    return fingerprint("", event["topic"] or "", f"{event['time']} {event['id']}")
