"""`hairspring up`, and the command line beside it, with nothing configured."""

import json
import re
import shlex
import signal
import socket

import aiohttp
import psutil
import pytest

from hairspring_core.config import ConfigError
from hairspring_services.cli.up import nats, postgres
from support.cases import ROOT
from support.cluster import is_ready
from support.laptop import Laptop
from support.waiting import until


@pytest.fixture
async def laptop(tmp_path):
    laptop = Laptop(tmp_path)
    yield laptop
    if laptop.process and laptop.process.returncode is None:
        laptop.process.terminate()
        await laptop.process.wait()


def alive(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


async def follow_the_readme(laptop):
    commands = re.findall(r"^\./dev hairspring (.*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert commands
    for command in commands:
        await laptop.run(*shlex.split(command, comments=True))

    async def shipped():
        return (await laptop.json("runs", "list", "--trigger", "big-orders", "--state", "succeeded"))["items"]

    await until(shipped)


async def test_the_readme_gets_a_newcomer_to_a_finished_run(laptop):
    greeting = await laptop.up(ROOT / "examples/quickstart")
    assert "Hello, world!" in await laptop.run(*shlex.split(re.search(r"terminal: .*?hairspring (.*)", greeting)[1]))
    url, code = re.search(r"Console: (.*)/console/#signin=(.*)", greeting).groups()
    async with aiohttp.request("POST", f"{url}/v1/session", json={"code": code}) as response:
        assert (await response.json())["role"] == "admin"
    await follow_the_readme(laptop)
    children = laptop.children()
    laptop.process.send_signal(signal.SIGINT)
    assert await laptop.process.wait() == 0
    assert alive(children) == []


async def test_the_commands(laptop):
    await laptop.run("init")
    assert "File exists" in await laptop.run("init", status=1)
    await laptop.up("definitions")
    lines = b'\xef\xbb\xbf{"id": "a", "status": "paid", "total": 6000}\r\n\r\n{"id": "\\u001b[2Jb", "status": "paid", "total": 7000}\r\n'
    assert await laptop.json("emit", "orders.created", "-", "--id", "x", stdin=lines) == {"ids": ["x-1", "x-3"]}
    assert "Line 2 is not JSON" in await laptop.run("emit", "other", "-", stdin=b"1\n{oops\n", status=1)
    assert "single quotes" in await laptop.run("emit", "other", "{id:1}", status=1)

    async def both():
        return (await laptop.json("triggers", "show", "big-orders"))["runs"]["succeeded"] == 2

    await until(both)
    newest = (await laptop.json("runs", "list"))["items"][0]
    shown = await laptop.run("runs", "show", newest["id"])
    assert "announce" in shown and "\x1b" not in shown

    await laptop.run("triggers", "pause", "hello", "big-orders")
    assert [item["name"] for item in (await laptop.json("triggers", "list", "--state", "paused"))["items"]] == [
        "big-orders",
        "hello",
    ]
    assert "no trigger 'absent'" in await laptop.run("triggers", "resume", "absent", status=1)
    await laptop.run("triggers", "frobnicate", status=2)

    odd = {
        "workflows": {"odd": {"steps": [{"id": "a", "set": ["\u0085", "a\u2028b\r\n", "18:00", "no", "1_000", "é"]}]}}
    }
    (laptop.folder / "odd.json").write_text(json.dumps(odd))
    await laptop.run("apply", "odd.json")
    (laptop.folder / "exported.yaml").write_text(await laptop.run("export"))
    assert (await laptop.json("apply", "exported.yaml", "--prune"))["changes"] == []
    (laptop.folder / "more.yaml").write_text("triggers:\n  extra:\n    manual: {}\n    workflow: gret\n")
    refusal = await laptop.run("apply", "more.yaml", status=1)
    assert refusal == "more.yaml:4: triggers.extra.workflow: there is no workflow 'gret'; did you mean 'greet'?\n"


async def test_up_restarts_what_dies_and_recovers_from_its_own_kill(laptop):
    await laptop.up(ROOT / "examples/quickstart")
    first = await laptop.json("triggers", "fire", "hello", "--wait")
    assert "Another `hairspring up`" in await laptop.run("up", *laptop.options, status=1)
    for child in psutil.Process(laptop.process.pid).children():
        if child.cmdline()[-1] in ("gateway", "workflow-runner") or child.name() == "nats-server":
            child.kill()
    await until(lambda: is_ready(f"http://127.0.0.1:{laptop.port}"))
    await laptop.run("triggers", "fire", "hello", "--wait")
    children = laptop.children()
    laptop.process.kill()
    await laptop.process.wait()
    await laptop.up(ROOT / "examples/quickstart")
    assert alive(children) == []
    assert (await laptop.json("runs", "show", first["id"]))["state"] == "succeeded"
    await laptop.run("triggers", "fire", "hello", "--wait")


@pytest.mark.parametrize("option", ["--port", "--nats-port"])
async def test_a_taken_port_gets_one_sentence_with_the_remedy(laptop, option):
    with socket.create_server(("127.0.0.1", laptop.port if option == "--port" else laptop.nats_port)):
        message = await laptop.run("up", *laptop.options, status=1)
    assert message.endswith(f"choose another with {option}.\n") and message.count("\n") == 1


def test_a_missing_server_gets_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    monkeypatch.setattr(postgres, "_PLACES", ())
    with pytest.raises(ConfigError, match="apt install postgresql"):
        postgres.find_binaries(tmp_path)
    with pytest.raises(ConfigError, match="apt install nats-server"):
        nats.find_binary()


SDK_PROGRAM = """\
import asyncio
from importlib.metadata import distributions
from importlib.util import find_spec

from hairspring import Client, Worker

assert not find_spec("hairspring_core") and len(list(distributions())) <= 12
worker = Worker()
worker.task("double")(lambda task: task.input * 2)


async def main():
    serving = asyncio.create_task(worker.run())
    async with Client() as client:
        workflow = {"steps": [{"id": "twice", "task": {"name": "double", "input": 21}}]}
        await client.apply({"workflows": {"sums": workflow}, "triggers": {"sums": {"workflow": "sums", "manual": {}}}})
        run = await client.wait(await client.fire("sums"), timeout=60)
    worker.stop()
    await serving
    print(run["steps"][0]["output"])


asyncio.run(main())
"""


async def test_the_wheels_run_the_quickstart_and_a_worker(laptop):
    laptop.program = laptop.install(ROOT, "everything") / "hairspring"
    await laptop.run("init")
    await laptop.up("definitions")
    assert "Hello, world!" in await laptop.run("triggers", "fire", "hello", "--wait")
    await follow_the_readme(laptop)

    python = laptop.install(ROOT / "sdk", "sdk") / "python"
    assert await laptop.run("-c", SDK_PROGRAM, program=python) == "42\n"


async def test_a_restart_keeps_an_edit_until_its_file_changes(laptop, tmp_path):
    def write(file, at):
        triggers = {"report": {"workflow": "noop", "schedule": {"daily": {"at": at}}}}
        file.write_text(json.dumps({"workflows": {"noop": {"steps": [{"id": "a", "set": 1}]}}, "triggers": triggers}))
        return file

    async def restart():
        laptop.process.terminate()
        await laptop.process.wait()
        greeting = await laptop.up(file)
        return greeting, (await laptop.json("export"))["triggers"]["report"]["schedule"]["daily"]["at"]

    await laptop.up(file := write(tmp_path / "report.json", "09:00"))
    await laptop.run("apply", write(tmp_path / "edit.json", "07:00"))
    greeting, at = await restart()
    assert ("Kept the edit made to triggers.report" in greeting, at) == (True, "07:00")
    write(file, "10:00")
    greeting, at = await restart()
    assert ("Replaced the edit made to triggers.report" in greeting, at) == (True, "10:00")


async def test_one_file_is_a_whole_program_and_is_reloaded_when_it_is_saved(laptop):
    async def greets(greeting):
        return (await laptop.json("triggers", "fire", "hello", "--wait"))["output"] == greeting

    assert "hairspring up app:worker" in await laptop.run("init", "--python")
    file = laptop.folder / "app.py"
    file.write_text(sound := file.read_text().replace('"1s"', '"1ms"'))
    assert "Valid: 1 workflow, 1 trigger" in await laptop.run("validate", "app:worker")
    await laptop.up("app:worker")
    assert await greets("Hello, world!")
    file.write_text(sound.replace("    return greeting", '    return await ctx.call("nowhere")'))
    assert re.search(
        r"app.py:\d+.*there is no workflow 'nowhere'", await laptop.run("validate", "app:worker", status=1)
    )
    file.write_text(f"{sound}\nbroken(")
    assert f"app.py:{sound.count('\n') + 2}: " in await laptop.run("apply", "app:worker", status=1)
    assert await greets("Hello, world!")
    file.write_text(sound.replace("Hello,", "Howdy,").replace('"world"', '"there"'))
    await until(lambda: greets("Howdy, there!"))
