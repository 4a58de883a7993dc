"""event.since"""

import asyncio
import time

import pytest

from e2e.test_webhooks import deliver
from hairspring import HairspringError
from hairspring_core.values.times import format_instant
from support.cluster import kill
from support.waiting import until


def outputs(runs):
    return [run["steps"][0]["output"] for run in runs]


async def test_a_replay_joins_live_events_with_no_gap_or_repeat(user):
    await user.publish("too old")
    since = format_instant(time.time())
    sent = 0

    async def send(count):
        nonlocal sent
        for _ in range(count):
            await (user.emit(user.name, sent) if sent % 3 == 0 else user.publish(sent))
            sent += 1

    await send(2500)
    flow = asyncio.create_task(send(600))
    await user.define(event={"topic": user.name, "since": since}, dedupe=False)
    await flow
    await user.settle()
    assert sorted(outputs(await user.reach(sent))) == list(range(sent))
    assert not (await user.trigger(user.name))["replaying"]
    await user.define(event={"topic": user.name, "since": since}, dedupe=False, description="applied again")
    await user.settle()
    assert len(await user.all_runs()) == sent
    with pytest.raises(HairspringError, match="locked"):
        await user.define(event={"topic": user.name, "since": "7d"})


async def test_a_replay_knows_which_events_a_webhook_verified(user):
    await user.apply({"webhooks": {"hub": {"verify": "github", "secret": "GITHUB_WEBHOOK"}}})
    assert await deliver(user, b'"real"', hook="hub") == 200
    await user.publish("forged", topic="hub.push")
    await user.publish(
        "forged", topic="hub.push", headers={"Nats-Msg-Id": "hairspring-inbox.1.x.0", "Hairspring-Seal": "0"}
    )
    await user.settle()
    await user.define(event={"topic": "hub.>", "since": "1h"})
    await user.reach(1)
    await user.settle()
    assert outputs(await user.all_runs()) == ["real"]


async def test_a_replay_that_was_applied_while_nats_was_down_ends_with_no_further_event(user):
    await user.emit(user.name, "before")
    await user.settle()
    kill(user.cluster.nats.child, user.cluster.nats.child.stop_signal)
    await user.define(event={"topic": user.name, "since": "1h"})
    await user.cluster.start_nats()

    async def has_joined():
        return not (await user.trigger(user.name))["replaying"]

    await until(has_joined, "the replay to end", patience=20)
    assert outputs(await user.reach(1)) == ["before"]


async def test_a_replay_passes_the_gates_in_the_events_own_time_and_survives_a_kill(launch):
    user = await launch()
    for n in range(3):
        await user.publish({"key": "a", "n": n})
    await user.publish({"key": "b", "n": 3})
    await user.emit("paid", {"key": "b"})
    await user.settle()
    evaluator = user.cluster.only("trigger-evaluator")
    kill(evaluator, evaluator.stop_signal)
    key = "{{ event.data.key }}"
    await user.define(
        event={"topic": "job", "since": "1h"},
        key=key,
        debounce={"quiet": "2s"},
        cancel_on={"topic": "paid", "key": key},
    )
    assert (await user.trigger("job"))["replaying"]
    await user.cluster.revive(evaluator)
    await user.reach(1)
    await until(lambda: user.cluster.sql("select from hairspring.windows having count(*) = 0"))
    assert outputs(await user.all_runs()) == [{"key": "a", "n": 2}]


async def test_a_replay_takes_events_that_live_evaluation_had_yet_to_reach(launch):
    user = await launch(without=["trigger-evaluator"])
    for n in range(2500):
        await (user.emit("job", n) if n % 50 == 0 else user.publish(n))
    await user.define(event={"topic": "job", "since": "1h"}, dedupe=False)
    await user.cluster.add("trigger-evaluator")
    assert sorted(outputs(await user.reach(2500))) == list(range(2500))
