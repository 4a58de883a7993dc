"""Checks between entries: what one names must exist, and must fit."""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from msgspec import UNSET

from hairspring_core.definitions.connections import Connection
from hairspring_core.definitions.constraints import param_faults
from hairspring_core.definitions.document import Definitions, Key
from hairspring_core.definitions.fields import Faults
from hairspring_core.definitions.limits import Concurrency
from hairspring_core.definitions.problems import Path
from hairspring_core.definitions.queues import Enqueue
from hairspring_core.definitions.records import RecordsFrom
from hairspring_core.definitions.steps.call import Call, is_for_calls
from hairspring_core.definitions.steps.http import Http, is_absolute
from hairspring_core.definitions.steps.sql import Sql
from hairspring_core.definitions.triggers import Trigger
from hairspring_core.definitions.workflows import Workflow
from hairspring_core.templates import compile_template, strings_in
from hairspring_core.validation.activity_references import activity_faults
from hairspring_core.validation.alert_references import alert_faults
from hairspring_core.validation.record_references import record_faults
from hairspring_core.values import topics
from hairspring_core.values.data import suggest


def reference_faults(definitions: Definitions, broken: Collection[Key]) -> Faults:
    @cache
    def hint(section: str, name: str) -> str:
        return suggest(name, islice(getattr(definitions, section), 200)) or f"; define it under {section}"

    def absent(section: str, name: str, *at: str | int) -> Faults:
        if name and name not in getattr(definitions, section) and (section, name) not in broken:
            yield at, f"there is no {section.removesuffix('s')} {name!r}{hint(section, name)}"

    groups: dict[str, tuple[str, Concurrency]] = {}
    for name, trigger in definitions.triggers.items():
        yield from absent("workflows", trigger.workflow, "triggers", name, "workflow")
        if trigger.event and trigger.event.webhook:
            yield from absent("webhooks", trigger.event.webhook, "triggers", name, "event", "webhook")
        if trigger.queue:
            yield from absent("queues", trigger.queue.name, "triggers", name, "queue", "name")
        if trigger.activity:
            yield from absent("triggers", trigger.activity.trigger, "triggers", name, "activity", "trigger")
        if trigger.calendar:
            yield from absent("calendars", trigger.calendar, "triggers", name, "calendar")
        if (caps := trigger.concurrency) and caps.group:
            first, agreed = groups.setdefault(caps.group, (name, caps))
            if caps != agreed:
                message = (
                    f"differs from that of {first!r}; the triggers of a group have the same total, per_key and overflow"
                )
                yield ("triggers", name, "concurrency"), message
        workflow = definitions.workflows.get(trigger.workflow)
        if workflow and ("workflows", trigger.workflow) not in broken:
            for path, message in _input_faults(trigger, workflow):
                yield ("triggers", name, "inputs", *path), message
            for path, message in param_faults(trigger.constraints or [], workflow.inputs):
                yield ("triggers", name, *path), message
            if ("triggers", name) not in broken:
                yield from ((("triggers", name, "key"), message) for message in _key_faults(trigger, workflow))
            waits = [step.id for _, step in workflow.placed_steps if step.wait_for is not UNSET and step.wait_for.topic]
            if waits and not trigger.key and not is_for_calls(name):
                message = f"needs a key, since the step {waits[0]!r} waits for an event whose key equals the run's"
                yield ("triggers", name), message

    yield from activity_faults(definitions, broken)
    yield from record_faults(definitions, broken)

    for at, call in _calls(definitions):
        if call.connection and ("connections", call.connection) not in broken:
            yield from absent("connections", call.connection, *at, "connection")
            if connection := definitions.connections.get(call.connection):
                yield from _connection_faults(call, connection, at)

    yield from alert_faults(definitions, broken, absent)

    readers: dict[str, str] = {}
    for name, source in definitions.streams.items():
        if (reader := readers.setdefault(source.stream, name)) != name:
            yield ("streams", name, "stream"), f"{reader!r} already reads this stream; each event would come twice"

    for name, calendar in definitions.calendars.items():
        if calendar.file:
            yield (
                ("calendars", name, "file"),
                "only the command line can read a file; over the API, send its days as dates",
            )

    for name in definitions.webhooks:
        try:
            topics.check_topic(name.replace(".", " "))
        except ValueError:
            yield ("webhooks", name), "a webhook's name begins its topics, so it holds no space, dot, * or >"

    for name, workflow in definitions.workflows.items():
        for at, called in workflow.called:
            yield from absent("workflows", called, "workflows", name, *at)
        for at, step in workflow.placed_steps:
            if (
                step.call
                and (child := definitions.workflows.get(step.call.workflow))
                and ("workflows", step.call.workflow) not in broken
            ):
                for path, message in _call_faults(step.call, child):
                    yield ("workflows", name, *at, "call", "inputs", *path), message
            for kind, use in (("enqueue", step.enqueue), ("for_each", step.for_each)):
                if isinstance(use, Enqueue | RecordsFrom) and use.queue:
                    yield from absent("queues", use.queue, "workflows", name, *at, kind, "queue")
            root = None if step.publish is UNSET else topics.root(step.publish.topic or "")
            if root and (root in definitions.webhooks or ("webhooks", root) in broken):
                message = f"topics that begin with {root!r} accept only that webhook's deliveries; choose another"
                yield ("workflows", name, *at, "publish", "topic"), message


