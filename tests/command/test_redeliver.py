"""After a bad day: rebuilding a restored shop, and finding money that the shop never took."""

from datetime import UTC, datetime

from local import PAID, Dev
from loopback import Json, Response
from polling import eventually

PAID_THEN_REFUNDED = ["payment.paid", "payment.refunded"]


def pay_and_refund_a_part(dev: Dev) -> str:
    payment_id = dev.pay(amount="30.00")
    dev.send("stripe", "charge.refunded", id=payment_id, refund="10.00")
    dev.told("stripe", payment_id, "payment.refunded")
    return payment_id


def received(dev: Dev, payment_id: str, count: int) -> list[Json]:
    """What the shop got about the payment, once it has that many effects and no more are on their way."""
    eventually(lambda: len(dev.shop.effects(payment_id)) >= count, "the effects")
    dev.until("stripe", payment_id, lambda payment: all(it["state"] != "pending" for it in payment["effects"]))
    return dev.shop.effects(payment_id)


def untaken(dev: Dev) -> set[str]:
    return {payment["payment_id"] for payment in dev.run.json("list", "--untaken")["payments"]}


def actions(payment: Json) -> list[str]:
    return [entry["text"] for entry in payment["timeline"] if entry["step"] == "operator"]


def test_all_effects_since_a_backup_come_again_in_order_and_unchanged(dev: Dev) -> None:
    in_the_backup = dev.pay()
    backed_up_at = datetime.now(UTC).isoformat(timespec="milliseconds")
    payment_id = pay_and_refund_a_part(dev)
    first = dev.shop.effects(payment_id)
    dev.shop.received.clear()

    report = dev.run.json("redeliver", "--all", f"--since={backed_up_at}", "--yes")

    assert report == {"matched": 1, "done": 1, "skipped": [], "failed": []}
    assert received(dev, payment_id, 2) == first
    assert dev.shop.types(payment_id) == PAID_THEN_REFUNDED
    assert dev.shop.effects(in_the_backup) == []


def test_a_restored_shop_hears_of_its_subscriptions_again(dev: Dev) -> None:
    subscription = dev.subscribe("plan-1")
    dev.shop.received.clear()

    dev.run("redeliver", "--all", "--since=2020-01-01", "--yes")

    assert [effect["type"] for effect in received(dev, subscription, 1)] == ["subscription.activated"]


def test_while_effects_are_paused_a_newer_one_waits_behind_those_that_are_sent_again(dev: Dev) -> None:
    payment_id = dev.pay(amount="30.00")
    dev.configure({"effects": {"paused": True}})
    dev.send("stripe", "charge.refunded", id=payment_id, refund="10.00")
    dev.until("stripe", payment_id, lambda payment: "paused" in payment["timeline"][-1]["text"])
    dev.shop.received.clear()

    dev.run("redeliver", "--all", "--since=2020-01-01", "--yes")
    assert dev.shop.received == []
    dev.configure({})
    dev.run("retry", "--waiting", "--yes")

    assert [effect["type"] for effect in received(dev, payment_id, 2)] == PAID_THEN_REFUNDED


def test_a_skipped_effect_is_not_sent_with_the_others(shared_dev: Dev) -> None:
    payment_id, effect_id = shared_dev.pay_a_failing_shop()
    shared_dev.run("skip", payment_id, "--effect", effect_id)
    shared_dev.send("stripe", "charge.refunded", id=payment_id)
    shared_dev.until("stripe", payment_id, lambda payment: payment["effects"][-1]["state"] == "delivered")
    shared_dev.shop.received.clear()

    shared_dev.run("redeliver", "--all", payment_id)

    assert [effect["type"] for effect in received(shared_dev, payment_id, 1)] == ["payment.refunded"]


def test_an_erased_payment_is_named_and_passed_over(dev: Dev) -> None:
    erased = dev.pay()
    dev.pay()
    dev.run("erase", erased, "--yes")

    report = dev.run.json("redeliver", "--all", "--since=2020-01-01", "--yes")

    (skipped,) = report["skipped"]
    assert (report["done"], skipped["payment_id"]) == (1, erased)
    assert "erased" in skipped["why"]


def test_money_is_untaken_from_its_dismissal_until_its_refund(dev: Dev) -> None:
    dev.pay()
    payment_id = dev.underpay("short")
    assert untaken(dev) == set()

    dev.run("dismiss", payment_id)

    assert untaken(dev) == {payment_id}
    assert "the shop took nothing" in dev.run("list").stdout
    assert "the shop took nothing" in dev.run("show", payment_id).stdout

    dev.send("stripe", "charge.refunded", id=payment_id, refund="9.50")
    dev.told("stripe", payment_id, "payment.returned")
    assert untaken(dev) == set()


def test_money_is_untaken_from_a_dismissed_refusal_until_that_is_taken_back(shared_dev: Dev) -> None:
    shared_dev.shop.answer = Response.of({"refuse": "out of stock"}, 422)
    payment_id = shared_dev.send("stripe", PAID["stripe"])
    shared_dev.until("stripe", payment_id, lambda payment: payment["hold"])
    shared_dev.shop.answer = Response(200)

    shared_dev.run("dismiss", payment_id)
    assert payment_id in untaken(shared_dev)

    shared_dev.run("undismiss", payment_id)
    shared_dev.told("stripe", payment_id, "payment.paid")
    assert payment_id not in untaken(shared_dev)


def test_money_is_untaken_from_a_skip_until_its_redelivery(shared_dev: Dev) -> None:
    payment_id, effect_id = shared_dev.pay_a_failing_shop()

    shared_dev.run("skip", payment_id)
    assert payment_id in untaken(shared_dev)

    shared_dev.shop.failing.remove(payment_id)
    shared_dev.run("redeliver", payment_id, "--effect", effect_id)
    shared_dev.told("stripe", payment_id, "payment.paid")
    assert payment_id not in untaken(shared_dev)


def test_a_sync_is_recorded_only_with_a_note(shared_dev: Dev) -> None:
    payment_id = shared_dev.send("stripe", PAID["stripe"], times=0)

    shared_dev.run("sync", payment_id, "--provider=stripe", "--by=Ana", "--note=the buyer called")
    shared_dev.run("sync", payment_id)

    assert actions(shared_dev.told("stripe", payment_id, "payment.paid")) == ["sync by Ana: the buyer called"]
