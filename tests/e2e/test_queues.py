"""Work queues, through the API and the command line."""

import asyncio
import json
import time

import pytest

from hairspring.client import HairspringError
from hairspring_core.values.times import format_instant
from support.queues import INVOICE, all_items, define_queue, fill, items_reach
from support.waiting import until


async def test_a_faulty_item_is_named_and_adds_nothing(user):
    await define_queue(user, schema=INVOICE)
    sound = {"data": {"number": "a", "amount": 1}}
    for faulty, words in [
        ({"data": {"number": "b", "amount": "9"}}, "Item 2 of 2 is refused: data.amount: '9' is not of type 'number'"),
        ({"data": {"number": "b", "Amount": 9}}, "data.amount is missing; is it the one called 'Amount'"),
        (sound | {"priority": "high"}, "priority 'high' is not one of urgent, normal, low"),
        (sound | {"defer_until": "soon"}, "defer_until 'soon' is not an instant"),
        (sound | {"reference": "a\0"}, "reference must be at most"),
        ({"number": "b"}, 'an item is {"data"'),
    ]:
        with pytest.raises(HairspringError, match=words) as refusal:
            await user.add_items(user.name, [sound, faulty])
        assert refusal.value.status == 400
    assert await all_items(user) == []
    assert await user.add_items(user.name, []) == []
    assert (await user.request("POST", "/v1/queues/none/items", json=sound))[0] == 404


async def test_an_id_of_thousands_of_digits_is_refused(user):
    await define_queue(user)
    digits = "9" * 5000  # more than Python will convert
    replies = [
        await user.request("GET", f"/v1/queues/{user.name}/items/{digits}"),
        await user.request("POST", f"/v1/queues/{user.name}/claim", json={"run_id": digits}),
        await user.request("GET", f"/v1/alerts/{digits}"),
        await user.request("POST", "/v1/runs/stop", json={"ids": [digits]}),
        await user.request("POST", "/v1/runs/stop", json={"ids": ["1"], "cursor": f"1-{digits}"}),
    ]
    assert [reply[0] for reply in replies] == [400] * 5


async def test_a_reference_or_a_repeated_request_adds_once(user):
    await define_queue(user)
    first = await user.add_item(user.name, 1, reference="r")
    assert await user.add_item(user.name, 2, reference="r") == {"id": first["id"], "duplicate": True}
    body = [{"data": 3}, {"data": 4, "reference": 7}, {"data": 5, "reference": "7"}]
    options = {"json": body, "headers": {"Idempotency-Key": "k"}}
    replies = [await user.request("POST", f"/v1/queues/{user.name}/items", **options) for _ in range(2)]
    assert replies[0] == replies[1]
    assert [item["duplicate"] for item in replies[0][1]["items"]] == [False, False, True]
    assert [item["data"] for item in await all_items(user)] == [1, 3, 4]
    assert [item["data"] for item in await all_items(user, reference="7")] == [4]
    assert (await user.item(user.name, first["id"]))["reference"] == "r"


async def test_items_go_by_priority_then_age_and_a_waiting_worker_gets_a_deferred_one(user):
    await define_queue(user)
    due = time.time() + 1
    await user.add_item(user.name, "later", priority="urgent", defer_until=format_instant(due))
    for name, priority in (("low", "low"), ("first", None), ("urgent", "urgent"), ("second", "normal")):
        await user.add_item(user.name, name, priority=priority)
    claimed = await user.claim_items(user.name, "w", max=10)
    assert [item["data"] for item in claimed] == ["urgent", "first", "second", "low"]
    assert [item["data"] for item in await user.claim_items(user.name, "w", wait=20)] == ["later"]
    assert time.time() >= due


async def test_waiting_workers_never_share_an_item(user):
    await define_queue(user)
    claims = asyncio.gather(*(user.claim_items(user.name, f"w{n}", max=5, wait=20) for n in range(8)))
    await fill(user, 40)
    assert sorted(item["data"]["n"] for claimed in await claims for item in claimed) == list(range(40))


async def test_a_late_completion_is_refused_and_a_repeated_one_changes_nothing(user):
    await define_queue(user, lease="300ms")
    await fill(user, 1)
    [slow] = await user.claim_items(user.name, "slow")
    await define_queue(user, lease="1m")
    [quick] = await user.claim_items(user.name, "quick", wait=20)
    assert quick["attempt"] == 2
    assert await user.renew_items(user.name, [slow["id"], quick["id"]]) == [slow["id"]]
    assert await user.complete_items(user.name, [{"id": slow["id"], "output": "late"}]) == [slow["id"]]
    for output in ("kept", "again"):
        assert await user.complete_items(user.name, [{"id": quick["id"], "output": output}]) == []
    assert await user.complete_items(user.name, [{"id": slow["id"], "error": "late"}]) == [slow["id"]]
    [item] = await all_items(user)
    assert (item["state"], item["output"], item["taken_by"], item["error"]) == ("succeeded", "kept", "quick", None)


