"""Keeps a scheduler to its own triggers: those that belong to its owner, and run one of its workflows."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from hairspring_core.definitions.document import Key
from hairspring_core.messages.api import RunView
from hairspring_core.store.access import ownership
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.applying import Stored
from hairspring_core.templates import strings_in
from hairspring_core.values import data
from hairspring_services.gateway.access.roles import Caller
from hairspring_services.gateway.web import Refusal

BODY_BYTES = 64 * 1024

# Listed by what is allowed, so that a new option is closed to schedulers until someone has thought about it. The rest
# reach events, connections, queues, pools or other triggers, or get ahead of other people's runs.
_OPTIONS = (
    *("workflow", "schedule", "manual", "description", "labels", "inputs", "key", "delay", "ttl", "calendar"),
    *("off_days", "concurrency", "rate_limit", "priority", "retry", "stop_after", "pause_after_failures", "disable_at"),
)
# The one evaluator renders everybody's templates, and an expression that builds lists can hold it for most of a second.
_FILTERS = ("date", "instant", "timestamp", "plus", "minus", "default", "string")
_LITERAL = r"""\s*(?:'[^'\\]*'|"[^"\\]*"|[\w.]+)\s*"""
_FILTER = rf"\|\s*(?:{'|'.join(_FILTERS)})\s*(?:\({_LITERAL}(?:,{_LITERAL})?\)\s*)?"
_COSTLY = re.compile(rf"\{{\{{(?!\s*[\w.]+\s*(?:{_FILTER}){{0,4}}\}}\}})")
_MOST_EXPRESSIONS = 20
_RUN_FIELDS = (
    *("id", "trigger", "workflow", "state", "reason", "mode", "key", "event_id", "created_at", "started_at"),
    *("finished_at", "scheduled_for", "backfill"),
)


def check_trigger(caller: Caller, entry: Mapping[str, Any]) -> None:
    """Comes before validation, whose hints would name other people's entries."""
    if entry.get("workflow") not in (workflows := caller.workflows or []):
        raise Refusal(403, f"This token's triggers may run only {', '.join(workflows)}.")
    for name in entry:
        if name not in _OPTIONS:
            raise Refusal(403, f"A scheduler's trigger cannot have {name[:60]!r}. It takes {', '.join(_OPTIONS)}.")
    if type(caps := entry.get("concurrency")) is dict and "group" in caps:
        raise Refusal(403, "A scheduler's trigger cannot join a concurrency group.")
    if entry.get("priority") not in (None, "normal", "low"):
        raise Refusal(403, "A scheduler's trigger has the priority normal or low.")
    texts = [text for name in entry.keys() - {"description", "labels"} for _, text in strings_in(entry[name])]
    if sum(text.count("{{") for text in texts) > _MOST_EXPRESSIONS or any(map(_COSTLY.search, texts)):
        raise Refusal(
            403,
            f"A scheduler's trigger has at most {_MOST_EXPRESSIONS} expressions, each a dotted name with up to four of "
            f"the filters {', '.join(_FILTERS)}. Work anything else out in the workflow.",
        )


def check_stored(caller: Caller, names: Collection[str], stored: Mapping[Key, Stored]) -> None:
    """The guard of an apply, which sees the same revision that the change is made to."""
    for name in names:
        entry = stored.get(("triggers", name))
        if entry and (
            entry.owner != caller.owner or data.decode(entry.spec)["workflow"] not in (caller.workflows or ())
        ):
            raise Refusal(403, f"The name {name!r} is taken by a trigger that this token does not manage.")


async def foreign(database: Database, caller: Caller, names: list[str]) -> list[str]:
    """Those that are not the caller's, whether or not they exist."""
    return sorted({*names} - await ownership.own_triggers(database, caller.owner, caller.workflows, names))


async def own_runs(database: Database, caller: Caller, runs: list[RunView]) -> list[RunView]:
    """In outline: what a workflow has read, from a connection or an awaited event, is not the scheduler's to see."""
    own = await ownership.own_runs(database, caller.owner, caller.workflows, [int(run.id) for run in runs])
    return [_outline(run) for run in runs if int(run.id) in own]


def _outline(run: RunView) -> RunView:
    return RunView(**{name: getattr(run, name) for name in _RUN_FIELDS})
