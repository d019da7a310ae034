"""Counts the calls of one Checkout purchase, for each choice of the events that Stripe is to send."""

from dataclasses import dataclass
from pathlib import Path

import designs
import webhooks
from designs import System
from failure import Failure
from stripe_account import Account
from subjects import PAYLATCH

_FOR_THE_FEE = "charge.updated"
_ALL = ["charge.succeeded", "payment_intent.succeeded", "checkout.session.completed", _FOR_THE_FEE]
_FEWEST = Path(__file__).parent.parent / "shared/providers/src/stripe/events.txt"


@dataclass(frozen=True)
class Count:
    events: list[str]
    aws_calls: int
    stripe_calls: int


def count(binaries: Path) -> list[Count]:
    fewest = [event for event in _ALL if event in _FEWEST.read_text().splitlines()]
    choices = [_ALL, fewest, [event for event in fewest if event != _FOR_THE_FEE]]
    with designs.running(PAYLATCH, binaries, Account(answer_seconds=0)) as system:
        return [_buy(system, events) for events in choices]


def _buy(system: System, events: list[str]) -> Count:
    purchase = system.stripe.sell()
    objects = {"charge": purchase.charge, "payment_intent": purchase.intent, "checkout": purchase.session}
    aws_before, stripe_before = system.aws.usage.calls.total(), system.stripe.calls
    for event in events:
        system.send("stripe", webhooks.stripe(event, objects[event.partition(".")[0]]))
        system.settle()
    if purchase.order not in system.told_at:
        raise Failure(f"{', '.join(events)} gave no effect")
    return Count(events, system.aws.usage.calls.total() - aws_before, system.stripe.calls - stripe_before)
