"""The tutorial's own files and commands, taken from the page, give the outputs that it shows."""

import asyncio
import re
import shlex
import subprocess
import sys
from contextlib import AsyncExitStack

from support.cases import ROOT
from support.cluster import CLEAN_ENVIRONMENT, PROGRAM, free_port
from support.user import run_program
from support.waiting import until

PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
BLOCKS = re.findall(r"(?:as\s`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
RUN_ID = r"\b\d{16}\b"
VARYING = rf"{RUN_ID}|\d{{4}}-[\d-]+T[\d:]+\.\d+Z|(?<=127\.0\.0\.1:)\d+"
SHOW_BACKGROUND_WORK = ("hairspring runs", "hairspring why")


def fits(shown, printed):
    """On the page `...` stands for any text. Run ids, the times of events and ports differ from one reader to the next."""
    shown, printed = (re.sub(VARYING, "#", text).strip() for text in (shown, printed))
    return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL)


class Reader:
    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.environment = CLEAN_ENVIRONMENT | {"XDG_STATE_HOME": str(folder / "state")}
        self.printed = ""

    async def follow(self, command, shown):
        match shlex.split(command):
            case ["hairspring", "up", *arguments]:
                ports = ["--port", str(free_port()), "--nats-port", str(free_port())]
                up = await self.start(PROGRAM, "up", *arguments, *ports)
                self.printed = (await asyncio.wait_for(up.stdout.readuntil(b"everything.\n"), 120)).decode()
            case ["python", script]:
                await self.start(sys.executable, script)
                self.printed = ""
            case ["hairspring", *arguments]:
                listed = re.search(RUN_ID, self.printed)
                arguments = [listed[0] if re.fullmatch(RUN_ID, word) else word for word in arguments]

                async def prints_it():
                    status, out, error = await asyncio.wait_for(
                        run_program(*arguments, environment=self.environment, cwd=self.folder), 60
                    )
                    self.printed = out + error
                    print(f"$ {command}\n{self.printed}")
                    return status == 0 and fits(shown, self.printed)

                if command.startswith(SHOW_BACKGROUND_WORK):
                    await until(prints_it, f"the output of {command}")
                else:
                    assert await prints_it(), command
            case _:
                raise AssertionError(f"no way to run {command}")
        assert fits(shown, self.printed), self.printed

    async def start(self, *command):
        process = await asyncio.create_subprocess_exec(
            *command, env=self.environment, cwd=self.folder, stdout=subprocess.PIPE
        )
        self.cleanup.push_async_callback(process.wait)
        self.cleanup.callback(process.terminate)
        return process


async def test_a_newcomer_sees_what_the_tutorial_shows(tmp_path):
    followed = 0
    async with AsyncExitStack() as cleanup:
        reader = Reader(tmp_path, cleanup)
        for path, language, text in BLOCKS:
            if path:
                (tmp_path / path).write_text(text, "utf-8")
            elif language == "console":
                for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                    await reader.follow(*step.split("\n", 1))
                    followed += 1
    assert followed == PAGE.count("\n$ ") > 0
