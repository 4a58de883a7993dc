"""A worker of a newer release may send fields that this gateway does not know."""

from support.queues import define_queue, fill, items_reach

NEW = {"region": "eu"}


async def post(user, path, **body):
    return await user.request("POST", f"/v1/{path}", json={"worker": "newer", **body, **NEW})


async def test_tasks_take_new_fields_and_refuse_a_misspelt_one(user):
    await user.define([{"id": "work", "task": {"name": user.name}}], manual={})
    run_id = await user.fire(user.name)
    _, claimed = await post(user, "tasks/claim", tasks=[user.name])
    [task_id] = (task["id"] for task in claimed["tasks"])
    assert await post(user, "tasks/heartbeat", ids=[task_id]) == (200, {"stop": [], "kill": []})
    status, problem = await post(user, "tasks/complete", results=[{"id": task_id, "eror": "broke"}])
    assert status == 400 and "misspelling of 'error'" in problem["detail"]
    assert await post(user, "tasks/complete", results=[{"id": task_id, "error": "broke", **NEW}]) == (
        200,
        {"refused": []},
    )
    assert (await user.wait(run_id, timeout=30))["state"] == "failed"


async def test_queues_take_new_fields_and_refuse_a_misspelt_one(user):
    await define_queue(user)
    await fill(user, 1)
    queue = f"queues/{user.name}"
    _, claimed = await post(user, f"{queue}/claim")
    [lease] = (item["id"] for item in claimed["items"])
    assert await post(user, f"{queue}/heartbeat", ids=[lease]) == (200, {"refused": []})
    status, problem = await post(user, f"{queue}/complete", results=[{"id": lease, "eror": "broke"}])
    assert status == 400 and "misspelling of 'error'" in problem["detail"]
    result = {"id": lease, "error": "broke", "retry": False, **NEW}
    assert await post(user, f"{queue}/complete", results=[result]) == (200, {"refused": []})
    await items_reach(user, failed=1)


async def test_other_bodies_stay_strict(user):
    await user.define(manual={})
    await define_queue(user)
    for method, path, body in [
        ("POST", "runs/stop", {"trigger": user.name}),
        ("POST", f"triggers/{user.name}/fire", {}),
        ("POST", f"queues/{user.name}/retry", {}),
        ("PUT", "definitions", {}),
    ]:
        status, problem = await user.request(method, f"/v1/{path}", json=body | NEW)
        assert status == 400 and "region" in problem["detail"], path
