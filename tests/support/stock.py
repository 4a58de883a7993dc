"""A workload that leaves every kind of stored thing behind, and the proof that an installation carries on from it.

The two halves meet only through the database, by names, so the second can run years later on a dump of the first.
"""

import asyncio
import signal

import nats

from hairspring import Client
from hairspring_services.gateway.access.token_cache import digest_of
from support.access import listed, refusal
from support.cluster import kill
from support.records import PICK, each
from support.user import NOTE
from support.waiting import until

AGES = "36500d"
VIEWER = "hs_not-a-secret"
LARGE = "large " * 400
KEY = "{{ event.data.id }}"
LOADED = {
    "connection": "own",
    "query": "select count(*) from pg_tables where tablename = 'loaded'",
    "value": 1,
    "every": "200ms",
}
ROWS = {
    "connection": "own",
    "query": "select n as id, n as at from generate_series(1, 2 + num_nonnulls(to_regclass('loaded'))) n where n >= $1",
    "params": ["{{ cursor }}"],
}
FIRST = {"id": "first", "set": "{{ event.data }}"}
LAST = {"id": "last", "set": "{{ steps.first.output }}"}
WORKFLOWS = {
    "note": NOTE["steps"],
    "fail": [{"id": "break", "fail": "on purpose"}],
    "sleep": [FIRST, {"id": "rest", "wait": {"for": "3650d"}}, LAST],
    "nap": [FIRST, {"id": "rest", "wait": {"for": "10ms"}}, LAST],
    "call": [FIRST, {"id": "call", "http": {"url": "{{ secrets.TARGET }}/hang"}, "timeout": "10m"}, LAST],
    "work": [FIRST, {"id": "work", "task": {"name": "work", "input": 1}}, LAST],
    "wait": [
        FIRST,
        {"id": "paid", "wait_for": {"topic": "paid", "key": KEY}},
        {"id": "shipped", "wait_for": {"topic": "shipped", "key": KEY}},
        LAST,
    ],
    "count": [FIRST, {"id": "count", "wait_for": {"count": LOADED}}, LAST],
    "mail": [PICK, each(channel="mail")],
    "remind": [each(source={"channel": "mail"}, channel="sms")],
}
TRIGGERS = {
    "plain": {"dedupe": {"for": AGES}},
    "failing": {"workflow": "fail", "pause_after_failures": 1},
    "sleeping": {"workflow": "sleep"},
    "napping": {"workflow": "nap"},
    "calling": {"workflow": "call"},
    "working": {"workflow": "work"},
    "waiting": {"workflow": "wait", "key": KEY},
    "counting": {"workflow": "count"},
    "delayed": {"delay": "10ms"},
    "late": {"ttl": "1ms"},
    "held": {"max_queue_time": "1ms", "key": KEY, "concurrency": {"per_key": 1}, "workflow": "sleep"},
    "skipping": {
        "concurrency": {"total": 1, "overflow": "skip"},
        "workflow": "sleep",
        "stop_after": {"duration": "10d"},
    },
    "limited": {"key": KEY, "rate_limit": {"per_key": {"per_hour": 1}}},
    "paused": {},
    "versioned": {"key": KEY, "version": "{{ event.data.version }}"},
    "batched": {"batch": {"size": 2, "wait": "3650d"}},
    "signalled": {"constraints": [{"external": {"name": name, "valid_for": "3650d"}} for name in ("one", "two")]},
    "counted": {"constraints": [{"count": LOADED}]},
    "mailing": {"workflow": "mail"},
    "unmailed": {"workflow": "mail"},
    "reminding": {"workflow": "remind", "input_from": "unmailed"},
    "replaying": {"event": {"topic": "plain", "since": "1h"}},
    "streamed": {"event": {"topic": "orders.created"}},
    "following": {"activity": {"trigger": "plain"}},
    "ticking": {"schedule": {"every": "1s"}, "calendar": "always"},
    "yearly": {"schedule": {"cron": "0 0 1 1 *"}},
    "polling": {
        "poll": {"every": "200ms", "sql": ROWS, "id": KEY, "cursor": {"from": "{{ event.data.at }}", "since": 0}}
    },
}


def _trigger(name, options):
    source = {} if options.keys() & {"activity", "schedule", "poll"} else {"event": {"topic": name}}
    return {"workflow": "note", **source, **options}


