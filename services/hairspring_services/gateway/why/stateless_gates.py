"""Takes an event through the gates that need no state, once more, for every trigger that listened to its topic."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, partial
from typing import Any

from hairspring_core.bus.history import Retained
from hairspring_core.gates.matches import BasicCause, Match, barrier, is_unverified, match_trigger, match_wait
from hairspring_core.gates.rule import Listener
from hairspring_core.gates.trial import findings
from hairspring_core.messages.answers import Outcome, Verdict
from hairspring_core.values import topics
from hairspring_core.values.times import format_instant
from hairspring_services.gateway.trigger_versions import Version, VersionsAtRevision
from hairspring_services.gateway.unreadable import unreadable_note

_MOST_COMPARED = 300


@dataclass(slots=True)
class TriggerCheck:
    """One trigger's verdict in the making. While its outcome is `pending`, only what was recorded can say how it ended."""

    version: Version
    verdict: Verdict
    match: Match[Version, BasicCause, Any] | None = None
    is_replay: bool = False

    def close(self, outcome: Outcome, detail: str) -> TriggerCheck:
        self.verdict.outcome, self.verdict.detail = outcome, detail
        return self


class StatelessGates:
    def __init__(self, retained: Retained, at_revision: VersionsAtRevision) -> None:
        self._retained, self._event, self._at_revision = retained, retained.event, at_revision
        self.cause = BasicCause.of(self._event)
        self._topic = self._event.topic or ""
        self._fits = cache(partial(topics.matches, topic=self._topic))
        self._is_unverified = is_unverified(self._event, at_revision.webhooks)

    def checks(self) -> Iterator[TriggerCheck]:
        if self._retained.trigger_id is not None:
            for version in self._at_revision.past:
                if version.trigger_id == self._retained.trigger_id:
                    yield TriggerCheck(version, Verdict(version.rule.name, "source", "pending", "", []))
            return
        checked = {version.trigger_id for version in self._at_revision.unreadable}
        for version in self._at_revision.past:
            if any(map(self._fits, version.patterns)):
                checked.add(version.trigger_id)
                yield from self._checks_of(version, False)
        for version in self._at_revision.later:
            if version.trigger_id in checked or not any(map(self._fits, version.patterns)):
                continue
            if version.replays_from <= self._event.arrived_at:
                checked.add(version.trigger_id)
                yield from self._checks_of(version, True)
            elif version.id not in self._at_revision.ended and any(map(self._fits, version.rule.topics)):
                detail = "it listens to this topic now, and did not when the event was published"
                yield TriggerCheck(version, Verdict(version.rule.name, "source", "too_early", detail, []))

    def unreadable(self) -> Iterator[Verdict]:
        """Of the triggers that may have taken the event, and cannot be tried again."""
        target = self._retained.trigger_id
        for version in self._at_revision.unreadable:
            if any(map(self._fits, version.patterns)) if target is None else version.trigger_id == target:
                yield Verdict(version.name, "source", "unknown", unreadable_note("its definition", version.cause), [])

    def _checks_of(self, version: Version, is_replay: bool) -> Iterator[TriggerCheck]:
        for listener in (version.rule, version.rule.canceller, *version.waits):
            if listener and any(map(self._fits, listener.topics)):
                verdict = Verdict(version.rule.name, "source", "pending", "", [])
                verdict.changed_since = version.id in self._at_revision.changed
                if listener is not version.rule:
                    verdict.through = "cancel_on" if listener is version.rule.canceller else "wait_for"
                yield self._judge(TriggerCheck(version, verdict, None, is_replay), listener)

    def _judge(self, check: TriggerCheck, listener: Listener) -> TriggerCheck:
        version, verdict, event = check.version, check.verdict, self._event
        if self._retained.is_whole:
            verdict.tests = findings(listener, event, self.cause.scope)
        if self._is_unverified:
            return check.close("unverified", f"only the webhook {topics.root(self._topic)!r} may deliver this topic")
        if verdict.through == "source":
            if not version.enabled:
                return check.close("disabled", "it was disabled when the event was published")
            if (barred := barrier(version, event)) == "disabled":
                return check.close(barred, f"its disable_at, {format_instant(version.disable_at)}, had passed")
            if barred:
                return check.close(barred, f"it takes only events that the webhook {version.rule.webhook!r} verified")
        if not self._retained.is_whole:
            return check
        if verdict.through == "wait_for":
            check.match = match_wait(version, self.cause, listener, "", listener, event)
        else:
            check.match = match_trigger(version, self.cause, verdict.through == "cancel_on", event)
        if check.match is None:
            return check.close("unmatched", unmatched(verdict))
        verdict.key = check.match.key
        return check

    def near_topics(self) -> list[str]:
        """Patterns that differ from the topic by a slip, or would match it with a part more or less."""
        parts = self._topic.casefold().split(".")
        patterns = {
            pattern for version in (*self._at_revision.past, *self._at_revision.later) for pattern in version.patterns
        }
        letters = set(self._topic.casefold()) | {"*", ">"}
        likely = sorted(patterns, key=lambda pattern: (len(letters ^ set(pattern.casefold())), pattern))
        filled: dict[str, str] = {}
        for pattern in likely[:_MOST_COMPARED]:
            wanted = enumerate(pattern.casefold().split("."))
            like = ".".join(parts[at] if part in ("*", ">") and at < len(parts) else part for at, part in wanted)
            filled.setdefault(like, pattern)
        return [filled[like] for like in get_close_matches(".".join(parts), filled, 5, 0.7)]


def unmatched(verdict: Verdict) -> str:
    where = "its when" if verdict.through == "source" else f"the when of its {verdict.through}"
    return f"{where} does not hold"
