"""Serves a task with a program: JSON on its standard input and output, and its standard error for the log."""

import asyncio
import codecs
import os
import signal
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hairspring import _json, _limits
from hairspring.worker.task import Task, TaskFailed, TransientError

_CHUNK = 65_536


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
    # A session of its own, so that a kill reaches its children, and a Ctrl-C meant for the worker does not reach it.
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment, start_new_session=True
    )
    helpers = [asyncio.create_task(helper(process, task)) for helper in (_keep_log, _feed, _pass_on_stop)]
    try:
        output = await _read_output(process)
        await helpers[0]
        status = await process.wait()
    except BaseException:
        _signal(process, signal.SIGKILL)
        raise
    finally:
        for helper in helpers:
            helper.cancel()
    if status:
        ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        last_line = task.logged.strip().rpartition("\n")[2]
        failure = TransientError if status == os.EX_TEMPFAIL else TaskFailed
        raise failure(f"the program {ending}: {last_line}".removesuffix(": "))
    try:
        return _json.parse(output) if output.strip() else None
    except ValueError as error:
        start = _json.excerpt(output.decode(errors="replace"))
        raise TaskFailed(f"the program's output is not JSON ({error}): {start!r}") from None


def _signal(process: Process, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


async def _read_output(process: Process) -> bytes:
    assert process.stdout
    output = bytearray()
    while chunk := await process.stdout.read(_CHUNK):
        output += chunk
        if len(output) > _limits.VALUE_BYTES:
            raise TaskFailed(
                f"the program's output is larger than the limit of {_limits.in_words(_limits.VALUE_BYTES)}"
            )
    return bytes(output)


async def _feed(process: Process, task: Task) -> None:
    assert process.stdin
    with suppress(ConnectionError, RuntimeError):  # it need not read its input; uvloop says so with the second
        process.stdin.write(_json.encode(task.input) + b"\n")
        await process.stdin.drain()
        process.stdin.close()


async def _keep_log(process: Process, task: Task) -> None:
    assert process.stderr
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
    while chunk := await process.stderr.read(_CHUNK):
        task.log(decoder.decode(chunk), end="")


async def _pass_on_stop(process: Process, task: Task) -> None:
    while not task.stop_requested:
        await asyncio.sleep(0.1)
    _signal(process, signal.SIGTERM)
