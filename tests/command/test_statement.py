"""`paylatch statement`, against the sandbox and against imitations of the providers' balances and reports."""

import csv
import io
import json
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

import books
import local
from books import Earlier, days_ago, save
from local import Dev
from loopback import Json, Request, Response, serving

AT = days_ago(5)
DAY = f"{AT:%F}"
START, END = days_ago(6, hour=0), days_ago(3, hour=0)
PERIOD = (f"--since={START:%F}", f"--until={END:%F}")
RELEASES = "/v1/account/release_report"

Api = Callable[[str, dict[str, str], Request], Json | Response | None]


@contextmanager
def playing(dev: Dev, name: str, api: Api, url_key: str = "base_url", **keys: str) -> Iterator[None]:
    """`api` gets each request's path and query. `None` is a 404."""

    def respond(request: Request) -> Response:
        target = urlsplit(request.target)
        answer = api(target.path, dict(parse_qsl(target.query)), request)
        return Response.of(answer) if isinstance(answer, dict) else answer or Response(404)

    with serving(respond) as url:
        dev.configure({f"{name}.reconcile": {url_key: url, **(keys or {"api_key": "id:secret"})}})
        yield


def statement(dev: Dev, account: str, *options: str, code: int = 0) -> Json:
    outcome = dev.run.json("statement", *PERIOD, f"--provider={account}", *options, code=code)
    assert outcome["ties_out"] == (code == 0)
    return {**outcome["accounts"][0], "movements": outcome["movements"]}


def cells(rows: list[Json], *columns: str) -> list[tuple[object, ...]]:
    return [tuple(row[column] for column in columns) for row in rows]


def money(found: Json) -> list[tuple[object, ...]]:
    return cells(found["movements"], "type", "reference", "gross", "fee", "net")


def test_the_sandboxs_month_at_stripe_ties_out(tmp_path: Path) -> None:
    refunded = Earlier("stripe", "pi_a", 10_000, AT, [(days_ago(4), 1_000)], payouts=[days_ago(4, hour=0)])
    books.seed(tmp_path, [refunded, Earlier("stripe", "pi_b", 5_000, END)])

    with local.running(tmp_path) as dev:
        assert "pi_a" in statement(dev, "stripe", code=1)["problems"][0]
        dev.pay(id="pi_a")
        found = statement(dev, "stripe")
        text = dev.run("statement", *PERIOD, "--provider=stripe", "--locale=pt-BR").stdout.removeprefix("\ufeff")
        shown = dev.run("statement", *PERIOD, "--provider=stripe").stdout

    assert money(found) == [
        ("sale", "order-pi_a", "100.00", "-3.20", "96.80"),
        ("payout", None, "-96.80", "0.00", "-96.80"),
        ("refund", "order-pi_a", "-10.00", "0.00", "-10.00"),
    ]
    assert cells(found["balances"], "opening", "fees", "payouts", "closing") == [("0.00", "-3.20", "-96.80", "-10.00")]
    (payout,) = found["payouts"]
    assert (payout["amount"], payout["movements"], payout["their_net"]) == ("96.80", 1, "96.80")
    assert found["movements"][0]["payout_id"] == payout["payout_id"]
    assert payout["bank_reference"] in shown
    assert [row["net"] for row in csv.DictReader(io.StringIO(text), delimiter=";")] == ["96,80", "-96,80", "-10,00"]


@pytest.mark.parametrize(
    ("provider", "paid_out"),
    [("stripe", ["96.80", "38.25"]), ("mercadopago", ["95.01", "37.51"]), ("asaas", ["99.01", "39.01"])],
)
def test_a_payout_takes_the_sandboxs_balance_and_a_debt_waits(dev: Dev, provider: str, paid_out: list[str]) -> None:
    def pay_out() -> list[str]:
        return [it["amount"] for it in dev.run.json("send", provider, "--payout")["payouts"]]

    first = dev.pay(provider, amount="100.00")
    assert pay_out() == paid_out[:1]
    dev.send(provider, books.REFUNDED[provider], id=first, refund="10.00")
    assert pay_out() == []
    dev.pay(provider, amount="50.00")
    assert pay_out() == paid_out[1:]

    outcome = dev.run.json("statement", f"--since={START:%F}", f"--provider={provider}")

    (found,) = outcome["accounts"]
    assert cells(found["balances"], "opening", "sales", "refunds", "closing") == [("0.00", "150.00", "-10.00", "0.00")]
    assert sorted(payout["amount"] for payout in found["payouts"]) == sorted(paid_out)


