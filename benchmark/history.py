"""Fills a table with a shop's past. One payment of each sort goes through the real functions, and the rest are copies
of its items, under other ids and at other times."""

import json
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import webhooks
from designs import System
from servers import Json
from stripe_account import Purchase

PAYMENTS_A_DAY = 50
_DAY = 86_400
_MILLISECONDS = re.compile(r"(?<![0-9a-f])[12][0-9]{12}(?![0-9a-f])")
_DAY_NUMBER = re.compile(r'(?:(?<=#day#)|(?<=days\\":\[))[0-9]+')
_CUSTOMER_DIGEST = re.compile(r'(?:(?<=#customer#)|(?<=about#)|(?<=names#)|(?<=ids\\":\[\\"))[0-9a-f]{24}')
_TIEBREAK = re.compile(r"(?<=[0-9]{13}-)[0-9a-f]{16}")


@dataclass(frozen=True)
class Shop:
    system: System
    register: Callable[[str, str], object]
    """Takes an order's reference and its price."""

    def paid(self, price: str = "24.90") -> Purchase:
        purchase = self.system.stripe.sell()
        for subject in purchase.intent, purchase.charge, purchase.session:
            subject["customer"] = f"cus_{purchase.name}"
        self.register(purchase.order, price)
        self._announce("charge.succeeded", purchase.charge)
        self._announce("checkout.session.completed", purchase.session)
        return purchase

    def held(self) -> Purchase:
        """It pays less than its order's price."""
        return self.paid(price="99.00")

    def ignored(self) -> Purchase:
        """It also has an event from test mode."""
        purchase = self.paid()
        self._announce("payment_intent.created", purchase.intent, is_live=False)
        return purchase

    def _announce(self, event_type: str, subject: Json, is_live: bool = True) -> None:
        self.system.send("stripe", webhooks.stripe(event_type, subject, is_live))
        self.system.settle()


def fill(shop: Shop, payments: int) -> list[Purchase]:
    """Gives the copies. One in a hundred is still held, and one in ten has an ignored event."""
    table, chance = shop.system.aws.table, random.Random(payments)
    originals = [_original(shop, make) for make in (shop.paid, shop.ignored, shop.held)]
    copies = []
    for number in range(payments):
        name, items = originals[2 if number % 100 == 0 else number % 10 == 1]
        days_ago = 1 + number // PAYMENTS_A_DAY
        seconds_ago = days_ago * _DAY
        copies.append(shop.system.stripe.sell(seconds_ago))
        text = _CUSTOMER_DIGEST.sub(copies[-1].name, items.replace(name, copies[-1].name))
        text = _DAY_NUMBER.sub(partial(_less, days_ago), _MILLISECONDS.sub(partial(_less, seconds_ago * 1000), text))
        for item in json.loads(_TIEBREAK.sub(f"{chance.getrandbits(64):016x}", text)):
            if "expires_at" not in item or int(item["expires_at"]["N"]) - seconds_ago > time.time():
                table.store(item)
    return copies


def _original(shop: Shop, make: Callable[[], Purchase]) -> tuple[str, str]:
    """Its name, and its items as JSON."""
    name = make().name
    return name, json.dumps([item for key, item in shop.system.aws.table.items.items() if name in "".join(key)])


def _less(by: int, number: re.Match[str]) -> str:
    return str(int(number[0]) - by)
