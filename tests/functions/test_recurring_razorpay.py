"""Razorpay's subscriptions, orders, invoices, links, QR codes and virtual accounts."""

from collections.abc import Iterator

import pytest

import played
import staged
from cloud import Cloud
from loopback import Json
from played import Account, has, moment, new, seconds
from polling import eventually


@pytest.fixture(scope="module")
def razorpay(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Account]:
    with played.running("razorpay", tmp_path_factory.mktemp("dev")) as account:
        yield account


def order(razorpay: Account, amount: int, **fields: object) -> Json:
    made = {"id": new("order_"), "amount": amount, "amount_paid": 0, "status": "created", "notes": []} | fields
    razorpay.objects[f"/v1/orders/{made['id']}"] = made
    razorpay.objects[f"/v1/orders/{made['id']}/payments"] = {"items": []}
    return made


def payment(razorpay: Account, of: Json | None, amount: int, **fields: object) -> Json:
    made = {"id": new("pay_"), "amount": amount, "currency": "INR", "status": "captured", "captured": True}
    made |= {"method": "card", "amount_refunded": 0, "notes": [], "created_at": seconds(), "order_id": of and of["id"]}
    made |= fields
    razorpay.objects[f"/v1/payments/{made['id']}"] = made
    if of and made["captured"]:
        razorpay.objects[f"/v1/orders/{of['id']}/payments"]["items"].append(made)
        of["amount_paid"] += amount
        of["status"] = "paid" if of["amount_paid"] >= of["amount"] else "attempted"
    return made


def post(razorpay: Account, event: str, **entities: Json) -> None:
    payload = {name: {"entity": entity} for name, entity in entities.items()}
    razorpay.post({"entity": "event", "event": event, "payload": payload, "created_at": seconds()})


def announce(razorpay: Account, made: Json, event: str = "payment.captured", **entities: Json) -> str:
    post(razorpay, event, payment=made, **entities)
    return made["id"]


def subscription(razorpay: Account, **fields: object) -> Json:
    made = {"id": new("sub_"), "status": "active", "plan_id": "plan_basic", "quantity": 1, "paid_count": 0}
    made |= {"current_end": seconds(30), "notes": {"order_id": razorpay.order("499", "INR")}} | fields
    razorpay.objects[f"/v1/subscriptions/{made['id']}"] = made
    razorpay.objects[f"/v1/invoices?subscription_id={made['id']}&count=100"] = {"items": []}
    return made


def bill(razorpay: Account, plan: Json, days: float = 0) -> Json:
    invoice = {"id": new("inv_"), "subscription_id": plan["id"], "status": "paid", "amount": 49900}
    invoice |= {"paid_at": seconds(days), "billing_end": seconds(days + 30)}
    razorpay.objects[f"/v1/invoices/{invoice['id']}"] = invoice
    razorpay.objects[f"/v1/invoices?subscription_id={plan['id']}&count=100"]["items"].insert(0, invoice)
    plan["paid_count"] += 1
    return payment(razorpay, order(razorpay, 49900), 49900, invoice_id=invoice["id"], created_at=seconds(days))


def test_first_bill_pays_the_order_though_the_second_is_heard_of_first(razorpay: Account) -> None:
    plan = subscription(razorpay)
    first, second = bill(razorpay, plan, -0.1), bill(razorpay, plan)
    named = {"subscription": plan["id"], "reference": plan["notes"]["order_id"]}
    announce(razorpay, second, "subscription.charged", subscription=plan)
    has(razorpay.told(second["id"], "payment.paid"), fulfil=False, order_check="renewal", **named)
    has(razorpay.told(announce(razorpay, first), "payment.paid"), fulfil=True, order_check="matched", **named)


