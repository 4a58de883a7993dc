"""The description of a route."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from hairspring_services.gateway.access.roles import ADMINISTER, READ, Who
from hairspring_services.gateway.context import Gateway

type Handler = Callable[[Gateway, web.Request], Awaitable[Any]]


@dataclass(frozen=True, slots=True)
class Route:
    """The handler returns the reply's body, or a whole response. Its docstring and these fields make proto/openapi.json.

    `who` gives the roles that may call it, from access/roles.py. Left out, a GET is for those who may read, and
    anything else for admins alone. The handler finds the caller in `request[CALLER]`.
    """

    method: str
    path: str
    handler: Handler
    returns: Any
    takes: Any = None
    query: dict[str, str] = field(default_factory=dict)
    status: int = 200
    needs_token: bool = True
    who: Who | None = None

    @property
    def roles(self) -> Who:
        return self.who or (READ if self.method == "GET" else ADMINISTER)

    @property
    def is_audited(self) -> bool:
        """Not what a viewer may do, which changes nothing, nor the traffic of publishers and workers."""
        return self.needs_token and self.method != "GET" and not self.roles & {"viewer", "publisher", "worker"}
