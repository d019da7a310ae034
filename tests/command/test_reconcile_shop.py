"""`paylatch reconcile --shop`, and what `reconcile` claims of whatever it could not compare."""

from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

import pytest

import local
import settings
from books import days_ago, differences, save
from local import PAID, Dev
from loopback import Json
from polling import eventually

SINCE = f"--since={days_ago(2):%F}"
HEADER = "reference,paid_total,refunded_total,currency\n"
CLEAN = f"{HEADER}ação-1,1234.56,0,USD\norder-2,30.00,5.00,USD\n"


def against(dev: Dev, rows: str, *options: str, code: int = 0) -> Json:
    return dict(dev.run.json("reconcile", SINCE, "--shop", save(dev, HEADER + rows), *options, code=code))


def orders(outcome: Json) -> dict[str, tuple[str, str]]:
    return {it["reference"]: (it["difference"], it["outcome"]) for it in outcome["orders"]["differences"]}


def refund(dev: Dev, payment_id: str, amount: str) -> None:
    dev.send("stripe", "charge.refunded", id=payment_id, refund=amount)
    dev.told("stripe", payment_id, "payment.refunded")


@pytest.fixture(scope="module")
def selling(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Dev]:
    """It has the orders of `CLEAN`."""
    with local.running(tmp_path_factory.mktemp("dev")) as dev:
        dev.pay(reference="ação-1", amount="1234.56")
        refund(dev, dev.pay(reference="order-2", amount="30.00"), "5.00")
        yield dev


def test_each_difference_is_named_and_fix_sends_only_what_the_shop_lost(dev: Dev) -> None:
    paid = {name: dev.pay(reference=name, amount="10.00") for name in ("kept", "lost", "unpaid", "stale", "ahead")}
    refund(dev, paid["stale"], "4.00")
    rows = "kept,10,0,USD\nunpaid,,,\nstale,10,0,USD\nahead,12,0,USD\nalone,7,0,USD\nbasket,0,0,USD\n"

    outcome = against(dev, rows, code=1)

    assert (outcome["agree"], outcome["differences"], outcome["orders"]["agreeing"]) == (False, [], 2)
    assert orders(outcome) == {
        "lost": ("missing_at_shop", "open"),
        "unpaid": ("missing_at_shop", "open"),
        "stale": ("other_totals", "open"),
        "ahead": ("other_totals", "open"),
        "alone": ("only_at_shop", "open"),
    }
    assert len(dev.shop.received) == 6

    fixed = orders(against(dev, rows, "--fix", code=1))

    assert {name for name, (_, result) in fixed.items() if result == "sent_again"} == {"lost", "unpaid", "stale"}
    eventually(lambda: len(dev.shop.received) == 10, "the effects to come again")
    stale = dev.shop.effects(paid["stale"])
    assert stale[2:] == stale[:2]
    assert [len(dev.shop.effects(paid[name])) for name in ("kept", "lost", "unpaid", "ahead")] == [1, 2, 2, 1]


def test_accents_match_however_each_side_spells_them(dev: Dev) -> None:
    dev.pay(reference="ação", amount="10.00")
    dev.pay(reference=normalize("NFD", "café"), amount="20.00")

    outcome = against(dev, f"{normalize('NFD', 'ação')},10,0,USD\ncafé,20,0,USD\n")

    assert (outcome["orders"]["agreeing"], orders(outcome)) == (2, {})


def test_a_slip_in_a_currency_is_refused_and_is_no_difference(selling: Dev) -> None:
    done = selling.run("reconcile", SINCE, "--shop", save(selling, CLEAN.replace("USD", "USD.", 1)), code=1)

    assert ('line 2: currency "USD." is not a currency code' in done.stderr, done.stdout) == (True, "")


def test_without_the_shops_file_nothing_is_claimed_of_the_shop(selling: Dev) -> None:
    shown = selling.run("reconcile", SINCE).stdout

    assert "shop agrees" not in shown
    assert "own orders were not compared" in shown
    assert selling.run.json("reconcile", SINCE)["orders"] is None


def test_an_order_outside_the_period_or_the_accounts_is_not_missed(selling: Dev) -> None:
    assert against(selling, "", f"--until={days_ago(1):%F}")["agree"]
    assert against(selling, "order-2,1,0,USD\n", "--provider=asaas,mercadopago")["agree"]


