"""`paylatch reconcile`, against the providers' lists and against a plain file."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest

import books
import local
from books import ALL_LISTING, LISTING, REFUNDED, Earlier, days_ago, differences, save, totals
from local import PAID, Dev
from loopback import Json, Request, Response, serving

SINCE = f"--since={days_ago(2):%F}"


def reconcile(dev: Dev, *options: str, code: int = 0) -> Json:
    return dict(dev.run.json("reconcile", SINCE, *options, code=code))


def test_a_shop_that_was_told_everything_agrees(dev: Dev) -> None:
    for name in LISTING:
        dev.pay(name, amount="0.10")
        payment_id = dev.pay(name, amount="1000.20")
        dev.send(name, REFUNDED[name], id=payment_id, refund="3.05")
        dev.told(name, payment_id, "payment.refunded")
    dev.pay("stripe", amount="7.00", currency="EUR")
    dev.send("mercadopago", "payment.rejected", times=0)
    dev.send("asaas", "PAYMENT_CREATED", times=0)
    dev.send("stripe", "payment_intent.amount_capturable_updated", times=0)

    outcome = reconcile(dev)

    assert (outcome["agree"], outcome["differences"]) == (True, [])
    assert outcome["compared"] == dict.fromkeys(ALL_LISTING, "lists")
    assert set(outcome["not_compared"]) == PAID.keys() - ALL_LISTING
    sums = dict.fromkeys([("stripe", "USD"), ("mercadopago", "BRL"), ("asaas", "BRL")], (2, "1000.30", "3.05", 0))
    sums["stripe", "EUR"] = (1, "7.00", "0.00", 0)
    assert totals(outcome) == {(*key, side): it for key, it in sums.items() for side in ("provider", "shop")}
    shown = dev.run("reconcile", SINCE).stdout
    assert all(words in shown for words in ("1000.30", "was told agrees with", "Not compared")), shown


@pytest.mark.parametrize("provider", LISTING)
def test_what_was_lost_is_shown_and_only_fix_takes_it_up(dev: Dev, provider: str) -> None:
    refunded = dev.pay(provider, amount="30.00")
    dev.send(provider, REFUNDED[provider], id=refunded, refund="5.00", times=0)
    lost = dev.send(provider, PAID[provider], amount="12.34", reference="lost-order", times=0)
    before = dev.stored_payments()

    outcome = reconcile(dev, code=1)

    assert (outcome["agree"], differences(outcome)) == (False, {lost: "missing_here", refunded: "another_amount"})
    assert list(totals(outcome).values()) == [(2, "42.34", "5.00", 0), (1, "30.00", "0.00", 0)]
    shown = dev.run("reconcile", SINCE, code=1).stdout
    assert all(words in shown for words in ("missing here", lost, "lost-order", "another amount", "--fix")), shown
    assert dev.stored_payments() == before

    dev.run("reconcile", SINCE, "--fix", "--by=ana", "--note=closing the month")

    timeline = json.dumps(dev.told(provider, lost, "payment.paid")["timeline"])
    assert all(words in timeline for words in ("found by reconcile", "ana", "closing the month")), timeline
    dev.told(provider, refunded, "payment.refunded")
    assert reconcile(dev, "--fix")["agree"]
    assert (dev.shop.types(lost), dev.shop.types(refunded)) == (["payment.paid"], ["payment.paid", "payment.refunded"])


def test_fix_leaves_a_hold_and_an_undelivered_effect_to_a_person(dev: Dev) -> None:
    held = dev.underpay("short")
    undelivered, _ = dev.pay_a_failing_shop()

    for options in ([], ["--fix"]):
        assert differences(reconcile(dev, *options, code=1)) == {held: "held", undelivered: "undelivered"}

    assert dev.shop.types(held) == ["payment.held"]


def test_a_payment_that_the_provider_does_not_know_is_missing_there(dev: Dev) -> None:
    payment_id = dev.pay("asaas", amount="8.00")
    empty = Response.of({"object": "list", "hasMore": False, "totalCount": 0, "data": []})

    with serving(lambda request: Response(404) if payment_id in request.target else empty) as url:
        dev.configure({"asaas.reconcile": {"api_key": "of-another-account", "base_url": url}})
        outcome = reconcile(dev, "--provider=asaas", "--fix", code=1)

    assert differences(outcome) == {payment_id: "missing_there"}
    assert list(totals(outcome).values()) == [(0, "0.00", "0.00", 0), (1, "8.00", "0.00", 0)]
    assert dev.payment("asaas", payment_id)["status"] == "paid"


def test_a_payment_that_cannot_be_read_is_named_and_the_others_are_compared(dev: Dev) -> None:
    strange, unknown = dev.pay("asaas"), dev.pay("asaas")

    def api(request: Request) -> Response:
        if strange in request.target:
            return Response.of({"object": "payment", "id": strange, "status": "A_NEW_STATUS", "value": 8})
        empty = Response.of({"object": "list", "hasMore": False, "totalCount": 0, "data": []})
        return Response(404) if unknown in request.target else empty

    with serving(api) as url:
        dev.configure({"asaas.reconcile": {"api_key": "any", "base_url": url}})
        outcome = reconcile(dev, "--provider=asaas", code=1)
        printed = dev.run("reconcile", SINCE, "--provider=asaas", code=1).stdout

    assert differences(outcome) == {unknown: "missing_there"}
    ((key, problem),) = outcome["unreadable"].items()
    assert strange in key
    assert "A_NEW_STATUS" in problem
    assert f"{key} is not compared" in printed


def test_a_list_that_cannot_be_read_is_no_agreement(dev: Dev) -> None:
    dev.configure({"stripe.reconcile": {"api_key": "wrong", "base_url": f"{dev.url}/_sandbox/api"}})

    done = dev.run("reconcile", SINCE, code=1)

    assert "stripe" in done.stderr
    assert "agrees" not in done.stdout
    assert "--file" in dev.run("reconcile", SINCE, "--provider=adyen", code=1).stderr


@pytest.mark.parametrize(
    ("provider", "name"),
    [("stripe", "pi_old{}".format), ("mercadopago", "9000{}".format), ("asaas", "pay_old{}".format)],
    ids=LISTING,
)
def test_a_period_of_several_pages_is_read_whole_and_nothing_beside_it(
    tmp_path: Path, provider: str, name: Callable[[int], str]
) -> None:
    inside = [Earlier(provider, name(n), 100, days_ago(6)) for n in range(230)]
    beside = [Earlier(provider, name(300), 100, days_ago(7)), Earlier(provider, name(301), 100, days_ago(5))]
    books.seed(tmp_path, inside + beside)

    with local.running(tmp_path) as dev:
        outcome = dev.run.json("reconcile", f"--since={days_ago(6):%F}", f"--until={days_ago(5):%F}", code=1)

    assert differences(outcome) == {payment.id: "missing_here" for payment in inside}
    assert next(iter(totals(outcome).values())) == (230, "230.00", "0.00", 0)


def test_a_plain_file_stands_in_for_yoobanks_list(dev: Dev) -> None:
    same, other, absent = (dev.pay("yoobank", amount="10.00") for _ in range(3))
    lost = dev.send("yoobank", PAID["yoobank"], amount="20.00", times=0)
    unpaid = dev.send("yoobank", "pay_in.created", times=0)
    header = "payment_id,amount,currency,status\n"
    rows = f"{same},10,USDT,paid\n{lost},20.00,USDT,paid\n{unpaid},5.00,USDT,expired\n"
    options = ("--provider=yoobank", "--file", save(dev, f"{header}{rows}{other},11.00,USDT,paid\n"))

    outcome = reconcile(dev, *options, "--fix", code=1)

    assert outcome["compared"] == {"yoobank": "file"}
    assert differences(outcome) == {lost: "missing_here", other: "another_amount", absent: "missing_there"}
    assert dev.told("yoobank", lost, "payment.paid")["effects"][0]["data"]["confirmed_by"] == "lookup"
    save(dev, f"{header}{rows}{other},10.00,USDT,paid\n{absent},10.00,USDT,paid\n")
    assert reconcile(dev, *options)["agree"]
    assert dev.shop.types(other) == ["payment.paid"]


def test_a_file_does_not_outrank_a_lookup(dev: Dev) -> None:
    unpaid = dev.send("yoobank", "pay_in.awaiting_payment", amount="5.00", times=0)
    file = save(dev, f"payment_id,amount,currency\n{unpaid},5.00,USDT\n")

    reconcile(dev, "--provider=yoobank", "--file", file, "--fix")

    payment = dev.until("yoobank", unpaid, lambda it: "lookup" in [step["step"] for step in it["timeline"]])
    assert (payment["status"], payment["effects"]) == ("pending", [])