def test_a_provider_whose_balance_is_not_imitated_pays_nothing_out(shared_dev: Dev) -> None:
    assert "no balance for mollie" in shared_dev.run("send", "mollie", "--payout", code=1).stderr


def test_stripes_pages_are_read_whole_and_a_payout_has_to_match_its_contents(dev: Dev) -> None:
    common = {"created": int(AT.timestamp()), "currency": "jpy"}
    rows = [common | {"id": f"txn_{n}", "type": "a_new_type", "amount": 500, "fee": 0, "net": 500} for n in range(3)]
    payout = common | {"id": "po_1", "amount": 1400, "automatic": True, "reconciliation_status": "completed"}

    def api(path: str, query: dict[str, str], _: Request) -> Json | Response:
        if path == "/v1/balance":
            return Response(403)
        if path == "/v1/payouts":
            return {"data": [payout], "has_more": False}
        is_first = "starting_after" not in query
        return {"data": rows[:2] if is_first else rows[2:], "has_more": is_first}

    with playing(dev, "stripe", api):
        found = statement(dev, "stripe", code=1)

    assert cells(found["movements"], "type", "net") == [("other", "500")] * 3
    assert cells(found["balances"], "other", "closing") == [("1500", None)]
    assert found["problems"] == ["the payout po_1 does not add up: it is 1400, and contains 1500"]


def test_stripes_other_balances_and_a_partial_capture_do_not_skew_the_sums(dev: Dev) -> None:
    paid = dev.pay(reference="order-1")

    def row(kind: str, cents: int, **more: object) -> Json:
        known = {"id": f"txn_{cents}", "type": kind, "amount": cents, "fee": 0, "net": cents, "currency": "usd"}
        return known | {"created": int(AT.timestamp()), "balance_type": "payments"} | more

    source = {"id": "ch_1", "payment_intent": paid}
    rows = [
        row("charge", 10_000, source=source),
        row("refund", -4000, source=source, reporting_category="partial_capture_reversal"),
        row("issuing_transaction", -700, balance_type="issuing"),
    ]

    def api(path: str, query: dict[str, str], _: Request) -> Json:
        if path == "/v1/balance":
            return {"available": [{"amount": 6000, "currency": "usd"}], "pending": []}
        return {"data": rows if "expand[]" in query else [], "has_more": False}

    with playing(dev, "stripe", api):
        found = statement(dev, "stripe")

    assert cells(found["balances"], "opening", "sales", "refunds", "closing") == [("0.00", "60.00", "0.00", "60.00")]
    assert "other balances" in found["notes"][0]


def test_asaass_running_balance_shows_a_row_that_is_missing(dev: Dev) -> None:
    paid = dev.pay("asaas", amount="100.00", reference="order-1")
    rows: list[Json] = [
        {"type": "PAYMENT_RECEIVED", "value": 100, "balance": 110.1, "paymentId": paid},
        {"type": "PAYMENT_FEE", "value": -0.99, "balance": 109.11, "paymentId": paid},
        {"type": "TRANSFER", "value": -100, "balance": 9.11, "transferId": "t-1"},
    ]

    def api(path: str, query: dict[str, str], _: Request) -> Json:
        if path == "/v3/transfers":
            return {"data": [{"id": "t-1", "status": "DONE", "endToEndIdentifier": "E123"}], "hasMore": False}
        offset = int(query["offset"])
        return {"data": [rows[offset] | {"id": f"ftn_{offset}", "date": DAY}], "hasMore": offset + 1 < len(rows)}

    with playing(dev, "asaas", api):
        found = statement(dev, "asaas")
        del rows[1]
        broken = statement(dev, "asaas", code=1)

    assert cells(found["movements"], "type", "reference") == [("sale", "order-1"), ("fee", "order-1"), ("payout", None)]
    assert cells(found["balances"], "opening", "fees", "closing") == [("10.10", "-0.99", "9.11")]
    assert cells(found["payouts"], "date", "amount", "bank_reference") == [(DAY, "100.00", "E123")]
    assert "do not add up" in broken["problems"][0]


