"""Each example shop, from an order to its fulfilment and after."""

import csv
import json
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from standardwebhooks import Webhook

import payments
from command import Command
from example import SHOPS, Example, running
from local import EFFECT_SECRET
from lookups import Lookups
from loopback import Json, Request, send
from settings import LOOKUP_KEY


def state(example: Example, reference: str) -> tuple[str, int, Decimal]:
    order = example.order(reference)
    return order["status"], order["shipped"], Decimal(order["refunded_total"])


def post_effect(example: Example, effect: Json) -> int:
    body = json.dumps(effect)
    now = datetime.now(UTC)
    headers = {
        "webhook-id": effect["id"],
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(EFFECT_SECRET).sign(effect["id"], now, body),
    }
    return send(example.url, Request("POST", "/paylatch", headers, body.encode())).status


def pay_a_share(example: Example, reference: str, amount: str, effect_type: str) -> str:
    payment_id = example.dev.send("stripe", "payment_intent.succeeded", reference=reference, amount=amount)
    example.dev.told("stripe", payment_id, effect_type)
    return payment_id


def effect_to_fulfil(reference: str) -> Json:
    order = {"status": "paid", "refunded_total": "0", "version": 1}
    data = {"reference": reference, "fulfil": True, "order": order}
    return {"id": f"fx_{reference}", "type": "payment.paid", "data": data}


@pytest.fixture(scope="module", params=SHOPS)
def example(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Example]:
    with running(tmp_path_factory.mktemp(request.param), request.param) as shop:
        yield shop


@pytest.fixture
def asaas_lookups(example: Example, lookups: Lookups) -> Iterator[Lookups]:
    example.dev.configure({"asaas.reconcile": {"base_url": lookups.url, "api_key": LOOKUP_KEY}})
    yield lookups
    example.dev.configure({})


def test_an_order_is_registered_paid_and_shipped_once(example: Example) -> None:
    dev, reference = example.dev, "pedido 1/ç"
    assert example.create(reference).status == 201
    assert state(example, reference) == ("unpaid", 0, 0)

    payment_id = dev.pay(reference=reference, amount="10.00", times=3)
    dev.run("redeliver", payment_id)

    (effect,) = dev.told("stripe", payment_id, "payment.paid")["effects"]
    assert effect["data"]["order_check"] == "matched"
    assert state(example, reference) == ("paid", 1, 0)
    assert example.create(reference).status == 409


def test_its_file_of_orders_has_their_totals_whatever_the_reference(example: Example) -> None:
    reference = 'the "big", red one'
    example.create(reference)
    payment_id = example.dev.pay(reference=reference, amount="10.00")
    example.dev.send("stripe", "charge.refunded", id=payment_id, refund="2.50")
    example.dev.told("stripe", payment_id, "payment.refunded")

    header, *rows = csv.reader(example.get("orders.csv").body.decode().splitlines())

    assert header == ["reference", "paid_total", "refunded_total", "currency"]
    assert [reference, "10.00", "2.50", "USD"] in rows


def test_an_order_that_paylatch_refuses_is_not_kept(example: Example) -> None:
    answer = example.create("too-precise", "9.999")

    assert answer.status == 400
    assert "decimals" in answer.json()["error"]
    assert example.get("orders", "too-precise").status == 404


def test_the_buyers_return_needs_no_webhook(example: Example) -> None:
    example.create("returned")
    payment_id = example.dev.send("stripe", "payment_intent.succeeded", reference="returned", amount="10.00", times=0)

    assert example.get("return", "stripe", payment_id).json() == {"payment": "paid"}

    example.dev.told("stripe", payment_id, "payment.paid")
    assert state(example, "returned") == ("paid", 1, 0)
    assert example.get("return", "stripe", "pi_unknown").json() == {"payment": "pending"}


def test_an_underpayment_ships_only_once_released(example: Example) -> None:
    example.create("short")
    payment_id = example.dev.underpay("short")
    assert state(example, "short") == ("unpaid", 0, 0)

    example.dev.run("release", "short")

    example.dev.told("stripe", payment_id, "payment.paid")
    assert state(example, "short") == ("paid", 1, 0)


