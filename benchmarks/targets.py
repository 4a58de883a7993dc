"""Each target: what is measured, and the figure that it is held to."""

import math

import audiences
import constraints
import endurance
import polls
import reading
import scale
import speed
import starting
import testing
import waiting
import webhooks
import wide
import workers


def verdict(text, figure, at_least=-math.inf, at_most=math.inf):
    word = "not compared" if math.isnan(figure) else "met" if at_least <= figure <= at_most else "MISSED"
    return f"{text} (target: {f'at most {at_most}' if at_most < math.inf else f'at least {at_least}'}; {word})"


def beside_peers(workload, peers_workload, yardstick, least):
    async def target(bench):
        ours = (await bench.ours(workload))["runs_per_s"]
        peers = {name: await bench.peer(name.lower(), peers_workload, "runs_per_s") for name in ("DBOS", "PgQueuer")}
        listed = "; ".join(f"{name} {figure:,.0f}" for name, figure in peers.items())
        ratio = ours / peers[yardstick]
        return [
            verdict(
                f"{_words(workload)}: {ours:,} runs/s; {listed}; {ratio:.2f} times {yardstick}", ratio, at_least=least
            )
        ]

    return target


def _words(workload):
    return workload.__name__.replace("_", " ")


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


async def p1(bench):
    lines = []
    for steps in (1, 3, 10):
        ours = (await bench.ours(workers.function_of(steps)))["runs_per_s"]
        peer = await bench.peer("restate", f"send --steps {steps} -n {12_000 // (steps + 1)}", "runs_per_s")
        text = f"a function of {steps}: {ours:,} runs/s; Restate {peer:,.0f}; {ours / peer:.2f} times Restate"
        lines.append(verdict(text, ours / peer, at_least=4))
    return lines


async def p2(bench):
    ours, lines = await bench.ours(workers.calls), []
    for figure in ("p50_ms", "p99_ms"):
        peer = await bench.peer("restate", "call --steps 3 -n 525", figure)
        text = (
            f"a call of three steps, {figure[:3]}: {ours[figure]} ms; Restate {peer}; {ours[figure] / peer:.2f} of it"
        )
        lines.append(verdict(text, ours[figure] / peer, at_most=1))
    return lines


async def n1(bench):
    plain = (await bench.ours(workers.one_task_step))["runs_per_s"]
    ours = (await bench.ours(workers.one_task_step_beside_500_idle_workers))["runs_per_s"]
    shared = (await bench.ours(workers.one_task_step_shared_with_500_small_workers))["runs_per_s"]
    return [
        verdict(f"beside 500 idle workers: {ours:,} runs/s; {ours / plain:.2f} of S2", ours / plain, at_least=0.9),
        f"shared with 500 workers that take 10 tasks each: {shared:,} runs/s; {shared / plain:.2f} of S2",
    ]


async def t1(bench):
    tests, reload = [(await bench.ours(each))["seconds"] for each in (testing.fifty_tests, testing.reloading)]
    return [
        verdict(f"fifty tests of a month each: {tests} s", tests, at_most=30),
        verdict(f"a saved function to its first result: {reload} s", reload, at_most=2),
    ]


def beside_s1(least, *workloads):
    async def target(bench):
        plain, lines = (await bench.ours(speed.one_set_step))["runs_per_s"], []
        for workload in workloads:
            ours = (await bench.ours(workload))["runs_per_s"]
            text = f"{_words(workload)}: {ours:,} runs/s; {ours / plain:.2f} of S1"
            lines.append(verdict(text, ours / plain, at_least=least))
        return lines

    return target


async def g4(bench):
    ours, bare = [
        (await bench.ours(workload))["per_s"] for workload in (webhooks.signed_webhooks, webhooks.bare_handler)
    ]
    return [
        verdict(
            f"signed webhooks: {ours:,}/s; a bare handler {bare:,}/s; {ours / bare:.2f} of it",
            ours / bare,
            at_least=0.5,
        )
    ]


