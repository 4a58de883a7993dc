"""What a workflow's function is given."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, cast, overload
from uuid import UUID, uuid4

from hairspring._names import check_name
from hairspring._protocol import Checkpoint
from hairspring._values import with_bytes
from hairspring.worker.calling import as_output
from hairspring.worker.functions.conversion import annotations_of, converter
from hairspring.worker.functions.identity import call_of
from hairspring.worker.functions.replay import Replay
from hairspring.worker.functions.steps import Duration, StepCall, StepFailed, Steps, seconds_of, step_log

if TYPE_CHECKING:
    from types import CodeType

WORKFLOW_NAME = "__hairspring_workflow__"


class Context:
    """The function is run again from its start whenever its run wakes, so it must await nothing else, and leave
    whatever differs from one time to the next, or has an effect, to its steps."""

    def __init__(self, replay: Replay, code: CodeType, waits: Mapping[str, Any], undos: dict[str, StepCall]) -> None:
        self._replay, self._steps, self._code, self._waits, self._undos = replay, Steps(replay), code, waits, undos
        self._given = replay.task.raw_input
        self.run_id: str = replay.task.run_id
        self.key: str | None = self._given["key"]

    @property
    def event(self) -> dict[str, Any]:
        """The run's event: `id`, `topic`, `time`, `headers` and `data`."""
        return cast(dict[str, Any], with_bytes(self._given["event"]))

    @property
    def events(self) -> list[dict[str, Any]]:
        """All the events of the firing, oldest first."""
        return cast(list[dict[str, Any]], with_bytes(self._given["events"] or [self._given["event"]]))

    def log(self, *values: object) -> None:
        """Adds to the log of the step in hand, or else of the run. A replay adds nothing again."""
        if log := step_log.get() or (None if self._replay.is_replaying else self._replay.task):
            log.log(*values)

    @overload
    async def step[T](
        self,
        name: str,
        function: Callable[..., Awaitable[T]],
        /,
        *args: Any,
        retry: Mapping[str, Any] | None = None,
        timeout: Duration | None = None,
        undo: Callable[[T], Any] | None = None,
        **kwargs: Any,
    ) -> T: ...

    @overload
    async def step[T](
        self,
        name: str,
        function: Callable[..., T],
        /,
        *args: Any,
        retry: Mapping[str, Any] | None = None,
        timeout: Duration | None = None,
        undo: Callable[[T], Any] | None = None,
        **kwargs: Any,
    ) -> T: ...

    async def step(
        self,
        name: str,
        function: Callable[..., Any],
        /,
        *args: Any,
        retry: Mapping[str, Any] | None = None,
        timeout: Duration | None = None,
        undo: Callable[[Any], Any] | None = None,
        **kwargs: Any,
    ) -> Any:
        """Calls the function, and records its result, after which it is never called again. Raises StepFailed.

        If the run fails or is stopped, `undo` is called with the result. A parameter `idempotency_key` is filled in.
        """
        _check(name)
        if not callable(function):
            raise TypeError(
                f"the step {name!r} takes a function, and not the result of calling one: ctx.step(name, f, *args)"
            )
        record = await self._replay.record_of("step", name, call_of(function, args, kwargs, self._code))
        call = StepCall(function, args, kwargs, retry, timeout, undo is not None)
        result = await self._steps.result_of(record, call)
        if undo:
            self._undos[record.step] = StepCall(undo, (result,), {}, retry, timeout)
        return result

    async def _noted[T](self, name: str, make: Callable[[], T]) -> T:
        _check(name)
        record = await self._replay.record_of("step", name, None)
        return cast(T, await self._steps.result_of(record, StepCall(make, (), {}, has_effect=False)))

    async def now(self) -> datetime:
        """The present, in UTC, as it was the first time."""

        async def read() -> datetime:
            return datetime.fromtimestamp(time.monotonic() + self._replay.task.clock_offset, UTC)

        return cast(datetime, await self._noted("now", read))

    async def uuid(self) -> UUID:
        """A random one, the same on every replay."""
        return cast(UUID, await self._noted("uuid", _random_id))

    async def _command(
        self,
        kind: Literal["wait", "wait_for", "call", "approval", "publish"],
        name: str,
        arguments: dict[str, Any],
        timeout: Duration | None = None,
    ) -> Any:
        _check(name[:200].strip())
        replay, encoded, seconds = (
            self._replay,
            as_output(arguments),
            0 if timeout is None else max(seconds_of(timeout), 0.001),
        )
        record = await replay.record_of(kind, name, arguments)
        if record.state in (None, "stopped"):
            await replay.ask(
                Checkpoint(record.step, record.call, kind, output=encoded, seconds=seconds) if record.is_new else None
            )
        await replay.in_turn(record)
        if record.state == "failed":
            raise StepFailed(record.step, record.error or "", with_bytes(record.output))
        return record.output

    async def sleep(self, duration: Duration) -> None:
        """Takes `3d`, a timedelta or seconds. Meanwhile the run holds no worker."""
        await self._command("wait", "sleep", {"for": f"{seconds_of(duration):.3f}s"})

    async def sleep_until(self, instant: datetime | str) -> None:
        await self._command("wait", "sleep", {"until": instant})

    async def wait_for(
        self, name: str, *, timeout: Duration | None = None, key: str | int | None = None
    ) -> dict[str, Any] | None:
        """The next event of a wait that the workflow declares, or None after the timeout. `key` replaces the run's."""
        if name not in self._waits:
            raise LookupError(f"the wait {name!r} is not declared; add it to `waits` in @worker.workflow")
        output = await self._command("wait_for", name, {"name": name, "key": key}, timeout)
        return None if output["timed_out"] else with_bytes(output["event"] or {"count": output["count"]})

    @overload
    async def call[T](
        self,
        workflow: Callable[..., Awaitable[T]],
        inputs: Mapping[str, Any] | None = None,
        *,
        key: str | int | None = None,
        timeout: Duration | None = None,
    ) -> T: ...

    @overload
    async def call(
        self,
        workflow: str,
        inputs: Mapping[str, Any] | None = None,
        *,
        key: str | int | None = None,
        timeout: Duration | None = None,
    ) -> Any: ...

    async def call(
        self,
        workflow: Any,
        inputs: Mapping[str, Any] | None = None,
        *,
        key: str | int | None = None,
        timeout: Duration | None = None,
    ) -> Any:
        """Runs another workflow, given by its name or its function, and returns its output. Raises StepFailed."""
        name = workflow if isinstance(workflow, str) else getattr(workflow, WORKFLOW_NAME)
        output = await self._command(
            "call", name, {"workflow": name, "inputs": dict(inputs or {}), "key": key}, timeout
        )
        return converter(Any if isinstance(workflow, str) else annotations_of(workflow).get("return", Any))(output)

    async def approval(
        self,
        message: str,
        *,
        to: str | Sequence[str] | None = None,
        fields: Mapping[str, Mapping[str, Any]] | None = None,
        timeout: Duration | None = None,
        name: str = "approval",
    ) -> dict[str, Any]:
        """Gives `by`, `at`, `comment` and `fields`. A rejection, or the timeout, raises StepFailed."""
        arguments = {
            "message": message,
            "to": to if isinstance(to, str) else list(to or ()) or None,
            "fields": dict(fields or {}),
        }
        return cast(dict[str, Any], await self._command("approval", name, arguments, timeout))

    async def publish(self, topic: str, data: Any = None) -> str:
        """Emits an event, once, and returns its id."""
        output = await self._command(
            "publish", f"publish {topic}", {"topic": topic, "data": {} if data is None else data}
        )
        return str(output["id"])


def _check(name: str) -> None:
    if step_log.get() is not None:
        raise RuntimeError("a step cannot use its workflow's context, other than to log; do this in the workflow")
    if not isinstance(name, str):
        raise TypeError('give the step a name first: ctx.step("charge", charge, …)')
    check_name(name)


async def _random_id() -> UUID:
    return uuid4()
