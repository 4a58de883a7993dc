"""The runner of leased work, with work that only notes what it is asked."""

import asyncio

import pytest
from structlog.testing import capture_logs

from hairspring_core.runtime import leases
from hairspring_core.runtime.leases import Backoffs, Claimed, LeaseRunner
from support.waiting import until


class Work:
    def __init__(self):
        self.due, self.held, self.renewed, self.released = [], [], [], []
        self.outcomes = {}
        self.runner = LeaseRunner("piece", self)

    async def begin(self, *names):
        self.due += names
        self.runner.wake()
        await until(lambda: self.outcomes.keys() >= set(names))

    async def claim(self, held):
        self.held, due, self.due = held, self.due, []
        return Claimed(due, 3600)

    async def run(self, name):
        self.outcomes[name] = asyncio.Future()
        await self.outcomes[name]

    async def renew(self, names):
        self.renewed = names

    async def release(self, names):
        assert all(self.outcomes[name].cancelled() for name in names)
        self.released += names

    def log_fields(self, name):
        return {"name": name}


@pytest.fixture
async def work(monkeypatch):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 0.01)
    work = Work()
    work.runner.start()
    await work.begin("a", "b")
    yield work
    await work.runner.stop()


async def test_a_piece_is_renewed_until_it_ends_and_its_end_prompts_a_claim(work):
    await until(lambda: work.renewed == ["a", "b"])
    work.outcomes["b"].set_result(None)
    await until(lambda: work.held == work.renewed == ["a"])
    assert not work.released


@pytest.mark.parametrize(("error", "event"), [(OSError(), "piece_waiting"), (KeyError(), "piece_crashed")])
async def test_a_piece_that_raises_is_left_to_lapse_and_the_others_go_on(work, error, event):
    with capture_logs() as logs:
        work.outcomes["a"].set_exception(error)
        await until(lambda: work.held == work.renewed == ["b"])
    assert [(log["event"], log["name"]) for log in logs] == [(event, "a")]
    assert not work.released


async def test_cancelling_hands_back_only_what_was_chosen(work):
    await work.runner.cancel(lambda name: name == "a")
    assert work.released == ["a"] and len(work.runner) == 1


async def test_stopping_hands_back_what_does_not_end_within_the_grace(work):
    asyncio.get_running_loop().call_later(0.02, work.outcomes["a"].set_result, None)
    await work.runner.stop(grace=0.2)
    assert work.released == ["b"] and len(work.runner) == 0


def test_a_backoff_ends_by_itself():
    backoffs = Backoffs()
    backoffs.add("over", 0)
    backoffs.add("lasting", 3600)
    assert backoffs.current() == ["lasting"]
