"""The command, with `--stack`, on a stack that it set up itself."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

import pytest

import payments
import settings
from command import Command
from deployment import Stack, deployed
from emulator import Ministack
from lookups import Lookups
from loopback import Json, Response, serving
from polling import eventually
from shop import Shop
from signers import sign


@pytest.fixture(scope="module")
def sections(lookups: Lookups, shop: Shop) -> dict[str, Json]:
    return settings.sections(lookups.url, shop.url)


@pytest.fixture(scope="module")
def stack(ministack: Ministack) -> Iterator[Stack]:
    """The default providers, and no settings."""
    with deployed(ministack, f"ops-{uuid4().hex[:8]}", {}, {}) as running:
        # The gateway's own host name does not resolve.
        describe(running, url=running.url)
        yield running


@pytest.fixture(scope="module")
def paylatch(stack: Stack, sections: dict[str, Json], tmp_path_factory: pytest.TempPathFactory) -> Command:
    """With no rights but those of the stack's policy for operators."""
    command = Command(tmp_path_factory.mktemp("operator"), stack.user_with("OperatorPolicyArn"))
    (command.folder / "paylatch.toml").write_text(settings.toml(sections))
    command("config", "push", "--yes")
    return command


def parameter(stack: Stack, name: str) -> Json:
    found = stack.aws.client("ssm").get_parameter(Name=f"/paylatch/{stack.name}/{name}", WithDecryption=True)
    return dict(found["Parameter"])


def describe(stack: Stack, **changes: str) -> None:
    old = parameter(stack, "stack")
    value = json.dumps(json.loads(old["Value"]) | changes)
    stack.aws.client("ssm").put_parameter(Name=old["Name"], Type="String", Value=value, Overwrite=True)


@contextmanager
def gateway_answering(stack: Stack, status: int) -> Iterator[None]:
    with serving(lambda _: Response(status)) as url:
        describe(stack, url=url)
        try:
            yield
        finally:
            describe(stack, url=stack.url)


def faults(paylatch: Command) -> dict[str, str]:
    return {it["check"]: it["detail"] for it in paylatch.json("doctor", code=None)["checks"] if not it["ok"]}


@contextmanager
def pushed(paylatch: Command, sections: dict[str, Json]) -> Iterator[None]:
    """The stack has these settings, and afterwards its own again."""
    (paylatch.folder / "meanwhile.toml").write_text(settings.toml(sections))
    paylatch("config", "push", "--config=meanwhile.toml")
    try:
        yield
    finally:
        paylatch("config", "push")


def test_push_writes_secure_strings_once(paylatch: Command, stack: Stack, sections: dict[str, Json]) -> None:
    assert "Nothing differs" in paylatch("config", "push").stdout

    for name, keys in sections.items():
        written = parameter(stack, name.replace(".", "/"))
        assert (written["Type"], written["Version"], json.loads(written["Value"])) == ("SecureString", 1, keys)


def test_push_shows_keys_and_deletes_only_when_told(paylatch: Command, stack: Stack, sections: dict[str, Json]) -> None:
    def push(contents: dict[str, Json], *options: str, code: int = 0) -> str:
        (paylatch.folder / "other.toml").write_text(settings.toml(contents))
        done = paylatch("config", "push", "--config=other.toml", *options, code=code)
        return done.stdout + done.stderr

    def stored() -> Json:
        return dict(json.loads(parameter(stack, "orders")["Value"]))

    timing = {"timing": {"hold_after": 86400}}
    first, second = ({"orders": {"required": False, "reference_prefix": prefix}} for prefix in ("", "marker"))
    assert "--prune" in push(first | timing)
    shown = push(second, "--dry-run")
    assert "orders.reference_prefix" in shown
    assert "marker" not in shown
    assert "timing.retry" in push(second | {"timing": {"retry": []}}, code=1)
    assert "--yes" in push(sections, "--prune", code=1)
    assert stored() == first["orders"]

    push(sections, "--prune", "--yes")

    assert stored() == sections["orders"]
    with pytest.raises(Exception, match="ParameterNotFound"):
        parameter(stack, "timing")


def test_push_asks_when_the_takeover_is_set_or_moved(paylatch: Command, stack: Stack) -> None:
    def push(moment: str, *options: str, code: int = 0, **keys: str) -> str:
        contents: dict[str, Json] = {"orders": {"required": False}, "timing": {"hold_after": 86400}}
        contents["adyen-eu.reconcile"] = {"took_over_at": moment, "capture": "automatic", **keys}
        (paylatch.folder / "takeover.toml").write_text(settings.toml(contents))
        return paylatch("config", "push", "--config=takeover.toml", *options, code=code).stderr

    first, moved = "2026-01-01T00:00:00Z", "2026-02-01T00:00:00Z"
    assert first in push(first, "--dry-run")
    refusal = push(first, code=1)
    assert all(words in refusal for words in (first, "old handler stopped", "--yes")), refusal
    for name in ("adyen-eu/reconcile", "timing"):
        with pytest.raises(Exception, match="ParameterNotFound"):
            parameter(stack, name)

    push(first, "--yes")

    assert "took_over_at" not in push(first, account="TeaShopECOM")
    assert moved in push(moved, code=1)
    assert "paylatch take-over" in push("not yet", "--yes", code=1)
    stored = json.loads(parameter(stack, "adyen-eu/reconcile")["Value"])
    assert stored == {"took_over_at": first, "capture": "automatic", "account": "TeaShopECOM"}
    paylatch("config", "push", "--prune", "--yes")


