"""`paylatch report` and `paylatch export --format ledger`."""

import csv
import io
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest

import books
import local
from books import Earlier, days_ago
from local import PAID, Dev
from polling import eventually

# 22:00 of the day before, in São Paulo.
NIGHT = days_ago(6, hour=1)
DAY, EVE = f"{NIGHT:%F}", f"{NIGHT - timedelta(days=1):%F}"
REFUNDED_AT = days_ago(4)
SAO_PAULO = "--tz=America/Sao_Paulo"
RECENT = f"--since={days_ago(1):%F}"
EARLIER = [
    Earlier("stripe", "pi_night", 10_000, NIGHT),
    Earlier("mercadopago", "123456789012", 123_456, NIGHT, [(REFUNDED_AT, 2_550)]),
    Earlier("asaas", "pay_noon", 5_000, days_ago(6, hour=15)),
]


@pytest.fixture(scope="module")
def trading(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Dev]:
    """Payments of last week that are heard of today, and today's at Adyen, which states no fee."""
    folder = tmp_path_factory.mktemp("dev")
    books.seed(folder, EARLIER)
    with local.running(folder) as dev:
        for payment in EARLIER:
            dev.pay(payment.provider, id=payment.id)
        dev.told("mercadopago", "123456789012", "payment.refunded")
        dev.pay("adyen", amount="0.10", reference="=ação;1,5")
        disputed = dev.pay("adyen", amount="40.00")
        dev.send("adyen", "CHARGEBACK", id=disputed)
        dev.told("adyen", disputed, "payment.reversed")
        yield dev


def rows(dev: Dev, *arguments: str) -> list[dict[str, str]]:
    text = dev.run(*arguments).stdout.removeprefix("\ufeff")
    return list(csv.DictReader(io.StringIO(text), delimiter=";" if "--locale=pt-BR" in arguments else ","))


def cells(found: list[dict[str, str]], *columns: str) -> list[tuple[str, ...]]:
    return [tuple(row[column] for column in columns) for row in found]


def ledger(dev: Dev, *options: str) -> list[dict[str, str]]:
    return rows(dev, "export", "--format=ledger", *options)


def report(dev: Dev, *options: str) -> list[dict[str, str]]:
    return rows(dev, "report", "--format=csv", *options)


def test_the_ledger_signs_each_movement_and_leaves_an_unknown_fee_empty(trading: Dev) -> None:
    assert sorted(cells(ledger(trading), "provider", "type", "amount", "currency", "fee", "net")) == [
        ("adyen", "chargeback", "-40.00", "EUR", "", ""),
        ("adyen", "payment", "0.10", "EUR", "", ""),
        ("adyen", "payment", "40.00", "EUR", "", ""),
        ("asaas", "payment", "50.00", "BRL", "0.99", "49.01"),
        ("mercadopago", "payment", "1234.56", "BRL", "61.60", "1172.96"),
        ("mercadopago", "refund", "-25.50", "BRL", "", ""),
        ("stripe", "payment", "100.00", "USD", "3.20", "96.80"),
    ]


def test_a_movement_belongs_to_the_providers_time_and_not_to_when_it_was_heard_of(trading: Dev) -> None:
    found = ledger(trading, "--provider=mercadopago")

    assert cells(found, "occurred_at", "time_by", "method") == [
        (at.isoformat(), "provider", "card") for at in (NIGHT, REFUNDED_AT)
    ]
    assert [row["effect_id"] for row in found] == [effect["id"] for effect in trading.shop.effects("123456789012")]
    assert cells(ledger(trading, f"--until={days_ago(5):%F}"), "date", "type") == [(DAY, "payment")] * 3
    assert {row["provider"] for row in ledger(trading, RECENT)} == {"adyen"}


@pytest.mark.parametrize("payment", EARLIER, ids=lambda payment: payment.provider)
def test_a_refund_that_is_found_late_belongs_to_its_own_day(tmp_path: Path, payment: Earlier) -> None:
    books.seed(tmp_path, [Earlier(payment.provider, payment.id, 1000, days_ago(6), [(days_ago(4), 300)])])

    with local.running(tmp_path) as dev:
        dev.run("reconcile", f"--since={days_ago(7):%F}", "--fix")
        dev.told(payment.provider, payment.id, "payment.refunded")

        assert cells(ledger(dev), "date", "amount") == [(DAY, "10.00"), (f"{days_ago(4):%F}", "-3.00")]


def test_the_time_zone_decides_the_day_and_the_period(trading: Dev) -> None:
    paid_days = cells(report(trading, SAO_PAULO, f"--until={days_ago(5):%F}"), "date", "provider")
    assert paid_days == [(EVE, "mercadopago"), (EVE, "stripe"), (DAY, "asaas")]

    on_the_eve = ledger(trading, SAO_PAULO, f"--since={EVE}", f"--until={DAY}")
    assert cells(on_the_eve, "date", "occurred_at") == [(EVE, f"{EVE}T22:00:00-03:00")] * 2
    assert ledger(trading, f"--since={EVE}", f"--until={DAY}") == []
    assert "Mars" in trading.run("report", "--tz=Mars/Olympus", code=2).stderr


