"""Works out what a request changes, and checks that the result would be whole. It writes nothing."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap
from typing import Any

import msgspec

from hairspring_core.definitions import document
from hairspring_core.definitions.document import SETTINGS, Checked, Definitions, Key
from hairspring_core.definitions.polls import PollCursor
from hairspring_core.definitions.problems import Problem
from hairspring_core.definitions.settings import Defaults
from hairspring_core.definitions.steps.call import is_for_calls
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.definitions.workflows import steps_in
from hairspring_core.messages.api import Change
from hairspring_core.store.definitions.applying import Stored
from hairspring_core.timing.timing import cadence_of
from hairspring_core.validation import linking
from hairspring_core.validation.alert_references import own_alerts, used_for_telling, watched_triggers
from hairspring_core.values import data
from hairspring_services.gateway.applying import calls
from hairspring_services.gateway.applying.renaming import renamed, renames_in
from hairspring_services.gateway.unreadable import cannot_read, unreadable_entries

API_OWNER = "api"
# Other entries need only the names of these, and these refer to nothing.
_SELF_CONTAINED = ("webhooks", "queues")


@dataclass(slots=True)
class Request:
    checked: Checked
    owner: str
    prune: bool = False
    force: bool = False  # a prune may drop what triggers hold
    take_over: bool = False
    allow_ended: bool = False  # new schedules may be over already, as in an export
    keep_owner: bool = False  # an edit of one entry leaves it with the owner that it has
    delete: Collection[Key] = ()
    renames: Mapping[str, str] = field(default_factory=dict)  # of triggers, beside those that the entries ask for
    guard: Callable[[Mapping[Key, Stored]], None] | None = None  # raises if what is stored rules the request out


@dataclass
class Changes:
    definitions: Definitions  # what is written, with all that it refers to
    written: dict[Key, Stored] = field(default_factory=dict)
    created: set[Key] = field(default_factory=set)
    deleted: list[Key] = field(default_factory=list)
    unchanged: int = 0
    renewed: list[str] = field(default_factory=list)  # the triggers that need a new version
    anchors: dict[str, float] = field(default_factory=dict)  # what their schedules count from
    renames: dict[str, str] = field(default_factory=dict)  # new names by old
    before: dict[Key, Stored] = field(default_factory=dict)  # what is stored, under the new names
    kept: list[Key] = field(default_factory=list)  # not pruned, since unfinished runs use them

    @cached_property
    def _old_names(self) -> dict[str, str]:
        return {new: old for old, new in self.renames.items()}

    def old_name(self, trigger: str) -> str:
        return self._old_names.get(trigger, trigger)

    def listed(self) -> list[Change]:
        written = [
            Change(*key, "renamed", was)
            if key[0] == "triggers" and (was := self._old_names.get(key[1]))
            else Change(*key, "created" if key in self.created else "updated")
            for key, entry in self.written.items()
            if entry.owner != calls.OWNER
        ]
        return [*written, *(Change(*key, "deleted") for key in self.deleted if not self.is_for_calls(key))]

    def is_for_calls(self, key: Key) -> bool:
        return key in self.before and self.before[key].owner == calls.OWNER

    def names(self, section: str) -> list[str]:
        return [name for kind, name in self.written if kind == section]

    def specs(self, section: str) -> dict[str, str]:
        return {name: entry.spec for (kind, name), entry in self.written.items() if kind == section}

    def deleted_names(self, section: str) -> list[str]:
        return [name for kind, name in self.deleted if kind == section]

    @property
    def touches_settings(self) -> bool:
        return SETTINGS in self.written or SETTINGS in self.deleted


def work_out(request: Request, stored: dict[Key, Stored], now: float, live_workflows: Collection[str] = ()) -> Changes:
    """`stored` has every entry that could bear on the request. `live_workflows` are unfinished runs'. Raises InvalidDefinitions."""
    if request.guard:
        request.guard(stored)
    entries, unreadable = request.checked.entries, _unreadable_left_out(request, stored)
    # An edit that is guarded was made for the one trigger that it names.
    renames, problems = ({}, []) if request.guard else renames_in(entries, stored)
    touched, former_keys = set[Key](), stored.keys()
    if renames := renames | dict(request.renames):
        stored, touched = renamed(stored, renames, entries)
    leaving = {key for key in request.delete if key in stored}
    if request.prune:
        named = entries.keys() | request.checked.broken
        leaving |= {key for key, entry in stored.items() if entry.owner == request.owner and key not in named}
    staying = {
        key: data.decode(entry.spec) for key, entry in stored.items() if key not in entries and key not in leaving
    }
    # Pruning never removes what a remaining entry uses, nor what that uses in turn.
    problems += request.checked.problems
    running = [(("workflows", ""), data.decode(spec)) for spec in live_workflows]
    for_calls = {key: entry for key, entry in staying.items() if stored[key].owner == calls.OWNER}
    users, kept = [*running, *entries.items(), *(item for item in staying.items() if item[0] not in for_calls)], []
    for key in (*entries, *request.delete, *(("triggers", name) for pair in renames.items() for name in pair)):
        if key[0] == "triggers" and is_for_calls(key[1]) and (key not in stored or stored[key].owner == calls.OWNER):
            problems.append(
                Problem(key, "names that begin with call: are Hairspring's own, for the runs that `call` makes")
            )
    while users and leaving:
        for used in {*_uses(*(user := users.pop())), *used_for_telling(*user)} & leaving:
            if used in request.delete:
                problems.append(Problem(used, f"is in use by {user[0][1]!r}; delete or change that first"))
            kept += [used] if user[0] == ("workflows", "") else []
            leaving.remove(used)
            staying[used] = data.decode(stored[used].spec)
            users.append((used, staying[used]))

    for key, entry in for_calls.items():
        if ("workflows", entry["workflow"]) in leaving:
            leaving.add(key)
            del staying[key]
    # An alert does not keep a trigger alive. Those of its triggers that were not loaded are known to exist.
    for key in own_alerts(leaving.intersection(request.delete), staying):
        leaving.add(key)
        del staying[key]
    watched = watched_triggers(staying)
    for key in watched.keys() & leaving:
        problems.append(Problem(key, f"is named by the alert {watched[key]!r}; take it out of that first"))

    written, created, unchanged = {}, set(), 0
    for key, entry in entries.items():
        spec, old = data.encode(entry).decode(), stored.get(key)
        same = old is not None and (old.spec == spec or data.identity(data.decode(old.spec)) == data.identity(entry))
        if old is None:
            written[key] = Stored(request.owner, spec)
            created.add(key)
        elif not same and key not in request.checked.broken and (moved := _moved_since(key, entry, old)):
            problems.append(moved)
        elif same and key not in touched and (old.owner == request.owner or not request.take_over):
            unchanged += 1
        elif request.keep_owner or (same and not request.take_over):
            written[key] = Stored(old.owner, spec)
        elif request.take_over or old.owner in (request.owner, API_OWNER):
            written[key] = Stored(request.owner, spec)
        else:
            message = f"belongs to the owner {old.owner!r}; apply as that owner, or take it over with --take-over"
            problems.append(Problem(document.path_of(key), message))
    written |= {key: stored[key] for key in sorted(touched & staying.keys())}
    if any(section == "workflows" for section, _ in written):
        for key, entry in calls.triggers_for_calls(staying | entries).items():
            if key not in stored:
                staying[key], written[key] = entry, Stored(calls.OWNER, data.encode(entry).decode())
                created.add(key)
    changed = written.keys() | leaving
    triggers = {key: entry for key, entry in (*staying.items(), *entries.items()) if key[0] == "triggers"}
    everything = SETTINGS in changed and _defaults(entries.get(SETTINGS, {})) != _defaults(
        data.decode(stored[SETTINGS].spec) if SETTINGS in stored else {}
    )
    # Connections, queues and other triggers are read as they stand at each use, so no trigger's version holds one.
    versioned = {key for key in changed if key[0] not in ("connections", "queues", "triggers")}
    renewed = [
        key[1] for key, entry in triggers.items() if everything or key in changed or _uses(key, entry) & versioned
    ]
    checked = [name for _, name in triggers] if SETTINGS in changed else renewed
    anchors = {name: anchor_of(triggers["triggers", name], stored.get(("triggers", name)), now) for name in checked}

    def may_have_ended(name: str) -> bool:
        old = stored.get(key := ("triggers", name))
        return request.allow_ended or (old is not None and _schedule(data.decode(old.spec)) == _schedule(triggers[key]))

    for key in unreadable:
        staying.pop(key, None)
    whole = Checked(entries, request.checked.broken | unreadable - leaving | watched.keys() - triggers.keys(), problems)
    definitions = linking.link(whole, staying, anchors, may_have_ended)
    # A renamed trigger's row lives on, but an alert that moved with it is written afresh.
    deleted = sorted(leaving | {key for key in former_keys - stored.keys() - entries.keys() if key[0] == "alerts"})
    return Changes(definitions, written, created, deleted, unchanged, renewed, anchors, renames, stored, kept)


