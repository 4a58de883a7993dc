"""What is refused of calls, groups, undos and functions, before anything runs."""

import socket
from dataclasses import dataclass
from datetime import datetime

import pytest

from hairspring import Context, Worker
from hairspring_core.definitions.problems import InvalidDefinitions
from hairspring_core.validation.linking import validate

SET = {"id": "inner", "set": 1}


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"call": {"workflow": "chld"}}, "there is no workflow 'chld'; did you mean 'child'"),
        ({"call": {"workflow": "child"}}, "needs a value for 'n'"),
        ({"call": {"workflow": "child", "inputs": {"n": "one"}}}, "must be of type integer"),
        ({"steps": [SET], "timeout": "1s"}, "is for the steps inside"),
        ({"steps": [SET | {"id": "a"}]}, "already has the id 'a'"),
        ({"steps": [SET | {"needs": []}]}, "run in order"),
        ({"steps": [{"id": "b", "set": "{{ steps.inner.output }}"}, SET]}, "inner"),
        ({"steps": [{"id": "b", "sql": {"connection": "db", "query": "select 1"}}]}, "there is no connection 'db'"),
        ({"set": 1, "undo": {}}, "needs one thing to do"),
        ({"set": 1, "undo": {"notify": {"to": "desk", "text": "x"}}}, "there is no contact 'desk'"),
        (
            {"approval": {"message": "Go?", "fields": {"n": {"type": "integer", "default": "x"}}}},
            "must be of type integer",
        ),
        ({"code": {}, "if": False}, "only step, with no options"),
    ],
)
def test_a_faulty_step(step, words):
    child = {"inputs": {"n": {"type": "integer"}}, "steps": [SET]}
    with pytest.raises(InvalidDefinitions, match=words):
        validate({"workflows": {"child": child, "w": {"steps": [{"id": "a", **step}]}}})


@dataclass
class Address:
    city: str


def test_inputs_triggers_and_calls_come_from_the_function():
    worker = Worker(pool="billing")

    async def helper(ctx):
        await ctx.call("other")

    @worker.workflow(trigger={"key": "{{ event.id }}"})
    async def ship(ctx: Context, to: Address, count: int = 1, at: datetime | None = None, anything=None):
        """Ships it."""
        await helper(ctx)
        await ctx.call(other)

    @worker.workflow(triggers={})
    async def other(ctx): ...

    inputs = {"to": {"type": "object"}, "count": {"type": "integer", "default": 1}}
    inputs |= {"at": {"type": "string", "default": None}, "anything": {"type": "any", "default": None}}
    steps = [{"id": "ship", "code": {"pool": "billing", "calls": ["other"]}}]
    definitions = worker.definitions()
    assert definitions["workflows"]["ship"] == {"description": "Ships it.", "inputs": inputs, "steps": steps}
    assert definitions["triggers"] == {"ship": {"workflow": "ship", "manual": {}, "key": "{{ event.id }}"}}
    validate(definitions)


def plain(ctx): ...
async def no_context(order: int): ...
async def starred(ctx, *orders): ...
async def opaque(ctx, connection: socket.socket): ...
async def undeclared(ctx):
    await ctx.wait_for("paid")


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (plain, "must be an async function"),
        (no_context, "must take a Context first"),
        (starred, "inputs are given by name"),
        (opaque, "a socket cannot be made from data"),
        (undeclared, "waits for 'paid', which it does not declare"),
    ],
)
def test_a_faulty_function_is_named_with_its_line(function, words):
    with pytest.raises(
        (TypeError, LookupError), match=rf"{function.__name__} \(test_composition_definitions.py:\d+\).*{words}"
    ):
        (worker := Worker()).workflow(function)
        worker.definitions()
