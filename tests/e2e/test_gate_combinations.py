"""Options that must not get in each other's way."""

import pytest

from hairspring import HairspringError
from support.user import NOTE

KEY = "{{ event.data.id }}"


async def test_a_default_is_for_a_value_that_nobody_gave(user):
    inputs = {"express": {"type": "boolean", "default": False}}
    await user.define(workflow={"inputs": inputs, "steps": [{"id": "a", "set": "{{ inputs.express }}"}]})
    for data in ({"express": True}, {}, {"express": None}, {"express": "yes"}):
        await user.emit(user.name, data)
    *sound, wrong = [await user.run(run["id"]) for run in await user.reach(4)]
    assert [(run["steps"][0]["output"], run["input_sources"]["express"]) for run in sound] == [
        (True, "event"),
        (False, "default"),
        (False, "default"),
    ]
    assert (wrong["state"], "'express'" in wrong["reason"]) == ("failed", True)


async def test_a_join_dedupes_each_topic_on_its_own(user):
    topics = [f"{user.name}.paid", f"{user.name}.packed"]
    await user.define(event={"topic": topics}, key=KEY, join={"within": "1h"}, dedupe={"by": KEY})
    ids = [await user.emit(topic, {"id": 1}) for topic in topics * 2]
    await user.settle()
    assert len(await user.all_runs()) == 1
    verdicts = [(await user.why(id, trigger=user.name))["event"]["verdicts"][0]["outcome"] for id in ids]
    assert verdicts == ["fired", "fired", "duplicate", "duplicate"]


async def test_with_version_an_unrelated_event_concerns_nobody(user):
    await user.define(when={"kind": "contact"}, key=KEY, version="{{ event.data.v }}")
    unrelated = await user.emit(user.name, {"kind": "heartbeat"})
    for data in ({"kind": "gone", "id": 1, "v": 3}, {"kind": "contact", "id": 1, "v": 2}, {"kind": "contact", "id": 2}):
        await user.emit(user.name, data)
    await user.settle()
    assert [(run["state"], run["reason"][:7]) for run in await user.all_runs()] == [("failed", "version")]
    assert [drop["reason"] async for drop in user.drops(user.name)] == ["stale"]
    assert (await user.why(unrelated, trigger=user.name))["event"]["verdicts"][0]["outcome"] == "unmatched"


async def test_a_schedule_cannot_read_the_data_of_its_event(user):
    async def apply(day, step="{{ inputs.day }}"):
        workflow = {"inputs": {"day": {"type": "string"}}, "steps": [{"id": "a", "set": step}]}
        trigger = {"workflow": "report", "schedule": {"every": "1h"}, "inputs": {"day": day}}
        await user.apply({"workflows": {"report": workflow}, "triggers": {"report": trigger}}, dry_run=True)

    with pytest.raises(HairspringError, match=r"inputs\.day.*a schedule's event has no data"):
        await apply("on {{ event.data.day | upper }}")
    with pytest.raises(HairspringError, match=r"the step 'a' reads event\.data\.day"):
        await apply("monday", "{{ event.data.day }}")
    await apply("{{ event.data.day | default('monday') }}", "{{ event.data.day if event.data.day is defined else 1 }}")


async def test_a_pause_outlasts_disabling(user):
    await user.define()
    await user.define(name="other", workflow=NOTE)
    await user.pause(user.name)
    await user.emit(user.name)
    await user.settle()
    await user.disable(user.name, "other")
    said = (await user.command("triggers", "enable", user.name, "other"))[1]
    assert said.splitlines()[1:] == [f"{user.name} is still paused; `triggers resume` ends that."]
    assert [(await user.trigger(name))["state"] for name in (user.name, "other")] == ["paused", "enabled"]
    assert [run["state"] for run in await user.all_runs()] == ["pending"]
    await user.resume(user.name)
    await user.reach(1, ["succeeded"])


async def test_a_join_can_fire_with_the_events_that_did_come(user):
    topics = [f"{user.name}.paid", f"{user.name}.packed"]
    steps = [{"id": "a", "set": "{{ events | map(attribute='topic') }}"}]
    await user.define(steps, event={"topic": topics}, key=KEY, join={"within": "200ms", "on_timeout": "fire"})
    await user.emit(topics[1], {"id": 1})
    [run] = await user.reach(1)
    assert run["steps"][0]["output"] == topics[1:]


async def test_a_key_can_read_the_inputs_however_they_are_given(user):
    workflow = {"inputs": {"tenant": {"type": "string", "default": "all"}}, **NOTE}
    await user.define(workflow=workflow, key="{{ inputs.tenant }}")
    await user.fire(user.name, {"tenant": "a"})
    await user.fire(user.name)
    event = await user.emit(user.name, {"tenant": "b"})
    assert [run["key"] for run in await user.reach(3)] == ["a", "all", "b"]
    assert (await user.why(event))["event"]["outcomes"] == {"fired": 1}
    with pytest.raises(HairspringError, match="has no input 'tenat'; did you mean 'tenant'"):
        await user.define(workflow=workflow, key="{{ inputs.tenat }}")
