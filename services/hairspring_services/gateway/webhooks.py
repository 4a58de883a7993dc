"""The applied webhooks, never older than the request that asks for them."""

import msgspec

from hairspring._batcher import Batcher
from hairspring_core.definitions.webhooks import Webhook
from hairspring_core.store.database import Database


class Webhooks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._revision = -1
        self._webhooks: dict[str, Webhook] = {}
        self._reader = Batcher(self._read, most=100_000)

    async def current(self) -> dict[str, Webhook]:
        return await self._reader.submit(None)

    async def _read(self, _: list[None]) -> dict[str, Webhook]:
        revision = await self._database.fetchval("select max(id) from hairspring.revisions where webhooks is not null")
        if revision != self._revision:
            rows = await self._database.fetch(
                "select name, spec from hairspring.definitions where section = 'webhooks'"
            )
            self._webhooks = {row["name"]: msgspec.json.decode(row["spec"], type=Webhook) for row in rows}
            self._revision = revision
        return self._webhooks
