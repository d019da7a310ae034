"""`paylatch init` and `paylatch config check`."""

import re
import stat
import tomllib

import pytest

import local
import settings
from command import Command
from loopback import Json
from project import PROVIDERS

MARKER = "marker-secret"


def made_up(variable: str) -> str:
    if variable == "ADYEN_CAPTURE":
        return "manual"
    if "URL" in variable:
        return "http://127.0.0.1:9/{id}" if variable.endswith("LOOKUP_URL") else "http://127.0.0.1:9/"
    # An API key may not be the webhook's secret, and some have two parts.
    return "id:key" if variable.endswith(("API_KEY", "ACCESS_TOKEN")) else "abcd"


def write_keys(paylatch: Command, account: str, secret: str, api_key: str, *, live: bool) -> None:
    sections: dict[str, Json] = {
        f"{account}.webhook": {"secrets": [secret]},
        f"{account}.reconcile": {"api_key": api_key, "live": live, "took_over_at": "not yet"},
        "orders": {"required": True},
    }
    (paylatch.folder / "paylatch.toml").write_text(settings.toml(sections))


def test_init_writes_a_private_file_that_passes_once_its_variables_are_set(paylatch: Command) -> None:
    variables = re.findall(r"^  ([A-Z_]+)$", paylatch("init", ",".join(PROVIDERS)).stdout, re.M)
    assert stat.S_IMODE((paylatch.folder / "paylatch.toml").stat().st_mode) == 0o600
    assert any(name in paylatch("config", "check", code=1).stderr for name in variables)

    paylatch.environment = {name: made_up(name) for name in variables}

    assert set(paylatch.json("config", "check")["sections"]) > {f"{name}.webhook" for name in PROVIDERS}


def test_init_has_only_the_chosen_providers_and_new_secrets_each_time(paylatch: Command) -> None:
    secrets = []
    for name in ("one.toml", "two.toml"):
        paylatch("init", "asaas", "--config", name)
        written = tomllib.loads((paylatch.folder / name).read_text())
        assert written.keys() & PROVIDERS == {"asaas"}
        secrets += written["effects"]["secrets"] + written["asaas"]["webhook"]["secrets"]
        secrets += written["api"]["tokens"] + written["api"]["operator_tokens"]

    assert len(set(secrets)) == 8


def test_init_offers_adyens_methods_with_no_capture_and_leaves_them_off(paylatch: Command) -> None:
    variables = re.findall(r"^  ([A-Z_]+)$", paylatch("init", "adyen").stdout, re.M)
    paylatch.environment = {name: made_up(name) for name in variables}
    file = paylatch.folder / "paylatch.toml"
    offered = file.read_text()
    assert "automatic_capture_methods" not in tomllib.loads(offered)["adyen"]["reconcile"]
    assert "Adyen does not sign" in offered

    accepted = offered.replace("# automatic_capture_methods", "automatic_capture_methods")
    file.write_text(accepted)

    assert "blik" in tomllib.loads(accepted)["adyen"]["reconcile"]["automatic_capture_methods"]
    assert "adyen.reconcile" in paylatch.json("config", "check")["sections"]


def test_init_only_watches_every_provider_and_has_payments_wait_for_their_orders(paylatch: Command) -> None:
    paylatch("init", ",".join(PROVIDERS))

    written = tomllib.loads((paylatch.folder / "paylatch.toml").read_text())
    assert {written[name]["reconcile"]["took_over_at"] for name in PROVIDERS} == {"not yet"}
    assert written["orders"]["required"] is True


