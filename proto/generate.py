"""Writes the files beside it, and the client's result types. With --check it only says whether they are current."""

import json
import re
import sys
from importlib.metadata import version
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import msgspec
from result_types import module_text

from hairspring_core.definitions.document import Definitions
from hairspring_core.definitions.tests import Test
from hairspring_core.hints import HINTS
from hairspring_core.messages.access import Role
from hairspring_core.messages.api import Page, ProblemDetails
from hairspring_core.messages.control import Action, ControlledRuns
from hairspring_core.messages.internal import REQUESTS
from hairspring_core.messages.subjects import Subjects
from hairspring_core.runs.states import Ending, Mode, State
from hairspring_services.gateway.routes import ROUTES

INFO = {"title": "Hairspring", "version": version("hairspring")}


def schemas_of(types):
    schemas, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    return dict(zip(types, schemas, strict=True)), components


def replies_of(route):
    """msgspec takes no union of structs, so a route that has several replies gets a schema for each."""
    return get_args(route.returns) if isinstance(route.returns, UnionType) else (route.returns,)


def openapi():
    types = dict.fromkeys(
        [ProblemDetails, *(kind for route in ROUTES for kind in (*replies_of(route), route.takes) if kind)]
    )
    schemas, components = schemas_of(list(types))
    paths = {}
    for route in ROUTES:
        text = {"schema": {"type": "string"}}
        first, *others = (schemas[kind] for kind in replies_of(route))
        operation = {
            "summary": route.handler.__doc__,
            "parameters": [
                *(
                    {"name": name, "in": "path", "required": True, **text}
                    for name in re.findall(r"\{(\w+)\}", route.path)
                ),
                *({"name": name, "in": "query", "description": about, **text} for name, about in route.query.items()),
            ],
            "responses": {
                str(route.status): {
                    "description": "Done.",
                    "content": {"application/json": {"schema": {"anyOf": [first, *others]} if others else first}},
                },
                "default": {
                    "description": "Refused.",
                    "content": {"application/problem+json": {"schema": schemas[ProblemDetails]}},
                },
            },
        }
        if "Idempotency-Key" in route.handler.__doc__:
            operation["parameters"].append({"name": "Idempotency-Key", "in": "header", **text})
        if route.takes:
            operation["requestBody"] = {"content": {"application/json": {"schema": schemas[route.takes]}}}
        if not route.needs_token:
            operation["security"] = []
        else:
            operation["x-roles"] = sorted(route.roles)
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": INFO,
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def asyncapi():
    subjects = Subjects()
    schemas, components = schemas_of([Any, *(kind for pair in REQUESTS.values() for kind in pair)])
    headers = {"type": "object", "properties": {"ce-id": {"type": "string"}, "Nats-Msg-Id": {"type": "string"}}}
    channels = {
        "events": {
            "address": subjects.event("{topic}"),
            "description": "Events. This subject and that of signals are public.",
            "parameters": {"topic": {"description": "A dotted name."}},
            "messages": {"event": {"headers": headers, "payload": schemas[Any]}},
        },
        "signals": {
            "address": f"{subjects.signals}.{{guid}}",
            "description": "An external constraint's signal. A request is answered once the signal is on disk.",
            "parameters": {"guid": {"description": "The constraint's GUID."}},
            "messages": {"signal": {"payload": schemas[Any]}},
        },
    }
    for name, (request, reply) in REQUESTS.items():
        messages = {"request": {"payload": schemas[request]}, "reply": {"payload": schemas[reply]}}
        channels[name] = {"address": subjects.request(name), "description": request.__doc__, "messages": messages}
    for name, meaning in HINTS.items():
        channels[f"wake_{name}"] = {"address": subjects.hint(name), "description": f"An empty hint: {meaning}."}
    return {
        "asyncapi": "3.0.0",
        "info": INFO,
        "defaultContentType": "application/json",
        "channels": channels,
        "components": {"schemas": components},
    }


def definitions():
    fields = [("tests", dict[str, Test], {})]
    file = msgspec.defstruct("Definitions", fields, bases=(Definitions,), namespace={"__doc__": Definitions.__doc__})
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(file)}


def client_types():
    replies = (kind for route in ROUTES for kind in replies_of(route))
    items = (get_args(kind)[0] if get_origin(kind) is Page else kind for kind in replies)  # the client turns the pages
    return module_text(
        [*items, ControlledRuns], {"Action": Action, "Ending": Ending, "Mode": Mode, "Role": Role, "State": State}
    )


def as_json(document):
    return json.dumps(document, indent=1) + "\n"


if __name__ == "__main__":
    files = {
        "proto/openapi.json": as_json(openapi()),
        "proto/asyncapi.json": as_json(asyncapi()),
        "proto/definitions.schema.json": as_json(definitions()),
        "shared/hairspring/types.py": client_types(),
    }
    for name, text in files.items():
        file = Path(__file__).parents[1] / name
        if "--check" not in sys.argv:
            file.write_text(text, encoding="utf-8")
        elif not file.exists() or file.read_text(encoding="utf-8") != text:
            sys.exit(f"{name} is out of date; run ./dev proto")
