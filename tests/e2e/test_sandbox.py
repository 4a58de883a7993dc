"""Tests with skipped time, from pytest and from YAML."""

import asyncio
import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from hairspring import Context, HairspringError, StepFailed, TransientError, Worker
from hairspring.testing import Sandbox, SandboxError
from support.user import run_program

EXAMPLES = Path(__file__).parents[2] / "examples"
START = datetime(2029, 1, 8, tzinfo=UTC)
KEEP = [{"id": "keep", "set": 1}]


def job(steps=KEEP, more=None, **trigger):
    if not {"schedule", "poll", "queue", "manual"} & trigger.keys():
        trigger["event"] = {"topic": "go"}
    return {"workflows": {"job": {"steps": steps}}, "triggers": {"job": {"workflow": "job", **trigger}}} | (more or {})


async def seconds(box, field="started_at", trigger="job"):
    """After the start, for each run that has come so far."""
    runs = await box.runs(trigger)
    return [round((datetime.fromisoformat(run[field]) - START).total_seconds()) for run in runs if run[field]]


@pytest.mark.parametrize("folder", sorted(path.name for path in EXAMPLES.iterdir()))
async def test_every_example_passes_its_tests(folder):
    program = [f"{EXAMPLES / folder}/app:worker"] if folder == "orders" else []
    status, out, err = await run_program("test", *program, EXAMPLES / folder)
    assert (status, err) == (0, ""), out


async def test_dunning_passes_the_same_tests_as_a_function():
    status, out, _ = await run_program("test", f"{EXAMPLES}/dunning/app:worker", EXAMPLES / "dunning/tests.yaml")
    assert status == 0 and "4 tests passed" in out, out


async def test_a_schedule_fires_at_each_of_its_times_across_a_change_of_the_clocks():
    async with Sandbox(job(schedule={"daily": {"at": "09:00"}, "timezone": "Europe/Berlin"}), at="2029-03-23") as box:
        await box.advance("4d")
        assert [run["created_at"][:16] for run in await box.runs("job")] == [
            *("2029-03-23T08:00", "2029-03-24T08:00", "2029-03-25T07:00", "2029-03-26T07:00")
        ]
        assert box.now == datetime(2029, 3, 27, tzinfo=UTC)


@pytest.mark.parametrize(
    ("trigger", "more", "started"),
    [
        ({"rate_limit": {"per_hour": 1}}, None, [0, 3600, 7200]),
        ({"key": "k", "rate_limit": {"per_key": {"per_minute": 2}}}, None, [0, 0, 60]),
        ({}, {"settings": {"rate_limit": {"per_hour": 2}}}, [0, 0, 3600]),
        ({"rate_limit": {"per_hour": 1}, "ttl": "90m"}, None, [0, 3600]),
        ({"debounce": {"quiet": "10m"}}, None, [600]),
        ({"delay": "2d"}, None, [172800] * 3),
        ({"calendar": "c"}, {"calendars": {"c": {"dates": ["2029-01-08"]}}}, [86400] * 3),
    ],
)
async def test_limits_and_windows_go_by_skipped_time(trigger, more, started):
    async with Sandbox(job(more=more, **trigger)) as box:
        for _ in range(3):
            await box.emit("go")
        await box.advance("30d")
        assert await seconds(box) == started


@pytest.mark.parametrize("seed", range(4))
async def test_a_run_ends_exactly_when_its_waits_add_up(seed):
    chance = random.Random(seed)
    waits = [chance.choice([1, 2, 59, 3600, 86400 * 9]) for _ in range(6)]
    awaiting = {"wait_for": {"topic": "never", "key": "{{ event.data.k }}"}, "on_error": "continue"}
    steps = [
        {"id": f"s{number}"} | chance.choice([{"wait": {"for": f"{wait}s"}}, awaiting | {"timeout": f"{wait}s"}])
        for number, wait in enumerate(waits)
    ]
    async with Sandbox(job(steps, key="k")) as box:
        await box.emit("go")
        await box.advance(part := chance.uniform(0, sum(waits) - 1))
        await box.advance(sum(waits) - 1 - part)
        assert await seconds(box, "finished_at") == []
        await box.advance("1s")
        assert await seconds(box, "finished_at") == [sum(waits)]


