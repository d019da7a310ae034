"""PayPal's sales, subscriptions, invoices, orders of several captures or of none, and the outcomes of its disputes."""

import base64
import json
import zlib
from collections.abc import Iterator
from uuid import uuid4

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

import staged
from cloud import Cloud
from loopback import Json, Request
from staged import Account, stamp

ORDER = "tea-1"
WEBHOOK_ID = "test-only-paypal-webhook"
KEY = rsa.generate_private_key(65537, 2048)


@pytest.fixture
def paypal(cloud: Cloud) -> Iterator[Account]:
    public_key = KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    cloud.configure("paypal.webhook", secrets=[WEBHOOK_ID], public_keys=[public_key])
    with staged.running(cloud, "paypal", api_key="tea-shop:test-only-key") as account:
        account.shows["/v1/oauth2/token"] = {"access_token": "test-only-token", "expires_in": 3600}
        account.shows["/v1/customer/disputes"] = {"items": []}
        account.shows["/v1/billing/subscriptions/I-1/transactions"] = {"transactions": []}
        account.register(ORDER, "40", "USD")
        yield account


def announce(paypal: Account, event_type: str, resource: Json) -> None:
    event = {"id": f"WH-{uuid4()}", "event_type": event_type, "create_time": stamp(), "resource": resource}
    body, transmission = json.dumps(event).encode(), str(uuid4())
    signed = f"{transmission}|{stamp()}|{WEBHOOK_ID}|{zlib.crc32(body)}".encode()
    headers = {
        "paypal-transmission-id": transmission,
        "paypal-transmission-time": stamp(),
        "paypal-transmission-sig": base64.b64encode(KEY.sign(signed, padding.PKCS1v15(), hashes.SHA256())).decode(),
    }
    paypal.deliver(Request("POST", "/webhooks/paypal", headers, body))


def usd(dollars: int) -> Json:
    return {"currency_code": "USD", "value": f"{dollars}.00"}


def capture(paypal: Account, name: str, dollars: int = 40, **fields: object) -> Json:
    made = {"id": name, "status": "COMPLETED", "amount": usd(dollars), "create_time": stamp()} | fields
    paypal.shows[f"/v2/payments/captures/{name}"] = made
    return made


def subscription(paypal: Account, status: str = "ACTIVE", plan: str = "P-SMALL", **billing: object) -> Json:
    made = {"id": "I-1", "status": status, "plan_id": plan, "quantity": "2", "custom_id": ORDER}
    info = {"next_billing_time": stamp(30), "failed_payments_count": 0} | billing
    shown = paypal.shows["/v1/billing/subscriptions/I-1"] = made | {"create_time": stamp(-200), "billing_info": info}
    return shown


def sale(paypal: Account, name: str, dollars: int = 40, days: int = 0) -> Json:
    """A bill of I-1."""
    made = {"id": name, "state": "completed", "billing_agreement_id": "I-1", "create_time": stamp(days)}
    shown = paypal.shows[f"/v1/payments/sale/{name}"] = made | {"amount": {"total": f"{dollars}.00", "currency": "USD"}}
    row = {"id": name, "status": "COMPLETED", "time": stamp(days)}
    paypal.shows["/v1/billing/subscriptions/I-1/transactions"]["transactions"].append(row)
    return shown


def dispute(paypal: Account, name: str, outcome: str | None) -> Json:
    made = {"dispute_id": name, "status": "RESOLVED" if outcome else "OPEN", "create_time": stamp()}
    row = made | {"dispute_amount": usd(40), "disputed_transactions": [{"seller_transaction_id": "C1"}]}
    listed = paypal.shows["/v1/customer/disputes"]
    listed["items"] = [row, *(it for it in listed["items"] if it["dispute_id"] != name)]
    shown = row | ({"dispute_outcome": {"outcome_code": outcome}} if outcome else {})
    paypal.shows[f"/v1/customer/disputes/{name}"] = shown
    return shown


@pytest.mark.parametrize(("dollars", "effect"), [(40, "payment.paid"), (5, "payment.held")])
def test_the_sale_that_ends_a_trial_is_checked_against_the_price(paypal: Account, dollars: int, effect: str) -> None:
    cycles = [
        {"tenure_type": "TRIAL", "cycles_completed": 1, "cycles_remaining": 0},
        {"tenure_type": "REGULAR", "cycles_completed": 0, "cycles_remaining": 0},
    ]
    announce(paypal, "BILLING.SUBSCRIPTION.ACTIVATED", subscription(paypal, cycle_executions=cycles))
    assert paypal.told("I-1", "subscription.activated")["trial_until"] == stamp(30)

    announce(paypal, "PAYMENT.SALE.COMPLETED", sale(paypal, "S1", dollars))

    assert paypal.told("S1", effect)["fulfil"] == (effect == "payment.paid")


