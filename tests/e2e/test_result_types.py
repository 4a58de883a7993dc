"""What the client's methods return is what their annotations say."""

from collections.abc import AsyncIterator
from typing import get_args, get_type_hints

import msgspec

from support.waiting import until

DEFINITIONS = {
    "calendars": {"office": {"country": "US", "weekends": True}},
    "queues": {"jobs": {}},
    "workflows": {
        "note": {
            "inputs": {"name": {"type": "string", "default": "world"}},
            "steps": [{"id": "keep", "if": "{{ true }}", "set": "{{ inputs.name }}"}],
            "finally": [{"id": "tidy", "set": 1}],
        }
    },
    "triggers": {
        "orders": {"workflow": "note", "event": {"topic": "orders"}, "when": {"total": {"gt": 5}}},
        "nightly": {"workflow": "note", "schedule": {"cron": "0 3 * * *"}},
        "gated": {"workflow": "note", "manual": {}, "constraints": [{"external": {"name": "go"}}]},
    },
}


async def fitting(method, *arguments, **options):
    """Converting refuses a missing key or a wrong type, and drops a key that is not declared."""
    kind, result = get_type_hints(method)["return"], method(*arguments, **options)
    if isinstance(result, AsyncIterator):
        kind, result = list[get_args(kind)[0]], [item async for item in result]
    else:
        result = await result
    assert result
    assert msgspec.convert(result, kind) == result
    return result


async def test_definitions_and_triggers(user):
    await fitting(user.apply, DEFINITIONS)
    await fitting(user.export)
    await fitting(user.workflows)
    await fitting(user.calendars)
    await fitting(user.calendar, "office")
    await fitting(user.triggers)
    await fitting(user.upcoming)
    await fitting(user.backfill_many, ["nightly"], "2020-01-01T00:00", "2020-01-03T00:00", dry_run=True)
    draft = await fitting(user.draft, "orders")
    await fitting(user.preview_draft, draft, {"data": {"total": 9}})
    await fitting(user.preview_draft, draft | {"trigger": {"workflow": "absent"}})
    await fitting(user.save_draft, draft)
    gated = await fitting(user.trigger, "gated")
    await fitting(user.signal, gated["constraints"][0]["guid"])


async def test_events_and_runs(user):
    await user.apply(DEFINITIONS)
    event_id = await user.emit("orders", {"total": 9})
    [listed] = await user.reach(1, trigger="orders")
    await fitting(user.events)
    await fitting(user.runs)
    await fitting(user.wait, listed["id"])
    for subject in (event_id, listed["id"], "orders"):
        await fitting(user.why, subject)
    await fitting(user.plan, DEFINITIONS)
    await fitting(user.control_runs, "pause", ids=[listed["id"]])
    await fitting(user.report_states, [{"trigger": "orders", "channel": "mail", "record": "1", "state": "read"}])


async def test_queues(user):
    await user.apply(DEFINITIONS)
    added = await fitting(user.add_item, "jobs", {"n": 1})
    await fitting(user.add_items, "jobs", [{"data": 2}])
    await fitting(user.claim_items, "jobs", "someone")
    await fitting(user.item, "jobs", added["id"])
    await fitting(user.items, "jobs")
    await fitting(user.queues)


async def test_access_and_monitoring(user):
    await fitting(user.create_token, "reader", "viewer")
    await fitting(user.tokens)
    await fitting(user.revoke_token, "reader")
    await until(lambda: anext(user.audit(), None))
    await fitting(user.audit)
    await fitting(user.overview)
    await fitting(user.services)
