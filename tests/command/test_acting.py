"""The commands that change payments, one at a time and in bulk."""

import pytest

from local import PAID, TABLE, Dev
from loopback import Json, Response
from polling import eventually

REFUSAL = Response.of({"refuse": "out of stock"}, 422)


def actions(payment: Json) -> list[str]:
    return [entry["text"] for entry in payment["timeline"] if entry["step"] == "operator"]


def refused(dev: Dev) -> str:
    dev.shop.answer = REFUSAL
    payment_id = dev.send("stripe", PAID["stripe"])
    assert "out of stock" in dev.until("stripe", payment_id, lambda payment: payment["hold"])["hold"]["detail"]
    dev.shop.answer = Response(200)
    return payment_id


def test_release_fulfils_and_records_who_and_why(shared_dev: Dev) -> None:
    payment_id = shared_dev.underpay("released")

    shared_dev.run("release", "released", "--by=Ana", "--note=a discount")

    payment = shared_dev.told("stripe", payment_id, "payment.paid")
    assert (payment["hold"], payment["effects"][-1]["data"]["order_check"]) == (None, "overridden")
    assert actions(payment) == ["release of order_mismatch by Ana: a discount"]
    assert "not held" in shared_dev.run("release", "released", code=4).stderr


@pytest.mark.parametrize(
    ("choice", "told", "fulfil"), [("--keep", "payment.part_paid", False), ("--fulfil", "payment.paid", True)]
)
def test_a_second_payment_is_released_only_with_a_choice(shared_dev: Dev, choice: str, told: str, fulfil: bool) -> None:
    reference = f"second{choice}"
    first = shared_dev.pay(reference=reference, amount="10.00")
    second = shared_dev.pay_again(reference, amount="10.00")
    refusal = shared_dev.run("release", second, code=4).stderr
    assert all(option in refusal for option in ("--keep", "--fulfil")), refusal
    shared_dev.run("release", second, "--keep", "--fulfil", code=2)

    shared_dev.run("release", second, choice)

    shared_dev.told("stripe", second, told)
    effects = shared_dev.shop.effects(first) + shared_dev.shop.effects(second)
    assert [(it["type"], it["data"]["fulfil"]) for it in effects] == [
        ("payment.paid", True),
        ("payment.held", False),
        (told, fulfil),
    ]
    before, _, after = (it["data"]["order"] for it in effects)
    assert (before["paid_total"], after["paid_total"], after["status"]) == ("10.00", "20.00", "paid")
    assert after["version"] > before["version"]


def test_a_reference_may_be_paid_again_if_the_settings_say_so(dev: Dev) -> None:
    dev.configure({"orders": {"repeat_references": True}})

    for _ in range(2):
        dev.pay(reference="wallet-7")

    assert [effect["data"]["fulfil"] for effect in dev.shop.received] == [True, True]


def test_dismiss_fulfils_nothing_and_only_undismiss_undoes_it(shared_dev: Dev) -> None:
    payment_id = shared_dev.underpay("dismissed")

    dismissed = shared_dev.run.json("dismiss", payment_id)
    assert (dismissed["hold"], actions(dismissed)) == (None, ["dismissal of order_mismatch by tester"])
    assert shared_dev.run.json("sync", payment_id)["status"] != "paid"

    shared_dev.run("retry", payment_id, code=None)
    assert shared_dev.run.json("sync", payment_id)["hold"] is None

    shared_dev.run("undismiss", payment_id)
    shared_dev.told("stripe", payment_id, "payment.held", times=2)
    assert "payment.paid" not in shared_dev.shop.types(payment_id)


def test_retry_sends_a_refused_effect_again(shared_dev: Dev) -> None:
    payment_id = refused(shared_dev)

    shared_dev.run("retry", payment_id)

    assert shared_dev.told("stripe", payment_id, "payment.paid")["hold"] is None
    first, second = shared_dev.shop.effects(payment_id)
    assert first == second


def test_dismiss_skips_a_refused_effect(shared_dev: Dev) -> None:
    payment = shared_dev.run.json("dismiss", refused(shared_dev))
    assert (payment["hold"], [effect["state"] for effect in payment["effects"]]) == (None, ["dismissed"])


