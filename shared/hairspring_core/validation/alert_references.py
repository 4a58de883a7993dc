"""What alerts, contacts, and the steps that tell people need of other entries."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from msgspec import UNSET

from hairspring_core.definitions.document import Definitions, Key
from hairspring_core.definitions.fields import Faults, listed
from hairspring_core.definitions.problems import Path
from hairspring_core.definitions.workflows import steps_in

_SETTINGS = ("settings", "")
_NO_SERVER = "needs a mail server: add smtp, with host and from, under settings"


def alert_faults(definitions: Definitions, broken: Collection[Key], absent: Callable[..., Faults]) -> Faults:
    """`absent(section, name, *path)` gives the fault of a name that nothing has."""

    def unknown(section: str, names: str | list[str], *at: str | int) -> Faults:
        if isinstance(names, str):
            yield from absent(section, names, *at)
        else:
            for index, name in enumerate(names):
                yield from absent(section, name, *at, index)

    mailing: list[Path] = [("contacts", name, "email") for name, way in definitions.contacts.items() if way.email]
    for name, alert in definitions.alerts.items():
        yield from unknown("contacts", alert.to, "alerts", name, "to")
        yield from unknown("triggers", alert.triggers or [], "alerts", name, "triggers")
    for name, workflow in definitions.workflows.items():
        for at, step in workflow.placed_steps:
            if step.notify is not UNSET:
                yield from unknown("contacts", step.notify.to, "workflows", name, *at, "notify", "to")
            if step.approval is not UNSET:
                yield from unknown("contacts", step.approval.to or [], "workflows", name, *at, "approval", "to")
            if step.email is not UNSET:
                mailing.append(("workflows", name, *at, "email"))
    if not definitions.settings.smtp and _SETTINGS not in broken:
        yield from ((at, _NO_SERVER) for at in mailing)


def used_for_telling(key: Key, entry: Any) -> Iterator[Key]:
    """The contacts and settings that an entry, as plain data, cannot do without."""
    section = key[0]
    if section == "alerts":
        yield from (("contacts", name) for name in listed(entry["to"]))
    elif section == "contacts" and "email" in entry:
        yield _SETTINGS
    elif section == "workflows":
        for step in steps_in(entry):
            if "email" in step:
                yield _SETTINGS
            elif told := step.get("notify") or step.get("approval"):
                yield from (("contacts", name) for name in listed(told["to"])) if told.get("to") else ()


def watched_triggers(entries: Mapping[Key, Any]) -> dict[Key, str]:
    """Each trigger that an alert among these entries names, with that alert."""
    return {
        ("triggers", str(trigger)): name
        for (section, name), entry in entries.items()
        if section == "alerts"
        for trigger in listed(entry.get("triggers") or [])
    }


def own_alerts(keys: Iterable[Key], entries: Mapping[Key, Any]) -> set[Key]:
    """The alerts that have the name of a trigger among `keys`, and watch it alone."""
    return {
        ("alerts", name)
        for section, name in keys
        if section == "triggers" and entries.get(("alerts", name), {}).get("triggers") in (name, [name])
    }
