"""A value is the same at every way out as it was at any way in."""

import asyncio
import base64
import itertools
import json
import random
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from urllib.parse import parse_qsl

import numpy
import pydantic
import pytest
from aiohttp import web

from support.cluster import Cluster
from support.waiting import until
from support.workers import task_step, working

TOKEN = "a-webhooks-token"
JSON = {"Content-Type": "application/json"}
PNG = b"\x89PNG\xff\x00"


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    secrets = {"SECRET_DB": postgres.url, "SECRET_TOKEN": TOKEN, "SECRET_TENANT": "acme"}
    folder = tmp_path_factory.mktemp("secrets")
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"), SECRETS_DIR=folder, **secrets)
    cluster.secrets = folder
    try:
        yield asyncio.run(cluster.start())
    finally:
        cluster.close()


def invent(chance, depth=0):
    """As JSON text, since Python's own numbers would lose the spelling."""

    def digits(most):
        return "".join(chance.choices("0123456789", k=chance.randint(1, most)))

    def text():
        letters = chance.choices("a Z0\"\\/\n\t{}%'$éß漢😀\u2028", k=chance.randint(0, 8))
        return json.dumps("".join(letters), ensure_ascii=chance.random() < 0.5)

    def several():
        return [invent(chance, depth + 1) for _ in range(chance.randint(0, 4))]

    sign = chance.choice(["", "-"])
    makers = [
        lambda: f"{sign}{int(digits(30)) + 1}",
        lambda: f"{sign}{int(digits(20)) + 1}.{digits(25)}",
        lambda: f"{int(digits(3))}.{digits(1)}0",
        lambda: chance.choice(["true", "false", "null", '"{{ 1 + 1 }}"', '"007"', '"2027-03-01"']),
        lambda: json.dumps({"hairspring:bytes": base64.b64encode(chance.randbytes(5)).decode()}),
        text,
        lambda: f"[{','.join(several())}]",
        lambda: "{" + ",".join(f'"k{n}":{value}' for n, value in enumerate(several())) + "}",
    ]
    return chance.choice(makers[: 6 if depth > 2 else 8])()


def spelled(text):
    """Equal only if every number has the same digits. In JSON for another system, bytes are their base64."""
    return json.loads(
        text, parse_float=lambda digits: ("number", digits), object_hook=lambda o: o.get("hairspring:bytes", o)
    )


def sql(query, *params):
    return {"connection": "db", "query": query, "params": list(params)}


def post(target, path, value):
    return {"url": f"{target.url}/{path}", "json": value}


