"""Schemathesis against our own OpenAPI file. FUZZ_EXAMPLES makes it the long form, as `./dev fuzz` does."""

import asyncio
import json
import os
import runpy
import sys
from pathlib import Path

from support.cases import ROOT
from support.cluster import CLEAN_ENVIRONMENT

EXAMPLES = os.environ.get("FUZZ_EXAMPLES")
SEED = os.environ.get("FUZZ_SEED", "1")
DEFINITIONS = {
    "webhooks": {"known": {"verify": "token", "secret": "NEXT"}},
    "queues": {"known": {}},
    "calendars": {"known": {"weekends": True}},
    "workflows": {"known": {"steps": [{"id": "keep", "set": 1}]}},
    "triggers": {
        "known": {"workflow": "known", "schedule": {"every": "1d"}},
        "listening": {"workflow": "known", "event": {"topic": "heard"}},
    },
}


def with_real_names(document, run_id):
    """Names that are only invented would seldom get past a 404. Nothing deletes the real ones, or waits for work."""
    real = {"name": ["known", "listening"], "id": [run_id], "topic": ["heard"], "trigger": ["known"]}
    for operations in document["paths"].values():
        for method, operation in operations.items():
            for parameter in operation["parameters"]:
                if method != "delete" and (names := real.get(parameter["name"])):
                    parameter["schema"] = {"anyOf": [{"enum": names}, parameter["schema"]]}
    for name, schema in document["components"]["schemas"].items():
        if name.endswith("Claim"):
            schema["properties"]["wait"] = {"const": 0}
    return document


async def test_no_request_is_answered_with_a_server_error_or_outside_its_schema(launch, tmp_path, monkeypatch):
    # These three are all that call out, so no definition that is invented here can reach anywhere.
    user = await launch(without=["workflow-runner", "constraint-listener", "alert"])
    await user.apply(DEFINITIONS, owner="fixture")
    monkeypatch.syspath_prepend(ROOT / "proto")
    document = runpy.run_path(str(ROOT / "proto/generate.py"))["openapi"]()
    (tmp_path / "openapi.json").write_text(json.dumps(with_real_names(document, await user.fire("known"))))
    options = {
        "--url": user.cluster.url,
        "--header": f"Authorization: Bearer {user.cluster.token}",
        "--checks": "not_a_server_error,response_schema_conformance",
        "--phases": "coverage,fuzzing" if EXAMPLES else "fuzzing",
        "--max-examples": EXAMPLES or "3",
        "--seed": SEED,
        "--max-redirects": "0",
        "--request-timeout": "60",
        "--suppress-health-check": "all",
        "--generation-database": "none",
        "--warnings": "off",
    }
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", "openapi.json", "--no-shrink", "--no-color"),
        *(f"{name}={value}" for name, value in options.items()),
        *os.environ.get("FUZZ_OPTIONS", "").split(),
        stdout=asyncio.subprocess.PIPE,
        cwd=tmp_path,
        env={name: value for name, value in CLEAN_ENVIRONMENT.items() if not name.lower().endswith("_proxy")},
    )
    print((await process.communicate())[0].decode())
    assert process.returncode == 0
