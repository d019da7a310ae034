"""Changes to a stack that already has payments: a new release, a domain, a restored table."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from uuid import uuid4

import pytest

import payments
import settings
from deployment import Stack, deployed
from emulator import Ministack
from lookups import Lookups
from payments import Payment
from polling import eventually
from project import ROOT
from shop import Shop
from signers import sign
from template import ALL_PROVIDERS, TEMPLATE, Plan, source

LAST_RELEASE = "dec8b22"


class Merchant:
    def __init__(self, aws: Ministack, lookups: Lookups, shop: Shop) -> None:
        self.aws, self.lookups, self.shop = aws, lookups, shop

    def deploys(self, path: Path = TEMPLATE, /, **parameters: str) -> AbstractContextManager[Stack]:
        sections = settings.sections(self.lookups.url, self.shop.url)
        return deployed(self.aws, f"kept-{uuid4().hex[:8]}", parameters, sections, path)

    def is_paid(self, stack: Stack, provider: str = "yoobank") -> Payment:
        """Returns once the shop has been told, and the table says so."""
        payment = payments.paid(provider)
        self.lookups.script(provider, payment.id, payment.lookup or {})
        assert stack.send(sign(provider, payment.event)).status == 200
        eventually(lambda: self.shop.effects(payment.id), "the effect")
        # Not `settle`, since an earlier template does not give today's sweeper its rights.
        eventually(lambda: stack.backlog() == 0, "the queue to drain")
        return payment

    def hears_again(self, stack: Stack, payment: Payment) -> list[str]:
        """Repeats the payment's webhook, and gives the id of every effect that the shop has had for it."""
        assert stack.send(sign("yoobank", payment.event)).status == 200
        stack.settle()
        return [effect["id"] for effect in self.shop.effects(payment.id)]


@pytest.fixture
def merchant(ministack: Ministack, lookups: Lookups, shop: Shop) -> Merchant:
    return Merchant(ministack, lookups, shop)


@pytest.fixture
def stack(merchant: Merchant) -> Iterator[Stack]:
    with merchant.deploys() as running:
        yield running


@pytest.fixture
def earlier(tmp_path: Path) -> Path:
    """The last release's template."""
    command = ["git", "show", f"{LAST_RELEASE}:template.yaml"]
    shown = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if shown.returncode != 0:
        pytest.skip(f"this copy of the source lacks the history: {shown.stderr.strip()}")
    path = tmp_path / "template.yaml"
    path.write_text(shown.stdout)
    return path


def layout(stack: Stack) -> dict[str, object]:
    parameter = stack.aws.client("ssm").get_parameter(Name=f"/paylatch/{stack.name}/stack")["Parameter"]
    described = dict(json.loads(parameter["Value"]))
    # The list has an empty place for each provider that is off.
    return described | {"providers": [name for name in described["providers"].split(",") if name]}


def test_the_template_keeps_all_that_an_earlier_one_had(earlier: Path) -> None:
    providers = {name: value for name, value in ALL_PROVIDERS.items() if name in source(earlier)["Parameters"]}
    everything = providers | {"EnableEventBridge": "true", "AlarmEmail": "ops@example.com"}
    before, after = Plan(earlier, **everything), Plan(**everything)

    for name, parameter in source(earlier)["Parameters"].items():
        assert source()["Parameters"][name] | {"Description": ""} == parameter | {"Description": ""}
    assert before.outputs.items() <= after.outputs.items()
    for name, resource in before.resources.items():
        assert after.resources[name]["Type"] == resource["Type"]
    # AWS replaces these for some changes that the emulator makes in place, and their contents or addresses go too.
    for name in ("Table", "Queue", "DeadLetterQueue", "Gateway", "GatewayStage", "EventBus", "EventArchive"):
        assert after[name] == before[name]


def test_an_earlier_stack_updates_in_place(merchant: Merchant, earlier: Path) -> None:
    with merchant.deploys(earlier, EnableStripe="true", LogRetentionDays="7") as before:
        told, described = merchant.is_paid(before), layout(before)

        after = before.updated()

        assert before.resources.items() <= after.resources.items()
        assert before.parameters.items() <= after.parameters.items()
        assert before.outputs.items() <= after.outputs.items()
        assert described.items() <= layout(after).items()
        assert len(merchant.hears_again(after, told)) == 1
        assert merchant.shop.types(merchant.is_paid(after, "stripe").id) == ["payment.paid"]


def test_a_domain_is_added_and_the_old_urls_go_on_working(merchant: Merchant, stack: Stack) -> None:
    certificate = stack.aws.client("acm").request_certificate(DomainName="pay.example.com")["CertificateArn"]

    after = stack.updated(DomainName="pay.example.com", CertificateArn=certificate)

    gateways = after.aws.client("apigatewayv2")
    (mapping,) = gateways.get_api_mappings(DomainName="pay.example.com")["Items"]
    (endpoint,) = gateways.get_domain_name(DomainName="pay.example.com")["DomainNameConfigurations"]
    assert (mapping["ApiId"], mapping["Stage"]) == (stack.resources["Gateway"], "$default")
    assert after.outputs["DomainTarget"] == endpoint["ApiGatewayDomainName"]
    assert after.outputs["InyoWebhookUrl"] == "https://pay.example.com/webhooks/inyo"
    assert after.outputs["GatewayUrl"] == stack.outputs["ApiUrl"]
    merchant.is_paid(stack)


def test_a_new_stack_carries_on_from_a_deleted_ones_table(merchant: Merchant) -> None:
    with merchant.deploys() as first:
        told = merchant.is_paid(first)
    eventually(lambda: first.send(sign("yoobank", told.event)).status == 404, "the stack to be deleted")

    with merchant.deploys(ExistingTable=first.outputs["TableName"]) as second:
        assert "Table" not in second.resources
        assert len(merchant.hears_again(second, told)) == 1
        later = merchant.is_paid(second)
        listed = second.api("GET", "/v1/payments?status=paid").json()["payments"]
        assert {payment["payment_id"] for payment in listed} == {told.id, later.id}


def test_a_restored_table_tells_again_only_what_came_after_the_backup(merchant: Merchant, stack: Stack) -> None:
    dynamodb, old, new = stack.aws.client("dynamodb"), stack.outputs["TableName"], f"{stack.name}-restored"
    kept = merchant.is_paid(stack)
    backup = dynamodb.create_backup(TableName=old, BackupName="nightly")["BackupDetails"]["BackupArn"]
    lost = merchant.is_paid(stack)

    dynamodb.restore_table_from_backup(BackupArn=backup, TargetTableName=new)
    dynamodb.update_time_to_live(
        TableName=new, TimeToLiveSpecification={"Enabled": True, "AttributeName": "expires_at"}
    )
    dynamodb.update_continuous_backups(
        TableName=new, PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True}
    )
    after = stack.updated(ExistingTable=new)

    assert after.outputs == stack.outputs | {"TableName": new}
    assert layout(after)["table"] == new
    assert len(merchant.hears_again(after, kept)) == 1
    first, second = merchant.hears_again(after, lost)
    assert first == second
    assert lost.id in str(dynamodb.scan(TableName=old)["Items"])
