import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from hairspring_core.definitions.triggers import Trigger
from hairspring_core.gates.index import TriggerIndex
from hairspring_core.gates.rule import Rule

# Few choices, so that triggers and events meet often.
VALUES = st.sampled_from([1, 1.0, True, "1", "a", "A", None])
DATA = st.fixed_dictionaries({"x": VALUES | st.lists(VALUES, max_size=2)}, optional={"y": VALUES})
TOPICS = ["a", "b", "a.a", "a.b", "b.a", "a.a.b"]
PATTERNS = st.lists(st.sampled_from([*TOPICS, "*", ">", "a.*", "*.a", "a.>", "*.>", "a.*.b"]), min_size=1, max_size=3)
TESTS = (
    VALUES
    | st.lists(VALUES, min_size=1, max_size=3)
    | st.one_of(
        st.fixed_dictionaries({"eq": st.lists(VALUES, max_size=1)}),
        st.fixed_dictionaries({"eq": VALUES}, optional={"ignore_case": st.booleans(), "ne": VALUES}),
        st.fixed_dictionaries({"ne": VALUES}),
        st.fixed_dictionaries({"exists": st.booleans()}),
    )
)
PLAIN = st.dictionaries(st.sampled_from(["x", "$.x", "x[*]", "y", "*"]), TESTS, min_size=1, max_size=2)
WHEN = (
    st.none()
    | PLAIN
    | st.fixed_dictionaries({"not": PLAIN})
    | st.fixed_dictionaries({"any": st.tuples(PLAIN, PLAIN).map(list)})
)


def rule(topic, when=None):
    trigger = {"workflow": "w", "event": {"topic": topic}, "when": when}
    return Rule("t", msgspec.convert(trigger, Trigger), {}, "UTC")


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.none() | st.builds(rule, PATTERNS, WHEN)), min_size=3, max_size=10),
    st.lists(DATA, min_size=2, max_size=4),
)
def test_no_matching_trigger_is_omitted_through_adds_and_removes(changes, events):
    index, live = TriggerIndex(), {}
    for name, new in changes:
        if name in live:
            index.remove(name, live.pop(name))
        if new:
            index.add(name, live.setdefault(name, new))
        for topic in TOPICS:
            listening = {name for name, known in live.items() if known.listens_to(topic)}
            assert index.hears(topic) is bool(listening)
            for data in events:
                matching = {
                    name for name in listening if not live[name].condition or live[name].condition.holds(data, {})
                }
                assert matching <= index.candidates(topic, data).keys() <= listening


def test_triggers_that_cannot_match_are_not_offered():
    index = TriggerIndex()
    for number in range(1000):
        index.add(number, rule("orders.*", {"status": "paid", "customer": number}))
    assert index.candidates("orders.created", {"status": "paid", "customer": 500}).keys() - {0} == {500}
