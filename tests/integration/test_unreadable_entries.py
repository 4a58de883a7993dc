"""A gateway that meets stored definitions with a key that it does not know, as a newer release may write."""

import pytest

from support.user import NOTE

HOOK = {"verify": "token", "secret": "NEXT"}
WITH_NEW_KEY = """(spec::jsonb || '{"from_the_future": 1}')::text"""


async def add_unknown_key(user, section, name):
    await user.cluster.sql(
        f"""with entry as (update hairspring.definitions set spec = {WITH_NEW_KEY} where section = $1 and name = $2),
                 queue as (update hairspring.queues set spec = {WITH_NEW_KEY} where $1 = 'queues' and name = $2)
            select""",
        *(section, name),
    )


async def everything_stored(user):
    return await user.cluster.sql(
        "select d.*, revision from hairspring.definitions d, hairspring.installation order by section, name"
    )


def apply(user, definitions, query=""):
    return user.request("PUT", f"/v1/definitions{query}", json=definitions)


def assert_refused(reply, *words):
    status, problem = reply
    assert status == 503 and all(word in problem["detail"] for word in words), reply


@pytest.fixture(autouse=True)
async def forget_the_future(user):
    yield
    await user.cluster.sql("delete from hairspring.definitions where section = 'gadgets'")
    await user.cluster.sql("update hairspring.definitions set spec = (spec::jsonb - 'from_the_future')::text")


async def test_a_webhook_hurts_only_itself(user):
    def deliver(name):
        return user.request(
            "POST", f"/hooks/{name}", token=False, headers={"Authorization": "Bearer the next one"}, json={}
        )

    await user.apply({"webhooks": {"newer": HOOK}})
    await add_unknown_key(user, "webhooks", "newer")
    await user.apply({"webhooks": {"plain": HOOK}})
    assert_refused(await deliver("newer"), "webhooks.newer", "from_the_future")
    assert (await deliver("plain"))[0] == 200
    assert (await user.request("POST", "/v1/events/other", json={}))[0] == 202
    assert (await user.request("POST", "/v1/events/newer.push", json={}))[0] == 403
    status, problem = await apply(
        user, {"workflows": {"w": {"steps": [{"id": "p", "publish": {"topic": "newer.push"}}]}}}
    )
    assert status == 400 and "only that webhook's deliveries" in problem["detail"]


async def test_a_queue_hurts_only_itself(user):
    await user.apply({"queues": {"newer": {}, "plain": {}}})
    await user.add_item("newer", "earlier")
    await add_unknown_key(user, "queues", "newer")
    assert_refused(
        await user.request("POST", "/v1/queues/newer/items", json={"data": 1}), "queues.newer", "from_the_future"
    )
    await user.add_item("plain", 1)
    assert {"newer", "plain"} <= {queue["name"] async for queue in user.queues()}
    _, claimed = await user.request("POST", "/v1/queues/newer/claim", json={"wait": 0, "max": 5})
    assert [item["data"] for item in claimed["items"]] == ["earlier"]


@pytest.mark.parametrize(
    ("section", "entry"),
    [("webhooks", HOOK), ("queues", {}), ("workflows", NOTE), ("triggers", {"workflow": "base", "manual": {}})],
    ids=["webhook", "queue", "workflow", "trigger"],
)
async def test_an_entry_is_never_rewritten_and_is_exported_whole(user, section, entry):
    name = f"rewritten-{section}"
    await user.apply({"workflows": {"base": NOTE}})
    await user.apply({section: {name: entry}})
    await add_unknown_key(user, section, name)
    before = await everything_stored(user)
    for query in ("", "?owner=other&take_over=true"):
        assert_refused(await apply(user, {section: {name: entry}}, query), f"{section}.{name}", "from_the_future")
    exported = await user.export()
    assert exported[section][name]["from_the_future"] == 1
    assert_refused(await apply(user, exported), f"{section}.{name}")
    assert await everything_stored(user) == before


async def test_only_an_apply_that_uses_an_unreadable_queue_is_refused(user):
    def consumer(name):
        return {"workflows": {name: NOTE}, "triggers": {name: {"workflow": name, "queue": {"name": "used"}}}}

    await user.apply({"queues": {"used": {}}, **consumer("first")})
    await add_unknown_key(user, "queues", "used")
    assert_refused(await apply(user, consumer("second")), "queues.used", "from_the_future")
    await user.define(manual={})
    exported = await user.export()
    assert exported["queues"]["used"] == {"from_the_future": 1}
    assert user.name in exported["triggers"] and "second" not in exported["triggers"]


async def test_an_unknown_section_refuses_an_export_and_a_prune(user):
    await user.cluster.sql("insert into hairspring.definitions values ('gadgets', 'one', 'later', '{}')")
    before = await everything_stored(user)
    assert_refused(await user.request("GET", "/v1/definitions"), "gadgets.one", "section is unknown")
    assert_refused(await apply(user, {}, "?owner=later&prune=true"), "gadgets.one")
    assert (await user.request("GET", "/v1/definitions?owner=default"))[0] == 200
    assert await everything_stored(user) == before


async def test_unreadable_settings_are_a_503_wherever_they_are_needed(user):
    await user.apply({"settings": {"timezone": "UTC"}, "queues": {"zoned": {}}})
    await add_unknown_key(user, "settings", "")
    assert_refused(await user.request("POST", "/v1/queues/zoned/items", json={"data": 1}), "from_the_future")
    assert_refused(await apply(user, {"queues": {"another": {}}}), "settings", "from_the_future")
