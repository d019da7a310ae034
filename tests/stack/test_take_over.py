"""Running beside an old handler, and the switch from it with `paylatch take-over`."""

import json
import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import pytest

import payments
import settings
from command import Command
from deployment import Stack, deployed
from emulator import Ministack
from lookups import Lookups
from loopback import Json
from polling import eventually
from shop import Shop
from signers import sign


@pytest.fixture
def sections(lookups: Lookups, shop: Shop) -> dict[str, Json]:
    """HibouPay is watched, and the others are taken over."""
    return settings.sections(lookups.url, shop.url) | {"hiboupay.reconcile": {"took_over_at": "not yet"}}


@pytest.fixture
def stack(ministack: Ministack, sections: dict[str, Json]) -> Iterator[Stack]:
    with deployed(ministack, f"watch-{uuid4().hex[:8]}", {}, sections) as running:
        yield running


@pytest.fixture
def paylatch(stack: Stack, sections: dict[str, Json], tmp_path: Path) -> Command:
    (tmp_path / "paylatch.toml").write_text(f"# Ours.\n{settings.toml(sections)}")
    return Command(tmp_path, stack.user_with("OperatorPolicyArn"))


def hours_ago(hours: int) -> str:
    return f"{datetime.now(UTC) - timedelta(hours=hours):%FT%TZ}"


def moments(paylatch: Command, stack: Stack) -> list[str]:
    """HibouPay's `took_over_at`, in the file and in the stack."""
    in_file = tomllib.loads((paylatch.folder / "paylatch.toml").read_text())["hiboupay"]["reconcile"]
    name = f"/paylatch/{stack.name}/hiboupay/reconcile"
    pushed = stack.aws.client("ssm").get_parameter(Name=name, WithDecryption=True)["Parameter"]["Value"]
    return [in_file["took_over_at"], json.loads(pushed)["took_over_at"]]


def watched_payment(paylatch: Command, stack: Stack, paid_at: str) -> str:
    payment = payments.paid("hiboupay")
    assert stack.send(sign("hiboupay", payment.event | {"occurredAt": paid_at})).status == 200
    eventually(lambda: payment.id in paylatch("list", "--watched").stdout, "the payment to be watched")
    return payment.id


def test_the_shop_hears_nothing_until_the_switch_and_then_only_of_later_sales(
    paylatch: Command, stack: Stack, shop: Shop
) -> None:
    shipped, moment = watched_payment(paylatch, stack, hours_ago(3)), hours_ago(2)
    missed = watched_payment(paylatch, stack, hours_ago(1))

    preview = paylatch.json("take-over", f"--at={moment}", "--dry-run")
    assert (preview["accounts"], [it["payment_id"] for it in preview["payments"]]) == (["hiboupay"], [missed])
    assert "--yes" in paylatch("take-over", code=1).stderr
    stack.settle()
    assert moments(paylatch, stack) == ["not yet"] * 2
    assert shop.effects(shipped) == shop.effects(missed) == []

    paylatch("take-over", f"--at={moment}", "--yes")

    assert moments(paylatch, stack) == [moment] * 2
    assert (paylatch.folder / "paylatch.toml").read_text().startswith("# Ours.\n")
    # Warm functions keep their settings for minutes, and a change of parameter starts new ones.
    stack = stack.updated(LogLevel="warn")

    def has_switched() -> bool:
        stack.settle()
        return not paylatch.json("list", "--watched")["payments"] and bool(shop.effects(missed))

    eventually(has_switched, "the takeover")
    assert (shop.types(shipped), shop.types(missed)) == ([], ["payment.paid"])


def test_the_moment_is_moved_only_on_purpose(paylatch: Command, stack: Stack) -> None:
    assert "has no account paypal" in paylatch("take-over", "paypal", "--yes", code=1).stderr
    assert "with its zone" in paylatch("take-over", "--at=2026-12-01T09:30:00", "--yes", code=2).stderr
    paylatch("take-over", "--yes")
    first = moments(paylatch, stack)

    assert "nothing to take over" in paylatch("take-over", "--yes", code=1).stderr
    assert "give --at" in paylatch("take-over", "hiboupay", "--yes", code=1).stderr
    assert moments(paylatch, stack) == first != ["not yet"] * 2

    paylatch("take-over", "hiboupay", "--at=not yet", "--yes")
    assert moments(paylatch, stack) == ["not yet"] * 2