async def g5(bench):
    rate = (await bench.ours(speed.one_set_step))["runs_per_s"] // 2

    async def steady_load(dsn):
        return await endurance.steady_load(dsn, rate)

    ours = await bench.ours(steady_load)
    lag, memory, disk = (ours[name] for name in ("lag_ms", "rss_mb", "database_mb"))
    return [
        verdict(f"ten minutes at {rate:,} events/s; lag in each fifth: {lag} ms", lag[-1], at_most=2 * lag[1] + 100),
        verdict(f"memory: {memory} MB", memory[-1] / memory[1], at_most=1.25),
        verdict(f"database: {disk} MB", disk[-1] / disk[2], at_most=1.25),
        verdict(f"stream: {ours['stream_mb']} MB", ours["stream_mb"][-1] / ours["stream_mb"][2], at_most=1.25),
    ]


def flat(what, small, large):
    return verdict(f"{what}: {small} MB, and {large} MB with ten times as many", large / small, at_most=1.25)


async def g6(bench):
    small, large = (await bench.ours(scale.silent_keys)).values()
    audience = await bench.ours(audiences.large_audience)
    peaks = audience["tenth"]["runner_peak_mib"], audience["runner_peak_mib"]
    return [
        flat("the evaluator with 10,000 keys under silence", small["fired_mb"], large["fired_mb"]),
        flat("the runner, selecting and fulfilling 100,000 records", *peaks),
    ]


async def m1(bench):
    large = await bench.ours(polls.first_poll)
    small, peak = large["tenth"], lambda figures: figures["listener_peak_mib"] + figures["evaluator_peak_mib"]
    return [flat("listener and evaluator over a first poll of 100,000 rows", peak(small), peak(large))]


async def m2(bench):
    small, large = (await bench.ours(waiting.waiting_runs)).values()
    return [flat("all services with 10,000 waiting runs", small["rss_mb"], large["rss_mb"])]


async def g7(bench):
    ours = await bench.ours(reading.lists_and_pages)
    slowest = {kind: max(ours[kind].items(), key=lambda entry: entry[1]) for kind in ("lists", "pages")}
    return [
        verdict(f"the slowest of the {kind}, {name}: {ms} ms", ms, at_most=200) for kind, (name, ms) in slowest.items()
    ]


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


async def g10(bench):
    ours = await bench.ours(starting.commands)
    limits = (("up on an existing folder", "up_s", 5), ("--help", "help_s", 0.3), ("validate", "validate_s", 1))
    return [verdict(f"{what}: {ours[name]} s", ours[name], at_most=most) for what, name, most in limits]


async def c1(bench):
    return [
        verdict(f"a signal by {route} to its run's start, p99: {ours['p99_ms']} ms", ours["p99_ms"], at_most=100)
        for route, ours in (await bench.ours(constraints.signal_latency)).items()
    ]


async def c2(bench):
    small, large, _ = (await bench.ours(constraints.counted_runs)).values()
    return [flat("the listener with 10,000 runs waiting for a count", small["rss_mb"], large["rss_mb"])]


async def w(bench):
    return [verdict(text, ratio, at_most=wide.MOST_GROWTH) for text, ratio in await wide.growth(bench.dsn)]


TARGETS = {
    "S1": beside_peers(speed.one_set_step, "W1", "DBOS", 20),
    "S2": beside_peers(workers.one_task_step, "W1", "DBOS", 16),
    "S3": beside_peers(speed.one_http_step, "W1h", "PgQueuer", 1),
    "S4": beside_peers(workers.three_task_steps, "W2", "PgQueuer", 5),
    "S5": s5,
    "S6": s6,
    "P1": p1,
    "P2": p2,
    "N1": n1,
    "T1": t1,
    "G1": beside_s1(0.8, scale.many_triggers),
    "G2": beside_s1(0.8, scale.beside_a_backlog, scale.over_a_long_history),
    "G3": beside_s1(0.6, scale.in_sequence_per_key, scale.under_rate_limits),
    "G4": g4,
    "G5": g5,
    "G6": g6,
    "G7": g7,
    "G8": g8,
    "G9": g9,
    "G10": g10,
    "C1": c1,
    "C2": c2,
    "M1": m1,
    "M2": m2,
    "W": w,
}
