"""The results as Markdown. A missed target is reported, and is no failure."""

import os
import platform
import subprocess
from collections.abc import Iterable, Sequence
from math import ceil, inf
from pathlib import Path

import cost
from checkout import Count
from designs import CONSUMERS, VISIBILITY_SECONDS
from function import TIMEOUT_SECONDS
from growth import Cost
from load import Outcome, Scenario
from pipeline import BATCH_MAX, LOOKUP_SECONDS
from receivers import Figures
from stack import Stack
from stripe_account import CALLS_PER_SECOND
from subjects import PAYLATCH, TITLES
from usage import Usage

_COLD_DIVISORS = {"plain": 6, "node": 25, "python": 60}
_COLD_FLOORS_GOAL = 3
_MEMORY_MB_MAX = 16
_WRITE_UNITS_MAX = 15
_BATCH_RATIO_LIMIT = 2
_SALE_TIME_RATIO_MAX = 1.25
_SALE_REFUSED_LIMIT = 0.1
_SALE_TABLE_CALLS_MAX = 12
_HEALTHY_WAIT_SECONDS_LIMIT = 3
_TARGET_COLUMNS = ["What", "Measured", "Target", "Met"]


def load_settings() -> str:
    facts = [
        f"Each design has {CONSUMERS} consumers, batches of up to {BATCH_MAX} and invocations of {TIMEOUT_SECONDS} s.",
        "A Stripe payment is a Checkout purchase with one webhook. Both designs fetch its intent and its session.",
        f"Stripe allows {CALLS_PER_SECOND} calls a second. HibouPay, the healthy provider, has no lookup.",
        "Paylatch has its default timing and a sweep each minute, and does not catch up.",
        "The peer works on a batch's messages together, gives a call 10 s, and reports failures one by one."
        f" SQS brings those back after {VISIBILITY_SECONDS['node']} s, the least that Lambda allows, without end.",
        "The flash sale's clock and its consumers start once all its webhooks are queued.",
    ]
    return _section("From webhook to effect", _bullets(facts))


