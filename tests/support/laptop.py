"""`hairspring up` and the command line beside it, in a folder of their own."""

import asyncio
import json
import os
import subprocess
import sys

import psutil

from support.cluster import CLEAN_ENVIRONMENT, PROGRAM, free_port
from support.user import run_program


class Laptop:
    def __init__(self, folder):
        self.folder, self.port, self.nats_port = folder, free_port(), free_port()
        self.environment = CLEAN_ENVIRONMENT | {"XDG_STATE_HOME": str(folder / "state")}
        self.options = [
            "--data",
            str(folder / "my data é"),
            "--port",
            str(self.port),
            "--nats-port",
            str(self.nats_port),
        ]
        self.program, self.process = PROGRAM, None

    def install(self, project, name):
        """Builds an sdist and from it a wheel, and installs that in a new environment, with the latest libraries."""
        unconstrained = {key: value for key, value in os.environ.items() if key not in ("UV_CONSTRAINT", "UV_OVERRIDE")}

        def uv(*arguments):
            subprocess.run(["uv", *arguments, "--quiet"], cwd=self.folder, env=unconstrained, check=True)

        uv("build", "--out-dir", f"{name}-dist", project)
        uv("venv", name, "--python", sys.executable)
        uv("pip", "install", "--compile-bytecode", "--python", name, *self.folder.glob(f"{name}-dist/*.whl"))
        return self.folder / name / "bin"

    async def up(self, path):
        self.process = await asyncio.create_subprocess_exec(
            self.program, "up", path, *self.options, env=self.environment, cwd=self.folder, stdout=subprocess.PIPE
        )
        return (await asyncio.wait_for(self.process.stdout.readuntil(b"Ctrl-C"), 120)).decode()

    async def run(self, *arguments, status=0, **options):
        options = {"program": self.program, **options}
        got, out, error = await run_program(*arguments, environment=self.environment, cwd=self.folder, **options)
        assert got == status, error
        return out + error

    async def json(self, *arguments, **options):
        return json.loads(await self.run(*arguments, "--json", **options))

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)