def test_what_an_operator_has_dealt_with_is_listed_and_fails_nothing(dev: Dev) -> None:
    held = dev.underpay("short")
    skipped, _ = dev.pay_a_failing_shop()
    against(dev, "", code=1)

    dev.run("dismiss", held)
    dev.run("skip", skipped)

    outcome = against(dev, "")
    assert differences(outcome) == {held: "held", skipped: "undelivered"}
    assert all(it["dealt_with"] for it in outcome["differences"])
    assert list(orders(outcome).values()) == [("missing_at_shop", "dealt_with")]


def test_money_at_an_account_with_no_list_fails_unless_it_is_left_out(dev: Dev) -> None:
    dev.pay("adyen")

    done = dev.run("reconcile", SINCE, code=1)

    assert "adyen has money in the period" in done.stderr
    assert dev.run.json("reconcile", SINCE, "--provider=stripe,asaas")["agree"]


def test_money_at_an_account_that_was_since_removed_fails_unless_it_is_left_out(dev: Dev) -> None:
    dev.pay("asaas")
    dev.pay("stripe")
    (dev.folder / "dev.toml").write_text(settings.toml({"stripe.webhook": {"secrets": [local.WEBHOOK_SECRET]}}))

    outcome = dev.run.json("reconcile", SINCE, code=1)

    assert (outcome["agree"], list(outcome["failed"])) == (False, ["asaas"])
    assert dev.run.json("reconcile", SINCE, "--provider=stripe")["agree"]


def test_a_list_that_cannot_be_read_hides_no_other_result(dev: Dev) -> None:
    lost = dev.send("asaas", PAID["asaas"], times=0)
    sandbox = {"api_key": "paylatch-local-key", "base_url": f"{dev.url}/_sandbox/api"}
    dev.configure({"stripe.reconcile": sandbox | {"api_key": "wrong"}, "asaas.reconcile": sandbox})

    outcome = against(dev, "alone,1,0,USD\n", "--provider=stripe,asaas", code=1)

    assert list(outcome["failed"]) == ["stripe"]
    assert differences(outcome) == {lost: "missing_here"}
    assert list(orders(outcome)) == ["alone"]


def test_a_watched_accounts_payments_are_missing_nowhere(tmp_path: Path) -> None:
    with local.running(tmp_path, took_over_at=f"{days_ago(-2):%FT%TZ}") as dev:
        for name in ("shipped", "not-exported"):
            payment_id = dev.send("stripe", PAID["stripe"], reference=name, amount="10.00")
            dev.until("stripe", payment_id, lambda it: it.get("watched", {}).get("status") == "paid")
        dev.send("stripe", PAID["stripe"], times=0)

        outcome = against(dev, "shipped,10,0,USD\n", "--provider=stripe", "--fix")

        assert (outcome["differences"], orders(outcome), outcome["watched"]) == ([], {}, ["stripe"])
        assert dev.shop.received == []


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        ("sep=;\nPedidos\n\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"), "utf-8"),
        (CLEAN + "order-2,30,5,usd\n,,,\n", "utf-8"),
        ("Currency,Note,Refunded Total,Paid Total,Reference\nUSD,a,0,1234.56,ação-1\nUSD,b,5,30,order-2", "utf-8"),
    ],
    ids=["marked", "unicode text", "brazilian", "repeated", "reordered"],
)
def test_the_file_is_read_as_a_spreadsheet_saves_it(selling: Dev, text: str, encoding: str) -> None:
    outcome = selling.run.json("reconcile", SINCE, "--provider=stripe", "--shop", save(selling, text, encoding))

    assert (outcome["agree"], outcome["orders"]["agreeing"]) == (True, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "none of the first 50 rows is a header"),
        ("reference,paid_total,currency\n", "line 1: there is no refunded_total column"),
        (HEADER.replace("\n", ",Currency\n"), "two currency columns"),
        (HEADER + "a,ten,0,USD\n", 'line 2: paid_total "ten"'),
        (HEADER + "a,1.234,0,USD\n", "--decimal-mark"),
        (HEADER + "a,1,0,\n", "line 2: currency is empty"),
        (HEADER + "1.23E+11,1,0,USD\n", "rounded by a spreadsheet"),
        (HEADER + "a,1,0,USD\na,2,0,USD\n", "line 3: a is also on line 2"),
        (HEADER + "a,1,0\n", "line 2: has 3 cells"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_changes_nothing(selling: Dev, text: str, cause: str) -> None:
    before = len(selling.shop.received)

    done = selling.run("reconcile", SINCE, "--shop", save(selling, text), "--fix", code=1)

    assert cause in done.stderr
    assert (done.stdout, len(selling.shop.received)) == ("", before)
