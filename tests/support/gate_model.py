"""What the manual says the gates do, written as plainly as possible. It shares no code with the product.

An event's data has a key `k`, a version `v`, a flag `on` and a business identity `biz`, any of which may be missing.
"""

import math
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Arrival:
    at: float
    topic: str
    id: str
    data: dict


@dataclass
class Run:
    at: float
    key: str | None
    events: list[str]
    state: str = "pending"


@dataclass
class Options:
    """Durations are seconds. `window` is the name of one, followed by its two settings."""

    topics: list[str]
    keyed: bool = True
    version: bool = False
    when: bool = False
    on_change: str | None = None
    remember: float | None = 3600
    by: bool = False
    window: tuple = (None, None, None)
    cancel_topic: str | None = None
    cancel_when: bool = False
    lookback: float | None = None

    def definition(self):
        def span(seconds):
            return seconds and f"{seconds}s"

        def given(**options):
            return {name: value for name, value in options.items() if value}

        kind, first, second = self.window
        windows = {
            "debounce": given(quiet=span(first), max=span(second)),
            "batch": given(size=first, wait=span(second)),
            "threshold": given(count=first, within=span(second)),
            "join": given(within=span(first)),
            "silence": span(first),
        }
        cancel = given(
            topic=self.cancel_topic,
            key="{{ event.data.k }}",
            when=self.cancel_when and {"on": False},
            lookback=span(self.lookback),
        )
        dedupe = given(by=self.by and "{{ event.data.biz }}", **{"for": span(self.remember)})
        return {
            "event": {"topic": self.topics},
            "dedupe": dedupe if self.remember else False,
            **({kind: windows[kind]} if kind else {}),
            **given(
                key=self.keyed and "{{ event.data.k }}",
                version=self.version and "{{ event.data.v }}",
                when=self.when and {"on": True},
                on_change=self.on_change and {"first_sight": self.on_change},
                cancel_on=self.cancel_topic and cancel,
            ),
        }


@dataclass
class Model:
    """No run ever starts here, so a cancellation stops all of its key's."""

    options: Options
    runs: list[Run] = field(default_factory=list)
    drops: list[tuple[str, str]] = field(default_factory=list)
    seen: dict = field(default_factory=dict)
    newest: dict = field(default_factory=dict)
    was_on: dict = field(default_factory=dict)
    cancelled_at: dict = field(default_factory=dict)
    held: dict = field(default_factory=dict)

    def play(self, arrivals, until):
        for event in arrivals:
            self._pass_time(event.at)
            if event.topic == self.options.cancel_topic:
                self._cancel(event)
            if event.topic in self.options.topics:
                self._sift(event)
        self._pass_time(until)
        return self

    def _is_repeat(self, event, *identity):
        if not self.options.remember:
            return False
        if event.at - self.seen.get(identity, -math.inf) < self.options.remember:
            self.drops.append((event.id, "duplicate"))
            return True
        self.seen[identity] = event.at
        return False

    def _cancel(self, event):
        if self.options.cancel_when and event.data["on"]:
            return
        if self._is_repeat(event, "cancel", event.id):
            return
        if "k" not in event.data:
            self.drops.append((event.id, "cancel_failed"))
            return
        key = str(event.data["k"])
        self.held.pop(key, None)
        self.cancelled_at[key] = event.at
        for run in self.runs:
            if run.key == key and run.state == "pending":
                run.state = "stopped"

    def _sift(self, event):
        options, data = self.options, event.data
        matches = data["on"] or not options.when
        is_faulty = (options.keyed and "k" not in data) or (options.version and type(data.get("v")) is not int)
        if not matches and (is_faulty or not (options.version or options.on_change)):
            return
        if self._is_repeat(event, "event", event.topic, event.id):
            return
        if is_faulty:
            self._fail(event)
            return
        side = event.topic if options.window[0] == "join" else None
        key = str(data["k"]) if options.keyed else None
        if options.version:
            if data["v"] < self.newest.get(key, -math.inf):
                self.drops.append((event.id, "stale"))
                return
            self.newest[key] = data["v"]
        was_on, self.was_on[key] = self.was_on.get(key, options.on_change == "record"), matches
        if not matches:
            return
        if options.on_change and was_on:
            self.drops.append((event.id, "unchanged"))
        elif options.by and "biz" not in data:
            self._fail(event)
        elif not (options.by and self._is_repeat(event, "business", side, data["biz"])):
            self._gather(key, event)

    def _fail(self, event):
        self.runs.append(Run(event.at, None, [event.id], "failed"))

    def _gather(self, key, event):
        kind, first, second = self.options.window
        cancelled = event.at - self.cancelled_at.get(key, -math.inf) < (self.options.lookback or 0)
        if not kind:
            self.runs.append(Run(event.at, key, [event.id], "stopped" if cancelled else "pending"))
            return
        if cancelled:
            self.drops.append((event.id, "cancelled"))
            return
        held = self.held.setdefault(key, [])
        held.append(event)
        if kind == "batch" and len(held) == first:
            self._fire(key, event.at, held)
        elif kind == "threshold":
            recent = [other for other in held if event.at - other.at < second]
            if len(recent) == first:
                self._fire(key, event.at, recent)
        elif kind == "join":
            latest = {other.topic: place for place, other in enumerate(held) if event.at - other.at < first}
            if len(latest) == len(self.options.topics):
                self._fire(key, event.at, [held[place] for place in sorted(latest.values())])

    def _pass_time(self, now):
        kind, first, second = self.options.window
        for key, held in list(self.held.items()):
            if kind in ("debounce", "silence"):
                due, events = min(held[-1].at + first, held[0].at + (second or math.inf)), held[-1:]
            else:
                due, events = held[0].at + ((kind == "batch" and second) or math.inf), held
            if due <= now:
                self._fire(key, due, events)

    def _fire(self, key, at, events):
        self.runs.append(Run(at, key, [event.id for event in events]))
        del self.held[key]


