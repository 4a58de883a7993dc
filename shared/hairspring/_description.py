"""What a worker defines, with the place in its code of each entry."""

import os
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:
    from hairspring.worker import Worker


class Place(msgspec.Struct):
    path: list[str | int]
    file: str
    line: int


class Program(msgspec.Struct):
    document: dict[str, Any] = {}
    places: list[Place] = []
    by_default: list[str] = []  # the triggers of functions that name none
    files: list[str] = []  # its own modules
    error: str | None = None


def describe(worker: Worker) -> Program:
    program = Program(worker.definitions())
    for name, workflow in worker._workflows.items():
        file, line = os.path.relpath(workflow.code.co_filename), workflow.code.co_firstlineno
        paths = [("workflows", name), *(("triggers", trigger) for trigger in workflow.trigger_definitions())]
        program.places += [Place(list(path), file, line) for path in paths]
        program.by_default += [name] if workflow.triggers is None else []
        for method, called, its_file, its_line in workflow.references():
            if method == "call":
                at: list[str | int] = ["workflows", name, "steps", 0, "code", "calls", workflow.called.index(called)]
                program.places.append(Place(at, os.path.relpath(its_file), its_line))
    return program
