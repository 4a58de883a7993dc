"""Task steps, the workers' protocol, and the workers that come with Hairspring."""

import asyncio
import json
import re
import sys
import threading
import time

import psutil
import pytest

from hairspring import HairspringError, TransientError, Worker
from hairspring_core.definitions.sources import Sources
from support.cases import ROOT
from support.cluster import PROGRAM
from support.flow import incidents, instant
from support.waiting import until
from support.workers import claim, reason_says, spawned, speak, task_step, working

SOON = {"max": 3, "delay": "10ms"}
NEVER = {"max": 0}


async def fire(user, data=None):
    return await user.fire(user.name, data=data)


async def ended(user, run_id):
    run = await user.wait(run_id, timeout=20)
    return run["state"], run["steps"][0]


async def test_a_task_waits_for_a_worker_of_its_pool_and_says_so(user):
    await user.define(task_step(user, timeout="1s", pool="gpu"))
    run_id = await fire(user, {"n": 21})
    await reason_says(user, run_id, "has no worker: none that serves it is present in the pool 'gpu'")
    assert await claim(user, wait=1.2) == []  # which outlasts the timeout

    def double(task):
        task.log("doubling", task.input["n"], "\0\udc80")
        return task.input["n"] * 2

    async with working(user, double, pool="gpu"):
        state, step = await ended(user, run_id)
        _, out, _ = await user.command("workers", "list", "--pool", "gpu")
    assert (state, step["output"], len(step["attempts"])) == ("succeeded", 42, 1)
    assert "doubling 21" in step["attempts"][0]["log"]
    assert out.splitlines()[1].split()[:4] == [user.name, "gpu", "idle", "0"]
    assert json.loads((await user.command("workers", "show", user.name, "--json"))[1])["state"] == "gone"


async def test_failures_have_readable_reasons(user):
    release = threading.Event()

    def misbehave(task):
        task.log("began")
        return {
            "raises": lambda: 1 / 0,
            "exits": lambda: sys.exit(3),
            "runs dry": lambda: next(iter(())),
            "hangs": release.wait,
            "is not JSON": object,
            "is too large": lambda: "x" * 9 * 2**20,
        }[task.input]()

    reasons = {
        "raises": "ZeroDivisionError: division by zero",
        "exits": "SystemExit: 3",
        "runs dry": "StopIteration",
        "hangs": "timed out after 2s",
        "is not JSON": "cannot be kept as JSON",
        "is too large": "the limit is 8 MiB",
    }
    await user.define(task_step(user, timeout="2s", retry=NEVER))
    async with working(user, misbehave):
        for how, run_id in [(how, await fire(user, how)) for how in reasons]:
            state, step = await ended(user, run_id)
            assert state == "failed"
            assert reasons[how] in step["error"]
            assert "began" in step["attempts"][0]["log"]
    release.set()


async def test_a_transient_failure_is_retried_with_the_same_key_and_its_own_log(user):
    keys = []

    async def flaky(task):
        keys.append(task.idempotency_key)
        task.log("try", len(keys))
        if len(keys) == 1:
            raise TransientError("not yet")

    async with working(user, flaky):
        run = await user.run_once(task_step(user))
    first, second = run["steps"][0]["attempts"]
    assert (run["state"], first["error"], keys[0]) == ("succeeded", "not yet", keys[1])
    assert "try 1" in first["log"] and "try 2" in second["log"]


async def test_only_the_holder_of_a_lease_answers_and_only_once(user):
    await user.define(task_step(user, retry=SOON))
    run_id = await fire(user)
    [lost] = await claim(user, lease=1)
    [again] = await claim(user)
    late, fresh = {"id": lost["id"], "output": "late"}, {"id": again["id"], "output": "fresh"}
    assert await speak(user, "heartbeat", ids=[lost["id"], again["id"]]) == {"stop": [], "kill": [lost["id"]]}
    assert await speak(user, "complete", "another", results=[fresh]) == {"refused": [again["id"]]}
    assert await speak(user, "complete", results=[late, fresh]) == {"refused": [lost["id"]]}
    assert await speak(user, "complete", results=[fresh]) == {"refused": [again["id"]]}
    state, step = await ended(user, run_id)
    assert (state, step["output"]) == ("succeeded", "fresh")
    assert "'by-hand' was lost" in step["attempts"][0]["error"]