def load(scenario: Scenario, outcomes: dict[str, Outcome]) -> str:
    columns = [_load_cells(scenario, outcome) for outcome in outcomes.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    targets = list(_load_targets(scenario, outcomes))
    return _section(
        scenario.title,
        f"Stripe answers after {scenario.answer_seconds:g} s. The possible time is {scenario.possible_seconds:.0f} s,"
        f" and a run is stopped after {scenario.patience_seconds:.0f} s.",
        _table(["What", *(TITLES[name] for name in outcomes)], rows),
        _table(_TARGET_COLUMNS, targets),
    )


def _load_cells(scenario: Scenario, outcome: Outcome) -> dict[str, str]:
    cells = {}
    for provider, waits in outcome.waits.items():
        cells[f"Effects of {provider}"] = f"{len(waits) - waits.count(inf)} of {len(waits)}"
        cells[f"Wait for {provider}: median"] = _percentile(waits, 50)
        cells[f"Wait for {provider}: 99th percentile"] = _percentile(waits, 99)
    return cells | {
        "Total time": f"{outcome.seconds:.1f} s ({outcome.seconds / scenario.possible_seconds:.2f} of the possible)",
        "Stripe calls refused": f"{outcome.refused_share:.1%}",
        "Stripe calls for each of its payments": f"{outcome.stripe_calls / len(outcome.waits['stripe']):.2f}",
        "Table calls for each payment": f"{outcome.table_calls_each:.1f}",
    }


def _percentile(waits: list[float], percent: int) -> str:
    wait = waits[ceil(len(waits) * percent / 100) - 1]
    return "not within the run" if wait == inf else f"{wait:.2f} s"


def _load_targets(scenario: Scenario, outcomes: dict[str, Outcome]) -> Iterable[list[str]]:
    ours = outcomes[PAYLATCH]
    missing = sum(waits.count(inf) for waits in ours.waits.values())
    yield _target("Payments with no effect", str(missing), "0", not missing)
    if "hiboupay" in ours.waits:
        longest, limit = ours.waits["hiboupay"][-1], _HEALTHY_WAIT_SECONDS_LIMIT
        yield _target("Longest wait for hiboupay", f"{longest:.2f} s", f"under {limit} s", longest < limit)
    if scenario.is_all_at_once:
        ratio, most = ours.seconds / scenario.possible_seconds, _SALE_TIME_RATIO_MAX
        yield _target("Time, of the possible", f"{ratio:.2f}", f"at most {most}", ratio <= most)
        share, most = ours.refused_share, _SALE_REFUSED_LIMIT
        yield _target("Calls refused", f"{share:.1%}", f"under {most:.0%}", share < most)
        calls, most = ours.table_calls_each, _SALE_TABLE_CALLS_MAX
        yield _target("Table calls for each payment", f"{calls:.1f}", f"at most {most}", calls <= most)
        if peer := outcomes.get("node"):
            ratio = ours.stripe_calls / peer.stripe_calls
            yield _target("Stripe calls, of the peer's", f"{ratio:.2f}", "at most 0.5", ratio <= 0.5)
            ratio = ours.seconds / peer.seconds
            yield _target("Time, of the peer's", f"{ratio:.2f}", "at most 1", ratio <= 1 and not missing)


def purchases(counts: list[Count]) -> str:
    rows = [[", ".join(f"`{name}`" for name in it.events), str(it.aws_calls), str(it.stripe_calls)] for it in counts]
    return _section(
        "A Checkout purchase",
        "Each webhook is consumed before the next comes, which is the dearest case.",
        _table(["Webhooks", "AWS calls", "Stripe calls"], rows),
    )


def growth(costs: dict[int, dict[str, Cost]]) -> str:
    (few, small), (many, large) = costs.items()

    def cells(name: str) -> list[str]:
        a, b = small[name], large[name]
        return [f"{a.items:,}; {b.items:,}", f"{a.calls:,}; {b.calls:,}", f"{a.seconds:.2f} s; {b.seconds:.2f} s"]

    names = sorted(small, key=lambda name: small[name].items - large[name].items)
    return _section(
        "Growth",
        f"Each cell is for {few:,} payments, and then for {many:,} at the same rate. What grows most comes first.",
        _table(["What", "Items read", "Table calls", "Time"], [[f"`{name}`", *cells(name)] for name in names]),
    )


def receivers(figures: dict[str, Figures], starts: int, requests: int) -> str:
    rows = [
        [TITLES[name], f"{it.cold_ms:.1f} ms", f"{it.warm_ms:.2f} ms", f"{it.memory_mb:.1f} MB", f"{it.zip_mb:.2f} MB"]
        for name, it in figures.items()
    ]
    return _section(
        "Receivers",
        f"CPU time of all threads. Cold is from the process's start through its first answer, as the median of {starts}"
        f" starts. Warm is the median of {requests} requests. Memory is the peak resident size after them.",
        _table(["Receiver", "Cold", "Warm", "Memory", "Zip"], rows),
        _table(_TARGET_COLUMNS, _receiver_targets(figures)),
    )


def _receiver_targets(figures: dict[str, Figures]) -> Iterable[list[str]]:
    ours = figures[PAYLATCH]
    for name, divisor in _COLD_DIVISORS.items():
        if name in figures:
            ratio = figures[name].cold_ms / ours.cold_ms
            yield _target(f"Cold, of {TITLES[name]}", f"1/{ratio:.1f}", f"at most 1/{divisor}", ratio >= divisor)
    if "empty" in figures:
        ratio = ours.cold_ms / figures["empty"].cold_ms
        yield _target(
            "Cold, in empty handlers", f"{ratio:.1f}", f"toward {_COLD_FLOORS_GOAL}", ratio <= _COLD_FLOORS_GOAL
        )
    if "plain" in figures:
        ratio = ours.warm_ms / figures["plain"].warm_ms
        yield _target(f"Warm, of {TITLES['plain']}", f"{ratio:.2f}", "at most 1", ratio <= 1)
    yield _target(
        "Memory", f"{ours.memory_mb:.1f} MB", f"at most {_MEMORY_MB_MAX} MB", ours.memory_mb <= _MEMORY_MB_MAX
    )


def batches(one_ms: float, full_ms: float, rounds: int) -> str:
    ratio = full_ms / one_ms
    target = _target(
        f"{BATCH_MAX} against 1", f"{ratio:.2f}", f"under {_BATCH_RATIO_LIMIT}", ratio < _BATCH_RATIO_LIMIT
    )
    return _section(
        "Consumer",
        f"Wall time, as the median of {rounds} batches of YooBank payments."
        f" A lookup takes {LOOKUP_SECONDS * 1000:.0f} ms.",
        _table(["Payments", "Time"], [["1", f"{one_ms:.0f} ms"], [str(BATCH_MAX), f"{full_ms:.0f} ms"]]),
        _table(_TARGET_COLUMNS, [target]),
    )


def usage(webhook: Usage, sweep: Usage) -> str:
    paid, idle, units = _usage_cells(webhook), _usage_cells(sweep), webhook.write_units
    target = _target(
        "Write units of a paid webhook", str(units), f"at most {_WRITE_UNITS_MAX}", units <= _WRITE_UNITS_MAX
    )
    return _section(
        "Usage",
        "One paid YooBank webhook from receipt to acknowledged effect, and one sweep that finds nothing to do.",
        _table(["What", "Paid webhook", "Idle sweep"], [[name, paid[name], idle[name]] for name in paid]),
        _table(_TARGET_COLUMNS, [target]),
    )


def _usage_cells(used: Usage) -> dict[str, str]:
    return {
        "Calls": ", ".join(f"{count} {name}" for name, count in sorted(used.calls.items())),
        "Write units (table + indexes)": f"{used.write_units} ({used.table_write_units} + {used.index_write_units})",
        "Read units": f"{used.read_units:g}",
        "SQS requests, with Lambda's receive and delete": str(used.sqs_requests),
        "Log bytes": str(used.log_bytes),
        "Custom metrics": str(len(used.metrics)),
    }


def bill(webhook: Usage, sweep: Usage, stack: Stack) -> str:
    bills = [cost.million_webhooks(webhook, stack), cost.idle_month(sweep, stack)]
    rows = [[name, *(f"{it[name]:.2f}" if name in it else "" for it in bills)] for name in bills[0] | bills[1]]
    rows.append(["**Total**", *(f"**{sum(it.values()):.2f}**" for it in bills)])
    return _section(
        "Modelled cost",
        _table(["USD", "A million paid webhooks", "An idle month"], rows),
        _bullets(cost.assumptions(stack)),
    )


def host(peers: Sequence[str], roots: int) -> str:
    models = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    processor = models[0].partition(":")[2].strip() if models else "Unnamed processor"
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    software = [f"Linux {platform.release()}", f"Python {platform.python_version()}"]
    if "node" in peers:
        software.append("Node " + subprocess.check_output(["node", "--version"], text=True).strip())
    facts = [
        f"{processor}, {platform.machine()}, {len(os.sched_getaffinity(0))} cores, {memory_gib:.0f} GiB.",
        f"{', '.join(software)}. The trust store has {roots} roots.",
        f"Load average over the last minute: {os.getloadavg()[0]:.1f}.",
    ]
    return _section("Hardware", _bullets(facts))


def _target(what: str, measured: str, target: str, is_met: bool) -> list[str]:
    return [what, measured, target, "yes" if is_met else "**no**"]


def _section(title: str, *blocks: str) -> str:
    return "\n\n".join([f"## {title}", *blocks]) + "\n"


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *rows])


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
