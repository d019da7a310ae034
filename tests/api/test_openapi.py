"""docs/openapi.yaml describes every answer that the API gives, and the API gives every answer that it describes."""

import json
import re
from collections.abc import Iterator

import pytest
from jsonschema import ValidationError

import event_files
from cloud import Cloud
from local import OPERATOR_TOKEN, SHOP_TOKEN, Dev
from loopback import Json, Request, Response
from openapi import DOCUMENT, EFFECTS, OPERATIONS, SCHEMAS, fields, validate
from project import PROVIDERS, RECEIVERS, ROOT

TERMS = {"amount": "10.00", "currency": "USD"}
EFFECT = DOCUMENT["webhooks"]["effect"]["post"]["requestBody"]["content"]["application/json"]["schema"]
BY = {"by": "Ana", "note": "agreed with the buyer"}
ACTIONS = ["retryPayment", "releasePayment", "dismissPayment", "undismissPayment"]
BODIES = {"registerOrder": TERMS, "bindPayment": TERMS} | dict.fromkeys(ACTIONS, BY)
BODIES["releasePayment"] = BY | {"fulfil": False}
CODES = [name for name, schema in SCHEMAS.items() if "enum" in schema]
SUBSCRIPTION_EVENTS = {
    "stripe": {
        "created": "customer.subscription.created",
        "activate": "customer.subscription.updated:active",
        "fall behind": "customer.subscription.updated:past_due",
        "pause": "customer.subscription.paused",
        "end": "customer.subscription.deleted",
    },
    "mercadopago": {
        "created": "preapproval.pending",
        "activate": "preapproval.authorized",
        "fall behind": "authorized_payment.recycling",
        "pause": "preapproval.paused",
        "end": "preapproval.cancelled",
    },
    "asaas": {
        "created": "SUBSCRIPTION_CREATED",
        "activate": "SUBSCRIPTION_UPDATED:active",
        "fall behind": "SUBSCRIPTION_UPDATED:overdue",
        "pause": "SUBSCRIPTION_INACTIVATED",
        "end": "SUBSCRIPTION_DELETED",
    },
}


