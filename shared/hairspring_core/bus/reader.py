"""Reads the stream in order from a given sequence, through a private consumer that acknowledges nothing.

The reader's progress is worth nothing: the position that counts is in PostgreSQL. So on any doubt it breaks,
and its owner opens a new one from there.
"""

import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from hairspring_core.bus.link import BusError, Outgoing
from hairspring_core.bus.stream import Position, Stream
from hairspring_core.values import data, limits

_PULL_MESSAGES = 2000
_HEARTBEAT_SECONDS = 2
# A pull is never left to expire: nats-server 2.9 drops one without a word if a message comes just as it does.
_PULL_SECONDS = 10 * 365 * 86400
_BUFFER_BYTES = 16 * limits.MIB
_RENUMBERED = "the stream's copies number its messages differently"


class Message(NamedTuple):
    sequence: int
    time: int
    subject: bytes
    headers: bytes | None
    body: bytes
    stream: str = ""


class Reader:
    def __init__(self, stream: Stream, wake: Callable[[], None]) -> None:
        self.stream, self._wake = stream, wake
        self.backlog = 0  # messages in the stream behind the last one received
        self._buffer: deque[Message] = deque()
        self._buffered_bytes = 0
        self._inbox = stream.link.new_inbox()
        self._consumer, self._batch = "", _PULL_MESSAGES
        self._start = 0
        self._after = Position(0, 0)
        self._newest = (0, -1)  # the sequence and time of the last message received
        self.received = 0
        self._left = 0  # sequences that are wanted, after the last one received
        self._last = 0
        self._owed = 0  # what the open pull may still bring
        self._heard_at = 0.0
        self._fault: str | None = None
        self._unsubscribe: Callable[[], Awaitable[None]] | None = None

    async def open(self, sequence: int, last: int = 2**64, subject: str | None = None) -> Reader:
        """With a `subject`, or holes in the stream, a few messages from beyond `last` may come."""
        self._last, self._left = last, last - sequence + 1
        self._start = sequence
        config = {"deliver_policy": "by_start_sequence", "opt_start_seq": sequence, "filter_subject": subject}
        reply = await self.stream.create_consumer(config)
        self._consumer, self.backlog = reply["name"], reply["num_pending"]
        self._batch = min(_PULL_MESSAGES, reply["config"].get("max_batch") or _PULL_MESSAGES)  # the server may limit it
        self._unsubscribe = await self.stream.link.subscribe(self._inbox, self._receive)
        return self

    async def open_after(self, position: Position) -> Reader:
        """Reads the message at the position again, to see that the consumer's copy of the stream has it there too.

        A killed node of nats-server 2.9 can store a message twice, and number all later ones one higher than its peers
        do. A consumer is placed on any node, and going by another's numbers it would skip a message or repeat one.
        """
        await self.open(max(position.sequence, 1))
        self._start, self._after = position.sequence + 1, position
        return self

    def confirm(self, end: Position) -> None:
        """Raises BusError if the leader's last message has come here under another number, and so would never come."""
        sequence, time = self._newest
        if time == end.time and sequence != end.sequence:
            raise BusError(_RENUMBERED)

    @property
    def has_more(self) -> bool:
        return bool(self._buffer or (self.backlog and self._left > 0))

    async def close(self) -> None:
        with suppress(BusError):
            if self._unsubscribe:
                await self._unsubscribe()
            if self._consumer:
                await self.stream.delete_consumer(self._consumer)

    async def take(self, most: int) -> list[Message]:
        """What has arrived, without waiting. Raises BusError once the reader cannot be trusted."""
        if self._fault or not self.stream.link.is_open:
            raise BusError(self._fault or "not connected to NATS")
        taken: list[Message] = []
        size = 0
        while self._buffer and len(taken) < most and size < _BUFFER_BYTES:
            taken.append(message := self._buffer.popleft())
            size += len(message.body)
        self._buffered_bytes -= size
        if self._owed:
            # On nats-server 2.9 a pull to a deleted consumer just goes unanswered.
            if not taken and time.monotonic() - self._heard_at > _HEARTBEAT_SECONDS + 1.5:
                raise BusError("the stream's consumer has stopped answering")
        elif self._left > 0 and len(self._buffer) < _PULL_MESSAGES and self._buffered_bytes < _BUFFER_BYTES:
            await self._pull()
        return taken

    async def _pull(self) -> None:
        self._owed, self._heard_at = min(self._batch, self._left), time.monotonic()
        most_bytes = max(_BUFFER_BYTES, 2 * self.stream.link.largest_body)
        request = {
            "batch": self._owed,
            "max_bytes": most_bytes,
            "expires": _PULL_SECONDS * 10**9,
            "idle_heartbeat": int(_HEARTBEAT_SECONDS * 1e9),
        }
        subject = f"{self.stream.subject('CONSUMER.MSG.NEXT')}.{self._consumer}"
        await self.stream.link.publish(Outgoing(subject, data.encode(request)), self._inbox)

    def _receive(self, subject: bytes, reply: bytes, body: bytes, headers: bytes | None) -> None:
        self._heard_at = time.monotonic()
        self._wake()
        if not reply:  # only the server's own status messages have no reply subject, whatever a header may claim
            status = (headers or b"").partition(b"\r\n")[0].decode(errors="replace")
            if " 100" in status:  # the consumer is idle, so whatever was counted as backlog has been deleted
                self.backlog = 0
            elif "MaxBytes" in status:
                self._owed = 0
            elif "Batch Completed" not in status:  # newer servers send it after a full pull, when the next may be open
                self._fault = f"the stream's consumer ended ({status})"
            return
        # $JS.ACK.<stream>.<consumer>.<deliveries>.<sequence>.<delivered>.<time>.<backlog>
        _, sequence, delivered, stamp, backlog = reply.rsplit(b".", 4)
        self.received += 1
        if int(delivered) != self.received:
            self._fault = "a message from the stream went missing on its way"
            return
        self._owed -= 1
        self.backlog, self._left = int(backlog), self._last - int(sequence)
        self._newest = number, at = int(sequence), int(stamp)
        if number < self._start:  # a consumer on a replica that is behind starts at that replica's end
            if number == self._after.sequence and at != self._after.time:
                self._fault = _RENUMBERED
            return
        self._buffer.append(Message(number, at, subject, headers, body, self.stream.key))
        self._buffered_bytes += len(body)
