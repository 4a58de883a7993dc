"""The sql step."""

from typing import Annotated, Any

from hairspring_core.definitions.fields import Name, Spec, checked


def _check_query(query: str) -> None:
    if not query.strip():
        raise ValueError("cannot be empty")
    if "\0" in query:
        raise ValueError("cannot hold the character U+0000")
    if "{{" in query:
        raise ValueError("takes no template, since data could rewrite it; write $1, $2, … and put the values in params")


Query = Annotated[str, checked(_check_query, "an SQL statement")]


class Sql(Spec, frozen=True):
    """Runs one statement, with `params` for $1, $2, … Its output is `rows` and `count`."""

    connection: Name
    query: Query
    params: list[Any] = []  # noqa: RUF012
