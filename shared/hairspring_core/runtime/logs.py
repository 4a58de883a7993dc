"""Logs: JSON lines on standard error, or plain lines on a terminal."""

import logging
import os
import sys

import structlog
from structlog.typing import Processor

from hairspring_core.config import ConfigError


def configure_logs(service: str) -> None:
    name = os.environ.get("HAIRSPRING_LOG_LEVEL", "info").upper()
    if name not in ("DEBUG", "INFO", "WARNING", "ERROR"):
        raise ConfigError("HAIRSPRING_LOG_LEVEL takes debug, info, warning or error.")
    # Tracebacks are formatted as plain text: the richer forms show local variables, which can hold secrets.
    plain = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else None
    )
    render: list[Processor] = (
        [plain] if plain else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    structlog.configure(
        processors=[
            lambda _, __, event: {"service": service, **event},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            *render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[name]),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # aiohttp would quote a malformed request, credentials and all.
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)
