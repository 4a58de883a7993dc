import codecs
import json

import pytest

from hairspring_core.definitions import yaml
from hairspring_core.definitions.problems import InvalidDefinitions, Problem
from hairspring_core.definitions.sources import Sources


def load(content, name="a.yaml"):
    return Sources([(name, content if isinstance(content, bytes) else content.encode())])


def faults(content, name="a.yaml"):
    with pytest.raises(InvalidDefinitions) as caught:
        load(content, name)
    assert {problem.file for problem in caught.value.problems} == {name}
    return [(problem.line, problem.message) for problem in caught.value.problems]


def lines(sources, *paths):
    return [sources.locate([Problem(path, "")]).problems[0].line for path in paths]


SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "s:\n  größe: |\n    é\n    😀\n  b: 1\n"),
        ("a.JSON", '{"s": {\n\t"größe":\n"é\\n😀\\n",\n\n"b": 1}}'),
    ],
)
def test_files_as_editors_save_them(saved, name, text):
    sources = load(SAVED[saved](text), name)
    assert sources.document == {"s": {"größe": "é\n😀\n", "b": 1}}
    assert lines(sources, ("s", "größe"), ("s", "b")) == [2, 5]


@pytest.mark.parametrize("saved", SAVED)
def test_hints_do_not_depend_on_how_the_file_was_saved(saved):
    [(line, message)] = faults(SAVED[saved]("s:\n  a: {{ x }} y\n"))
    assert (line, message.split("; ")[-1]) == (2, "put a value that holds {{ … }} in quotes")


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[(text, text) for text in ("18:00", "NO", "on", "2027-03-01", "2027-03-01T09:00:00Z", "2027_01", "0b11", "=")],
        *[("0 */5 * * *", "0 */5 * * *"), ("010", "010"), ("1.5", 1.5), ("True", True), ("~", None), ("!!str 1", "1")],
        ('"\\ud83d\\ude00"', "😀"),
        ("{404: a, true: b}", {"404": "a", "true": "b"}),
    ],
)
def test_scalars_are_yaml_1_2(written, value):
    assert json.dumps(load(f"s:\n  a: {written}").document["s"]["a"]) == json.dumps(value)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("a: {{ x }}", "in quotes"),
        ("a: */5 * * * *", '"*/5 * * * *"'),
        ("a: * * * * *", '"*/5 * * * *"'),
        ("a: *nowhere", "define it above with &"),
        ("a: Error: none", "put a value that holds ': ' in quotes"),
        ('a: "\\d+"', "single quotes"),
        ('a: "open\n  b: 1\n', "never closed"),
        ("a: {items[0].sku: 1}", "in quotes"),
        ("\ta: 1", "spaces, not tabs"),
        ("```", "Markdown"),
        ("z: 2", "'z' appears twice"),
        ("a: !Ref b", "tag !Ref is not supported"),
        ("a: !!python/object/apply:os.getcwd []", "is not supported"),
        ("a: .inf", "not a JSON number"),
        ("a: !!int ''", "cannot be read"),
        ('a: "\\ud800"', "half of a character"),
        ('a: "\\UFFFFFFFF"', "escape"),
        ("a: \x1b", "U+001B"),
        ("<<: 1", "alias of a mapping"),
        ("a: &a [*a]", "refers to itself"),
        pytest.param("a: " + "[" * 130 + "]" * 130, "128 levels", id="deep"),
    ],
)
def test_a_slip_in_yaml_has_a_line_and_a_remedy(text, remedy):
    [(line, message)] = faults(f"s:\n  z: é\n  {text}")
    assert line == 3
    assert remedy in message


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('"a": 1,}', "none after the last"),
        ("// note\n}", "no comments"),
        ('"z": {"y": 2}}', "'z' appears twice"),
        ('"a": NaN}', "NaN is not a JSON number"),
    ],
)
def test_a_slip_in_json_has_a_line_and_a_remedy(text, remedy):
    [(line, message)] = faults('{\n"z": {"y": "é"},\n' + text, "a.json")
    assert line == 3
    assert remedy in message


@pytest.mark.parametrize("name", ["a.yaml", "a.json"])
def test_unreadable_files(name):
    assert faults('{"s":\n"é"}'.encode("cp1252"), name) == [(2, "not readable as text; save the file as UTF-8")]
    assert "128 levels" in faults(("[" if name == "a.json" else "- ") * 5000, name)[0][1]
    assert faults("[1]", name) == [(1, "definitions are a mapping of sections, such as triggers, not a list")]


