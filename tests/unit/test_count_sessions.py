"""However many count queries hang, a connection keeps a session for the others."""

import asyncio

from hairspring_core.connectors.postgres import SESSIONS
from hairspring_services.constraint_listener.constraints import sessions


async def test_queries_that_turn_out_slow_make_room_and_are_answered_in_the_end(monkeypatch):
    monkeypatch.setattr(sessions, "_LOOK_SECONDS", 0.005)
    shared, unblocked, pool, begun = sessions.Sessions(), asyncio.Event(), asyncio.Semaphore(SESSIONS), []

    def query(number):
        async def make():
            begun.append(number)
            async with pool:
                if number:
                    await unblocked.wait()
                return number

        return make

    async with asyncio.timeout(30):
        slow = [asyncio.create_task(shared.run(query(number), number > 40)) for number in range(1, 51)]
        [(answer, _)] = await asyncio.gather(shared.run(query(0), False))
        assert answer == 0
        unblocked.set()
        assert [answer for answer, _ in await asyncio.gather(*slow)] == list(range(1, 51))
    assert max(map(begun.count, begun)) == 2
