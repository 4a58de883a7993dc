"""The gates as pure functions, and the options that are refused together."""

import re
from random import Random

import pytest

from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.definitions.sources import Sources
from hairspring_core.gates import key_states, windows
from hairspring_core.validation.linking import validate
from support.cases import ROOT
from support.gate_model import Arrival, Model, Options, random_window

KEY = "{{ event.data.k }}"


def checked(**triggers):
    named = {name: {"workflow": "w", **options} for name, options in triggers.items()}
    for trigger in named.values():
        if "manual" not in trigger:
            trigger.setdefault("event", {"topic": "t"})
    return validate({"workflows": {"w": {"steps": [{"id": "a", "set": 1}]}}, "triggers": named}).triggers


def play_window(gate, arrivals, until):
    """The times and events of one key's firings. A held event's `stored_as` serves as its number."""
    firings, window = [], None

    def pass_time(now):
        while window and window.events and (due := window.due_at) <= now:
            firings.extend((due, events) for events in windows.expire(window, gate, 0))

    for event in arrivals:
        pass_time(event.at)
        if not (window and window.events):
            window = windows.Window(gate.kind, 1, None, event.at, event.at, [])
        held = windows.Held(event.at, event.topic, 10, event.id)
        firings.extend((event.at, events) for events in gate.add(window, held))
    pass_time(until)
    return [(at, [held.stored_as for held in events]) for at, events in firings]


@pytest.mark.parametrize("kind", ["debounce", "batch", "threshold", "join", "silence"])
def test_a_window_fires_as_the_model_does(kind):
    for seed in range(100):
        random, at, arrivals = Random(seed), 0, []
        options = Options(["a", "b", "c"], keyed=False, window=random_window(random, kind))
        for number in range(60):
            at += random.choice([0, 1, 2, 5, 12, 4000])
            arrivals.append(Arrival(at, random.choice(options.topics), number, {"on": True}))
        gate = windows.gate_of(checked(t=options.definition())["t"])
        expected = [(run.at, run.events) for run in Model(options).play(arrivals, at + 9000).runs]
        assert play_window(gate, arrivals, at + 9000) == expected, (seed, options)


@pytest.mark.parametrize("on_change", [None, "fire", "record"])
def test_version_and_on_change_sift_as_the_model_does(on_change):
    for seed in range(100):
        random, key_state, verdicts = Random(seed), key_states.KeyState(), []
        arrivals = [Arrival(n, "t", n, {"v": n - random.randrange(4), "on": random.random() < 0.6}) for n in range(30)]
        for event in arrivals:
            verdict, key_state = key_states.sift(key_state, event.data["v"], event.data["on"], on_change)
            verdicts.append((event.id, verdict))
        model = Model(Options(["t"], keyed=False, version=True, when=True, on_change=on_change)).play(arrivals, 30)
        expected = sorted([*model.drops, *((run.events[0], "passes") for run in model.runs)])
        assert [found for found in verdicts if found[1] != "unmatched"] == expected


def test_a_silence_counts_from_when_its_trigger_was_enabled_again():
    gate, held = windows.SilenceGate(10), windows.Held(100, "t", 1)
    window = windows.Window("silence", 1, None, 100, 100, [])
    gate.add(window, held)
    assert (windows.expire(window, gate, 107), window.due_at) == ([], 117)
    assert windows.expire(window, gate, 107) == [[held]]
    gate.add(window, held)
    assert (windows.expire(window, gate, None), window.events) == ([], [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"debounce": {"quiet": "1s"}, "silence": "1s"}, "this one has debounce"),
        ({"debounce": {"quiet": "2s", "max": "1s"}}, "shorter than quiet"),
        ({"batch": {"size": 10_001}}, "at most 10,?000"),
        ({"threshold": {"count": 0, "within": "1s"}}, "at least 1"),
        ({"silence": "0s"}, "at least 1ms"),
        ({"on_change": True}, "needs a when"),
        ({"join": {"within": "1s"}, "event": {"topic": ["t", "t"]}}, "at least two topics"),
        ({"cancel_on": {"topic": "c", "key": KEY}}, "needs a key on the trigger"),
        ({"cancel_on": {"topic": "c"}, "key": KEY}, "key"),
        ({"version": "updated_at"}, "takes a template"),
        ({"dedupe": {"by": "id"}}, "takes a template"),
        ({"concurrency": {"overflow": "skip"}}, "needs total or per_key"),
        ({"concurrency": {"total": 1, "per_key": 2}}, "more than total"),
        ({"rate_limit": {"overflow": "skip"}}, "needs per_second"),
        ({"rate_limit": {"per_key": {}}}, "needs per_second"),
        ({"rate_limit": {"per_second": 1, "overflow": "replace"}}, "wait"),
        ({"priority": "urgent", "urgent_at": "2030-01-01T00:00"}, "urgent already"),
        ({"off_days": "next"}, "needs a schedule"),
        ({"manual": {}, "batch": {"size": 2}}, "applies to events"),
    ],
)
def test_contradictions_are_refused(options, message):
    with pytest.raises(InvalidDefinitions) as refusal:
        checked(t=options)
    assert re.search(message, str(refusal.value.problems[0]))


def test_the_triggers_of_a_group_must_agree():
    with pytest.raises(InvalidDefinitions) as refusal:
        checked(a={"concurrency": {"total": 1, "group": "g"}}, b={"concurrency": {"total": 2, "group": "g"}})
    assert "differs from that of 'a'" in str(refusal.value.problems[0])


def test_the_manuals_definitions_are_valid():
    blocks = re.findall(
        r"```yaml\n(?!# fragment)(.*?)```", (ROOT / "docs/guides/flow-control.md").read_text("utf-8"), re.S
    )
    assert blocks
    for block in blocks:
        assert validate(Sources([("a.yaml", block.encode())]).document).triggers
