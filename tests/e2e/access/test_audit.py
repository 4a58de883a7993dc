import asyncio
import json

import asyncpg

from support.access import client_for, listed, refusal
from support.waiting import until


async def test_changes_and_firings_are_recorded_without_their_contents(user):
    name, trigger = user.name, f"triggers/{user.name}"
    await user.define(description="PRIVATE")
    async with await client_for(user, "operator", "olga") as olga:
        run_id = await olga.fire(name, key="PRIVATE", data={"card": "PRIVATE"})
        await user.wait(run_id)
        await olga.emit(name)
        await olga.pause(name)
        await olga.control_runs("rollback", trigger=name, ids=[run_id])
        await refusal(olga.put_trigger(name, {"description": "PRIVATE"}))
        await refusal(olga.fire("absent"))
    await user.delete_trigger(name)

    entries = (await listed(user.audit(target=trigger)))[::-1]
    assert [(each["actor"], each["action"], each["status"], each["targets"]) for each in entries] == [
        ("root", "definitions.apply", 200, [f"workflows/{name}", trigger]),
        ("olga", "triggers.fire", 200, [trigger, f"runs/{run_id}"]),
        ("olga", "triggers.pause", 200, [trigger]),
        ("olga", "runs.rollback", 200, [trigger, f"runs/{run_id}"]),
        ("olga", "triggers.apply", 403, [trigger]),
        ("root", "triggers.delete", 200, [trigger]),
    ]
    assert entries[0]["detail"].startswith("2 created") and entries[0]["address"] == "127.0.0.1"
    assert "PRIVATE" not in str(await user.cluster.sql("select * from hairspring.audit"))
    _, out, _ = await user.command("audit", "--actor", "olga", "--action", "triggers.fire", "--json")
    assert [each["status"] for each in json.loads(out)["items"]] == [404, 200]
    assert "tokens/olga" in (await user.command("audit", "--action", "tokens.create"))[1]


async def test_requests_that_share_a_batch_keep_their_own_entries_and_pages_join_up(user):
    await user.define(manual={})
    names = [user.name if n % 2 else f"absent-{n}" for n in range(40)]
    async with await client_for(user, "operator", "many") as many:
        await asyncio.gather(*(many.pause(name) for name in names), return_exceptions=True)
    entries, query = [], {"actor": "many", "limit": 7}
    while query.get("cursor", True):
        _, page = await user.request("GET", "/v1/audit", params=query)
        entries, query["cursor"] = entries + page["items"], page["next"]
    expected = [([f"triggers/{name}"], 200 if name == user.name else 404) for name in names]
    assert sorted((each["targets"], each["status"]) for each in entries) == sorted(expected)


async def test_nothing_is_changed_before_its_entry_is_written(user):
    await user.define(manual={})
    connection = await asyncpg.connect(user.cluster.database_url)
    await connection.execute("begin; lock hairspring.audit")
    pausing = asyncio.create_task(user.pause(user.name))
    waiting = (
        "select from pg_stat_activity where wait_event = 'relation' and query like 'insert into hairspring.audit%'"
    )
    await until(lambda: user.cluster.sql(waiting))
    assert (await user.trigger(user.name))["state"] == "enabled"
    await connection.close()
    await pausing


async def test_old_entries_tokens_and_sessions_are_removed(user):
    await user.create_token("ended", "viewer")
    await user.revoke_token("ended")
    await user.console_link()
    await user.cluster.sql("update hairspring.audit set at = at - interval '3 days'")
    await user.cluster.sql("update hairspring.tokens set revoked_at = revoked_at - interval '31 days'")
    await user.cluster.sql("update hairspring.sessions set expires_at = now()")
    await user.apply({"settings": {"retention": {"audit": "2d"}}})
    await until(
        lambda: user.cluster.sql(
            """select where (select array_agg(action) from hairspring.audit) = '{definitions.apply}'
               and not exists (table hairspring.sessions) and not exists (select from hairspring.tokens where name = 'ended')"""
        )
    )