def test_a_no_break_space_is_pointed_out():
    assert "U+00A0" in faults("s:\n  a:\xa0b\n  c: d")[0][1]


def test_an_empty_file_defines_nothing():
    assert load("\n", "a.json").document == load("", "a.yaml").document == {}


def test_every_slip_in_every_file_is_reported():
    files = [
        ("a.yaml", b"s:\n  a: {{ x }}\n  a: 1\n  b: {{ y }}"),
        ("b.json", b'{"a":1,\n"a":1,\n"a":1}'),
        ("c.yaml", b"s: {}"),
    ]
    with pytest.raises(InvalidDefinitions) as caught:
        Sources(files)
    places = [(problem.file, problem.line) for problem in caught.value.problems]
    assert places == [("a.yaml", 2), ("a.yaml", 3), ("a.yaml", 4), ("b.json", 2), ("b.json", 3)]


@pytest.mark.filterwarnings("error")
def test_anchors_and_merges():
    sources = load("s:\n  a: &a {x: 1, y: 1}\n  b: &b {y: 2, z: 2}\n  c: {x: 3, <<: [*a, *b]}\n  d: &a 4\n  e: *a")
    assert sources.document["s"]["c"] == {"x": 3, "y": 1, "z": 2}
    assert sources.document["s"]["e"] == 4
    assert lines(sources, ("s", "c", "z")) == [4]


@pytest.mark.parametrize("level", ["[{0}, {0}, {0}]", "{{a: {0}, b: {0}}}", "{{<<: [{0}, {0}]}}"])
def test_an_alias_bomb_is_refused_without_being_expanded(level):
    text = "a0: &a0 {x: y}\n" + "".join(f"a{n + 1}: &a{n + 1} {level.format(f'*a{n}')}\n" for n in range(50))
    with pytest.raises(InvalidDefinitions) as caught:
        Sources([("bomb.yaml", text.encode()), ("sound.yaml", b"s: {}")])
    assert [(problem.file, "64 MiB" in problem.message) for problem in caught.value.problems] == [("bomb.yaml", True)]


def test_documents_and_files_are_merged():
    sources = Sources(
        [("a.yaml", b"s: {a: 1}\n---\n---\ns: {b: 2}\nt:"), ("b.json", b'{"s": {"c": 3}}'), ("c.yml", b"# none")]
    )
    assert sources.document == {"s": {"a": 1, "b": 2, "c": 3}, "t": {}}
    located = sources.locate(Problem(("s", name), "wrong") for name in "cba")
    assert str(located) == "a.yaml:1: s.a: wrong\na.yaml:4: s.b: wrong\nb.json:1: s.c: wrong"


def test_a_name_defined_twice_gives_both_places():
    assert faults("s:\n  a: 1\n---\ns:\n  a: 2") == [(5, "is already defined at a.yaml:2; keep one")]


def test_lines_inside_json_lists():
    sources = load('{"s": {"a\\/b": [\n[], {},\n"],{",\n{"c":\n[1,\n2]}]}}', "a.json")
    assert lines(sources, *(("s", "a/b", *rest) for rest in [(1,), (2,), (3, "c"), (3, "c", 1), (3, "x")])) == [
        2,
        3,
        4,
        6,
        4,
    ]


@pytest.mark.parametrize("between", ["", "---\ns:\n"])
def test_locating_many_errors_visits_each_entry_once(monkeypatch, between):
    count, visits = 1000, []
    sources = load("s:\n" + between.join(f"  t{n}: 1\n" for n in range(count)))
    index = yaml.Lines.__init__
    monkeypatch.setattr(yaml.Lines, "__init__", lambda *arguments: visits.append(index(*arguments)))
    located = sources.locate(Problem(("s", f"t{n}"), "") for n in range(count))
    assert [problem.line for problem in located.problems] == [2 + n * (1 + between.count("\n")) for n in range(count)]
    assert count <= len(visits) <= 2 * count


def test_every_error_in_ten_thousand_json_entries_is_located():
    sources = load(json.dumps({"s": {f"t{n}": {"a": 1} for n in range(10_000)}}, indent=1), "a.json")
    located = sources.locate(Problem(("s", f"t{n}", "a"), "") for n in range(10_000))
    assert [problem.line for problem in located.problems] == list(range(4, 30_004, 3))
