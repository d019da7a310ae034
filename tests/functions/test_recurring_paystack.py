"""Paystack's subscriptions, metadata, virtual accounts and disputes."""

import json
import random
from collections.abc import Iterator

import pytest

import played
from loopback import Json
from played import Account, has, moment, new


@pytest.fixture(scope="module")
def paystack(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Account]:
    with played.running("paystack", tmp_path_factory.mktemp("dev")) as account:
        yield account


PLAN = {"id": 71, "plan_code": "PLN_monthly"}
BILL = {"metadata": {"invoice_action": "create"}, "plan": PLAN["plan_code"], "plan_object": PLAN}


def page(rows: list[Json]) -> Json:
    return {"status": True, "data": rows, "meta": {"page": 1, "pageCount": 1}}


def customer(**fields: object) -> Json:
    return {"id": random.randrange(10**9), "customer_code": new("CUS_")} | fields


def payment(paystack: Account, **fields: object) -> Json:
    made = {"id": random.randrange(10**9), "reference": new("T"), "domain": "live", "status": "success"}
    made |= {"amount": 300000, "requested_amount": 300000, "currency": "NGN", "channel": "card", "metadata": ""}
    made |= {"paid_at": moment(), "created_at": moment(), "customer": customer(), "plan": None, "plan_object": {}}
    made |= fields
    paystack.objects[f"/transaction/verify/{made['reference']}"] = {"status": True, "data": made}
    paystack.objects |= {"/refund": page([]), "/dispute": page([])}
    return made


def charge(paystack: Account, **fields: object) -> str:
    made = payment(paystack, **fields)
    paystack.post({"event": "charge.success", "data": made})
    return made["reference"]


def subscription(paystack: Account) -> Json:
    made = {"subscription_code": new("SUB_"), "domain": "live", "status": "active", "quantity": 1, "plan": PLAN}
    made |= {"customer": customer(), "next_payment_date": moment(30), "createdAt": moment(-0.5)}
    paystack.objects[f"/subscription/{made['subscription_code']}"] = {"status": True, "data": made}
    paystack.objects.setdefault("/subscription", page([]))["data"].append(made)
    return made


def test_first_payment_gives_its_reference_to_the_subscription_and_its_renewals(paystack: Account) -> None:
    plan, reference = subscription(paystack), paystack.order("3000", "NGN")
    named = {"subscription": plan["subscription_code"], "reference": reference}
    first = charge(paystack, customer=plan["customer"], **BILL | {"metadata": {"order_id": reference}})
    has(paystack.told(first, "payment.paid"), fulfil=True, order_check="matched", **named)
    second = charge(paystack, customer=plan["customer"], **BILL)
    has(paystack.told(second, "payment.paid"), fulfil=False, order_check="renewal", **named)


def test_first_bill_after_a_trial_pays_the_order(paystack: Account) -> None:
    plan, reference = subscription(paystack), paystack.order("3000", "NGN")
    paystack.bind(reference, plan["subscription_code"])
    history = [payment(paystack, customer=plan["customer"], amount=5000, paid_at=moment(-7))]
    paystack.objects[f"/transaction?perPage=100&customer={plan['customer']['id']}"] = page(history)
    for check in ("matched", "renewal"):
        history.insert(0, payment(paystack, customer=plan["customer"], **BILL))
        paystack.post({"event": "charge.success", "data": history[0]})
        told = paystack.told(history[0]["reference"], "payment.paid")
        has(told, order_check=check, fulfil=check == "matched", reference=reference)


def test_bound_subscription_from_a_failed_bill_to_an_unannounced_end(paystack: Account) -> None:
    plan, reference = subscription(paystack), paystack.order("3000", "NGN")
    code = plan["subscription_code"]
    paystack.bind(reference, code)
    has(
        paystack.told(code, "subscription.activated"), reference=reference, plans=[{"id": "PLN_monthly", "quantity": 1}]
    )
    plan["status"] = "attention"
    paystack.post({"event": "invoice.payment_failed", "data": {"subscription": plan, "transaction": {}}})
    paystack.told(code, "subscription.past_due")
    plan["status"] = "cancelled"
    paystack.told(code, "subscription.ended")


