"""Between a draft and the entries that it stands for."""

from collections.abc import Mapping
from hashlib import blake2b
from io import StringIO
from typing import Any

from hairspring_core.definitions import document
from hairspring_core.definitions.document import Key
from hairspring_core.definitions.fields import listed
from hairspring_core.definitions.problems import InvalidDefinitions, Problem
from hairspring_core.definitions.sources import Sources
from hairspring_core.definitions.yaml_writer import write_yaml
from hairspring_core.messages.drafts import Draft, StoredDraft
from hairspring_core.store.definitions.applying import Stored
from hairspring_core.validation.alert_references import own_alerts
from hairspring_core.values import data
from hairspring_services.gateway.applying.changes import API_OWNER, Request


class Conflict(InvalidDefinitions):
    """What is applied is not what the draft was made from."""


def document_of(draft: Draft) -> dict[str, Any]:
    alerts = {} if draft.alert is None else {"alerts": {draft.name: {**draft.alert, "triggers": [draft.name]}}}
    return {"triggers": {draft.name: draft.trigger}, **alerts}


def _own_alert(name: str, alert: Any) -> dict[str, Any] | None:
    if type(alert) is not dict or not own_alerts([("triggers", name)], {("alerts", name): alert}):
        return None
    return {option: value for option, value in alert.items() if option != "triggers"}


def own_alert(name: str, stored: Mapping[Key, Stored]) -> dict[str, Any] | None:
    entry = stored.get(("alerts", name))
    return _own_alert(name, data.decode(entry.spec)) if entry else None


def _tag(name: str, stored: Mapping[Key, Stored]) -> str | None:
    entry = stored.get(("triggers", name))
    return blake2b(data.encode([entry.spec, own_alert(name, stored)]), digest_size=16).hexdigest() if entry else None


def stored_draft(name: str, stored: Mapping[Key, Stored]) -> StoredDraft:
    entry, own = stored["triggers", name], own_alert(name, stored)
    others = [
        alert
        for (section, alert), found in sorted(stored.items())
        if section == "alerts" and (alert != name or own is None)
        if name in listed(data.decode(found.spec).get("triggers") or name)
    ]
    return StoredDraft(Draft(name, data.decode(entry.spec), own, _tag(name, stored)), entry.owner, others)


def is_stale(draft: Draft, stored: Mapping[Key, Stored]) -> bool:
    return draft.replaces not in (None, _tag(draft.name, stored))


def conflicts(draft: Draft, stored: Mapping[Key, Stored]) -> list[Problem]:
    at, tag = ("triggers", draft.name), _tag(draft.name, stored)
    if tag != draft.replaces:
        if draft.replaces is None:
            return [Problem(at, "a trigger of this name exists; choose another name, or edit that one")]
        return [Problem(at, f"has been {'changed' if tag else 'deleted'} since this draft was made from it")]
    if draft.alert is not None and ("alerts", draft.name) in stored and own_alert(draft.name, stored) is None:
        return [Problem(("alerts", draft.name), "an alert of this name exists, and watches other triggers")]
    return []


def request_of(draft: Draft, stored: Mapping[Key, Stored]) -> Request:
    """The guard runs on the entries that the apply commits against, so no edit can come between."""

    def guard(current: Mapping[Key, Stored]) -> None:
        if problems := conflicts(draft, current):
            raise Conflict(problems)

    old = stored.get(("triggers", draft.name))
    drops_alert = old and draft.alert is None and own_alert(draft.name, stored) is not None
    return Request(
        document.check_entries(document_of(draft)),
        old.owner if old else API_OWNER,  # so that an alert added to a file's trigger is pruned with it
        keep_owner=True,
        delete=[("alerts", draft.name)] if drops_alert else (),
        guard=guard,
    )


def to_yaml(draft: Draft) -> str:
    text = StringIO()
    write_yaml(document_of(draft), text)
    return text.getvalue()


def from_yaml(sources: Sources, replaces: str | None) -> Draft:
    """Raises InvalidDefinitions for anything that a draft could not hold."""
    triggers, alerts = sources.document.get("triggers"), sources.document.get("alerts", {})
    if type(triggers) is not dict or len(triggers) != 1:
        raise InvalidDefinitions([Problem(("triggers",), "needs exactly one trigger, under its name")])
    [(name, trigger)] = triggers.items()
    problems = [
        Problem((section,), "has no place in a draft, which holds a trigger and its alert; apply it from a file")
        for section in sources.document.keys() - {"triggers", "alerts"}
    ]
    if type(trigger) is not dict:
        problems.append(Problem(("triggers", name), f"takes a mapping, not {data.type_name(trigger)}"))
    alert = _own_alert(name, alerts.get(name)) if type(alerts) is dict else None
    if alerts and (alert is None or len(alerts) > 1):
        message = f"holds only the trigger's own alert here: one named {name!r}, whose triggers lists that name alone"
        problems.append(Problem(("alerts",), message))
    if problems:
        raise InvalidDefinitions(problems)
    return Draft(name, trigger, alert, replaces)
