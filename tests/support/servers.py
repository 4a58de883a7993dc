"""PostgreSQL servers of a test's own: a standby, one with a small disk, and one whose clock is wrong."""

import asyncio
import os
import shutil
import subprocess
from contextlib import asynccontextmanager, contextmanager
from glob import glob

import asyncpg

from hairspring_services.cli.up.postgres import Postgres
from support.cluster import kill


def skewed_by(seconds):
    """The environment of a program whose time of day is to be wrong."""
    [library, *_] = glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    return {"LD_PRELOAD": library, "FAKETIME": f"{seconds:+}", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}


def prepared(folder, standby_of=None):
    folder.mkdir(exist_ok=True)
    server = Postgres(folder)
    if standby_of:
        command = [server._binaries / "pg_basebackup", "-R", "-N", "-c", "fast", "-d", standby_of.url]
        subprocess.run([*command, "-D", server._seen_as / "data"], check=True, **server._options)
    server.prepare()
    return server


@asynccontextmanager
async def running(server):
    server.child.start()
    try:
        await server.child.wait_until(server.is_ready)
        yield server
    finally:
        kill(server.child, server.child.stop_signal)
        server.clean_up()


@asynccontextmanager
async def standby_of(primary, folder):
    async with running(await asyncio.to_thread(prepared, folder, primary)) as standby:
        yield standby


async def command(server, *statements):
    connection = await asyncpg.connect(server.url)
    try:
        for statement in statements:
            result = await connection.fetchval(statement)
        return result
    finally:
        await connection.close()


@contextmanager
def small_disk(server):
    """Gives a file beside its tables, by which to fill their disk; or None where this user may not mount one."""
    tables, owner = server._home / "data/base", (server._home / "data").stat()
    saved = shutil.copytree(tables, server._home / "saved")
    mounting = ["mount", "-t", "tmpfs", "-o", f"size=256m,mode=700,uid={owner.st_uid}", "none", tables]
    if subprocess.run(mounting, capture_output=True).returncode:
        yield None
        return
    try:
        shutil.copytree(saved, tables, dirs_exist_ok=True)
        for path in tables.rglob("*"):
            os.chown(path, owner.st_uid, owner.st_gid)
        yield tables / "filler"
    finally:
        subprocess.run(["umount", "--lazy", tables], check=True)


def fill(filler):
    with open(filler, "wb") as file:
        free = os.fstatvfs(file.fileno())
        os.posix_fallocate(file.fileno(), 0, free.f_bavail * free.f_frsize - 2**20)
        try:
            while os.write(file.fileno(), bytes(4096)):
                pass
        except OSError:
            return
