"""Stripe's subscriptions, and prices and references that are on a session or an invoice."""

from collections.abc import Iterator
from uuid import uuid4

import pytest

import staged
from cloud import Cloud
from loopback import Json
from signers import sign
from staged import Account, day, stamp

ORDER = "tea-1"


@pytest.fixture
def stripe(cloud: Cloud) -> Iterator[Account]:
    with staged.running(cloud, "stripe") as account:
        for name in ("invoice_payments", "invoices", "checkout/sessions", "refunds"):
            account.shows[f"/v1/{name}"] = page()
        account.register(ORDER, "18.00", "GBP")
        yield account


def unix(days: float = 0) -> int:
    return int(day(days).timestamp())


def page(*rows: Json) -> Json:
    return {"object": "list", "data": list(rows), "has_more": False}


def announce(stripe: Account, event_type: str, subject: Json) -> None:
    event = {"id": f"evt_{uuid4().hex}", "type": event_type, "api_version": "2025-03-31.basil", "created": unix()}
    stripe.deliver(sign("stripe", event | {"livemode": True, "data": {"object": subject}}))


def intent(stripe: Account, pence: int, name: str = "pi_1", **fields: object) -> Json:
    money = {"status": "succeeded", "amount": pence, "currency": "gbp", "created": unix(), "livemode": True}
    charge = money | {"id": f"ch_{name}", "payment_intent": name, "captured": True, "amount_captured": pence}
    charge |= {"amount_refunded": 0, "payment_method_details": {"type": "card"}}
    made = money | {"id": name, "amount_received": pence, "customer": "cus_1", "metadata": {}} | fields
    stripe.shows[f"/v1/payment_intents/{name}"] = made | {"latest_charge": charge}
    return made


def session(stripe: Account, **fields: object) -> Json:
    made = {"id": "cs_1", "mode": "payment", "status": "complete", "payment_status": "paid", "currency": "gbp"} | fields
    stripe.shows["/v1/checkout/sessions/cs_1"] = made
    for owner in ("payment_intent", "subscription"):
        stripe.shows[f"/v1/checkout/sessions?{owner}={made.get(owner)}"] = page(made)
    return made


def subscription(stripe: Account, name: str = "sub_1", price: str = "price_small", **fields: object) -> Json:
    item = {"price": {"id": price}, "quantity": 2, "current_period_end": unix(30)}
    made = {"id": name, "status": "active", "customer": "cus_1", "metadata": {"order_id": ORDER}, "items": page(item)}
    stripe.shows[f"/v1/subscriptions/{name}"] = made | fields
    return made | fields


def invoice(stripe: Account, name: str, pence: int, payer: str | None = None, **fields: object) -> Json:
    """A paid bill of sub_1."""
    parent = {"subscription_details": {"subscription": "sub_1", "metadata": {"order_id": ORDER}}}
    made = {"id": name, "status": "paid", "currency": "gbp", "customer": "cus_1", "created": unix(), "parent": parent}
    figures = dict.fromkeys(("subtotal", "total", "amount_due", "amount_paid"), pence)
    bill = made | figures | {"billing_reason": "subscription_cycle"} | fields
    stripe.shows[f"/v1/invoices/{name}"] = bill
    if payer:
        row = {"status": "paid", "amount_paid": pence, "invoice": bill, "payment": {"payment_intent": payer}}
        for query in (f"invoice={name}", f"payment[payment_intent]={payer}"):
            stripe.shows[f"/v1/invoice_payments?{query}"] = page(row)
    stripe.shows["/v1/invoices"] = page(bill, *stripe.shows["/v1/invoices"]["data"])
    return bill


def pay_bill(stripe: Account, number: int, pence: int, **fields: object) -> None:
    bill = invoice(stripe, f"in_{number}", pence, f"pi_{number}", **fields)
    announce(stripe, "payment_intent.succeeded", intent(stripe, pence, f"pi_{number}"))
    announce(stripe, "invoice.paid", bill)


def start_trial(stripe: Account) -> None:
    announce(stripe, "customer.subscription.created", subscription(stripe, status="trialing", trial_end=unix(30)))
    announce(
        stripe, "invoice.paid", invoice(stripe, "in_0", 0, billing_reason="subscription_create", created=unix(-30))
    )


def test_the_bill_that_ends_a_trial_pays_the_order_and_the_next_is_a_renewal(stripe: Account) -> None:
    start_trial(stripe)
    assert stripe.told("sub_1", "subscription.activated")["trial_until"] == stamp(30)
    assert stripe.fulfilled() == []

    pay_bill(stripe, 1, 1800, created=unix(-1))
    pay_bill(stripe, 2, 2100)

    assert stripe.told("pi_1", "payment.paid")["order_check"] == "matched"
    assert stripe.told("pi_2", "payment.paid")["order_check"] == "renewal"
    assert stripe.fulfilled() == [ORDER]