async def test_values_pass_unchanged_from_each_way_in_to_each_way_out(user, target):
    chance, name = random.Random(16), user.name
    ways_in = ("http", "nats", "batch", "cloudevent", "webhook", "fire", "reply", "query", "task", "poll", "table")
    sent = {
        way: f'{{"id":"{way}","values":[{",".join(invent(chance) for _ in range(40))}]}}'.encode() for way in ways_in
    }
    value = "{{ event.data }}"
    ways_out = [
        {"id": "direct", "http": post(target, "direct", value)},
        {"id": "kept", "set": value},
        {"id": "pause", "wait": {"for": "1ms"}},
        {"id": "journal", "http": post(target, "journal", "{{ steps.kept.output }}")},
        {"id": "text", "http": {"url": f"{target.url}/text", "body": "{{ event.data | tojson }}"}},
        {"id": "store", "sql": sql("select $1::jsonb as value", value)},
        {"id": "stored", "http": post(target, "sql", "{{ steps.store.output.rows[0].value }}")},
        *task_step(user),
        {"id": "worked", "http": post(target, "task", "{{ steps.work.output }}")},
        {"id": "pass_on", "publish": {"topic": "onward", "data": value}},
        {"id": "queue", "enqueue": {"queue": name, "data": value}},
    ]
    fetched = {
        "reply": ({"http": {"url": f"{target.url}/reply"}}, "body"),
        "query": ({"sql": sql("select $1::text::jsonb as value", value)}, "rows[0].value"),
        "task": ({"task": {"name": name, "input": {"parse": value}}}, "parsed"),
    }
    workflows = {
        name: {"steps": ways_out},
        "onward": {"steps": [{"id": "a", "http": post(target, "event", value)}]},
        "drain": {"steps": [{"id": "a", "for_each": {"queue": name}, "http": post(target, "queue", "{{ record }}")}]},
    }
    for way, (step, path) in fetched.items():
        onward = {"topic": name, "data": f"{{{{ steps.get.output.{path} }}}}"}
        workflows[way] = {"steps": [{"id": "get", **step}, {"id": "send", "publish": onward}]}
    triggers = {way: {"workflow": way, "manual": {}} for way in fetched} | {
        name: {"workflow": name, "event": {"topic": [name, "hook"]}},
        "onward": {"workflow": "onward", "event": {"topic": "onward"}},
        "drain": {"workflow": "drain", "queue": {"name": name}},
    }
    definitions = {"workflows": workflows, "triggers": triggers, "queues": {name: {}}}
    definitions |= {
        "connections": {"db": {"postgres": "DB"}},
        "webhooks": {"hook": {"verify": "token", "secret": "TOKEN"}},
    }
    await user.apply(definitions)

    def echo(task):
        return {"parsed": json.loads(task.input["parse"], parse_float=Decimal)} if "parse" in task.input else task.input

    async def send(path, body, headers=JSON):
        assert (await user.request("POST", path, data=body, headers=headers))[0] < 300

    async def reached(count):
        await until(lambda: len(target.calls) >= count, f"{count} calls")

    poll = {"every": "1h", "id": "{{ event.data.id }}"}
    table = sql("select 'table' as id, $1::text::jsonb -> 'values' as values", "{{ secrets.TABLE }}")
    (user.cluster.secrets / "TABLE").write_bytes(sent["table"])
    async with working(user, echo):
        target.replies = [web.Response(body=sent["reply"], headers=JSON)]
        await user.fire("reply")
        await reached(8)
        target.replies = [web.Response(body=b"[%s]" % sent["poll"], headers=JSON)]
        polls = {"poll": poll | {"http": {"url": f"{target.url}/poll"}}}
        await user.apply({"triggers": {way: {"workflow": name, "poll": spec} for way, spec in polls.items()}})
        await reached(16)
        await user.apply({"triggers": {"table": {"workflow": name, "poll": poll | {"sql": table}}}})
        await send(f"/v1/events/{name}", sent["http"])
        await user.publish(sent["nats"])
        await send(f"/v1/events/{name}/batch", b'[{"data":%s}]' % sent["batch"])
        envelope = b'{"specversion":"1.0","id":"1","source":"s","type":"%s","data":%s}' % (
            name.encode(),
            sent["cloudevent"],
        )
        await send("/v1/events", envelope, {"Content-Type": "application/cloudevents+json"})
        await send("/hooks/hook", sent["webhook"], JSON | {"Authorization": f"Bearer {TOKEN}"})
        await send(f"/v1/triggers/{name}/fire", b'{"data":%s}' % sent["fire"])
        for way in ("query", "task"):
            await user.fire(way, data=sent[way].decode())
        await reached(2 + 7 * len(ways_in))
    received = {(spelled(call.body)["id"], call.path): spelled(call.body) for call in target.calls if call.body}
    paths = ("/direct", "/journal", "/text", "/sql", "/task", "/event", "/queue")
    for way, path in itertools.product(ways_in, paths):
        for got, wanted in zip(received[way, path]["values"], spelled(sent[way])["values"], strict=True):
            assert got == wanted, (way, path)


async def outputs(user, steps, data=None):
    run = await user.run_once(steps, data)
    assert run["state"] == "succeeded", run["reason"]
    return [step["output"] for step in run["steps"]]


