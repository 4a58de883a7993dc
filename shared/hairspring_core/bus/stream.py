"""A stream of events, through the JetStream API."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from hairspring_core.bus.link import BusError, Link, Outgoing
from hairspring_core.config import Config
from hairspring_core.messages.subjects import Subjects
from hairspring_core.values import data

OWN = ""  # the key of Hairspring's own stream; that of a user's is its name
_NO_STREAM, _NO_MESSAGE, _THRESHOLD_TOO_LONG = 10059, 10037, 10153
_SIGNAL_BYTES = 16 * 2**20
_TIME = re.compile(r"(.{19})(?:\.(\d+))?(.+)")


class JetStreamError(BusError):
    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(f"JetStream: {error.get('description')}")
        self.code = error.get("err_code")


class Position(NamedTuple):
    """A message's place in the stream. The time tells it from one with the same sequence in a replaced stream."""

    sequence: int
    time: int  # nanoseconds


class StreamState(NamedTuple):
    first: int
    last: Position
    size: int
    capacity: int
    retention: str
    replicas_behind: int


def _nanoseconds(text: str) -> int:
    found = _TIME.fullmatch(text)
    assert found
    seconds = int(datetime.fromisoformat(found[1] + found[3]).timestamp())
    return max(0, seconds * 10**9 + int((found[2] or "").ljust(9, "0")))


class Stream:
    def __init__(self, link: Link, subjects: Subjects, key: str = OWN) -> None:
        self.link, self.key, self.name, self._subjects = link, key, key or subjects.stream, subjects

    def sibling(self, key: str) -> Stream:
        return Stream(self.link, self._subjects, key)

    def subject(self, action: str) -> str:
        return f"{self._subjects.api}.{action}.{self.name}"

    async def call(self, action: str, request: dict[str, Any] | None = None, suffix: str = "") -> Any:
        body = data.encode(request) if request else b""
        ask = self.link.request if action in ("STREAM.CREATE", "STREAM.UPDATE") else self.link.insist
        reply = data.decode(await ask(Outgoing(self.subject(action) + suffix, body)))
        if "error" in reply:
            raise JetStreamError(reply["error"])
        return reply

    async def ensure(self, settings: Config, resize: bool = False) -> None:
        capacity, replicas = settings.stream_bytes, settings.stream_replicas
        try:
            info = await self.call("STREAM.INFO")
        except JetStreamError as error:
            if error.code != _NO_STREAM:
                raise
            # A full stream refuses new events, and has no max_age: either would otherwise delete unevaluated ones.
            config = {"name": self.name, "subjects": [self._subjects.event(">")], "storage": "file", "discard": "new"}
            await self.call("STREAM.CREATE", config | {"max_bytes": capacity, "num_replicas": replicas or 1})
            return
        config = info["config"]
        wanted = config | {"max_bytes": capacity, "num_replicas": replicas or config["num_replicas"]}
        if resize and wanted != config:
            if wanted["num_replicas"] > 1 and not info.get("cluster", {}).get("name"):  # 2.9 would only pretend
                raise BusError("HAIRSPRING_STREAM_REPLICAS is above 1, and this server is not in a cluster")
            if (await self.state()).size > capacity:
                raise BusError("the stream holds more than HAIRSPRING_STREAM_BYTES; shrinking it would delete events")
            await self.call("STREAM.UPDATE", wanted)

    async def ensure_for_signals(self, settings: Config) -> bool:
        """Whether it was there already."""
        try:
            await self.call("STREAM.INFO")
            return True
        except JetStreamError as error:
            if error.code != _NO_STREAM:
                raise
        # It must not answer requests, which the listener does. Its test for repeats ignores the subject, so is kept short.
        config = {
            "name": self.name,
            "subjects": [f"{self._subjects.signals}.*"],
            "no_ack": True,
            "duplicate_window": 10**8,
        }
        storage = {"storage": "file", "discard": "new", "max_bytes": _SIGNAL_BYTES}
        await self.call("STREAM.CREATE", config | storage | {"num_replicas": settings.stream_replicas or 1})
        return False

    async def create_consumer(self, config: dict[str, Any], inactive_seconds: int | None = 60) -> Any:
        """One that is private, and acknowledges nothing."""
        private = config | {"ack_policy": "none", "mem_storage": True, "num_replicas": 1}
        private["inactive_threshold"] = inactive_seconds and inactive_seconds * 10**9
        try:
            return await self.call("CONSUMER.CREATE", {"stream_name": self.name, "config": private})
        except JetStreamError as error:
            if error.code != _THRESHOLD_TOO_LONG or inactive_seconds is None:
                raise
        return await self.create_consumer(config, None)  # it then gets the stream's own limit

    async def delete_consumer(self, name: str) -> None:
        with suppress(BusError):
            await self.link.publish(Outgoing(f"{self.subject('CONSUMER.DELETE')}.{name}", b""), self.link.new_inbox())

    async def read_clock(self) -> int:
        """NATS tells its time only as that at which it made something."""
        consumer = await self.create_consumer({"deliver_policy": "new"})
        await self.delete_consumer(consumer["name"])
        return _nanoseconds(consumer["created"])

    async def state(self) -> StreamState:
        info = await self.call("STREAM.INFO")
        if "cluster" in info and not info["cluster"].get("leader"):
            raise BusError("the stream has no leader")  # a follower's answer may be behind, which would look like loss
        state = info["state"]
        last = Position(state["last_seq"], _nanoseconds(state["last_ts"]))
        config, followers = info["config"], info.get("cluster", {}).get("replicas", ())
        behind = config["num_replicas"] - 1 - sum(peer["current"] and not peer.get("offline") for peer in followers)
        return StreamState(
            max(state["first_seq"], 1), last, state["bytes"], config["max_bytes"], config["retention"], max(0, behind)
        )

    async def time_at(self, sequence: int) -> int | None:
        try:
            return _nanoseconds((await self.call("STREAM.MSG.GET", {"seq": sequence}))["message"]["time"])
        except JetStreamError as error:
            if error.code != _NO_MESSAGE:
                raise
            return None

    async def first_after(self, time: int, low: int, high: int) -> int:
        """The lowest sequence from `low` whose message is later than `time`; `high` if none below that is."""
        while low < high:
            middle = (low + high) // 2
            found = await self.time_at(middle)
            if found is None or found > time:  # erring low at a hole reads a little more, and skips nothing
                high = middle
            else:
                low = middle + 1
        return low

    async def purge_below(self, sequence: int) -> None:
        if sequence > 1:  # the server takes 0 or 1 to mean everything
            await self.call("STREAM.PURGE", {"seq": sequence})
