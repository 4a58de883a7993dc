"""Getting the items that a source would hold back: those past its limit, and those that tie with the cursor."""

import re

from msgspec.structs import replace

from hairspring_core.definitions.polls import Poll
from hairspring_core.templates import compile_template, strings_in
from hairspring_core.values import data

_LAST_LIMIT = re.compile(
    r"\b(?:limit\s+(\$?\d+)|fetch\s+(?:first|next)\s+(\$?\d+)\s+rows?\s+only)(?:\s|;|--[^\n]*+)*+$", re.I
)
_PAGE_SIZE = re.compile(r"\$?(limit|top|count|size|first|per_?page|page_?size|max_?(results|items|records))", re.I)


def asks_from_cursor(poll: Poll) -> bool:
    return _reads_cursor(poll.http or (poll.sql and poll.sql.params))


def _reads_cursor(fields: object) -> bool:
    templates = (compile_template(text) for _, text in strings_in(data.to_builtins(fields)))
    return any(
        path[0] == "cursor" for each in templates for expression in each.expressions for path in expression.paths
    )


def without_limit(poll: Poll) -> Poll:
    """A query's rows are streamed, so its last `limit` saves nothing, and would cut through rows that tie."""
    if not (poll.sql and (found := _LAST_LIMIT.search(poll.sql.query)) and asks_from_cursor(poll)):
        return poll
    most = f"{found[1] or found[2]}::bigint"  # a parameter must stay in the query
    return replace(poll, sql=replace(poll.sql, query=f"{poll.sql.query[: found.start()]}limit nullif({most}, {most})"))


def with_ties(poll: Poll) -> Poll:
    """`> $1` as `>= $1`, since a row with the cursor's own value may yet come. Those that have fired are known."""
    if not poll.sql or poll.repeat:
        return poll
    query = poll.sql.query
    for number, param in enumerate(poll.sql.params or (), 1):
        if _reads_cursor(param):
            query = re.sub(rf"(?<![-<>=#@|])>(?=\s*\${number}\b)", ">=", query)
    return replace(poll, sql=replace(poll.sql, query=query))


class Drain:
    """Whether an answer may have been cut short, so that the source must be asked again from where it ended."""

    def __init__(self, poll: Poll) -> None:
        http = poll.http
        has_inner_limit = poll.sql and re.search(r"\blimit\s+(?!1\b|nullif)", poll.sql.query, re.I)
        self._may_cut = bool(has_inner_limit or (http and not http.next)) and asks_from_cursor(poll)
        in_url = re.findall(r"[?&]([^=&]+)=(\d+)(?=&|$)", http.url) if http else []
        given = (
            [*in_url, *(http.query or {}).items(), *(http.json if type(http.json) is dict else {}).items()]
            if http
            else []
        )
        sizes = (str(value) for name, value in given if _PAGE_SIZE.fullmatch(name))
        self.stated = next((int(size) for size in sizes if size.isdecimal()), None)
        self._most = 2  # the most that it has given

    def is_full(self, count: int) -> bool:
        """A source may give fewer than it is asked for, so an answer is also full if none has been longer."""
        self._most = max(self._most, count)
        return self._may_cut and (count >= self._most or count == self.stated)
