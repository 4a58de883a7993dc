import json
import re
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from ruamel.yaml import YAML

from hairspring_core.conditions import Condition, Finding
from hairspring_core.conditions.operators import UNWANTED, WANTED
from hairspring_core.definitions.sources import Sources
from hairspring_core.templates import TemplateError

MANUAL = (Path(__file__).parents[2] / "docs/reference/conditions.md").read_text("utf-8")
SAMPLE = json.loads(re.search(r"```json\n(.*?)```", MANUAL, re.S)[1])
EXAMPLES = re.findall(r"^\| `(\{.*?)` \| (yes|no) \|", MANUAL, re.M)


def holds(when, data, **options):
    return Condition(when, **options).holds(data, {"event": {"data": data}})


def explain(when, data):
    return list(Condition(when).explain(data, {"event": {"data": data}}))


@pytest.mark.parametrize(("when", "verdict"), EXAMPLES)
def test_the_manuals_examples(when, verdict):
    written = Sources([("a.yaml", f"when: {when}".encode())]).document["when"]
    assert holds(written, SAMPLE) is (verdict == "yes")


def test_the_manual_shows_every_test():
    assert {*WANTED, *UNWANTED, "ignore_case"} <= {name for when, _ in EXAMPLES for name in re.findall(r"(\w+):", when)}


@pytest.mark.parametrize(
    ("test", "passing", "failing"),
    [
        (1, [1, 1.0], ["1", True, [1], None]),
        (False, [False], [0, "false", None]),
        (None, [None], ["", 0, "null"]),
        ("paid", ["paid"], ["Paid", "paid "]),
        ({"eq": [1, {"a": True}]}, [[1.0, {"a": True}]], [[1, {"a": 1}], 1]),
        ({"ne": 1}, ["1", True, None], [1.0]),
        ({"gt": 5}, [6, 5.1, "199.00", "+6"], [5, "5.0", "1e3", "1,000", " 6", "6\n", "٦", "inf", None, [6]]),
        ({"gte": 0}, [0, "0"], [True, False, "2027-03-01"]),
        ({"lt": "10"}, [9, "9", -1], ["10"]),
        ({"gt": 2**53}, [2**53 + 1, str(2**53 + 1)], [2**53]),
        ({"lte": "2027-03-01T09:00Z"}, ["2027-03-01T10:00+01:00", "2027-03-01"], ["2027-03-01T09:00:01Z", 0, "soon"]),
        ({"contains": "ab"}, ["cab", ["ab"]], ["AB", ["cab"], {"ab": 1}]),
        ({"contains": 1}, [[1.0]], ["1", [True], 1]),
        ({"not_contains": "a"}, ["b", [], ["ab"]], ["ab", ["a"]]),
        ({"contains_all": ["a", "b"]}, ["ba", ["b", "c", "a"]], [["a"], "a"]),
        ({"starts_with": "1"}, ["12"], [12, "21"]),
        ({"ends_with": "é"}, ["café"], ["cafe", "CAFÉ"]),
        ({"matches": "b+c"}, ["abbcd"], ["BC", ["bc"]]),
        ({"size": 0}, ["", [], {}], [0, None, "a"]),
        ({"size": {"gt": 1, "ne": 3}}, ["éé", [1, 2]], ["é", "abc"]),
        ({"exists": True}, [None, False], []),
        ({"exists": False}, [], [None]),
        ({"present": True}, [0, False, " ", [None]], [None, "", [], {}]),
        ({"present": False}, [None, "", [], {}], [0, False]),
        ({"in": ["Straße", 1], "ignore_case": True}, ["STRASSE", 1], ["1"]),
        ({"eq": ["A", {"b": "C"}], "ignore_case": True}, [["a", {"b": "c"}]], [["a", {"B": "c"}]]),
        ({"not_contains": "É", "ignore_case": True}, ["e"], ["café", ["é"]]),
        ({"eq": "Zürich", "ignore_case": True}, ["zu\u0308rich"], ["zurich"]),
        ({"matches": "^É", "ends_with": "T", "ignore_case": True}, ["ét"], ["et"]),
    ],
)
def test_each_test(test, passing, failing):
    values = [*passing, *failing]
    assert [holds({"x": test}, {"x": value}) for value in values] == [True] * len(passing) + [False] * len(failing)
    for nothing in ({}, {"X": 1}, [], "text", None):
        assert holds({"x": test}, nothing) is (test in ({"exists": False}, {"present": False}))


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        ("a", True),
        ({"starts_with": "b"}, True),
        ({"ne": "a"}, False),
        ({"ne": "c"}, True),
        ({"not_in": ["bc"]}, False),
        ({"not_contains": "c"}, False),
    ],
)
def test_several_values(test, verdict):
    assert holds({"x[*]": test}, {"x": ["a", "bc"]}) is verdict


