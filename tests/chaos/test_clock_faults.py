import signal

from support.cluster import kill
from support.waiting import until
from support.windows import seconds

POLICIES = ("once", "all", "skip", "restart")


async def test_through_kills_downtime_and_applies_every_firing_is_run_once_or_counted(launch):
    user = await launch(replicas=2)
    cluster = user.cluster

    async def apply(description):
        for policy in POLICIES:
            await user.define(name=policy, schedule={"every": "1s", "missed": policy}, description=description)

    async def progress():
        await user.reach(len(await user.all_runs("all")) + 2, trigger="all")

    async def overdue():
        query = "select from hairspring.schedules having max(next_at) < date_part('epoch', now()) - 3"
        await until(lambda: cluster.sql(query), "firings to be overdue")

    await apply("first")
    await progress()
    kill(cluster.replicas["clock"][0])
    await apply("with one clock")
    await progress()
    kill(cluster.replicas["clock"][1])
    await apply("with no clock")
    await overdue()
    for clock in cluster.replicas["clock"]:
        await cluster.revive(clock)
    await progress()
    kill(await cluster.active_evaluator())
    await overdue()
    await progress()
    cluster.replicas["clock"][0].process.send_signal(signal.SIGSTOP)
    await progress()
    cluster.replicas["clock"][0].process.send_signal(signal.SIGCONT)
    await progress()
    await user.pause(*POLICIES)

    for policy in POLICIES:
        [row] = await cluster.sql(
            """select s.through - date_part('epoch', t.anchored_at) as elapsed, s.spent
               from hairspring.schedules s join hairspring.triggers t on t.id = s.trigger_id where t.name = $1""",
            policy,
        )
        times = [seconds(run["scheduled_for"]) for run in await user.all_runs(policy)]
        missed = (await user.trigger(policy))["missed"]
        assert times == sorted(set(times)), policy
        assert len(times) + missed == row["spent"], policy
        assert policy == "restart" or row["spent"] == int(row["elapsed"] + 0.01), policy
        assert (missed == 0) if policy == "all" else (missed >= 2), policy