DEFINITIONS = {
    "settings": {"retention": {"runs": AGES, "events": AGES, "audit": AGES}},
    "connections": {"own": {"postgres": "OWN"}},
    "calendars": {"always": {"dates": ["2020-01-01"]}},
    "webhooks": {"github": {"verify": "github", "secret": "GITHUB_WEBHOOK"}},
    "streams": {"orders": {"stream": "ORDERS"}},
    "queues": {"invoices": {}},
    "contacts": {"pager": {"webhook": "TARGET"}},
    "alerts": {"broken": {"events": "run_failed", "to": "pager"}},
    "workflows": {name: {"steps": steps} for name, steps in WORKFLOWS.items()},
    "triggers": {name: _trigger(name, options) for name, options in TRIGGERS.items()},
}


def connect(cluster, target):
    """Before the cluster starts."""
    cluster.environment |= {"HAIRSPRING_SECRET_OWN": cluster.database_url, "HAIRSPRING_SECRET_TARGET": target.url}


async def add_users_stream(cluster):
    async with await nats.connect(cluster.nats.url) as owner:
        await owner.jetstream().add_stream(name="ORDERS", subjects=["orders.>"])


async def has_rows(cluster, *tables):
    for table in tables:
        await until(lambda table=table: cluster.sql(f"select from hairspring.{table} limit 1"), f"a row in {table}")


async def _guids(user):
    return [shown["guid"] for shown in (await user.trigger("signalled"))["constraints"]]


async def _one(user, trigger, state):
    [run, *_] = await until(lambda: user.all_runs(trigger, state=state), f"a {state} run of {trigger}")
    return run["id"]


async def stock(user, target):
    """Ends with the clock stopped, so that the runs whose time has come stay where they are."""
    cluster = user.cluster
    await add_users_stream(cluster)
    await user.apply(DEFINITIONS)
    await user.pause("paused", "late")
    await user.create_token("viewer", "viewer")
    await user.create_token("revoked", "operator")
    await user.revoke_token("revoked")
    await cluster.sql(
        """with next as (update hairspring.token_changes set last = last + 1 returning last)
           update hairspring.tokens set digest = $1, change = (table next) where name = 'viewer'""",
        digest_of(VIEWER),
    )
    await user.console_link()
    await user.signal((await _guids(user))[0], id="first")
    await user.add_items("invoices", [{"data": {"n": n}, "reference": str(n)} for n in range(2)])
    [item] = await user.claim_items("invoices", "clerk")
    await user.complete_items("invoices", [{"id": item["id"], "output": "done"}])
    await user.request("POST", "/v1/tasks/claim", json={"worker": "robot", "tasks": ["other"], "wait": 0})

    once = (
        "plain failing sleeping calling working waiting paid counting late paused batched signalled counted reminding"
    )
    for topic in [*once.split(), *2 * ["plain", "held", "skipping", "limited"], "sleeping", "sleeping"]:
        await user.emit(
            topic,
            {"id": 7, "text": LARGE if topic in ("sleeping", "batched") else ""},
            id="same" if topic == "plain" else None,
        )
    await user.emit("versioned", {"id": 7, "version": 5})
    await user.emit("mailing", ["ada", "bob"])
    await user.backfill("yearly", "2019-06-01T00:00:00Z", "2022-06-01T00:00:00Z")
    await _one(user, "mailing", "succeeded")
    await user.report_states([{"trigger": "mailing", "channel": "mail", "record": "ada", "state": "opened"}])
    await until(
        lambda: cluster.sql(
            "select from hairspring.live_runs where body_id is not null and stage = 'sleeping' having count(*) = 3"
        )
    )
    _, paused, stopped = await user.all_runs("sleeping")
    await user.control_run("pause", paused["id"])
    await user.control_run("stop", stopped["id"])
    for trigger, state in (
        ("sleeping", "stopped"),
        ("late", "expired"),
        ("skipping", "skipped"),
        ("ticking", "succeeded"),
    ):
        await _one(user, trigger, state)
    await user.reach(2, trigger="polling")
    await until(lambda: {"/hang", "/"} <= {call.path for call in target.calls}, "a call and an alert")
    await has_rows(
        cluster,
        "queue_time_alerts",
        "tasks",
        "taken_arrivals",
        "count_waits",
        "record_waits",
        "kept_signals",
        "key_timers",
        "cohort_checks",
    )
    for edit in ({"rate_limit": {"per_key": {"per_hour": 5}}}, {}):  # its runs now have an older version
        await user.put_trigger("held", DEFINITIONS["triggers"]["held"] | edit)
    # One run is killed within a step, and one within a wait.
    calling, waiting = [await user.fire(name, data={"id": 8}) for name in ("calling", "waiting")]
    await until(lambda: len(keys_of_calls(target)) == 2, "the second call")
    await has_rows(cluster, f"waits where run_id = {waiting}")
    for run_id in (calling, waiting):
        await user.control_run("kill", run_id)
        await user.wait(run_id, timeout=30)

    kill(cluster.only("clock"), signal.SIGTERM)
    await user.emit("napping", {"id": 7})
    await user.emit("delayed", {"id": 7})
    await has_rows(
        cluster, "live_runs where stage = 'delayed'", "live_runs where stage = 'sleeping' and due_at < now()"
    )


