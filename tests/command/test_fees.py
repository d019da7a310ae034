"""The fees of refunds and disputes, and fees in another currency, in the ledger and its totals."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from books import days_ago
from local import Dev, path
from loopback import Json, Request, Response, serving

REFUNDED_AT, DISPUTED_AT, WON_AT = (days_ago(days) for days in (3, 2, 1))


@contextmanager
def showing(dev: Dev, provider: str, replies: dict[str, Json]) -> Iterator[list[str]]:
    """Yields the paths that are asked for."""
    asked: list[str] = []

    def respond(request: Request) -> Response:
        asked.append(urlsplit(request.target).path)
        return Response.of(replies[asked[-1]]) if asked[-1] in replies else Response(404)

    with serving(respond) as url:
        dev.configure({f"{provider}.reconcile": {"api_key": "id:secret", "base_url": url, "catch_up": False}})
        yield asked


def sync(dev: Dev, provider: str, payment_id: str) -> None:
    answer = dev.api("POST", path("v1", "payments", provider, payment_id, "sync"))
    assert answer.status == 200, answer.body


def fee_rows(dev: Dev, *options: str) -> list[tuple[str, ...]]:
    rows = csv.DictReader(io.StringIO(dev.run("export", "--format=ledger", *options).stdout))
    columns = ("date", "type", "amount", "fee", "net", "fee_currency", "state")
    return [tuple(row[name] for name in columns) for row in rows if "fee" in row["type"]]


def totals(dev: Dev) -> list[tuple[object, ...]]:
    columns = ("currency", "payments", "fees", "net", "unknown_fees")
    return [tuple(row[name] for name in columns) for row in dev.run.json("report")["totals"]]


def test_stripes_fees_are_booked_once_on_their_own_days_and_in_their_own_currency(dev: Dev) -> None:
    def transaction(name: str, at: datetime, fee: int) -> Json:
        return {"id": name, "created": int(at.timestamp()), "currency": "eur", "fee": fee, "net": 9000 - fee}

    now = datetime.now(UTC) + timedelta(seconds=1)
    money: Json = {"status": "succeeded", "amount": 10_000, "currency": "usd", "created": int(now.timestamp())}
    charge = money | {"id": "ch_1", "amount_captured": 10_000, "amount_refunded": 0, "disputed": False}
    charge |= {"payment_method_details": {"type": "card"}, "balance_transaction": transaction("txn_1", now, 300)}
    intent = money | {"id": "pi_1", "amount_received": 10_000, "metadata": {"order_id": "a"}, "latest_charge": charge}
    refund = money | {"id": "re_1", "amount": 1000, "balance_transaction": transaction("txn_2", REFUNDED_AT, 50)}
    dispute = money | {"id": "dp_1", "status": "won"}
    dispute["balance_transactions"] = [transaction("txn_3", DISPUTED_AT, 2000), transaction("txn_4", WON_AT, -1500)]
    replies = {
        "/v1/payment_intents/pi_1": intent,
        "/v1/refunds": {"data": [refund]},
        "/v1/disputes": {"data": [dispute]},
    }

    with showing(dev, "stripe", replies) as asked:
        sync(dev, "stripe", "pi_1")
        dev.told("stripe", "pi_1", "payment.paid")
        assert set(asked) == {"/v1/payment_intents/pi_1"}
        assert totals(dev) == [("EUR", 0, "3.00", "-3.00", 0), ("USD", 1, "0.00", "100.00", 0)]

        charge |= {"amount_refunded": 1000, "refunds": {"data": [refund]}, "disputed": True}
        sync(dev, "stripe", "pi_1")
        dev.told("stripe", "pi_1", "payment.refunded")
        sync(dev, "stripe", "pi_1")

    assert fee_rows(dev) == [
        (f"{REFUNDED_AT:%F}", "refund_fee", "0.00", "0.50", "-0.50", "EUR", ""),
        (f"{DISPUTED_AT:%F}", "dispute_fee", "0.00", "20.00", "-20.00", "EUR", ""),
        (f"{WON_AT:%F}", "fee_returned", "0.00", "-15.00", "15.00", "EUR", ""),
    ]
    assert fee_rows(dev, f"--since={DISPUTED_AT:%F}", f"--until={WON_AT:%F}") == fee_rows(dev)[1:2]
    assert totals(dev) == [("EUR", 0, "8.50", "-8.50", 0), ("USD", 1, "0.00", "90.00", 0)]


def test_paypal_returns_part_of_its_fee_with_a_refund_and_charges_for_a_dispute(dev: Dev) -> None:
    def usd(value: str) -> Json:
        return {"currency_code": "USD", "value": value}

    def moved(party: str, reason: str, value: str) -> Json:
        at = {"initiated_time": DISPUTED_AT.isoformat(), "type": "DEBIT"}
        return at | {"affected_party": party, "reason": reason, "amount": usd(value)}

    capture: Json = {"id": "C1", "status": "PARTIALLY_REFUNDED", "amount": usd("100.00"), "custom_id": "a"}
    capture["create_time"] = (datetime.now(UTC) + timedelta(seconds=1)).isoformat()
    capture["supplementary_data"] = {"related_ids": {"order_id": "O1"}}
    refund = {"id": "R1", "status": "COMPLETED", "amount": usd("10.00"), "create_time": REFUNDED_AT.isoformat()}
    refund["seller_payable_breakdown"] = {"paypal_fee": usd("0.29")}
    dispute: Json = {"dispute_id": "D1", "status": "UNDER_REVIEW", "dispute_amount": usd("5.00")}
    dispute["disputed_transactions"] = [{"seller_transaction_id": "C1"}]
    dispute["money_movements"] = [
        moved("SELLER", "CHARGEBACK_FEE", "20.00"),
        moved("SELLER", "DISPUTE_SETTLEMENT", "5.00"),
        moved("PAYMENT_PROCESSOR", "DISPUTE_FEE", "1.00"),
    ]
    replies: dict[str, Json] = {
        "/v1/oauth2/token": {"access_token": "token"},
        "/v2/payments/captures/C1": capture,
        "/v2/checkout/orders/O1": {"purchase_units": [{"payments": {"captures": [capture], "refunds": [refund]}}]},
        "/v1/customer/disputes": {"items": [{"dispute_id": "D1"}]},
        "/v1/customer/disputes/D1": dispute,
    }

    with showing(dev, "paypal", replies):
        sync(dev, "paypal", "C1")
        dev.told("paypal", "C1", "payment.disputed")

    assert [row[:4] for row in fee_rows(dev)] == [
        (f"{REFUNDED_AT:%F}", "fee_returned", "0.00", "-0.29"),
        (f"{DISPUTED_AT:%F}", "dispute_fee", "0.00", "20.00"),
    ]


def test_square_returns_part_of_its_fee_with_a_refund(dev: Dev) -> None:
    def cents(amount: int) -> Json:
        return {"amount": amount, "currency": "USD"}

    payment: Json = {"id": "P1", "status": "COMPLETED", "reference_id": "a", "refund_ids": ["R1"]}
    payment |= {"amount_money": cents(10_000), "total_money": cents(10_000), "refunded_money": cents(1000)}
    payment["created_at"] = (datetime.now(UTC) + timedelta(seconds=1)).isoformat()
    payment["processing_fee"] = [{"amount_money": cents(320)}]
    refund: Json = {"id": "R1", "status": "COMPLETED", "amount_money": cents(1000)}
    refund |= {"created_at": REFUNDED_AT.isoformat(), "processing_fee": [{"amount_money": cents(-32)}]}

    with showing(dev, "square", {"/v2/payments/P1": {"payment": payment}, "/v2/refunds/R1": {"refund": refund}}):
        sync(dev, "square", "P1")
        dev.told("square", "P1", "payment.refunded")

    assert totals(dev) == [("USD", 1, "2.88", "87.12", 0)]


def test_razorpay_takes_its_fee_in_rupees_whatever_the_buyer_paid_in(dev: Dev) -> None:
    def payment(name: str, currency: str, fee: int) -> Json:
        known = {"id": name, "status": "captured", "amount": 10_000, "amount_refunded": 0, "notes": {"order_id": name}}
        return known | {"currency": currency, "fee": fee, "created_at": int(datetime.now(UTC).timestamp()) + 1}

    paid = [payment("pay_1", "INR", 236), payment("pay_2", "USD", 25_000)]
    replies: dict[str, Json] = {f"/v1/payments/{it['id']}": it for it in paid}

    with showing(dev, "razorpay", replies):
        for it in paid:
            sync(dev, "razorpay", it["id"])
            dev.told("razorpay", it["id"], "payment.paid")

    assert totals(dev) == [("INR", 1, "252.36", "-152.36", 0), ("USD", 1, "0.00", "100.00", 0)]
