import json
import re
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hairspring_core.templates import TemplateError, compile_template, compile_value
from hairspring_core.templates.filters import FILTERS
from hairspring_core.templates.urls import UrlTemplate
from hairspring_core.values import limits

MANUAL = (Path(__file__).parents[2] / "docs/reference/templates.md").read_text("utf-8")
SAMPLE = json.loads(re.search(r"```json\n(.*?)```", MANUAL, re.S)[1])
EXAMPLES = [
    (source.replace("\\|", "|"), result)
    for source, result in re.findall(r"^\| `(.*?\{\{.*?)` \| `(.*?)` \|", MANUAL, re.M)
]


def render(source, **scope):
    return compile_value(source)({"d": SAMPLE, **scope})


def failure(source, **scope):
    """The cause alone: the message begins by quoting the template."""
    with pytest.raises(TemplateError) as caught:
        render(source, **scope)
    return str(caught.value).split("}}", 1)[-1]


@pytest.mark.parametrize(("source", "result"), EXAMPLES)
def test_the_manuals_examples(source, result):
    assert json.dumps(render(source, event={"data": SAMPLE})) == json.dumps(json.loads(result))


def test_the_manual_shows_every_filter():
    assert {name for source, _ in EXAMPLES for name in re.findall(r"\| (\w+)", source)} == set(FILTERS)


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("{{ d.paid }}\n", True),
        (" {{ d.paid }}", " true"),
        ("{{ 1 }}{{ 2 }}", "12"),
        ("{{ null }}", None),
        ("{{ d.paid ~ d.note ~ d.tags }}", 'truenull["b","a","b"]'),
        ("{{ [true, null] | join(' ') }}", "true null"),
        ("{{ 'x' if false }}", ""),
        ("{{ (1, 2) == [1, 2] }}", True),
        ("{{ {1: 2}[1] }}", 2),
        ("{{ true in [1] or [1] == [true] or 0 == false }}", False),
        ("{{ 1 < 2 < 2 }}", False),
        ("{{ 'w' in d.size and 'x' not in d.id }}", True),
        ("{{ true is number }}", False),
        ("{{ ['aB', 'Ab', 1, true, 1.0, {}, {}] | unique }}", ["aB", "Ab", 1, True, {}]),
        ("{{ [2.5, -2.5, 0.4] | map('round') }}", [3, -3, 0]),
        ("{{ [{'a': [1], 'b': 2}, {'b': 2, 'a': [1.0]}, {'a': ['1'], 'b': 2}] | unique | length }}", 2),
        ("{{ 2.675 | round(2) }}", 2.68),
        ("{{ ['nan', 'x', null] | map('float', null) }}", [None, None, None]),
        ("{{ d.items | map(attribute='gift') | select('defined') }}", [True]),
        ("{{ d.items | map(attribute='gift') | map('default', 0) }}", [True, 0]),
        ("{{ [] | first | default(1) }}", 1),
        ("{{ d.id or d.nope }}", "o-1"),
        ("{# a #} {%22b%22} 5% {{ 1 }}", "{# a #} {%22b%22} 5% 1"),
        ("{{ '{% if x %}' }}", "{% if x %}"),
        ("a\r\nb\rc\n{{ 1 }}\r\n", "a\r\nb\rc\n1\r\n"),
        ("\u2000\r{{ 'a\r\nb' |\r\n split('\\r\\n') }}", '\u2000\r["a","b"]'),
        ({"a": ["{{ 1 }}", 2, "x"], "b": None}, {"a": [1, 2, "x"], "b": None}),
        ({str(n): "{{ 1 }}" for n in range(20)}, {str(n): 1 for n in range(20)}),
    ],
)
def test_values(source, result):
    assert json.dumps(render(source)) == json.dumps(result)


@given(st.text(st.sampled_from("a \r\n\t}#\u2028é")))
def test_literal_text_is_kept_exactly(text):
    assert render(f"x{text}{{{{ 1 }}}}{text}") == f"x{text}1{text}"


def test_data_is_never_evaluated():
    for source in ("{{ x }}", "{{ x ~ '' }}", "{{ x }}{{ '' }}"):
        assert render(source, x="{{ 7 * 7 }}") == "{{ 7 * 7 }}"


@pytest.mark.parametrize("name", ["items", "keys", "get", "__class__"])
def test_lookups_reach_data_and_never_python(name):
    for source in (f"{{{{ x.{name} }}}}", f"{{{{ x['{name}'] | int }}}}", f"{{{{ [x] | sum(attribute='{name}') }}}}"):
        assert render(source, x={name: 1}) == 1
        for holder in ({}, [], "text", 1):
            assert f"'{name}' is missing" in failure(source, x=holder)


