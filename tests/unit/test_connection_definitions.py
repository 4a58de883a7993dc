import re
from pathlib import Path

import pytest

from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.definitions.sources import Sources
from hairspring_core.validation.linking import validate

DOCS = Path(__file__).parents[2] / "docs"
CONNECTIONS = "connections: {db: {postgres: DB}, api: {http: {base_url: 'https://a.example/v1', token_file: /t}}}\n"
CLIENT = "token_url: 'https://a.example/token', client_id: me"


def problems(text):
    try:
        validate(Sources([("a.yaml", text.encode())]).document)
    except InvalidDefinitions as error:
        return list(map(str, error.problems))
    return []


@pytest.mark.parametrize("page", ["guides/connections.md", "reference/workflows.md"])
def test_the_manuals_definitions_are_valid(page):
    blocks = re.findall(r"```yaml\n(?!# fragment)(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
    assert blocks
    assert [problem for block in blocks for problem in problems(block)] == []


@pytest.mark.parametrize(
    ("connection", "message"),
    [
        ("", "needs postgres or http"),
        ("postgres: 'postgresql://me:hunter2@db/x'", "takes a secret's name"),
        ("postgres: DB, http: {base_url: 'https://a.example'}", "of one kind"),
        ("http: {base_url: a.example}", "takes a URL with a host"),
        ("http: {base_url: 'https://me:hunter2@a.example'}", "holds a credential"),
        ("http: {base_url: 'https://a.example?key=hunter2'}", "takes no query"),
        ("http: {base_url: 'http://a.example', ca_file: /ca.pem}", "has no use unless"),
        ("http: {BASE, ca_file: ca.pem}", "absolute path"),
        ("http: {BASE, headers: {X-Api-Key: hunter2}}", "holds a credential"),
        ("http: {BASE, headers: {X-Who: Bearer hunter2}}", "holds a credential"),
        ("http: {BASE, headers: {X-Who: '{{ event.id }}'}}", "'event' is not known here"),
        ("http: {BASE, token_file: /t, headers: {authorization: '{{ secrets.A }}'}}", "is already set"),
        ("http: {BASE, token_file: /t, oauth2: {CLIENT, client_secret: A}}", "one source of tokens"),
        ("http: {BASE, oauth2: {CLIENT}}", "needs client_secret, refresh_token or private_key"),
        ("http: {BASE, oauth2: {CLIENT, client_secret: hunter2-x}}", "takes a secret's name"),
        ("http: {BASE, oauth2: {CLIENT, client_secret: A, scopes: [a b]}}", "takes one scope"),
    ],
)
def test_a_faulty_connection_is_refused_without_repeating_a_credential(connection, message):
    connection = connection.replace("BASE", "base_url: 'https://a.example'").replace("CLIENT", CLIENT)
    [problem] = problems(f"connections: {{c: {{{connection}}}}}")
    assert message in problem
    assert "hunter2" not in problem


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("sql: {connection: dbb, query: select 1}", "there is no connection 'dbb'; did you mean 'db'?"),
        ("sql: {connection: api, query: select 1}", "needs a connection with postgres"),
        ("sql: {connection: db, query: 'select {{ secrets.A }}'}", "put the values in params"),
        ("sql: {connection: db, query: select $1, params: ['{{ nothing }}']}", "'nothing' is not known"),
        ("http: {connection: db, url: /a}", "needs a connection with http"),
        ("http: {url: /a}", "must start with http://"),
        ("http: {connection: api, url: //b.example/a}", "must start with http://"),
        ("http: {connection: api, url: 'https://a.example:8443/a'}", "is not at the origin"),
        ("http: {connection: api, url: /a, allowed_hosts: [b.example]}", "has no use with a connection"),
        ("http: {connection: api, url: /a, headers: {Authorization: x}}", "is already set"),
        ("http: {url: 'https://a.example', sign: 'whsec_a/b='}", "takes a secret's name"),
    ],
)
@pytest.mark.parametrize(
    "place",
    [
        "workflows: {w: {steps: [{id: a, CALL}]}}",
        """workflows: {w: {steps: [{id: a, set: 1}]}}
triggers: {t: {workflow: w, poll: {every: 1m, id: '{{ event.data.id }}', CALL}}}""",
    ],
    ids=["step", "poll"],
)
def test_a_call_must_fit_its_connection(place, call, message):
    assert message in problems(CONNECTIONS + place.replace("CALL", call))[0]


@pytest.mark.parametrize(
    ("streams", "message"),
    [
        ("a: {stream: orders.new}", "takes a stream's name"),
        ("a: {stream: ORDERS}, b: {stream: ORDERS}", "'a' already reads this stream"),
    ],
)
def test_a_stream_is_named_properly_and_once(streams, message):
    [problem] = problems(f"streams: {{{streams}}}")
    assert message in problem
