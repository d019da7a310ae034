"""Square's subscriptions, invoices and orders."""

from collections.abc import Iterator

import pytest

import played
from loopback import Json
from played import Account, has, moment, new
from polling import eventually


@pytest.fixture(scope="module")
def square(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Account]:
    with played.running("square", tmp_path_factory.mktemp("dev")) as account:
        yield account


def cents(amount: int) -> Json:
    return {"amount": amount, "currency": "USD"}


def order(square: Account, total: int, **fields: object) -> Json:
    made = {"id": new("O"), "total_money": cents(total), "tenders": []} | fields
    square.objects[f"/v2/orders/{made['id']}"] = {"order": made}
    return made


def payment(square: Account, of: Json, amount: int, tip: int = 0, **fields: object) -> Json:
    made = {"id": new("P"), "status": "COMPLETED", "source_type": "CARD", "order_id": of["id"], "location_id": "L1"}
    made |= {"amount_money": cents(amount), "total_money": cents(amount + tip), "created_at": moment()}
    made |= {"application_details": {"square_product": "ECOMMERCE_API"}} | fields
    tender = {"id": made["id"], "payment_id": made["id"], "amount_money": cents(amount + tip), "tip_money": cents(tip)}
    of["tenders"].append(tender)
    square.objects[f"/v2/payments/{made['id']}"] = {"payment": made}
    return made


def announce(square: Account, made: Json, event: str = "payment.updated") -> str:
    kind = event.partition(".")[0]
    data = {"type": kind, "id": made["id"], "object": {kind: made}}
    square.post({"type": event, "event_id": new("e"), "created_at": moment(), "data": data})
    return made["id"]


def invoice(square: Account, of: Json, **fields: object) -> Json:
    request = {"automatic_payment_source": "CARD_ON_FILE", "due_date": moment()[:10]}
    made = {"id": new("inv:"), "order_id": of["id"], "status": "PAID", "payment_requests": [request]} | fields
    square.objects[f"/v2/invoices/{made['id']}"] = {"invoice": made}
    square.objects.setdefault("/v2/invoices/search", {"invoices": []})["invoices"].insert(0, made)
    return made


def pay_invoice(square: Account, of: Json, amount: int) -> Json:
    return payment(square, of, amount, customer_id="C1", application_details={"square_product": "INVOICES"})


def subscription(square: Account) -> Json:
    made = {"id": new("S"), "status": "ACTIVE", "customer_id": "C1", "plan_variation_id": "monthly", "invoice_ids": []}
    made["charged_through_date"] = moment(30)[:10]
    square.objects[f"/v2/subscriptions/{made['id']}"] = {"subscription": made}
    return made


def cycle(square: Account, plan: Json, status: str = "PAID") -> tuple[Json, Json]:
    """Its order and its invoice."""
    its_order = order(square, 1800)
    bill = invoice(square, its_order, subscription_id=plan["id"], status=status)
    plan["invoice_ids"].insert(0, bill["id"])
    return its_order, bill


def test_bound_subscriptions_first_bill_pays_the_order_and_the_next_renews(square: Account) -> None:
    plan, reference = subscription(square), square.order("18.00", "USD")
    square.bind(reference, plan["id"])
    first = announce(square, pay_invoice(square, cycle(square, plan)[0], 1800))
    has(square.told(first, "payment.paid"), fulfil=True, reference=reference, subscription=plan["id"])

    its_order, bill = cycle(square, plan)
    second = pay_invoice(square, its_order, 1800)["id"]
    announce(square, bill, "invoice.payment_made")
    has(square.told(second, "payment.paid"), fulfil=False, order_check="renewal", reference=reference)


def test_an_invoices_event_waits_for_an_order_that_lags_behind_its_payment(square: Account) -> None:
    its_order = order(square, 1800)
    bill = invoice(square, its_order, invoice_number=square.order("18.00", "USD"))
    announce(square, bill, "invoice.payment_made")
    # Its invoice is asked for again, which a webhook that had been let go would not do.
    path = f"/v2/invoices/{bill['id']}"
    eventually(lambda: square.asked.count(path) > 1, "a second try")
    has(square.told(pay_invoice(square, its_order, 1800)["id"], "payment.paid"), fulfil=True)


