"""`paylatch dev --took-over-at`: what no webhook announced is found, and no old order ships again."""

from collections.abc import Iterator

import pytest

import books
import local
from books import ALL_LISTING, LISTING, REFUNDED, Earlier, days_ago
from local import PAID, Dev
from loopback import Json, Response, serving
from polling import eventually

TAKEOVER = days_ago(5)


def ids(number: int) -> dict[str, str]:
    return {"stripe": f"pi_earlier{number}", "mercadopago": f"10000000000{number}", "asaas": f"pay_earlier{number}"}


SHIPPED, SHIPPED_THEN_REFUNDED, SHIPPED_THEN_ANNOUNCED, MISSED = (ids(number) for number in range(4))


@pytest.fixture(scope="module")
def taken_over(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Dev]:
    folder = tmp_path_factory.mktemp("dev")
    earlier = []
    for name in LISTING:
        earlier += [
            Earlier(name, SHIPPED[name], 1000, days_ago(9)),
            Earlier(name, SHIPPED_THEN_REFUNDED[name], 1000, days_ago(9), [(days_ago(2), 400)]),
            Earlier(name, SHIPPED_THEN_ANNOUNCED[name], 1000, days_ago(9)),
            Earlier(name, MISSED[name], 1000, days_ago(3)),
        ]
    books.seed(folder, earlier)
    with local.running(folder, took_over_at=TAKEOVER.isoformat()) as running:
        yield running


def finds(payment: Json) -> list[str]:
    return [it["text"] for it in payment["timeline"] if "found by catching up" in it["text"]]


def catch_up_checks(dev: Dev) -> dict[str, Json]:
    checks = dev.run.json("doctor", code=None)["checks"]
    return {it["check"].removesuffix(" catch-up"): it for it in checks if it["check"].endswith(" catch-up")}


def test_a_payment_and_then_its_refund_are_found_with_no_webhook(taken_over: Dev) -> None:
    lost = {name: taken_over.send(name, PAID[name], amount="25.00", reference=name, times=0) for name in LISTING}
    found = {name: finds(taken_over.told(name, lost[name], "payment.paid")) for name in LISTING}
    assert all(found.values()), found

    for name in LISTING:
        taken_over.send(name, REFUNDED[name], id=lost[name], refund="4.50", times=0)

    for name in LISTING:
        assert len(finds(taken_over.told(name, lost[name], "payment.refunded"))) > len(found[name])
        effects = [(it["type"], it["data"]) for it in taken_over.shop.effects(lost[name])]
        assert [(kind, float(data["amount"]), data["reference"], data["confirmed_by"]) for kind, data in effects] == [
            ("payment.paid", 25, name, "lookup"),
            ("payment.refunded", 4.5, name, "lookup"),
        ]
        assert "found by catching up" in taken_over.run("show", lost[name]).stdout


@pytest.mark.parametrize("provider", LISTING)
def test_a_late_webhook_of_what_was_found_has_no_second_effect(taken_over: Dev, provider: str) -> None:
    taken_over.told(provider, MISSED[provider], "payment.paid")

    taken_over.send(provider, PAID[provider], id=MISSED[provider])

    def has_read_it(payment: Json) -> bool:
        return any(it["step"] == "notification" and "found by" not in it["text"] for it in payment["timeline"])

    taken_over.until(provider, MISSED[provider], has_read_it)
    taken_over.run("sync", MISSED[provider])
    assert [it["type"] for it in taken_over.payment(provider, MISSED[provider])["effects"]] == ["payment.paid"]


@pytest.mark.parametrize("provider", LISTING)
def test_a_lost_refund_of_the_old_handlers_order_is_told_and_ships_nothing(taken_over: Dev, provider: str) -> None:
    taken_over.told(provider, SHIPPED_THEN_REFUNDED[provider], "payment.refunded")

    assert taken_over.shop.types(SHIPPED_THEN_REFUNDED[provider]) == ["payment.refunded"]
    assert taken_over.shop.types(SHIPPED[provider]) == []


@pytest.mark.parametrize("provider", LISTING)
def test_an_announced_refund_of_the_old_handlers_order_ships_nothing(taken_over: Dev, provider: str) -> None:
    payment_id = taken_over.send(provider, REFUNDED[provider], id=SHIPPED_THEN_ANNOUNCED[provider], refund="1.00")

    taken_over.told(provider, payment_id, "payment.refunded")

    assert taken_over.shop.types(payment_id) == ["payment.refunded"]


def test_the_shop_ends_up_agreeing_and_doctor_says_how_far_it_has_read(taken_over: Dev) -> None:
    def agrees() -> bool:
        return taken_over.run("reconcile", f"--since={days_ago(12):%F}", code=None).returncode == 0

    eventually(agrees, "a clean reconcile")

    checks = catch_up_checks(taken_over)
    assert checks.keys() == ALL_LISTING
    assert all(it["ok"] and "has read the lists up to" in it["detail"] for it in checks.values()), checks
    assert all(f"{TAKEOVER:%F}" not in it["detail"] for it in checks.values()), checks


def test_doctor_names_a_list_that_fails_and_catching_up_resumes(dev: Dev) -> None:
    payment_id = dev.send("stripe", PAID["stripe"], times=0)
    keys = {"api_key": "paylatch-local-key"}

    with serving(lambda _: Response(500)) as url:
        dev.configure({"stripe.reconcile": keys | {"base_url": url}})
        eventually(lambda: "500" in catch_up_checks(dev)["stripe"]["detail"], "the failure to show")
        assert not catch_up_checks(dev)["stripe"]["ok"]
    dev.configure({"stripe.reconcile": keys | {"base_url": f"{dev.url}/_sandbox/api"}})

    assert finds(dev.told("stripe", payment_id, "payment.paid"))