def test_an_action_on_a_hold_that_has_ended_is_refused(shared_dev: Dev) -> None:
    payment_id = shared_dev.underpay("judged")
    hold = shared_dev.payment("stripe", payment_id)["hold"]["id"]
    assert hold in shared_dev.run("show", payment_id).stdout
    shared_dev.run("dismiss", payment_id, "--hold", hold)
    shared_dev.run("undismiss", payment_id)
    shared_dev.told("stripe", payment_id, "payment.held", times=2)

    assert "ended or changed" in shared_dev.run("release", payment_id, "--hold", hold, code=4).stderr


def test_skip_lets_the_next_effect_go(shared_dev: Dev) -> None:
    payment_id, effect_id = shared_dev.pay_a_failing_shop()
    shared_dev.send("stripe", "charge.refunded", id=payment_id)

    skipped = shared_dev.run.json("skip", payment_id, "--note=shipped by hand")

    assert (skipped["effects"][0]["id"], actions(skipped)) == (effect_id, ["skip of #1 by tester: shipped by hand"])
    eventually(lambda: "payment.refunded" in shared_dev.shop.types(payment_id), "the refund")


def test_what_a_wrong_setting_ignored_is_listed_and_retried_in_bulk(dev: Dev) -> None:
    dev.configure({"orders": {"reference_prefix": "typo-"}})
    ids = [dev.send("stripe", PAID["stripe"]) for _ in range(3)]
    eventually(lambda: dev.run("list", "--ignored").stdout.count("ignored: other_shop") == len(ids), "the list")
    assert "other_shop" in dev.run("show", ids[0]).stdout
    assert dev.run.json("list", "--ignored-for=test_mode")["payments"] == []
    dev.configure({})

    assert "3 matched: 3 done" in dev.run("retry", "--ignored", "--yes").stdout

    for payment_id in ids:
        dev.told("stripe", payment_id, "payment.paid")
    assert dev.run.json("list", "--ignored")["payments"] == []


def test_sync_finds_a_payment_whose_webhook_never_came(shared_dev: Dev) -> None:
    payment_id = shared_dev.send("asaas", PAID["asaas"], times=0)
    assert "--provider" in shared_dev.run("sync", payment_id, code=3).stderr

    assert "is paid" in shared_dev.run("sync", payment_id, "--provider=asaas").stdout

    shared_dev.told("asaas", payment_id, "payment.paid")
    shared_dev.run("sync", "pay_nobody", "--provider=asaas", code=3)


def test_a_sync_that_no_lookup_confirms_fails(shared_dev: Dev) -> None:
    assert "no lookup" in shared_dev.run("sync", shared_dev.pay("adyen"), code=1).stderr


def test_redeliver_repeats_the_last_effect_or_the_named_one(shared_dev: Dev) -> None:
    payment_id = shared_dev.send("stripe", "charge.refunded", id=shared_dev.pay())
    shared_dev.told("stripe", payment_id, "payment.refunded")
    paid, refunded = shared_dev.shop.effects(payment_id)

    for options in ([], ["--effect", paid["id"]]):
        shared_dev.run("redeliver", payment_id, *options)
        shared_dev.told("stripe", payment_id, "payment.refunded")

    assert shared_dev.shop.effects(payment_id) == [paid, refunded, refunded, paid]
    shared_dev.run("redeliver", payment_id, "--effect=fx_none", code=3)


def test_a_reference_that_could_mean_two_payments_is_refused(shared_dev: Dev) -> None:
    ids = [shared_dev.pay(reference="twice"), shared_dev.pay_again("twice")]

    said = shared_dev.run("redeliver", "twice", code=1).stderr

    assert all(payment_id in said for payment_id in ids)


def test_erase_removes_bodies_and_details_and_keeps_the_guard(dev: Dev) -> None:
    def stored() -> str:
        return str(dev.client("dynamodb").scan(TableName=TABLE)["Items"])

    payment_id = dev.pay("yoobank")
    assert "--yes" in dev.run("erase", payment_id, code=1).stderr
    assert "bep20" in stored()

    assert dev.run.json("erase", payment_id, "--yes")["bodies_erased"] == 1

    assert "bep20" not in stored()
    dev.send("yoobank", PAID["yoobank"], id=payment_id)
    assert [effect["type"] for effect in dev.run.json("sync", payment_id)["effects"]] == ["payment.paid"]
    dev.run("redeliver", payment_id, code=4)
    dev.run("erase", dev.underpay("unsettled"), "--yes", code=4)


