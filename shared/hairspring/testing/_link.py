"""Requests in both directions between a test and its engine, as lines of JSON."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any

from hairspring import _json, _limits
from hairspring._errors import UserError
from hairspring._values import encode

LINE_BYTES = 256 * _limits.MIB

type Handler = Callable[[dict[str, Any]], Awaitable[Any]]


class Link:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer, self._numbers = reader, writer, count()
        self._asked: dict[int, asyncio.Future[dict[str, Any]]] = {}

    async def request(self, request: dict[str, Any]) -> Any:
        """Raises what the other end refused it with, as a UserError; or ConnectionError."""
        line = encode({"number": (number := next(self._numbers)), "request": request})
        if self._writer.is_closing():
            raise ConnectionError("the sandbox is closed")
        self._asked[number] = answered = asyncio.get_running_loop().create_future()
        self._writer.write(line + b"\n")
        try:
            answer = await answered
        finally:
            del self._asked[number]
        if "error" in answer:
            raise UserError(answer["error"])
        return answer["result"]

    async def serve(self, handle: Handler) -> None:
        """Until the other end hangs up."""
        handling: set[asyncio.Task[None]] = set()
        try:
            with suppress(ConnectionError):
                while line := await self._reader.readline():
                    if "request" in (message := _json.decode(line)):
                        handling.add(task := asyncio.create_task(self._answer(handle, message)))
                        task.add_done_callback(handling.discard)
                    elif (answered := self._asked.get(message["number"])) and not answered.done():
                        answered.set_result(message)
        finally:
            self._writer.close()
            for task in handling:
                task.cancel()
            for answered in self._asked.values():
                if not answered.done():
                    answered.set_exception(ConnectionError("the sandbox is closed"))

    async def _answer(self, handle: Handler, message: dict[str, Any]) -> None:
        try:
            line = encode({"number": message["number"], "result": await handle(message["request"])})
        except Exception as error:
            said = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            line = encode({"number": message["number"], "error": said})
        self._writer.write(line + b"\n")
