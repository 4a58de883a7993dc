from datetime import datetime


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def busiest(runs, window):
    """The most starts in any closed sliding window of this many seconds."""
    starts = sorted(round(seconds(run["started_at"]) * 1e6) for run in runs if run["started_at"])
    most = first = 0
    for last, start in enumerate(starts):
        while starts[first] < start - window * 1e6:
            first += 1
        most = max(most, last - first + 1)
    return most