def test_subscription_from_its_trial_to_an_unannounced_end(razorpay: Account) -> None:
    plan = subscription(razorpay, status="authenticated", start_at=seconds(7), current_end=None)
    post(razorpay, "subscription.authenticated", subscription=plan)
    assert razorpay.told(plan["id"], "subscription.activated")["trial_until"][:10] == moment(7)[:10]
    plan |= {"status": "active", "plan_id": "plan_team", "quantity": 3, "current_end": seconds(37)}
    post(razorpay, "subscription.updated", subscription=plan)
    has(razorpay.told(plan["id"], "subscription.changed"), plans=[{"id": "plan_team", "quantity": 3}])
    plan["status"] = "halted"
    post(razorpay, "subscription.halted", subscription=plan)
    razorpay.told(plan["id"], "subscription.past_due")
    plan["status"] = "cancelled"
    has(razorpay.told(plan["id"], "subscription.ended"), reference=plan["notes"]["order_id"])


def test_shops_own_charge_of_a_token_is_no_renewal(razorpay: Account) -> None:
    whole = order(razorpay, 49900, receipt=razorpay.order("499", "INR"))
    made = payment(razorpay, whole, 49900, token_id="token_1", recurring=True)
    has(razorpay.told(announce(razorpay, made), "payment.paid"), fulfil=True, subscription=None)


@pytest.mark.parametrize("event", ["invoice", "payment_link"])
def test_parts_fulfil_with_the_last(razorpay: Account, event: str) -> None:
    whole = order(razorpay, 90000, receipt=razorpay.order("900", "INR"))
    part = announce(razorpay, payment(razorpay, whole, 20000), f"{event}.partially_paid")
    has(razorpay.told(part, "payment.part_paid"), fulfil=False, reference=whole["receipt"])
    rest = announce(razorpay, payment(razorpay, whole, 70000), f"{event}.paid")
    has(razorpay.told(rest, "payment.paid"), fulfil=True, amount="700.00")


@pytest.mark.parametrize("is_deposit_heard_of", [False, True])
@pytest.mark.parametrize("is_registered", [True, False])
def test_balance_fulfils_after_a_deposit_from_before_the_takeover(
    razorpay: Account, is_deposit_heard_of: bool, is_registered: bool
) -> None:
    whole = order(razorpay, 90000, receipt=razorpay.order("900", "INR") if is_registered else new("order-"))
    deposit, balance = payment(razorpay, whole, 20000, created_at=seconds(-9)), payment(razorpay, whole, 70000)
    if is_deposit_heard_of:
        assert razorpay.types(deposit["id"]) == []
    has(razorpay.told(announce(razorpay, balance), "payment.paid"), fulfil=True, amount="700.00")


@pytest.mark.parametrize("charged", [81000, 92124], ids=["offer", "buyer's fee"])
def test_order_that_razorpay_calls_paid_is_no_mismatch(razorpay: Account, charged: int) -> None:
    whole = order(razorpay, 90000, receipt=razorpay.order("900", "INR"))
    made = payment(razorpay, whole, charged)
    whole["status"] = "paid"
    has(razorpay.told(announce(razorpay, made), "payment.paid"), order_check="matched", amount=f"{charged / 100:.2f}")


def test_order_that_shows_late_outranks_the_buyers_notes(razorpay: Account) -> None:
    whole = order(razorpay, 90000, receipt=razorpay.order("900", "INR"))
    path = f"/v1/orders/{whole['id']}"
    del razorpay.objects[path]
    paid = announce(razorpay, payment(razorpay, whole, 90000, notes={"order_id": "another"}))
    eventually(lambda: path in razorpay.missed, "a call for the order")
    razorpay.objects[path] = whole
    has(razorpay.told(paid, "payment.paid"), fulfil=True, reference=whole["receipt"])


def test_qr_code_is_paid_many_times_though_its_event_comes_last(razorpay: Account) -> None:
    code = {"id": new("qr_"), "usage": "multiple_use", "notes": {"order_id": new("till-")}}
    for _ in range(2):
        made = payment(razorpay, None, 5000, method="upi", description="QRv2 Payment", notes=code["notes"])
        razorpay.objects[f"/v1/payments/qr_codes?payment_id={made['id']}"] = {"items": [code]}
        announce(razorpay, made)
        eventually(lambda made=made: razorpay.dev.payment("razorpay", made["id"]).get("amount"), "its lookup")
        announce(razorpay, made, "qr_code.credited", qr_code=code)
        has(razorpay.told(made["id"], "payment.paid"), fulfil=True, reference=code["notes"]["order_id"])
        assert razorpay.types(made["id"]) == ["payment.paid"]


