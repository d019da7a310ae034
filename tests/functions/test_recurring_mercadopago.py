"""Mercado Pago's subscriptions, whose bills need not say which bill they are."""

from collections.abc import Iterator

import pytest

import staged
from cloud import Cloud
from loopback import Json
from settings import MERCADOPAGO_SELLER
from signers import sign
from staged import Account, stamp

ORDER = "tea-1"
PLAN = "2c93aa01"


@pytest.fixture
def mercadopago(cloud: Cloud) -> Iterator[Account]:
    with staged.running(cloud, "mercadopago") as account:
        account.shows["/users/me"] = {"id": MERCADOPAGO_SELLER}
        yield account


def announce(account: Account, topic: str, subject: str) -> None:
    account.deliver(sign("mercadopago", {"type": topic, "live_mode": True, "data": {"id": subject}}))


def subscription(account: Account, charged: int = 0, **fields: object) -> None:
    account.shows[f"/preapproval/{PLAN}"] = {
        "id": PLAN,
        "status": "authorized",
        "collector_id": MERCADOPAGO_SELLER,
        "external_reference": ORDER,
        "preapproval_plan_id": "plan-small",
        "last_modified": stamp(-3),
        "next_payment_date": stamp(30),
        "summarized": {"charged_quantity": charged or None},
    } | fields


def payment(account: Account, number: int, pesos: int = 180, **fields: object) -> None:
    account.shows[f"/v1/payments/{number}"] = {
        "id": number,
        "status": "approved",
        "collector_id": MERCADOPAGO_SELLER,
        "external_reference": ORDER,
        "operation_type": "recurring_payment",
        "metadata": {"preapproval_id": PLAN},
        "transaction_amount": pesos,
        "currency_id": "MXN",
        "date_created": stamp(),
        "date_approved": stamp(),
        "live_mode": True,
    } | fields


def bill(number: int, days: int, status: str = "processed", outcome: str = "approved") -> Json:
    made = {"id": number + 700, "preapproval_id": PLAN, "status": status, "date_created": stamp(days)}
    return made | {"payment": {"id": number, "status": outcome}}


@pytest.mark.parametrize(
    ("charged", "fields"),
    [(7, {}), (0, {"point_of_interaction": {"transaction_data": {"subscription_sequence": {"number": 7}}}})],
    ids=["by the count", "by its number"],
)
def test_a_later_bill_of_an_old_subscriber_is_a_renewal(mercadopago: Account, charged: int, fields: Json) -> None:
    subscription(mercadopago, charged)
    payment(mercadopago, 7, **fields)
    announce(mercadopago, "payment", "7")

    paid = mercadopago.told("7", "payment.paid")
    assert (paid["order_check"], paid["subscription"], paid["fulfil"]) == ("renewal", PLAN, False)


def test_the_second_bill_is_a_renewal_before_the_count_has_it(mercadopago: Account) -> None:
    subscription(mercadopago, summarized={"charged_quantity": 1, "last_charged_date": stamp(-30)})
    payment(mercadopago, 2)
    announce(mercadopago, "payment", "2")

    assert mercadopago.told("2", "payment.paid")["order_check"] == "renewal"


def test_late_news_of_the_first_bill_still_pays_the_order(mercadopago: Account) -> None:
    subscription(mercadopago, charged=2)
    mercadopago.shows["/authorized_payments/search"] = {"results": [bill(2, 0), bill(1, -30)]}
    for number in (2, 1):
        payment(mercadopago, number, external_reference=None)
        announce(mercadopago, "payment", str(number))

    assert [mercadopago.told(it, "payment.paid")["fulfil"] for it in "12"] == [True, False]


@pytest.mark.parametrize(("pesos", "effect"), [(180, "payment.paid"), (50, "payment.held")])
def test_the_bill_that_ends_a_trial_is_checked_against_the_price(mercadopago: Account, pesos: int, effect: str) -> None:
    mercadopago.register(ORDER, "180", "MXN")
    terms = {"free_trial": {"frequency": 1, "frequency_type": "months"}, "end_date": stamp(365)}
    subscription(mercadopago, auto_recurring=terms)
    announce(mercadopago, "subscription_preapproval", PLAN)
    state = mercadopago.told(PLAN, "subscription.activated")
    assert (state["plans"][0]["id"], state["trial_until"], state["cancel_at"]) == ("plan-small", stamp(30), stamp(365))

    subscription(mercadopago, charged=1, auto_recurring=terms)
    payment(mercadopago, 1, pesos)
    announce(mercadopago, "payment", "1")

    assert mercadopago.told("1", effect)["fulfil"] == (effect == "payment.paid")


