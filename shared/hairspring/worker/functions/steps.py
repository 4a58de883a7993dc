"""Runs one of a function's steps, with its retries, unless its result has been recorded."""

import asyncio
import inspect
import random
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache, partial
from hashlib import blake2b
from typing import Annotated, Any, NamedTuple

import msgspec

from hairspring import _json, _limits
from hairspring._durations import format_duration, parse_duration
from hairspring._protocol import Checkpoint
from hairspring._retries import DEFAULT_DELAY, DEFAULT_MAX, retry_delay
from hairspring.worker.calling import Failure, as_output, failure_of, on_a_thread
from hairspring.worker.functions.conversion import Converter, annotations_of, converter, place_of
from hairspring.worker.functions.history import Record
from hairspring.worker.functions.replay import Replay, sandbox
from hairspring.worker.task import Log

type Duration = str | timedelta | float

_TIMEOUT = 3600.0
_MOST_RECORDED = 64 * _limits.MIB

step_log: ContextVar[Log | None] = ContextVar("step_log", default=None)


class StepFailed(Exception):
    """A step has failed for good. `step` is its id in the run."""

    def __init__(self, step: str, error: str, output: Any = None) -> None:
        super().__init__(f"step {step!r} failed: {error}")
        self.step, self.error, self.output = step, error, output


class Retry(msgspec.Struct, forbid_unknown_fields=True):
    max: Annotated[int, msgspec.Meta(ge=0, le=99)] = DEFAULT_MAX
    delay: str = DEFAULT_DELAY
    errors: list[str] | None = None

    def __post_init__(self) -> None:
        parse_duration(self.delay)


def seconds_of(duration: Duration) -> float:
    if isinstance(duration, str):
        return parse_duration(duration)
    return max(0.0, duration.total_seconds() if isinstance(duration, timedelta) else float(duration))


class _Shape(NamedTuple):
    convert: Converter
    takes_key: bool
    is_async: bool


def _shape_of(function: Any) -> _Shape:
    """Raises TypeError if its result could not be given the type that it declares."""
    while isinstance(function, partial):
        function = function.func
    plain = getattr(function, "__func__", function)
    if not inspect.isfunction(plain):
        return _Shape(
            converter(plain if isinstance(plain, type) else Any), False, inspect.iscoroutinefunction(function)
        )
    return (_read_shape if plain.__closure__ else _known_shape)(plain)


def _read_shape(function: Any) -> _Shape:
    code = inspect.unwrap(function).__code__
    try:
        convert = converter(annotations_of(function).get("return", Any))
    except TypeError as error:
        raise TypeError(f"the result of {place_of(function)} cannot be recorded: {error}") from None
    takes_key = "idempotency_key" in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return _Shape(convert, takes_key, inspect.iscoroutinefunction(function))


_known_shape = lru_cache(maxsize=4096)(_read_shape)


@dataclass(slots=True)
class StepCall:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    retry: Mapping[str, Any] | None = None
    timeout: Duration | None = None
    is_undoable: bool = False
    has_effect: bool = True


class Steps:
    def __init__(self, replay: Replay) -> None:
        self._replay, self._given = replay, replay.task.raw_input
        self._recorded = 0

    async def result_of(self, record: Record, call: StepCall) -> Any:
        """Raises StepFailed."""
        replay, shape = self._replay, _shape_of(call.function)
        while record.state is None:
            if record.retry_in:
                await replay.block(record.retry_in)
            await self._attempt(record, call, shape)
        await replay.in_turn(record)
        if record.state != "succeeded":
            raise StepFailed(record.step, record.error or "")
        try:
            return shape.convert(record.output)
        except (ValueError, TypeError) as error:
            await replay.hold(
                f"the recorded result of the step {record.step!r} is not what {place_of(call.function)} now declares: {error}"
            )

    async def _attempt(self, record: Record, call: StepCall, shape: _Shape) -> None:
        written = self._given.get("retry") if call.retry is None else call.retry
        policy = None if written is None else msgspec.convert(written, Retry)
        seconds = _TIMEOUT if call.timeout is None else seconds_of(call.timeout)
        await self._replay.begin_step(call.has_effect)
        checkpoint, log, began = None, Log(), time.monotonic()
        token = step_log.set(log)
        try:
            outcome = await self._outcome(record, call, shape, seconds, log)
            record.attempts += 1
            kind: Any = record.kind
            checkpoint = Checkpoint(
                record.step,
                record.call,
                kind,
                record.attempts,
                seconds=time.monotonic() - began,
                log=log.logged or None,
            )
            if isinstance(outcome, Failure):
                record.failures += 1
                checkpoint.error = record.error = outcome.error
                checkpoint.retry_in = record.retry_in = (
                    None if outcome.is_final else retry_delay(policy, outcome, record.failures, random.random())
                )
                record.state = "failed" if record.retry_in is None else None
            else:
                checkpoint.output, checkpoint.undoable, record.state = outcome, call.is_undoable, "succeeded"
            if record.state:
                self._replay.history.note_result(record)
        finally:
            step_log.reset(token)
            self._replay.end_step(checkpoint)

    async def _outcome(
        self, record: Record, call: StepCall, shape: _Shape, seconds: float, log: Log
    ) -> msgspec.Raw | Failure:
        kwargs = call.kwargs
        if shape.takes_key and "idempotency_key" not in kwargs:
            text = f"{self._given['run_key']} {record.key} {record.rounds}".encode()
            kwargs = kwargs | {"idempotency_key": blake2b(text, digest_size=16).hexdigest()}
        try:
            async with asyncio.timeout(seconds) as limit:
                stand_in = sandbox.get() if call.has_effect else None
                if stand_in and (replied := stand_in(self._replay.task.name, record.step, call.args, call.kwargs)):
                    value = await replied()
                elif shape.is_async:
                    value = await call.function(*call.args, **kwargs)
                else:
                    value = await on_a_thread(partial(call.function, *call.args, **kwargs), record.step)
        except BaseException as error:
            return (
                Failure(f"timeout after {format_duration(seconds)}", True)
                if limit.expired()
                else failure_of(error, log)
            )
        try:
            encoded = as_output(value)
            if (recorded := self._recorded + len(encoded)) > _MOST_RECORDED:
                raise ValueError(
                    f"the steps' results together are past the limit of {_limits.in_words(_MOST_RECORDED)}"
                )
            shape.convert(output := _json.decode(encoded))
        except (ValueError, TypeError) as error:
            return Failure(f"the result of {place_of(call.function)} cannot be recorded: {error}", is_final=True)
        record.output, self._recorded = output, recorded
        return encoded