@pytest.mark.parametrize("shows_as_capture", [False, True])
def test_a_later_sale_of_an_old_subscriber_is_a_renewal(paypal: Account, shows_as_capture: bool) -> None:
    subscription(paypal)
    sale(paypal, "S1", days=-200)
    if shows_as_capture:
        capture(paypal, "S7", custom_id=ORDER)
    announce(paypal, "PAYMENT.SALE.COMPLETED", sale(paypal, "S7"))

    paid = paypal.told("S7", "payment.paid")
    assert (paid["order_check"], paid["subscription"], paid["fulfil"]) == ("renewal", "I-1", False)


@pytest.mark.parametrize("shows_as_capture", [False, True])
def test_a_sales_refunds_add_up(paypal: Account, shows_as_capture: bool) -> None:
    subscription(paypal)
    paid = sale(paypal, "S1")
    twin = capture(paypal, "S1") if shows_as_capture else {}
    announce(paypal, "PAYMENT.SALE.COMPLETED", paid)

    for name, dollars, state in (
        ("R1", 10, "partially_refunded"),
        ("R2", 5, "partially_refunded"),
        ("R3", 25, "refunded"),
    ):
        paid["state"], twin["status"] = state, state.upper()
        refund = {"id": name, "sale_id": "S1", "state": "completed", "amount": {"total": f"{dollars}.00"}}
        paypal.shows[f"/v1/payments/refund/{name}"] = refund
        announce(paypal, "PAYMENT.SALE.REFUNDED", refund)

    assert [paypal.told("S1", "payment.refunded", it)["refunded_total"] for it in (1, 2, 3)] == [
        "10.00",
        "15.00",
        "40.00",
    ]


def test_a_sale_does_not_wait_for_the_event_of_its_partial_refund(paypal: Account) -> None:
    subscription(paypal)
    paid = sale(paypal, "S1")
    paid["state"] = "partially_refunded"
    announce(paypal, "PAYMENT.SALE.COMPLETED", paid)

    assert paypal.told("S1", "payment.paid")["fulfil"]


@pytest.mark.parametrize("shows_as_capture", [False, True])
def test_a_sales_lost_dispute_is_no_refund(paypal: Account, shows_as_capture: bool) -> None:
    subscription(paypal)
    paid = sale(paypal, "C1")
    twin = capture(paypal, "C1") if shows_as_capture else {}
    announce(paypal, "PAYMENT.SALE.COMPLETED", paid)

    paid["state"], twin["status"] = "refunded", "REFUNDED"
    announce(paypal, "CUSTOMER.DISPUTE.RESOLVED", dispute(paypal, "D1", "RESOLVED_BUYER_FAVOUR"))

    assert paypal.told("C1", "payment.reversed")["amount"] == "40.00"
    assert "payment.refunded" not in paypal.types("C1")


def test_a_dispute_that_is_lost_during_the_first_lookup_is_no_refund(paypal: Account) -> None:
    subscription(paypal)
    paid, twin = sale(paypal, "C1"), capture(paypal, "C1")
    paid["state"] = "refunded"
    announce(paypal, "PAYMENT.SALE.COMPLETED", paid)
    assert paypal.types("C1") == []

    twin["status"] = "REFUNDED"
    dispute(paypal, "D1", "RESOLVED_BUYER_FAVOUR")
    assert paypal.told("C1", "payment.reversed")["amount"] == "40.00"
    assert "payment.returned" not in paypal.types("C1")


def test_a_capture_that_lags_as_pending_takes_no_refund_from_its_sale(paypal: Account) -> None:
    subscription(paypal)
    paid = sale(paypal, "C1")
    capture(paypal, "C1", status="PENDING")
    paid["state"] = "refunded"
    announce(paypal, "PAYMENT.SALE.COMPLETED", paid)
    assert "its sale is ahead of its capture" in json.dumps(paypal.api("GET", "/v1/payments/paypal/C1")["timeline"])


