"""serve and migrate."""

from argparse import Namespace
from contextlib import suppress
from importlib import import_module

from hairspring_core.bus.bus import Bus
from hairspring_core.bus.link import BusError
from hairspring_core.bus.stream import JetStreamError, Stream
from hairspring_core.config import Config, ConfigError, from_environment
from hairspring_core.runtime.logs import configure_logs
from hairspring_core.store import migrate as migrations
from hairspring_services.cli.output import print_json


async def serve(arguments: Namespace) -> None:
    configure_logs(arguments.service)
    await import_module(f"hairspring_services.{arguments.service.replace('-', '_')}.service").main(from_environment())


async def bring_up_to_date(config: Config) -> list[str]:
    applied = await migrations.migrate(config.database_url, config.database_pooled)
    bus = Bus(config, "migrate")
    try:
        await Stream(await bus.connect(), bus.subjects).ensure(config, resize=True)
        with suppress(JetStreamError):  # the listener reports it, and does without
            await Stream(bus.link, bus.subjects, bus.subjects.signal_stream).ensure_for_signals(config)
    except BusError as error:
        raise ConfigError(
            f"Cannot set up the stream ({error}); check HAIRSPRING_NATS_URL, and that JetStream is on."
        ) from None
    finally:
        await bus.stop()
    return applied


async def migrate(arguments: Namespace) -> None:
    configure_logs("migrate")
    applied = await bring_up_to_date(from_environment())
    if arguments.json:
        print_json({"applied": applied})
    else:
        print("".join(f"Applied {name}\n" for name in applied) + "The database and the stream are up to date.")
