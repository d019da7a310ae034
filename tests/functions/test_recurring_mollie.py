"""Mollie's subscriptions, links, sales invoices and orders."""

import json
from collections.abc import Iterator

import pytest

import played
from loopback import Json
from played import Account, has, moment, new


@pytest.fixture(scope="module")
def mollie(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Account]:
    with played.running("mollie", tmp_path_factory.mktemp("dev")) as account:
        yield account


def euros(value: str) -> Json:
    return {"value": value, "currency": "EUR"}


def page(payments: list[Json]) -> Json:
    return {"_embedded": {"payments": payments}, "_links": {"next": None}}


def payment(mollie: Account, days: float = 0, **fields: object) -> Json:
    made = {"id": new("tr_"), "mode": "live", "status": "paid", "amount": euros("12.00"), "sequenceType": "oneoff"}
    made |= {"createdAt": moment(days), "paidAt": moment(days)} | fields
    mollie.objects[f"/v2/payments/{made['id']}"] = made
    return made


def announce(mollie: Account, made: Json) -> str:
    mollie.post(f"id={made['id']}".encode())
    return made["id"]


class Subscriber:
    def __init__(self, mollie: Account, mandate_price: str) -> None:
        self.mollie, self.id, self.customer = mollie, new("sub_"), new("cst_")
        self.reference = mollie.order("12.00", "EUR")
        self.own = {"customerId": self.customer, "metadata": {"order_id": self.reference}}
        self.mandate = payment(mollie, -0.5, sequenceType="first", amount=euros(mandate_price), **self.own)
        self.state = {"id": self.id, "mode": "live", "status": "active", "nextPaymentDate": moment(30)[:10]} | self.own
        self.bills: list[Json] = []
        self.payments = [self.mandate]
        customer = f"/v2/customers/{self.customer}"
        mollie.objects[f"{customer}/payments"] = page(self.payments)
        mollie.objects[f"{customer}/subscriptions/{self.id}"] = self.state
        mollie.objects[f"{customer}/subscriptions/{self.id}/payments"] = page(self.bills)

    def bill(self, days: float = 0, **fields: object) -> str:
        made = payment(self.mollie, days, sequenceType="recurring", subscriptionId=self.id, **self.own | fields)
        self.bills.insert(0, made)
        self.payments.insert(0, made)
        return announce(self.mollie, made)


def test_every_cycle_is_a_renewal_if_the_mandate_paid_the_order(mollie: Account) -> None:
    buyer = Subscriber(mollie, "12.00")
    has(mollie.told(announce(mollie, buyer.mandate), "payment.paid"), fulfil=True, order_check="matched")
    cycle = mollie.told(buyer.bill(), "payment.paid")
    has(cycle, fulfil=False, order_check="renewal", subscription=buyer.id, reference=buyer.reference)


def test_first_cycle_after_a_free_mandate_pays_the_order(mollie: Account) -> None:
    buyer = Subscriber(mollie, "0.00")
    announce(mollie, buyer.mandate)
    has(mollie.told(buyer.bill(-0.1), "payment.paid"), fulfil=True, order_check="matched", subscription=buyer.id)
    has(mollie.told(buyer.bill(), "payment.paid"), fulfil=False, order_check="renewal")
    assert mollie.dev.shop.types(buyer.mandate["id"]) == []


def test_first_cycle_after_a_mandate_for_a_cent_pays_the_order(mollie: Account) -> None:
    buyer = Subscriber(mollie, "0.01")
    del buyer.mandate["metadata"]
    has(mollie.told(buyer.bill(), "payment.paid"), fulfil=True, order_check="matched")


def test_subscription_is_followed_with_no_event_of_its_own(mollie: Account) -> None:
    buyer = Subscriber(mollie, "12.00")
    buyer.bill(-0.2)
    until = f"{buyer.state['nextPaymentDate']}T00:00:00Z"
    has(mollie.told(buyer.id, "subscription.activated"), reference=buyer.reference, paid_until=until)
    buyer.bill(-0.1, status="failed", paidAt=None)
    mollie.told(buyer.id, "subscription.past_due")
    buyer.bill()
    mollie.told(buyer.id, "subscription.activated", times=2)
    buyer.state["status"] = "canceled"
    has(mollie.told(buyer.id, "subscription.ended"), reference=buyer.reference)


def test_shops_own_charge_on_a_mandate_is_no_renewal(mollie: Account) -> None:
    buyer, reference = Subscriber(mollie, "12.00"), mollie.order("12.00", "EUR")
    made = payment(mollie, sequenceType="recurring", customerId=buyer.customer, metadata={"order_id": reference})
    has(mollie.told(announce(mollie, made), "payment.paid"), fulfil=True, reference=reference, subscription=None)


