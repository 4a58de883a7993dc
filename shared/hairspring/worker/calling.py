"""Calls a task's function, and makes a result of whatever comes of it."""

import asyncio
import contextvars
import inspect
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from msgspec import Raw

from hairspring import _json
from hairspring._protocol import ERROR_LENGTH, Result
from hairspring._values import as_data
from hairspring.worker.task import Log, Task, TaskFailed, TransientError, encodable

type Function = Callable[[Task], Any]


class Failure(NamedTuple):
    error: str
    transient: bool = False
    is_final: bool = False
    retry_after: float = 0.0


def awaitable(function: Function) -> Function:
    return (
        function
        if inspect.iscoroutinefunction(function)
        else lambda task: on_a_thread(partial(function, task), task.name)
    )


async def on_a_thread(call: Callable[[], Any], name: str) -> Any:
    """A thread of its own and a daemon, so that one that hangs holds up neither other tasks nor the exit."""
    future: Future[Any] = Future()
    threading.Thread(
        target=_settle, args=(future, call), name=name, daemon=True, context=contextvars.copy_context()
    ).start()
    output = await asyncio.wrap_future(future)
    return await output if inspect.isawaitable(output) else output


def _settle(future: Future[Any], call: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(call())
        except StopIteration as error:  # asyncio's futures refuse it, and would wait for ever
            future.set_exception(RuntimeError(f"the function raised {error!r}"))
        except BaseException as error:
            future.set_exception(error)


def failure_of(error: BaseException, log: Log) -> Failure:
    """Raises what is meant for the worker itself. Some libraries' timeouts and cancellations are no Exception."""
    is_cancelled = (
        isinstance(error, asyncio.CancelledError) and (current := asyncio.current_task()) and current.cancelling()
    )
    if is_cancelled or isinstance(error, KeyboardInterrupt | GeneratorExit):
        raise error
    if isinstance(error, TaskFailed):
        message, transient = str(error), isinstance(error, TransientError)
    else:
        log.log("".join(traceback.format_exception(error)), end="")
        message, transient = (
            f"{type(error).__name__}: {error}".removesuffix(": "),
            isinstance(error, ConnectionError | TimeoutError),
        )
    return Failure(_json.excerpt(encodable(message), ERROR_LENGTH), transient)


def as_output(value: Any) -> Raw:
    """Raises ValueError or TypeError."""
    try:
        return Raw(_json.encode_bounded(as_data(value), "it"))
    except RecursionError:
        raise _json.TooDeep() from None


async def result_of(function: Function, task: Task) -> Result:
    try:
        output = await function(task)
    except BaseException as error:
        failure = failure_of(error, task)
    else:
        try:
            return Result(task.id, as_output(output), log=task.logged or None, steps=task.checkpoints)
        except Exception as error:
            failure = Failure(
                _json.excerpt(encodable(f"the task's output cannot be kept as JSON: {error}"), ERROR_LENGTH)
            )
    return Result(
        task.id, error=failure.error, transient=failure.transient, log=task.logged or None, steps=task.checkpoints
    )
