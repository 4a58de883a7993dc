"""The applied webhooks, never older than the request that asks for them."""

import msgspec

from hairspring._batcher import Batcher
from hairspring_core.definitions.webhooks import Webhook
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.webhooks import webhook_specs, webhooks_revision


class Webhooks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._revision: int | None = -1
        self._webhooks: dict[str, Webhook] = {}
        self._reader = Batcher(self._read, most=100_000)

    async def current(self) -> dict[str, Webhook]:
        return await self._reader.submit(None)

    async def _read(self, _: list[None]) -> dict[str, Webhook]:
        revision = await webhooks_revision(self._database)
        if revision != self._revision:
            specs = await webhook_specs(self._database)
            self._webhooks = {name: msgspec.json.decode(spec, type=Webhook) for name, spec in specs.items()}
            self._revision = revision
        return self._webhooks
