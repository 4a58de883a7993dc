"""Tries one event against one trigger, with no stored state, and explains the result."""

from dataclasses import replace
from typing import Any

import msgspec

from hairspring_core.conditions import Finding
from hairspring_core.gates.event import Event
from hairspring_core.gates.matches import BasicCause, Candidate, match_trigger
from hairspring_core.gates.rule import GateError, Inputs, Listener, Rule
from hairspring_core.runs.firing import run_view
from hairspring_core.runs.states import Mode
from hairspring_core.templates import Scope


class Trial(msgspec.Struct):
    matched: bool
    tests: list[Finding]
    inputs: dict[str, Any]
    key: str | None = None
    reason: str | None = None  # why it did not match
    error: str | None = None  # why its run would fail at once


def findings(listener: Listener, event: Event, scope: Scope) -> list[Finding]:
    return list(listener.condition.explain(event.data, scope)) if listener.condition else []


def trial_inputs(rule: Rule, scope: Scope, key: str | None, mode: Mode) -> Inputs:
    """Those of a run that is not made. Raises GateError."""
    return rule.inputs({**scope, "run": run_view(0, rule.name, key, mode, None)})


def try_event(rule: Rule, event: Event) -> Trial:
    """It takes the event as verified."""
    if not rule.listens_to(event.topic or ""):
        return Trial(False, [], {}, reason=f"it listens to {', '.join(rule.topics)}")
    cause = BasicCause.of(event)
    trial = Trial(False, findings(rule, event, cause.scope), {})
    match = match_trigger(Candidate(0, rule), cause, False, replace(event, webhook=rule.webhook))
    if match is None or not (match.holds or match.error):
        trial.reason = "its when does not hold"
        return trial
    trial.matched, trial.key, failure = match.holds, match.key, match.error
    if failure is None:
        try:
            trial.inputs = trial_inputs(rule, cause.scope, trial.key, "test").values
        except GateError as error:
            failure = error
    trial.error = str(failure) if failure else None
    return trial
