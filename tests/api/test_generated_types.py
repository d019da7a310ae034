"""The usual generators make exact types from docs/openapi.yaml: an effect's `type` says which fields its data has."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from example import NODE, TYPESCRIPT_SHOP
from local import Dev
from openapi import EFFECTS, FILE

# Each compiler fails on a line that is marked as an error and is none.
TYPESCRIPT = """
import type { components } from "./paylatch.js";
type Schemas = components["schemas"];
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

export function handle(effect: Schemas["Effect"], listed: Schemas["TrackedEffect"]) {
  true satisfies Same<typeof effect.type, Schemas["EffectType"]>;
  true satisfies Same<typeof listed.type, Schemas["EffectType"]>;
  true satisfies Same<typeof effect.data.fulfil, boolean>;
  true satisfies Same<typeof listed.data.fulfil, boolean>;
  // @ts-expect-error
  effect.data.reason;
  if (effect.type === "payment.held") true satisfies Same<typeof effect.data.reason, Schemas["HoldReason"]>;
  if (effect.type === "payment.refunded") true satisfies Same<typeof effect.data.refunded_total, string>;
  if (effect.type === "payment.paid") {
    true satisfies Same<typeof effect.data.order, Schemas["OrderState"] | undefined>;
    // @ts-expect-error
    effect.data.plans;
  }
  if (effect.type === "subscription.changed") {
    true satisfies Same<typeof effect.data.plans, Schemas["Plan"][] | undefined>;
    // @ts-expect-error
    effect.data.order;
  }
}
"""
PYTHON = """
from typing import assert_type
import paylatch

def handle(parsed: paylatch.Effect) -> None:
    effect = parsed.root
    assert_type(effect.data.fulfil, bool)
    effect.data.reason  # type: ignore[attr-defined]
    if effect.type == "payment.held":
        assert_type(effect.data.reason, paylatch.HoldReason)
    if effect.type == "payment.refunded":
        assert_type(effect.data.refunded_total, str)
    if effect.type == "payment.paid":
        assert_type(effect.data.order, paylatch.OrderState | None)
        effect.data.plans  # type: ignore[attr-defined]
    if effect.type == "subscription.changed":
        assert_type(effect.data.plans, list[paylatch.Plan] | None)
        effect.data.order  # type: ignore[attr-defined]
"""


def succeed(folder: Path, *arguments: str | Path) -> None:
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def models(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("models")
    generate = ["-m", "datamodel_code_generator", f"--input={FILE}", "--input-file-type=openapi"]
    options = ["--output-model-type=pydantic_v2.BaseModel", "--use-annotated", "--collapse-root-models"]
    succeed(folder, sys.executable, *generate, *options, "--formatters=builtin", "--output=paylatch.py")
    return folder / "paylatch.py"


def test_typescript_narrows_an_effect_by_its_type(tmp_path: Path) -> None:
    tools = TYPESCRIPT_SHOP / "node_modules/.bin"
    (tmp_path / "handler.ts").write_text(TYPESCRIPT)

    succeed(tmp_path, NODE, tools / "openapi-typescript", FILE, "--output=paylatch.d.ts")

    succeed(tmp_path, NODE, tools / "tsc", "--noEmit", "--strict", "--lib", "es2023", "handler.ts")


def test_mypy_narrows_an_effect_by_its_type(models: Path) -> None:
    (models.parent / "handler.py").write_text(PYTHON)

    succeed(models.parent, sys.executable, "-m", "mypy", "--strict", "handler.py")


def test_pydantic_reads_each_real_effect_as_its_own_class_and_loses_no_field(models: Path, dev: Dev) -> None:
    generated = runpy.run_path(str(models))
    effect_model, order_model = (TypeAdapter(generated[name]) for name in ("Effect", "Order"))
    dev.underpay("order-1")
    payment_id = dev.pay(flow="first-cycle", subscription=dev.subscribe("order-1"), amount="10.00")
    dev.told("stripe", dev.send("stripe", "charge.refunded", id=payment_id, refund="1.00"), "payment.refunded")
    dev.told("stripe", dev.send("stripe", "charge.dispute.created", id=payment_id), "payment.disputed")

    assert len({effect["type"] for effect in dev.shop.received}) == 5
    for effect in dev.shop.received:
        parsed = effect_model.validate_json(json.dumps(effect)).root
        assert type(parsed).__name__ == EFFECTS[effect["type"]]
        assert parsed.model_dump(mode="json", exclude_unset=True) == effect
    order = dev.api("GET", "/v1/orders/order-1").json()
    read = order_model.validate_python(order).model_dump(mode="json", exclude_unset=True)
    for members in ("payments", "subscriptions"):
        assert [it["effects"] for it in read[members]] == [it["effects"] for it in order[members]]
    with pytest.raises(ValidationError, match="reason"):
        effect_model.validate_python(dev.shop.effects(payment_id)[0] | {"type": "payment.held"})
