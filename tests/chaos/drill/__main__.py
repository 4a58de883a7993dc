"""Strikes a private installation with faults under load, and checks every guarantee. See docs/operations/guarantees.md."""

import argparse
import asyncio
import json
import shutil
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path

from chaos.drill import checker, report
from chaos.drill.faults import APART, FAULTS
from chaos.drill.sabotage import SABOTAGE
from chaos.drill.stage import drill
from hairspring_services.cli.up.processes import Child
from support.cluster import Cluster
from support.servers import prepared, running, small_disk

_SHOWN = 5


def parse():
    parser = argparse.ArgumentParser("./dev chaos", description=__doc__)
    add = parser.add_argument
    add("--faults", nargs="+", choices=FAULTS, default=list(FAULTS), metavar="FAULT", help=f"of {', '.join(FAULTS)}")
    add("--seed", type=int, default=1, help="chooses the traffic, the victims and the pauses (default 1)")
    add("--brief", action="store_true", help="strike once with each fault, and not for long")
    add("--cluster", action="store_true", help="use three NATS nodes for every fault, and not only for node-loss")
    add(
        "--break",
        dest="broken",
        nargs="+",
        choices=SABOTAGE,
        default=[],
        help="break these in the database; the run must then fail",
    )
    add("--resume-within", type=float, default=checker.RESUME_SECONDS, metavar="SECONDS", help="for a busy machine")
    # A struck service's port is free until it is back, so these lie apart from those that the tests take.
    add("--first-port", type=int, default=9500, metavar="PORT", help="of about thirty on loopback (default 9500)")
    return parser.parse_args()


async def act(options, home, faults):
    async with AsyncExitStack() as stack:
        postgres, filler = prepared(home), None
        if "full-disk" in faults and not (filler := stack.enter_context(small_disk(postgres))):
            print("full-disk is left out, since this user may not mount a small disk.")
            return None
        await stack.enter_async_context(running(postgres))
        seen = await drill(
            postgres,
            home,
            faults,
            options.seed,
            trio=options.cluster or "node-loss" in faults,
            first_port=options.first_port,
            is_brief=options.brief,
            sabotage=[SABOTAGE[name] for name in options.broken],
            say=partial(print, flush=True),
            filler=filler,
        )
    (home / "evidence.json").write_text(json.dumps(asdict(seen)))
    return seen


async def run(options, folder):
    acts = checker.grouped(dict.fromkeys(options.faults), lambda name: name if name in APART else "together")
    return [seen for name, faults in acts.items() if (seen := await act(options, folder / name, faults))]


def main():
    options, began = parse(), time.monotonic()
    Cluster.child_type = Child  # so that the time to resume includes a whole start-up
    folder = Path(tempfile.mkdtemp(prefix="hairspring-chaos-"))
    print(f"Seed {options.seed}. Logs and data are in {folder}, which is kept if the run fails.", flush=True)
    drills = asyncio.run(run(options, folder))
    print(f"\n{report.table(drills)}\n")
    total = 0
    for seen in drills:
        for check, sentences in checker.violations(seen, options.resume_within).items():
            total += len(sentences)
            print(f"VIOLATED: {check.replace('_', ' ')} ({len(sentences):,})", *sentences[:_SHOWN], sep="\n  ")
    print(f"{total:,} violations, in {time.monotonic() - began:.0f} s.")
    if not total:
        shutil.rmtree(folder)
    return int(total > 0)


if __name__ == "__main__":
    sys.exit(main())