def _unreadable_left_out(request: Request, stored: Mapping[Key, Stored]) -> set[Key]:
    """The entries that cannot be read, if the request can do without them. Overwriting one would drop what is not understood."""
    if not (causes := unreadable_entries(stored)):
        return set()
    entries = request.checked.entries
    needed = {*entries, *request.checked.broken}.union(*starmap(_uses, entries.items()))
    for key, cause in causes.items():
        if key in needed or key[0] not in _SELF_CONTAINED:
            raise cannot_read(key, cause)
    return set(causes)


def _uses(key: Key, spec: Any) -> set[Key]:
    if key[0] == "workflows":
        called = {("workflows", name) for name in calls.called_by(spec)}
        return called.union(*(_connections(step) | _queues(step) for step in steps_in(spec)))
    if key[0] != "triggers":
        return set()
    webhook = (spec.get("event") or {}).get("webhook") or ""
    named = {("workflows", spec["workflow"]), ("webhooks", webhook), ("calendars", spec.get("calendar") or "")}
    named.add(("queues", (spec.get("queue") or {}).get("name") or ""))
    named |= {("triggers", upstream) for upstream in upstreams_of(spec)}
    named = named.union(*map(_connections, spec.get("constraints") or ()))
    return named | _connections(spec["poll"]) if spec.get("poll") else named


