"""The team's console in the template and in `deploy`, and its pages under the rights of its own role."""

import json
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect
from test_deploy_command import UNATTENDED, checked_out
from test_template import DOMAIN, LOGGING_POLICY, allowed, on_indexes, on_queue, on_settings, on_table

import payments
import settings
import team
from browsing import button, link, payment_page
from command import Command
from emulator import Ministack
from fake_sam import overrides
from loopback import Json
from polling import eventually
from project import ROOT
from shop import Shop
from signers import sign
from template import ALL_PROVIDERS, Plan

SECTION = {"issuer": "https://login.example", "client_id": "paylatch", "client_secret": team.CLIENT_SECRET}


def test_a_stack_has_nothing_of_it_by_default() -> None:
    plan = Plan(**ALL_PROVIDERS)

    assert "Console" not in json.dumps([plan.resources, plan.outputs])
    assert [it for it in plan.of_type("AWS::ApiGatewayV2::Route") if "console" in it["RouteKey"]] == []


@pytest.mark.parametrize(
    ("package", "unwanted"),
    [
        ("paylatch-console-function", {"rusqlite", "dynoxide-rs", "paylatch-sandbox"}),
        ("paylatch-functions", {"openidconnect", "axum", "paylatch-console"}),
    ],
)
def test_a_function_compiles_nothing_heavy_that_it_does_not_use(package: str, unwanted: set[str]) -> None:
    command = ["cargo", "tree", "--offline", "--edges=normal", "--prefix=none", "--package", package]
    crates = set(subprocess.check_output(command, cwd=ROOT, text=True).split())

    assert "paylatch-core" in crates
    assert crates & unwanted == set()


def test_its_role_reads_no_secret_but_its_own() -> None:
    role = Plan(**ALL_PROVIDERS, EnableConsole="true", EnableEventBridge="true")["ConsoleFunctionRole"]

    assert role["ManagedPolicyArns"] == [LOGGING_POLICY]
    assert allowed([it for policy in role["Policies"] for it in policy["PolicyDocument"]["Statement"]]) == (
        on_table("PutItem", "GetItem", "Query", "Scan")
        | on_indexes("*")
        | on_queue("SendMessage*")
        | on_settings("console", "accounts", "orders", "timing")
    )


@pytest.mark.parametrize(("domain", "url"), [({}, "<Gateway.ApiEndpoint>"), (DOMAIN, "https://pay.example.com")])
def test_the_function_and_the_outputs_agree_on_its_address(domain: dict[str, str], url: str) -> None:
    plan = Plan(EnableConsole="true", **domain)
    routes = [it["RouteKey"] for it in plan.of_type("AWS::ApiGatewayV2::Route") if "Console" in it["Target"]]

    assert plan["ConsoleFunction"]["Environment"]["Variables"]["PAYLATCH_URL"] == url
    assert (plan.outputs["ConsoleUrl"], plan.outputs["ConsoleRedirectUrl"]) == (
        f"{url}/console",
        f"{url}/console/callback",
    )
    assert routes == ["ANY /console", "ANY /console/{proxy+}"]
    assert plan["ConsolePermission"]["SourceArn"].endswith("<Gateway>/*/*/console*")
    assert plan.resources["ConsoleFunction"]["Metadata"]["SkipBuild"] is False


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"issuer": "http://login.example"}, "console.issuer must be https"),
        ({"issuer": "https://login.example/.well-known/openid-configuration"}, "console.issuer must end before"),
        ({"client_secret": f"{team.CLIENT_SECRET}\n"}, "console.client_secret is empty, or"),
        ({"readers": ["*@shop.example"]}, "console.readers must each be one whole email address"),
        ({"operators": ["ana@shop.example, rui@shop.example"]}, "console.operators must each be one"),
        ({"session_seconds": 28_800_000}, "console.session_seconds must be from 1 to 86400"),
    ],
)
def test_a_mistake_in_its_settings_is_named(paylatch: Command, change: Json, words: str) -> None:
    sections = {"orders": {"required": True}, "console": SECTION | change}
    (paylatch.folder / "paylatch.toml").write_text(settings.toml(sections))

    said = paylatch("config", "check", code=1).stderr

    assert words in said
    assert team.CLIENT_SECRET not in said


def test_a_section_switches_it_on_and_its_role_is_enough(
    ministack: Ministack, shop: Shop, page: Page, tmp_path: Path
) -> None:
    with (
        checked_out(ministack, shop, tmp_path) as checkout,
        team.gateway() as gateway,
        team.provider(tmp_path, gateway.url) as checkout.sections["console"],
    ):
        said = checkout.deploy(*UNATTENDED).stdout
        stack, functions = checkout.stack, ministack.client("lambda")
        assert [overrides(call)["EnableConsole"] for call in checkout.sam.calls] == ["true", "true"]
        assert f"console: {stack.url}/console\n" in said
        assert f"provider: {stack.url}/console/callback\n" in said
        assert team.CLIENT_SECRET not in said

        # The emulator's host name for its gateway does not resolve, so the browser uses ours.
        name = stack.resources["ConsoleFunction"]
        environment = functions.get_function_configuration(FunctionName=name)["Environment"]
        environment["Variables"]["PAYLATCH_URL"] = gateway.url
        functions.update_function_configuration(FunctionName=name, Environment=environment)
        gateway.invoke = lambda it: json.load(functions.invoke(FunctionName=name, Payload=json.dumps(it))["Payload"])
        payment = payments.paid("hiboupay")
        assert stack.send(sign("hiboupay", payment.event)).status == 200
        eventually(lambda: shop.types(payment.id), "the effect")

        team.sign_in(page, payment_page(f"{gateway.url}/console/", payment.id, "hiboupay"), "ana")
        button(page, "Sync").click()
        expect(page.locator("#timeline")).to_contain_text("sync by Ana@shop.example")
        for tab in ("Overview", "Payments", "Holds", "Subscriptions", "Totals", "Statement", "Accounts"):
            with page.expect_navigation() as navigation:
                link(page.get_by_role("navigation"), tab).click()
            assert navigation.value.status == 200, tab

        del checkout.sections["console"]
        assert "console is SWITCHED OFF" in checkout.deploy("--dry-run").stdout
