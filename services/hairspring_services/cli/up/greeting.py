"""What `up` prints once it is running."""

import os
import shlex
from pathlib import Path
from typing import Any


def greeting(url: str, link: str, nats_url: str | None, folder: Path, document: dict[str, Any]) -> str:
    program = os.environ.get("HAIRSPRING_PROGRAM", "hairspring")  # ./dev sets it, for a checkout with nothing on PATH
    triggers = document.get("triggers", {})
    by_hand = [name for name, trigger in triggers.items() if "manual" in trigger]
    if by_hand:
        first = f"triggers fire {shlex.quote(by_hand[0])} --wait"
    else:
        first = "triggers list" if triggers else f"init && {program} apply definitions"
    lines = [f"Hairspring is running at {url}", f"  Console: {link}"]
    lines.append(f"           (this link signs in once; `{program} console` prints another)")
    if nats_url:
        lines.append(f"  Events:  {nats_url}")
    lines.append(f"  Data:    {folder}")
    if os.environ.get("HAIRSPRING_TOKEN"):
        lines.append(f"  Token:   from HAIRSPRING_TOKEN; clients need it too, and HAIRSPRING_URL={url}")
    else:
        lines.append(f"  Token:   in {folder / 'token'}; the command line finds it by itself")
    return "\n".join([*lines, "", f"Try, in another terminal:  {program} {first}", "Ctrl-C stops everything."])
