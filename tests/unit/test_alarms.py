import asyncio

import pytest

from hairspring_services.workflow_runner.engine import alarms


async def test_calls_that_share_a_timer_time_out_and_one_that_has_ended_does_not(monkeypatch):
    monkeypatch.setattr(alarms, "_SHARED_FROM", 0)
    shared, loop = alarms.Alarms(), asyncio.get_running_loop()

    async def call(work):
        async with asyncio.timeout(None) as timeout:
            alarm = shared.arm(timeout, 0.05)
            try:
                return await work
            finally:
                shared.clear(timeout, alarm)

    began = loop.time()
    works = loop.create_future(), asyncio.sleep(0, "quick"), loop.create_future()
    first, quick, last = await asyncio.gather(*map(call, works), return_exceptions=True)
    assert (type(first), quick, type(last)) == (TimeoutError, "quick", TimeoutError)
    assert loop.time() - began >= 0.049
    assert await call(asyncio.sleep(0, "alone")) == "alone"
    with pytest.raises(TimeoutError):
        await call(loop.create_future())
