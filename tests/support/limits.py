"""Inputs of exact sizes, and a cluster under a memory cap."""

import asyncio
import json
import sys

import psutil

from support.cluster import Cluster

MIB = 2**20
QUIET = [{"id": "one", "set": 1}]


def capped_cluster(postgres, tmp_path_factory, cap):
    cluster = Cluster(postgres, tmp_path_factory.mktemp("cluster"))
    try:
        asyncio.run(cluster.start())
        children = [child for replicas in cluster.replicas.values() for child in replicas]
        for child in children if sys.platform == "linux" else ():
            psutil.Process(child.process.pid).rlimit(psutil.RLIMIT_DATA, (cap, cap))
        yield cluster
        assert all(child.is_running for child in children) and "MemoryError" not in cluster.logs()
    finally:
        cluster.close()


def text(size):
    """Takes `size` bytes as JSON."""
    return "x" * (size - 2)


def triggers(count):
    entries = {f"t{n}": {"workflow": "w", "event": {"topic": f"t.{n}"}} for n in range(count)}
    return {"workflows": {"w": {"steps": QUIET}}, "triggers": entries}


def described(size):
    """A document of `size` bytes as JSON."""
    document = triggers(64)
    for entry in document["triggers"].values():
        entry["description"] = "x" * (MIB - 1000)
    entry["description"] += "x" * (size - len(json.dumps(document, separators=(",", ":"))))
    return document


def aliased(copies):
    """A MiB of YAML, which expands to that many."""
    lines = [f"  t{n}: {{workflow: w, manual: {{}}, description: *big}}" for n in range(copies - 1)]
    return "\n".join([f"workflows: {{w: {{steps: [{{id: a, set: &big {'x' * MIB}}}]}}}}", "triggers:", *lines])