def test_first_bill_that_is_paid_pays_the_order(square: Account) -> None:
    plan, reference = subscription(square), square.order("18.00", "USD")
    square.bind(reference, plan["id"])
    cycle(square, plan, "CANCELED")
    paid = announce(square, pay_invoice(square, cycle(square, plan)[0], 1800))
    has(square.told(paid, "payment.paid"), fulfil=True, order_check="matched")


def test_subscription_that_is_bound_late_links_its_first_bill(square: Account) -> None:
    plan, reference = subscription(square), square.order("18.00", "USD")
    first = announce(square, pay_invoice(square, cycle(square, plan)[0], 1800))
    has(square.told(first, "payment.paid"), fulfil=False, reference=None)
    square.bind(reference, plan["id"])
    has(square.told(first, "payment.linked"), fulfil=True, reference=reference)


def test_subscriptions_state_follows_its_latest_invoice(square: Account) -> None:
    plan = subscription(square)
    announce(square, plan, "subscription.created")
    assert [it["id"] for it in square.told(plan["id"], "subscription.activated")["plans"]] == ["monthly"]
    its_order, bill = cycle(square, plan, "UNPAID")
    announce(square, bill, "invoice.scheduled_charge_failed")
    square.told(plan["id"], "subscription.past_due")
    bill["status"] = "PAID"
    announce(square, pay_invoice(square, its_order, 1800))
    square.told(plan["id"], "subscription.activated", times=2)
    plan["canceled_date"] = plan["charged_through_date"]
    has(square.told(plan["id"], "subscription.changed"), cancel_at=f"{plan['canceled_date']}T00:00:00Z")
    plan["status"] = "CANCELED"
    square.told(plan["id"], "subscription.ended")


@pytest.mark.parametrize(("earlier", "effect"), [("PAID", "activated"), ("UNPAID", "past_due")])
def test_pending_debit_leaves_the_state_to_the_invoice_before(square: Account, earlier: str, effect: str) -> None:
    plan = subscription(square)
    cycle(square, plan, earlier)
    cycle(square, plan, "PAYMENT_PENDING")
    announce(square, plan, "subscription.updated")
    square.told(plan["id"], f"subscription.{effect}")


def test_shops_own_charge_of_a_saved_card_is_no_renewal(square: Account) -> None:
    cycle(square, subscription(square))
    made = payment(square, order(square, 1800), 1800, customer_id="C1", reference_id=square.order("18.00", "USD"))
    has(square.told(announce(square, made), "payment.paid"), fulfil=True, order_check="matched", subscription=None)


def test_gift_card_and_card_fulfil_once(square: Account) -> None:
    whole = order(square, 4000, reference_id=square.order("40.00", "USD"))
    gift = payment(square, whole, 1500, card_details={"card": {"card_brand": "SQUARE_GIFT_CARD"}})
    has(square.told(announce(square, gift), "payment.part_paid"), fulfil=False)
    has(square.told(announce(square, payment(square, whole, 2500)), "payment.paid"), fulfil=True, amount="25.00")


@pytest.mark.parametrize(
    ("charged", "tip", "shown"),
    [(4320, 0, {"total_tax_money": 320}), (3600, 0, {"total_discount_money": 400}), (4000, 600, {})],
    ids=["tax", "discount", "tip"],
)
def test_what_square_adds_or_takes_off_is_no_mismatch(square: Account, charged: int, tip: int, shown: Json) -> None:
    totals = {name: cents(amount) for name, amount in (shown | {"total_tip_money": tip}).items()}
    whole = order(square, charged + tip, reference_id=square.order("40.00", "USD"), **totals)
    has(square.told(announce(square, payment(square, whole, charged, tip)), "payment.paid"), order_check="matched")


@pytest.mark.parametrize("price", ["40.00", "43.20"], ids=["before tax", "with tax"])
def test_taxed_order_whose_parts_are_paid_at_once_counts_both(square: Account, price: str) -> None:
    whole = order(square, 4320, reference_id=square.order(price, "USD"), total_tax_money=cents(320))
    parts = [announce(square, made) for made in [payment(square, whole, 1500), payment(square, whole, 2820)]]
    effects = [eventually(lambda part=part: square.dev.shop.effects(part), "its effect")[0] for part in parts]
    assert sorted((it["type"], it["data"]["fulfil"]) for it in effects) == [
        ("payment.paid", True),
        ("payment.part_paid", False),
    ]
    has(max((it["data"]["order"] for it in effects), key=lambda it: it["version"]), status="paid", paid_total="43.20")


