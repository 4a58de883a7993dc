"""One connection to NATS. It never reconnects: the Bus makes a new one, and so nothing is half-resumed."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from itertools import count
from typing import Any, NamedTuple

import structlog
from nats.aio.client import Client
from nats.errors import Error as NatsError
from nats.protocol.command import hpub_cmd

from hairspring_core.bus import parts
from hairspring_core.bus.access import connect_options, remedy
from hairspring_core.config import ConfigError, NatsAccess

# Subject, reply subject, body and header block, as they came off the wire.
type Sink = Callable[[bytes, bytes, bytes, bytes | None], None]

HEADER_ALLOWANCE = 4096
_ASK_AGAIN_AT = (0.5, 1.5, 2.5, 3.5)  # seconds
_log = structlog.get_logger()


class BusError(Exception):
    """NATS cannot be reached, or refused a request."""


class Outgoing(NamedTuple):
    subject: str
    body: bytes
    headers: dict[str, str] | None = None  # never a user's text, unless it is escaped


class _RawClient(Client):
    """Hands messages over undecoded. Stock nats-py stops reading at a subject that is not UTF-8, and takes a
    publisher's header named Status for a control message."""

    def __init__(self) -> None:
        super().__init__()
        self.sinks: dict[int, Sink] = {}

    async def _process_msg(self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes) -> None:
        if sink := self.sinks.get(sid):
            sink(subject, reply, data, headers)

    async def _send_publish(
        self, subject: str, reply: str, payload: bytes, payload_size: int, headers: dict[str, Any] | None
    ) -> None:
        """The stock one cleans each header, which took a quarter of the relay's time. Ours hold only safe characters."""
        if headers is None:
            await super()._send_publish(subject, reply, payload, payload_size, None)
            return
        block = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        await self._send_command(hpub_cmd(subject, reply, f"NATS/1.0\r\n{block}\r\n".encode(), payload))
        if self._flush_queue is not None and self._flush_queue.empty():
            await self._flush_pending()


