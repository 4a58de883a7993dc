"""The operations of the API. Results are its JSON, as plain dictionaries."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Self
from uuid import uuid4

from hairspring.client.transport import Transport
from hairspring.messages.access import Role
from hairspring.messages.control import Action
from hairspring.runs.states import ENDINGS, Mode, State
from hairspring.values import limits
from hairspring.values.data import encode

Json = dict[str, Any]


class Client:
    """Talks to the gateway at `url`, else HAIRSPRING_URL, else a local `hairspring up`. Raises HairspringError."""

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 120) -> None:
        self._transport = Transport(url, token, timeout)
        self._call = self._transport.call

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    async def _json(self, method: str, *path: str, **options: Any) -> Json:
        result: Json = await self._call(method, *path, **options)
        return result

    async def _items(self, *path: str, limit: int | None, **query: Any) -> AsyncIterator[Json]:
        cursor = None
        while limit is None or limit > 0:
            size = min(limit or limits.PAGE, limits.PAGE)
            page = await self._call("GET", *path, query={**query, "limit": size, "cursor": cursor})
            for item in page["items"]:
                yield item
            if (cursor := page["next"]) is None:
                return
            limit = limit and limit - len(page["items"])

    async def emit(self, topic: str, data: Any = None, *, id: str | None = None) -> str:
        """Publishes an event, and returns its id once it is on disk."""
        key = str(uuid4()) if id is None else id
        body = encode({} if data is None else data)
        return str((await self._call("POST", "events", topic, body=body, key=key))["id"])

    async def emit_many(self, topic: str, events: Iterable[Any], *, ids: Iterable[str] | None = None) -> list[str]:
        """Publishes up to 10,000 events, given by their data: in order, and all or none. Returns their ids."""
        named = ((event, str(uuid4())) for event in events) if ids is None else zip(events, ids, strict=True)
        body = encode([{"data": event, "id": id} for event, id in named])
        return list((await self._call("POST", "events", topic, "batch", body=body))["ids"])

    def events(self, *, topic: str | None = None, limit: int | None = None) -> AsyncIterator[Json]:
        """Retained events, newest first. `topic` may hold wildcards."""
        return self._items("events", limit=limit, topic=topic)

    async def why(
        self,
        subject: str,
        *,
        kind: str | None = None,
        topic: str | None = None,
        trigger: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        progress: Callable[[Json], None] | None = None,
    ) -> Json:
        """Its `trigger`, `run` and `event` explain each thing of that name or id. `progress` follows a long search."""
        query = {"subject": subject, "kind": kind, "topic": topic, "trigger": trigger, "limit": limit}
        while True:
            answer = await self._json("GET", "why", query={**query, "cursor": cursor})
            if answer["trigger"] or answer["run"] or answer["event"] or not (cursor := answer["next"]):
                return answer
            if progress:
                progress(answer)

    async def apply(
        self,
        definitions: Mapping[str, Any],
        *,
        owner: str = "default",
        prune: bool = False,
        take_over: bool = False,
        allow_ended: bool = False,
        dry_run: bool = False,
    ) -> Json:
        query = {"owner": owner, "prune": prune, "take_over": take_over, "allow_ended": allow_ended, "dry_run": dry_run}
        return await self._json("PUT", "definitions", body=encode(definitions), query=query)

    async def plan(
        self,
        definitions: Mapping[str, Any],
        *,
        since: str = "24h",
        owner: str = "default",
        prune: bool = False,
        limit: int | None = None,
    ) -> Json:
        """What these would have fired on retained events, beside the applied ones. It changes nothing."""
        query = {"since": since, "owner": owner, "prune": prune, "limit": limit}
        return await self._json("POST", "plan", body=encode(definitions), query=query)

    async def export(self, *, owner: str | None = None) -> Json:
        return await self._json("GET", "definitions", query={"owner": owner})

    def triggers(
        self,
        *,
        search: str | None = None,
        state: str | None = None,
        source: str | None = None,
        workflow: str | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[Json]:
        return self._items("triggers", limit=limit, search=search, state=state, source=source, workflow=workflow)

    def workflows(self, *, search: str | None = None, limit: int | None = None) -> AsyncIterator[Json]:
        return self._items("workflows", limit=limit, search=search)

    async def draft(self, name: str) -> Json:
        """A trigger and its own alert, to change and give to `save_draft`."""
        draft: Json = (await self._json("GET", "triggers", name, "draft"))["draft"]
        return draft

    async def preview_draft(self, draft: Mapping[str, Any], event: Mapping[str, Any] | None = None) -> Json:
        return await self._json("POST", "drafts", "preview", body=encode({"draft": draft, "event": event}))

    async def save_draft(self, draft: Mapping[str, Any]) -> Json:
        """Refused, with the status 409, if a new trigger's name is taken or an edited one has changed meanwhile."""
        return await self._json("POST", "drafts", "save", body=encode(draft))

    async def trigger(self, name: str) -> Json:
        return await self._json("GET", "triggers", name)

    async def put_trigger(self, name: str, definition: Mapping[str, Any]) -> Json:
        return await self._json("PUT", "triggers", name, body=encode(definition))

    async def _act(self, action: str, names: tuple[str, ...]) -> None:
        await self._call("POST", "triggers", action, body=encode({"names": names}))

    async def delete_trigger(self, *names: str) -> None:
        await self._act("delete", names)

    async def enable(self, *names: str) -> None:
        await self._act("enable", names)

    async def disable(self, *names: str) -> None:
        await self._act("disable", names)

    async def pause(self, *names: str) -> None:
        await self._act("pause", names)

    async def resume(self, *names: str) -> None:
        await self._act("resume", names)

    @property
    def url(self) -> str:
        return self._transport.url

    async def signal(self, guid: str, *, id: str | None = None) -> Any:
        """Sends an external constraint's signal. Calls with the same `id` count once."""
        return await self._call("POST", "constraints", guid, key=str(uuid4()) if id is None else id)

    async def fire(
        self,
        name: str,
        inputs: Mapping[str, Any] | None = None,
        *,
        key: str | None = None,
        data: Any = None,
        mode: Mode = "production",
        id: str | None = None,
    ) -> str:
        """Fires a trigger by hand, and returns the run's id. Calls with the same `id` get the same run."""
        body = encode({"inputs": inputs or {}, "key": key, "data": {} if data is None else data, "mode": mode})
        reply = await self._call("POST", "triggers", name, "fire", body=body, key=str(uuid4()) if id is None else id)
        return str(reply["run_id"])

    async def backfill(self, name: str, start: datetime | str, end: datetime | str, *, dry_run: bool = False) -> Json:
        """Makes a run for each firing of the schedule from `start` to `end` that has not had one."""
        body = encode({"from": start, "to": end, "dry_run": dry_run})
        return await self._json("POST", "triggers", name, "backfill", body=body)

    async def backfill_many(
        self, names: Iterable[str], start: datetime | str, end: datetime | str, *, dry_run: bool = False
    ) -> Json:
        """The same for several triggers. Returns each one's result by its name."""
        body = encode({"names": list(names), "from": start, "to": end, "dry_run": dry_run})
        return dict((await self._call("POST", "triggers", "backfill", body=body))["triggers"])

    def drops(self, trigger: str, *, limit: int | None = None) -> AsyncIterator[Json]:
        """Events that matched the trigger and made no run, newest first."""
        return self._items("triggers", trigger, "drops", limit=limit)

    def runs(
        self, *, trigger: str | None = None, state: State | None = None, limit: int | None = None
    ) -> AsyncIterator[Json]:
        """Newest first."""
        return self._items("runs", limit=limit, trigger=trigger, state=state)

    async def run(self, id: str) -> Json:
        return await self._json("GET", "runs", id)

    def records(
        self, run_id: str, *, step: str | None = None, state: str | None = None, limit: int | None = None
    ) -> AsyncIterator[Json]:
        """What became of the run's records; or, for an audience `step`, those that it selected."""
        return self._items("runs", run_id, "records", limit=limit, step=step, state=state)

    async def report_states(self, reports: Iterable[Mapping[str, Any]]) -> Json:
        """Up to 10,000, each with `trigger`, `channel`, `record` and `state`. Repeating them changes nothing."""
        return await self._json("POST", "records", "states", body=encode(list(reports)), key=str(uuid4()))

    async def control_run(
        self, action: Action, id: str, *, step: str | None = None, data: Any = None, forget_records: bool = False
    ) -> Json:
        """Returns the run, or after a rollback a count. `step` and `data` are for a release."""
        body = encode({"step": step, "data": data, "forget_records": forget_records})
        return await self._json("POST", "runs", id, action, body=body, key=str(uuid4()))

    async def control_runs(
        self,
        action: Action,
        *,
        trigger: str | None = None,
        state: State | None = None,
        ids: list[str] | None = None,
        step: str | None = None,
        data: Any = None,
        forget_records: bool = False,
    ) -> Json:
        """Acts on the runs that meet all of `trigger`, `state` and `ids`. Returns `count`, `refused` and `refusals`."""
        wanted: Json = {"trigger": trigger, "state": state, "ids": ids, "step": step, "data": data}
        wanted["forget_records"] = forget_records
        total: Json = {"count": 0, "refused": 0, "refusals": []}
        while True:
            part = await self._json("POST", "runs", action, body=encode(wanted), key=str(uuid4()))
            total = {name: so_far + part[name] for name, so_far in total.items()}
            if part["next"] is None:
                return total
            wanted["cursor"] = part["next"]

    async def wait(self, id: str, *, timeout: float | None = None) -> Json:
        """The run, once it has finished in any way. Raises TimeoutError."""
        started = time.monotonic()
        async with asyncio.timeout(timeout):
            while (run := await self.run(id))["state"] not in ENDINGS:
                await asyncio.sleep(min(1.0, 0.01 + (time.monotonic() - started) / 10))
        return run

    def workers(self, *, pool: str | None = None, limit: int | None = None) -> AsyncIterator[Json]:
        return self._items("workers", limit=limit, pool=pool)

    async def worker(self, name: str) -> Json:
        return await self._json("GET", "workers", name)

    async def overview(self, period: str = "1h") -> Json:
        return await self._json("GET", "overview", query={"period": period})

    async def services(self) -> list[Json]:
        return list((await self._call("GET", "services"))["items"])

    async def upcoming(self, *, timezone: str | None = None) -> Json:
        """The next firings of schedules, and their number in each hour of the coming week."""
        while True:
            week = await self._json("GET", "upcoming", query={"timezone": timezone})
            if week["counted"] == week["schedules"]:
                return week

    def calendars(self, *, limit: int | None = None) -> AsyncIterator[Json]:
        return self._items("calendars", limit=limit)

    async def calendar(self, name: str, *, year: int | None = None) -> Json:
        return await self._json("GET", "calendars", name, query={"year": year})

    def queues(self, *, limit: int | None = None) -> AsyncIterator[Json]:
        return self._items("queues", limit=limit)

    async def queue(self, name: str) -> Json:
        return await self._json("GET", "queues", name)

    def items(
        self, queue: str, *, state: str | None = None, reference: str | None = None, limit: int | None = None
    ) -> AsyncIterator[Json]:
        """Oldest first."""
        return self._items("queues", queue, "items", limit=limit, state=state, reference=reference)

    async def item(self, queue: str, id: str) -> Json:
        return await self._json("GET", "queues", queue, "items", id)

    async def add_item(
        self,
        queue: str,
        data: Any,
        *,
        reference: str | None = None,
        priority: str | None = None,
        defer_until: datetime | str | None = None,
    ) -> Json:
        """Its `id`, and whether it is a `duplicate`: the queue had that reference, and nothing was added."""
        body = encode({"data": data, "reference": reference, "priority": priority, "defer_until": defer_until})
        return await self._json("POST", "queues", queue, "items", body=body, key=str(uuid4()))

    async def add_items(self, queue: str, items: Iterable[Any]) -> list[Json]:
        """Each is a mapping of `add_item`'s arguments. If one is faulty, none is added."""
        reply = await self._call("POST", "queues", queue, "items", body=encode(list(items)), key=str(uuid4()))
        return list(reply["items"])

    async def retry_item(self, queue: str, id: str) -> Json:
        """Makes a failed item new again, and returns it."""
        return await self._json("POST", "queues", queue, "items", id, "retry")

    async def retry_items(self, queue: str) -> int:
        """The same for all of the queue's failed items. Returns how many."""
        return int((await self._call("POST", "queues", queue, "retry"))["count"])

    async def claim_items(
        self, queue: str, worker: str, *, max: int = 1, wait: float = 0, run_id: str | None = None
    ) -> list[Json]:
        """Leases up to `max` items, waiting up to `wait` seconds for the first."""
        body = encode({"worker": worker, "max": max, "wait": wait, "run_id": run_id})
        return list((await self._call("POST", "queues", queue, "claim", body=body))["items"])

    async def renew_items(self, queue: str, ids: Iterable[str]) -> list[str]:
        """Renews the leases of claimed items, and returns the ids that have lost theirs."""
        return list((await self._call("POST", "queues", queue, "heartbeat", body=encode({"ids": [*ids]})))["refused"])

    async def complete_items(self, queue: str, results: Iterable[Mapping[str, Any]]) -> list[str]:
        """Each has a claimed item's `id`, and `output` or `error`. Returns the ids that came too late."""
        body = encode({"results": list(results)})
        return list((await self._call("POST", "queues", queue, "complete", body=body))["refused"])

    async def create_token(
        self,
        name: str,
        role: Role,
        *,
        topics: list[str] | None = None,
        workflows: list[str] | None = None,
        owner: str | None = None,
        expires: datetime | str | None = None,
    ) -> Json:
        """The result's `token` is never shown again. `expires` is an instant, or a duration like 90d."""
        limited = {"topics": topics, "workflows": workflows, "owner": owner, "expires": expires}
        return await self._json("POST", "tokens", body=encode({"name": name, "role": role, **limited}))

    def tokens(self, *, limit: int | None = None) -> AsyncIterator[Json]:
        return self._items("tokens", limit=limit)

    async def token(self, name: str) -> Json:
        return await self._json("GET", "tokens", name)

    async def revoke_token(self, name: str) -> Json:
        return await self._json("DELETE", "tokens", name)

    def audit(
        self,
        *,
        actor: str | None = None,
        action: str | None = None,
        target: str | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[Json]:
        """Who changed or fired what, newest first."""
        return self._items("audit", limit=limit, actor=actor, action=action, target=target)

    async def console_link(self) -> str:
        """Signs a browser in as this client's token: once, within ten minutes."""
        return self._transport.url + str((await self._call("POST", "session", "codes"))["path"])

    def alerts(
        self, *, state: str | None = None, contact: str | None = None, limit: int | None = None
    ) -> AsyncIterator[Json]:
        """Messages of alerts and notify steps, newest first."""
        return self._items("alerts", limit=limit, state=state, contact=contact)

    async def alert(self, id: str) -> Json:
        return await self._json("GET", "alerts", id)

    async def resend_alert(self, id: str) -> Json:
        return await self._json("POST", "alerts", id, "resend")

    async def resend_alerts(self, *, contact: str | None = None) -> int:
        """Has every failed message, or one contact's, sent again. Returns how many."""
        return int((await self._call("POST", "alerts", "resend", body=encode({"contact": contact})))["count"])

    def incidents(self, *, limit: int | None = None) -> AsyncIterator[Json]:
        return self._items("incidents", limit=limit)