def test_a_subscription_is_followed_through_its_life(paypal: Account) -> None:
    announce(paypal, "BILLING.SUBSCRIPTION.ACTIVATED", subscription(paypal))
    announce(paypal, "BILLING.SUBSCRIPTION.UPDATED", subscription(paypal, plan="P-LARGE"))
    announce(paypal, "BILLING.SUBSCRIPTION.PAYMENT.FAILED", subscription(paypal, failed_payments_count=1))
    announce(paypal, "BILLING.SUBSCRIPTION.SUSPENDED", subscription(paypal, "SUSPENDED"))
    announce(paypal, "BILLING.SUBSCRIPTION.CANCELLED", subscription(paypal, "CANCELLED"))

    assert paypal.told("I-1", "subscription.changed")["plans"] == [{"id": "P-LARGE", "quantity": 2}]
    assert paypal.types("I-1") == [
        f"subscription.{it}" for it in ("activated", "changed", "past_due", "paused", "ended")
    ]


@pytest.mark.parametrize("parts", [[44], [14, 30]])
def test_an_invoice_with_tax_pays_its_order_once(paypal: Account, parts: list[int]) -> None:
    rows: list[Json] = []
    amount = usd(44) | {"breakdown": {"item_total": usd(40), "tax_total": usd(4)}}
    invoice = {"id": "INV2-1", "detail": {"reference": ORDER}, "amount": amount, "payments": {"transactions": rows}}
    paypal.shows["/v2/invoicing/invoices/INV2-1"] = invoice
    for dollars in parts:
        assert paypal.fulfilled() == []
        rows.append(
            {"type": "PAYPAL", "payment_id": capture(paypal, f"C{dollars}", dollars)["id"], "amount": usd(dollars)}
        )
        announce(paypal, "INVOICING.INVOICE.PAID", {"invoice": invoice})

    assert paypal.told(f"C{parts[-1]}", "payment.paid")["invoice"] == "INV2-1"
    assert paypal.fulfilled() == [ORDER]


def test_an_invoice_whose_parts_are_heard_of_together_counts_both(paypal: Account) -> None:
    rows = [{"type": "PAYPAL", "payment_id": capture(paypal, f"C{it}", it)["id"], "amount": usd(it)} for it in (14, 30)]
    amount = usd(44) | {"breakdown": {"item_total": usd(40), "tax_total": usd(4)}}
    invoice = {"id": "INV2-1", "detail": {"reference": ORDER}, "amount": amount, "payments": {"transactions": rows}}
    paypal.shows["/v2/invoicing/invoices/INV2-1"] = invoice
    announce(paypal, "INVOICING.INVOICE.PAID", {"invoice": invoice})

    assert sorted(paypal.types("C14") + paypal.types("C30")) == ["payment.paid", "payment.part_paid"]
    assert paypal.fulfilled() == [ORDER]


def test_a_deposit_that_overtakes_its_invoices_event_is_a_share(paypal: Account) -> None:
    deposit = capture(paypal, "C14", 14, invoice_id="0042")
    rows = [{"type": "PAYPAL", "payment_id": "C14", "amount": usd(14)}]
    invoice = {"id": "INV2-1", "detail": {"reference": ORDER, "invoice_number": "0042"}, "amount": usd(40)}
    paypal.shows["/v2/invoicing/search-invoices"] = {"items": [invoice]}
    paypal.shows["/v2/invoicing/invoices/INV2-1"] = invoice | {"payments": {"transactions": rows}}
    announce(paypal, "PAYMENT.CAPTURE.COMPLETED", deposit)

    assert paypal.told("C14", "payment.part_paid")["reference"] == ORDER


def approved_order(paypal: Account) -> Json:
    unit = {"reference_id": "default", "custom_id": ORDER, "amount": usd(40)}
    made = {"id": "O1", "status": "APPROVED", "create_time": stamp(), "purchase_units": [unit]}
    paypal.shows["/v2/checkout/orders/O1"] = made
    return made


def test_an_order_that_is_approved_and_never_captured_is_told_and_expires(paypal: Account) -> None:
    announce(paypal, "CHECKOUT.ORDER.APPROVED", approved_order(paypal))
    told = paypal.told("O1", "payment.authorized")
    assert (told["reference"], told["amount"], told["fulfil"]) == (ORDER, "40.00", False)

    del paypal.shows["/v2/checkout/orders/O1"]

    assert paypal.told("O1", "payment.expired")["order"]["status"] == "unpaid"


@pytest.mark.parametrize("is_heard_first", [True, False])
def test_only_its_capture_tells_an_approved_orders_money(paypal: Account, is_heard_first: bool) -> None:
    order = approved_order(paypal)
    if is_heard_first:
        announce(paypal, "CHECKOUT.ORDER.APPROVED", order)
    paid = capture(paypal, "C1", custom_id=ORDER, supplementary_data={"related_ids": {"order_id": "O1"}})
    order["status"], order["purchase_units"][0]["payments"] = "COMPLETED", {"captures": [paid]}
    announce(paypal, "PAYMENT.CAPTURE.COMPLETED", paid)
    announce(paypal, "CHECKOUT.ORDER.APPROVED", order)

    assert (paypal.types("O1"), paypal.fulfilled()) == (["payment.authorized"] * is_heard_first, [ORDER])


