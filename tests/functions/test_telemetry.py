"""What the functions print: the metrics that the alarms watch, and nothing confidential."""

import json
from base64 import b64decode, b64encode

import pytest

import event_files
import payments
import settings
from cloud import Cloud
from lookups import Lookups
from loopback import Json, Request, Response
from project import CODED
from signers import sign
from template import ALL_PROVIDERS, Plan

MARKER = "marker-of-personal-data"
IPN = Request("POST", "/webhooks/mercadopago?topic=payment&id=123", body=b"{}")


def emitted(log: str) -> dict[tuple[str, str, str], float]:
    """The largest value of each metric, by namespace, name and dimensions, as CloudWatch would extract them."""
    found: dict[tuple[str, str, str], float] = {}
    for record in map(json.loads, log.splitlines()):
        for directive in record.get("_aws", {}).get("CloudWatchMetrics", []):
            for names in directive["Dimensions"]:
                dimensions = json.dumps([{"Name": name, "Value": record[name]} for name in names])
                for metric in directive["Metrics"]:
                    key = (directive["Namespace"], metric["Name"], dimensions)
                    found[key] = max(found.get(key, 0), record[metric["Name"]])
    return found


def watched_by(alarm: Json) -> list[Json]:
    """An alarm names one metric itself, or several in a calculation."""
    return [it["MetricStat"]["Metric"] for it in alarm.get("Metrics", []) if "MetricStat" in it] or [alarm]


@pytest.mark.parametrize("level", ["info", "error"])
def test_every_alarms_metric_is_emitted_with_its_dimensions(cloud: Cloud, level: str) -> None:
    plan = Plan(**ALL_PROVIDERS, LogLevel=level)
    deployed = plan["SweeperFunction"]["Environment"]["Variables"]
    cloud.environment |= {name: deployed[name] for name in ("PAYLATCH_STACK", "RUST_LOG")}
    # Its list cannot be read, so catching up falls behind.
    stripe = {"api_key": "rk_test_1", "base_url": "http://127.0.0.1:9", "took_over_at": "2020-01-01T00:00:00Z"}
    cloud.environment["PAYLATCH_STRIPE_RECONCILE"] = json.dumps(stripe)
    metrics = [metric for alarm in plan.of_type("AWS::CloudWatch::Alarm") for metric in watched_by(alarm)]
    own = [metric for metric in metrics if not metric["Namespace"].startswith("AWS/")]
    watched = {(metric["Namespace"], metric["MetricName"], json.dumps(metric["Dimensions"])) for metric in own}

    cloud.invoke("mercadopago", event_files.from_gateway(IPN))
    cloud.receive("mercadopago/unknown-type")
    cloud.receive("yoobank/forged")
    cloud.invoke("consumer", event_files.from_queue(["{", '{"v": 999}']))
    cloud.shop.answer = Response.of({"refuse": "no"}, 422)
    cloud.receive("yoobank/pay_in.paid")
    cloud.consume()
    cloud.shop.answer = Response(500)
    cloud.receive("inyo/pull.captured")
    cloud.retry_until(cloud.shop.received, 4)
    cloud.sweep()

    assert len(watched) == 10
    assert watched - {key for key, value in emitted(cloud.log()).items() if value > 0} == set()


def test_an_unsigned_ipn_call_is_counted_apart_from_the_refusals_that_ring_an_alarm(cloud: Cloud) -> None:
    answer = cloud.invoke("mercadopago", event_files.from_gateway(IPN))

    assert answer["statusCode"] == 401
    assert {name for _, name, _ in emitted(cloud.log())} == {"Unsigned"}


def test_no_secret_or_body_is_logged_at_trace(cloud: Cloud, lookups: Lookups) -> None:
    cloud.environment |= {"RUST_LOG": "trace", "AWS_LAMBDA_LOG_LEVEL": "TRACE", "AWS_SESSION_TOKEN": MARKER}
    for section, keys in settings.sections(lookups.url, shop_url=None).items():
        cloud.configure(section, **keys)
    cloud.configure("effects", secrets=[settings.EFFECT_SECRET])
    cloud.shop.secret, cloud.shop.answer = settings.EFFECT_SECRET, Response.of({"trace": MARKER}, 500)
    answers: list[Json] = []

    for provider in CODED:
        payment = payments.paid(provider)
        garbled = Response(200, f"<html>{MARKER}</html>".encode())
        lookups.script(provider, payment.id, garbled, (payment.lookup or {}) | {"payer": MARKER})
        for secret in (None, settings.WEBHOOK_SECRETS[provider] + "FF"):
            request = sign(provider, payment.event | {"payer": MARKER}, secret)
            answers.append(cloud.invoke(provider, event_files.from_gateway(request)))
    cloud.retry_until(cloud.shop.received, 2 * len(CODED))
    for token in (settings.SHOP_TOKEN, settings.OPERATOR_TOKEN, MARKER):
        request = Request("PUT", "/v1/orders/1", {"Authorization": f"Bearer {token}"}, f'{{"{MARKER}'.encode())
        answers.append(cloud.invoke("api", event_files.from_gateway(request)))

    assert [answer["statusCode"] for answer in answers] == [200, 401] * len(CODED) + [400, 400, 401]
    assert all(words in cloud.log() for words in ("accepted", "refused", "lookup failed", "delivery of"))
    secrets = [*settings.SECRETS, b64encode(settings.WEBHOOK_SECRETS["inyo"].encode()).decode()]
    assert [text for text in [MARKER, *secrets] if text in cloud.log()] == []
    bodies = [b64decode(item["body"]).decode() for item in cloud.items("n#")]
    stored = json.dumps([cloud.items(), bodies, cloud.queue, answers])
    assert [secret for secret in secrets if secret in stored] == []
