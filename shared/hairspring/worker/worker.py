"""The worker that users build."""

import asyncio
import os
import signal
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, overload

from hairspring._names import DEFAULT_POOL, check_name, function_task
from hairspring._protocol import LEASE_SECONDS, Claim
from hairspring.worker.calling import Function, awaitable
from hairspring.worker.connection import Connection
from hairspring.worker.functions.workflow import Workflow
from hairspring.worker.task_loop import TaskLoop

type WorkflowFunction = Callable[..., Awaitable[Any]]

_WAIT_SECONDS = 5
# A signal has one handler, which all the workers of a process share.
_signalled: dict[TaskLoop, asyncio.AbstractEventLoop] = {}
_replaced: dict[signal.Signals, Any] = {}


class Worker:
    """Serves tasks for the gateway at `url`, else HAIRSPRING_URL, else a local `hairspring up`.

    `lease` is the seconds of silence after which its tasks are retried, and `grace` those that they get at shutdown.
    """

    def __init__(
        self,
        name: str | None = None,
        pool: str = DEFAULT_POOL,
        concurrency: int = 10,
        *,
        url: str | None = None,
        token: str | None = None,
        lease: float = LEASE_SECONDS,
        grace: float = 25,
    ) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}" if name is None else name
        check_name(self.name)
        check_name(pool)
        if concurrency < 1:
            raise ValueError("concurrency must be at least 1")
        self.pool, self.concurrency = pool, concurrency
        self._url, self._token, self._lease, self._grace = url, token, lease, grace
        self._functions: dict[str, Function] = {}
        self._workflows: dict[str, Workflow] = {}
        self._task_loop: TaskLoop | None = None

    def task[F: Function](self, name: str) -> Callable[[F], F]:
        """Has the decorated function serve tasks of this name. A plain function runs on a thread."""
        if not isinstance(name, str):
            raise TypeError('give the task a name: @worker.task("resize")')
        check_name(name)

        def register(function: F) -> F:
            if name in self._functions:
                raise ValueError(f"the task {name!r} has a function already")
            self._functions[name] = awaitable(function)
            return function

        return register

    @overload
    def workflow[F: WorkflowFunction](self, function: F, /) -> F: ...

    @overload
    def workflow[F: WorkflowFunction](
        self,
        /,
        *,
        name: str | None = None,
        trigger: Mapping[str, Any] | None = None,
        triggers: Mapping[str, Mapping[str, Any]] | None = None,
        waits: Mapping[str, Mapping[str, Any]] | None = None,
        calls: Sequence[str] = (),
    ) -> Callable[[F], F]: ...

    def workflow(
        self,
        function: Any = None,
        /,
        *,
        name: str | None = None,
        trigger: Mapping[str, Any] | None = None,
        triggers: Mapping[str, Mapping[str, Any]] | None = None,
        waits: Mapping[str, Mapping[str, Any]] | None = None,
        calls: Sequence[str] = (),
    ) -> Any:
        """Makes a workflow of an async function that takes a Context, and then its inputs.

        `trigger` is what a definitions file would hold, and `triggers` has several by name. With neither, it gets one that
        is fired by hand. `calls` lists any workflows that it calls under names which are not written out in it.
        """
        if isinstance(function, str):
            raise TypeError(f'give the name as a keyword: @worker.workflow(name="{function}")')

        def register(function: Any) -> Any:
            if (own := function.__name__ if name is None else name) in self._workflows:
                raise ValueError(f"the workflow {own!r} has a function already")
            all_triggers = triggers if trigger is None else {own: trigger, **(triggers or {})}
            self._workflows[own] = Workflow(function, own, all_triggers, waits or {}, calls)
            return function

        return register if function is None else register(function)

    def definitions(self) -> dict[str, Any]:
        """Its workflows and their triggers, as `Client.apply` takes them."""
        triggers: dict[str, Any] = {}
        for workflow in self._workflows.values():
            for name, trigger in workflow.trigger_definitions().items():
                if triggers.setdefault(name, trigger) is not trigger:
                    raise ValueError(
                        f"the workflows {triggers[name]['workflow']!r} and {workflow.name!r} both have a trigger {name!r}"
                    )
        return {
            "workflows": {name: each.definition(self.pool) for name, each in self._workflows.items()},
            "triggers": triggers,
        }

    async def run(self) -> None:
        """Serves until `stop`, or a SIGTERM or Ctrl-C that the program does not handle itself.

        Raises HairspringError if the gateway refuses it.
        """
        if not (self._functions or self._workflows):
            raise ValueError('the worker has no task; add one with @worker.task("name"), or a @worker.workflow')
        self.definitions()  # for its errors
        self._task_loop = self._loop_for(self._url, self._token)
        with _stopped_by_signals(self._task_loop):
            await self._task_loop.run(self._grace)

    def _loop_for(self, url: str | None, token: str | None) -> TaskLoop:
        connection = Connection(self.name, url, token)
        functions = self._functions | {
            function_task(name): partial(workflow.serve, connection.checkpoint)
            for name, workflow in self._workflows.items()
        }
        claim = Claim(self.name, list(functions), self.pool, wait=_WAIT_SECONDS, lease=self._lease)
        return TaskLoop(connection, claim, functions, self.concurrency)

    def stop(self) -> None:
        """Takes no more tasks, and has `run` return once those in hand are done. A second call abandons them."""
        if self._task_loop:
            self._task_loop.stop()


def _stop_all(*_: object) -> None:
    for task_loop, loop in _signalled.items():
        loop.call_soon_threadsafe(task_loop.stop)


def _is_unhandled(number: int) -> bool:
    """`asyncio.run` has a handler of its own for Ctrl-C, which is not the program's."""
    handler = signal.getsignal(number)
    of_runner = isinstance(getattr(getattr(handler, "func", None), "__self__", None), asyncio.Runner)
    return of_runner or handler in (signal.SIG_DFL, signal.default_int_handler)


@contextmanager
def _stopped_by_signals(task_loop: TaskLoop) -> Iterator[None]:
    """Only by those that the program does not handle itself."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _signalled[task_loop] = asyncio.get_running_loop()
    for number in filter(_is_unhandled, (signal.SIGTERM, signal.SIGINT)):
        _replaced[number] = signal.signal(number, _stop_all)
    try:
        yield
    finally:
        del _signalled[task_loop]
        while _replaced and not _signalled:
            number, handler = _replaced.popitem()
            if signal.getsignal(number) is _stop_all:
                signal.signal(number, handler)
