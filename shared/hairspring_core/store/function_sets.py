"""The SQL functions, views and argument types, installed as one schema that is named after their text.

SQL here and in the queries writes that schema as `fn`. So each replica calls the version that it was built with, and a
function is edited in place. What must have one version for everybody, such as a trigger or `hairspring.satisfy`, is
written with `create or replace` in the schema `hairspring`, and follows the last `migrate`. Nothing in that schema may
depend on a set, since backups hold no set.
"""

import re
from functools import cache, lru_cache
from graphlib import TopologicalSorter
from hashlib import sha256
from pathlib import Path

_REFERENCE = re.compile(r"\bfn\.(?=(\w+))")
_DEFINITION = re.compile(r"create (type|function|view) fn\.(\w+)")


@cache
def _statements() -> list[str]:
    """A statement begins with `create` at the start of a line."""
    store = Path(__file__).parent
    files = {store / "function_sets.sql", *store.glob("*/*.sql")} - {*store.glob("migrations/*")}
    text = re.sub(r"(?m)^ *--.*\n", "", "".join(file.read_text("utf-8") for file in sorted(files)))
    return [statement.strip() for statement in re.split(r"(?m)^(?=create )", text) if statement.strip()]


@cache
def name() -> str:
    return "hairspring_functions_" + sha256("\n".join(_statements()).encode()).hexdigest()[:12]


@lru_cache(maxsize=2048)
def qualify(query: str) -> str:
    return _REFERENCE.sub(name() + ".", query)


def installing() -> str:
    """The script that creates the set, with each part after those that it needs."""
    parts: dict[str, str] = {}
    for statement in _statements():
        if (found := _DEFINITION.match(statement)) and parts.setdefault(found[2], statement) != statement:
            raise ValueError(f"fn.{found[2]} is defined twice")
    types = {part for part, statement in parts.items() if statement.startswith("create type")}
    order = TopologicalSorter[str]()
    for part, statement in parts.items():
        needed = set(_REFERENCE.findall(statement)) - {part}
        if unknown := needed - parts.keys():
            raise ValueError(f"fn.{part} uses fn.{min(unknown)}, which is not defined")
        order.add(part, *sorted(needed & types if "language plpgsql" in statement else needed))  # that binds late
    script = "\n".join(parts[part] for part in order.static_order())
    return f"drop schema if exists {name()} cascade; create schema {name()};\n{qualify(script)}"


def activating() -> str:
    """The script that leads the triggers and `hairspring.satisfy` into this set."""
    return qualify("\n".join(statement for statement in _statements() if not _DEFINITION.match(statement)))