def test_push_lists_the_accounts_and_only_prune_takes_one_off(
    paylatch: Command, stack: Stack, sections: dict[str, Json]
) -> None:
    def push(accounts: list[str], *options: str) -> str:
        contents = sections | {f"{name}.webhook": {"secrets": [f"secret-of-{name}"]} for name in accounts}
        contents |= {f"{name}.reconcile": {"took_over_at": "not yet"} for name in accounts}
        (paylatch.folder / "accounts.toml").write_text(settings.toml(contents))
        return paylatch("config", "push", "--config=accounts.toml", *options).stdout

    def stored(name: str) -> Json:
        return dict(json.loads(parameter(stack, name)["Value"]))

    shown = push(["hiboupay-eu", "stripe-us"])

    assert stored("accounts") == {"names": ["hiboupay-eu", "stripe-us"]}
    assert stored("hiboupay-eu/webhook") == {"secrets": ["secret-of-hiboupay-eu"]}
    assert "no function for stripe-us" in shown
    assert "no function for hiboupay-eu" not in shown

    assert "Only the stack has stripe-us.webhook" in push(["hiboupay-eu"])
    assert stored("accounts") == {"names": ["hiboupay-eu", "stripe-us"]}

    push(["hiboupay-eu"], "--prune", "--yes")
    assert stored("accounts") == {"names": ["hiboupay-eu"]}

    push([], "--prune", "--yes")
    for name in ("accounts", "hiboupay-eu/webhook", "stripe-us/webhook"):
        with pytest.raises(Exception, match="ParameterNotFound"):
            stored(name)


def test_doctor_passes_once_someone_hears_the_alarms(paylatch: Command, stack: Stack) -> None:
    stack.sweep()
    assert faults(paylatch).keys() == {"alarms"}

    sqs = stack.aws.client("sqs")
    pager = sqs.create_queue(QueueName=f"{stack.name}-pager")["QueueUrl"]
    pager_arn = sqs.get_queue_attributes(QueueUrl=pager, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    stack.aws.client("sns").subscribe(TopicArn=stack.outputs["AlarmTopicArn"], Protocol="sqs", Endpoint=pager_arn)

    assert faults(paylatch) == {}


def test_doctor_finds_that_effects_have_nowhere_to_go(paylatch: Command, sections: dict[str, Json]) -> None:
    with pushed(paylatch, sections | {"effects": {}}):
        assert "effects.url" in faults(paylatch)["shop"]


def test_doctors_advice_names_the_stack(paylatch: Command, stack: Stack, sections: dict[str, Json]) -> None:
    paused = sections | {"effects": sections["effects"] | {"paused": True}}
    with pushed(paylatch, paused):
        assert faults(paylatch)["shop"].endswith(f"run `paylatch config push --stack {stack.name}`")


@pytest.mark.parametrize(("status", "words"), [(200, "ACCEPTED a forgery"), (401, "pushed secret"), (503, "HTTP 503")])
def test_doctor_finds_a_broken_receiver(paylatch: Command, stack: Stack, status: int, words: str) -> None:
    with gateway_answering(stack, status):
        found = faults(paylatch)

    assert [check for check in found if words in found[check]] == [
        f"{name} receiver" for name in ("yoobank", "hiboupay", "inyo")
    ]


def test_a_hold_is_listed_shown_and_released(paylatch: Command, stack: Stack, lookups: Lookups, shop: Shop) -> None:
    payment = payments.paid("yoobank")
    lookups.script("yoobank", payment.id, payment.lookup or {})
    assert stack.api("PUT", f"/v1/orders/{payment.reference}", {"amount": "30", "currency": "USDT"}).status == 200
    assert stack.send(sign("yoobank", payment.event)).status == 200
    eventually(lambda: shop.effects(payment.id), "the hold")

    assert [it["payment_id"] for it in paylatch.json("list", "--held")["payments"]] == [payment.id]
    assert "order_mismatch" in paylatch("show", payment.reference).stdout
    paylatch("release", payment.reference, "--note=a discount")

    eventually(lambda: shop.effects(payment.id)[1:], "the release")
    assert shop.types(payment.id) == ["payment.held", "payment.paid"]
    assert [it["payment_id"] for it in paylatch.json("list", "--status=paid")["payments"]] == [payment.id]


def test_an_operator_reads_and_discards_dead_letters(paylatch: Command, stack: Stack) -> None:
    stack.aws.client("sqs").send_message(QueueUrl=stack.outputs["DeadLetterQueueUrl"], MessageBody="not Paylatch's")

    assert len(paylatch.json("dead-letters")["dead_letters"]) == 1
    assert paylatch.json("dead-letters", "--discard", "--yes")["discarded"]


def test_support_reads_payments_and_no_more(paylatch: Command, stack: Stack, lookups: Lookups, shop: Shop) -> None:
    support = Command(paylatch.folder, stack.user_with("SupportPolicyArn"))
    payment = payments.paid("yoobank")
    lookups.script("yoobank", payment.id, payment.lookup or {})
    assert stack.send(sign("yoobank", payment.event)).status == 200
    eventually(lambda: shop.effects(payment.id), "the effect")
    period = ("--since=2020-01-01", "--until=2100-01-01")

    for reading in (("list",), ("show", payment.reference, "--bodies"), ("export", *period)):
        assert payment.id in support(*reading).stdout
    assert "yoobank" in support("report", *period).stdout
    support("list", "--held")
    support("list", "--ignored")
    for refused in (("redeliver", payment.id), ("config", "push", "--dry-run"), ("dead-letters",)):
        assert "AccessDenied" in support(*refused, code=1).stderr


def test_a_stack_that_is_not_there_is_named(paylatch: Command, stack: Stack) -> None:
    administrator = Command(paylatch.folder, stack.aws.environment)
    assert "no Paylatch stack other in us-east-1" in administrator("list", "--stack=other", code=1).stderr
