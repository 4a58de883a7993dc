"""delay, ttl, rate limits and pausing."""

from support.waiting import until
from support.windows import busiest, seconds


async def test_a_delayed_run_says_so_and_starts_no_sooner(user):
    await user.define(delay="700ms")
    await user.emit(user.name)
    [run] = await user.reach(1)
    event = (await user.run(run["id"]))["event"]
    assert seconds(run["started_at"]) - seconds(event["time"]) >= 0.6999
    await user.define(delay="1h")
    assert "its delay lasts until" in (await user.run(await user.fire(user.name)))["reason"]


async def test_a_run_that_cannot_start_within_its_ttl_expires(user):
    await user.define(ttl="2s", rate_limit={"per_hour": 2})
    for _ in range(5):
        await user.publish({})
    runs = await user.reach(5)
    assert [(run["state"], run["started_at"] is None) for run in runs] == [("succeeded", False)] * 2 + [
        ("expired", True)
    ] * 3


async def test_a_run_never_starts_late_even_with_no_clock_to_expire_it(launch):
    user = await launch(without=["clock"])
    await user.define(ttl="100ms")
    await user.pause(user.name)
    late = await user.fire(user.name)
    await until(lambda: user.cluster.sql("select from hairspring.live_runs where expires_at < now()"))
    await user.define()
    await user.resume(user.name)
    await user.wait(await user.fire(user.name))
    assert (await user.run(late))["state"] == "pending"
    await user.cluster.add("clock")
    assert (await user.wait(late))["state"] == "expired"


async def test_a_rate_limit_holds_in_every_window_and_keeps_order(user):
    await user.define(rate_limit={"per_second": 10, "per_minute": 25})
    for n in range(40):
        await user.publish(n)
    await user.reach(25)
    await user.settle()
    runs = await user.all_runs()
    assert [run["state"] for run in runs] == ["succeeded"] * 25 + ["pending"] * 15
    assert busiest(runs, 1) <= 10
    assert "rate limit is reached until" in runs[-1]["reason"]
    await user.define(rate_limit={"per_minute": 30})
    assert [run["state"] for run in await user.reach(30)].count("succeeded") == 30


async def test_the_shared_limit_holds_over_all_triggers_and_starves_none(launch):
    user = await launch()
    await user.apply({"settings": {"rate_limit": {"per_second": 20}}})
    for name in ("flood", "trickle"):
        await user.define(name=name)
    for topic in ["flood"] * 1000 + ["trickle"] * 15:
        await user.publish({}, topic=topic)
    runs = await user.reach(15, trigger="trickle") + await user.all_runs("flood")
    assert busiest(runs, 1) <= 20
    assert runs[-1]["state"] == "pending"


async def test_a_paused_trigger_keeps_its_firings_and_a_disabled_one_ignores_them(user):
    await user.define()
    await user.pause(user.name)
    await user.emit(user.name, "kept")
    [run] = await user.reach(1, ["pending"])
    assert run["reason"] == "its trigger is paused"
    await user.disable(user.name)
    await user.emit(user.name, "ignored")
    await user.publish("ignored")
    await user.define(description="applying again keeps the state")
    assert (await user.trigger(user.name))["state"] == "disabled"
    await user.settle()
    assert (await user.run(run["id"]))["state"] == "pending"
    await user.enable(user.name)
    assert (await user.trigger(user.name))["state"] == "paused"
    await user.resume(user.name)
    await user.emit(user.name, "new")
    assert [run["steps"][0]["output"] for run in await user.reach(2)] == ["kept", "new"]
