"""Times the whole path, from webhook to effect, on an ordinary day and on two bad ones."""

import json
import time
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from math import inf
from pathlib import Path
from threading import Event

import designs
import webhooks
from designs import System
from function import Function
from stripe_account import CALLS_FOR_A_PURCHASE, CALLS_PER_SECOND, Account

_SWEEP_SECONDS = 60
_TRAFFIC_SECONDS = 30


@dataclass(frozen=True)
class Scenario:
    title: str
    answer_seconds: float
    """What Stripe takes for each call."""
    arrivals: dict[str, list[float]]
    """By provider: when each of its webhooks is sent, in seconds from the start."""

    @property
    def is_all_at_once(self) -> bool:
        return not any(self.arrivals["stripe"])

    @property
    def possible_seconds(self) -> float:
        sales = self.arrivals["stripe"]
        at_the_limit = len(sales) * CALLS_FOR_A_PURCHASE / CALLS_PER_SECOND
        return max(at_the_limit, sales[-1] + self.answer_seconds)

    @property
    def patience_seconds(self) -> float:
        return max(180, 2 * self.possible_seconds)


@dataclass(frozen=True)
class Outcome:
    waits: dict[str, list[float]]
    """By provider, in seconds and in rising order. That of an effect which never came is infinite."""
    seconds: float
    stripe_calls: int
    refused_calls: int
    table_calls: int

    @property
    def refused_share(self) -> float:
        return self.refused_calls / max(self.stripe_calls, 1)

    @property
    def table_calls_each(self) -> float:
        return self.table_calls / sum(map(len, self.waits.values()))


def scenarios(sale_size: int) -> dict[str, Scenario]:
    return {
        "steady": Scenario("Steady traffic", 0.1, {"stripe": _each_second(5)}),
        "sale": Scenario("Flash sale", 0.1, {"stripe": [0] * sale_size}),
        "slow": Scenario("Slow provider", 5, {"stripe": _each_second(1), "hiboupay": _each_second(2)}),
    }


def _each_second(count: int) -> list[float]:
    return [number / count for number in range(count * _TRAFFIC_SECONDS)]


def compare(scenario: Scenario, names: list[str], binaries: Path) -> dict[str, Outcome]:
    """The designs run at the same time, so that whatever else the machine does falls on both."""
    with ProcessPoolExecutor(len(names)) as pool:
        return dict(zip(names, pool.map(partial(_measure, scenario, binaries), names), strict=True))


def _measure(scenario: Scenario, binaries: Path, design: str) -> Outcome:
    with designs.running(design, binaries, Account(scenario.answer_seconds)) as system:
        # AWS would start a receiver for each webhook of a burst. Here there is one, and it would spread the burst out.
        orders = {
            provider: [_send(system, provider) for at in arrivals if at == 0]
            for provider, arrivals in scenario.arrivals.items()
        }
        stop, started_at = Event(), time.monotonic()

        def send_the_rest(provider: str) -> None:
            for at in scenario.arrivals[provider][len(orders[provider]) :]:
                if not stop.wait(started_at + at - time.monotonic()):
                    orders[provider].append(_send(system, provider))

        payments = sum(map(len, scenario.arrivals.values()))
        with ThreadPoolExecutor(designs.CONSUMERS + len(orders) + 1) as pool:
            workers = [pool.submit(send_the_rest, provider) for provider in orders]
            workers += [pool.submit(system.poller.feed, consumer, stop) for consumer in system.consumers]
            if system.sweeper:
                workers.append(pool.submit(_sweep, system.sweeper, stop))
            try:
                while len(system.told_at) < payments and time.monotonic() < started_at + scenario.patience_seconds:
                    for ended in wait(workers, 0.1, FIRST_EXCEPTION).done:
                        ended.result()
                seconds, told_at = time.monotonic() - started_at, system.told_at.copy()
            finally:
                stop.set()
        waits = {
            provider: sorted(told_at.get(it, inf) - started_at - at for it, at in zip_longest(orders[provider], times))
            for provider, times in scenario.arrivals.items()
        }
        return Outcome(waits, seconds, system.stripe.calls, system.stripe.refused, system.aws.table_calls())


def _send(system: System, provider: str) -> str:
    """Announces a new payment, and gives its order."""
    if provider == "stripe":
        purchase = system.stripe.sell()
        order, webhook = purchase.order, webhooks.stripe("payment_intent.succeeded", purchase.intent)
    else:
        webhook = webhooks.hiboupay()
        order = json.loads(webhook["body"])["platformPaymentId"]
    system.send(provider, webhook)
    return order


def _sweep(sweeper: Function, stop: Event) -> None:
    while not stop.wait(_SWEEP_SECONDS):
        sweeper.invoke({})