def test_virtual_account_is_paid_many_times(razorpay: Account) -> None:
    account = {"id": new("va_"), "notes": {"order_id": new("wallet-")}}
    razorpay.objects[f"/v1/virtual_accounts/{account['id']}"] = account
    for _ in range(2):
        made = payment(razorpay, None, 5000, method="bank_transfer")
        razorpay.objects[f"/v1/payments/{made['id']}/bank_transfer"] = {"virtual_account_id": account["id"]}
        told = razorpay.told(announce(razorpay, made), "payment.paid")
        has(told, fulfil=True, reference=account["notes"]["order_id"])


def test_dispute_that_is_listed_while_its_payment_cannot_be_looked_up_is_not_lost(cloud: Cloud) -> None:
    with staged.running(cloud, "razorpay", api_key="key:secret") as lost:
        money = {"amount": 90000, "currency": "INR", "created_at": seconds(-0.1)}
        paid = money | {"id": "pay_1", "status": "captured", "captured": True, "amount_refunded": 0}
        dispute = money | {"id": "disp_1", "payment_id": "pay_1", "status": "lost", "phase": "chargeback"}
        for name, rows in (("payments", [paid]), ("refunds", []), ("disputes", [dispute]), ("subscriptions", [])):
            lost.shows |= {f"/v1/{name}": {"items": rows}, f"/v1/{name}?skip=1": {"items": []}}
        cloud.configure("razorpay.reconcile", catch_up=True, took_over_at=moment(-1))
        cloud.sweep()
        lost.work()
        lost.shows |= {"/v1/payments/pay_1": paid, "/v1/disputes/disp_1": dispute, "/v1/disputes": {"items": []}}

        lost.told("pay_1", "payment.reversed")
        assert lost.types("pay_1") == ["payment.reversed"]


def test_tax_on_an_invoice_is_no_mismatch(razorpay: Account) -> None:
    invoice = {"id": new("inv_"), "status": "paid", "amount": 106200, "tax_amount": 16200}
    razorpay.objects[f"/v1/invoices/{invoice['id']}"] = invoice | {"receipt": razorpay.order("900", "INR")}
    made = payment(razorpay, order(razorpay, 106200), 106200, invoice_id=invoice["id"])
    has(razorpay.told(announce(razorpay, made), "payment.paid"), fulfil=True, order_check="matched")


def test_parts_with_fees_that_the_buyer_bears_pay_the_order(razorpay: Account) -> None:
    whole = order(razorpay, 90000, receipt=razorpay.order("900", "INR"), partial_payment=True)
    razorpay.told(announce(razorpay, payment(razorpay, whole, 20472)), "payment.part_paid")
    has(razorpay.told(announce(razorpay, payment(razorpay, whole, 71652)), "payment.paid"), fulfil=True)


def test_refund_that_changes_between_two_pages_counts_once(cloud: Cloud) -> None:
    with staged.running(cloud, "razorpay", api_key="key:secret") as account:
        money = {"amount": 90000, "currency": "INR", "created_at": seconds(-0.1)}
        paid = money | {"id": "pay_1", "status": "captured", "captured": True, "amount_refunded": 40000}
        refund = money | {"id": "rfnd_1", "payment_id": "pay_1", "status": "processed", "amount": 40000}
        pages = {"": [refund], "?skip=1": [refund | {"speed_processed": "normal"}], "?skip=2": []}
        account.shows |= {f"/v1/payments/pay_1/refunds{query}": {"items": rows} for query, rows in pages.items()}
        for name, rows in (("payments", [paid]), ("refunds", []), ("disputes", []), ("subscriptions", [])):
            account.shows |= {f"/v1/{name}": {"items": rows}, f"/v1/{name}?skip=1": {"items": []}}
        account.shows["/v1/payments/pay_1"] = paid
        cloud.configure("razorpay.reconcile", catch_up=True, took_over_at=moment(-1))
        cloud.sweep()
        account.work()
        account.shows["/v1/payments/pay_1/refunds?skip=1"] = {"items": []}

        has(account.told("pay_1", "payment.refunded"), refunded_total="400.00")
