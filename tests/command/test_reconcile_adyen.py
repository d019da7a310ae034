"""`paylatch reconcile --file`, with Adyen's Payment Accounting report, where a payment has a row for each stage."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path

import pytest

import local
from adyen_reports import COLUMNS, Row, Sale, item, post, psp_reference, told
from books import days_ago, differences, save, table, totals
from local import Dev
from loopback import Json

SINCE = f"--since={days_ago(4):%F}"


def reconcile(dev: Dev, rows: list[Row], *options: str, code: int = 0) -> Json:
    return dict(dev.run.json("reconcile", SINCE, "--file", save(dev, table(COLUMNS, rows)), *options, code=code))


def test_a_lost_payment_has_one_effect_however_often_it_is_fixed_or_announced(dev: Dev) -> None:
    known, lost = Sale("10.40"), Sale("99.90")
    known.announce(dev)
    lost.announce(dev, times=0)
    rows = (known.paid() + Sale("5.00").refused() + lost.paid())[::-1]
    before = dev.stored_payments()

    outcome = reconcile(dev, rows, code=1)

    assert (outcome["compared"], differences(outcome)) == ({"adyen": "file"}, {lost.id: "missing_here"})
    assert list(totals(outcome).values()) == [(2, "110.30", "0.00", 0), (1, "10.40", "0.00", 0)]
    assert dev.stored_payments() == before

    reconcile(dev, rows, "--fix")
    (effect,) = dev.told("adyen", lost.id, "payment.paid")["effects"]
    assert (effect["data"]["reference"], effect["data"]["confirmed_by"]) == (f"order-{lost.id}", "operator")
    assert reconcile(dev, rows, "--fix")["agree"]
    lost.announce(dev)

    dev.settled("adyen", lost.id, "AUTHORISATION")
    assert told(dev, lost) == [("payment.paid", Decimal("99.90"))]


def test_a_lost_refund_is_told_once_though_it_has_two_rows_and_a_late_webhook(dev: Dev) -> None:
    sale = Sale("50.00")
    sale.announce(dev)
    late = dev.webhook("adyen", "REFUND", id=sale.id, refund="12.50")
    rows = sale.paid() + sale.refunded("12.50", item(late)["pspReference"])
    assert differences(reconcile(dev, rows, code=1)) == {sale.id: "another_amount"}

    reconcile(dev, rows, "--fix")
    dev.told("adyen", sale.id, "payment.refunded")
    assert reconcile(dev, rows, "--fix")["agree"]
    post(dev, late)

    dev.settled("adyen", sale.id, "REFUND")
    assert told(dev, sale) == [("payment.paid", 50), ("payment.refunded", Decimal("12.50"))]


def test_a_second_refund_of_the_same_amount_is_found_in_a_report_without_the_payment(dev: Dev) -> None:
    sale = Sale("50.00")
    sale.announce(dev)
    first = dev.webhook("adyen", "REFUND", id=sale.id, refund="10.00")
    post(dev, first)
    dev.told("adyen", sale.id, "payment.refunded")
    rows = sale.refunded("10.00", item(first)["pspReference"])
    assert reconcile(dev, rows)["agree"]

    reconcile(dev, rows + sale.refunded("10.00", psp_reference()), "--fix")

    assert Decimal(dev.told("adyen", sale.id, "payment.refunded", times=2)["refunded_total"]) == 20


def test_a_lost_chargeback_reverses_the_payment_once_and_without_its_fees(dev: Dev) -> None:
    sale = Sale("40.00")
    sale.announce(dev)
    late = dev.webhook("adyen", "CHARGEBACK", id=sale.id)
    rows = sale.paid() + [
        row | {"Modification Psp Reference": item(late)["pspReference"]} for row in sale.charged_back()
    ]
    assert list(totals(reconcile(dev, rows, code=1)).values()) == [(1, "40.00", "0.00", 1), (1, "40.00", "0.00", 0)]

    reconcile(dev, rows, "--fix")
    dev.told("adyen", sale.id, "payment.reversed")
    assert reconcile(dev, rows, "--fix")["agree"]
    post(dev, late)

    dev.settled("adyen", sale.id, "CHARGEBACK")
    assert [it for it in told(dev, sale) if it[0] != "payment.disputed"] == [
        ("payment.paid", 40),
        ("payment.reversed", 40),
    ]


def test_a_payment_that_the_report_lacks_or_states_otherwise_differs(dev: Dev) -> None:
    absent, other = Sale("10.00"), Sale("20.00")
    absent.announce(dev)
    other.announce(dev)

    outcome = reconcile(dev, Sale("21.00", other.id).paid(), code=1)

    assert differences(outcome) == {absent.id: "missing_there", other.id: "another_amount"}


def test_a_payment_that_was_lost_on_the_first_day_of_the_period_is_found(dev: Dev) -> None:
    lost = Sale("10.00", at=days_ago(4))

    assert differences(reconcile(dev, lost.paid(), code=1)) == {lost.id: "missing_here"}


def test_fix_does_not_ship_what_was_paid_before_the_takeover(tmp_path: Path) -> None:
    shipped, missed = Sale("10.00", at=days_ago(3)), Sale("20.00", at=days_ago(1))
    refund = Sale("10.00", shipped.id).refunded("4.00", psp_reference())

    with local.running(tmp_path, took_over_at=days_ago(2).isoformat()) as dev:
        reconcile(dev, shipped.paid() + missed.paid() + refund, "--fix")

        dev.told("adyen", missed.id, "payment.paid")
        dev.told("adyen", shipped.id, "payment.refunded")
        assert told(dev, shipped) == [("payment.refunded", 4)]


def test_a_payment_in_instalments_and_its_refund_each_count_once(dev: Dev) -> None:
    sale = Sale("120.00")
    sale.announce(dev)
    refund = dev.webhook("adyen", "REFUND", id=sale.id, refund="120.00")
    post(dev, refund)
    dev.told("adyen", sale.id, "payment.refunded")
    whole = {"Settled": "SettledInInstallments", "Refunded": "RefundedInInstallments"}
    rows = sale.paid() + sale.refunded("120.00", item(refund)["pspReference"])
    rows = [row | {"Record Type": whole.get(row["Record Type"], row["Record Type"])} for row in rows]
    for part in ("OpenInstallment", "SettledInstallment", "RefundedInstallment"):
        rows += [sale.row(part, {"Main Amount": "10.00"})] * 12

    assert list(totals(reconcile(dev, rows)).values()) == [(1, "120.00", "120.00", 0)] * 2


def test_a_payment_may_have_over_500_rows(dev: Dev) -> None:
    sale = Sale("500.00")
    sale.announce(dev)
    rows = sale.paid() + [row for _ in range(300) for row in sale.refunded("0.25", psp_reference())]

    reconcile(dev, rows, "--fix")

    assert Decimal(dev.told("adyen", sale.id, "payment.refunded")["refunded_total"]) == 75
    assert (
        "limit of 5,000 rows"
        in dev.run("reconcile", SINCE, "--file", save(dev, table(COLUMNS, rows * 9)), code=1).stderr
    )


KNOWN, LOST = Sale("1234.56"), Sale("20.00", at=days_ago(1))
# Paid before the period, so only a misread date would count it.
EARLIER = Sale("7.00", at=days_ago(20))
ROWS = KNOWN.paid() + KNOWN.refunded("0.50", psp_reference()) + LOST.paid() + EARLIER.paid()
CLEAN = table(COLUMNS, ROWS)


@pytest.fixture(scope="module")
def knowing(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Dev]:
    with local.running(tmp_path_factory.mktemp("dev")) as running:
        KNOWN.announce(running)
        yield running


def with_decimal_commas(text: str) -> str:
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


def in_other_case(text: str) -> str:
    header, _, rest = text.partition("\n")
    return f"{header.upper()}\n{rest.replace('Settle', 'settle').replace('EUR', 'eur')}"


@pytest.mark.parametrize(
    ("respell", "encoding"),
    [
        pytest.param(str, "utf-8", id="clean"),
        pytest.param(lambda text: text.replace("\n", "\r\n"), "utf-8-sig", id="bom and crlf"),
        pytest.param(with_decimal_commas, "utf-8", id="semicolons"),
        pytest.param(lambda text: with_decimal_commas(text).replace("1234,", "1.234,"), "utf-8", id="grouped"),
        pytest.param(lambda text: text.replace(",", "\t"), "utf-16", id="tabs"),
        pytest.param(in_other_case, "utf-8", id="other case"),
        pytest.param(lambda text: text.replace("\n", f"\n\n{',' * 22}\n"), "utf-8", id="empty rows"),
        pytest.param(lambda text: f"Payment accounting{',' * 22}\n\n{text}", "utf-8", id="title"),
    ],
)
def test_a_report_as_a_spreadsheet_saves_it_reads_like_a_clean_one(
    knowing: Dev, respell: Callable[[str], str], encoding: str
) -> None:
    outcome = knowing.run.json("reconcile", SINCE, "--file", save(knowing, respell(CLEAN), encoding), code=1)

    assert differences(outcome) == {KNOWN.id: "another_amount", LOST.id: "missing_here"}
    assert list(totals(outcome).values()) == [(2, "1254.56", "0.50", 0), (1, "1234.56", "0.00", 0)]


@pytest.mark.parametrize(
    "respell",
    [
        pytest.param(lambda text: re.sub(r"(\d{4})-(\d\d)-(\d\d) (\d+:\d+):\d+", r"\3/\2/\1 \4", text), id="day first"),
        pytest.param(lambda text: text.replace(",CET,", ",SGT,"), id="another zone"),
    ],
)
def test_a_date_is_read_or_refused_and_never_dropped(knowing: Dev, respell: Callable[[str], str]) -> None:
    done = knowing.run("reconcile", SINCE, "--file", save(knowing, respell(CLEAN)), code=1)

    assert EARLIER.id not in done.stdout
    assert LOST.id in done.stdout or re.search("Booking Date|TimeZone", done.stderr)


SETTLEMENT_DETAILS = (
    "Merchant Account,Psp Reference,Merchant Reference,Creation Date,TimeZone,Type,Gross Currency,Gross Credit (GC)\n"
    f"PaylatchSandbox,{LOST.id},order-1,2026-01-05 10:00:00,CET,Settled,EUR,20.00\n"
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(SETTLEMENT_DETAILS, "Record Type", id="another report"),
        pytest.param("name,total\nAna,1\n", "header", id="no report"),
        pytest.param("", "header", id="empty"),
        pytest.param(CLEAN.replace("Psp Reference", "Referência PSP"), "in English", id="another language"),
        pytest.param(CLEAN.replace(",EUR,", ",EUR.,"), 'line 3: Payment Currency "EUR."', id="bad currency"),
        pytest.param(CLEAN[:-60], f"line {len(ROWS) + 1}", id="cut short"),
        pytest.param(CLEAN.replace(KNOWN.id, "8.83612E+15"), "rounded", id="rounded id"),
        pytest.param(CLEAN.replace("1234.56", "much"), "much", id="bad amount"),
        pytest.param(CLEAN.replace("SentForRefund", "Teleported"), "Teleported", id="unknown stage"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_and_changes_nothing(knowing: Dev, text: str, cause: str) -> None:
    before = knowing.stored_payments()

    done = knowing.run("reconcile", SINCE, "--file", save(knowing, text), "--fix", code=1)

    assert (done.stdout, cause in done.stderr) == ("", True), done.stderr
    assert knowing.stored_payments() == before