def test_the_bill_that_ends_a_trial_is_checked_against_the_price(stripe: Account) -> None:
    start_trial(stripe)
    pay_bill(stripe, 1, 500)

    assert stripe.told("pi_1", "payment.held")["reason"] == "order_mismatch"
    assert stripe.fulfilled() == []


@pytest.mark.parametrize(("start", "check"), [(-9, "matched"), (-200, "renewal")], ids=["new", "moved to Stripe"])
def test_a_subscription_that_is_billed_on_a_set_day(stripe: Account, start: int, check: str) -> None:
    anchor = unix()
    subscription(stripe, created=unix(-10), start_date=unix(start), billing_cycle_anchor=anchor)
    pay_bill(stripe, 1, 1800, period_end=anchor)

    assert stripe.told("pi_1", "payment.paid")["order_check"] == check


def test_an_upgrade_and_a_cancellation_at_the_periods_end_are_changes(stripe: Account) -> None:
    announce(stripe, "customer.subscription.created", subscription(stripe))
    announce(stripe, "customer.subscription.updated", subscription(stripe, price="price_large"))
    assert stripe.told("sub_1", "subscription.changed")["plans"] == [{"id": "price_large", "quantity": 2}]

    announce(stripe, "customer.subscription.updated", subscription(stripe, cancel_at_period_end=True))
    assert stripe.told("sub_1", "subscription.changed", 2)["cancel_at"] == stamp(30)

    announce(stripe, "customer.subscription.updated", subscription(stripe, cancel_at_period_end=False))
    assert stripe.told("sub_1", "subscription.changed", 3).get("cancel_at") is None


def test_a_second_subscription_for_one_order_is_held(stripe: Account) -> None:
    for name in ("sub_1", "sub_2"):
        announce(stripe, "customer.subscription.created", subscription(stripe, name, status="trialing"))

    assert stripe.told("sub_2", "payment.held")["reason"] == "order_already_paid"
    assert stripe.types("sub_1") == ["subscription.activated"]


def test_a_first_debit_that_bounces_makes_the_subscription_past_due(stripe: Account) -> None:
    announce(stripe, "customer.subscription.created", subscription(stripe))
    bill = invoice(stripe, "in_1", 1800, "pi_1", status="void", amount_paid=0, billing_reason="subscription_create")
    subscription(stripe, latest_invoice=bill)
    stripe.shows["/v1/invoice_payments?invoice=in_1"]["data"][0]["status"] = "canceled"
    error = {"code": "insufficient_funds"}
    bounced = intent(stripe, 1800, status="requires_payment_method", amount_received=0, last_payment_error=error)
    announce(stripe, "payment_intent.payment_failed", bounced)
    announce(stripe, "invoice.payment_failed", bill)

    assert stripe.told("sub_1", "subscription.past_due")["status"] == "past_due"


@pytest.mark.parametrize("is_announced", [True, False])
def test_an_invoice_that_is_made_after_the_lookup_still_gives_the_reference(
    stripe: Account, is_announced: bool
) -> None:
    stripe.cloud.configure("timing", reference_wait=60)
    announce(stripe, "payment_intent.succeeded", intent(stripe, 1800))

    subscription(stripe, metadata={})
    session(stripe, mode="subscription", subscription="sub_1", invoice="in_1", client_reference_id=ORDER)
    parent = {"subscription_details": {"subscription": "sub_1", "metadata": {}}}
    bill = invoice(stripe, "in_1", 1800, "pi_1", billing_reason="subscription_create", parent=parent)
    if is_announced:
        announce(stripe, "invoice.paid", bill)

    assert stripe.told("pi_1", "payment.paid")["subscription"] == "sub_1"
    assert stripe.fulfilled() == [ORDER]


@pytest.mark.parametrize(("subtotal", "effect"), [(1800, "payment.paid"), (1700, "payment.held")])
def test_a_session_is_judged_by_its_price_before_promotion_and_tax(stripe: Account, subtotal: int, effect: str) -> None:
    total, details = subtotal - 500 + 260, {"amount_discount": 500, "amount_tax": 260, "amount_shipping": 0}
    session(stripe, payment_intent="pi_1", amount_subtotal=subtotal, amount_total=total, total_details=details)
    announce(stripe, "payment_intent.succeeded", intent(stripe, total, metadata={"order_id": ORDER}))

    assert float(stripe.told("pi_1", effect)["amount"]) == total / 100
    assert stripe.types("pi_1") == [effect]