def test_the_refunded_total_goes_up_and_down(example: Example) -> None:
    dev = example.dev
    example.create("refunded")
    payment_id = dev.pay(reference="refunded", amount="10.00")

    for times, (refund, total) in enumerate([("2.10", "2.10"), ("3.20", "5.30")], start=1):
        dev.send("stripe", "charge.refunded", id=payment_id, refund=refund)
        dev.told("stripe", payment_id, "payment.refunded", times)
        assert state(example, "refunded") == ("paid", 1, Decimal(total))
    dev.told("stripe", dev.send("stripe", "refund.failed", id=payment_id), "payment.refund_failed")

    assert state(example, "refunded") == ("paid", 1, Decimal("2.10"))


def test_a_lost_dispute_reverses_the_order(example: Example) -> None:
    example.create("disputed")
    payment_id = example.dev.pay(reference="disputed", amount="10.00")

    example.dev.told("stripe", example.dev.send("stripe", "charge.dispute.closed", id=payment_id), "payment.reversed")

    assert state(example, "disputed") == ("reversed", 1, 0)


def test_an_order_is_restored_when_money_that_was_taken_back_comes_again(
    example: Example, asaas_lookups: Lookups
) -> None:
    charge = payments.paid("asaas")
    example.create(charge.reference, payments.AMOUNT, "BRL")

    def announce(event: str, status: str, step: int, effect_type: str) -> None:
        now = charge.event["payment"] | {"status": status}
        asaas_lookups.script("asaas", charge.id, now)
        # Asaas gives Brazil's time, with no zone. A time from before `dev` started would be before its takeover.
        created = datetime.now(timezone(timedelta(hours=-3))) + timedelta(seconds=step)
        head = {"id": f"evt_{step}", "event": event, "dateCreated": f"{created:%Y-%m-%d %H:%M:%S}"}
        example.dev.deliver("asaas", head | {"payment": now})
        example.dev.told("asaas", charge.id, effect_type)

    announce("PAYMENT_RECEIVED", "RECEIVED_IN_CASH", 1, "payment.paid")
    announce("PAYMENT_RECEIVED_IN_CASH_UNDONE", "PENDING", 2, "payment.reversed")
    assert state(example, charge.reference) == ("reversed", 1, 0)

    announce("PAYMENT_RECEIVED", "RECEIVED", 3, "payment.part_paid")
    assert state(example, charge.reference) == ("paid", 1, 0)


def test_access_follows_a_subscription_from_its_start_to_its_end(example: Example) -> None:
    dev = example.dev
    example.create("member")
    assert not example.has_access("member")

    subscription = dev.subscribe("member")
    assert example.has_access("member")

    for event, effect_type, times, has_access in [
        ("updated:past_due", "past_due", 1, True),
        ("updated:active", "activated", 2, True),
        ("paused", "paused", 1, False),
        ("updated:active", "activated", 3, True),
        ("deleted", "ended", 1, False),
    ]:
        dev.send("stripe", f"customer.subscription.{event}", id=subscription)
        dev.told("stripe", subscription, f"subscription.{effect_type}", times)
        assert example.has_access("member") == has_access, event


def test_a_second_subscription_is_held_and_leaves_the_access_that_the_first_gives(example: Example) -> None:
    dev = example.dev
    example.create("twice")
    dev.subscribe("twice")
    second = dev.send("stripe", "customer.subscription.updated:active", reference="twice")
    dev.told("stripe", second, "payment.held")

    dev.told("stripe", dev.send("stripe", "customer.subscription.deleted", id=second), "subscription.ended")

    assert example.has_access("twice")
    assert example.get("orders", "never-ordered", "access").status == 404


def test_a_renewal_neither_ships_the_first_order_again_nor_reverses_it(example: Example) -> None:
    dev = example.dev
    example.create("monthly")
    subscription = dev.subscribe("monthly")
    dev.pay(flow="first-cycle", subscription=subscription, amount="10.00")
    assert state(example, "monthly") == ("paid", 1, 0)

    renewal = dev.pay(flow="renewal", subscription=subscription, amount="10.00")
    view = dev.told("stripe", dev.send("stripe", "charge.dispute.closed", id=renewal), "payment.reversed")

    assert view["reference"] == "monthly"
    assert state(example, "monthly") == ("paid", 1, 0)


def test_other_attempts_leave_a_paid_order_paid(example: Example) -> None:
    dev = example.dev

    def attempt(provider: str, event: str, effect_type: str) -> None:
        dev.told(provider, dev.send(provider, event, reference="tried", amount="10.00", currency="USD"), effect_type)

    example.create("tried")
    attempt("mercadopago", "payment.rejected", "payment.failed")
    assert state(example, "tried") == ("unpaid", 0, 0)

    attempt("stripe", "payment_intent.succeeded", "payment.paid")
    attempt("mercadopago", "payment.rejected", "payment.failed")
    attempt("stripe", "charge.dispute.closed", "payment.reversed")
    attempt("stripe", "payment_intent.succeeded", "payment.held")
    assert state(example, "tried") == ("paid", 1, 0)


