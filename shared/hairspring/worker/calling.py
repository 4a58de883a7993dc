"""Calls a task's function, and makes a result of whatever comes of it."""

import asyncio
import inspect
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from msgspec import Raw

from hairspring import _json
from hairspring._protocol import ERROR_LENGTH, Result
from hairspring._values import as_data
from hairspring.worker.task import Task, TaskFailed, TransientError, encodable

type Function = Callable[[Task], Any]


def awaitable(function: Function) -> Function:
    if inspect.iscoroutinefunction(function):
        return function

    async def call(task: Task) -> Any:
        # A thread of its own and a daemon, so that one that hangs holds up neither other tasks nor the exit.
        future: Future[Any] = Future()
        threading.Thread(target=_settle, args=(future, function, task), name=task.name, daemon=True).start()
        output = await asyncio.wrap_future(future)
        return await output if inspect.isawaitable(output) else output

    return call


def _settle(future: Future[Any], function: Function, task: Task) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function(task))
        except StopIteration as error:  # asyncio's futures refuse it, and would wait for ever
            future.set_exception(RuntimeError(f"the function raised {error!r}"))
        except BaseException as error:
            future.set_exception(error)


async def result_of(function: Function, task: Task) -> Result:
    try:
        output = await function(task)
    except TaskFailed as error:
        return _failure(task, str(error), isinstance(error, TransientError))
    except KeyboardInterrupt, GeneratorExit:
        raise
    except BaseException as error:  # some libraries' timeouts and cancellations are no Exception
        if isinstance(error, asyncio.CancelledError) and (current := asyncio.current_task()) and current.cancelling():
            raise
        task.log("".join(traceback.format_exception(error)), end="")
        message = f"{type(error).__name__}: {error}".removesuffix(": ")
        return _failure(task, message, isinstance(error, ConnectionError | TimeoutError))
    try:
        return Result(task.id, Raw(_json.encode_bounded(as_data(output), "it")), log=task.logged or None)
    except RecursionError:
        return _failure(task, f"the task's output cannot be kept as JSON: {_json.TooDeep()}", False)
    except Exception as error:
        return _failure(task, f"the task's output cannot be kept as JSON: {error}", False)


def _failure(task: Task, message: str, transient: bool) -> Result:
    error = _json.excerpt(encodable(message), ERROR_LENGTH)
    return Result(task.id, error=error, transient=transient, log=task.logged or None)