def test_a_bill_that_fails_makes_the_subscription_past_due(mercadopago: Account) -> None:
    subscription(mercadopago, charged=1)
    announce(mercadopago, "subscription_preapproval", PLAN)
    payment(mercadopago, 2, status="rejected", date_approved=None)
    mercadopago.shows["/authorized_payments/702"] = bill(2, 0, "recycling", "rejected")
    announce(mercadopago, "subscription_authorized_payment", "702")

    assert mercadopago.told(PLAN, "subscription.past_due")["reference"] == ORDER


def test_a_pause_and_a_cancellation_are_found_with_no_webhook(mercadopago: Account) -> None:
    subscription(mercadopago, charged=1)
    announce(mercadopago, "subscription_preapproval", PLAN)

    for days, status, effect in ((-2, "paused", "subscription.paused"), (-1, "cancelled", "subscription.ended")):
        subscription(mercadopago, charged=1, status=status, last_modified=stamp(days))
        mercadopago.told(PLAN, effect)

    assert mercadopago.types(PLAN) == ["subscription.activated", "subscription.paused", "subscription.ended"]


def test_a_subscription_that_is_known_only_by_a_payment_is_followed(mercadopago: Account) -> None:
    subscription(mercadopago, charged=7)
    payment(mercadopago, 7)
    announce(mercadopago, "payment", "7")
    subscription(mercadopago, charged=7, status="cancelled")

    assert mercadopago.told(PLAN, "subscription.ended")["reference"] == ORDER


def test_a_shops_own_charge_of_a_saved_card_is_no_renewal(mercadopago: Account) -> None:
    own = {"operation_type": "regular_payment", "metadata": {}}
    own |= {"point_of_interaction": {"transaction_data": {"subscription_id": "club-1"}}}
    for number in (1, 2):
        payment(mercadopago, number, external_reference=f"box-{number}", **own)
        announce(mercadopago, "payment", str(number))
        assert mercadopago.told(str(number), "payment.paid")["fulfil"]


def test_the_balance_fulfils_after_a_deposit_from_before_the_takeover(mercadopago: Account) -> None:
    mercadopago.cloud.configure("mercadopago.reconcile", took_over_at=stamp(-1))
    mercadopago.register(ORDER, "180", "MXN")
    parts = [(1, 60, stamp(-9)), (2, 120, stamp())]
    rows = [
        {"id": it, "status": "approved", "transaction_amount": pesos, "date_approved": at} for it, pesos, at in parts
    ]
    mercadopago.shows["/merchant_orders/5"] = {"id": 5, "total_amount": 180, "order_status": "paid", "payments": rows}
    payment(mercadopago, 2, 120, operation_type="regular_payment", metadata={}, order={"id": 5, "type": "mercadopago"})
    announce(mercadopago, "payment", "2")

    assert mercadopago.told("2", "payment.paid")["fulfil"]


@pytest.mark.parametrize(("outcome", "fulfil"), [("rejected", True), ("approved", False)])
def test_the_second_bill_pays_the_order_if_the_first_failed(mercadopago: Account, outcome: str, fulfil: bool) -> None:
    subscription(mercadopago, charged=1)
    mercadopago.shows["/authorized_payments/search"] = {"results": [bill(2, 0), bill(1, -30, outcome=outcome)]}
    payment(mercadopago, 2, point_of_interaction={"transaction_data": {"subscription_sequence": {"number": 2}}})
    announce(mercadopago, "payment", "2")

    assert mercadopago.told("2", "payment.paid")["fulfil"] == fulfil


def test_a_failed_bill_is_found_though_its_webhook_is_lost(mercadopago: Account) -> None:
    subscription(mercadopago, charged=1)
    announce(mercadopago, "subscription_preapproval", PLAN)
    failed = mercadopago.shows["/authorized_payments/702"] = bill(2, 0, "recycling", "rejected")
    mercadopago.shows["/authorized_payments/search"] = {"results": [bill(1, -30), failed], "paging": {"total": 2}}

    assert mercadopago.told(PLAN, "subscription.past_due")["reference"] == ORDER


def test_both_cards_of_a_second_purchase_are_held(mercadopago: Account) -> None:
    for group, parts in ((5, {1: 60, 2: 120}), (6, {3: 60, 4: 120})):
        rows: list[Json] = []
        mercadopago.shows[f"/merchant_orders/{group}"] = {"id": group, "total_amount": 180, "payments": rows}
        for number, pesos in parts.items():
            rows.append({"id": number, "status": "approved", "transaction_amount": pesos})
            payment(mercadopago, number, pesos, operation_type="regular_payment", metadata={}, order={"id": group})
            announce(mercadopago, "payment", str(number))

    assert [mercadopago.told(it, "payment.held")["reason"] for it in "34"] == ["order_already_paid"] * 2
    assert mercadopago.fulfilled() == [ORDER]