async def test_money_is_calculated_and_written_exactly(user):
    await user.apply({"connections": {"db": {"postgres": "DB"}}})
    price = "steps.get.output.rows[0].price"
    steps = [{"id": "get", "sql": sql("select 19.90::numeric(8, 2) as price")}]
    steps.append({"id": "use", "set": [f"{{{{ {price} * 3 }}}}", f"{{{{ {price} }}}} EUR", "{{ 0.1 + 0.2 }}"]})
    assert (await outputs(user, steps))[1] == [59.7, "19.90 EUR", 0.3]


async def test_a_binary_reply_is_sent_on_byte_for_byte(user, target):
    await user.apply({"connections": {"db": {"postgres": "DB"}}})
    target.replies = [web.Response(body=PNG, content_type="image/png")]
    steps = [
        {"id": "get", "http": {"url": target.url}},
        {"id": "store", "sql": sql("select $1::bytea as image", "{{ steps.get.output.body }}")},
        {"id": "work", "task": {"name": user.name, "input": "{{ steps.store.output.rows[0].image }}"}},
        {"id": "put", "http": {"url": target.url, "body": "{{ steps.work.output }}"}},
    ]
    async with working(user, lambda task: task.input + b"\xfe"):
        await outputs(user, steps)
    assert target.calls[1].body == PNG + b"\xfe"


@pytest.mark.parametrize(
    ("body", "kind", "value"),
    [
        (b'{"text": "great \\ud83d"}', "application/json", {"text": "great \ufffd"}),
        ('{"name": "Müller"}'.encode("latin-1"), "application/json; charset=ISO-8859-1", {"name": "Müller"}),
        ("Müller".encode("latin-1"), "text/plain; charset=ISO-8859-1", "Müller"),
        (b'\r\n{"id": 7}', "text/html", {"id": 7}),
        (b'{"n": 1}\n{"n": 2}\n', "application/x-ndjson", [{"n": 1}, {"n": 2}]),
    ],
)
async def test_a_body_is_read_alike_as_a_reply_an_event_and_a_delivery(user, target, body, kind, value):
    headers = {"Content-Type": kind}
    target.replies = [web.Response(body=body, headers=headers)]
    await user.apply({"webhooks": {"hook": {"verify": "token", "secret": "TOKEN"}}})
    await user.define(event={"topic": [user.name, "hook"]})
    await user.request("POST", f"/v1/events/{user.name}", data=body, headers=headers)
    await user.request("POST", f"/hooks/hook?token={TOKEN}", False, data=body, headers=headers)
    await user.publish(body, headers=headers)
    assert [run["steps"][0]["output"] for run in await user.reach(3, patience=5)] == [value] * 3
    await user.disable(user.name)
    assert (await outputs(user, [{"id": "get", "http": {"url": target.url}}]))[0]["body"] == value


async def test_a_task_returns_everyday_values_and_survives_any_exception(user):
    class Order(pydantic.BaseModel):
        id: int

    class Abort(BaseException):
        pass

    def work(task):
        if task.input:
            raise Abort("no stock")
        return [Order(id=1), numpy.mean([1, 2]), numpy.arange(2), Path("out.pdf"), float("inf"), float("nan")]

    async with working(user, work):
        assert "Abort: no stock" in (await user.run_once(task_step(user), {"bad": 1}))["reason"]
        assert await outputs(user, task_step(user), {}) == [[{"id": 1}, 1.5, [0, 1], "out.pdf", "Infinity", "NaN"]]


async def test_a_masked_value_is_never_sent_as_if_it_were_real(user, target):
    who = {"url": target.url, "headers": {"X-Tenant": "{{ secrets.TENANT }}"}}
    mail = {"id": "mail", "http": post(target, "mail", "{{ steps.who.output.body.email }}")}
    target.replies = [web.json_response({"email": "ann@acme.example"}) for _ in range(2)]
    run = await user.run_once([{"id": "who", "http": who}, mail])
    assert "steps.who.output.body.email held a secret's value" in run["reason"]
    assert "acme" not in json.dumps(run) and len(target.calls) == 1
    await outputs(user, [{"id": "who", "http": who | {"reveal": ["TENANT"]}}, mail])
    assert target.calls[-1].body == b'"ann@acme.example"'


