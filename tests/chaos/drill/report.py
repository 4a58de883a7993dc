"""The counts that a drill prints."""

import math
from collections import Counter

from chaos.drill import checker
from chaos.drill.workload import SCHEDULES


def counts(seen):
    events = seen.events.values()
    accepted = [event for event in events if event.receipts]
    fired = {run.event_id for run in seen.runs}
    routes = Counter(event.receipts[0].route for event in accepted)
    wiped = [event for event in accepted if checker.owed_since(event, seen.wipe) == math.inf]
    return {
        "faults": len(seen.faults),
        "kill -9s of services": seen.kills,
        "events sent": len(events),
        "events accepted": len(accepted),
        **{f"  by {route}": routes[route] for route in ("nats", "http", "webhook")},
        "  more than once": sum(len(event.receipts) > 1 for event in accepted),
        "  poison": sum(event.data is None for event in accepted),
        "  by nats alone, and wiped unread": sum(event.id not in fired for event in wiped),
        "internal messages repeated late": seen.echoes,
        "runs": len(seen.runs),
        "firings of schedules run": len(seen.runs_of(*SCHEDULES)),
        "firings counted as missed": seen.missed,
        "calls to the target and tasks": len(seen.calls),
        "  repeats, with the same key": len(seen.calls) - len({call.key for call in seen.calls}),
        "silences": len(seen.runs_of("silent")),
        "signals": len(seen.signals),
        "records fulfilled": len(seen.fulfilled),
        "failures told by alerts": checker.failures_told(seen),
    }


def peaks(seen):
    resumptions = [checker.resumption(fault, seen.runs, seen)[0] for fault in seen.faults]
    return {
        "most starts in a second, rate-limited": checker.busiest_second(seen),
        "most runs at once, capped": checker.most_capped(seen),
        "slowest resumption, seconds": round(max(resumptions, default=0), 1),
        "highest load average": round(max((fault.load_average for fault in seen.faults), default=0), 1),
    }


def table(drills):
    rows = {}
    for measure, combine in ((counts, sum), (peaks, max)):
        measured = [measure(seen) for seen in drills]
        rows |= {name: combine(each[name] for each in measured) for name in measured[0]}
    return "\n".join(f"{name:<40}{value:>8,}" for name, value in rows.items())
