"""bundle/make_wheel.py packs a wheel that pip installs, and whose command deploys its functions with no Rust."""

import platform
import subprocess
import sys
import venv
import zipfile
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

import pytest

import fake_sam
from emulator import Ministack
from fake_sam import Sam, elf, option, overrides
from process import ISOLATED
from project import ROOT, binary

BINARIES = ("receiver", "consumer", "sweeper", "api", "console")
ARCHITECTURES = ("x86_64", "arm64")


def make_wheel(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, ROOT / "bundle/make_wheel.py", *arguments, "--command", binary("paylatch")]
    return subprocess.run(command, env=ISOLATED, capture_output=True, text=True, check=False)


def stand_ins(folder: Path, architecture: str) -> Path:
    """Each is the start of an ELF file, and then its name."""
    for name in BINARIES:
        (folder / name).write_bytes(elf(architecture) + name.encode())
    return folder


@pytest.fixture(scope="module")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A new virtual environment with the wheel, and without the SAM CLI."""
    folder = tmp_path_factory.mktemp("wheel")
    made = make_wheel(
        folder, *(f"--binaries={it}={stand_ins(tmp_path_factory.mktemp(it), it)}" for it in ARCHITECTURES)
    )
    assert made.returncode == 0, made.stderr
    venv.create(folder / "venv")
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python", "install", "--no-index", "--no-deps"]
    subprocess.run([*pip, made.stdout.strip()], check=True, capture_output=True)
    return folder / "venv"


@pytest.fixture
def sam(ministack: Ministack, tmp_path: Path) -> Iterator[Sam]:
    """It records a deploy and fails it. There is no cargo beside it."""
    with fake_sam.installed(ministack, tmp_path) as stand_in:
        (stand_in.path / "cargo").unlink()
        stand_in.exits["deploy"] = 1
        yield stand_in


def test_it_depends_on_sam_and_is_for_this_processor(installed: Path) -> None:
    (package,) = distributions(name="paylatch", path=[str(it) for it in installed.glob("lib/*/site-packages")])

    assert [it.partition(">")[0] for it in package.requires] == ["aws-sam-cli"]
    assert package.read_text("WHEEL").rstrip().endswith(platform.machine())


def test_its_command_runs(installed: Path) -> None:
    assert subprocess.check_output([installed / "bin/paylatch", "--version"], text=True).startswith("paylatch ")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_it_has_every_function_for_each_architecture(installed: Path, architecture: str) -> None:
    for name in BINARIES:
        with zipfile.ZipFile(installed / "share/paylatch" / architecture / f"{name}.zip") as archive:
            assert archive.read("bootstrap") == elf(architecture) + name.encode()


def test_binaries_for_the_other_processor_mean_no_wheel(tmp_path: Path) -> None:
    made = make_wheel(tmp_path / "wheel", f"--binaries=arm64={stand_ins(tmp_path, 'x86_64')}")

    assert made.returncode == 1
    assert "is not built for Linux on arm64" in made.stderr
    assert not (tmp_path / "wheel").exists()


@pytest.mark.parametrize(("arguments", "architecture"), [([], "x86_64"), (["--architecture=arm64"], "arm64")])
def test_deploy_takes_the_wheels_functions_and_builds_nothing(
    installed: Path, sam: Sam, ministack: Ministack, tmp_path: Path, arguments: list[str], architecture: str
) -> None:
    (tmp_path / "template.yaml").write_text("Description: The shop's own application\n")
    # As pipx leaves it.
    (tmp_path / "paylatch").symlink_to(installed / "bin/paylatch")
    variables = {"PATH": str(sam.path), "PAYLATCH_SHOP_URL": "http://127.0.0.1:9/", "STRIPE_API_KEY": "made-up"}

    def run(*words: str) -> str:
        command, environment = [tmp_path / "paylatch", *words], ISOLATED | ministack.environment | variables
        return subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True).stderr

    run("init", "stripe")
    said = run("deploy", "--stack=from-wheel", "--yes", "--parameter=AlarmEmail=ops@example.com", *arguments)

    assert "`sam deploy` failed" in said
    (deploy,) = sam.calls
    assert option(deploy, "--template-file") == str(
        installed.resolve() / f"share/paylatch/{architecture}/template.yaml"
    )
    assert overrides(deploy)["Architecture"] == architecture
