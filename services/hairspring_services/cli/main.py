"""Runs one command. Its module is imported only once it is chosen, which keeps --help quick."""

import os
import sys
from importlib import import_module

from hairspring_core.values.errors import UserError
from hairspring_services.cli.arguments import build_parser


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    arguments = build_parser().parse_args()
    module, function = arguments.handler.split(":")
    try:
        result = getattr(import_module(f"hairspring_services.cli.{module}"), function)(arguments)
        if result is not None:
            import uvloop

            uvloop.run(result)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except UserError as error:
        from hairspring_services.cli.output import report_failure

        report_failure(error, getattr(arguments, "json", False))
        sys.exit(1)
