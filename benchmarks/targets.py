"""Each target: what is measured, and the figure that it is held to."""

import math

import scale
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


async def s6(bench):
    ours, age = (await bench.ours(scale.schedules_due_together))["p99_ms"], await bench.ours(scale.schedule_age)
    dbos, pgqueuer = [await bench.peer(name, "W4", "p99_ms") for name in ("dbos", "pgqueuer")]
    text = f"10,000 schedules due at once, p99 lateness: {ours:,.0f} ms; DBOS {dbos:,.0f}; PgQueuer {pgqueuer:,.0f}"
    return [
        verdict(f"{text}; {ours / pgqueuer:.2f} of PgQueuer", ours / pgqueuer, at_most=0.333),
        f"finding a next firing: {age['new_us']} µs when a day old, {age['old_us']} µs when 30 years old",
    ]


def beside_s1(least, *workloads):
    async def target(bench):
        plain, lines = (await bench.ours(speed.one_set_step))["runs_per_s"], []
        for workload in workloads:
            ours = (await bench.ours(workload))["runs_per_s"]
            text = f"{workload.__name__.replace('_', ' ')}: {ours:,} runs/s; {ours / plain:.2f} of S1"
            lines.append(verdict(text, ours / plain, at_least=least))
        return lines

    return target


async def g6(bench):
    small, large = (await bench.ours(scale.silent_keys)).values()
    text = f"evaluator's memory under silence: {small['fired_mb']} MB with 10,000 keys, {large['fired_mb']} MB with 100,000"
    return [verdict(text, large["fired_mb"] / small["fired_mb"], at_most=1.25)]


async def g8(bench):
    ours = await bench.ours(scale.applying)
    return [
        verdict(f"applying 10,000 triggers: {ours['all_s']} s", ours["all_s"], at_most=10),
        verdict(f"changing one of them: {ours['one_ms']} ms", ours["one_ms"], at_most=200),
    ]


async def g9(bench):
    ours = await bench.ours(scale.idle)
    return [
        verdict(f"idle with 10,000 triggers: {ours['cpu_percent']}% of a core", ours["cpu_percent"], at_most=3),
        verdict(f"and {ours['rss_mb']} MB", ours["rss_mb"], at_most=600),
    ]


TARGETS = {
    "S1": s1,
    "S3": s3,
    "S5": s5,
    "S6": s6,
    "G1": beside_s1(0.8, scale.many_triggers),
    "G2": beside_s1(0.8, scale.beside_a_backlog, scale.over_a_long_history),
    "G3": beside_s1(0.6, scale.in_sequence_per_key, scale.under_rate_limits),
    "G6": g6,
    "G8": g8,
    "G9": g9,
}
