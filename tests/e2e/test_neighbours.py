"""One trigger's slow templates, or damaged run, hold up no other."""

from support.waiting import until

SLOW = "{{ event.data.s | list | map('sha256') | sort | length }}"
TEXT = "x" * 50_000


async def slow_beside_quiet(user, count):
    """The quiet trigger's run is not left until after the backlog."""
    await user.define(name="quiet")
    before = len(await user.all_runs("quiet"))
    for number in range(count):
        await user.publish({"s": TEXT, "n": number})
    await user.emit("quiet")
    quiet = (await user.reach(before + 1, trigger="quiet"))[-1]
    slow = await user.reach(count, patience=120)
    assert {run["state"] for run in slow} == {"succeeded"}
    assert sum(run["finished_at"] < quiet["finished_at"] for run in slow) < count / 2
    return slow


async def test_slow_steps_share_the_runner(user):
    await user.define([{"id": "hash", "set": SLOW}])
    await slow_beside_quiet(user, 40)
    assert await user.cluster.metric(user.cluster.only("workflow-runner"), "hairspring_results_refused_total") == 0


async def test_a_slow_key_is_evaluated_apart_and_in_order(user):
    await user.define([{"id": "n", "set": "{{ event.data.n }}"}], key=SLOW)
    runs = await slow_beside_quiet(user, 40)
    assert [(await user.run(run["id"]))["steps"][0]["output"] for run in runs] == list(range(40))
    await until(lambda: user.cluster.sql("select where not exists (select from hairspring.replays)"))


async def test_slow_inputs_keep_their_version_and_their_windows_times(user):
    workflow = {
        "inputs": {"size": {"type": "any"}},
        "steps": [{"id": "a", "set": "{{ [inputs.size, events | length] }}"}],
    }
    await user.define(workflow=workflow, inputs={"size": SLOW}, batch={"size": 2, "wait": "1s"})
    for _ in range(30):
        await user.publish({"s": TEXT})
    await user.define(workflow=workflow, inputs={"size": "changed"}, batch={"size": 2, "wait": "1s"})
    await user.publish({})
    outputs = [(await user.run(run["id"]))["steps"][0]["output"] for run in await user.reach(16, patience=90)]
    assert outputs == [[len(TEXT), 2]] * 15 + [["changed", 1]]


async def test_one_step_cannot_hold_the_runner_with_many_expressions(user):
    run = await user.run_once([{"id": "all", "set": [SLOW] * 300}], {"s": TEXT})
    assert "together do too much work" in run["reason"]


async def damage(user, ending):
    await user.define([{"id": "nap", "wait": {"for": "1h"}}], key="k", concurrency={"per_key": 1})
    run_id = await user.fire(user.name)
    await until(lambda: user.cluster.sql("select from hairspring.journals where run_id = $1", int(run_id)))
    await user.cluster.sql(
        "update hairspring.journals set entries = entries || $2 where run_id = $1", int(run_id), ending
    )
    await user.control_runs("pause", ids=[run_id])

    async def held():
        return "it is held" in ((run := await user.run(run_id))["reason"] or "") and run

    return await until(held, "the run to be held")


async def test_a_damaged_run_is_held_and_can_be_listed_and_killed(launch):
    user = await launch()
    run = await damage(user, b"x")
    assert [each["state"] for each in await user.all_runs()] == ["paused"]
    [incident] = await until(lambda: user.cluster.sql("select kind from hairspring.incidents"))
    assert incident["kind"] == "run_held"
    await user.control_run("kill", run["id"])
    assert "it was killed by hand" in (await user.wait(run["id"], timeout=30))["reason"]
    runner = user.cluster.only("workflow-runner")
    assert "run_interrupted" in runner.log.read_text()
    runner.log.write_text("")  # its tracebacks were expected


async def test_a_journal_of_a_later_version_waits_for_a_runner_that_can_read_it(user):
    run = await damage(user, b'{"state":"later"}\n')
    assert "cannot read its journal" in run["reason"]
    await user.cluster.sql(
        """update hairspring.journals set entries = convert_to(replace(convert_from(entries, 'UTF8'), 'later', 'resume'), 'UTF8')
           where run_id = $1""",
        int(run["id"]),
    )

    async def goes_on():
        return (await user.run(run["id"]))["reason"] == "it was paused by hand"

    await until(goes_on)