def test_init_overwrites_nothing(paylatch: Command) -> None:
    (paylatch.folder / "paylatch.toml").write_text("mine")

    paylatch("init", code=1)

    assert (paylatch.folder / "paylatch.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (f'[yoobank.webhook]\nsecrets = ["a"]\nsecert = "{MARKER}"', "secert"),
        (f'[yoobank.webhook]\nsecrets = "{MARKER}"', "yoobank.webhook.secrets"),
        (f'[yoobank.webhook]\nsecrets = ["{MARKER}]', "line 2"),
        (f'[adyen.webhook]\nsecrets = ["{MARKER}"]', "adyen.webhook.secrets"),
        (f'[nobody.webhook]\nsecrets = ["{MARKER}"]', "nobody"),
        (f'[effects]\nurl = "http://shop.example/{MARKER}"\nsecrets = ["whsec_YWJj"]', "effects.url"),
        (f'[effects]\nalso = ["{MARKER}"]', "effects.also"),
        (f'[timing]\nhold_after = "{MARKER}"', "timing.hold_after"),
        (f'[api]\ntokens = ["{MARKER * 400}"]', "4096"),
        (f'[adyen.reconcile]\ntook_over_at = "{MARKER}"', "took_over_at"),
        (f'token = "{MARKER}"', "token"),
    ],
    ids=range(11),
)
def test_a_mistake_is_named_and_its_value_is_not(paylatch: Command, text: str, named: str) -> None:
    (paylatch.folder / "paylatch.toml").write_text(text)

    done = paylatch("config", "check", code=1)

    assert named in done.stderr
    assert MARKER not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("section", "key"), [("orders", "required"), ("stripe.reconcile", "took_over_at"), ("adyen.reconcile", "capture")]
)
def test_a_choice_that_has_no_safe_default_must_be_made(paylatch: Command, section: str, key: str) -> None:
    sections = settings.sections("http://127.0.0.1:9", shop_url=None)
    del sections[section][key]
    (paylatch.folder / "paylatch.toml").write_text(settings.toml(sections))

    refusal = paylatch("config", "check", code=1).stderr

    assert re.findall(r"setting (\S+) is missing", refusal) == [f"{section}.{key}"]


@pytest.mark.parametrize(
    ("section", "key", "secret"),
    [
        ("yoobank.webhook", "secrets", local.WEBHOOK_SECRET),
        ("effects", "secrets", local.EFFECT_SECRET),
        ("api", "tokens", local.SHOP_TOKEN),
        ("api", "operator_tokens", local.OPERATOR_TOKEN),
    ],
)
def test_a_public_secret_of_dev_is_refused(paylatch: Command, section: str, key: str, secret: str) -> None:
    sections = settings.sections("http://127.0.0.1:9", "http://127.0.0.1:9")
    sections[section][key].append(secret)
    (paylatch.folder / "paylatch.toml").write_text(settings.toml(sections))

    assert f"{section}.{key} holds a secret of `paylatch dev`" in paylatch("config", "check", code=1).stderr


def test_push_needs_a_stack(paylatch: Command) -> None:
    (paylatch.folder / "paylatch.toml").write_text("[orders]\nrequired = true\n")
    assert "--stack" in paylatch("config", "push", code=1).stderr


@pytest.mark.parametrize("account", ["stripe", "stripe-eu"])
@pytest.mark.parametrize(
    ("secret", "api_key", "live", "words"),
    [
        ("whsec_", "pk_live_", True, "reconcile.api_key is a publishable key"),
        ("whsec_", "whsec_other_", True, "reconcile.api_key is a webhook's secret"),
        ("whsec_", "sk_live_", False, "reconcile.api_key is a live key, so remove live = false"),
        ("whsec_", "rk_test_", True, "reconcile.api_key is a test key"),
        ("sk_live_", "rk_live_", True, "webhook.secrets holds an API key"),
        ("same_", "same_", True, "webhook.secrets holds an API key"),
    ],
)
def test_a_key_in_the_wrong_place_is_named_and_not_shown(
    paylatch: Command, account: str, secret: str, api_key: str, live: bool, words: str
) -> None:
    write_keys(paylatch, account, secret + MARKER, api_key + MARKER, live=live)

    done = paylatch("config", "check", code=1)

    assert f"setting {account}.{words}" in done.stderr
    assert MARKER not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("secret", "api_key", "live"),
    [("whsec_1", "rk_live_1", True), ("whsec_1", "sk_test_1", False), ("test_made_up", "sk_test_1", False)],
)
def test_keys_in_their_places_pass(paylatch: Command, secret: str, api_key: str, live: bool) -> None:
    write_keys(paylatch, "stripe", secret, api_key, live=live)

    assert paylatch.json("config", "check")["sections"] == ["orders", "stripe.reconcile", "stripe.webhook"]


def test_init_adds_an_account_to_an_existing_file_once(paylatch: Command) -> None:
    file = paylatch.folder / "paylatch.toml"
    paylatch("init", "stripe")
    before = file.read_text()

    paylatch("init", "stripe-eu")

    after = file.read_text()
    assert after.startswith(before)
    assert tomllib.loads(after)["stripe-eu"]["reconcile"]["api_key"] == "env:STRIPE_EU_API_KEY"
    assert "has stripe-eu already" in paylatch("init", "stripe-eu", code=1).stderr
    assert file.read_text() == after
