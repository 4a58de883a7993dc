"""All that lies outside a sandbox, which is the test: it replies to calls, and hears of what is sent."""

from typing import Any

from yarl import URL

from hairspring.testing._link import Link
from hairspring_core import clock
from hairspring_core.connectors.http import CallError, Reply
from hairspring_core.connectors.rate_limits import asked_wait
from hairspring_core.values import data


class Performed(Exception):
    """The test leaves this step to its worker."""


class Unanswered(CallError):
    def __init__(self, name: str) -> None:
        super().__init__(f"the test has no reply for {name!r}", False)


class Outside:
    def __init__(self, link: Link) -> None:
        self._link = link
        self.asking = 0
        self.expected: set[str] = set()  # the names that have replies which have not been given yet

    async def _tell(self, request: dict[str, Any]) -> Any:
        self.asking += 1
        try:
            return await self._link.request(request)
        except ConnectionError:
            raise CallError("the test is over", False) from None
        finally:
            self.asking -= 1

    async def reply(self, kind: str, workflow: str | None, name: str, request: Any) -> Any:
        """Raises CallError, or Performed."""
        answer = await self._tell({"do": "reply", "kind": kind, "workflow": workflow, "name": name, "request": request})
        self.expected = set(answer["replies"])
        if answer.get("performed"):
            raise Performed
        if "raises" in answer:
            raise CallError(answer["raises"], answer["transient"])
        if "value" not in answer:
            raise Unanswered(name)
        return answer["value"]

    async def refuse(self, message: str) -> CallError:
        """For a fault of the test's own, which fails the test as well as the step."""
        await self._tell({"do": "fail", "message": message})
        return CallError(message, False)

    async def note(self, kind: str, name: str, content: Any) -> None:
        await self._tell({"do": "note", "kind": kind, "name": name, "content": content})

    async def http(self, kind: str, workflow: str | None, name: str, request: dict[str, Any]) -> Reply:
        given = await self.reply(kind, workflow, name, request)
        is_sound = type(given) is dict and given.keys() <= {"status", "headers", "body"}
        if not is_sound or type(given.get("status", 200)) is not int or type(given.get("headers", {})) is not dict:
            raise await self.refuse(f"The reply for {name!r} takes status, headers and body, as it answers a request.")
        status, body = given.get("status", 200), given.get("body")
        headers = {header.lower(): data.as_text(value) for header, value in given.get("headers", {}).items()}
        wait = asked_wait(status, headers, clock.now()) if status >= 400 else None
        return Reply(status, headers, body, URL(request["url"]), body, headers.get("link", ""), wait)

    async def rows(self, kind: str, workflow: str | None, name: str, request: dict[str, Any]) -> dict[str, Any]:
        given = await self.reply(kind, workflow, name, request)
        if type(given) is not dict or given.keys() - {"rows", "count"} or type(given.get("rows", [])) is not list:
            raise await self.refuse(f"The reply for {name!r} takes rows and count, as it answers a query.")
        return {"rows": (rows := given.get("rows", [])), "count": given.get("count", len(rows))}
