"""What takes another path once it is large gives the same answers."""

from collections import Counter

from support.waiting import until
from support.workers import task_step, working


async def ids_of(user, **filters):
    return [run["id"] async for run in user.runs(**filters)]


async def test_counts_and_lists_are_exact_behind_a_backlog(user):
    napping = [f"{user.name}-{n}" for n in range(3)]
    for name in napping:
        await user.define([{"id": "nap", "wait": {"for": "1h"}}], name=name)
    started = [await user.fire(name) for name in napping * 3]
    await user.define([{"id": "nap", "wait": {"for": "1h"}}], concurrency={"total": 1050})
    await user.emit_many(user.name, [{}] * 3300)

    async def counts_are(**expected):
        return +Counter((await user.trigger(user.name))["runs"]) == expected

    await until(lambda: counts_are(running=1050, pending=2250), "the backlog")
    running = await ids_of(user, trigger=user.name, state="running")
    assert await ids_of(user, state="running") == running + started[::-1]

    await user.pause(user.name)
    await user.control_run("kill", running[0])
    await until(lambda: counts_are(running=1049, pending=2250, stopped=1), "one to be stopped")
    await user.control_run("retry", running[0])
    await user.cluster.sql("select fn.take_sample('{5}', 1000, 0, 0, 0)")
    counts = (await user.trigger(user.name))["runs"]
    assert (counts["running"] + counts["pending"], counts["stopped"]) == (3300, 0)


async def test_item_counts_follow_the_items_through_folding(user):
    await user.apply({"queues": {user.name: {}}})
    await user.add_items(user.name, [{"data": n} for n in range(5)])
    for _ in range(2):
        await user.claim_items(user.name, "reader", max=2)
        await user.cluster.sql("select fn.fold_item_counts()")
    assert +Counter((await user.queue(user.name))["items"]) == {"new": 1, "in_progress": 4}
    await user.cluster.sql("delete from hairspring.items")  # as retention does
    await user.cluster.sql("select fn.fold_item_counts()")
    assert not any((await user.queue(user.name))["items"].values())


async def test_a_long_run_does_each_step_once_and_can_be_stopped_in_a_short_wait(user):
    done = []

    async def handle(task):
        done.append(task.input)

    tasks = [task_step(user, input=n)[0] | {"id": f"s{n}"} for n in range(24)]
    naps = [{"id": f"nap{n}", "wait": {"for": "500ms"}} for n in range(400)]
    await user.define(tasks + naps)
    async with working(user, handle):
        run_id = await user.fire(user.name)

        async def is_napping():
            return (await user.run(run_id))["steps"][24]["state"] != "pending"

        await until(is_napping, "the first wait")
    await user.control_run("stop", run_id)
    run = await user.wait(run_id, timeout=30)
    assert (done, run["state"], run["steps"][-1]["state"]) == (list(range(24)), "stopped", "pending")


async def test_runs_that_only_render_give_way_to_others(user):
    slow = "{{ event.data | sort | first + %d }}"
    await user.define([{"id": f"s{n}", "set": slow % n} for n in range(300)])
    await user.pause(user.name)
    await user.emit_many(user.name, [[n * 7919 % 3000 for n in range(3000)]] * 2)
    await user.reach(2, ["pending"])
    await user.resume(user.name)
    first, second = [(await user.run(run["id"]))["steps"] for run in await user.reach(2)]
    assert [step["output"] for step in first] == [step["output"] for step in second] == list(range(300))
    assert second[0]["attempts"][0]["started_at"] <= first[-1]["attempts"][0]["started_at"]
