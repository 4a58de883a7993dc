"""The applied webhooks, never older than the request that asks for them."""

import msgspec

from hairspring._batcher import Batcher
from hairspring_core.definitions.webhooks import Webhook
from hairspring_core.store.database import Database
from hairspring_core.store.definitions.webhooks import webhook_specs, webhooks_revision
from hairspring_core.values import data


def _decode(spec: str) -> Webhook | str:
    try:
        return data.decode_as(spec, Webhook)
    except msgspec.ValidationError as error:
        return str(error)


class Webhooks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._revision: int | None = -1
        self._webhooks: dict[str, Webhook | str] = {}
        self._reader = Batcher(self._read, most=100_000)

    async def current(self) -> dict[str, Webhook | str]:
        """One that cannot be read has the cause in its place, so that its topics stay closed to other senders."""
        return await self._reader.submit(None)

    async def _read(self, _: list[None]) -> dict[str, Webhook | str]:
        revision = await webhooks_revision(self._database)
        if revision != self._revision:
            specs = await webhook_specs(self._database)
            self._webhooks = {name: _decode(spec) for name, spec in specs.items()}
            self._revision = revision
        return self._webhooks
