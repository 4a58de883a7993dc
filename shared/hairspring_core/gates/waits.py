"""What the evaluator, which stores events, and the runner, whose runs wait for them, must agree on."""

from functools import lru_cache
from typing import Any

import msgspec

from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.steps.wait_for import WaitFor
from hairspring_core.gates.dedupe import fingerprint
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration


class _Step(msgspec.Struct):
    wait_for: WaitFor | None = None


class _Workflow(msgspec.Struct, rename={"last": "finally"}):
    steps: list[_Step]
    last: list[_Step] | None = None


@lru_cache(maxsize=256)
def event_waits(workflow: str) -> tuple[WaitFor, ...]:
    """Of a workflow in JSON."""
    parsed = data.decode_as(workflow, _Workflow)
    return tuple(
        step.wait_for for step in (*parsed.steps, *(parsed.last or ())) if step.wait_for and step.wait_for.topic
    )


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
