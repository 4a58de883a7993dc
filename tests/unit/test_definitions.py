import copy
import re
from pathlib import Path

import pytest

from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.definitions.sources import Sources
from hairspring_core.validation.linking import validate

DOCS = Path(__file__).parents[2] / "docs/reference"
WORKFLOW = "workflows: {w: {inputs: {n: {type: integer}}, steps: [{id: a, set: 1}]}}\n"


def problems(text):
    sources = Sources([("a.yaml", text.encode())])
    try:
        validate(sources.document)
    except InvalidDefinitions as error:
        return sources.locate(error.problems).problems
    return []


def only(text):
    [problem] = problems(text)
    return str(problem)


@pytest.mark.parametrize("page", ["templates.md", "conditions.md"])
def test_the_manuals_definitions_are_valid(page):
    blocks = re.findall(r"```yaml\n(?!# fragment)(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
    assert blocks
    assert [problem for block in blocks for problem in problems(block)] == []


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("htp: {url: 'https://a.example'}", "htp: unknown key 'htp'; did you mean 'http'?"),
        ("description: x", "needs something to do"),
        ("set: 1, fail: x", "fail: a step does one thing"),
        ("fail: ''", "fail: cannot be empty"),
        ("fail: 404", "takes text, not 404; put it in quotes"),
        ("set: 1, timeout: 30", "a duration with its unit"),
        ("set: 1, retry: {max: 100}", "retry.max: must be at most 99"),
        ("set: 1, retry: {max: '3'}", "leave out the quotes"),
        ("set: 1, if: inputs.n", "if: must be exactly one expression"),
        ("set: '{{ input.n }}'", "did you mean 'inputs'?"),
        ("set: '{{ inputs.m }}'", "inputs has no 'm'"),
        ("set: '{{ event.total }}'", "event.data.total"),
        ("set: '{{ steps.a.output }}'", "no earlier step has the id 'a'"),
        ("set: '{{ secrets.KEY }}'", "a secret here would be stored"),
        ("set: ['{% if inputs.n %}a{% endif %}']", "set[0]: {% … %} statements are not supported"),
        ("set: '{% for x in inputs.n %}{{ x }}{% endfor %}'", "{{ '{%' }} for the characters themselves"),
        ("set: {'{{ inputs.n }}': 1}", "a key cannot hold a template"),
        ("wait: {}", "needs either for or until"),
        ("wait: {until: tomorrow}", "is not an instant"),
        ("publish: {topic: 'a.*'}", "holds a wildcard"),
        ("http: {ulr: 'https://a.example'}", "did you mean 'url'?"),
        ("http: 'https://a.example'", "it needs 'url'"),
        ("http: {url: a.example}", "must start with http"),
        ("http: {url: 'https:///a'}", "needs a host"),
        ("http: {url: 'https://a.example:99999'}", "port from 1 to 65535"),
        ("http: {url: '{{ event.data.url }}'}", "allowed_hosts"),
        ("http: {url: 'https://a.example', allowed_hosts: ['a.example:99999']}", "takes a host"),
        ("http: {url: 'https://a.example', json: 1, body: x}", "a request has one body"),
        ("http: {url: 'https://a.example', headers: {a: '{{ secrets }}'}}", "name the secret"),
    ],
)
def test_a_faulty_step(step, message):
    found = only(f"workflows:\n  w:\n    inputs: {{n: {{type: any}}}}\n    steps:\n      - {{id: a, {step}}}")
    assert found.startswith("a.yaml:5: workflows.w.steps[0]")
    assert message in found


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("rate_limit: {per_minute: 0}", "must be at least 1"),
        ("rate_limit: {per_minute: true}", "takes a whole number, not true"),
        ("when: {a: {gt: x}}", "when.a.gt: gt takes a number"),
        ("when: {if: '{{ inputs.n }}'}", "'inputs' is not known here"),
        ("inputs: {N: 1}", "did you mean 'n'?"),
        ("inputs: {n: x}", "must be of type integer"),
        ("key: '{% if event.id %}{{ event.id }}{% endif %}'", "statements are not supported"),
    ],
)
def test_a_faulty_trigger(option, message):
    found = only(f"{WORKFLOW}triggers:\n  t:\n    workflow: w\n    event: {{topic: a}}\n    {option}")
    assert found.startswith("a.yaml:6: triggers.t.")
    assert message in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trigers: {}", "did you mean 'triggers'?"),
        ("workflows: []", "takes a mapping by name"),
        ("workflows: {w: {steps: []}}", "cannot be empty"),
        ("workflows: {w: {steps: [{id: a, set: 1}, {id: a, set: 2}]}}", "already has the id 'a'"),
        ("triggers: {t: {workflow: w, manual: {}}}", "there is no workflow 'w'"),
        ("webhooks: {h: {verify: github, secret: 'p@ss'}}", "HAIRSPRING_SECRET_<name>"),
        ("webhooks: {h: {verify: github, secret: S, id: '{% if a %}b{% endif %}'}}", "statements are not supported"),
    ],
)
def test_a_faulty_section(text, message):
    assert re.fullmatch(rf"a\.yaml:1: .*{re.escape(message)}.*", only(text))


def test_every_error_is_reported_at_once_and_none_is_an_echo():
    found = problems("""\
workflows:
  w:
    inputs:
      a: {type: str}
      b: string
    steps:
      - set: "{{ inputs.a }} {{ inputs.b }}"
      - just text
      - id: c
        set: "{{ inputs.nope }}"
        timeout: soon
triggers:
  t:
    workflow: w
    event: {topic: "a b"}
    inputs: {a: 1}
    tll: 5m
""")
    assert [problem.line for problem in found] == [4, 5, 7, 8, 10, 11, 15, 17]


def test_names_in_any_script_and_keywords_in_any_case():
    step = {"id": "шаг 1", "http": {"url": "https://a.example", "method": "post"}}
    assert validate({"workflows": {"注文 é": {"steps": [step]}}}).workflows["注文 é"].steps[0].http.method == "POST"


def test_a_whole_number_written_with_a_point():
    step = {"id": "a", "set": 1, "retry": {"max": 5.0}}
    assert repr(validate({"workflows": {"w": {"steps": [step]}}}).workflows["w"].steps[0].retry.max) == "5"


def test_the_limit_on_steps():
    with pytest.raises(InvalidDefinitions, match="the limit is 500"):
        validate({"workflows": {"w": {"steps": [{"id": str(n), "set": 1} for n in range(501)]}}})


def places(value, at=()):
    for name in value if type(value) is dict else range(len(value)) if type(value) is list else ():
        yield (*at, name)
        yield from places(value[name], (*at, name))


def test_no_misplaced_value_crashes_validation():
    sound = Sources(
        [
            (page, re.search(r"```yaml\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)[1].encode())
            for page in ("templates.md", "conditions.md")
        ]
    ).document
    refusals = []
    for *parents, name in places(sound):
        for wrong in (None, True, -1, 1.5, 10**30, "", "{{", "\0", [], [None], {}, {"": {}}):
            holder = document = copy.deepcopy(sound)
            for parent in parents:
                holder = holder[parent]
            holder[name] = wrong
            try:
                validate(document)
            except InvalidDefinitions as error:
                refusals += error.problems
    assert len(refusals) > 300
    assert all(problem.path and problem.message for problem in refusals)
