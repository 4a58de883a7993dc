"""Reads an API's replies: the items in each, and the way to the next."""

import re
from typing import Any, NamedTuple

from hairspring_core.conditions.paths import compile_path
from hairspring_core.definitions.polls import PollHttp
from hairspring_core.values import data

_MOST_IDLE_PAGES = 100
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_SELECTS_SEVERAL = re.compile(r"[*?:,]|\.\.")


class NextPage(NamedTuple):
    """A link or a token, never both."""

    link: str | None = None
    token: str | None = None


class Pager:
    """For one fetch. It raises ValueError rather than take a doubtful reply for the end, which would skip items."""

    def __init__(self, spec: PollHttp) -> None:
        self._spec = spec
        self._followed: set[int] = set()
        self._previous: list[Any] = []
        self._idle = 0

    def items(self, status: int, body: Any) -> list[Any]:
        if status in (204, 304):
            return []
        if type(body) not in (list, dict):
            raise ValueError(f"the reply is not a JSON list or mapping: {data.excerpt(data.as_text(body), 80)!r}")
        if (path := self._spec.items) is None:
            if type(body) is dict:
                raise ValueError(f"the reply is a mapping; say in items which key holds the list: {_keys(body)}")
            return list(body)
        found = compile_path(path)(body)
        if _SELECTS_SEVERAL.search(_QUOTED.sub("", path)):
            return found
        if not found:
            raise ValueError(
                f"the reply has nothing at {path!r}" + (f"; it has {_keys(body)}" if type(body) is dict else "")
            )
        if found[0] is None:
            return []
        if type(found[0]) not in (list, dict):
            raise ValueError(f"the reply has {data.type_name(found[0])} at {path!r}, and not a list")
        return found[0] if type(found[0]) is list else found

    def next_page(self, items: list[Any], raw_body: Any, link: str | None) -> NextPage | None:
        following = self._named_in(raw_body) or (NextPage(link=link) if link else None)
        if following is None:
            return None
        if hash(following) in self._followed:
            if not items:  # how a change feed says that it has no more for now
                return None
            raise ValueError("the pages go round in a circle: the reply names a page that has been read")
        self._followed.add(hash(following))
        self._idle = self._idle + 1 if items in ([], self._previous) else 0
        self._previous = items
        if self._idle >= _MOST_IDLE_PAGES:
            raise ValueError(f"the pages do not end: {self._idle} in a row held nothing new")
        if len(self._followed) >= self._spec.max_pages:
            raise ValueError(f"the pages do not end within max_pages, which is {self._spec.max_pages:,}")
        return following

    def _named_in(self, body: Any) -> NextPage | None:
        found = compile_path(self._spec.next)(body) if self._spec.next else []
        if not found or (value := found[-1]) is None or value is False or value == "":
            return None
        if self._spec.next_param and type(value) in (str, *data.NUMBERS):
            return NextPage(token=data.as_text(value))
        if type(value) is str and re.match(r"(?i)https?://|.*[/?]", value):
            return NextPage(link=value)
        wanted = "a token" if self._spec.next_param else "a URL; for a token, give next_param"
        raise ValueError(f"the reply has {data.type_name(value)} at {self._spec.next!r} that is not {wanted}")


def _keys(body: dict[str, Any]) -> str:
    return data.excerpt(", ".join(body), 120) or "no keys"
