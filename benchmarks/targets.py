"""Each target: what is measured, and the figure that it is held to."""

import math

import speed


def verdict(text, figure, at_least=-math.inf, at_most=math.inf):
    word = "not compared" if math.isnan(figure) else "met" if at_least <= figure <= at_most else "MISSED"
    return f"{text} (target: {f'at most {at_most}' if at_most < math.inf else f'at least {at_least}'}; {word})"


async def s1(bench):
    ours = (await bench.ours(speed.one_set_step))["runs_per_s"]
    dbos, pgqueuer = [await bench.peer(name, "W1", "runs_per_s") for name in ("dbos", "pgqueuer")]
    text = f"one set step: {ours:,} runs/s; PgQueuer {pgqueuer:,.0f}; DBOS {dbos:,.0f}; {ours / dbos:.1f} times DBOS"
    return [verdict(text, ours / dbos, at_least=20)]


async def s3(bench):
    ours = (await bench.ours(speed.one_http_step))["runs_per_s"]
    dbos, pgqueuer = [await bench.peer(name, "W1h", "runs_per_s") for name in ("dbos", "pgqueuer")]
    text = f"one http step: {ours:,} runs/s; DBOS {dbos:,.0f}; PgQueuer {pgqueuer:,.0f}; {ours / pgqueuer:.2f} times PgQueuer"
    return [verdict(text, ours / pgqueuer, at_least=1)]


async def s5(bench):
    ours = (await bench.ours(speed.latency))["p99_ms"]
    dbos, pgqueuer = [await bench.peer(name, "W3", "p99_ms") for name in ("dbos", "pgqueuer")]
    text = f"publish to step start, p99: {ours} ms; PgQueuer {pgqueuer}; DBOS {dbos}; {ours / dbos:.2f} of DBOS"
    return [verdict(text, ours / dbos, at_most=0.5)]


TARGETS = {"S1": s1, "S3": s3, "S5": s5}