async def test_replies_are_judged_and_retried_as_real_ones(target, monkeypatch):
    monkeypatch.setenv("HAIRSPRING_SECRET_KEY", "the-real-one")
    call = {
        "url": target.url + "/x",
        "headers": {"Authorization": "{{ secrets.KEY }}"},
        "json": {"n": "{{ event.data }}"},
    }
    async with Sandbox(job([{"id": "group", "steps": [{"id": "post", "http": call}]}])) as box:
        box.reply(
            "post", {"status": 429, "headers": {"Retry-After": 600}}, ConnectionError("gone"), {"body": {"ok": 1}}
        )
        await box.emit("go", Decimal("1.10"))
        await box.advance("1h")
        [run] = await box.runs("job")
        assert run["steps"][1]["output"] == {"status": 200, "headers": {}, "body": {"ok": 1}}
        assert 600 <= (await seconds(box, "finished_at"))[0] < 700
        assert [str(call["body"]["n"]) for call in box.calls["post"]] == ["1.10"] * 3
        assert "the-real-one" not in repr(box.calls)
    assert not target.calls


@pytest.mark.parametrize(
    "step",
    [
        {"http": {"url": "http://127.0.0.1:9/"}},
        {"sql": {"connection": "db", "query": "select 1"}},
        {"task": {"name": "resize"}},
        {"email": {"to": "a@example.com", "subject": "s", "body": "b"}},
        {"audience": {"connection": "db", "query": "select 1", "id": "{{ record.id }}"}},
        {"wait_for": {"count": {"connection": "db", "query": "select 1", "value": 1}}},
    ],
)
async def test_a_step_with_no_reply_fails_the_test_by_name(step):
    more = {
        "connections": {"db": {"postgres": "DB"}},
        "settings": {"smtp": {"host": "localhost", "from": "b@example.com"}},
    }
    async with Sandbox(job([{"id": "reach", **step}], more)) as box:
        with pytest.raises(SandboxError, match=r"reach'.* has no reply.* Give 'reach' one"):
            await box.emit("go")


async def test_a_function_sleeps_retries_and_reads_the_skipped_clock():
    worker, ran = Worker(pool="elsewhere"), []

    def price(count: int) -> Decimal:
        ran.append(count)
        return count * Decimal("1.5")

    def charge(amount: Decimal) -> bool:
        raise AssertionError("it must not be called")

    @worker.workflow
    async def bill(ctx: Context, count: int) -> dict:
        await ctx.sleep("20d")
        amount = await ctx.step("price", price, count)
        paid = await asyncio.gather(*(ctx.step("charge", charge, amount + n) for n in range(2)))
        try:
            await ctx.step("receipt", charge, amount, retry={"max": 2, "delay": "1h"})
        except StepFailed as failure:
            return {"paid": paid, "day": (await ctx.now()).day, "why": failure.error}

    async with Sandbox(worker) as box:
        box.perform("price")
        box.reply("charge", TransientError("busy"), True)
        box.reply("bill.receipt", TransientError("no paper"))
        await box.fire("bill", {"count": 2})
        await box.advance(timedelta(days=21))
        [run] = await box.runs("bill")
    assert run["output"] == {"paid": [True, True], "day": 28, "why": "no paper"}
    assert ran == [2] and len(box.calls["charge"]) == len(box.calls["receipt"]) == 3


async def test_a_task_can_be_left_to_the_worker():
    worker = Worker()
    worker.task("double")(lambda task: task.input * 2)
    steps = [{"id": "a", "task": {"name": "double", "input": 4, "pool": "far"}}, {"id": "b", "task": {"name": "other"}}]
    async with Sandbox(job(steps), worker) as box:
        box.perform("a", "b")
        with pytest.raises(SandboxError, match="No worker of the test serves the task 'other'"):
            await box.emit("go")
        assert (await box.runs("job"))[0]["steps"][0]["output"] == 8


