"""Who may call a route. Each route names one of these sets as its `who`, or a union such as `ACT | SCHEDULERS`."""

from dataclasses import dataclass
from math import inf
from typing import get_args

from hairspring_core.messages.access import Ability, Role
from hairspring_core.values import topics

type Who = frozenset[Role]

ADMINISTER: Who = frozenset({"admin"})
DEFINE: Who = ADMINISTER
ACT: Who = DEFINE | {"operator"}
READ: Who = ACT | {"viewer"}
PUBLISH: Who = ACT | {"publisher"}
FEED: Who = PUBLISH | {"worker"}  # for data that has no topic, so not for a publisher that is limited to topics
WORK: Who = ADMINISTER | {"worker"}
SCHEDULERS: Who = frozenset({"scheduler"})  # a route that admits them must keep each to what it owns
EVERY_ROLE: Who = frozenset(get_args(Role))

_ABILITIES: dict[Ability, Who] = {"read": READ, "act": ACT, "define": DEFINE, "administer": ADMINISTER}


@dataclass(frozen=True, slots=True)
class Caller:
    """A token, as the gateway knows it."""

    name: str
    role: Role
    digest: bytes
    ends: float = inf  # by this process's monotonic clock
    topics: list[str] | None = None
    workflows: list[str] | None = None
    owner: str | None = None  # a scheduler's, as its triggers are stored
    pools: list[str] | None = None

    @property
    def abilities(self) -> list[Ability]:
        return [ability for ability, who in _ABILITIES.items() if self.role in who]

    def may_publish(self, topic: str) -> bool:
        return self.topics is None or any(topics.matches(pattern, topic) for pattern in self.topics)
