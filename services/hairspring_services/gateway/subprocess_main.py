"""What runs in the subprocess: takes jobs from standard input until that closes, as it does when the gateway dies."""

import asyncio
import gc
import os
import resource
import signal
import sys
from contextlib import suppress

import uvloop

from hairspring_core.bus.bus import Bus
from hairspring_core.runtime.logs import configure_logs
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.presence import set_clocks
from hairspring_core.store.database import open_pool, watch_over
from hairspring_core.values import data, limits
from hairspring_services.gateway.endpoint import as_refusal
from hairspring_services.gateway.subprocess_pool import Connections, Job, JobLimits, frame, unframe


async def _reply(job: Job, connections: Connections, job_limits: JobLimits) -> object:
    try:
        await set_clocks(connections.database)
        return data.encode(await job(connections))
    except MemoryError:
        pass  # the message needs memory, which the error's frames hold until here
    except Exception as error:
        refusal = as_refusal(error, job_limits.what)
        return refusal.status, refusal.detail, refusal.errors
    return 413, f"The {job_limits.what} needs more than its limit of {limits.in_words(job_limits.memory)} of memory."


async def _serve() -> None:
    jobs = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(jobs), sys.stdin)
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        config, job_limits = await unframe(jobs)
        with suppress(ValueError):  # a lower limit is in force already
            resource.setrlimit(resource.RLIMIT_DATA, (job_limits.memory, job_limits.memory))
        name = f"gateway {job_limits.what}"
        watch = watch_over(config.database_url, name, config.database_pooled)
        connections = Connections(await open_pool(watch, 1), Bus(config, name))
        Loop("connections", watch.look).start()
        while True:
            job = await unframe(jobs)
            signal.alarm(job_limits.seconds)  # ends the process whatever it is doing, and with no gateway to see to it
            reply = await _reply(job, connections, job_limits)
            signal.alarm(0)
            os.set_blocking(sys.stdout.fileno(), True)
            sys.stdout.buffer.write(frame(reply))
            sys.stdout.buffer.flush()
            del job, reply
    os._exit(0)  # there is nothing to save, and a large heap is slow to take apart


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the gateway
    configure_logs("gateway")
    gc.set_threshold(50_000, 20, 10)
    uvloop.run(_serve())