def test_an_authorisation_that_is_voided_cancels_its_order(paypal: Account) -> None:
    order = approved_order(paypal)
    held = {"id": "A1", "status": "CREATED", "supplementary_data": {"related_ids": {"order_id": "O1"}}}
    order["status"], order["purchase_units"][0]["payments"] = "COMPLETED", {"authorizations": [held]}
    announce(paypal, "PAYMENT.AUTHORIZATION.CREATED", held)
    held["status"] = "VOIDED"
    announce(paypal, "PAYMENT.AUTHORIZATION.VOIDED", held)

    assert paypal.types("O1") == ["payment.authorized", "payment.cancelled"]


def test_the_last_of_several_captures_pays_the_order(paypal: Account) -> None:
    captures: list[Json] = []
    unit = {"reference_id": "default", "amount": usd(40), "payments": {"captures": captures}}
    paypal.shows["/v2/checkout/orders/O1"] = {"id": "O1", "purchase_units": [unit]}
    related = {"related_ids": {"order_id": "O1", "authorization_id": "A1"}}
    for name, dollars, is_final in (("C1", 15, False), ("C2", 25, True)):
        captures.append(
            capture(paypal, name, dollars, custom_id=ORDER, final_capture=is_final, supplementary_data=related)
        )
        announce(paypal, "PAYMENT.CAPTURE.COMPLETED", captures[-1])

    assert paypal.told("C2", "payment.paid")["order"]["paid_total"] == "40.00"
    assert (paypal.types("C1"), paypal.fulfilled()) == (["payment.part_paid"], [ORDER])


@pytest.mark.parametrize(
    ("outcome", "effect"),
    [
        ("RESOLVED_WITH_PAYOUT", "payment.dispute_won"),
        ("DENIED", "payment.dispute_won"),
        ("ACCEPTED", "payment.reversed"),
    ],
)
def test_a_dispute_that_replaces_another_decides(paypal: Account, outcome: str, effect: str) -> None:
    announce(paypal, "PAYMENT.CAPTURE.COMPLETED", capture(paypal, "C1", custom_id=ORDER, create_time=stamp(-1)))
    announce(paypal, "CUSTOMER.DISPUTE.CREATED", dispute(paypal, "D1", None))
    newer = dispute(paypal, "D2", None)
    announce(paypal, "CUSTOMER.DISPUTE.RESOLVED", dispute(paypal, "D1", "NONE"))
    announce(paypal, "CUSTOMER.DISPUTE.CREATED", newer)
    announce(paypal, "CUSTOMER.DISPUTE.RESOLVED", dispute(paypal, "D2", outcome))

    paypal.told("C1", effect)
    assert [it for it in paypal.types("C1") if it != "payment.disputed"] == ["payment.paid", effect]


def test_a_renewal_whose_sale_does_not_show_yet_fulfils_nothing(paypal: Account) -> None:
    subscription(paypal)
    sale(paypal, "S1", days=-200)
    capture(paypal, "S7", custom_id=ORDER)
    announced = sale(paypal, "S7")
    del paypal.shows["/v1/payments/sale/S7"]
    announce(paypal, "PAYMENT.SALE.COMPLETED", announced)
    paypal.shows["/v1/payments/sale/S7"] = announced

    assert paypal.told("S7", "payment.paid")["order_check"] == "renewal"


def test_the_count_of_cycles_shows_a_renewal_if_no_sale_is_listed(paypal: Account) -> None:
    subscription(paypal, cycle_executions=[{"tenure_type": "REGULAR", "cycles_completed": 7}])
    announced = sale(paypal, "S7")
    paypal.shows["/v1/billing/subscriptions/I-1/transactions"] = {}
    announce(paypal, "PAYMENT.SALE.COMPLETED", announced)

    assert paypal.told("S7", "payment.paid")["order_check"] == "renewal"


def test_a_shops_own_charge_of_a_billing_agreement_is_no_renewal(paypal: Account) -> None:
    own = sale(paypal, "S1")
    own |= {"billing_agreement_id": "B-1", "custom": ORDER}
    announce(paypal, "PAYMENT.SALE.COMPLETED", own)

    assert paypal.told("S1", "payment.paid")["fulfil"]