@pytest.mark.parametrize(
    "expression",
    [
        *("@", "@.a.b", "[@]", "[[@]] | length", "{'a': @} | keys", "{@: 1}", "(@, 1)[1]", "d[@]", "@ ~ 'a'", "-@"),
        *("@ == 1", "1 != @", "@ > 1", "1 < 2 < @", "@ in []", "@ in 'a'", "@ not in {}", "1 in @", "1 in [1, @]"),
        *("@ + 1", "[] + @", "2 * @", "1 / @", "not @", "@ or 1", "0 or @", "1 if @ else 2", "@[1:]", "d.tags[@:]"),
        *("@ is null", "@ is string", "1 is eq(@)", "'a' | truncate(@)", "1 | round(@)", "'a' | split(@)"),
        *("d.at | plus(@)", "d.at | date(timezone=@)", "d.x | default(@)", "[] | select('eq', @)", "@ | int(0)"),
        *(f"@ | {name}" for name in FILTERS if name != "default"),
    ],
)
def test_a_missing_value_is_named_wherever_it_hides(expression):
    source = "{{ " + expression.replace("@", "d.Total") + " }}"
    assert "'Total' is missing; did you mean 'total'?" in failure(source)


@pytest.mark.parametrize(
    "chain",
    [
        *("map(attribute='gift')", "map(attribute='gift') | length", "map(attribute='gift') | first"),
        *("selectattr('gift')", "rejectattr('gift', 'null')", "sort(attribute='gift')", "max(attribute='gift')"),
        *("unique(attribute='gift')", "join(attribute='gift')", "map(attribute='gift') | map('string')"),
    ],
)
def test_a_field_that_one_member_lacks_is_named(chain):
    assert "'gift' is missing" in failure(f"{{{{ d.items | {chain} }}}}")


def test_a_near_miss_is_found_among_many_fields():
    assert "did you mean 'orderId'?" in failure(
        "{{ x.orderid }}", x={**dict.fromkeys(map(str, range(999))), "orderId": 1}
    )


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("nope | upper", "'nope' is missing"),
        ("d.tags[3]", "'3' is missing from a list of 3"),
        ("d.note.a", "what should hold it is null"),
        ("'9' > 1", "cannot compare text with a number; convert text with | int or | float"),
        ("'a' + 1", "join text with ~"),
        ("'%9999999999d' % 1", "join text with ~"),
        ("true + 1", "a number is needed"),
        ("'x' | int", "'x' is not a number"),
        ("1 / 0", "division by zero"),
        ("1e308 * 10", "too large"),
        ("(-1) ** 0.5", "not JSON data"),
        ("d.note | map('upper')", "a list is needed, not null"),
        ("[1, 'a'] | sort", "all numbers or all text"),
        ("d.tags | keys", "a mapping is needed"),
        ("'é' | b64decode", "Base64"),
        ("d.at | plus(5)", "'5' is not a duration"),
    ],
)
def test_unsuitable_data_is_explained(expression, cause):
    assert cause in failure(f"{{{{ {expression} }}}}")


@pytest.mark.parametrize(
    ("source", "remedy"),
    [
        ("{{ a ", "malformed"),
        ("{{ a.upper() }}", "use a filter"),
        ("{{ a | uper }}", "did you mean 'upper'?"),
        ("{{ self or 1 }}", "'self' is not known"),
        ("{{ a | attr('b') }}", "no filter 'attr'"),
        ("{{ a | map('uper') }}", "did you mean 'upper'?"),
        ("{{ a | map(b) }}", "the name of a filter, in quotes"),
        ("{{ a | selectattr('b', 'defind') }}", "did you mean 'defined'?"),
        ("{{ a | map(*b) }}", "write each argument out"),
        ("{{ a is callable }}", "no test 'callable'"),
        ("{% if a %}{{ a }}{% endif %}", "{{ '{%' }}"),
        ("{%- raw %}{{ {% endraw %}", "statements are not supported"),
        ("{{ 1e999 }}", "too large"),
        pytest.param("{{ " + "9" * 5000 + " }}", "too large", id="digits"),
        ("{{ '\\ud800' }}", "half of a character"),
        *(
            pytest.param("{{ a" + link * count + " }}", "64 deep", id=f"{link}-{count}")
            for link in (".b", " | upper", " + 1", " or a")
            for count in (64, 2000)
        ),
        pytest.param("{{ " + "(" * 2000 + "1" + ")" * 2000 + " }}", "64 deep", id="brackets"),
    ],
)
def test_refused_before_it_is_ever_rendered(source, remedy):
    with pytest.raises(TemplateError, match=re.escape(remedy)):
        compile_template(source)


@pytest.mark.parametrize(("link", "result"), [(" + 1", 64), (" | abs", 1), (" or x", 1)])
def test_the_longest_chain_allowed_renders(link, result):
    assert render("{{ x" + link * (limits.EXPRESSION_DEPTH - 1) + " }}", x=1) == result


