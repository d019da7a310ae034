"""`paylatch deploy`, with a stand-in for SAM and a real stack on ministack."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess
from uuid import uuid4

import pytest

import fake_sam
import payments
import settings
from command import Command
from deployment import Stack
from emulator import Ministack
from fake_sam import Sam, elf, option, overrides
from loopback import Json, Response, serving
from polling import eventually
from project import PROVIDERS
from settings import EFFECT_SECRET, SECRETS, TOOK_OVER_AT, WEBHOOK_SECRETS
from shop import Shop
from signers import sign
from template import REGION, TEMPLATE

# One is on by default and one is off, and neither needs a lookup.
CHOSEN = ("hiboupay", "adyen")
# What a first deploy needs in order to ask nothing.
UNATTENDED = ("--yes", "--parameter=AlarmEmail=ops@example.com")


@dataclass
class Checkout:
    """A copy of the source with its settings, and the name of its stack."""

    aws: Ministack
    sam: Sam
    command: Command
    name: str
    sections: dict[str, Json]

    def deploy(self, *arguments: str, code: int = 0, typed: str | None = None) -> CompletedProcess[str]:
        (self.command.folder / "paylatch.toml").write_text(settings.toml(self.sections))
        return self.command("deploy", "--stack", self.name, *arguments, code=code, typed=typed)

    def refusal(self, *arguments: str, code: int = 1, typed: str | None = None) -> str:
        """Why it stops, which must be before it has built or written anything."""
        before = (len(self.sam.calls), self.pushed())
        done = self.deploy(*arguments, code=code, typed=typed)
        assert (len(self.sam.calls), self.pushed()) == before
        return done.stderr

    def pushed(self) -> dict[str, tuple[Json, int]]:
        """Each section in SSM, with its version."""
        path = f"/paylatch/{self.name}/"
        pages = self.aws.client("ssm").get_paginator("get_parameters_by_path")
        found = pages.paginate(Path=path, Recursive=True, WithDecryption=True).search("Parameters")
        named = {it["Name"].removeprefix(path).replace("/", "."): it for it in found}
        return {name: (json.loads(it["Value"]), it["Version"]) for name, it in named.items() if name != "stack"}

    def bundle(self, architecture: str) -> str:
        folder = self.command.folder / "bundle"
        folder.mkdir()
        (folder / "template.yaml").write_text(TEMPLATE.read_text())
        (folder / "architecture").write_text(f"{architecture}\n")
        return folder.name

    @property
    def stack(self) -> Stack:
        return self.sam.stacks[self.name]


@contextmanager
def checked_out(aws: Ministack, shop: Shop, folder: Path) -> Iterator[Checkout]:
    (folder / "template.yaml").write_text(TEMPLATE.read_text())
    sections: dict[str, Json] = {f"{name}.webhook": {"secrets": [WEBHOOK_SECRETS[name]]} for name in CHOSEN}
    sections["hiboupay.reconcile"] = {"took_over_at": TOOK_OVER_AT}
    sections["adyen.reconcile"] = {"took_over_at": TOOK_OVER_AT, "capture": "automatic"}
    sections["orders"] = {"required": False}
    sections["effects"] = {"url": shop.url, "secrets": [EFFECT_SECRET]}
    with fake_sam.installed(aws, folder) as sam:
        command = Command(folder, aws.environment | {"PATH": str(sam.path)})
        yield Checkout(aws, sam, command, f"shop-{uuid4().hex[:8]}", sections)


@pytest.fixture
def new(ministack: Ministack, shop: Shop, tmp_path: Path) -> Iterator[Checkout]:
    with checked_out(ministack, shop, tmp_path) as checkout:
        yield checkout


@pytest.fixture(scope="module")
def first(
    ministack: Ministack, shop: Shop, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[tuple[Checkout, CompletedProcess[str]]]:
    with checked_out(ministack, shop, tmp_path_factory.mktemp("checkout")) as checkout:
        yield checkout, checkout.deploy(*UNATTENDED, "--parameter", "LogRetentionDays=7")


@pytest.fixture
def live(first: tuple[Checkout, CompletedProcess[str]]) -> Iterator[Checkout]:
    """Deployed, with the providers and settings of the first deploy, whatever another test did."""
    checkout, _ = first
    sections = dict(checkout.sections)
    yield checkout
    if checkout.sections != sections:
        checkout.sections = sections
        checkout.deploy("--yes")


def switched_on(parameters: dict[str, str]) -> set[str]:
    return {name for name, resource in PROVIDERS.items() if parameters[f"Enable{resource}"] == "true"}


def test_the_stack_has_exactly_the_files_providers_and_settings(live: Checkout) -> None:
    assert switched_on(overrides(live.sam.calls[1])) == switched_on(live.stack.parameters) == set(CHOSEN)
    assert {name: section for name, (section, _) in live.pushed().items()} == live.sections


def test_it_deploys_what_it_has_just_built_without_sams_cache(live: Checkout) -> None:
    build, deploy = live.sam.calls[:2]

    assert (build[0], deploy[0]) == ("build", "deploy")
    assert "--no-cached" in build
    assert option(deploy, "--template-file") == f"{option(build, '--build-dir')}/template.yaml"
    assert overrides(build)["Architecture"] == overrides(deploy)["Architecture"]
    assert option(deploy, "--region") == REGION
    assert {"--resolve-s3", "--no-confirm-changeset", "--no-fail-on-empty-changeset"} <= set(deploy)


def test_it_checks_the_stack_and_prints_each_url_and_no_secret(first: tuple[Checkout, CompletedProcess[str]]) -> None:
    checkout, done = first

    assert {name for name in PROVIDERS if f"{checkout.stack.url}/webhooks/{name}\n" in done.stdout} == set(CHOSEN)
    assert "callback URL in HibouPay's panel" in done.stdout
    assert done.stdout.count("refuses a forgery, and accepts a signed probe") == len(CHOSEN)
    assert [secret for secret in SECRETS if secret in done.stdout + done.stderr + str(checkout.sam.calls)] == []


def test_a_webhook_then_has_its_effect(live: Checkout, shop: Shop) -> None:
    payment = payments.paid("hiboupay")

    assert live.stack.send(sign("hiboupay", payment.event)).status == 200
    assert eventually(lambda: shop.types(payment.id), "the effect") == ["payment.paid"]


def test_deploying_again_changes_nothing(live: Checkout) -> None:
    before = (live.pushed(), live.stack.parameters, live.stack.resources)

    done = live.deploy("--yes")

    assert f"update the stack {live.name}" in done.stdout
    assert "switched" not in done.stdout.lower()
    assert "LogRetentionDays" not in overrides(live.sam.calls[-1])
    assert (live.pushed(), live.stack.parameters, live.stack.resources) == before
    assert live.stack.parameters["LogRetentionDays"] == "7"


def test_switching_a_provider_off_is_shown_before_it_is_done(live: Checkout) -> None:
    del live.sections["adyen.webhook"]

    assert "Adyen is SWITCHED OFF" in live.deploy("--dry-run").stdout
    assert switched_on(live.stack.parameters) == set(CHOSEN)

    assert "/webhooks/adyen" not in live.deploy("--yes").stdout
    assert live.stack.send(sign("adyen", payments.paid("adyen").event)).status == 404
    assert "adyen.webhook" in live.pushed()


def test_a_change_set_is_only_shown_until_it_is_agreed_to(live: Checkout) -> None:
    live.sections["effects"] = live.sections["effects"] | {"timeout_seconds": 9}
    before = (live.pushed(), live.stack.parameters)

    assert "Make these changes?" in live.deploy("--parameter=LogLevel=warn", typed="y\nn\n", code=1).stderr
    assert "--no-execute-changeset" in live.sam.calls[-1]
    assert (live.pushed(), live.stack.parameters) == before

    live.deploy("--parameter=LogLevel=warn", typed="y\ny\n")
    assert (live.pushed()["effects"][0]["timeout_seconds"], live.stack.parameters["LogLevel"]) == (9, "warn")


def test_a_fault_that_doctor_finds_fails_it_and_the_urls_are_still_printed(live: Checkout, shop: Shop) -> None:
    shop.answer = Response(500)
    try:
        done = live.deploy("--yes", code=1)
    finally:
        shop.answer = Response(200)

    assert "deployed, and is not ready" in done.stderr
    assert "/webhooks/hiboupay" in done.stdout


def test_a_dry_run_shows_the_changes_and_makes_none(new: Checkout) -> None:
    shown = new.deploy("--dry-run", "--parameter=LogLevel=warn").stdout

    for line in (f"create the stack {new.name} in {REGION}", "Adyen is switched on", "effects.url", "LogLevel=warn"):
        assert line in shown
    assert (new.sam.calls, new.pushed()) == ([], {})


def test_it_asks_first(new: Checkout) -> None:
    assert "Go on? There is no terminal to ask on: pass --yes" in new.refusal("--parameter=AlarmEmail=")
    assert "nothing was changed" in new.refusal("--parameter=AlarmEmail=", typed="\n")


def test_a_first_deploy_asks_where_the_alarms_go(new: Checkout) -> None:
    assert "nobody would get the alarms" in new.refusal("--yes")
    new.sam.exits["deploy"] = 1

    new.deploy(typed="no address\nops@example.com\ny\n", code=1)

    assert overrides(new.sam.calls[-1])["AlarmEmail"] == "ops@example.com"


@pytest.mark.parametrize(
    ("options", "typed", "is_watched"),
    [
        ([], "y\ny\n", True),
        ([], "n\ny\n", False),
        (["--yes"], None, True),
        (["--yes", "--no-other-handler"], None, False),
    ],
)
def test_a_new_account_is_taken_over_only_if_it_has_no_other_handler(
    new: Checkout, options: list[str], typed: str | None, is_watched: bool
) -> None:
    new.sections["hiboupay.reconcile"] = {"took_over_at": "not yet"}
    new.sam.exits["deploy"] = 1

    assert "`sam deploy` failed" in new.deploy("--parameter=AlarmEmail=", *options, typed=typed, code=1).stderr

    written = tomllib.loads((new.command.folder / "paylatch.toml").read_text())
    assert (written["hiboupay"]["reconcile"]["took_over_at"] == "not yet") == is_watched
    assert written["adyen"]["reconcile"]["took_over_at"] == TOOK_OVER_AT


def test_a_table_that_is_not_there_is_refused(new: Checkout) -> None:
    assert "the table misspelt cannot be read" in new.refusal(*UNATTENDED, "--parameter=ExistingTable=misspelt")


@pytest.mark.parametrize(
    ("missing", "advice"), [("bin/sam", "aws-sam-cli"), ("bin/cargo", "cargo-lambda"), ("template.yaml", "--from")]
)
def test_what_a_build_needs_is_checked_first(new: Checkout, missing: str, advice: str) -> None:
    (new.command.folder / missing).unlink()

    assert advice in new.refusal("--yes")


def test_credentials_are_checked_first(new: Checkout) -> None:
    expired = Response.of({"__type": "ExpiredTokenException", "message": "The token is expired"}, 400)
    with serving(lambda _: expired) as url:
        new.command.environment = {**new.command.environment, "AWS_ENDPOINT_URL": url}

        assert "your credentials" in new.refusal("--yes")


@pytest.mark.parametrize(
    ("section", "keys", "named"),
    [
        ("adyen.webhook", {"secret": "misspelt"}, "adyen.webhook"),
        ("hiboupay.webhook", {"secrets": ["env:NOT_SET"]}, "NOT_SET"),
    ],
)
def test_settings_are_checked_first(new: Checkout, section: str, keys: Json, named: str) -> None:
    new.sections[section] = keys

    assert named in new.refusal("--yes")


def test_a_file_with_no_provider_is_refused(new: Checkout) -> None:
    new.sections = {name: new.sections[name] for name in ("effects", "orders")}

    assert "no provider" in new.refusal("--yes")


@pytest.mark.parametrize(
    ("has_url", "others"),
    [(False, []), (True, ["EventBridge"]), (True, ["EffectQueue"]), (False, ["EventBridge", "EffectQueue"])],
)
def test_effects_need_exactly_one_destination(new: Checkout, has_url: bool, others: list[str]) -> None:
    if not has_url:
        del new.sections["effects"]

    assert "exactly one destination" in new.refusal("--yes", *(f"--parameter=Enable{it}=true" for it in others))


def test_a_queue_is_a_destination(new: Checkout) -> None:
    del new.sections["effects"]

    new.deploy("--dry-run", "--parameter=EnableEffectQueue=true")


@pytest.mark.parametrize(
    ("parameter", "advice"),
    [("EnableStripe=true", "paylatch.toml"), ("Architecture=arm64", "--architecture"), ("LogLevel", "NAME=VALUE")],
)
def test_a_parameter_cannot_contradict_the_rest(new: Checkout, parameter: str, advice: str) -> None:
    assert advice in new.refusal("--yes", "--parameter", parameter, code=2)


@pytest.mark.parametrize("binary", [elf("x86_64"), b"\xcf\xfa\xed\xfe".ljust(20, b"\0")], ids=["x86_64", "macOS"])
def test_a_binary_that_could_not_start_is_not_deployed(new: Checkout, binary: bytes) -> None:
    new.sam.miscompiled["sweeper"] = binary

    done = new.deploy(*UNATTENDED, "--architecture=arm64", code=1)

    assert "SweeperFunction/bootstrap is not built for Linux on arm64" in done.stderr
    assert [call[0] for call in new.sam.calls] == ["build"]
    assert new.pushed() == {}


@pytest.mark.parametrize("name", ["ExistingTabel", "Queue"])
def test_a_parameter_that_sam_would_pass_over_is_refused(new: Checkout, name: str) -> None:
    assert f"has no parameter {name}" in new.refusal("--yes", f"--parameter={name}=restored")


def test_a_name_that_cloudformation_would_refuse_is_refused_first(new: Checkout) -> None:
    new.name = "my_shop"

    assert "letters, digits and hyphens" in new.refusal("--yes")


def test_a_parameter_can_be_cleared(new: Checkout) -> None:
    new.sam.exits["deploy"] = 1

    new.deploy("--yes", "--parameter=AlarmEmail=", code=1)

    assert overrides(new.sam.calls[-1])["AlarmEmail"] == ""


def test_a_stack_keeps_its_architecture(new: Checkout) -> None:
    layout = json.dumps({"v": 1, "architecture": "arm64", "providers": ",".join(CHOSEN)})
    new.aws.client("ssm").put_parameter(Name=f"/paylatch/{new.name}/stack", Type="String", Value=layout)
    new.sam.exits["deploy"] = 1

    new.deploy("--yes", code=1)

    assert [overrides(call)["Architecture"] for call in new.sam.calls] == ["arm64", "arm64"]


@pytest.mark.parametrize("step", ["build", "deploy"])
def test_it_stops_where_sam_fails(new: Checkout, step: str) -> None:
    new.sam.exits[step] = 1

    assert f"`sam {step}` failed" in new.deploy(*UNATTENDED, code=1).stderr
    assert new.sam.calls[-1][0] == step
    assert new.pushed() == {}


def test_a_bundle_needs_no_rust_and_no_source(new: Checkout) -> None:
    (new.sam.path / "cargo").unlink()
    (new.command.folder / "template.yaml").unlink()
    new.sam.exits["deploy"] = 1
    new.aws.client("s3").create_bucket(Bucket="code")

    new.deploy(*UNATTENDED, "--from", new.bundle("arm64"), "--s3-bucket=code", code=1)

    (deploy,) = new.sam.calls
    assert (option(deploy, "--template-file"), option(deploy, "--s3-bucket")) == ("bundle/template.yaml", "code")
    assert overrides(deploy)["Architecture"] == "arm64"


def test_what_is_no_bundle_is_refused(new: Checkout) -> None:
    assert "not a bundle" in new.refusal("--yes", "--from=bin")
    assert "neither x86_64 nor arm64" in new.refusal("--yes", "--from", new.bundle("riscv"))
