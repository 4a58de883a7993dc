"""An installation of a test's own, in which time is skipped and nothing outside is reached."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from contextvars import copy_context
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from hairspring import types
from hairspring._description import Program, describe
from hairspring._errors import UserError
from hairspring._names import function_task
from hairspring._values import as_data
from hairspring.client import Client
from hairspring.testing._engines import engine
from hairspring.testing._link import LINE_BYTES, Link
from hairspring.testing._replies import MISSING, PERFORMED, Replies
from hairspring.worker import Worker
from hairspring.worker.calling import failure_of
from hairspring.worker.functions import replay
from hairspring.worker.functions.steps import seconds_of
from hairspring.worker.task import Log, TaskFailed
from hairspring.worker.task_loop import TaskLoop

START = "2029-01-08T00:00:00"  # a Monday


class SandboxError(UserError, AssertionError):
    """The test cannot go on: its definitions are invalid, or something that reaches outside has no reply."""


class Sandbox:
    """Applies files, folders, mappings and workers' functions to a private installation, whose time begins `at`.

    Every method returns once all that follows from it has happened. After a call of `client`, await `settle`.
    """

    client: Client
    now: datetime

    def __init__(
        self, *definitions: str | os.PathLike[str] | Worker | Mapping[str, Any], at: datetime | str = START
    ) -> None:
        self._paths = [os.path.abspath(each) for each in definitions if isinstance(each, str | os.PathLike)]
        self._workers = [each for each in definitions if isinstance(each, Worker)]
        self._documents = [dict(each) for each in definitions if isinstance(each, Mapping)]
        self._at, self._replies, self._faults, self._stack = at, Replies(), list[str](), AsyncExitStack()
        self.calls: Mapping[str, list[Any]] = self._replies.calls
        """By step, what each attempt asked: a request, a query, a task's input, an e-mail, or a function's arguments."""
        self.events: defaultdict[str, list[Any]] = defaultdict(list)
        """By topic, the data that workflows have published."""
        self.messages: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        """By contact, the alerts, notifications and requests for approval."""

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            path = await stack.enter_async_context(engine())
            self._link = Link(*await asyncio.open_unix_connection(path, limit=LINE_BYTES))
            stack.push_async_callback(_cancel, asyncio.create_task(self._link.serve(self._handle)))
            programs = [*map(describe, self._workers), *(Program(document) for document in self._documents)]
            served = [
                name for each in self._workers for name in (*each._functions, *map(function_task, each._workflows))
            ]
            begun = await self._ask("begin", paths=self._paths, programs=programs, served=served, at=self._at)
            self.client = await stack.enter_async_context(Client(begun["url"], begun["token"]))
            self.now = datetime.fromtimestamp(begun["now"], UTC)
            (context := copy_context()).run(replay.sandbox.set, self._stand_in)
            for worker in self._workers:
                loop = worker._loop_for(begun["url"], begun["token"])
                stack.push_async_callback(_stop, loop, asyncio.create_task(loop.run(0), context=context.copy()))
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def reply(self, step: str, reply: Any, *later: Any) -> None:
        """One for each attempt, of which the last is repeated. An exception fails the attempt.

        `step` is a step's id, or `WORKFLOW.ID`; or the name of a count, or of a trigger that polls.
        """
        self._replies.set(step, (reply, *later))

    def perform(self, *steps: str) -> None:
        """Has the worker really carry out these tasks, or these steps of its functions."""
        for step in steps:
            self.reply(step, PERFORMED)

    async def emit(
        self, topic: str, data: Any = None, *, id: str | None = None, headers: Mapping[str, str] | None = None
    ) -> str:
        """Returns the event's id. On a webhook's topic, it counts as a delivery that was verified."""
        await self.settle()
        event_id: str = await self._ask(
            "emit", topic=topic, data={} if data is None else data, id=id, headers=headers or {}
        )
        await self.settle()
        return event_id

    async def fire(
        self, trigger: str, inputs: Mapping[str, Any] | None = None, *, key: str | None = None, data: Any = None
    ) -> str:
        """Returns the run's id."""
        await self.settle()
        run_id = await self.client.fire(trigger, inputs, key=key, data=data)
        await self.settle()
        return run_id

    async def advance(self, time: str | timedelta | float | datetime) -> None:
        """By a duration, or to an instant. All that falls due on the way happens, each thing at its own time."""
        if isinstance(time, datetime) or (isinstance(time, str) and time[4:5] == "-"):
            if (seconds := await self._ask("instant", text=time) - self.now.timestamp()) < 0:
                raise SandboxError(f"Cannot go back to {time}: it is {self.now:%Y-%m-%dT%H:%M:%SZ} already.")
        else:
            seconds = seconds_of(time)
        self.now += timedelta(seconds=seconds)
        await self._ask("advance", seconds=seconds)

    async def settle(self) -> None:
        """Lets all happen that can, with no time passing."""
        await self.advance(0)

    async def runs(self, trigger: str) -> list[types.RunView]:
        """Whole, and oldest first."""
        await self.settle()
        await self.client.trigger(trigger)  # which refuses a name that is not defined
        ids = [run["id"] async for run in self.client.runs(trigger=trigger)]
        return [await self.client.run(id) for id in reversed(ids)]

    async def _ask(self, action: str, **arguments: Any) -> Any:
        try:
            result = await self._link.request({"do": action, "replies": self._replies.unused, **arguments})
        except UserError as error:
            raise SandboxError(str(error)) from None
        if faults := list(dict.fromkeys(self._faults)):
            self._faults.clear()
            raise SandboxError("\n".join(faults))
        return result

    def _take(self, kind: str, workflow: str | None, step: str, request: Any) -> Any:
        if (reply := self._replies.take(workflow, step, request)) is MISSING:
            self._faults.append(self._replies.lack(kind, workflow, step))
        return reply

    async def _handle(self, request: dict[str, Any]) -> Any:
        if request["do"] == "fail":
            self._faults.append(request["message"])
        elif request["do"] == "note":
            (self.events if request["kind"] == "event" else self.messages)[request["name"]].append(request["content"])
        else:
            reply = self._take(request["kind"], request["workflow"], request["name"], request["request"])
            return self._answer(request["kind"], request["name"], reply) | {"replies": self._replies.unused}
        return None

    def _answer(self, kind: str, name: str, reply: Any) -> dict[str, Any]:
        if reply is PERFORMED and kind != "task":
            self._faults.append(f"Only a task, or a step of a function, can be performed. Give {name!r} a reply.")
            return {}
        if isinstance(reply, Exception):
            failure = failure_of(reply, Log())
            return {"raises": failure.error, "transient": failure.transient}
        try:
            return {} if reply is MISSING else {"performed": True} if reply is PERFORMED else {"value": as_data(reply)}
        except (TypeError, ValueError) as error:
            self._faults.append(f"The reply for {name!r} is not data: {error}.")
            return {}

    def _stand_in(
        self, task: str, step: str, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Callable[..., Awaitable[Any]] | None:
        reply = self._take(
            "function's", task.removeprefix(function_task("")), step, [*args, *([kwargs] if kwargs else [])]
        )

        async def replied() -> Any:
            if reply is MISSING:
                raise TaskFailed(f"the test has no reply for {step!r}")
            if isinstance(reply, Exception):
                raise reply
            return reply

        return None if reply is PERFORMED else replied


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])


async def _stop(loop: TaskLoop, running: asyncio.Task[None]) -> None:
    loop.stop()
    loop.stop()  # which abandons whatever a failed test has left it with
    await running
