"""Health, retention and configuration."""

import asyncio

import asyncpg
import nats
import pytest

from support.cluster import CLEAN_ENVIRONMENT, is_ready, kill
from support.user import run_program
from support.waiting import until


async def test_every_service_has_health_readiness_and_metrics(launch):
    user = await launch()
    cluster = user.cluster
    await user.run_once(None)
    assert await cluster.metric(cluster.only("workflow-runner"), "hairspring_runs_finished_total") == 1
    kill(cluster.nats.child)
    for name, [child] in cluster.replicas.items():
        async with user.http.get(f"{child.url}/healthz") as response:
            assert response.status == 200
        assert await is_ready(child.url) is (name == "gateway")
    assert cluster.nats.url.split(":")[2].partition("@")[0] not in cluster.logs()


async def test_retention_removes_what_is_finished_and_keeps_what_is_live(launch):
    user = await launch()
    cluster, large = user.cluster, {"text": "x" * 5000}
    await user.define(dedupe={"for": "1ms"})
    await user.define(name="held")
    await user.pause("held")
    for topic in ("job", "job", "held"):
        await user.emit(topic, large)
    await user.reach(2)
    await user.settle()
    await cluster.sql("select fn.open_partition('2020-01-01')")
    backup = await asyncpg.connect(cluster.database_url)  # it holds up the dropping of partitions, and nothing else
    await backup.execute("begin; table hairspring.finished_runs")
    await user.apply({"settings": {"retention": {"runs": "1s", "events": "1s"}}})
    await until(lambda: cluster.sql("select from hairspring.bodies having count(*) = 1"))
    await backup.close()
    assert await user.all_runs() == []
    assert (await user.trigger("job"))["runs"]["succeeded"] == 2
    await until(lambda: cluster.sql("select where to_regclass('hairspring.finished_runs_20200101') is null"))
    assert len(await cluster.sql("select from hairspring.seen_ids")) == 2
    [held] = await user.all_runs("held")
    assert (await user.run(held["id"]))["event"]["data"] == large
    async with await nats.connect(cluster.nats.url) as admin:

        async def trimmed():
            return (await admin.jetstream().stream_info("HAIRSPRING_EVENTS")).state.messages <= 1

        await until(trimmed)
    evaluator = cluster.only("trigger-evaluator")
    kill(evaluator, evaluator.stop_signal)
    await cluster.revive(evaluator)
    await user.settle()
    assert [incident async for incident in user.incidents()] == []


async def test_a_late_result_from_a_lost_lease_is_refused(launch, target):
    user = await launch()
    await user.define(name="told")
    await user.define(
        [{"id": "call", "http": {"url": f"{target.url}/hang"}}, {"id": "tell", "publish": {"topic": "told"}}],
        dedupe=False,
    )
    run_id = await user.fire("job")
    await until(lambda: target.calls)
    await user.cluster.sql("select fn.release_runs((select id from hairspring.runners), '{}')")
    await until(lambda: len(target.calls) == 2)
    target.release.set()
    run = await user.wait(run_id)
    await until(lambda: user.cluster.metric(user.cluster.only("workflow-runner"), "hairspring_results_refused_total"))
    assert [len(step["attempts"]) for step in run["steps"]] == [1, 1]
    await user.settle()
    assert (len(await user.all_runs("told")), [drop async for drop in user.drops("told")]) == (1, [])


@pytest.mark.parametrize(
    ("arguments", "settings", "remedy"),
    [
        (["serve", "clock"], {"DATABASE_URL": ""}, "Set HAIRSPRING_DATABASE_URL"),
        (["serve", "gateway"], {}, "Set HAIRSPRING_TOKEN"),
        (["serve", "clock"], {"PORT": "http"}, "HAIRSPRING_PORT takes a whole number"),
        (["serve", "clock"], {"DATABASE_URL": "mysql://me:hunter2@127.0.0.1/x"}, "HAIRSPRING_DATABASE_URL"),
        (["migrate"], {}, "check HAIRSPRING_DATABASE_URL"),
    ],
)
async def test_a_wrong_environment_gets_one_sentence_with_the_remedy(arguments, settings, remedy):
    settings = {
        "DATABASE_URL": "postgresql://me:hunter2@/x?host=/nonexistent",
        "NATS_URL": "nats://127.0.0.1:1",
        **settings,
    }
    environment = CLEAN_ENVIRONMENT | {f"HAIRSPRING_{name}": value for name, value in settings.items()}
    status, _, error = await asyncio.wait_for(run_program(*arguments, environment=environment), 30)
    assert (status, error.count("\n"), remedy in error, "hunter2" in error) == (1, 1, True, False)
