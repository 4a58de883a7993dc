"""The runner's process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hairspring_core.config import Config
from hairspring_core.connectors.connections import Connections
from hairspring_core.connectors.http import HttpConnector
from hairspring_core.runtime.service import Service, serve
from hairspring_services.workflow_runner.admission.admitter import Admitter
from hairspring_services.workflow_runner.engine.recorder import Recorder
from hairspring_services.workflow_runner.engine.run import Engine
from hairspring_services.workflow_runner.steps.base import Resources


@asynccontextmanager
async def duties(service: Service) -> AsyncIterator[None]:
    resources = Resources(HttpConnector(), Connections(service.database), service.bus, service.database)
    admitter = Admitter(service, service.hot[0], Engine(resources, Recorder(service.hot[1], service.bus)))
    await admitter.start()
    yield
    await admitter.drain()
    await resources.connections.close()
    await resources.http.close()


async def main(config: Config) -> None:
    await serve("workflow-runner", config, duties, hot_loops=2)