@pytest.mark.parametrize(
    "rest", [{"card_details": {"status": "AUTHORIZED"}}, {"bank_account_details": {"status": "PENDING"}}]
)
def test_part_does_not_fulfil_while_the_rest_is_undecided(square: Account, rest: Json) -> None:
    whole = order(square, 4320, reference_id=square.order("40.00", "USD"), total_tax_money=cents(320))
    gift = payment(square, whole, 1500)
    whole["tenders"].append({"payment_id": new("P"), "amount_money": cents(2820)} | rest)
    has(square.told(announce(square, gift), "payment.part_paid"), fulfil=False)


@pytest.mark.parametrize("tender", [{"type": "CASH"}, {"type": "CARD", "created_at": moment(-9)}], ids=["cash", "old"])
def test_last_part_fulfils_though_the_deposit_is_never_told(square: Account, tender: Json) -> None:
    whole = order(square, 4000, reference_id=square.order("40.00", "USD"))
    whole["tenders"].append({"payment_id": new("P"), "amount_money": cents(1500)} | tender)
    told = square.told(announce(square, payment(square, whole, 2500)), "payment.paid")
    assert (told["fulfil"], told["amount"], told["order"]["status"]) == (True, "25.00", "paid")


def test_order_at_another_price_is_held(square: Account) -> None:
    whole = order(square, 3240, reference_id=square.order("40.00", "USD"), total_tax_money=cents(240))
    has(square.told(announce(square, payment(square, whole, 3240)), "payment.held"), fulfil=False)


def test_taxed_invoice_with_a_deposit_goes_by_its_number(square: Account) -> None:
    reference, whole = square.order("40.00", "USD"), order(square, 4320, total_tax_money=cents(320))
    invoice(square, whole, invoice_number=reference)
    has(square.told(announce(square, pay_invoice(square, whole, 1000)), "payment.part_paid"), reference=reference)
    has(square.told(announce(square, pay_invoice(square, whole, 3320)), "payment.paid"), fulfil=True)


def test_order_that_shows_late_still_gives_its_reference(square: Account) -> None:
    whole = order(square, 4000, reference_id=square.order("40.00", "USD"))
    path = f"/v2/orders/{whole['id']}"
    hidden = square.objects.pop(path)
    paid = announce(square, payment(square, whole, 4000))
    eventually(lambda: path in square.missed, "a call for the order")
    square.objects[path] = hidden
    has(square.told(paid, "payment.paid"), fulfil=True, reference=whole["reference_id"])


def test_deposit_whose_order_shows_late_is_a_share(square: Account) -> None:
    whole = order(square, 4000, reference_id=new("order-"))
    path = f"/v2/orders/{whole['id']}"
    hidden = square.objects.pop(path)
    deposit = announce(square, payment(square, whole, 1000, reference_id=whole["reference_id"]))
    eventually(lambda: path in square.missed, "a call for the order")
    square.objects[path] = hidden
    has(square.told(deposit, "payment.part_paid"), fulfil=False)


def test_bill_that_is_paid_first_pays_the_order_though_it_is_the_newer(square: Account) -> None:
    plan, reference = subscription(square), square.order("18.00", "USD")
    square.bind(reference, plan["id"])
    (older, older_bill), (newer, newer_bill) = cycle(square, plan), cycle(square, plan)
    early, late = pay_invoice(square, newer, 1800), pay_invoice(square, older, 1800)
    newer_bill["updated_at"], older_bill["updated_at"] = moment(-0.1), moment()
    has(square.told(announce(square, late), "payment.paid"), fulfil=False, order_check="renewal")
    has(square.told(announce(square, early), "payment.paid"), fulfil=True, order_check="matched")


def test_renewal_needs_no_customer(square: Account) -> None:
    plan = subscription(square)
    cycle(square, plan)
    made = pay_invoice(square, cycle(square, plan)[0], 1800)
    made |= {"customer_id": None, "reference_id": new("order-")}
    has(square.told(announce(square, made), "payment.paid"), fulfil=False, order_check="renewal")


def test_new_bill_is_past_due_only_once_its_charge_has_failed(square: Account) -> None:
    plan = subscription(square)
    bill = cycle(square, plan, "UNPAID")[1]
    bill["created_at"] = moment()
    announce(square, plan, "subscription.created")
    square.told(plan["id"], "subscription.activated")
    announce(square, bill, "invoice.scheduled_charge_failed")
    square.told(plan["id"], "subscription.past_due")
