"""The definitions under test, and what their author expects of them."""

from datetime import UTC, datetime

RATE = 10  # starts a second
CAP = 3
SILENCE = 2.0
STEP_TIMEOUT = 5
SLOW = "{{ event.data | list | map('sha256') | sort | length }}"
WEBHOOK_SECRET = "the drill's webhook"

# The triggers that each topic's events fire. `even` also has a condition.
LISTENERS = {
    "job": ("job", "even"),
    "hook.job": ("hooked",),
    "rated": ("rated",),
    "capped": ("capped",),
    "ordered": ("ordered",),
    "task": ("task",),
    "function": ("function",),
    "gated": ("gated",),
    "campaign": ("campaign",),
    "doomed": ("doomed",),
    "beat": ("beat",),
}
SCHEDULES = ("every-firing", "latest-firing")
CALLERS = (
    "job",
    "hooked",
    "rated",
    "capped",
    "ordered",
    "task",
    "gated",
    "every-firing",
    "call:child",
)  # one outside call a run
THROTTLED = ("rated", "capped", "ordered", "gated")  # new work may rightly wait behind old
# Each run of the first makes one of the second, whose key is the id of the event that began the chain.
CHAINS = (("job", "echo"), ("echo", "echo-again"), ("function", "call:child"))
STEADY = (*(name for names in LISTENERS.values() for name in names), *SCHEDULES, "echo", "echo-again", "follower")


def definitions(target_url, schedules_begin):
    def call(**more):
        request = {"url": f"{target_url}/step", "json": {"run": "{{ run.id }}", **more}}
        return {"id": "call", "http": request, "timeout": f"{STEP_TIMEOUT}s"}

    def tell(topic, origin):
        return {"id": "tell", "publish": {"topic": topic, "data": {"origin": origin}}}

    def on(topic, **options):
        return {"event": {"topic": topic}, **options}

    def each_second(missed):
        start = datetime.fromtimestamp(schedules_begin, UTC).isoformat()
        return {"schedule": {"every": "1s", "start_at": start, "missed": missed}}

    note, nap = {"id": "note", "set": 1}, {"id": "nap", "wait": {"for": "50ms"}}
    key, origin = "{{ event.data.key }}", "{{ event.data.origin }}"
    pick = {"id": "pick", "audience": {"items": "{{ event.data.records }}", "id": "{{ record }}"}}
    fulfil = {**call(record="{{ record }}"), "for_each": {"audience": "pick"}, "channel": "mail", "parallel": 3}
    work = {
        "job": (on("job"), [call(), nap, tell("echo", "{{ event.id }}")]),
        "even": (on("job", when={"even": True}), [note]),
        # With no ids kept, an event that was published twice would show.
        "echo": (on("echo", key=origin, dedupe=False), [tell("echo-again", origin)]),
        "echo-again": (on("echo-again", key=origin, dedupe=False), [note]),
        "follower": ({"activity": {"trigger": "job"}}, [note]),
        "hooked": (on("hook.job"), [call()]),
        "rated": (on("rated", rate_limit={"per_second": RATE}), [call()]),
        "capped": (on("capped", concurrency={"total": CAP}), [call(), nap]),
        "ordered": (on("ordered", key=key, concurrency={"per_key": 1}), [call()]),
        "task": (on("task"), [{"id": "call", "task": {"name": "report"}}]),
        "function": (on("function", key="{{ event.id }}"), [{"id": "function", "code": {"calls": ["child"]}}]),
        "gated": (on("gated", constraints=[{"external": {"name": "go"}}]), [call()]),
        "campaign": (on("campaign"), [pick, fulfil]),
        "doomed": (on("doomed"), [{"id": "fail", "fail": "as it should", "retry": {"max": 0}}]),
        "beat": (on("beat"), [note]),
        "silent": (on("beat", key=key, silence=f"{SILENCE}s"), [note]),
        "slow-step": (on("slow-step"), [{"id": "hash", "set": SLOW}]),
        "slow-key": (on("slow-key", key=SLOW), [note]),
        "large": (on("large"), [note]),
        "every-firing": (each_second("all"), [call()]),
        "latest-firing": (each_second("once"), [note]),
    }
    retry = {"max": 20, "delay": "200ms"}
    return {
        "webhooks": {"hook": {"verify": "github", "secret": "HOOK"}},
        "workflows": {name: {"steps": steps} for name, (_, steps) in work.items()}
        | {"child": {"steps": [call() | {"retry": retry}]}},
        "triggers": {name: {"workflow": name, "retry": retry, **trigger} for name, (trigger, _) in work.items()},
        "contacts": {"pager": {"webhook": "PAGER"}},
        "alerts": {"failures": {"events": "run_failed", "triggers": ["doomed"], "to": "pager", "digest": "500ms"}},
    }