def test_the_report_totals_each_day_provider_and_currency(trading: Dev) -> None:
    found = report(trading, f"--until={days_ago(2):%F}")

    assert cells(found, "date", "provider", "currency", "payments", "paid", "refunded", "net") == [
        (DAY, "asaas", "BRL", "1", "50.00", "0.00", "49.01"),
        (DAY, "mercadopago", "BRL", "1", "1234.56", "0.00", "1172.96"),
        (DAY, "stripe", "USD", "1", "100.00", "0.00", "96.80"),
        (f"{REFUNDED_AT:%F}", "mercadopago", "BRL", "0", "0.00", "25.50", "-25.50"),
    ]


def test_the_reports_json_has_the_periods_totals_and_no_net_where_a_fee_is_unknown(trading: Dev) -> None:
    found = trading.run.json("report")["totals"]

    assert cells(found, "currency", "paid", "refunded", "charged_back", "fees", "net", "unknown_fees") == [
        ("BRL", "1284.56", "25.50", "0.00", "62.59", "1196.47", 0),
        ("EUR", "40.10", "0.00", "40.00", None, None, 2),
        ("USD", "100.00", "0.00", "0.00", "3.20", "96.80", 0),
    ]
    assert cells(report(trading, "--provider=adyen"), "fees")[0] == ("",)
    shown = trading.run("report").stdout
    assert "1196.47" in shown
    assert "fee is unknown for 2 payments" in shown


@pytest.mark.parametrize(
    ("arguments", "numbers"),
    [
        (["export", "--format=ledger"], {"amount", "fee", "net"}),
        (["export"], {"amount", "refunded_total"}),
        (
            ["report", "--format=csv"],
            {"paid", "refunded", "charged_back", "sent_to_others", "before_fees", "fees", "net"},
        ),
    ],
    ids=["ledger", "effects", "report"],
)
def test_a_brazilian_file_differs_only_in_its_marks(trading: Dev, arguments: list[str], numbers: set[str]) -> None:
    plain = rows(trading, *arguments)

    brazilian = rows(trading, *arguments, "--locale=pt-BR")

    assert brazilian == [{k: it.replace(".", ",") if k in numbers else it for k, it in row.items()} for row in plain]
    assert any("1234,56" in row.values() for row in brazilian)
    assert trading.run(*arguments, "--locale=pt-BR").stdout.startswith("\ufeff")


def test_the_ledger_guards_a_formula_and_not_a_negative_amount(trading: Dev) -> None:
    found = ledger(trading, "--provider=adyen")

    assert "'=ação;1,5" in [row["reference"] for row in found]
    assert sum(Decimal(row["amount"]) for row in found) == Decimal("0.10")


def test_the_ledger_ends_with_the_subscription_and_the_invoice(dev: Dev) -> None:
    dev.send("stripe", "invoice.paid")

    (row,) = eventually(lambda: ledger(dev), "the invoice's money")

    assert list(row)[-3:] == ["state", "subscription", "invoice"]
    assert (row["subscription"][:4], row["invoice"][:3]) == ("sub_", "in_")


def test_money_sent_to_a_third_party_is_no_payout_to_the_bank(dev: Dev) -> None:
    dev.told("inyo", dev.send("inyo", "push.captured", amount="25.00"), "payout.delivered")

    assert cells(report(dev), "paid", "sent_to_others") == [("0.00", "25.00")]
    assert "PAID OUT" not in dev.run("report").stdout


def test_the_export_of_effects_keeps_its_columns(trading: Dev) -> None:
    assert trading.run("export").stdout.partition("\n")[0] == (
        "id,type,timestamp,provider,payment_id,reference,sequence,amount,currency,refunded_total,confirmed_by,"
        "order_check,reason,state"
    )


def test_no_row_goes_missing_while_payments_change_status(dev: Dev) -> None:
    paid = {dev.send("adyen", PAID["adyen"], amount="1.00") for _ in range(40)}
    for payment_id in paid:
        dev.told("adyen", payment_id, "payment.paid")

    def read() -> None:
        assert {row["payment_id"] for row in rows(dev, "export") if row["type"] == "payment.paid"} == paid
        assert sorted(row["payment_id"] for row in ledger(dev) if row["type"] == "payment") == sorted(paid)
        assert [it["paid"] for it in dev.run.json("report")["totals"]] == ["40.00"]

    with ThreadPoolExecutor(1) as pool:
        events = ["REFUND", "CHARGEBACK"] * 20
        changes = [pool.submit(dev.send, "adyen", event, id=it) for event, it in zip(events, paid, strict=True)]
        read()
        while not changes[-1].done():
            read()
    assert {change.result() for change in changes} == paid