def keys(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        yield from keys(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from keys(item)


def skip_an_undelivered_effect(dev: Dev) -> Response:
    payment_id, effect_id = dev.pay_a_failing_shop()
    return dev.api("POST", f"/v1/payments/stripe/{payment_id}/skip", BY | {"effect": effect_id}, OPERATOR_TOKEN)


def answers(dev: Dev, cloud: Cloud, method: str, route: str) -> Iterator[Response]:
    """Every sort of request is made to every route, whether or not the document says that it matters there."""
    name = OPERATIONS[method, route]["operationId"]
    held, paid = dev.underpay(f"held-{name}"), dev.pay(reference=f"paid-{name}", amount="7.00")
    dev.register(f"paid-{name}", "7.00")
    good = {"reference": f"held-{name}", "provider": "stripe", "payment_id": held}
    body = BODIES.get(name, {})
    if name == "skipEffect":
        body = BY | {"effect": dev.api("GET", f"/v1/payments/stripe/{held}").json()["effects"][0]["id"]}

    if body:
        validate(body, OPERATIONS[method, route]["requestBody"]["content"]["application/json"]["schema"])

    def call(body: Json | bytes = body, token: str = OPERATOR_TOKEN, query: str = "", **segments: str) -> Response:
        return dev.api(method, route.format_map(good | segments) + query, body, token)

    yield call(token="wrong")
    yield call(token=SHOP_TOKEN)
    yield call(reference="%FF", payment_id="%FF", query="?limit=0")
    yield call(reference=f"unknown-{name}", provider="unknown", query="?provider=unknown")
    yield call(reference=f"paid-{name}", payment_id=paid)
    if body:
        yield call(b" " * (16 * 1024 + 1))
        yield call(body | {"amount": "10.001"})
    if name in ACTIONS:
        yield call(body | {"hold": "hold_that_ended"})
    if name == "undismissPayment":
        dev.api("POST", f"/v1/payments/stripe/{held}/dismiss", BY, OPERATOR_TOKEN)
    yield call()
    if name == "skipEffect":
        yield skip_an_undelivered_effect(dev)

    cloud.overrides = dict.fromkeys(["GetItem", "Query"], Response.of({"__type": "InternalServerError"}, 500))
    headers = {"Authorization": f"Bearer {OPERATOR_TOKEN}"}
    request = Request(method, route.format_map(good), headers, json.dumps(body).encode())
    down = cloud.invoke("api", event_files.from_gateway(request))
    yield Response(down["statusCode"], down["body"].encode(), down["headers"])


@pytest.mark.parametrize(("method", "route"), OPERATIONS)
def test_a_route_gives_the_documented_answers_and_no_others(
    shared_dev: Dev, cloud: Cloud, method: str, route: str
) -> None:
    documented = OPERATIONS[method, route]["responses"]
    seen = list(answers(shared_dev, cloud, method, route))

    assert {str(answer.status) for answer in seen} == documented.keys()
    for answer in seen:
        described = documented[str(answer.status)]
        validate(answer.json(), described["content"][answer.headers["content-type"]]["schema"])
        for name, header in described.get("headers", {}).items():
            validate(answer.headers[name.lower()], header["schema"])


@pytest.mark.parametrize("route", DOCUMENT["paths"])
def test_a_path_has_only_the_documented_methods(shared_dev: Dev, route: str) -> None:
    documented = {method for method, path in OPERATIONS if path == route}

    for method in {"GET", "PUT", "POST", "PATCH", "DELETE"} - documented:
        answer = shared_dev.api(method, route.format(reference="a", provider="stripe", payment_id="b"))
        assert (answer.status, set(answer.headers["allow"].split(", "))) == (405, documented)
        validate(answer.json(), SCHEMAS["Problem"])


def test_the_code_has_as_many_routes_as_the_document() -> None:
    """No request can find a route that nobody knows of, so this reads the router's two enums."""
    source = (ROOT / "shared/runtime/src/api/routes.rs").read_text()
    enums = "".join(re.findall(r"enum (?:Route|Action) \{(.*?)^}", source, re.S | re.M))
    assert len(set(re.findall(r"^    ([A-Z]\w*)", enums, re.M)) - {"Act"}) == len(OPERATIONS)


@pytest.mark.parametrize("name", CODES)
def test_the_document_has_every_code(name: str) -> None:
    source = (ROOT / "shared/core/src/model/codes.rs").read_text()
    (block,) = re.findall(rf"^    pub enum {name} \{{(.*?)^    }}", source, re.S | re.M)
    spelt_out = re.findall(r'serialize = "(.+)"', block)
    variants = re.findall(r"^ +(\w+),", block, re.M)
    codes = spelt_out or [re.sub(r"\B([A-Z])", r"_\1", it).lower() for it in variants]
    assert sorted(SCHEMAS[name]["enum"]) == sorted(codes)


def test_each_type_of_effect_has_its_own_schema() -> None:
    assert list(EFFECTS) == SCHEMAS["EffectType"]["enum"]
    assert SCHEMAS["Effect"]["oneOf"] == [SCHEMAS[name] for name in EFFECTS.values()]
    assert [schema["properties"]["type"]["const"] for schema in SCHEMAS["Effect"]["oneOf"]] == list(EFFECTS)


def test_the_document_has_every_field_of_an_effect() -> None:
    source = "".join((ROOT / f"shared/core/src/model/{name}.rs").read_text() for name in ("effect", "news"))
    structs = "".join(re.findall(r"^pub struct (?:EffectData|Particulars) \{(.*?)^}", source, re.S | re.M))
    documented = set().union(*(fields(schema["properties"]["data"]) for schema in EFFECT["oneOf"]))
    assert documented == set(re.findall(r"^    pub (\w+):", structs, re.M)) - {"particulars"}


def test_a_field_of_another_type_of_effect_does_not_fit(shared_dev: Dev) -> None:
    (paid,) = shared_dev.shop.effects(shared_dev.pay())
    validate(paid, EFFECT)

    for wrong in (paid | {"type": "payment.held"}, paid | {"data": paid["data"] | {"reason": "mismatch"}}):
        with pytest.raises(ValidationError):
            validate(wrong, EFFECT)


def test_every_documented_filter_is_taken(shared_dev: Dev) -> None:
    shared_dev.pay()
    cursor = shared_dev.api("GET", "/v1/payments?limit=1").json()["cursor"]
    times = ["2026-09-07T12:05:00-03:00"]
    flags = ["true", "false"]
    values = {"held": flags, "ignored": flags, "since": times, "until": times, "cursor": [cursor], "limit": [1, 100]}
    values["provider"] = [*PROVIDERS, "stripe-eu", "custom-acme"]

    for parameter in OPERATIONS["GET", "/v1/payments"]["parameters"]:
        for value in parameter["schema"].get("enum") or values[parameter["name"]]:
            assert shared_dev.api("GET", f"/v1/payments?{parameter['name']}={value}").status == 200


def test_the_document_names_every_provider_and_their_further_accounts() -> None:
    assert SCHEMAS["Provider"]["pattern"] == f"^({'|'.join(RECEIVERS)})(-[a-z0-9]{{1,20}})?$"


def test_effects_fit_the_document_and_its_optional_fields_exist(dev: Dev) -> None:
    for provider in PROVIDERS:
        dev.pay(provider)
    dev.told("stripe", dev.send("stripe", "charge.refunded", id=dev.pay()), "payment.refunded")
    dev.told("stripe", dev.send("stripe", "charge.dispute.created", id=dev.pay()), "payment.disputed")
    dev.pay(flow="first-cycle", subscription=dev.subscribe("monthly"))
    synced = dev.api("POST", f"/v1/payments/stripe/{dev.underpay('short')}/sync").json()
    dev.run("doctor", code=None)

    for effect in dev.shop.received:
        validate(effect, EFFECT)
    assert "ping" in [effect["type"] for effect in dev.shop.received]
    assert set(keys(dev.shop.received)) >= fields(SCHEMAS["PaidData"]) | fields(SCHEMAS["NoticeData"])
    ignored = dev.api("GET", "/v1/payments?ignored=true").json()  # The probes of `doctor` are no payment's.
    for view in (synced, *ignored["payments"]):
        validate(view, SCHEMAS["Payment"])
    unseen = (fields(SCHEMAS["Payment"]) | fields(SCHEMAS["Hold"])) - set(keys([synced, ignored]))
    assert unseen == {"watched"}  # `dev` takes every account over.


def check_view_and_effects(dev: Dev, provider: str, view: Json) -> None:
    effects = dev.shop.effects(view["payment_id"])
    assert effects
    for effect in effects:
        validate(effect, EFFECT)
    validate(view, SCHEMAS["Payment"])
    validate(dev.api("POST", f"/v1/payments/{provider}/{view['payment_id']}/sync").json(), SCHEMAS["Payment"])


@pytest.mark.parametrize("provider", SUBSCRIPTION_EVENTS)
def test_a_subscription_fits_the_document_in_every_status(shared_dev: Dev, provider: str) -> None:
    dev = shared_dev
    subscription = dev.send(provider, SUBSCRIPTION_EVENTS[provider]["created"])

    for change, status, effect_type, times in [
        ("activate", "active", "subscription.activated", 1),
        ("pause", "paused", "subscription.paused", 1),
        ("activate", "active", "subscription.activated", 2),
        ("fall behind", "past_due", "subscription.past_due", 1),
        ("end", "ended", "subscription.ended", 1),
    ]:
        dev.send(provider, SUBSCRIPTION_EVENTS[provider][change], id=subscription)
        view = dev.told(provider, subscription, effect_type, times)
        assert (view["kind"], view["status"]) == ("subscription", status)
        check_view_and_effects(dev, provider, view)

    page = dev.api("GET", f"/v1/payments?provider={provider}&status=ended").json()
    validate(page, SCHEMAS["Page"])
    assert [view["payment_id"] for view in page["payments"]] == [subscription]


def test_an_order_with_a_renewal_fits_the_document(shared_dev: Dev) -> None:
    dev = shared_dev
    dev.register("renewed", "10.00")
    subscription = dev.subscribe("renewed")
    dev.pay(flow="first-cycle", subscription=subscription, amount="10.00")
    renewal = dev.pay(flow="renewal", subscription=subscription, amount="12.00")

    assert [effect["data"]["order_check"] for effect in dev.shop.effects(renewal)] == ["renewal"]
    check_view_and_effects(dev, "stripe", dev.payment("stripe", renewal))
    validate(dev.api("GET", "/v1/orders/renewed").json(), SCHEMAS["Order"])


@pytest.mark.parametrize(
    ("provider", "event", "effect_type"),
    [
        ("stripe", "payment_intent.payment_failed", "payment.attempt_failed"),
        ("stripe", "invoice.payment_failed", "payment.attempt_failed"),
        ("asaas", "PAYMENT_OVERDUE", "payment.attempt_failed"),
        ("stripe", "radar.early_fraud_warning.created", "payment.warning"),
    ],
)
def test_a_decline_or_a_warning_fits_the_document(shared_dev: Dev, provider: str, event: str, effect_type: str) -> None:
    view = shared_dev.told(provider, shared_dev.send(provider, event), effect_type)

    check_view_and_effects(shared_dev, provider, view)
    (notice,) = [effect for effect in view["effects"] if effect["type"] == effect_type]
    assert notice["data"]["cause"]
