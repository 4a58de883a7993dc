"""Released versions, taken from git history and each installed in an environment of its own."""

import fcntl
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from support.cases import ROOT


class Release(NamedTuple):
    commit: str
    stored: str  # the data that it wrote, in tests/integration
    pins: tuple[str, ...] = ()  # what it needs in place of its own constraints

    def show(self, path):
        shown = subprocess.run(["git", "show", f"{self.commit}:{path}"], cwd=ROOT, capture_output=True, text=True)
        if shown.returncode:
            pytest.skip(f"this checkout's history lacks the release {self.commit}")
        return shown.stdout

    def program(self, name):
        """Its `hairspring` or `python`."""
        constraints, home = self.show("constraints.txt"), ROOT / ".tools" / "releases" / self.commit
        home.parent.mkdir(parents=True, exist_ok=True)
        with open(home.with_suffix(".lock"), "w") as lock, tempfile.TemporaryDirectory() as source:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (home / "bin" / "hairspring").exists():
                archive = subprocess.check_output(["git", "archive", self.commit], cwd=ROOT)
                subprocess.run(["tar", "x"], input=archive, cwd=source, check=True)
                pinned = tuple(pin.partition("==")[0] + "==" for pin in self.pins)
                kept = [line for line in constraints.splitlines() if not line.startswith(pinned)]
                Path(source, "constraints.txt").write_text("\n".join([*kept, *self.pins]))
                for command in (
                    ["venv", "--clear", "--no-project", "--python", ROOT / ".venv", home],
                    ["pip", "install", "--compile-bytecode", "--python", home, "--constraint", "constraints.txt", "."],
                ):
                    subprocess.run(["uv", "--quiet", *command], cwd=source, check=True)
        return str(home / "bin" / name)


RELEASES = [Release("9e17243", "stored.sql", ("jsonpath-rfc9535==1.0.1",))]