async def test_a_wide_step_that_stays_in_memory_is_paced_by_skipped_time():
    steps = [{"id": "each", "for_each": "{{ event.data }}", "parallel": 3, "wait": {"for": "1s"}}]
    async with Sandbox(job(steps)) as box:
        await box.emit("go", list(range(30)))
        await box.advance("1m")
        assert await seconds(box, "finished_at") == [10]


async def test_children_and_followers_run():
    definitions = job([{"id": "child", "call": {"workflow": "nap"}}])
    definitions["workflows"]["nap"] = {"steps": [{"id": "nap", "wait": {"for": "1d"}}]}
    definitions["triggers"]["after"] = {"workflow": "nap", "activity": {"trigger": "job"}}
    async with Sandbox(definitions) as box:
        await box.emit("go")
        await box.advance("2d")
        assert await seconds(box, "finished_at", "after") == [2 * 86400]


async def test_sandboxes_share_nothing():
    for _ in range(2):
        async with Sandbox(job()) as one, Sandbox(job(), at="2001-01-01") as other:
            await one.emit("go", id="same")
            assert (len(await one.runs("job")), len(await other.runs("job"))) == (1, 0)


async def test_mistakes_are_named():
    with pytest.raises(SandboxError, match=r"triggers\.job\.delay: 'soon' is not a duration"):
        async with Sandbox(job(delay="soon")):
            pass
    async with Sandbox(job([{"id": "get", "http": {"url": "http://127.0.0.1:9/"}}])) as box:
        with pytest.raises(HairspringError, match="jbo"):
            await box.runs("jbo")
        with pytest.raises(SandboxError, match="Cannot go back"):
            await box.advance("2020-01-01")
        box.reply("get", {"email": "a@example.com"})
        with pytest.raises(SandboxError, match="takes status, headers and body"):
            await box.emit("go")


WRONG = """\
workflows:
  w: {steps: [{id: a, set: {n: 1}}, {id: b, if: "{{ event.data.bad }}", fail: it is bad}]}
triggers:
  t: {workflow: w, event: {topic: go}}
tests:
  right:
    do: [{emit: {topic: go, data: {bad: false}}}]
    expect: {t: [{state: succeeded}]}
  wrong:
    do: [{emit: {topic: go, data: {bad: true}}}]
    expect:
      t:
        - state: succeeded
          steps: {a: {output: {n: true}}}
          ouput: 1
"""


async def test_the_command_shows_each_difference_and_apply_ignores_tests(tmp_path, user):
    (tmp_path / "a.yaml").write_text(WRONG)
    status, out, _ = await run_program("test", "a.yaml", cwd=tmp_path)
    assert status == 1 and [line.strip() for line in out.splitlines()] == [
        "ok      right",
        "FAILED  wrong",
        'a.yaml:13: expect.t[0].state: expected "succeeded", and got "failed": step \'b\' failed: it is bad',
        "a.yaml:14: expect.t[0].steps.a.output.n: expected true, and got 1",
        "a.yaml:15: expect.t[0].ouput: expected 1, and there is no such field; did you mean 'output'?",
        "1 test passed, and 1 failed.",
    ]
    status, out, _ = await run_program("test", "a.yaml", "--only", "right", "--json", cwd=tmp_path)
    assert (status, json.loads(out)) == (0, {"ok": True, "tests": {"right": []}})
    assert "2 changes" in (await user.command("apply", tmp_path, "--dry-run"))[1]
    assert (await user.apply({"tests": {"any": {}}}))["changes"] == []


@pytest.mark.parametrize(
    ("test", "said"),
    [
        ("{do: [{advance: 3d}]}", "expects nothing"),
        ("{do: [{advance: 3 days}], expect: {t: []}}", "not a duration"),
        ("{do: [{emit: {topic: go}, advance: 1d}], expect: {t: []}}", "takes exactly one of"),
        ("{do: [{advance: 1d}], replies: {a: []}, expect: {t: []}}", "write [[]]"),
    ],
)
async def test_a_faulty_test_is_refused_by_validate(tmp_path, test, said):
    (tmp_path / "a.yaml").write_text(f"{WRONG}  faulty: {test}\n")
    status, _, err = await run_program("validate", "a.yaml", cwd=tmp_path)
    assert status == 1 and err.startswith("a.yaml:16: tests.faulty") and said in err, err