async def test_an_output_past_a_limit_fails_only_its_own_task(user):
    await user.define(task_step(user))
    await fire(user), await fire(user)
    [deep], [plain] = await claim(user), await claim(user)
    results = [{"id": deep["id"], "output": json.loads("[" * 200 + "]" * 200)}, {"id": plain["id"]}]
    assert await speak(user, "complete", results=results) == {"refused": []}
    assert "128 levels" in (await ended(user, deep["run_id"]))[1]["error"]
    assert (await ended(user, plain["run_id"]))[0] == "succeeded"


async def test_bad_requests_are_refused(user):
    for action, body, word in [
        ("claim", {"worker": "w"}, "tasks"),
        ("claim", {"worker": "\0", "tasks": ["a"]}, "a name"),
        ("claim", {"worker": "w", "tasks": ["a"], "max": 0}, "max"),
        ("heartbeat", {"worker": "w", "ids": ["7"]}, "not a task's id"),
        ("complete", {"worker": "w", "results": [{"id": "1:a", "outptu": 1}]}, "outptu"),
    ]:
        status, problem = await user.request("POST", f"/v1/tasks/{action}", json=body)
        assert status == 400 and word in problem["detail"]
    worker = Worker(url=user.cluster.url, token="wrong")
    worker.task("a")(print)
    with pytest.raises(HairspringError, match="token"):
        await worker.run()


async def test_urgent_tasks_go_first(user):
    run_ids = []
    for priority in ("low", "normal", "urgent"):
        await user.define(task_step(user), name=priority, priority=priority)
        run_ids.append(await user.fire(priority))
        await reason_says(user, run_ids[-1], "has no worker")
    assert [(await claim(user))[0]["run_id"] for _ in run_ids] == run_ids[::-1]


async def test_a_task_becomes_urgent_while_it_waits_for_a_worker(user):
    run_ids = []
    for name, options in {
        "patient": {},
        "dated": {"priority": "low", "urgent_at": instant(time.time() + 0.8)},
        "overdue": {"priority": "low", "max_queue_time": "1s"},
    }.items():
        await user.define(task_step(user), name=name, **options)
        run_ids.append(await user.fire(name))
        await reason_says(user, run_ids[-1], "has no worker")
    assert await until(lambda: incidents(user, "overdue"), patience=10) == ["queue_time_exceeded"]
    assert [(await claim(user))[0]["run_id"] for _ in run_ids] == [*run_ids[1:], run_ids[0]]
    assert await incidents(user, "dated") == []


async def test_the_first_free_worker_gets_the_task(user):
    release, taken = asyncio.Event(), []

    def serve_as(name):
        async def serve(task):
            taken.append(name)
            await release.wait()

        return working(user, serve, name, concurrency=1, pool=f"{name}s")

    await user.define(task_step(user), target={"workers": ["first", "second"]})
    async with serve_as("unlisted"), serve_as("second"), serve_as("first"):
        for count in (1, 2):
            await reason_says(user, await fire(user), "is running the task")
            await until(lambda count=count: len(taken) == count)
        await reason_says(user, await fire(user), "waits for a free worker among first, second")
        assert taken == ["first", "second"]
        release.set()
        await user.reach(3, ["succeeded"])
    assert "unlisted" not in taken


@pytest.mark.parametrize(
    ("target", "outputs"),
    [
        ({"copies": 3, "workers": ["b"]}, "bbb"),
        ({"copies": "all", "workers": ["b", "c"]}, "bc"),
        ({"copies": "all", "pool": "fleet"}, "ab"),
    ],
)
async def test_copies(user, target, outputs):
    await user.define(task_step(user), target=target)
    async with (
        working(user, lambda _: "a", "a", pool="fleet"),
        working(user, lambda _: "b", "b", pool="fleet"),
        working(user, lambda _: "c", "c"),
    ):
        await user.emit(user.name)
        runs = await user.reach(len(outputs))
    assert "".join(run["steps"][0]["output"] for run in runs) == outputs


