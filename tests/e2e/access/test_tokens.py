import asyncio
import json

import aiohttp
import asyncpg
import pytest

from hairspring import Worker
from support.access import bearer, client_for, listed, refusal
from support.waiting import until


async def test_a_token_is_shown_once_and_stored_as_a_digest(user):
    status, out, _ = await user.command("tokens", "create", "dash board", "--role", "Viewer", "--expires", "90d")
    token = out.strip()
    assert status == 0 and (await user.request("GET", "/v1/runs", False, bearer(token)))[0] == 200
    shown = json.loads((await user.command("tokens", "show", "dash board", "--json"))[1])
    assert (shown["role"], shown["state"], shown["created_by"]) == ("viewer", "active", "root")
    assert shown in await listed(user.tokens()) and "dash board" in (await user.command("tokens", "list"))[1]
    stored = await user.cluster.sql(
        "select t::text from hairspring.tokens t union select a::text from hairspring.audit a"
    )
    everywhere = f"{stored}{shown}{user.cluster.logs()}"
    assert token[3:] not in everywhere and token.encode().hex() not in everywhere

    assert (await refusal(user.create_token("dash board", "admin"))).status == 409
    assert "revoked" in (await user.command("tokens", "revoke", "dash board"))[1]
    assert (await user.request("GET", "/v1/runs", False, bearer(token)))[0] == 401


async def test_a_token_expires_by_itself(user):
    token = (await user.create_token(user.name, "viewer", expires="300ms"))["token"]

    async def is_refused():
        return (await user.request("GET", "/v1/runs", False, bearer(token)))[0] != 200

    await until(is_refused, "the token to expire")
    await until(
        lambda: user.cluster.sql("select from hairspring.tokens where name = $1 and expires_at < now()", user.name)
    )
    assert (await user.token(user.name))["state"] == "expired"


@pytest.mark.parametrize(
    ("name", "role", "limits", "words"),
    [
        ("root", "admin", {}, "HAIRSPRING_TOKEN"),
        ("a\0", "admin", {}, "control character"),
        ("a", "boss", {}, "role"),
        ("a", "viewer", {"topics": ["a"]}, "topics: only a publisher"),
        ("a", "publisher", {"topics": []}, "topics"),
        ("a", "publisher", {"topics": ["a.>.b"]}, "wildcard"),
        ("a", "scheduler", {}, "needs the workflows"),
        ("a", "worker", {"owner": "b"}, "only a scheduler"),
        ("a", "viewer", {"expires": "2020-01-01T00:00Z"}, "in the future"),
        ("a", "viewer", {"expires": "soon"}, "duration"),
    ],
)
async def test_a_faulty_token_is_refused(user, name, role, limits, words):
    error = await refusal(user.create_token(name, role, **limits))
    assert error.status == 400 and words in str(error)


async def test_a_known_token_is_checked_without_the_database_and_a_stale_copy_is_not_trusted(user):
    token = (await user.create_token(user.name, "viewer"))["token"]
    # No hint is sent, as when NATS is away.
    await user.cluster.sql(
        """with next as (update hairspring.token_changes set last = last + 1 returning last)
           update hairspring.tokens set revoked_at = now(), change = last from next where name = $1""",
        user.name,
    )

    async def is_refused():
        return (await user.request("GET", "/v1/session", False, bearer(token)))[0] != 200

    await until(is_refused, "the poll to find the revocation")

    token = (await user.create_token(user.name, "viewer"))["token"]
    connection = await asyncpg.connect(user.cluster.database_url)
    try:
        await connection.execute("begin; lock hairspring.tokens")
        assert not await is_refused()
        await until(lambda: is_held_up(user, token), "the copy to be too old")
    finally:
        await connection.close()


async def is_held_up(user, token):
    try:
        await user.request("GET", "/v1/session", False, bearer(token), timeout=aiohttp.ClientTimeout(0.5))
    except TimeoutError:
        return True


async def test_a_publisher_keeps_to_its_topics_in_every_form(user):
    await user.define(event={"topic": ["shop.>", "bank.>"]})
    async with await client_for(user, "publisher", topics=["shop.*", "other"]) as shop:
        for topic in ("bank.paid", "shop", "shop.a.b"):
            assert (await refusal(shop.emit(topic))).status == 403

        async def send(media, body, **headers):
            headers = {**bearer(shop.secret), "Content-Type": media, **headers}
            return (await user.request("POST", "/v1/events", False, headers, data=json.dumps(body)))[0]

        def event(topic, id):
            return {"specversion": "1.0", "source": "s", "id": id, "type": topic}

        batch, one = "application/cloudevents-batch+json", "application/cloudevents+json"
        assert await send(batch, [event("shop.a", "1"), event("bank.a", "2")]) == 403
        assert await send(one, event("bank.a", "3"), **{"ce-type": "shop.a"}) == 403
        assert await send("application/json", {}, **{f"ce-{k}": v for k, v in event("bank.a", "4").items()}) == 403
        # Neither an envelope nor a header moves an event off the topic in the path.
        headers = {**bearer(shop.secret), "Content-Type": one, "ce-type": "bank.a", "Idempotency-Key": "5"}
        await user.request("POST", "/v1/events/shop.a", False, headers, data=json.dumps(event("bank.a", "5")))
        assert await send(batch, [event("shop.b", "6")]) == 202
    await user.settle()
    runs = [await user.run(run["id"]) for run in await user.all_runs()]
    assert [(run["event_id"], run["event"]["topic"]) for run in runs] == [("5", "shop.a"), ("6", "shop.b")]


async def test_a_worker_token_is_enough_to_work(user):
    token = (await user.create_token(user.name, "worker"))["token"]
    await user.define([{"id": "do", "task": {"name": user.name}}])
    worker = Worker(user.name, url=user.cluster.url, token=token)
    worker.task(user.name)(lambda task: "done")
    working = asyncio.create_task(worker.run())
    run = await user.wait(await user.fire(user.name), timeout=30)
    worker.stop()
    await working
    assert run["steps"][0]["output"] == "done"


async def test_a_workers_token_can_be_held_to_pools(user):
    await user.apply({"queues": {user.name: {}}})
    made = await user.command("tokens", "create", "thumbs", "--role", "worker", "--pool", "images", "--json")
    headers = {"Authorization": f"Bearer {json.loads(made[1])['token']}"}
    for path, body, status in (
        ("tasks/claim", {"tasks": ["pay"], "pool": "images"}, 200),
        ("tasks/claim", {"tasks": ["pay"], "pool": "payroll"}, 403),
        ("tasks/claim", {"tasks": ["pay"]}, 403),
        (f"queues/{user.name}/claim", {}, 403),
    ):
        assert (await user.request("POST", f"/v1/{path}", False, headers, json={"worker": "w", "wait": 0, **body}))[
            0
        ] == status
