"""Tries one event against one trigger, with no stored state, and explains the result."""

from typing import Any

import msgspec

from hairspring.conditions import Finding
from hairspring.gates.event import Event
from hairspring.gates.rule import GateError, Rule
from hairspring.runs.firing import run_view


class Trial(msgspec.Struct):
    matched: bool
    tests: list[Finding]
    inputs: dict[str, Any]
    key: str | None = None
    reason: str | None = None  # why it did not match
    error: str | None = None  # why its run would fail at once


def try_event(rule: Rule, event: Event) -> Trial:
    if not rule.listens_to(event.topic or ""):
        return Trial(False, [], {}, reason=f"it listens to {', '.join(rule.topics)}")
    scope: dict[str, Any] = {"event": event.view()}
    trial = Trial(False, list(rule.condition.explain(event.data, scope)) if rule.condition else [], {})
    try:
        trial.matched = rule.accepts(event, scope)
        if not trial.matched:
            trial.reason = "its when does not hold"
            return trial
        trial.key = rule.key(scope)
        rule.business_id(scope)
        scope["run"] = run_view(0, rule.name, trial.key, "test", None)
        trial.inputs = rule.inputs(scope).values
    except GateError as error:
        trial.error = str(error)
    return trial
