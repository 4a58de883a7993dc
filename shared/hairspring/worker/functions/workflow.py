"""A function as a workflow: its definitions, and the task by which a worker serves it."""

import inspect
import os
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from hashlib import blake2b
from types import NoneType
from typing import Any, get_args

from hairspring import _json
from hairspring._names import DEFAULT_POOL, check_name
from hairspring._values import as_data
from hairspring.worker.calling import as_output, failure_of
from hairspring.worker.functions.context import WORKFLOW_NAME, Context
from hairspring.worker.functions.conversion import Converter, annotations_of, converter, input_type, place_of
from hairspring.worker.functions.history import History
from hairspring.worker.functions.references import Reference, references_of, source_of
from hairspring.worker.functions.replay import Outcome, Replay, Send
from hairspring.worker.functions.steps import StepCall, StepFailed, Steps
from hairspring.worker.task import Task

_SOURCES = {"manual", "event", "schedule", "poll", "queue", "activity"}
_WITH_THE_RESULT = 64 * 1024


class Workflow:
    """Raises TypeError for a function whose signature cannot be turned into inputs."""

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        triggers: Mapping[str, Mapping[str, Any]] | None,
        waits: Mapping[str, Mapping[str, Any]],
        calls: Sequence[str],
    ) -> None:
        check_name(name)
        self.function, self.name, self.triggers, self._waits, self._calls = function, name, triggers, waits, calls
        self._inputs: dict[str, dict[str, Any]] = {}
        self._converters: dict[str, Converter] = {}
        if not inspect.iscoroutinefunction(function):
            raise TypeError(f"{place_of(function)} must be an async function, to be a workflow")
        self.code = inspect.unwrap(function).__code__
        self._version = blake2b(source_of(function)[0].encode() or self.code.co_code, digest_size=4).hexdigest()
        parameters, hints = (
            list(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters.values()),
            annotations_of(function),
        )
        if not parameters or hints.get(parameters[0].name, Context) is not Context:
            raise TypeError(f"{place_of(function)} must take a Context first, and then its inputs")
        for parameter in parameters[1:]:
            try:
                self._add_input(parameter, hints.get(parameter.name, Any))
            except (TypeError, ValueError) as error:
                raise TypeError(
                    f"the parameter {parameter.name!r} of {place_of(function)} cannot be an input: {error}"
                ) from None
        setattr(function, WORKFLOW_NAME, name)

    def _add_input(self, parameter: inspect.Parameter, hint: Any) -> None:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError("inputs are given by name, so each needs a parameter that has one")
        self._converters[parameter.name] = converter(hint)
        if parameter.default is None and len(choices := get_args(hint)) == 2 and NoneType in choices:
            [hint] = set(choices) - {NoneType}
        self._inputs[parameter.name] = {"type": input_type(hint)}
        if parameter.default is not parameter.empty:
            self._inputs[parameter.name]["default"] = _json.decode(as_output(parameter.default))

    def references(self) -> list[Reference]:
        """Raises LookupError for a wait that is used and not declared."""
        found = list(references_of(self.function))
        for method, name, file, line in found:
            if method == "wait_for" and name not in self._waits:
                place = f"{self.function.__name__} ({os.path.basename(file)}:{line})"
                raise LookupError(
                    f"{place} waits for {name!r}, which it does not declare; add that to `waits` in @worker.workflow"
                )
        return found

    @property
    def called(self) -> list[str]:
        return list(dict.fromkeys([*self._calls, *(each.name for each in self.references() if each.method == "call")]))

    def definition(self, pool: str) -> dict[str, Any]:
        code = {
            "pool": None if pool == DEFAULT_POOL else pool,
            "wait_for": as_data(dict(self._waits)),
            "calls": self.called,
        }
        return {
            "description": (inspect.getdoc(self.function) or "").partition("\n")[0],
            "inputs": self._inputs,
            "steps": [{"id": self.name, "code": {name: value for name, value in code.items() if value}}],
        }

    def trigger_definitions(self) -> dict[str, dict[str, Any]]:
        """A trigger that names no source is fired by hand."""
        return {
            name: {
                "workflow": self.name,
                **({} if _SOURCES & trigger.keys() else {"manual": {}}),
                **as_data(dict(trigger)),
            }
            for name, trigger in ({self.name: {}} if self.triggers is None else self.triggers).items()
        }

    async def serve(self, send: Send, task: Task) -> Outcome:
        given, undos = task.raw_input, dict[str, StepCall]()
        begin = partial(History, given.get("steps", []), self.name, self._version)
        replay = Replay(task, begin(), self.code, send, only_replays="undo" in given)
        outcome = await replay.run(self._run(Context(replay, self.code, self._waits, undos), task))
        if "undo" in given:
            replay = Replay(task, begin(), self.code, send)
            outcome = await replay.run(_undo(replay, given["undo"], undos))
        if (
            len(replay.unsent) > 100
            or sum(len(each.output) + len(each.log or "") for each in replay.unsent) > _WITH_THE_RESULT
        ):
            await [send(task, checkpoint) for checkpoint in replay.unsent][-1]
        else:
            task.checkpoints = replay.unsent
        return (
            {"raised": "its steps could not be recorded, since the run is past its limit"}
            if task.is_refused
            else outcome
        )

    async def _run(self, context: Context, task: Task) -> Outcome:
        given, inputs = task.raw_input["inputs"], {}
        for name, convert in self._converters.items():
            if name not in given and "default" not in self._inputs[name]:
                return {
                    "held": f"{place_of(self.function)} now needs the input {name!r}, which the run lacks; give it a default"
                }
            try:
                if name in given:
                    inputs[name] = (
                        None
                        if given[name] is None and self._inputs[name].get("default", 0) is None
                        else convert(given[name])
                    )
            except (ValueError, TypeError) as error:
                outcome = "held" if task.raw_input.get("steps") else "raised"
                return {outcome: f"the input {name!r} is not what {place_of(self.function)} declares: {error}"}
        try:
            output = await self.function(context, **inputs)
        except BaseException as error:
            failed = _step_behind(error)
            message = failure_of(error, task).error
            return {
                "raised": str(failed)
                if failed is error or (isinstance(error, BaseExceptionGroup) and failed)
                else message,
                "step": failed and failed.step,
            }
        try:
            return {"returned": as_output(output)}
        except (ValueError, TypeError) as error:
            return {"raised": f"the result of {place_of(self.function)} cannot be recorded: {error}"}


def _step_behind(error: BaseException | None) -> StepFailed | None:
    """The step that a retry of the run does again."""
    if error is None or isinstance(error, StepFailed):
        return error
    causes = error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    return next(filter(None, map(_step_behind, causes)), None)


async def _undo(replay: Replay, steps: list[str], undos: Mapping[str, StepCall]) -> Outcome:
    """One that fails does not keep the others from being undone."""
    runner, faults = Steps(replay), []
    for step in steps:
        if step not in undos:
            faults.append(f"the function no longer comes to the step {step!r}, or gives it no undo")
            continue
        try:
            await runner.result_of(await replay.record_of("undo", f"undo {step}", None), undos[step])
        except (StepFailed, TypeError) as failure:
            faults.append(str(failure))
    return {"raised": "; ".join(faults)} if faults else {"returned": None}
