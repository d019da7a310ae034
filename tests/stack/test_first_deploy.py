"""What `paylatch deploy` does for a first stack: early checks, a second try, and an account with no secret yet."""

import json
from collections.abc import Iterator
from pathlib import Path
from uuid import uuid4

import pytest
from test_deploy_command import Checkout, checked_out

import deployment
import endpoints
import payments
from emulator import Ministack
from loopback import serving
from polling import eventually
from shop import Shop
from signers import sign

UNATTENDED = ("--yes", "--parameter=AlarmEmail=")


@pytest.fixture
def new(ministack: Ministack, shop: Shop, tmp_path: Path) -> Iterator[Checkout]:
    with checked_out(ministack, shop, tmp_path) as checkout:
        yield checkout


def status(checkout: Checkout) -> str:
    return checkout.aws.client("cloudformation").describe_stacks(StackName=checkout.name)["Stacks"][0]["StackStatus"]


def fail_to_create(checkout: Checkout) -> None:
    """The parameter's name is taken, so CloudFormation rolls the stack back."""
    taken = {"Name": f"/taken/{checkout.name}", "Type": "String", "Value": "taken"}
    checkout.aws.client("ssm").put_parameter(**taken)
    document = {"Resources": {"Taken": {"Type": "AWS::SSM::Parameter", "Properties": taken}}}
    checkout.aws.client("cloudformation").create_stack(StackName=checkout.name, TemplateBody=json.dumps(document))
    eventually(lambda: status(checkout) == "ROLLBACK_COMPLETE", "the rollback")


def test_it_is_safe_to_deploy_again_after_a_failed_create(new: Checkout) -> None:
    fail_to_create(new)

    assert "An earlier create failed" in new.deploy("--dry-run").stdout
    assert status(new) == "ROLLBACK_COMPLETE"

    new.deploy(*UNATTENDED)
    assert status(new) == "CREATE_COMPLETE"


@pytest.mark.parametrize(
    ("parameter", "words"),
    [
        ("LogLevel=debug", "LogLevel must be one of: error, warn, info"),
        ("LogRetentionDays=2", "LogRetentionDays must be one of: 1, 3,"),
        ("ThrottleRate=0", "at least 1"),
        ("ThrottleBurst=many", "whole number"),
        ("AlarmEmail=ops", "AlarmEmail must be an e-mail address"),
        ("DomainName=https://pay.example.com", "DomainName must be a host name"),
        ("DomainName=pay.example.com", "needs a CertificateArn"),
        ("CertificateArn=arn:aws:acm:eu-west-1:000000000000:certificate/1", "a certificate in us-east-1"),
    ],
)
def test_a_value_that_cloudformation_would_refuse_is_refused_first(new: Checkout, parameter: str, words: str) -> None:
    assert words in new.refusal(*UNATTENDED, f"--parameter={parameter}")


def test_the_bucket_is_checked_first(new: Checkout) -> None:
    bucket = f"code-{uuid4().hex[:8]}"

    assert "takes a bucket's name" in new.refusal(*UNATTENDED, f"--s3-bucket=s3://{bucket}")
    assert f"there is no bucket {bucket}" in new.refusal(*UNATTENDED, f"--s3-bucket={bucket}")

    new.aws.client("s3").create_bucket(Bucket=bucket)
    new.deploy("--dry-run", f"--s3-bucket={bucket}")


def test_a_stack_whose_alarms_go_to_nobody_is_asked_for_an_address(new: Checkout) -> None:
    new.sam.stacks[new.name] = deployment.created(new.aws, new.name, {})

    done = new.deploy(typed="ops@\nops@example.com\nn\n", code=1)

    assert done.stderr.count("Which e-mail address") == 2
    assert "Parameter: AlarmEmail=ops@example.com" in done.stdout


def test_an_account_with_no_secret_deploys_and_answers_503(new: Checkout) -> None:
    new.sections["adyen.webhook"] = {}

    shown = new.deploy(*UNATTENDED).stdout

    assert f"To create its endpoint, run `paylatch connect adyen --stack {new.name}`" in shown
    assert new.stack.send(sign("adyen", payments.paid("adyen").event)).status == 503


def test_it_connects_an_account_when_asked_to(new: Checkout) -> None:
    stripe = endpoints.Stripe()
    new.command.environment = {**new.command.environment, "STRIPE_WRITE_KEY": endpoints.WRITE_KEY}
    with serving(stripe.respond) as url:
        new.sections["stripe.webhook"] = {}
        new.sections["stripe.reconcile"] = {"took_over_at": "not yet", "base_url": url, "trust_webhook": True}
        del new.sections["adyen.webhook"], new.sections["adyen.reconcile"]

        assert "Its endpoint is created" in new.deploy(*UNATTENDED, "--connect").stdout

    (secret,) = stripe.secrets.values()
    assert stripe.endpoints[0]["url"] == f"{new.stack.url}/webhooks/stripe"
    assert new.stack.send(sign("stripe", payments.paid("stripe").event, secret)).status == 200