BIG = {"text": "a" * 1_000_000, "many": list(range(20_000)), "lists": [[1]] * 20_000}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ 'a' * 10 ** 10 }}", "8 MiB"),
        ("{{ [[[1] * 999] * 999] * 999 }}", "8 MiB"),
        ("{{ [text] * 999 }}", "8 MiB"),
        ("{{ [" + "text, " * 999 + "] | length }}", "8 MiB"),
        ("{{ text" + " + text" * 60 + " }}", "8 MiB"),
        ("{{ text" + " ~ text" * 999 + " }}", "too much work"),
        ("{{ text }}" * 999, "8 MiB"),
        ([["{{ text }}"] * 4] * 999, "8 MiB"),
        ({str(n): "{{ text }}!" for n in range(999)}, "8 MiB"),
        ("{{ text | replace('', text) }}", "8 MiB"),
        ("{{ text" + " | b64encode" * 60 + " }}", "8 MiB"),
        ("{{ '\\\\'" + " | tojson" * 60 + " }}", "8 MiB"),
        ("{{ ['a' * 2000] | map('replace', 'a', 'a' * 2000) | map('replace', 'a', 'a' * 2000) }}", "8 MiB"),
        ("{{ (['a' * 2000] * 999) | map('replace', 'a', 'a' * 2000) }}", "8 MiB"),
        ("{{ many | map(attribute='x', default=text) }}", "too much work"),
        ("{{ many | join(text) }}", "too much work"),
        ("{{ many | select('in', many) }}", "too much work"),
        ("{{ text | list | map('upper') }}", "too much work"),
        ("{{ lists | sum(start=[]) }}", "a number is needed"),
        ("{{ text | trim(text) }}", "at most 200"),
        ("{{ 0 | date(text) }}", "at most 200"),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ("{{ 1 | round(10 ** 9) }}", "precision"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_memory_and_work_are_bounded(source, cause):
    renderer = compile_value(source)
    tracemalloc.start()
    try:
        with pytest.raises(TemplateError, match=cause):
            renderer(BIG)
        assert tracemalloc.get_traced_memory()[1] < 8 * limits.VALUE_BYTES
    finally:
        tracemalloc.stop()


def test_each_rendering_has_its_own_budget():
    assert {render("{{ text | upper | length }}", **BIG) for _ in range(100)} == {1_000_000}


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("secrets.KEY | upper | int", "an expression that uses a secret failed"),
        ("d[secrets.KEY | reverse]", "an expression that uses a secret failed"),
        ("d.at | plus(secrets.KEY)", "an expression that uses a secret failed"),
        ("d.nope | default(1) + secrets.KEY | int", "an expression that uses a secret failed"),
        ("(secrets.KEY ~ d.Total) | b64encode", "'Total' is missing; did you mean 'total'?"),
        ("d.items | join(secrets.KEY, attribute='gift')", "'gift' is missing"),
        ("{secrets.KEY: 1}.hunter", "'hunter' is missing"),
    ],
)
def test_an_error_beside_a_secret_names_only_what_is_missing(expression, cause):
    assert failure(f"{{{{ {expression} }}}}", secrets={"KEY": "hunter2"}).split(": ", 1)[1] == cause


@pytest.mark.parametrize(
    ("source", "value", "url"),
    [
        ("https://a.example/{{ x }}/b", "../c?d=#é", "https://a.example/..%2Fc%3Fd%3D%23%C3%A9/b"),
        ("https://a.example?q={{ x }}", "a&b=c d", "https://a.example?q=a%26b%3Dc%20d"),
        ("https://a.example?q={{ x | urlencode }}", "a b", "https://a.example?q=a%20b"),
        ("https://a.example/{{ x }}", True, "https://a.example/true"),
        ("https://a.example/{{ x }}", "%2e%2e", "https://a.example/%252e%252e"),
        ("https://{{ x }}.example/", "b.test/@", "https://b.test%2F%40.example/"),
        ("http://{{ x }}/", "localhost:8080", "http://localhost:8080/"),
        ("{{ x }}/b", "https://a.example/c", "https://a.example/c/b"),
    ],
)
def test_a_value_in_a_url_stays_text(source, value, url):
    assert UrlTemplate(source).render({"x": value}) == url


@pytest.mark.parametrize(("path", "value"), [("{{ x }}", ".."), ("{{ x }}/b", "."), ("{{ x }}{{ x }}?q", ".")])
def test_a_value_cannot_climb_the_path(path, value):
    with pytest.raises(TemplateError, match="change the URL's path"):
        UrlTemplate("https://a.example/b/" + path).render({"x": value})


@pytest.mark.parametrize(
    ("source", "chooses"),
    [
        ("{{ event.data.url }}", True),
        ("https://{{ inputs.shop }}.example/", True),
        ("https://a.example{{ event.data.path }}", True),
        ("https://a.example:{{ event.data.port }}/", True),
        ("{{ secrets.BASE }}{{ event.data.path }}", True),
        ("{{ secrets.BASE ~ event.data.path }}", True),
        ("https://a.example/{{ event.data.id }}", False),
        ("{{ secrets.BASE }}/{{ event.data.id }}", False),
        ("{{ secrets.BASE }}/go?to=https://{{ event.data.host }}", False),
    ],
)
def test_whether_data_chooses_the_host(source, chooses):
    assert UrlTemplate(source).data_chooses_host is chooses


def test_a_base_with_no_host_does_not_leave_the_choice_to_data():
    with pytest.raises(TemplateError, match="names no host"):
        UrlTemplate("{{ secrets.BASE }}//{{ x }}").render({"secrets": {"BASE": "https:"}, "x": "b.example"})
