"""What a viewer sends to be planned or previewed is worked on apart from the gateway, within bounds."""

import asyncio
from contextlib import closing
from functools import partial

import psutil
import pytest
from aiohttp.test_utils import make_mocked_request

from hairspring_core.config import from_environment
from hairspring_core.values import limits
from hairspring_services.gateway.subprocess_pool import PLANS, JobLimits, SubprocessPool
from hairspring_services.gateway.web import Refusal
from support.access import client_for, refusal
from support.waiting import until

JOBS = """
import os

async def pid(_):
    return os.getpid()

async def greedy(_):
    return len(bytearray(2**30))

async def endless(_):
    return sum(range(10**15))
"""


async def has_ended(pid):
    async def is_gone():
        return not psutil.pid_exists(pid)

    await until(is_gone, "the process to be ended")


async def test_a_stuck_plan_holds_up_no_event_and_ends_with_its_caller(alone):
    user = alone
    gateway = psutil.Process(user.cluster.only("gateway").process.pid)
    async with await client_for(user, "viewer") as viewer:
        await viewer.plan({})
        [planner] = gateway.children()
        planner.suspend()
        post = partial(user.request, "POST", "/v1/plan", json={})
        plans = [asyncio.create_task(post()) for _ in range(PLANS.most_requests + 1)]
        [surplus], waiting = await asyncio.wait(plans, return_when=asyncio.FIRST_COMPLETED)
        assert surplus.result()[0] == 429

        assert await user.emit("orders.created", id="o-1") == "o-1"
        assert not any(plan.done() for plan in waiting)
        for plan in waiting:
            plan.cancel()
        await has_ended(planner.pid)
        assert (await refusal(viewer.plan({"triggers": {"a": {"workflow": "none", "manual": {}}}}))).status == 400


async def test_a_job_past_its_memory_or_time_is_refused_and_the_next_is_served(cluster, tmp_path, monkeypatch):
    (tmp_path / "jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    jobs, request = __import__("jobs"), make_mocked_request("POST", "/")
    bounds = JobLimits("job", seconds=1, memory=512 * limits.MIB, most_requests=1, grace_seconds=0)
    with closing(SubprocessPool(from_environment(cluster.environment), bounds)) as pool:
        with pytest.raises(Refusal, match="limit of 512 MiB"):
            await pool.answer(request, jobs.greedy)
        first = int((await pool.answer(request, jobs.pid)).body)
        with pytest.raises(Refusal, match="limit of 1 seconds"):
            await pool.answer(request, jobs.endless)
        last = int((await pool.answer(request, jobs.pid)).body)
    assert last != first
    await has_ended(last)
