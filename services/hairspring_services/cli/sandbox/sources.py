"""Polls and counts that take the test's replies, and messages to contacts that go to the test."""

from collections.abc import Callable
from contextlib import aclosing, suppress
from contextvars import ContextVar
from decimal import Decimal
from typing import Any

from yarl import URL

from hairspring_core.alerts.wording import compose
from hairspring_core.connectors.calls import HttpCall
from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.http import CallError, Reply
from hairspring_core.connectors.sql import SqlCall
from hairspring_core.definitions.polls import Poll
from hairspring_core.runs.constraints import Check
from hairspring_core.runtime.service import Service
from hairspring_core.store.alerts.messages import ClaimedMessage
from hairspring_core.store.database import Pool
from hairspring_core.store.polls.polls import Claim
from hairspring_core.templates import Scope
from hairspring_core.values import data
from hairspring_services.alert.delivery import Delivery
from hairspring_services.cli.sandbox.outside import Outside
from hairspring_services.constraint_listener.constraints.checker import Checker
from hairspring_services.constraint_listener.constraints.counting import number_in
from hairspring_services.constraint_listener.polls.plans import Plan
from hairspring_services.constraint_listener.polls.poller import Poller
from hairspring_services.constraint_listener.polls.sources import Chunks, SourceError, Sources, Transactions

# The trigger whose poll this task is making, until it has read its source. A second reading finds nothing.
_unread: ContextVar[str | None] = ContextVar("unread")


class _RepliedSources(Sources):
    def __init__(self, database: Pool, outside: Outside) -> None:
        self._connections, self._outside = Connections(database), outside

    async def transactions(self, poll: Poll) -> Transactions:
        return Transactions(1, 1)  # none is ever open

    async def read(self, poll: Poll, scope: Scope, on_next_page: Callable[[], None]) -> Chunks:
        if (name := _unread.get()) is None or name not in self._outside.expected:
            return
        if poll.sql:
            try:
                yield (await self._outside.rows("poll", None, name, SqlCall(poll.sql).describe(scope)))["rows"]
            except CallError as error:
                raise SourceError(str(error)) from None
        else:
            async with aclosing(super().read(poll, scope, on_next_page)) as chunks:
                async for chunk in chunks:
                    yield chunk
        _unread.set(None)

    async def _page(
        self, call: HttpCall, scope: Scope, url: URL | None, query: dict[str, str] | None, *_: Any
    ) -> Reply:
        request = await call.describe(scope, connections=self._connections)
        request |= {"url": str(url or request["url"])} | ({"query": query} if query else {})
        return call.judged(await self._outside.http("poll", None, _unread.get() or "", request))


class RepliedPoller(Poller):
    def __init__(self, service: Service, outside: Outside) -> None:
        super().__init__(service, _RepliedSources(service.database, outside))

    async def _attempt(self, claim: Claim, plan: Plan) -> float | None:
        _unread.set(plan.name)
        return await super()._attempt(claim, plan)


def count_names(value: Any, name: str = "") -> dict[tuple[str, str], str]:
    """By its connection and query, what each count in some definitions is called: its name, or its step's or trigger's."""
    if type(value) is list:
        return {query: found for each in value for query, found in count_names(each, name).items()}
    if type(value) is not dict:
        return {}
    name = str(value.get("id", name))
    if type(count := value.get("count")) is dict and "query" in count:
        return {(str(count.get("connection")), str(count["query"])): str(count.get("name") or name)}
    named = ((key if type(each) is dict and "constraints" in each else name, each) for key, each in value.items())
    return {query: found for its_name, each in named for query, found in count_names(each, its_name).items()}


class RepliedChecker(Checker):
    def __init__(
        self, database: Pool, outside: Outside, names: dict[tuple[str, str], str], on_results: Callable[[], None]
    ) -> None:
        super().__init__(database, Connections(database), on_results)
        self._outside, self._names = outside, names

    async def _outcome(self, check: Check) -> tuple[Decimal | None, str | None]:
        request = {"connection": check.connection, "query": check.query, "params": check.params}
        try:
            given = await self._outside.reply("count", None, self._names[check.connection, check.query], request)
            return number_in([{"count": given}]), None
        except CallError as error:
            return None, str(error)


class KeptDelivery(Delivery):
    def __init__(self, database: Pool, outside: Outside) -> None:
        super().__init__(database, None)  # type: ignore[arg-type]
        self._outside = outside

    async def _send(self, message: ClaimedMessage) -> None:
        with suppress(CallError):
            await self._outside.note("message", message.contact, data.to_builtins(compose(message)))