def test_metadata_may_be_json_text(mollie: Account) -> None:
    reference = mollie.order("12.00", "EUR")
    made = payment(mollie, metadata=json.dumps({"order_id": reference}))
    has(mollie.told(announce(mollie, made), "payment.paid"), reference=reference, order_check="matched")


def test_orders_webhook_leads_to_its_payments(mollie: Account) -> None:
    reference, order = mollie.order("12.00", "EUR"), new("ord_")
    attempts = [payment(mollie, orderId=order, status="expired", paidAt=None), payment(mollie, orderId=order)]
    mollie.objects[f"/v2/orders/{order}"] = {"id": order, "metadata": {"order_id": reference}} | page(attempts)
    announce(mollie, {"id": order})
    has(mollie.told(attempts[1]["id"], "payment.paid"), reference=reference, fulfil=True)


def test_each_payment_of_a_reusable_link_is_told(mollie: Account) -> None:
    link, payments = new("pl_"), []
    mollie.objects[f"/v2/payment-links/{link}/payments"] = page(payments)
    for _ in range(2):
        payments.insert(0, payment(mollie))
        mollie.post({"id": new("event_"), "type": "payment-link.paid", "entityId": link, "createdAt": moment()})
        has(mollie.told(payments[0]["id"], "payment.paid"), amount="12.00", fulfil=False)
    assert mollie.types(payments[1]["id"]) == ["payment.paid"]


def announce_invoice(mollie: Account, reference: str, source: str, paid_by: str | None) -> str:
    """It is for 10.00 and VAT."""
    made = {"id": new("invoice_"), "status": "paid", "invoiceNumber": new("I-"), "metadata": {"order_id": reference}}
    made |= {"totalAmount": euros("12.00"), "subtotalAmount": euros("10.00")}
    made["paymentDetails"] = [{"source": source, "sourceReference": paid_by}]
    mollie.objects[f"/v2/sales-invoices/{made['id']}"] = made
    mollie.post({"id": new("event_"), "type": "sales-invoice.paid", "entityId": made["id"], "createdAt": moment()})
    return made["id"]


def test_sales_invoice_gives_its_links_payment_a_reference_and_a_price(mollie: Account) -> None:
    reference, link, made = mollie.order("10.00", "EUR"), new("pl_"), payment(mollie)
    mollie.objects[f"/v2/payment-links/{link}/payments"] = page([payment(mollie, status="expired"), made])
    invoice = announce_invoice(mollie, reference, "payment-link", link)
    has(mollie.told(made["id"], "payment.paid"), reference=reference, invoice=invoice, amount="12.00", fulfil=True)


def test_sales_invoice_that_is_heard_of_after_its_payment_links_it(mollie: Account) -> None:
    reference, paid = mollie.order("10.00", "EUR"), announce(mollie, payment(mollie))
    has(mollie.told(paid, "payment.paid"), fulfil=False)
    announce_invoice(mollie, reference, "payment", paid)
    has(mollie.told(paid, "payment.linked"), reference=reference, order_check="matched", fulfil=True)


def test_sales_invoice_that_is_a_receipt_leaves_its_payments_order_alone(mollie: Account) -> None:
    reference = mollie.order("12.00", "EUR")
    made = payment(mollie, metadata={"order_id": reference})
    announce_invoice(mollie, new("books-"), "payment", made["id"])
    has(mollie.told(made["id"], "payment.paid"), reference=reference, fulfil=True)


def test_sales_invoice_that_staff_mark_as_paid_is_held(mollie: Account) -> None:
    invoice = announce_invoice(mollie, mollie.order("12.00", "EUR"), "manual", None)
    assert mollie.dev.until("mollie", invoice, lambda it: it["hold"])["hold"]["reason"] == "not_followed"


def test_tip_at_a_terminal_is_no_part_of_the_price(mollie: Account) -> None:
    reference = mollie.order("12.00", "EUR")
    tipped = {"amount": euros("13.50"), "lines": [{"type": "tip", "totalAmount": euros("1.50")}]}
    made = payment(mollie, method="pointofsale", metadata={"order_id": reference}, **tipped)
    has(mollie.told(announce(mollie, made), "payment.paid"), order_check="matched", fulfil=True)


def test_purchase_from_long_before_does_not_make_the_first_cycle_a_renewal(mollie: Account) -> None:
    buyer = Subscriber(mollie, "0.00")
    buyer.state["createdAt"] = moment(-0.5)
    buyer.payments.append(payment(mollie, -200, customerId=buyer.customer))
    has(mollie.told(buyer.bill(), "payment.paid"), fulfil=True, order_check="matched")