def _calls(definitions: Definitions) -> Iterator[tuple[Path, Http | Sql]]:
    """Everything that can name a connection."""
    for name, workflow in definitions.workflows.items():
        for at, step in workflow.placed_steps:
            for kind, call in (("http", step.http), ("sql", step.sql)):
                if call is not UNSET:
                    yield ("workflows", name, *at, kind), call
            if step.audience is not UNSET and (query := step.audience.sql):
                yield ("workflows", name, *at, "audience"), query
            if step.wait_for is not UNSET and step.wait_for.count:
                yield ("workflows", name, *at, "wait_for", "count"), step.wait_for.count
            for label, wait in step.code.wait_for.items() if step.code else ():
                if wait.count:
                    yield ("workflows", name, *at, "code", "wait_for", label, "count"), wait.count
    for name, trigger in definitions.triggers.items():
        for index, constraint in enumerate(trigger.constraints or ()):
            if constraint.count:
                yield ("triggers", name, "constraints", index, "count"), constraint.count
        if poll := trigger.poll:
            for kind, fetch in (("http", poll.http), ("sql", poll.sql)):
                if fetch:
                    yield ("triggers", name, "poll", kind), fetch


def _connection_faults(call: Http | Sql, connection: Connection, at: Path) -> Faults:
    needed = "postgres" if isinstance(call, Sql) else "http"
    if connection.kind != needed:
        yield (*at, "connection"), f"needs a connection with {needed}, and {call.connection!r} has {connection.kind}"
    elif isinstance(call, Http) and (api := connection.http):
        if (origin := _origin(call.url)) and origin != _origin(api.base_url):
            yield (*at, "url"), f"is not at the origin of {api.base_url}, the only one that the connection reaches"
        for header in call.headers or ():
            if header.lower() == "authorization" and (api.token_file or api.oauth2):
                yield (*at, "headers", header), "is already set, by the connection's token"


def _origin(url: str) -> tuple[str, str | None, int] | None:
    """None where it is known only once the URL is rendered."""
    try:
        parts = urlsplit(url)
        if not is_absolute(url) or "{{" in parts.netloc:
            return None
        return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return None


def _input_faults(trigger: Trigger, workflow: Workflow) -> Faults:
    for name, declared in workflow.inputs.items() if trigger.schedule else ():
        if declared.default is UNSET and name not in (trigger.inputs or {}):
            yield (), f"needs a value for {name!r}, since the workflow has no default and a schedule brings no data"
    yield from _given_faults(trigger.inputs or {}, trigger.workflow, workflow)


def _key_faults(trigger: Trigger, workflow: Workflow) -> Iterator[str]:
    read = [path for path in trigger.key_paths if path[0] == "inputs"]
    for name in (path[1] for path in read if len(path) > 1 and path[1] not in workflow.inputs):
        yield f"the workflow {trigger.workflow!r} has no input {name!r}{suggest(str(name), workflow.inputs)}"
    expressions = (each for _, text in strings_in(trigger.inputs) for each in compile_template(text).expressions)
    if read and any(path[:2] in (("run", "key"), ("run", "id")) for each in expressions for path in each.paths):
        yield "reads the inputs, so those cannot read run.key or run.id"


def _call_faults(call: Call, child: Workflow) -> Faults:
    if not isinstance(given := call.inputs or {}, str):
        for name, declared in child.inputs.items():
            if declared.default is UNSET and name not in given:
                yield (), f"needs a value for {name!r}, since the workflow {call.workflow!r} has no default"
        yield from _given_faults(given, call.workflow, child)


def _given_faults(given: dict[str, Any], workflow_name: str, workflow: Workflow) -> Faults:
    for name, value in given.items():
        if name not in workflow.inputs:
            hint = suggest(name, workflow.inputs) or "; declare it under the workflow's inputs"
            yield (name,), f"the workflow {workflow_name!r} has no input {name!r}{hint}"
        elif not any("{{" in string for _, string in strings_in(value)) and (
            mismatch := workflow.inputs[name].mismatch(value)
        ):
            yield (name,), mismatch
