"""Asaas's subscriptions, which are judged by their charges, and its discounts."""

from collections.abc import Iterator
from uuid import uuid4

import pytest

import staged
from cloud import Cloud
from loopback import Json
from signers import sign
from staged import Account, day

ORDER = "tea-1"


@pytest.fixture
def asaas(cloud: Cloud) -> Iterator[Account]:
    with staged.running(cloud, "asaas") as account:
        account.shows["/v3/payments"] = {"data": [], "hasMore": False}
        subscription(account)
        yield account


def date(days: float = 0) -> str:
    """In Brasília."""
    return day(days - 3 / 24).date().isoformat()


def announce(asaas: Account, name: str, subject: Json) -> None:
    asaas.deliver(sign("asaas", {"id": f"evt_{uuid4().hex}", "event": name, subject["object"]: subject}))


def subscription(asaas: Account, **fields: object) -> Json:
    made = {"object": "subscription", "id": "sub_1", "status": "ACTIVE", "externalReference": ORDER} | fields
    asaas.shows["/v3/subscriptions/sub_1"] = made | {"nextDueDate": date(30)}
    return made


def charge(asaas: Account, name: str, days: int = 0, status: str = "RECEIVED", **fields: object) -> Json:
    """Becomes the newest charge of sub_1."""
    made = {"object": "payment", "id": name, "subscription": "sub_1", "externalReference": ORDER, "billingType": "PIX"}
    paid_on = date(days) if status in ("CONFIRMED", "RECEIVED") else None
    shown = made | {"status": status, "value": 90, "dueDate": date(days), "confirmedDate": paid_on} | fields
    asaas.shows[f"/v3/payments/{name}"] = shown
    asaas.shows["/v3/payments"]["data"].insert(0, shown)
    return shown


def test_a_later_charge_of_an_old_subscriber_is_a_renewal(asaas: Account) -> None:
    charge(asaas, "pay_1", -180)
    announce(asaas, "PAYMENT_RECEIVED", charge(asaas, "pay_7"))

    paid = asaas.told("pay_7", "payment.paid")
    assert (paid["order_check"], paid["subscription"], paid["fulfil"]) == ("renewal", "sub_1", False)


def test_late_news_of_the_first_charge_still_pays_the_order(asaas: Account) -> None:
    first = charge(asaas, "pay_1", -30)
    announce(asaas, "PAYMENT_RECEIVED", charge(asaas, "pay_2"))
    announce(asaas, "PAYMENT_RECEIVED", first)

    assert [asaas.told(it, "payment.paid")["fulfil"] for it in ("pay_1", "pay_2")] == [True, False]


@pytest.mark.parametrize(("reais", "effect"), [(90, "payment.paid"), (20, "payment.held")])
def test_the_charge_that_ends_a_trial_is_checked_against_the_price(asaas: Account, reais: int, effect: str) -> None:
    asaas.register(ORDER, "90", "BRL")
    announce(asaas, "SUBSCRIPTION_CREATED", subscription(asaas, checkoutSession="c-1", endDate=date(365)))
    state = asaas.told("sub_1", "subscription.activated")
    assert (state["trial_until"], state["cancel_at"]) == (f"{date(30)}T03:00:00Z", f"{date(365)}T03:00:00Z")

    announce(asaas, "PAYMENT_RECEIVED", charge(asaas, "pay_1", value=reais))

    assert asaas.told("pay_1", effect)["fulfil"] == (effect == "payment.paid")


def test_an_overdue_charge_makes_the_subscription_past_due(asaas: Account) -> None:
    announce(asaas, "PAYMENT_RECEIVED", charge(asaas, "pay_1", -31))
    asaas.told("sub_1", "subscription.activated")
    announce(asaas, "PAYMENT_OVERDUE", charge(asaas, "pay_2", -1, "OVERDUE"))

    assert asaas.told("sub_1", "subscription.past_due")["reference"] == ORDER


def test_a_pause_and_a_cancellation_are_found_with_no_webhook(asaas: Account) -> None:
    announce(asaas, "PAYMENT_RECEIVED", charge(asaas, "pay_1"))
    asaas.told("sub_1", "subscription.activated")

    subscription(asaas, status="INACTIVE")
    asaas.told("sub_1", "subscription.paused")
    subscription(asaas, status="INACTIVE", deleted=True)
    asaas.told("sub_1", "subscription.ended")

    assert asaas.types("sub_1") == ["subscription.activated", "subscription.paused", "subscription.ended"]


@pytest.mark.parametrize(("discount", "effect"), [(9, "payment.paid"), (0, "payment.held")])
def test_less_money_pays_the_order_only_under_the_shops_discount(asaas: Account, discount: int, effect: str) -> None:
    asaas.register(ORDER, "90", "BRL")
    terms = {"value": discount, "type": "FIXED", "dueDateLimitDays": 0}
    paid = charge(asaas, "pay_1", subscription=None, value=81, originalValue=90, discount=terms)
    announce(asaas, "PAYMENT_RECEIVED", paid)

    assert asaas.told("pay_1", effect)["amount"] == "81"
