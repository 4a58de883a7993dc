"""What validation says of audiences, channels and inputs."""

import pytest

from hairspring_core.definitions import document
from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.validation import linking
from support.records import PICK, each


def check(steps, cleanup=(), **triggers):
    workflows = {"w": {"steps": steps, "finally": list(cleanup)}, "source": {"steps": [PICK, each(channel="mail")]}}
    triggers = {"source": {"workflow": "source"}, "t": {}} | triggers
    entries = {name: {"workflow": "w", "manual": {}} | trigger for name, trigger in triggers.items()}
    return linking.link(document.check_entries({"workflows": workflows, "triggers": entries}), {}, {})


def audience(**spec):
    return [{"id": "pick", "audience": {"id": "{{ record }}", **spec}}]


@pytest.mark.parametrize(
    ("steps", "trigger", "cause"),
    [
        (audience(), {}, "needs connection and query, or items"),
        (audience(items=[1], query="select 1"), {}, "this one has items"),
        (audience(items=[1], id="id"), {}, "takes a template"),
        (audience(items="{{ record }}"), {}, "'record' is not known here"),
        (audience(items="{{ secrets.KEY }}"), {}, "would be stored"),
        (audience(connection="crm", query="select 1"), {}, "no connection 'crm'"),
        ([PICK | {"for_each": [1]}], {}, "selects records once"),
        ([each(), PICK], {}, "no earlier audience step has the id 'pick'"),
        ([PICK, each(needs=[])], {}, "no earlier audience step"),
        ([{"id": "pick", "set": 1}, each()], {}, "no earlier audience step"),
        ([each(source=[1], channel="mail")], {}, "records that have ids"),
        ([PICK, each(source={"audience": "pick", "states": "opened"})], {}, "this has audience"),
        ([each(source={})], {}, "needs input_from"),
        ([each(source={})], {"input_from": "sauce"}, "no trigger 'sauce'; did you mean 'source'"),
        ([each(source={"channel": "Mail"})], {"input_from": "source"}, "no channel 'Mail'.*did you mean 'mail'"),
        ([each(source={}, channel="mail")], {"input_from": "t"}, "cycle"),
        ([each(source={"states": "a", "not_states": ["a"]})], {"input_from": "source"}, "in states too"),
        ([each(source={"not_states": "targeted"})], {"input_from": "source"}, "none would be left"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_is_named_once(steps, trigger, cause):
    with pytest.raises(InvalidDefinitions, match=cause) as refusal:
        check(steps, t=trigger)
    assert len(refusal.value.problems) == 1


def test_an_input_needs_a_channel_and_finally_selects_nothing():
    with pytest.raises(InvalidDefinitions, match="no step of its workflow has a channel"):
        check([PICK], other={"input_from": "t"})
    with pytest.raises(InvalidDefinitions, match="cannot be selected in finally"):
        check([{"id": "first", "set": 1}], [PICK])