def random_window(random, kind):
    short, long = random.randint(2, 12), random.randint(12, 40)
    return {
        None: (None, None, None),
        "debounce": (kind, short, random.choice([None, long])),
        "batch": (kind, random.randint(1, 6), random.choice([None, short, long])),
        "threshold": (kind, random.randint(1, 4), long),
        "join": (kind, long, None),
        "silence": (kind, short, None),
    }[kind]


def random_options(random, prefix, kind):
    def sometimes(chance=0.4):
        return random.random() < chance

    names = ["a", "b", "c"][: random.randint(2 if kind == "join" else 1, 3)]
    options = Options([f"{prefix}.{name}" for name in names], window=random_window(random, kind))
    options.keyed, options.version, options.when = sometimes(0.85), sometimes(), sometimes(0.6)
    options.on_change = random.choice([None, "fire", "record"]) if options.when else None
    options.remember = random.choice([None, 10, 3600])
    options.by = bool(options.remember) and sometimes()
    if options.keyed and sometimes(0.5):
        options.cancel_topic = f"{prefix}.{random.choice(['stop', 'stop', 'b'])}"
        options.cancel_when, options.lookback = sometimes(), random.choice([None, 3, 15])
    return options


def random_arrivals(random, prefix, start, count):
    """Duplicated, out of order and now and then malformed. Times are whole seconds, so that many meet a timer exactly."""
    sent = []
    for number in range(count):
        data = {"k": random.choice(["x", "y", 7, "7"]), "v": number // 2, "biz": random.randrange(count // 2)}
        data = {name: value for name, value in data.items() if random.random() > 0.04}
        data["on"] = random.random() < 0.65
        data["padding"] = "." * random.choice([0, 0, 0, 600, 2000])
        if random.random() < 0.02:
            data["v"] = random.choice(["soon", None, True, [1]])
        topic = f"{prefix}.{random.choice(['a', 'a', 'a', 'a', 'b', 'b', 'b', 'c', 'c', 'stop'])}"
        for _ in range(random.choice([1, 1, 1, 1, 2, 3])):
            sent.append((number + random.choice([0, 0, random.uniform(0, 20)]), topic, f"e-{number}", data))
    arrivals, at = [], start
    for _, *event in sorted(sent, key=lambda event: event[0]):
        at += random.choice([0, 0, 1, 1, 1, 2, 3, 9])
        arrivals.append(Arrival(at, *event))
    return arrivals
