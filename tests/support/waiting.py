import asyncio
import inspect
import time


async def until(probe, what="the expected state", patience=30):
    """Waits for a fact: returns the probe's first true result."""
    deadline, pause = time.monotonic() + patience, 0.01
    while True:
        result = probe()
        if inspect.isawaitable(result):
            result = await result
        if result:
            return result
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(pause := min(0.2, pause * 1.5))
