"""`paylatch dev --config` with a user's own settings, and how what it stores reads on a terminal."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

import local
import payments
import settings
import shop as shop_server
from local import PAID, Dev
from loopback import send
from polling import eventually
from process import started
from project import binary
from shop import Shop
from signers import sign

STRIPE_SECRET = settings.WEBHOOK_SECRETS["stripe"]
LOCAL_SECRETS = [local.EFFECT_SECRET, local.SHOP_TOKEN, local.OPERATOR_TOKEN]


@pytest.fixture
def own_shop() -> Iterator[Shop]:
    with shop_server.running() as running:
        yield running


@contextmanager
def running(folder: Path, shop: Shop, url_in_file: str, *options: str) -> Iterator[Dev]:
    """With secrets of its own. Asaas's lookups go to the shop's server, and Stripe's stay in the sandbox."""
    sections = {
        "effects": {"url": url_in_file, "secrets": [settings.EFFECT_SECRET]},
        "api": {"tokens": [settings.SHOP_TOKEN], "operator_tokens": [settings.OPERATOR_TOKEN]},
        "stripe.webhook": {"secrets": [STRIPE_SECRET]},
        "asaas.reconcile": {"base_url": shop.url, "api_key": settings.LOOKUP_KEY},
    }
    (folder / "paylatch.toml").write_text(settings.toml(sections))
    command = [binary("paylatch"), "dev", "--port=0", "--config=paylatch.toml", *options]
    with started(command, folder / "dev.log", {"USER": "tester"}) as process:
        yield Dev(folder, process, shop)


def pay(dev: Dev) -> str:
    """`Dev.pay` would ask the API with the local token, which the file has replaced."""
    payment_id = dev.send("stripe", PAID["stripe"])
    eventually(lambda: dev.shop.effects(payment_id), "the effect")
    return payment_id


def test_the_banner_shows_what_is_in_use_and_no_secret(tmp_path: Path, own_shop: Shop) -> None:
    with running(tmp_path, own_shop, own_shop.url) as dev:
        banner = dev.log()

    assert f"Effects   {own_shop.url}, signed with the secret in paylatch.toml" in banner
    assert "with the tokens in paylatch.toml" in banner
    assert "Lookups   asaas: as set in paylatch.toml" in banner
    assert "Secrets   stripe: as set in paylatch.toml" in banner
    assert [secret for secret in [*settings.SECRETS, *LOCAL_SECRETS] if secret in banner] == []


def test_the_files_secrets_replace_the_local_ones_and_send_signs_with_them(tmp_path: Path, own_shop: Shop) -> None:
    with running(tmp_path, own_shop, own_shop.url) as dev:
        payment_id = pay(dev)
        event = dev.webhook("stripe", PAID["stripe"], id=payment_id)

        assert send(dev.url, sign("stripe", event, STRIPE_SECRET)).status == 200
        assert send(dev.url, sign("stripe", event, local.WEBHOOK_SECRET)).status == 401
        assert dev.api("GET", "/v1/payments", token=settings.OPERATOR_TOKEN).status == 200
        assert dev.api("GET", "/v1/payments", token=local.OPERATOR_TOKEN).status == 401

    assert (own_shop.types(payment_id), own_shop.rejected) == (["payment.paid"], [])


def test_only_the_files_accounts_exist(tmp_path: Path, own_shop: Shop) -> None:
    with running(tmp_path, own_shop, own_shop.url) as dev:
        assert "has no account yoobank" in dev.run("send", "yoobank", PAID["yoobank"], code=1).stderr
        assert send(dev.url, sign("yoobank", payments.paid("yoobank").event, local.WEBHOOK_SECRET)).status == 404


def test_the_banner_leaves_out_a_urls_query(tmp_path: Path, own_shop: Shop) -> None:
    with running(tmp_path, own_shop, f"{own_shop.url}/effects?token=marker") as dev:
        assert f"{own_shop.url}/effects" in dev.log()
        assert "marker" not in dev.log()


def test_forward_wins_over_the_files_url(tmp_path: Path, own_shop: Shop) -> None:
    with (
        shop_server.running() as in_file,
        running(tmp_path, own_shop, in_file.url, f"--forward={own_shop.url}") as dev,
    ):
        pay(dev)

    assert f"Effects   {own_shop.url}," in dev.log()
    assert in_file.received == in_file.rejected == []


def test_with_forward_the_variable_for_the_files_url_need_not_be_set(tmp_path: Path, own_shop: Shop) -> None:
    with running(tmp_path, own_shop, "env:PAYLATCH_SHOP_URL", f"--forward={own_shop.url}") as dev:
        assert own_shop.types(pay(dev)) == ["payment.paid"]


def test_forward_supplies_a_secret_to_a_file_that_has_none(dev: Dev) -> None:
    dev.configure({"effects": {"also": ["attempts"]}})
    assert dev.shop.types(dev.pay()) == ["payment.paid"]
    dev.run("doctor")


def test_send_warns_when_the_lookup_will_not_find_its_payment(tmp_path: Path, own_shop: Shop) -> None:
    with running(tmp_path, own_shop, own_shop.url) as dev:
        assert "Only the sandbox knows" in dev.run("send", "asaas", PAID["asaas"], "--times=0").stderr
        assert dev.run("send", "stripe", PAID["stripe"], "--times=0").stderr == ""


def test_an_amount_has_its_currencys_decimals_wherever_it_is_shown(shared_dev: Dev) -> None:
    # Mercado Pago writes a whole amount with no decimals.
    shared_dev.register("whole", "120", "BRL")
    payment_id = shared_dev.send("mercadopago", PAID["mercadopago"], reference="whole", amount="100", currency="BRL")
    shared_dev.told("mercadopago", payment_id, "payment.held")

    listed, shown = shared_dev.run("list", "--held").stdout, shared_dev.run("show", "whole").stdout

    assert "100.00 BRL" in listed
    assert "the order has 120.00, the payment has 100.00" in shown
    assert "the provider shows: paid 100.00 BRL" in shown
    assert re.findall(r".* 1[02]0(?!\.00|\w).*", listed + shown) == []


def test_a_declined_card_does_not_read_like_a_failed_call(shared_dev: Dev) -> None:
    payment_id = shared_dev.send("mercadopago", "payment.rejected", amount="100", currency="BRL")
    shared_dev.until("mercadopago", payment_id, lambda payment: payment["effects"])

    assert "the provider shows: failed 100.00 BRL" in shared_dev.run("show", payment_id).stdout


@pytest.mark.parametrize("control", ["\u009b", "\u202e"], ids=["csi", "right-to-left"])
def test_json_escapes_what_a_terminal_would_obey(shared_dev: Dev, control: str) -> None:
    reference = f"before{control}after"
    payment_id = shared_dev.pay(reference=reference)

    for command in (["show", payment_id], ["list"]):
        printed = shared_dev.run(*command, "--json").stdout
        assert control not in printed
        assert reference in [payment["reference"] for payment in json.loads(printed)["payments"]]
