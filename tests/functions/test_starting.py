"""A provider's first webhook waits for whatever a receiver does while it starts."""

import json

import pytest

import event_files
from cloud import Cloud
from local import PAID
from loopback import Request, Response, serving


@pytest.mark.parametrize(("provider", "section"), [("hiboupay", "hiboupay/webhook"), ("custom", "accounts")])
def test_a_receiver_reads_one_parameter_while_it_starts(cloud: Cloud, provider: str, section: str) -> None:
    read: list[str] = []

    def ssm(request: Request) -> Response:
        read.append(json.loads(request.body)["Name"])
        return Response.of({"__type": "ParameterNotFound"}, 400)

    # Not a POST, so the request itself needs no setting.
    event = event_files.event(f"hiboupay/{PAID['hiboupay']}")
    event["requestContext"]["http"]["method"] = "GET"
    with serving(ssm) as url:
        cloud.environment.pop("PAYLATCH_HIBOUPAY_WEBHOOK")
        cloud.environment["AWS_ENDPOINT_URL_SSM"] = url
        cloud.environment["PAYLATCH_PARAMETERS"] = "/shop"
        cloud.environment["PAYLATCH_PROVIDER"] = provider
        assert cloud.invoke("receiver", event)["statusCode"] == 405

    assert read == [f"/shop/{section}"]
