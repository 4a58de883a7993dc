"""The services for one test, in this process, over emptied tables."""

import asyncio
import os
import re
import socket
from base64 import b64encode
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self
from uuid import uuid7

import msgspec
from aiohttp import web

from hairspring import Client
from hairspring._description import Program
from hairspring.testing._link import Link
from hairspring_core.bus.stream import Stream
from hairspring_core.config import Config
from hairspring_core.runtime.health import Health
from hairspring_core.runtime.leases import LeaseRunner
from hairspring_core.runtime.loops import Loop
from hairspring_core.runtime.service import Service
from hairspring_core.store.database import Pool
from hairspring_core.store.events.inbox import NewEvent
from hairspring_core.store.sandbox.resetting import reset
from hairspring_core.values import data, topics
from hairspring_core.values.errors import UserError
from hairspring_core.values.times import parse_instant, parse_zone
from hairspring_services.cli.applying import locating
from hairspring_services.cli.files import read_sources
from hairspring_services.cli.sandbox import sources as replied
from hairspring_services.cli.sandbox import steps
from hairspring_services.cli.sandbox.bus import LocalBus
from hairspring_services.cli.sandbox.outside import Outside
from hairspring_services.cli.sandbox.stepper import Stepper
from hairspring_services.clock.service import timekeeping
from hairspring_services.constraint_listener.constraints.waiting_runs import WaitingRuns
from hairspring_services.gateway import service as gateway
from hairspring_services.gateway.web import Refusal
from hairspring_services.trigger_evaluator import service as evaluator
from hairspring_services.workflow_runner import service as runner

_SECRET_NAMES = re.compile(r"""secrets(?:\.|\[\W{1,2})(\w+)|"sign":"(\w+)""")
_SECRET = "whsec_" + b64encode(b"a sandbox has no real secrets").decode()  # in a form that can sign, too


class Pools(NamedTuple):
    shared: Pool
    evaluating: Pool
    admitting: Pool
    recording: Pool
    own: Pool


@dataclass(slots=True)
class _Begin:
    paths: list[str]
    programs: list[Program]
    served: list[str]  # the tasks of the test's workers
    at: str


class Installation(AsyncExitStack):
    def __init__(self, config: Config, pools: Pools, link: Link) -> None:
        super().__init__()
        self._config, self._pools, self._outside = config, pools, Outside(link)
        self._bus, self._app = LocalBus(config), web.Application()
        self._stepper = Stepper(pools.own, self._bus, self._outside)

    async def __aenter__(self) -> Self:
        return self

    async def handle(self, request: dict[str, Any]) -> Any:
        self._outside.expected = set(request.get("replies", ()))
        try:
            match request["do"]:
                case "begin":
                    return await self._begin(msgspec.convert(request, _Begin))
                case "emit":
                    return await self._emit(request["topic"], request["id"], request["headers"], request["data"])
                case "instant":
                    return parse_instant(request["text"], self._zone)
                case _:
                    return await self._stepper.advance(request["seconds"])
        except (ValueError, Refusal) as error:
            raise UserError(str(error)) from None

    async def _begin(self, begin: _Begin) -> dict[str, Any]:
        sources = read_sources(list(map(Path, begin.paths)), begin.programs)
        document, settings = sources.document, sources.document.get("settings")
        self._zone = parse_zone(settings.get("timezone", "UTC") if type(settings) is dict else "UTC")
        for names in _SECRET_NAMES.findall(data.encode(document).decode()):
            os.environ[f"HAIRSPRING_SECRET_{''.join(names)}"] = _SECRET
        await self._stepper.set_time(now := parse_instant(begin.at, self._zone))
        await reset(self._pools.own)
        steps.stand_in(self._outside, set(begin.served))
        self._stepper.counts = set((counts := replied.count_names(document)).values())
        url = await self._start(counts)
        async with Client(url, self._config.token) as client:
            with locating(sources):
                await client.apply(document, allow_ended=True)
        return {"url": url, "token": self._config.token, "now": now}

    async def _start(self, count_names: dict[tuple[str, str], str]) -> str:
        """All but the duties that keep an installation in order, such as retention. Returns the gateway's URL."""
        pools, bus, outside, health = self._pools, self._bus, self._outside, Health("sandbox")
        stream = Stream(await bus.connect(), bus.subjects)
        self.push_async_callback(bus.stop)
        await stream.ensure(self._config)
        self.push_async_callback(stream.call, "STREAM.DELETE")

        def service(*hot: Pool) -> Service:
            return Service(self._config, pools.shared, bus, health, self._app, list(hot), list)

        health.state, health.checks["nats"] = "serving", bus.check
        gateway.add_routes(service())
        server = web.AppRunner(self._app, access_log=None, auto_decompress=False, shutdown_timeout=0.01)
        await server.setup()
        self.push_async_callback(server.cleanup)
        await web.SockSite(server, port := socket.create_server(("127.0.0.1", 0))).start()
        self.callback(self._app[gateway.GATEWAY].claims.end_all)
        await self.enter_async_context(evaluator.duties(service(pools.evaluating)))
        await self.enter_async_context(runner.duties(service(pools.admitting, pools.recording)))
        checker = replied.RepliedChecker(pools.shared, outside, count_names, lambda: releasing.wake()).runner
        releasing: Loop = Loop("constraints", WaitingRuns(service(pools.shared), checker.wake).work)
        poller = replied.RepliedPoller(service(), outside).runner
        delivery = replied.KeptDelivery(pools.shared, outside).runner
        await bus.on_hint("definitions", poller.wake, delivery.wake)
        await bus.on_hint("constraints", releasing.wake)
        duties: list[Loop | LeaseRunner[Any]] = [*await timekeeping(service()), checker, releasing, poller, delivery]
        for duty in duties:
            duty.start()
        self.push_async_callback(lambda: asyncio.gather(*(duty.stop() for duty in duties)))
        return f"http://127.0.0.1:{port.getsockname()[1]}"

    async def _emit(self, topic: str, event_id: str | None, headers: dict[str, str], content: Any) -> str:
        """One on a webhook's topic counts as that webhook's delivery."""
        topics.check_topic(topic)
        front, root = self._app[gateway.GATEWAY], topics.root(topic)
        webhook = root if root in await front.webhooks.current() else None
        lowered = data.encode({name.lower(): value for name, value in headers.items()})
        event = NewEvent(topic, event_id or str(uuid7()), webhook, 0, lowered, data.encode(content))
        return (await front.inbox.accept([event]))[0]
