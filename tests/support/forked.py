"""Services as real processes that are forked with their libraries loaded. Importing those was a third of the suite's time."""

import multiprocessing
import os
import sys
import threading

from hairspring_services.cli.main import main
from hairspring_services.cli.up.processes import Child

_FORKS = multiprocessing.get_context("forkserver")
# Nothing here defines a metric, or reads the environment as it is imported.
_FORKS.set_forkserver_preload(
    [
        *("aiohttp.web", "asyncpg", "nats", "prometheus_client", "psutil", "rich.table", "structlog", "uvloop"),
        *("hairspring_core.definitions.document", "hairspring.client", "hairspring_services.cli.main"),
    ]
)


def _end_with_the_tests():
    multiprocessing.parent_process().join()
    os._exit(1)


def _run(command, environment, log):
    os.setsid()
    threading.Thread(target=_end_with_the_tests, daemon=True).start()
    with open(log, "ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = command
    main()


class _Process(_FORKS.Process):
    """With what the tests use of Popen."""

    @property
    def returncode(self):
        return self.exitcode

    def poll(self):
        return self.exitcode

    def send_signal(self, number):
        if self.exitcode is None:
            os.kill(self.pid, number)

    def wait(self, timeout=None):
        self.join(timeout)
        assert self.exitcode is not None, f"{self.name} did not end"
        return self.exitcode


class Forked(Child):
    def start(self):
        self.log.touch()
        self.process = _Process(target=_run, args=(self.command, self.options["env"], self.log), name=self.name)
        self.process.start()
