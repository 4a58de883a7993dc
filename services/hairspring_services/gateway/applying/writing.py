"""Turns an apply's changes into rows, and writes them in the caller's transaction."""

from datetime import timedelta

from hairspring_core import clock
from hairspring_core.definitions.alerts import OF_NO_TRIGGER
from hairspring_core.definitions.document import Definitions
from hairspring_core.definitions.fields import listed
from hairspring_core.runs.constraints import ConstraintSet
from hairspring_core.store.alerts.applying import NewAlert, Subscription, add_alerts, delete_alerts
from hairspring_core.store.constraints.applying import NewConstraintSet, NewSignal, write_constraints
from hairspring_core.store.database import Database
from hairspring_core.store.definitions import applying
from hairspring_core.store.definitions.applying import Link, NewTrigger, NewWorkflowVersion
from hairspring_core.store.queues.applying import write_queues
from hairspring_core.values import data
from hairspring_core.values.times import parse_duration
from hairspring_services.gateway.applying import policies
from hairspring_services.gateway.applying.changes import Changes, upstreams_of


async def write_changes(database: Database, changes: Changes, triggers: list[NewTrigger], revision: int) -> None:
    definitions = changes.definitions
    if changes.renames:
        await applying.rename_triggers(database, changes.renames)
    await applying.write_entries(database, changes.written, changes.deleted)
    if changes.touches_settings or changes.names("calendars"):
        await applying.write_settings(database, definitions.settings)
        await applying.write_calendars(database, changes.specs("calendars"))
    if changes.names("webhooks") or changes.deleted_names("webhooks"):
        await applying.record_webhooks(database, revision)
    if changes.names("queues") or changes.deleted_names("queues"):
        queues = {name: definitions.queues[name] for name in changes.names("queues")}
        await write_queues(database, queues, changes.specs("queues"), changes.deleted_names("queues"))
    await _write_alerts(database, changes)
    await applying.write_workflows(database, _workflow_versions(changes))
    ids = await applying.write_triggers(database, triggers)
    if created := [ids[name] for section, name in changes.created if section == "triggers"]:
        await applying.part_from_namesakes(database, created)
    deleted = await applying.delete_triggers(database, changes.deleted_names("triggers"))
    await applying.renew_versions(database, [*deleted, *ids.values()], revision)
    await applying.write_links(
        database, _links(changes), written=changes.names("triggers"), deleted=deleted, revision=revision
    )
    starts = {
        ids[name]: policies.replay_start(definitions.triggers[name], definitions.settings.defaults, clock.now())
        for section, name in changes.created
        if section == "triggers"
    }
    if replays := {trigger_id: start for trigger_id, start in starts.items() if start is not None}:
        await applying.begin_replays(database, replays)
    await _write_constraints(database, definitions, ids, deleted)


def _workflow_versions(changes: Changes) -> list[NewWorkflowVersion]:
    return [
        NewWorkflowVersion(name, data.encode(changes.definitions.workflows[name].inputs).decode(), spec)
        for name, spec in changes.specs("workflows").items()
    ]


def _links(changes: Changes) -> list[Link]:
    links = []
    for name, spec in changes.specs("triggers").items():
        entry = data.decode(spec)
        activity = entry.get("activity") or {}
        for upstream in upstreams_of(entry):
            is_followed = upstream == activity.get("trigger")
            links.append(Link(name, upstream, data.encode(activity).decode() if is_followed else None))
    return links


async def _write_alerts(database: Database, changes: Changes) -> None:
    alerts = {name: changes.definitions.alerts[name] for name in changes.names("alerts")}
    if outdated := [*alerts, *changes.deleted_names("alerts")]:
        await delete_alerts(database, outdated)
    if not alerts:
        return
    rows = [
        NewAlert(
            name,
            sorted(set(listed(alert.to))),
            data.encode({"subject": alert.subject, "heading": alert.heading}).decode(),
            timedelta(seconds=parse_duration(alert.digest)),
        )
        for name, alert in alerts.items()
    ]
    subscriptions = {
        Subscription(event, mode == "test", trigger, name)
        for name, alert in alerts.items()
        for event, mode in alert.watches
        for trigger in listed("" if event in OF_NO_TRIGGER else alert.triggers or "")
    }
    await add_alerts(database, rows, list(subscriptions))


async def _write_constraints(
    database: Database, definitions: Definitions, ids: dict[str, int], deleted: list[int]
) -> None:
    sets: list[NewConstraintSet] = []
    signals: list[NewSignal] = []
    for name, trigger_id in ids.items():
        trigger = definitions.triggers[name]
        if trigger.constraints:
            timezone = trigger.timezone(definitions.settings.timezone)
            sets.append(
                NewConstraintSet(trigger_id, data.encode(ConstraintSet(trigger.constraints, timezone)).decode())
            )
            named = (constraint.external for constraint in trigger.constraints if constraint.external)
            signals += [NewSignal(trigger_id, signal.name, parse_duration(signal.valid_for)) for signal in named]
    await write_constraints(database, [*ids.values(), *deleted], sets, signals)