def upstreams_of(trigger: Any) -> set[str]:
    return set(filter(None, ((trigger.get("activity") or {}).get("trigger"), trigger.get("input_from"))))


def _connections(user: Any) -> set[Key]:
    """Of a step, a poll or a constraint."""
    holders = [user.get("wait_for") or user, *user.get("code", {}).get("wait_for", {}).values()]
    uses = (holder.get(kind) for holder in holders for kind in ("http", "sql", "audience", "count"))
    return {("connections", use["connection"]) for use in uses if use and use.get("connection")}


def _queues(step: Any) -> set[Key]:
    uses = map(step.get, ("enqueue", "for_each"))
    return {("queues", use["queue"]) for use in uses if type(use) is dict and "queue" in use}


def _since(entry: Any) -> Any:
    return (entry.get("event") or {}).get("since")


def _moved_since(key: Key, entry: Any, old: Stored) -> Problem | None:
    if _since(entry) not in (None, _since(data.decode(old.spec))):
        return Problem(
            (*key, "event", "since"), "is locked once the trigger exists; to replay again, make a new trigger"
        )
    if old.locked_since and (cursor := (entry.get("poll") or {}).get("cursor")):
        since = data.encode(msgspec.convert(cursor, PollCursor).since).decode()
        if since != old.locked_since:
            message = (
                f"is locked at {old.locked_since}, since items have been read; to start afresh, make a new trigger"
            )
            return Problem((*key, "poll", "cursor", "since"), message)
    return None


def _schedule(trigger: Any) -> Any:
    return (trigger.get("poll") or trigger).get("schedule")


def _defaults(settings: Any) -> Defaults:
    return msgspec.convert({name: settings[name] for name in Defaults.__struct_fields__ if name in settings}, Defaults)


def anchor_of(entry: Any, old: Stored | None, now: float) -> float:
    keeps_cadence = old and old.cadence and old.cadence == cadence_of(msgspec.convert(entry, Trigger))
    return old.anchored_at if old and keeps_cadence else now