def test_erasing_a_customer_covers_their_invoices_and_later_webhooks_and_nobody_else(dev: Dev) -> None:
    def stored() -> str:
        return str(dev.client("dynamodb").scan(TableName=TABLE)["Items"])

    def announce(customer: str, street: str) -> str:
        """Pays, and has the webhook name the customer. Gives the payment's id."""
        event = dev.webhook("stripe", PAID["stripe"])
        intent = event["data"]["object"]
        intent |= {"customer": customer, "shipping": {"address": {"line1": street}}}
        dev.deliver("stripe", event)
        return str(dev.told("stripe", intent["id"], "payment.paid")["payment_id"])

    announce("cus_Ana", "1 Erased Road")
    announce("cus_Ben", "2 Kept Road")
    invoice = {"id": "in_1", "object": "invoice", "customer": "cus_Ana", "customer_address": {"line1": "1 Erased Road"}}
    dev.deliver("stripe", {"id": "evt_invoice", "type": "invoice.created", "data": {"object": invoice}})
    eventually(lambda: dev.run.json("list", "--ignored")["payments"], "the invoice to be read")
    assert "--yes" in dev.run("erase", "--customer=cus_Ana", code=1).stderr
    assert "Erased Road" in stored()

    dev.run("erase", "--customer=cus_Ana", "--yes")

    assert "Erased Road" not in stored()
    later = announce("cus_Ana", "1 Erased Road")
    eventually(lambda: "Erased Road" not in stored(), "the later webhook to be erased")
    assert dev.shop.types(later) == ["payment.paid"]
    assert "Kept Road" in stored()


def test_a_bulk_change_shows_its_count_asks_and_touches_only_what_matches(dev: Dev) -> None:
    short, other = [dev.underpay(f"short-{number}") for number in range(3)], refused(dev)

    assert "Release 3 payments" in dev.run("release", "--reason=order_mismatch", code=1).stderr
    assert [actions(payment) for payment in dev.run.json("list", "--held")["payments"]] == [[]] * 4

    report = dev.run.json("release", "--held", "--yes")

    assert (report["matched"], report["done"], report["failed"]) == (4, 3, [])
    assert [skipped["payment_id"] for skipped in report["skipped"]] == [other]
    for payment_id in short:
        dev.told("stripe", payment_id, "payment.paid")
    assert dev.run.json("dismiss", "--provider=yoobank")["matched"] == 0


def test_an_outages_backlog_is_one_command(dev: Dev) -> None:
    dev.configure({"timing": {"retry": [3600]}})
    dev.shop.answer = Response(503)
    ids = [dev.send("stripe", PAID["stripe"]) for _ in range(5)]
    eventually(lambda: len(dev.run.json("list", "--waiting")["payments"]) == len(ids), "every delivery to fail")
    dev.shop.answer = Response(200)

    assert "5 matched: 5 done" in dev.run("retry", "--waiting", "--yes").stdout

    for payment_id in ids:
        dev.told("stripe", payment_id, "payment.paid")


def test_dead_letters_are_shown_put_back_and_discarded(dev: Dev) -> None:
    def letters() -> list[Json]:
        return list(dev.run.json("dead-letters")["dead_letters"])

    assert "no dead letters" in dev.run("dead-letters").stdout
    dev.client("sqs").send_message(QueueUrl=f"{dev.url}/work", MessageBody="no pointer")
    (first,) = eventually(letters, "a dead letter")
    assert "--yes" in dev.run("dead-letters", "--discard", code=1).stderr
    assert letters() == [first]

    assert dev.run.json("dead-letters", "--requeue", "--yes")["requeued"]

    (again,) = eventually(letters, "it to fail again")
    assert again["body"] == first["body"] == "no pointer"
    assert again["id"] != first["id"]
    dev.run("dead-letters", "--discard", "--yes")
    assert letters() == []