class Link:
    def __init__(self, inbox_prefix: str) -> None:
        self._client = _RawClient()
        self._inbox_prefix = inbox_prefix
        self._inbox = ""
        self._tokens = count()
        self._replies: dict[bytes, asyncio.Future[bytes | None]] = {}
        self._last_error: Exception | None = None
        self._refusal = ""
        self.closed = asyncio.Event()

    async def connect(self, url: str, name: str, access: NatsAccess) -> None:
        async def note(error: Exception) -> None:
            # NATS drops what a user may not send, and says so only here.
            if "permissions violation" in str(error) and not self._refusal:
                self._refusal = str(error).removeprefix("nats: ")
                _log.warning("nats_refused", cause=self._refusal)
            self._last_error = error

        async def on_close() -> None:
            self.closed.set()
            for future in self._replies.values():
                if not future.done():
                    future.set_result(None)

        try:
            await self._client.connect(
                url,
                name=name,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                ping_interval=2,
                max_outstanding_pings=3,
                flush_timeout=5,
                inbox_prefix=self._inbox_prefix,
                error_cb=note,
                closed_cb=on_close,
                **connect_options(access),
            )
            if not self.is_open:
                await self.close()
                raise ConnectionResetError("the server closed the connection")
        except (NatsError, OSError, ConfigError) as error:
            cause = self._last_error or error
            if self._client._transport:  # nats-py leaves it open after a refusal
                self._client._transport.close()  # type: ignore[no-untyped-call]
            check = remedy(cause, self._client._transport_encrypted)
            said = f"cannot connect to NATS: {str(cause).removeprefix('nats: ') or type(cause).__name__}; {check}"
            raise BusError(said.removesuffix("; ")) from None
        self._inbox = self.new_inbox()
        await self.subscribe(f"{self._inbox}.*", self._take_reply)

    @property
    def is_open(self) -> bool:
        return self._client.is_connected

    @property
    def largest_body(self) -> int:
        # The server counts headers too, and closes the connection over a message that is too large.
        return self._client.max_payload - HEADER_ALLOWANCE

    def fits(self, message: Outgoing) -> bool:
        headers = sum(len(name) + len(value.encode()) + 4 for name, value in (message.headers or {}).items())
        return len(message.body) + headers + 12 <= self._client.max_payload

    def new_inbox(self) -> str:
        return self._client.new_inbox()

    async def close(self) -> None:
        await self._client.close()

    async def subscribe(self, subject: str, sink: Sink, queue: str = "") -> Callable[[], Awaitable[None]]:
        """Returns the function that ends the subscription."""
        try:
            subscription = await self._client.subscribe(subject, queue)
        except NatsError as error:
            raise BusError(str(error)) from None
        self._client.sinks[subscription._id] = sink

        async def unsubscribe() -> None:
            if self._client.sinks.pop(subscription._id, None) and self.is_open:
                await subscription.unsubscribe()

        return unsubscribe

    async def publish(self, message: Outgoing, reply: str = "") -> None:
        if not self.fits(message):
            raise BusError(f"the message is larger than the {self.largest_body:,} bytes that NATS allows")
        try:
            await self._client.publish(message.subject, message.body, reply, message.headers)
        except NatsError as error:
            raise BusError(str(error)) from None

    async def round_trip(self) -> None:
        """Returns once the server has all that was published before."""
        try:
            await self._client.flush(5)
        except NatsError as error:
            raise BusError(str(error)) from None

    async def request(self, message: Outgoing, timeout: float = 5, in_parts: bool = False) -> bytes:
        """`in_parts` is for a receiver that can join them."""
        [reply] = await self.request_all([message], timeout, in_parts)
        if reply is None:
            raise BusError(f"nothing answers on {message.subject}")
        return reply

    async def insist(self, message: Outgoing) -> bytes:
        """For a request that is safe to repeat. A cluster drops, with no word, those that come during an election."""
        loop = asyncio.get_running_loop()
        began, asked = loop.time(), [asyncio.create_task(self.request(message))]
        try:
            for after in _ASK_AGAIN_AT:  # the earlier ones stay open, since the server may only be slow
                done, _ = await asyncio.wait(asked, timeout=began + after - loop.time(), return_when="FIRST_COMPLETED")
                if done:
                    return done.pop().result()
                asked.append(asyncio.create_task(self.request(message)))
            return await next(asyncio.as_completed(asked))
        finally:
            for task in asked:
                task.cancel()
                task.add_done_callback(lambda task: task.cancelled() or task.exception())

    async def request_all(
        self, messages: Iterable[Outgoing], timeout: float = 5, in_parts: bool = False
    ) -> list[bytes | None]:
        """Sends in order, without waiting between. A reply is None if nothing was listening."""
        futures: dict[bytes, asyncio.Future[bytes | None]] = {}
        try:
            for message in messages:
                inbox = f"{self._inbox}.{next(self._tokens)}"
                futures[inbox.encode()] = self._replies[inbox.encode()] = asyncio.get_running_loop().create_future()
                if in_parts and not self.fits(message):
                    for body, headers in parts.split(message.body, self.largest_body):
                        await self.publish(Outgoing(message.subject, body, headers), inbox)
                else:
                    await self.publish(message, inbox)
            async with asyncio.timeout(timeout):
                replies = [await future for future in futures.values()]
            if self.closed.is_set() and None in replies:
                raise BusError("the connection to NATS was lost")
            return replies
        except TimeoutError:
            raise BusError(f"NATS did not answer in time; {self._refusal}".removesuffix("; ")) from None
        finally:
            for key in futures:
                del self._replies[key]

    def _take_reply(self, subject: bytes, _: bytes, body: bytes, headers: bytes | None) -> None:
        future = self._replies.get(subject)
        if future and not future.done():
            future.set_result(None if headers and headers.startswith(b"NATS/1.0 503") else body)
