"""The sql step, and the count query that waits and constraints share."""

from typing import Annotated, Any, Literal

from hairspring_core.definitions.fields import Faults, Name, SecretName, Some, Span, Spec, checked


def _check_query(query: str) -> None:
    if not query.strip():
        raise ValueError("cannot be empty")
    if "\0" in query:
        raise ValueError("cannot hold the character U+0000")
    if "{{" in query:
        raise ValueError("takes no template, since data could rewrite it; write $1, $2, … and put the values in params")


Query = Annotated[str, checked(_check_query, "an SQL statement")]
Comparison = Literal["gte", "gt", "lte", "lt", "eq", "ne"]


class Sql(Spec, frozen=True):
    """Runs one statement, with `params` for $1, $2, … Its output is `rows` and `count`."""

    connection: Name
    query: Query
    params: list[Any] = []  # noqa: RUF012
    reveal: Some[SecretName] | None = None


class CountQuery(Sql, frozen=True, kw_only=True):
    """A read-only query that gives one number, which must compare with `value` as `op` says."""

    value: int | float
    op: Comparison = "gte"
    every: Span = "30s"
    timeout: Span = "30s"
    name: Name | None = None

    def faults(self) -> Faults:
        if self.reveal:
            yield ("reveal",), "has no use in a count, which takes no secrets"
        if not abs(self.value) < 1e300:
            yield ("value",), "must be a finite number, below 1e300"