async def test_a_test_run_reaches_no_worker(user):
    await user.define(task_step(user))
    state, step = await ended(user, await user.fire(user.name, data=7, mode="test"))
    assert (state, step["output"]["input"], await claim(user, wait=0)) == ("succeeded", 7, [])


async def control(user, run_id, action):
    assert (await user.request("POST", f"/v1/runs/{run_id}/{action}"))[0] < 300


async def test_stopping_withdraws_a_task_that_nobody_has(user):
    await user.define(task_step(user))
    await reason_says(user, run_id := await fire(user), "has no worker")
    await control(user, run_id, "stop")
    assert ((await ended(user, run_id))[0], await claim(user, wait=0)) == ("stopped", [])


async def test_stop_and_kill_reach_the_worker(user):
    seen = []

    async def stubborn(task):
        try:
            await until(lambda: task.stop_requested)
            seen.append("stop")
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            seen.append("kill")
            raise

    await user.define(task_step(user))
    async with working(user, stubborn, lease=2):
        await reason_says(user, run_id := await fire(user), "is running the task")
        await control(user, run_id, "stop")
        await until(lambda: seen == ["stop"])
        assert (await user.run(run_id))["state"] == "running"
        await control(user, run_id, "kill")
        await until(lambda: seen == ["stop", "kill"])
        assert (await ended(user, run_id))[0] == "stopped"


async def test_any_program_serves_a_task_and_finishes_it_at_shutdown(user, tmp_path):
    script = f"""read how; echo "asked for $how" >&2
        case $how in 1) exit 3;; 2) echo plain words;; 4) sleep 40 & echo '{{}}';;
        3) until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo '[3]';; esac"""
    await user.define(task_step(user))
    async with spawned(
        user, PROGRAM, "worker", "--task", user.name, "--name", "sh", "--", "sh", "-c", script
    ) as worker:
        assert (await ended(user, await fire(user, 1)))[1]["error"] == "the program exited with status 3: asked for 1"
        assert (await ended(user, await fire(user, 2)))[1]["output"] == "plain words"
        assert (await ended(user, await fire(user, 4)))[1]["output"] == {}
        await reason_says(user, run_id := await fire(user, 3), "is running the task")
        worker.terminate()
        (tmp_path / "go").touch()
        assert await asyncio.wait_for(worker.wait(), 20) == 0
    state, step = await ended(user, run_id)
    assert (state, step["output"], len(step["attempts"])) == ("succeeded", [3], 1)


@pytest.mark.parametrize(
    ("language", "program"), [("bash", "bash"), ("python", sys.executable)], ids=["curl", "python"]
)
async def test_the_manuals_workers_serve_its_workflow(user, language, program):
    def block(language):
        return re.search(rf"^```{language}\n(.*?)^```", (ROOT / "docs/guides/workers.md").read_text(), re.S | re.M)[1]

    await user.apply(Sources([("example.yaml", block("yaml").encode())]).document)
    async with spawned(user, program, "-c", block(language)):
        state, step = await ended(user, await user.fire("uploads", data={"width": 640}))
    assert (state, step["output"]) == ("succeeded", {"width": 320})


async def test_a_program_gets_sigterm_at_a_stop_and_dies_at_a_kill(user, tmp_path):
    script = f"cd {tmp_path}; trap 'touch asked' TERM; echo $$ > draft; mv draft pid; while :; do sleep 0.05; done"
    await user.define(task_step(user))
    async with spawned(user, PROGRAM, "worker", "--task", user.name, "--lease", "2", "--", "sh", "-c", script):
        run_id = await fire(user)
        await until((tmp_path / "pid").exists)
        await control(user, run_id, "stop")
        await until((tmp_path / "asked").exists)
        await control(user, run_id, "kill")
        await until(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())), "the program to die")
    assert (await ended(user, run_id))[0] == "stopped"


async def test_each_record_is_a_task_of_its_own(user):
    keys, together = set(), asyncio.Barrier(3)

    async def meet(task):
        keys.add(task.idempotency_key)
        await together.wait()

    [step] = task_step(user, input="{{ record }}")
    async with working(user, meet):
        run = await user.run_once([step | {"for_each": "{{ event.data }}", "parallel": 3}], data=list(range(6)))
    assert (run["state"], len(keys)) == ("succeeded", 6)
