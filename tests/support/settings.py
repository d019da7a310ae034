"""The tests' made-up credentials, and the sections of settings that hold them."""

import base64
import json
from collections.abc import Mapping

from loopback import Json

# Each differs, so a function that read another provider's section would fail.
WEBHOOK_SECRETS = {
    "yoobank": "test-only-yoobank-signing-key",
    "hiboupay": "test-only-hiboupay-signing-key",
    "inyo": "gateway:test-only-inyo-password",
    "stripe": "whsec_test_only_stripe_signing_key",
    "mercadopago": "test-only-mercadopago-signing-key",
    "adyen": b"test-only-adyen-signing-key-0001".hex().upper(),
    "asaas": "test-only-asaas-webhook-access-token",
}
LOOKUP_KEY = "test-only-lookup-key"
EFFECT_SECRET = "whsec_" + base64.b64encode(b"test-only-effect-signing-key").decode()
SHOP_TOKEN = "test-only-token-of-the-shop-000001"
OPERATOR_TOKEN = "test-only-token-of-an-operator-001"
SECRETS = [*WEBHOOK_SECRETS.values(), LOOKUP_KEY, EFFECT_SECRET, SHOP_TOKEN, OPERATOR_TOKEN]

YOOBANK_MERCHANT = "0198c0de-5a17-7000-8000-00000000cafe"
MERCADOPAGO_SELLER = 7001
INYO_AGENT = "TEA.SHOP"
INYO_CLIENT = "tea-shop"
TOOK_OVER_AT = "2026-01-01T00:00:00Z"


def toml(sections: Mapping[str, Json]) -> str:
    """The sections as a `paylatch.toml`."""

    def spelt(value: object) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {spelt(inner)}" for key, inner in value.items()) + "}"
        return json.dumps(value)

    tables = ([f"[{name}]", *(f"{key} = {spelt(it)}" for key, it in keys.items())] for name, keys in sections.items())
    return "".join(f"{line}\n" for table in tables for line in table)


def sections(lookups_url: str, shop_url: str | None) -> dict[str, Json]:
    """Settings for every provider. With no shop there is no `effects` section, as on a stack that uses EventBridge."""
    found: dict[str, Json] = {f"{name}.webhook": {"secrets": [secret]} for name, secret in WEBHOOK_SECRETS.items()}
    found["yoobank.reconcile"] = {
        "account": YOOBANK_MERCHANT,
        "url": f"{lookups_url}/yoobank/{{id}}",
        "headers": {"Authorization": f"Bearer {LOOKUP_KEY}"},
    }
    found["inyo.reconcile"] = {
        "account": INYO_AGENT,
        "base_url": lookups_url,
        "client_id": INYO_CLIENT,
        "client_secret": LOOKUP_KEY,
    }
    for name in ("stripe", "mercadopago", "asaas"):
        found[f"{name}.reconcile"] = {"base_url": lookups_url, "api_key": LOOKUP_KEY}
    found["hiboupay.reconcile"] = {}
    found["adyen.reconcile"] = {"capture": "automatic"}
    for name in WEBHOOK_SECRETS:
        found[f"{name}.reconcile"]["took_over_at"] = TOOK_OVER_AT
    for name in ("stripe", "mercadopago", "asaas"):
        found[f"{name}.reconcile"]["catch_up"] = False  # `lookups` serves no lists.
    found["orders"] = {"required": False}
    found["api"] = {"tokens": [SHOP_TOKEN], "operator_tokens": [OPERATOR_TOKEN]}
    if shop_url:
        found["effects"] = {"url": f"{shop_url}/effects", "secrets": [EFFECT_SECRET]}
    return found
