"""How the functions read API Gateway's events, and the shape of their answers."""

import pytest

import event_files
from cloud import Cloud
from local import PAID, SHOP_TOKEN
from loopback import Json, Request
from runtime import FunctionError

HEADERS = {"content-type": "text/plain", "cache-control": "no-store"}
MARKER = "marker-of-a-secret"


def without_body(answer: Json) -> Json:
    return {name: value for name, value in answer.items() if name != "body"}


def test_format_2_is_answered_with_single_headers(cloud: Cloud) -> None:
    answer = cloud.invoke("yoobank", event_files.event("yoobank/pay_in.paid"))

    assert without_body(answer) == {
        "statusCode": 200,
        "headers": HEADERS,
        "multiValueHeaders": {},
        "isBase64Encoded": False,
        "cookies": [],
    }


def test_format_1_is_answered_with_lists_of_headers_and_no_field_that_a_rest_api_refuses(cloud: Cloud) -> None:
    answer = cloud.invoke("yoobank", event_files.event("yoobank/payload-1.0"))

    assert without_body(answer) == {
        "statusCode": 200,
        "headers": {},
        "multiValueHeaders": {name: [value] for name, value in HEADERS.items()},
        "isBase64Encoded": False,
    }


@pytest.mark.parametrize(
    "absent", [("headers", "queryStringParameters"), ("multiValueHeaders", "multiValueQueryStringParameters")]
)
def test_format_1_needs_its_headers_and_query_in_only_one_form(cloud: Cloud, absent: tuple[str, str]) -> None:
    # Mercado Pago signs a value from the query.
    event = event_files.event("mercadopago/payload-1.0") | dict.fromkeys(absent)

    assert cloud.invoke("mercadopago", event)["statusCode"] == 200


@pytest.mark.parametrize("extra", ["shop=<main>", 'shop="main"', "shop=two words", "shop=café", "shop=100%"])
def test_a_query_that_is_not_well_encoded_costs_no_webhook(cloud: Cloud, extra: str) -> None:
    event = event_files.event(f"mercadopago/{PAID['mercadopago']}")
    event["rawQueryString"] += f"&{extra}"

    assert cloud.invoke("mercadopago", event)["statusCode"] == 200
    assert len(cloud.queue) == 1


def test_a_host_that_is_no_name_costs_no_webhook(cloud: Cloud) -> None:
    event = event_files.event("yoobank/pay_in.paid")
    event["headers"]["host"] = "not a name"

    assert cloud.invoke("yoobank", event)["statusCode"] == 200


@pytest.mark.parametrize("function", ["yoobank", "api"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"requestContext": MARKER}, "not a request from API Gateway"),
        ({"isBase64Encoded": True, "body": MARKER}, "marked as base64"),
    ],
)
def test_an_event_that_no_gateway_sends_fails_with_the_cause(
    cloud: Cloud, function: str, change: Json, cause: str
) -> None:
    event = event_files.from_gateway(Request("GET", "/v1/payments", {"Authorization": f"Bearer {SHOP_TOKEN}"}))

    with pytest.raises(FunctionError, match=cause) as failure:
        cloud.invoke(function, event | change)

    assert MARKER not in f"{failure.value} {cloud.log()}"
    assert cloud.calls == []