async def test_a_heartbeat_outlasts_the_lease(user):
    await define_queue(user, lease="1s")
    await fill(user, 2)
    kept, _ = await user.claim_items(user.name, "w", max=2)
    await define_queue(user, lease="1m")
    assert await user.renew_items(user.name, [kept["id"]]) == []
    assert [item["state"] for item in await items_reach(user, new=1)] == ["in_progress", "new"]


async def test_failures_are_retried_as_often_as_the_queue_says(user):
    await define_queue(user, retries=1)
    await fill(user, 2)
    one, other = await user.claim_items(user.name, "w", max=2)
    results = [{"id": one["id"], "error": "busy"}, {"id": other["id"], "error": "void", "retry": False}]
    assert await user.complete_items(user.name, results) == []
    [again] = await user.claim_items(user.name, "w", max=2, wait=20)
    await user.complete_items(user.name, [{"id": again["id"], "error": "still busy"}])
    items = await all_items(user, state="failed")
    assert [(item["attempts"], item["error"]) for item in items] == [(2, "still busy"), (1, "void")]


async def test_a_failed_item_is_retried_by_hand_with_its_attempts_afresh(user):
    await define_queue(user)
    await fill(user, 4)
    done, *failed = await user.claim_items(user.name, "w", max=4)
    failures = [{"id": item["id"], "error": "no"} for item in failed]
    await user.complete_items(user.name, [{"id": done["id"]}, *failures])
    with pytest.raises(HairspringError, match="has not failed"):
        await user.retry_item(user.name, done["item_id"])
    with pytest.raises(HairspringError, match="no item"):
        await user.retry_item(user.name, "999999999")

    item = await user.retry_item(user.name, failed[0]["item_id"])
    assert (item["state"], item["attempts"], item["finished_at"]) == ("new", 0, None)
    assert await user.complete_items(user.name, failures[:1]) == [failed[0]["id"]]
    status, out, _ = await user.command("queues", "retry", user.name, "--all", "--json")
    assert (status, json.loads(out)) == (0, {"count": 2})
    again = await user.claim_items(user.name, "w", max=4)
    assert [(item["item_id"], item["attempt"]) for item in again] == [(item["item_id"], 1) for item in failed]


async def test_a_slow_pace_puts_the_sla_at_risk_before_it_is_missed(user):
    await define_queue(user, sla="8s")
    await fill(user, 500)
    [item] = await user.claim_items(user.name, "w")
    await user.complete_items(user.name, [{"id": item["id"]}])

    async def raised():
        return [found async for found in user.incidents() if user.name in found["detail"]]

    assert [incident["kind"] for incident in await until(raised, "the incident")] == ["sla_at_risk"]
    forecast = (await user.queue(user.name))["forecast"]
    assert forecast["overdue"] == 0 and 480 < forecast["at_risk"] < 500 and forecast["per_minute"] > 0


async def test_retention_takes_only_finished_items(user, cluster):
    await define_queue(user)
    await fill(user, 2)
    [item] = await user.claim_items(user.name, "w")
    await user.complete_items(user.name, [{"id": item["id"]}])
    await cluster.sql("update hairspring.items set finished_at = '2000-01-01' where id = $1", int(item["item_id"]))
    await user.apply({"settings": {"retention": {"runs": "29d"}}})
    assert [item["state"] for item in await items_reach(user, succeeded=0)] == ["new"]


async def test_a_load_is_checked_first_and_says_what_it_left_out(user, tmp_path):
    await define_queue(user, schema=INVOICE)
    rows = "".join(f"A-{n};{n},50\r\n" for n in range(1200))
    (file := tmp_path / "march.csv").write_text(f"March;\r\nNumber;Amount\r\nB;lots\r\n;\r\n{rows}", "utf-8-sig")
    status, _, errors = await user.command("queues", "load", user.name, file)
    assert status == 1 and "Row 3: data.amount: 'lots'" in errors and "Nothing was loaded" in errors
    assert await all_items(user) == []

    await user.add_item(user.name, {"number": "A-0", "amount": 0}, reference="A-0")
    options = ("--skip-invalid", "--reference", "number", "--json")
    report = json.loads((await user.command("queues", "load", user.name, "-", *options, stdin=file.read_bytes()))[1])
    assert (report["loaded"], report["duplicates"], report["invalid"]) == (1199, 1, 1)
    assert (await all_items(user))[-1]["data"] == {"number": "A-1199", "amount": 1199.5}


async def test_the_commands_that_add_and_show(user):
    await define_queue(user, sla="1h")
    assert (await user.command("queues", "add", user.name, '{"n": 1}', "--reference", "ref-1"))[0] == 0
    commands = (("list",), ("show", user.name), ("items", user.name, "--state", "new"))
    listed, shown, items = [out for _, out, _ in await asyncio.gather(*(user.command("queues", *c) for c in commands))]
    assert user.name in listed and "at_risk" in shown and "ref-1" in items