async def test_a_replys_token_header_can_be_kept_for_the_next_call(user, target):
    save = {"url": target.url, "headers": {"X-CSRF-Token": "{{ steps.ask.output.headers['x-csrf-token'] }}"}}
    target.replies = [web.Response(headers={"X-CSRF-Token": "abc123"}) for _ in range(2)]
    run = await user.run_once([{"id": "ask", "http": {"url": target.url}}, {"id": "save", "http": save}])
    assert "left out as a credential" in run["reason"] and "`reveal`" in run["reason"]
    ask = {"url": target.url, "reveal": ["X-CSRF-Token"]}
    await outputs(user, [{"id": "ask", "http": ask}, {"id": "save", "http": save}])
    assert ("x-csrf-token", "abc123") in [(name.lower(), value) for name, value in target.calls[-1].headers.items()]


async def test_a_request_is_sent_as_it_was_written(user, target):
    source = f"""
        workflows:
          {user.name}:
            steps:
              - {{id: signed, http: {{url: "{target.url}/a%3Ab.pdf?cred=k%2F2027&sig=x%7Ey"}}}}
              - id: typed
                http:
                  url: {target.url}
                  query: {{zip: 01234, coupon: "{{{{ event.data.coupon }}}}"}}
                  headers: {{X-Api-Version: 2.10}}
                  form: {{n: 1, coupon: "{{{{ event.data.coupon }}}}"}}
        triggers: {{{user.name}: {{workflow: {user.name}, manual: {{}}}}}}"""
    (file := user.cluster.secrets.parent / "written.yaml").write_text(source)
    assert (await user.command("apply", file))[0] == 0
    target.replies = [web.Response(headers={"Content-Security-Policy": "x" * 30_000})]
    assert (await user.wait(await user.fire(user.name, data={"coupon": None})))["state"] == "succeeded"
    signed, typed = target.calls
    assert signed.raw_path == "/a%3Ab.pdf?cred=k%2F2027&sig=x%7Ey"
    assert (typed.query, typed.headers["X-Api-Version"]) == ([("zip", "01234")], "2.10")
    assert parse_qsl(typed.body.decode()) == [("n", "1")]


async def test_a_multiple_is_judged_by_its_digits(user):
    await user.apply({"queues": {user.name: {"schema": {"properties": {"price": {"multipleOf": 0.01}}}}}})
    for price, status in ((19.99, 201), (19.995, 400)):
        answer = await user.request("POST", f"/v1/queues/{user.name}/items", json=[{"data": {"price": price}}])
        assert answer[0] == status, answer


@pytest.mark.parametrize(
    ("path", "wanted", "fits", "misses"),
    [
        ("counts[?@]", {"eq": 0}, {"counts": [0, 3]}, {"counts": [3]}),
        ("items[?@.id == 9007199254740993]", {"exists": True}, *({"items": [{"id": 2**53 + n}]} for n in (1, 0))),
    ],
)
async def test_path_filters_are_exact(user, path, wanted, fits, misses):
    await user.define(when={path: wanted})
    await user.emit_many(user.name, [misses, fits])
    await user.settle()
    assert [run["steps"][0]["output"] for run in await user.reach(1)] == [fits]


async def test_an_instant_with_no_offset_is_in_the_installations_zone_everywhere(launch):
    alone = await launch()
    await alone.apply({"settings": {"timezone": "America/New_York"}})
    steps = [{"id": "a", "set": "{{ event.data.at | minus('1h') }}"}]
    await alone.define(steps, when={"at": {"gt": "2027-01-04T19:59:00Z"}})
    await alone.emit(alone.name, {"at": "2027-01-04T15:00:00"})
    [run] = await alone.reach(1, patience=5)
    assert datetime.fromisoformat(run["steps"][0]["output"]) == datetime.fromisoformat("2027-01-04T19:00:00Z")