async def read_everything(user):
    """Every definition, run and message can be shown and explained."""
    exported = await user.export()
    assert {
        section: exported[section].keys() >= entries.keys() for section, entries in DEFINITIONS.items()
    } == dict.fromkeys(DEFINITIONS, True)
    assert (await user.apply(DEFINITIONS, dry_run=True))["changes"] == []

    async def read(name):
        assert (await user.why(name, kind="trigger"))["trigger"]["summary"]
        for run in await listed(user.runs(trigger=name, limit=3)):
            assert (await user.run(run["id"]))["trigger"] == name

    await asyncio.gather(*map(read, TRIGGERS))
    [mailed] = await user.all_runs("mailing")
    assert [record["record"] for record in await listed(user.records(mailed["id"]))] == ["ada", "bob"]
    assert [message["contact"] for message in await listed(user.alerts(state="sent"))] == ["pager"]
    assert [drop["reason"] for drop in await listed(user.drops("plain"))] == ["duplicate"] * 2
    assert {"trigger_paused", "queue_time_exceeded"} <= {
        incident["kind"] for incident in await listed(user.incidents())
    }
    assert (await user.trigger("failing"))["state"] == "paused"
    assert await listed(user.audit(target="tokens/revoked"))
    assert [token["name"] for token in await listed(user.tokens()) if token["state"] == "active"] == ["viewer"]


async def carry_on(user, target):
    """Gives everything that `stock` left waiting what it waits for."""
    ticks = (await user.trigger("ticking"))["runs"]["succeeded"]
    target.release.set()
    async with Client(user.cluster.url, VIEWER) as viewer:
        assert (await viewer.trigger("plain"))["runs"]["succeeded"] == 1
        assert (await refusal(viewer.pause("plain"))).status == 403
    await user.cluster.sql("create table public.loaded ()")
    await user.signal((await _guids(user))[1])
    await user.resume("paused")
    await user.control_runs("resume", trigger="sleeping", state="paused")
    await user.emit("plain", id="same")
    await user.emit("versioned", {"id": 7, "version": 4})
    await user.emit("shipped", {"id": 7})
    await user.emit("batched", {"id": 8})
    await user.emit("mailing", ["bob", "cy"])
    await user.emit("unmailed", ["dee"])
    await user.publish({}, topic="plain")
    [item] = await user.claim_items("invoices", "clerk", max=2)
    assert (item["data"], (await user.add_item("invoices", {}, reference="0"))["duplicate"]) == ({"n": 1}, True)
    _, claimed = await user.request("POST", "/v1/tasks/claim", json={"worker": "robot", "tasks": ["work"], "wait": 10})
    results = [{"id": task["id"], "output": 2} for task in claimed["tasks"]]
    await user.request("POST", "/v1/tasks/complete", json={"worker": "robot", "results": results})

    async def released():
        await user.control_runs("release", trigger="sleeping")
        return (await user.trigger("sleeping"))["runs"]["succeeded"] == 2

    await until(released, "the sleepers")
    resumed = ("sleeping", "napping", "calling", "working", "waiting", "counting")
    once = ("delayed", "paused", "batched", "signalled", "counted", "reminding", "versioned")
    wanted = dict.fromkeys(resumed + once, 1) | {"sleeping": 2, "plain": 2, "following": 2, "mailing": 2, "polling": 3}
    for name, count in wanted.items():
        runs = [run for run in await user.reach(count, ["succeeded"], name) if run["state"] != "stopped"]
        assert len(runs) == count, name
        if name in resumed:  # what it had recorded before is still there, and was not done again
            first, *_, last = (await user.run(runs[0]["id"]))["steps"]
            assert (last["output"]["id"], len(first["attempts"])) == (7, 1), name
    assert [
        record["record"]
        for record in await listed(user.records((await user.all_runs("mailing"))[1]["id"], state="succeeded"))
    ] == ["cy"]
    assert [drop["reason"] for drop in await listed(user.drops("versioned"))] == ["stale"]
    await user.reach(ticks + 1, ["succeeded"], "ticking")
    assert (await user.backfill("yearly", "2019-06-01T00:00:00Z", "2022-06-01T00:00:00Z"))["already_run"] == 3


def keys_of_calls(target):
    return {call.headers["Idempotency-Key"] for call in target.calls if call.path == "/hang"}