def test_a_tip_at_a_card_reader_is_no_part_of_the_price(stripe: Account) -> None:
    tipped = intent(stripe, 2000, metadata={"order_id": ORDER}, amount_details={"tip": {"amount": 200}})
    announce(stripe, "payment_intent.succeeded", tipped)

    assert stripe.told("pi_1", "payment.paid")["order_check"] == "matched"


def test_an_invoice_that_is_paid_by_wire_pays_the_order(stripe: Account) -> None:
    subscription(stripe)
    bill = invoice(stripe, "in_1", 1800, billing_reason="subscription_create", amount_paid_off_stripe=1800)
    announce(stripe, "invoice.paid", bill)

    assert stripe.told("in_1", "payment.paid")["amount"] == "0"
    assert stripe.fulfilled() == [ORDER]


def test_the_last_part_of_an_invoice_with_tax_pays_the_order(stripe: Account) -> None:
    fields = {"parent": None, "metadata": {"order_id": ORDER}, "subtotal": 1800, "billing_reason": "manual"}
    for name, pence, status in (("pi_1", 1000, "open"), ("pi_2", 1160, "paid")):
        assert stripe.fulfilled() == []
        invoice(stripe, "in_1", 2160, name, status=status, **fields)
        announce(stripe, "payment_intent.succeeded", intent(stripe, pence, name))

    assert stripe.told("pi_2", "payment.paid")["order"]["paid_total"] == "21.60"
    assert stripe.types("pi_1") == ["payment.part_paid"]


def test_a_return_page_can_sync_with_the_sessions_id(stripe: Account) -> None:
    intent(stripe, 1800)
    session(stripe, payment_intent="pi_1", amount_total=1800, client_reference_id=ORDER)

    answer = stripe.api("POST", "/v1/payments/stripe/cs_1/sync")

    assert (answer["status"], answer["reference"], answer["confirmed"]) == ("paid", ORDER, True)
    assert stripe.told("pi_1", "payment.paid")["fulfil"]


@pytest.mark.parametrize("is_paid_first", [False, True])
def test_a_bound_session_stands_for_its_payment(stripe: Account, is_paid_first: bool) -> None:
    def pay() -> None:
        completed = session(stripe, payment_intent="pi_1", amount_total=1800)
        announce(stripe, "payment_intent.succeeded", intent(stripe, 1800))
        announce(stripe, "checkout.session.completed", completed)

    if is_paid_first:
        pay()
    else:
        session(stripe, status="open", payment_status="unpaid", amount_total=1800)
    stripe.api("PUT", f"/v1/orders/{ORDER}/payments/stripe/cs_1", {})
    if not is_paid_first:
        pay()

    assert stripe.told("pi_1", "payment.paid")["reference"] == ORDER
    assert (stripe.types("cs_1"), stripe.fulfilled()) == ([], [ORDER])


def test_the_second_bill_pays_the_order_if_the_first_debit_bounced(stripe: Account) -> None:
    subscription(stripe)
    invoice(stripe, "in_1", 1800, status="void", billing_reason="subscription_create", created=unix(-30))
    bill = invoice(stripe, "in_2", 1800, "pi_2")
    stripe.shows["/v1/invoices?status=paid"] = page(bill)
    announce(stripe, "payment_intent.succeeded", intent(stripe, 1800, "pi_2"))

    assert stripe.told("pi_2", "payment.paid")["fulfil"]


def test_an_older_bill_that_is_paid_after_a_newer_one_is_a_renewal(stripe: Account) -> None:
    start_trial(stripe)
    pay_bill(stripe, 2, 1800, created=unix(-1), status_transitions={"paid_at": unix(-0.5)})
    pay_bill(stripe, 1, 1800, created=unix(-20), status_transitions={"paid_at": unix()})

    assert [stripe.told(it, "payment.paid")["order_check"] for it in ("pi_2", "pi_1")] == ["matched", "renewal"]


def test_an_invoice_that_comes_after_the_payment_was_told_explains_its_promotion(stripe: Account) -> None:
    stripe.cloud.configure("timing", reference_wait=1)
    announce(stripe, "payment_intent.succeeded", intent(stripe, 1300))
    assert stripe.told("pi_1", "payment.paid")["reference"] is None

    subscription(stripe)
    bill = invoice(stripe, "in_1", 1300, "pi_1", billing_reason="subscription_create", subtotal=1800)
    announce(stripe, "invoice.paid", bill)

    assert stripe.told("pi_1", "payment.linked")["fulfil"]
