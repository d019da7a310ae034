"""bundle/make.py packs the right binaries, and its plain template makes the same stack as the source."""

import json
import platform
import subprocess
import sys
import zipfile
from pathlib import Path
from uuid import uuid4

import pytest
import yaml

import deployment
import payments
import settings
import template
from deployment import BUCKET, Stack
from emulator import Ministack
from fake_sam import elf
from lookups import Lookups
from loopback import Json
from polling import eventually
from process import ISOLATED
from project import ROOT, binary
from shop import Shop
from signers import sign

BINARIES = ("receiver", "consumer", "sweeper", "api", "console")


def make(*arguments: str | Path, code: int = 0) -> str:
    command = [sys.executable, ROOT / "bundle/make.py", *arguments]
    done = subprocess.run(command, env=ISOLATED, capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stderr
    return done.stderr


def functions(document: Json) -> Json:
    return {name: it for name, it in document["Resources"].items() if it["Type"] == "AWS::Serverless::Function"}


def sam_build(folder: Path) -> Path:
    """As `sam build` leaves it for arm64. Each binary ends with its name."""
    document = template.source()
    for name, function in functions(document).items():
        function["Properties"]["CodeUri"] = name
        (folder / name).mkdir()
        code = elf("arm64") + function["Metadata"]["BuildProperties"]["Binary"].encode()
        (folder / name / "bootstrap").write_bytes(code)
    (folder / "template.yaml").write_text(yaml.safe_dump(document))
    return folder


@pytest.fixture(scope="module")
def bundle(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("bundle")
    make(folder, "--architecture=arm64", "--build-dir", sam_build(tmp_path_factory.mktemp("build")))
    return folder


@pytest.mark.parametrize("name", BINARIES)
def test_each_zip_holds_its_executable(bundle: Path, name: str) -> None:
    with zipfile.ZipFile(bundle / f"{name}.zip") as archive:
        assert [(it.filename, it.external_attr >> 16) for it in archive.infolist()] == [("bootstrap", 0o100755)]
        assert archive.read("bootstrap") == elf("arm64") + name.encode()


def test_it_can_only_be_deployed_on_its_architecture(bundle: Path) -> None:
    assert (bundle / "architecture").read_text() == "arm64\n"
    for name in ("template.yaml", "cloudformation.json"):
        parameter = yaml.safe_load((bundle / name).read_text())["Parameters"]["Architecture"]
        assert (parameter["AllowedValues"], parameter["Default"]) == (["arm64"], "arm64")


def test_the_sam_template_is_the_source_with_nothing_to_build(bundle: Path) -> None:
    made, expected = template.source(bundle / "template.yaml"), template.source()
    for function in functions(expected).values():
        function["Properties"]["CodeUri"] = function.pop("Metadata")["BuildProperties"]["Binary"] + ".zip"
    expected["Parameters"]["Architecture"] = made["Parameters"]["Architecture"]

    assert made == expected


def test_the_plain_template_fixes_no_parameter_and_no_partition(bundle: Path) -> None:
    text = (bundle / "cloudformation.json").read_text()
    plain = json.loads(text)
    others = template.ALL_PROVIDERS | {"EnableEventBridge": "true", "LogLevel": "warn", "ExistingTable": "restored"}
    expected = template.transformed(others, lambda name: f"s3://code/{name}.zip")

    assert "Transform" not in plain
    assert "arn:aws:" not in text
    assert plain["Parameters"].keys() == expected["Parameters"].keys() | {"CodeBucket", "CodePrefix"}
    assert plain["Resources"].keys() == expected["Resources"].keys()
    for name, resource in expected["Resources"].items():
        made, wanted = plain["Resources"][name], resource.get("Properties", {})
        if "Code" in wanted:
            key = {"Fn::Sub": "${CodePrefix}" + wanted["Code"]["S3Key"]}
            wanted["Code"] = {"S3Bucket": {"Ref": "CodeBucket"}, "S3Key": key}
        for index, policy in enumerate(wanted.get("ManagedPolicyArns", [])):
            if isinstance(policy, str):
                wanted["ManagedPolicyArns"][index] = {"Fn::Sub": policy.replace(":aws:", ":${AWS::Partition}:", 1)}
        assert (made.get("Condition"), made.get("Properties", {})) == (resource.get("Condition"), wanted)


def test_one_binary_for_another_processor_means_no_bundle(tmp_path: Path) -> None:
    (sam_build(tmp_path) / "ApiFunction/bootstrap").write_bytes(elf("x86_64"))

    said = make(tmp_path / "bundle", "--architecture=arm64", "--build-dir", tmp_path, code=1)

    assert "ApiFunction/bootstrap is not built for Linux on arm64" in said
    assert not (tmp_path / "bundle").exists()


def test_a_build_that_skipped_the_console_means_no_bundle(tmp_path: Path) -> None:
    (sam_build(tmp_path) / "ConsoleFunction/bootstrap").unlink()

    assert "EnableConsole=true" in make(tmp_path / "bundle", "--architecture=arm64", "--build-dir", tmp_path, code=1)


def test_it_says_how_to_build(tmp_path: Path) -> None:
    assert "sam build" in make(tmp_path / "bundle", "--architecture=arm64", "--build-dir", tmp_path, code=1)


def test_it_overwrites_no_template_but_a_bundles(tmp_path: Path) -> None:
    assert "is not a bundle" in make(tmp_path, "--architecture=arm64", "--build-dir", sam_build(tmp_path), code=1)


def test_the_plain_template_deploys_and_delivers_an_effect(
    ministack: Ministack, lookups: Lookups, shop: Shop, tmp_path: Path
) -> None:
    architecture = "arm64" if platform.machine() == "aarch64" else "x86_64"
    binaries = tmp_path / "binaries"
    binaries.mkdir()
    (binaries / "console").write_bytes(elf(architecture))  # It is switched off, and takes seconds to compress.
    for it in set(BINARIES) - {"console"}:
        (binaries / it).symlink_to(binary(it))
    make(tmp_path, "--architecture", architecture, "--binaries", binaries)
    name, s3 = f"bundle-{uuid4().hex[:8]}", ministack.client("s3")
    s3.create_bucket(Bucket=BUCKET)
    for path in tmp_path.glob("*.zip"):
        s3.put_object(Bucket=BUCKET, Key=f"{name}/{path.name}", Body=path.read_bytes())
    deployment.put_settings(ministack, name, settings.sections(lookups.url, shop.url))
    plain = json.loads((tmp_path / "cloudformation.json").read_text())

    deployment.submit(ministack, "create", name, {"CodeBucket": BUCKET, "CodePrefix": f"{name}/"}, plain)
    try:
        stack, payment = Stack(ministack, name), payments.paid("hiboupay")
        assert stack.send(sign("hiboupay", payment.event)).status == 200
        assert eventually(lambda: shop.types(payment.id), "the effect") == ["payment.paid"]
        assert stack.api("GET", f"/v1/payments/hiboupay/{payment.id}").json()["status"] == "paid"
        stack.sweep()
    finally:
        ministack.client("cloudformation").delete_stack(StackName=name)
