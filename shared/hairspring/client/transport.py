"""One call to the API: authentication, retries and errors."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import aiohttp
import msgspec
from yarl import URL

from hairspring import _json
from hairspring._errors import Problem, ProblemDetails, UserError
from hairspring._proxies import Proxies
from hairspring.client import local

_PAUSES = (0.1, 0.4, 1.0)


class HairspringError(UserError):
    """A request was refused, or could not be made. `status` is None if there was no reply."""

    def __init__(self, message: str, status: int | None = None, problems: list[Problem] | None = None) -> None:
        super().__init__(message)
        self.status, self.problems = status, problems or []


class RunFailed(HairspringError):
    """A run that was called has ended in another state than `succeeded`."""

    def __init__(self, run_id: str, state: str, reason: str | None) -> None:
        super().__init__(f"The run {run_id} ended as {state}" + (f": {reason}" if reason else "."))
        self.run_id, self.state, self.reason = run_id, state, reason


class _NotSent(HairspringError):
    pass


class Transport:
    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        try:
            self.url = (url or os.environ.get("HAIRSPRING_URL") or local.find_url()).rstrip("/")
        except LookupError as error:
            raise HairspringError(str(error)) from None
        if not self.url.startswith(("http://", "https://")):
            raise HairspringError("HAIRSPRING_URL must start with http:// or https://.")
        if "@" in self.url:
            raise HairspringError("HAIRSPRING_URL takes no user or password; the token goes in HAIRSPRING_TOKEN.")
        token = (token or os.environ.get("HAIRSPRING_TOKEN") or local.find_token(self.url) or "").strip()
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            self._proxy = Proxies(os.environ).choose(URL(self.url))
        except ValueError as error:
            raise HairspringError(f"Cannot reach {self.url}: {error}.") from None
        self._timeout = timeout
        self._session: aiohttp.ClientSession | None = None

    async def close(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    async def call(
        self,
        method: str,
        *path: str,
        body: bytes | None = None,
        query: Mapping[str, Any] | None = None,
        key: str | None = None,
        once: bool = False,
    ) -> Any:
        """One that gets no answer is made again, being safe to repeat by its nature or by `key`; if `once`, only if unsent."""
        if "" in path:
            raise HairspringError("A name, topic or id cannot be empty.")
        url = URL(f"{self.url}/v1/{'/'.join(quote(part, safe='') for part in path)}", encoded=True)
        url = url.with_query({name: _json.as_text(value) for name, value in (query or {}).items() if value is not None})
        if key is not None and (not key.isprintable() or key != key.strip() or not key):
            raise HairspringError("An id needs some text, with no control character and no space at either end.")
        for pause in _PAUSES:
            try:
                return await self._send(method, url, body, key)
            except HairspringError as error:
                if error.status not in (None, 502, 503, 504):
                    raise
                if once and not isinstance(error, _NotSent):
                    raise HairspringError(
                        f"{error} The request may or may not have been carried out.", error.status
                    ) from None
            await asyncio.sleep(pause)
        return await self._send(method, url, body, key)

    async def _send(self, method: str, url: URL, body: bytes | None, key: str | None) -> Any:
        if self._session is None:
            self._session = aiohttp.ClientSession(proxy=self._proxy, timeout=aiohttp.ClientTimeout(self._timeout))
        # They are not the session's, which aiohttp would also send to a proxy when it asks for a tunnel.
        headers = self._headers | {"Idempotency-Key": key} if key else self._headers
        try:
            async with self._session.request(
                method, url, data=body, headers=headers, allow_redirects=False
            ) as response:
                content = await response.read()
        except (aiohttp.ClientError, TimeoutError) as error:
            way = f" through the proxy {self._proxy.origin()}" if self._proxy else ""
            raise (_NotSent if isinstance(error, aiohttp.ClientConnectorError) else HairspringError)(
                f"Hairspring does not answer at {url.origin()}{way}. Start it with `hairspring up`, or set HAIRSPRING_URL."
            ) from None
        try:
            if response.status < 300:
                return _json.decode(content)
            details = msgspec.json.decode(content, type=ProblemDetails)
        except ValueError:
            raise HairspringError(
                f"{url.origin()} answered {response.status}, not as Hairspring does.", response.status
            ) from None
        hint = " Clients read it from HAIRSPRING_TOKEN." if response.status == 401 else ""
        raise HairspringError(details.detail + hint, response.status, details.errors)
