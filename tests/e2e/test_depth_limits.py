"""Nesting past the limit is refused by name on every way in, whether or not the interpreter could have followed it."""

import asyncio

import pytest
from aiohttp import web

from support.cluster import Cluster
from support.waiting import until
from support.workers import claim, task_step, working

# Just past the limit; past Python's own recursion limit; and past what any stack holds.
pytestmark = pytest.mark.parametrize("depth", [129, 5000, 1_000_000])
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), SECRET_OWN=postgres.url)
    try:
        yield asyncio.run(cluster.start())
    finally:
        cluster.close()


def nested(depth):
    return "[" * depth + "]" * depth


async def test_requests(user, depth):
    await user.define()
    await user.apply({"queues": {user.name: {}}})
    deep = nested(depth)
    for method, path, body in (
        ("POST", f"events/{user.name}", deep),
        ("POST", f"events/{user.name}/batch", f'[{{"data": {deep}}}]'),
        ("POST", f"triggers/{user.name}/fire", f'{{"data": {deep}}}'),
        ("POST", f"queues/{user.name}/items", f'{{"data": {deep}}}'),
        ("POST", "runs/release", f'{{"trigger": "{user.name}", "data": {deep}}}'),
        ("PUT", "definitions", f'{{"workflows": {{"w": {{"steps": [{{"id": "a", "set": {deep}}}]}}}}}}'),
    ):
        status, reply = await user.request(method, f"/v1/{path}", data=body, headers=JSON)
        assert (status, "128 levels" in reply["detail"]) == (400, True), (path, reply)


async def test_an_event_by_nats_and_a_reply_stay_text(user, target, depth):
    deep = nested(min(depth, 400_000))
    target.replies.append(web.Response(text=deep, headers=JSON))
    await user.define([{"id": "get", "http": {"url": target.url}}])
    await user.publish(deep.encode())
    [run] = await user.reach(1)
    run = await user.run(run["id"])
    assert (run["event"]["data"], run["steps"][0]["output"]["body"]) == (deep, deep)


async def test_a_tasks_result_fails_only_its_own_task(user, depth):
    await user.define(task_step(user))
    runs = [await user.fire(user.name) for _ in range(2)]
    tasks = []

    async def has_both():
        tasks.extend(await claim(user, max=2, wait=1))
        return len(tasks) == 2

    await until(has_both)
    deep, sound = (task["id"] for task in sorted(tasks, key=lambda task: task["run_id"]))
    body = f'{{"worker": "by-hand", "results": [{{"id": "{deep}", "output": {nested(min(depth, 5000))}}}, {{"id": "{sound}"}}]}}'
    assert (await user.request("POST", "/v1/tasks/complete", data=body))[0] == 200
    failed, succeeded = [await user.wait(run_id, timeout=30) for run_id in runs]
    assert "128 levels" in failed["reason"] and succeeded["state"] == "succeeded"


async def test_what_a_python_task_returns(user, depth):
    def deep(task):
        value = []
        for _ in range(depth - 1):
            value = [value]
        return value

    async with working(user, deep):
        assert "128 levels" in (await user.run_once(task_step(user)))["reason"]


async def test_a_json_column_stays_text(user, depth):
    query = "select (repeat('[', $1) || repeat(']', $1))::json as deep"
    await user.apply({"connections": {"own": {"postgres": "OWN"}}})
    run = await user.run_once(
        [{"id": "get", "sql": {"connection": "own", "query": query, "params": [min(depth, 5000)]}}]
    )
    assert run["steps"][0]["output"]["rows"] == [{"deep": nested(min(depth, 5000))}]