def test_paypals_rows_lead_from_one_balance_to_the_next(dev: Dev) -> None:
    paid = dev.pay("paypal", amount="50.00", reference="order-1")

    def usd(value: str) -> Json:
        return {"currency_code": "USD", "value": value}

    def row(code: str, name: str, value: str, **more: object) -> Json:
        known = {"transaction_id": name, "transaction_event_code": code, "transaction_amount": usd(value)}
        return {"transaction_info": known | {"transaction_initiation_date": f"{AT:%FT%T}+0000"} | more}

    pages = [
        [row("T0006", paid, "50.00", fee_amount=usd("-2.00")), row("T1107", "R1", "-5.00", paypal_reference_id=paid)],
        [row("T0006", "BOUGHT", "-3.00"), row("T0400", "W1", "-30.00", bank_reference_id="1029")],
    ]

    def api(path: str, query: dict[str, str], request: Request) -> Json | Response:
        if path == "/v1/oauth2/token":
            return {"access_token": "token", "expires_in": 3600}
        if request.headers["authorization"] != "Bearer token":
            return Response(401)
        if path == "/v1/reporting/balances":
            return {"balances": [{"total_balance": usd("1.00" if query["as_of_time"] < DAY else "11.00")}]}
        return {"transaction_details": pages[int(query["page"]) - 1], "total_pages": 2}

    with playing(dev, "paypal", api):
        found = statement(dev, "paypal")

    assert money(found) == [
        ("sale", "order-1", "50.00", "-2.00", "48.00"),
        ("refund", "order-1", "-5.00", "0.00", "-5.00"),
        ("other", None, "-3.00", "0.00", "-3.00"),
        ("payout", None, "-30.00", "0.00", "-30.00"),
    ]
    assert cells(found["balances"], "opening", "closing") == [("1.00", "11.00")]
    assert cells(found["payouts"], "amount", "bank_reference") == [("30.00", "1029")]


def test_paypals_balance_of_an_earlier_time_is_not_taken_for_the_closing_one(dev: Dev) -> None:
    def api(path: str, _: dict[str, str], __: Request) -> Json:
        held = {"currency": "USD", "total_balance": {"currency_code": "USD", "value": "1.00"}}
        return {
            "/v1/oauth2/token": {"access_token": "token"},
            "/v1/reporting/balances": {"balances": [held], "as_of_time": f"{AT:%FT%T}Z"},
            "/v1/reporting/transactions": {"total_items": 0, "total_pages": 0},
        }[path]

    with playing(dev, "paypal", api):
        assert cells(statement(dev, "paypal")["balances"], "opening", "closing") == [("1.00", None)]


def releases(payment_id: str) -> str:
    before, at = (f"{moment:%FT%T}.000-04:00" for moment in (START - timedelta(days=1), AT))
    return (
        "DATE;SOURCE_ID;RECORD_TYPE;DESCRIPTION;NET_CREDIT_AMOUNT;NET_DEBIT_AMOUNT;GROSS_AMOUNT\n"
        f"{before};;initial_available_balance;;20.00;0.00;20.00\n"
        f"{before};1;release;payment;5.00;0.00;5.00\n"
        f"{at};{payment_id};release;payment;95.00;0.00;100.00\n"
        f"{at};77;release;payout;0.00;110.00;-110.00\n"
        ";;total;;10.00;0.00;10.00\n"
    )


