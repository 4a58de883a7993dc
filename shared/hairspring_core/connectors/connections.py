"""The applied connections and mail server, as they stand now."""

import asyncio
import time

from hairspring_core.connectors.apis import ApiConnection
from hairspring_core.connectors.http import CallError
from hairspring_core.connectors.postgres import PostgresConnection
from hairspring_core.connectors.smtp import Mailer
from hairspring_core.definitions.connections import Connection
from hairspring_core.store.database import UNAVAILABLE, Database
from hairspring_core.store.definitions.connections import changed_connections
from hairspring_core.store.definitions.settings import decode_settings
from hairspring_core.store.definitions.specs import UnreadableDefinition, reading_definition
from hairspring_core.values import data

_FRESH_FOR = 1.0
_LOOK_TIMEOUT = 2.0
_decode = data.decoder(Connection).decode


class UnreadableConnection(CallError, UnreadableDefinition):
    """A run waits for it. To any other caller it is a failure that may pass."""


class Connections:
    """One for a process. It looks for changes only when it is asked for a connection."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._specs: dict[str, str] = {}
        self._open: dict[str, ApiConnection | PostgresConnection] = {}
        self._retiring: dict[asyncio.Task[None], PostgresConnection] = {}
        self._mailer: Mailer | None = None
        self._unreadable: dict[str, str] = {}  # why, by name
        self._unreadable_smtp: str | None = None
        self._revision = -1
        self._looked_at = float("-inf")
        self._is_current = False
        self._lock = asyncio.Lock()

    async def http(self, name: str) -> ApiConnection:
        if not isinstance(found := await self._find(name), ApiConnection):
            raise CallError(f"the connection {name!r} has postgres, and this needs one with http", False)
        return found

    async def postgres(self, name: str) -> PostgresConnection:
        if not isinstance(found := await self._find(name), PostgresConnection):
            raise CallError(f"the connection {name!r} has http, and this needs one with postgres", False)
        return found

    async def mailer(self) -> Mailer:
        await self._refresh(0)  # what went through the wrong server cannot be called back
        if self._unreadable_smtp:
            raise UnreadableConnection(self._unreadable_smtp, True)
        if not self._mailer:
            raise self._lack("mail server in settings.smtp")
        return self._mailer

    async def close(self) -> None:
        self._adopt_settings("{}")
        for task in self._retiring:
            task.cancel()
        closing, self._open, self._specs, self._revision = [*self._open.values(), *self._retiring.values()], {}, {}, -1
        for connection in closing:
            if isinstance(connection, PostgresConnection):
                await connection.close()
            elif connection.tokens:
                connection.tokens.close()

    async def _find(self, name: str) -> ApiConnection | PostgresConnection:
        # A name that is not known may have been applied a moment ago.
        await self._refresh(_FRESH_FOR if name in self._open else 0)
        if name in self._unreadable:
            raise UnreadableConnection(self._unreadable[name], True)
        if name not in self._open:
            raise self._lack(f"connection {name!r}")
        return self._open[name]

    def _lack(self, what: str) -> CallError:
        if self._is_current:
            return CallError(f"there is no {what}", False)
        return CallError(f"cannot look up the {what}: Hairspring's database does not answer", True)

    async def _refresh(self, fresh_for: float) -> None:
        needed_since = time.monotonic() - fresh_for
        if self._looked_at < needed_since:
            async with self._lock:
                if self._looked_at < needed_since:
                    await self._look()

    async def _look(self) -> None:
        """While the database is away nothing can be applied either, so what is known stays in use."""
        began = time.monotonic()
        known = -1 if self._unreadable or self._unreadable_smtp else self._revision
        try:
            async with asyncio.timeout(_LOOK_TIMEOUT):
                changed = await changed_connections(self._database, known)
        except UNAVAILABLE:
            self._looked_at, self._is_current = time.monotonic(), False
            return
        if changed:
            self._adopt(changed.connections)
            self._adopt_settings(changed.settings)
            self._revision = changed.revision
        self._looked_at, self._is_current = began, True

    def _adopt_settings(self, settings: str) -> None:
        try:
            with reading_definition("settings.smtp"):
                smtp, self._unreadable_smtp = decode_settings(settings, "smtp").smtp, None
        except UnreadableDefinition as error:
            smtp, self._unreadable_smtp = None, str(error)
        if self._mailer and self._mailer.spec != smtp:
            self._mailer.close()
            self._mailer = None
        if smtp and not self._mailer:
            self._mailer = Mailer(smtp)

    def _adopt(self, specs: dict[str, str]) -> None:
        stale = {name: self._open.pop(name) for name in list(self._open) if specs.get(name) != self._specs[name]}
        self._unreadable = {}
        for name in specs.keys() - self._open.keys():
            try:
                with reading_definition(f"the connection {name!r}"):
                    spec, before = _decode(specs[name]), stale.get(name)
                    if spec.http:
                        self._open[name] = ApiConnection(
                            spec.http, self._database, before if isinstance(before, ApiConnection) else None
                        )
                    elif spec.postgres:
                        self._open[name] = PostgresConnection(spec.postgres)
            except UnreadableDefinition as error:
                self._unreadable[name] = str(error)
        self._specs = specs
        for connection in stale.values():
            if isinstance(connection, PostgresConnection):
                task = asyncio.create_task(connection.retire())
                self._retiring[task] = connection
                task.add_done_callback(self._retiring.pop)