def test_cancellation_at_the_periods_end_keeps_the_date_that_paystack_drops(paystack: Account) -> None:
    plan = subscription(paystack)
    paystack.post({"event": "subscription.create", "data": plan})
    until = paystack.told(plan["subscription_code"], "subscription.activated")["paid_until"]
    plan |= {"status": "non-renewing", "next_payment_date": None}
    paystack.post({"event": "subscription.not_renew", "data": plan})
    has(paystack.told(plan["subscription_code"], "subscription.changed"), cancel_at=until, paid_until=until)


def test_shops_own_charge_of_a_saved_card_is_no_renewal(paystack: Account) -> None:
    paid = charge(paystack, customer=subscription(paystack)["customer"], reference=paystack.order("3000", "NGN"))
    has(paystack.told(paid, "payment.paid"), fulfil=True, order_check="matched", subscription=None)


@pytest.mark.parametrize("as_a_field", [False, True], ids=["key", "payment page's field"])
def test_metadata_may_be_json_text(paystack: Account, as_a_field: bool) -> None:
    reference = paystack.order("3000", "NGN")
    fields = {"custom_fields": [{"variable_name": "order_id", "value": reference}]}
    paid = charge(paystack, metadata=json.dumps(fields if as_a_field else {"order_id": reference}))
    has(paystack.told(paid, "payment.paid"), reference=reference, order_check="matched")


def test_fee_that_the_buyer_bears_is_no_mismatch(paystack: Account) -> None:
    paid = charge(paystack, reference=paystack.order("3000", "NGN"), amount=314721, fees=14721)
    has(paystack.told(paid, "payment.paid"), order_check="matched", fulfil=True)


def test_virtual_account_is_paid_many_times(paystack: Account) -> None:
    owner = customer(metadata={"order_id": new("wallet-")})
    for _ in range(2):
        paid = charge(paystack, channel="dedicated_nuban", customer=owner)
        has(paystack.told(paid, "payment.paid"), fulfil=True, reference=owner["metadata"]["order_id"])


@pytest.mark.parametrize(
    ("resolution", "effect"),
    [("declined", "dispute_won"), ("merchant-accepted", "reversed"), ("auto-accepted", "reversed")],
)
def test_disputes_outcome(paystack: Account, resolution: str, effect: str) -> None:
    made = payment(paystack)
    paystack.post({"event": "charge.success", "data": made})
    paystack.told(made["reference"], "payment.paid")
    dispute = {"id": made["id"], "status": "awaiting-merchant-feedback", "refund_amount": 300000, "transaction": made}
    paystack.objects["/dispute"] = page([dispute])
    paystack.post({"event": "charge.dispute.create", "data": dispute})
    paystack.told(made["reference"], "payment.disputed")
    dispute |= {"status": "resolved", "resolution": resolution}
    paystack.post({"event": "charge.dispute.resolve", "data": dispute})
    paystack.told(made["reference"], f"payment.{effect}")
    assert paystack.types(made["reference"]) == ["payment.paid", "payment.disputed", f"payment.{effect}"]


@pytest.mark.parametrize(("days", "check"), [(-200, "matched"), (-2, "renewal")])
def test_returning_customers_first_bill(paystack: Account, days: int, check: str) -> None:
    plan = subscription(paystack)
    paystack.bind(paystack.order("3000", "NGN"), plan["subscription_code"])
    earlier = payment(paystack, customer=plan["customer"], paid_at=moment(days))
    bill = payment(paystack, customer=plan["customer"], **BILL)
    paystack.objects[f"/transaction?perPage=100&customer={plan['customer']['id']}"] = page([bill, earlier])
    paystack.post({"event": "charge.success", "data": bill})
    has(paystack.told(bill["reference"], "payment.paid"), order_check=check)


def test_bill_that_completes_its_subscription_still_names_it(paystack: Account) -> None:
    plan = subscription(paystack)
    plan["status"] = "complete"
    last = charge(paystack, customer=plan["customer"], **BILL)
    has(paystack.told(last, "payment.paid"), order_check="renewal", subscription=plan["subscription_code"])


def test_payment_request_has_no_reference_of_the_shops(paystack: Account) -> None:
    paid = charge(paystack, metadata={"referrer": "https://paystack.com/pay/PRQ_tea"})
    has(paystack.told(paid, "payment.paid"), reference=None, fulfil=False)
