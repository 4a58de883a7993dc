"""The public package stands alone, and its types help a user's type checker."""

import ast
import subprocess
import sys
import tomllib

from packaging.requirements import Requirement

from support.cases import ROOT

PROGRAM = """\
from hairspring import Client
from hairspring.types import RunView


async def show(client: Client) -> RunView:
    run = await client.run("1")
    print(run["steps"])
    print(run["stepz"])
    return run
"""


def dependencies(file):
    return set(tomllib.loads((ROOT / file).read_text())["project"]["dependencies"])


def test_the_sdk_requires_just_what_the_package_imports():
    imported = set()
    for file in (ROOT / "shared/hairspring").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    libraries = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {"hairspring"}
    required = dependencies("sdk/pyproject.toml")
    assert libraries == {Requirement(line).name for line in required} == {"aiohttp", "msgspec", "yarl"}
    assert required <= dependencies("pyproject.toml")  # so that the bounds are the tested ones


def test_mypy_catches_a_misspelt_key(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", ROOT / ".mypy_cache/user", "program.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    [error] = [line for line in report.splitlines() if ": error:" in line]
    assert error.startswith("program.py:8:") and '"RunView" has no key "stepz"' in error
