"""Python programs, named as MODULE:NAME. One is read in a process of its own, so that it can be read again once edited."""

import importlib
import os
import re
import subprocess
import sys
import sysconfig
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import hairspring
import hairspring_core
import hairspring_services
from hairspring._description import Program, describe
from hairspring_core.values import data
from hairspring_core.values.errors import UserError

if TYPE_CHECKING:
    from hairspring import Worker

# A .pyc goes by whole seconds, so it could hide an edit.
ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "1"}


_INSTALLED = (
    *(os.path.join(sysconfig.get_path(name), "") for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    *(os.path.join(package.__path__[0], "") for package in (hairspring, hairspring_core, hairspring_services)),
)


def is_program(path: Path) -> bool:
    return bool(re.fullmatch(r".+:[^\W\d]\w*", str(path))) and not path.exists()


def _is_own(file: str) -> bool:
    return os.path.isabs(file) and not file.startswith(_INSTALLED)


def _explained(error: Exception, name: str) -> str:
    frames = [
        (frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__) if _is_own(frame.filename)
    ]
    if isinstance(error, SyntaxError) and error.filename:
        return f"{os.path.relpath(error.filename)}:{error.lineno}: {error.msg}"
    place = f"{os.path.relpath(frames[-1][0])}:{frames[-1][1]}" if frames else f"Cannot load {name}"
    return f"{place}: {type(error).__name__}: {error}"


def load_worker(name: str) -> Worker:
    """MODULE may also be the path of a .py file."""
    from hairspring import Worker

    module, _, attribute = name.rpartition(":")
    folder, module = os.path.split(module.removesuffix(".py"))
    sys.path.insert(0, os.path.abspath(folder))
    try:
        if not isinstance(worker := getattr(importlib.import_module(module), attribute), Worker):
            raise TypeError(f"{attribute} is a {type(worker).__name__}, and not a hairspring.Worker")
        worker.definitions()
    except Exception as error:
        raise UserError(_explained(error, name)) from None
    return worker


def read_program(name: str) -> Program:
    done = subprocess.run(
        [sys.executable, "-P", "-m", __name__, name], stdout=subprocess.PIPE, env=os.environ | ENVIRONMENT
    )
    if done.returncode or not done.stdout:
        return Program(error=f"Cannot load {name}: it exited while it was being imported.")
    return data.decode_as(done.stdout.rpartition(b"\n")[2], Program)


def _main(name: str) -> None:
    try:
        with redirect_stdout(sys.stderr):
            program = describe(load_worker(name))
    except UserError as error:
        program = Program(error=str(error))
    files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    program.files = [file for file in files if file and _is_own(file)]
    sys.stdout.buffer.write(b"\n" + data.encode(program))


if __name__ == "__main__":
    _main(sys.argv[1])
