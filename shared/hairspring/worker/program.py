"""Serves a task with a program: JSON on its standard input, its standard output for the result, and its standard error for the log."""

import asyncio
import codecs
import os
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from hairspring import _json, _limits, _values
from hairspring.worker.task import Task, TaskFailed, TransientError

_CHUNK = 2**20  # all that a pipe can hold


async def run_program(command: Sequence[str], task: Task) -> Any:
    environment = {
        **os.environ,
        "HAIRSPRING_TASK": task.name,
        "HAIRSPRING_RUN_ID": task.run_id,
        "HAIRSPRING_IDEMPOTENCY_KEY": task.idempotency_key,
    }
    if task.trace:  # under OpenTelemetry's names; the worker's own state would belong to another trace
        environment.pop("TRACESTATE", None)
        environment |= {name.upper(): value for name, value in task.trace.items()}
    output, log = bytearray(), codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def keep_output(chunk: bytes) -> None:
        if len(output) <= _limits.VALUE_BYTES:
            output.extend(chunk)
        elif process:
            _signal(process, signal.SIGKILL)

    process = None
    with _pipe(keep_output) as stdout, _pipe(lambda chunk: task.log(log.decode(chunk), end="")) as stderr:
        # A session of its own, so that a kill reaches its children, and a Ctrl-C meant for the worker does not reach it.
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=stdout, stderr=stderr, env=environment, start_new_session=True
        )
        helpers = [asyncio.create_task(helper(process, task)) for helper in (_feed, _pass_on_stop)]
        try:
            status = await process.wait()
        except BaseException:
            _signal(process, signal.SIGKILL)
            raise
        finally:
            for helper in helpers:
                helper.cancel()
    if len(output) > _limits.VALUE_BYTES:
        raise TaskFailed(f"the program's output is larger than the limit of {_limits.in_words(_limits.VALUE_BYTES)}")
    if status:
        ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        last_line = task.logged.strip().rpartition("\n")[2]
        failure = TransientError if status == os.EX_TEMPFAIL else TaskFailed
        raise failure(f"the program {ending}: {last_line}".removesuffix(": "))
    try:
        return _json.parse(bytes(output)) if output.strip() else None
    except _json.TooDeep as error:
        raise TaskFailed(f"the program's output cannot be kept: {error}") from None
    except ValueError:
        text = _json.text_or_bytes(bytes(output))
        return text.removesuffix("\n") if type(text) is str else text


@contextmanager
def _pipe(take: Callable[[bytes], None]) -> Iterator[int]:
    """Gives the end to write to. Its end of file is not waited for, since a child that the program leaves may hold it."""
    loop, (reading, writing) = asyncio.get_running_loop(), os.pipe()
    os.set_blocking(reading, False)

    def read() -> None:
        with suppress(BlockingIOError):
            take(os.read(reading, _CHUNK))

    loop.add_reader(reading, read)
    try:
        yield writing
        read()
    finally:
        loop.remove_reader(reading)
        os.close(reading)
        os.close(writing)


def _signal(process: Process, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


async def _feed(process: Process, task: Task) -> None:
    assert process.stdin
    with suppress(ConnectionError, RuntimeError):  # it need not read its input; uvloop says so with the second
        process.stdin.write(_json.for_others(_values.encode(task.input)) + b"\n")
        await process.stdin.drain()
        process.stdin.close()


async def _pass_on_stop(process: Process, task: Task) -> None:
    while not task.stop_requested:
        await asyncio.sleep(0.1)
    _signal(process, signal.SIGTERM)
