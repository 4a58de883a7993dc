"""Measures Hairspring beside its peers, on one private PostgreSQL with fsync on. docs/internals/performance.md explains each."""

import argparse
import asyncio
import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import uvloop

PEERS = Path(__file__).parent / "peers"
sys.path.insert(0, str(PEERS))

from hairspring_services.cli.up.postgres import Postgres  # noqa: E402
from restate_server import restate_server  # noqa: E402
from targets import TARGETS  # noqa: E402


class Bench:
    """Runs each measurement once, however many targets need it."""

    def __init__(self, dsn, with_peers):
        self.dsn, self._with_peers, self._results = dsn, with_peers, {}

    async def ours(self, workload):
        if workload not in self._results:
            self._results[workload] = await workload(self.dsn)
            print(f"  {workload.__name__}: {json.dumps(self._results[workload])}", flush=True)
        return self._results[workload]

    async def peer(self, name, workload, figure):
        if not self._with_peers:
            return float("nan")
        if (name, workload) in self._results:
            return self._results[name, workload][figure]
        script = ["uv", "run", "--quiet", "--no-project", "--python", sys.executable, PEERS / f"bench_{name}.py"]
        if name == "restate" and not restate_server():
            return float("nan")
        own = ["--server", restate_server()] if name == "restate" else ["--dsn", self.dsn]
        command = [*script, *own, "--workload", *workload.split(), "--limit", "120"]
        result = json.loads(await asyncio.to_thread(subprocess.check_output, command))
        result.pop("settings", None)
        self._results[name, workload] = result
        print(f"  {name} {workload}: {json.dumps(result)}", flush=True)
        assert not result.get("not_started"), f"{name} did not finish"
        return result[figure]


async def main(arguments):
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(Path(folder))
        postgres.prepare()
        postgres.child.start()
        try:
            await postgres.child.wait_until(postgres.is_ready)
            bench = Bench(postgres.url, not arguments.no_peers)
            lines = []
            for name in arguments.targets or TARGETS:
                print(name, flush=True)
                lines += [f"{name:4}{line}" for line in await TARGETS[name](bench)]
        finally:
            await postgres.child.stop(60)
            postgres.clean_up()
    print("", *lines, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", type=str.upper, help=f"any of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--no-peers", action="store_true", help="measure only Hairspring")
    parsed = parser.parse_args()
    if unknown := set(parsed.targets) - set(TARGETS):
        parser.error(f"there is no target {', '.join(sorted(unknown))}")
    uvloop.run(main(parsed))