def test_mercado_pagos_report_is_asked_for_once_and_read_when_it_is_ready(dev: Dev) -> None:
    paid = dev.pay("mercadopago", amount="100.00", reference="order-1")
    expired = {
        "begin_date": START.isoformat(),
        "end_date": END.isoformat(),
        "status": "expired",
        "file_name": "old.csv",
    }
    reports: list[Json] = []

    def api(path: str, _: dict[str, str], request: Request) -> Response | None:
        if request.method == "POST":
            reports.append(json.loads(request.body))
            return Response(202)
        bodies = {f"{RELEASES}/list": json.dumps([expired, *reports]), f"{RELEASES}/r.csv": releases(paid)}
        return Response(200, bodies[path].encode()) if path in bodies else None

    with playing(dev, "mercadopago", api):
        waiting = dev.run("statement", *PERIOD, "--provider=mercadopago", "--format=csv", code=1)
        reports[0]["file_name"] = "r.csv"
        found = statement(dev, "mercadopago")

    assert ("still making the report" in waiting.stderr, waiting.stdout, len(reports)) == (True, "", 1)
    assert money(found) == [
        ("sale", "order-1", "100.00", "-5.00", "95.00"),
        ("payout", None, "-110.00", "0.00", "-110.00"),
    ]
    assert cells(found["balances"], "currency", "opening", "closing") == [("BRL", "25.00", "10.00")]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("DATE;", "FECHA;", "in English"), ("95.00", "ninety", "line 4"), (";77;", ";", "line 5: has 6 cells")],
)
def test_a_report_in_another_language_or_layout_is_refused(shared_dev: Dev, old: str, new: str, cause: str) -> None:
    file = save(shared_dev, releases("2").replace(old, new))

    done = shared_dev.run("statement", *PERIOD, "--provider=mercadopago", "--file", file, code=1)

    assert (cause in done.stderr, done.stdout) == (True, "")


def test_adyens_batches_are_downloaded_until_one_is_not_ready(dev: Dev) -> None:
    paid = dev.pay("adyen", amount="40.00", reference="order-1")
    report = (
        "Psp Reference,Type,Modification Reference,Net Debit (NC),Net Credit (NC),Commission (NC),"
        "Creation Date,TimeZone,Net Currency,Batch Number\n"
    ) + "".join(
        f"{start},{AT:%F %T},CET,EUR,7\n"
        for start in (f"{paid},Settled,M1,,39.00,1.00", ",Fee,,0.50,,", ',MerchantPayout,"TX1XT batch 7, Shop",38.50,,')
    )

    def api(path: str, _: dict[str, str], request: Request) -> Response | None:
        if request.headers["authorization"] != f"Basic {b64encode(b'report:secret').decode()}":
            return Response(401)
        is_ready = path == "/reports/download/MerchantAccount/Shop/settlement_detail_report_batch_7.csv"
        return Response(200, report.encode()) if is_ready else None

    with playing(dev, "adyen", api, "report_url", report_user="report:secret", account="Shop", capture="automatic"):
        found = statement(dev, "adyen", "--first-batch=7")
        assert "not ready" in dev.run("statement", *PERIOD, "--provider=adyen", "--first-batch=8", code=1).stderr
        with_commas = report.replace(",", ";").replace(".", ",")
        assert money(statement(dev, "adyen", "--file", save(dev, with_commas))) == money(found)
        cut_off = statement(dev, "adyen", "--file", save(dev, report.rsplit("\n", 2)[0]), code=1)

    assert money(found) == [
        ("sale", "order-1", "40.00", "-1.00", "39.00"),
        ("fee", None, "-0.50", "0.00", "-0.50"),
        ("payout", None, "-38.50", "0.00", "-38.50"),
    ]
    assert cells(found["payouts"], "payout_id", "bank_reference", "movements") == [
        ("batch 7", "TX1XT batch 7, Shop", 2)
    ]
    assert "batch 7 does not add up" in cut_off["problems"][0]


def test_a_provider_with_no_statement_says_so(shared_dev: Dev) -> None:
    assert "mollie has no statement" in shared_dev.run("statement", *PERIOD, "--provider=mollie", code=1).stderr
