"""Topics: dotted names, and patterns over them with the NATS wildcards * and >."""

from hairspring_core.values import limits
from hairspring_core.values.data import excerpt


def check_pattern(pattern: str, what: str = "topic") -> None:
    shown = f"the {what} {excerpt(pattern, 80)!r}"
    if not pattern.isprintable() or " " in pattern:
        raise ValueError(f"{shown} holds a space or a control character")
    if len(pattern.encode()) > limits.TOPIC_BYTES:
        raise ValueError(f"{shown} is longer than the limit of {limits.TOPIC_BYTES} bytes")
    parts = pattern.split(".")
    if "" in parts:
        raise ValueError(f"{shown} has an empty part; write a dotted name like orders.created")
    if ">" in parts[:-1] or any(len(part) > 1 and ("*" in part or ">" in part) for part in parts):
        raise ValueError(f"{shown} misplaces a wildcard: * stands for one whole part, and a final > for the rest")


def check_topic(topic: str, what: str = "topic") -> None:
    if "*" in topic or ">" in topic:
        raise ValueError(f"the {what} {excerpt(topic, 80)!r} holds a wildcard; only a trigger may use * and >")
    check_pattern(topic, what)


def matches(pattern: str, topic: str) -> bool:
    wanted, parts = pattern.split("."), topic.split(".")
    if wanted[-1] == ">":
        wanted.pop()
        if len(parts) <= len(wanted):
            return False
    elif len(parts) != len(wanted):
        return False
    return all(want in ("*", part) for want, part in zip(wanted, parts, strict=False))


def root(topic: str) -> str:
    """The first part, which reserves the topic when it is a webhook's name."""
    return topic.partition(".")[0]
