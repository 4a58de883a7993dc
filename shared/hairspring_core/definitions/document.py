"""A set of definitions: its sections, and the checks within each entry."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hairspring_core.definitions import shape, tests
from hairspring_core.definitions.alerts import Alert, Contact
from hairspring_core.definitions.calendars import Calendar
from hairspring_core.definitions.connections import Connection
from hairspring_core.definitions.fields import Spec, check_name
from hairspring_core.definitions.problems import Path, Problem
from hairspring_core.definitions.queues import Queue
from hairspring_core.definitions.settings import Settings
from hairspring_core.definitions.streams import StreamSource
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.definitions.webhooks import Webhook
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.values import limits
from hairspring_core.values.data import excerpt, suggest, type_name

SECTIONS: dict[str, type[Spec]] = {
    "settings": Settings,
    "webhooks": Webhook,
    "streams": StreamSource,
    "connections": Connection,
    "calendars": Calendar,
    "queues": Queue,
    "workflows": Workflow,
    "triggers": Trigger,
    "contacts": Contact,
    "alerts": Alert,
}

# A section and a name. The settings are one entry, whose name is empty.
Key = tuple[str, str]
SETTINGS: Key = ("settings", "")


class Definitions(Spec, frozen=True):
    """Hairspring definitions: triggers, the workflows that they run, and what those need."""

    settings: Settings = Settings()
    webhooks: dict[str, Webhook] = {}  # noqa: RUF012
    streams: dict[str, StreamSource] = {}  # noqa: RUF012
    connections: dict[str, Connection] = {}  # noqa: RUF012
    calendars: dict[str, Calendar] = {}  # noqa: RUF012
    queues: dict[str, Queue] = {}  # noqa: RUF012
    workflows: dict[str, Workflow] = {}  # noqa: RUF012
    triggers: dict[str, Trigger] = {}  # noqa: RUF012
    contacts: dict[str, Contact] = {}  # noqa: RUF012
    alerts: dict[str, Alert] = {}  # noqa: RUF012


@dataclass(frozen=True, slots=True)
class Checked:
    """Entries as plain data, each sound in itself."""

    entries: dict[Key, Any]
    broken: set[Key]  # named, but too faulty to read: a reference to one is no further fault
    problems: list[Problem]


def path_of(key: Key) -> Path:
    return key[:1] if key == SETTINGS else key


def nest(entries: Mapping[Key, Any]) -> dict[str, Any]:
    """Entries in the form that users write."""
    document: dict[str, Any] = {section: {} for section in SECTIONS}
    for (section, name), entry in entries.items():
        if section == "settings":
            document[section] = entry
        else:
            document[section][name] = entry
    return {section: content for section, content in document.items() if content}


def _entries(document: Any, problems: list[Problem]) -> Iterator[tuple[Key, Any]]:
    if type(document) is not dict:
        problems.append(Problem((), f"definitions are a mapping of sections, not {type_name(document)}"))
        return
    for section, content in document.items():
        if section == tests.SECTION:
            continue
        if section not in SECTIONS:
            hint = suggest(section, [*SECTIONS, tests.SECTION]) or f"; the sections are {', '.join(SECTIONS)}"
            problems.append(Problem((section,), f"unknown section {excerpt(section, 60)!r}{hint}"))
        elif content is None:
            continue
        elif section == "settings":
            yield SETTINGS, content
        elif type(content) is not dict:
            problems.append(Problem((section,), f"takes a mapping by name, not {type_name(content)}"))
        elif section == "triggers" and len(content) > limits.TRIGGERS:
            problems.append(Problem((section,), f"holds {len(content):,}; the limit is {limits.TRIGGERS:,}"))
        else:
            yield from (((section, name), entry) for name, entry in content.items())


def check_entries(document: Any) -> Checked:
    checked = Checked({}, set(), [])
    for key, entry in _entries(document, checked.problems):
        before = len(checked.problems)
        try:
            if key != SETTINGS:
                check_name(key[1])
        except ValueError as error:
            checked.problems.append(Problem(key, str(error)))
        entry = shape.conform(SECTIONS[key[0]], entry, path_of(key), checked.problems)
        if entry is not shape.BAD:
            checked.entries[key] = entry
        if len(checked.problems) > before:
            checked.broken.add(key)
    return checked