@pytest.mark.parametrize(
    ("path", "data"),
    [
        ("$", 1),
        ("[0]", [1]),
        ("$.a.b", {"a": {"b": 1}}),
        ("a-b[0].c-d", {"a-b": [{"c-d": 1}]}),
        ("..a-b", [{"a-b": 1}]),
        ("a[?@.b-c == '.d-e'].f", {"a": [{"b-c": ".d-e", "f": 1}]}),
        ("['a.b']", {"a.b": 1}),
        ("größe", {"größe": 1}),
        ("हिंदी-नाम[0]", {"हिंदी-नाम": [1]}),
        ("$.if", {"if": 1}),
        ("[?match(@.a, 'b.')].c", [{"a": "bb", "c": 1}, {"a": "bbb", "c": 2}]),
    ],
)
def test_paths(path, data):
    assert explain({path: 1}, data) == [Finding(path, 1, 1, True)]


@pytest.mark.parametrize("when", [{"[0]": {"matches": "(a+)+$"}}, {"[?search(@, '(a+)+$')]": {"exists": True}}])
def test_patterns_do_not_backtrack(when):
    assert not holds(when, ["a" * 5000 + "!"])
    assert holds(when, ["a" * 5000])


def test_descent_reaches_the_deepest_data_allowed():
    assert holds({"..b": 1}, json.loads('{"a":' * 127 + '{"b":1}' + "}" * 127))


def test_an_instant_with_no_offset_is_in_the_zone():
    when, data = {"at": {"gte": "2027-03-01T09:00"}}, {"at": "2027-03-01T08:30:00Z"}
    assert holds(when, data, zone=ZoneInfo("Europe/Berlin"))
    assert not holds(when, data)


def test_groups_nest():
    when = {"any": [{"a": 1}, {"all": [{"b": 1}, {"not": {"c": 1, "d": 1}}]}]}
    cases = ["a", "b", "bc", "bcd", "c", ""]
    assert [case for case in cases if holds(when, dict.fromkeys(case, 1))] == ["a", "b", "bc"]


def test_plain_tests_guard_a_template_and_its_error_is_not_swallowed():
    when = {"if": "{{ event.data.n > 1 }}", "kind": "order"}
    assert not holds(when, {"kind": "ping"})
    with pytest.raises(TemplateError, match="'n' is missing"):
        holds({"not": when}, {"kind": "order"})


def test_an_explanation_shows_what_was_found():
    findings = explain({"a[*]": 2, "b": {"gt": 1}, "if": "{{ event.data.c }}"}, {"a": [1, 2]})
    assert findings[:2] == [Finding("a[*]", 2, [1, 2], True), Finding("b", {"gt": 1}, None, False)]
    assert "'c' is missing" in findings[2].found
    assert not findings[2].passed


@pytest.mark.parametrize(
    ("when", "blamed"),
    [
        ({"any": [{"a": 0}, {"b": 2}], "c": 0}, ["c"]),
        ({"any": [{"a": 0}, {"b": 0}]}, ["a", "b"]),
        ({"any": [{"a": 0, "b": 2}, {"c": 3}]}, []),
        ({"not": {"a": 1, "b": 0}, "c": 0}, ["c"]),
        ({"not": {"any": [{"a": 1}, {"b": 0}]}}, ["a"]),
        ({"any": [{"if": "{{ event.data.d }}"}, {"a": 1}]}, ["if"]),
    ],
)
def test_a_test_is_not_to_blame_where_an_alternative_passed(when, blamed):
    assert [finding.path for finding in explain(when, {"a": 1, "b": 2, "c": 3}) if finding.is_to_blame] == blamed


def test_an_explanation_blames_the_test_under_not():
    assert explain({"not": {"a": 1}}, {"a": 1}) == [Finding("a", {"not": 1}, 1, False)]
    assert explain({"not": {"not": {"a": 1}}}, {"a": 1}) == [Finding("a", 1, 1, True)]


@pytest.mark.parametrize(
    ("when", "at", "remedy"),
    [
        ("a: {start_with: b}", ("a", "start_with"), "did you mean 'starts_with'?"),
        ("a: {sizes: 1}", ("a", "sizes"), "write a.sizes"),
        ("a: {}", ("a",), "needs a test"),
        ("a: []", ("a", "in"), "cannot be empty"),
        ("a: {gt: soon}", ("a", "gt"), "a number or an instant"),
        ("a: {exists: 'no'}", ("a", "exists"), "true or false"),
        ("a: {matches: '(?=b)'}", ("a", "matches"), "not an RE2 pattern"),
        ("a: {size: {over: 1}}", ("a", "size"), "comparisons like"),
        ("a: '{{ event.id }}'", ("a",), "write if:"),
        ("a b: 1", ("a b",), "$['odd name']"),
        ("a.0: 1", ("a.0",), "items[0]"),
        ("a[?@ == 1e999]: 1", ("a[?@ == 1e999]",), "not a path"),
        ("any: 1", ("any",), "write $.any"),
        ("all: [{}]", ("all", 0), "cannot be empty"),
        ("not: [{a: 1}]", ("not",), "takes a mapping"),
        ("if: event.data.a", ("if",), "exactly one expression"),
        ("if: '{{ event.data.a }} > 1'", ("if",), "exactly one expression"),
    ],
)
def test_a_fault_has_a_place_and_a_remedy(when, at, remedy):
    faults = []
    Condition(YAML(typ="safe").load(when), report=lambda *fault: faults.append(fault))
    assert [path for path, _ in faults] == [at]
    assert remedy in faults[0][1]