def test_a_payment_that_comes_before_its_order_is_not_lost(example: Example) -> None:
    example.dev.pay(reference="early", amount="10.00")

    assert example.create("early").status == 201

    assert state(example, "early") == ("paid", 1, 0)


def test_a_share_that_is_refunded_and_paid_again_ships_nothing_more(example: Example) -> None:
    dev = example.dev
    example.create("split")
    dev.api("PUT", "/v1/orders/split", {"amount": "10.00", "currency": "USD", "partial": True})
    pay_a_share(example, "split", "9.00", "payment.part_paid")
    assert state(example, "split") == ("part_paid", 0, 0)

    last = pay_a_share(example, "split", "1.00", "payment.paid")
    dev.told("stripe", dev.send("stripe", "charge.refunded", id=last, refund="1.00"), "payment.refunded")
    pay_a_share(example, "split", "1.00", "payment.part_paid")

    assert state(example, "split") == ("paid", 1, 1)


@pytest.mark.parametrize(
    ("choice", "effect_type", "shipped"), [("keep", "payment.part_paid", 1), ("fulfil", "payment.paid", 2)]
)
def test_a_second_payment_ships_only_if_an_operator_says_so(
    example: Example, choice: str, effect_type: str, shipped: int
) -> None:
    dev = example.dev
    example.create(choice)
    dev.pay(reference=choice, amount="10.00")
    second = dev.send("stripe", "payment_intent.succeeded", reference=choice, amount="10.00")
    dev.told("stripe", second, "payment.held")

    dev.run("release", second, f"--{choice}")

    dev.told("stripe", second, effect_type)
    assert state(example, choice) == ("paid", shipped, 0)


def test_an_older_state_that_comes_late_is_not_kept_and_its_order_still_ships(example: Example) -> None:
    example.create("overtaken")
    older = effect_to_fulfil("overtaken")
    order = {"status": "reversed", "refunded_total": "0", "version": 2}
    newer = {"id": "fx_newer", "type": "payment.reversed", "data": older["data"] | {"fulfil": False, "order": order}}

    assert [post_effect(example, newer), post_effect(example, older)] == [200, 200]

    assert state(example, "overtaken") == ("reversed", 1, 0)


def test_concurrent_repeats_ship_once_whatever_the_type(example: Example) -> None:
    example.create("raced")
    effect = effect_to_fulfil("raced") | {"type": "payment.newer_than_this_shop"}

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: post_effect(example, effect), range(8))) == {200}

    assert state(example, "raced") == ("paid", 1, 0)


def test_an_effect_that_fails_halfway_leaves_nothing_and_works_when_it_comes_again(example: Example) -> None:
    example.create("halfway")
    effect = effect_to_fulfil("halfway")
    with closing(sqlite3.connect(example.dev.folder / "shop.sqlite3", isolation_level=None)) as db:
        db.execute("CREATE TRIGGER fault BEFORE INSERT ON order_states BEGIN SELECT RAISE(ABORT, 'disk full'); END")
        status = post_effect(example, effect)
        db.execute("DROP TRIGGER fault")
    assert (status, state(example, "halfway")) == (500, ("unpaid", 0, 0))

    assert post_effect(example, effect) == 200

    assert state(example, "halfway") == ("paid", 1, 0)


def test_the_drill_passes(example: Example, paylatch: Command) -> None:
    checks = paylatch.json("drill", f"{example.url}/paylatch")["checks"]

    assert {check["passed"] for check in checks} == {True}


@pytest.mark.parametrize("body", [b"", b"{", b"null", b"[]", b'{"amount": "1"}'])
def test_a_malformed_order_is_refused(example: Example, body: bytes) -> None:
    answer = send(example.url, Request("POST", "/orders", body=body))

    assert (answer.status, answer.json()) == (400, {"error": "send JSON with an amount and a currency"})


def test_a_malformed_signature_is_refused(example: Example) -> None:
    for signature in ("", "v1", "v1,!", "v1,AAAA"):
        headers = {"webhook-id": "fx_1", "webhook-timestamp": str(int(time.time())), "webhook-signature": signature}
        assert send(example.url, Request("POST", "/paylatch", headers, b"{}")).status == 401
