"""Makes the wheel: the command for this machine, and a bundle of the functions for each architecture.

    pip install aws-sam-cli cargo-lambda
    python3 bundle/make_wheel.py target/wheel

Whoever installs it needs no Rust. It depends on the SAM CLI, and `paylatch deploy` finds the bundles by itself.
With --command and --binaries it builds nothing, and packs what it is given.
"""

import argparse
import base64
import hashlib
import os
import platform
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from make import ELF_MACHINES, ROOT, make

SAM = "aws-sam-cli>=1.130"
LICENSES = ("LICENSE-APACHE", "LICENSE-MIT")


def build_command() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked", "--package", "paylatch"], cwd=ROOT, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/paylatch"


def build_functions(architecture: str, folder: Path) -> None:
    overrides = ["--parameter-overrides", f"Architecture={architecture}", "EnableConsole=true"]
    subprocess.run(["sam", "build", "--no-cached", "--build-dir", str(folder), *overrides], cwd=ROOT, check=True)


def platform_tag() -> str:
    """The command needs a C library that is as new as this machine's, so pip must refuse it on an older one."""
    machine = platform.machine()
    if platform.system() == "Darwin":
        return f"macosx_11_0_{machine}"
    library, version = platform.libc_ver()
    if library != "glibc":
        raise ValueError("a wheel can be made on macOS, or on Linux with glibc")
    return f"manylinux_{'_'.join(version.split('.')[:2])}_{machine}"


def lines(*texts: str) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}"


def pack(folder: Path, command: Path, bundles: Path) -> Path:
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))
    shared = manifest["workspace"]["package"]
    name, tag = f"paylatch-{shared['version']}", f"py3-none-{platform_tag()}"
    script, info = f"{name}.data/scripts/paylatch", f"{name}.dist-info"

    files = {script: command.read_bytes()}
    for path in sorted(bundles.glob("*/*")):
        files[f"{name}.data/data/share/paylatch/{path.relative_to(bundles).as_posix()}"] = path.read_bytes()
    files |= {f"{info}/licenses/{it}": (ROOT / it).read_bytes() for it in LICENSES}
    files[f"{info}/METADATA"] = lines(
        "Metadata-Version: 2.4",
        "Name: paylatch",
        f"Version: {shared['version']}",
        f"Summary: {manifest['package']['description']}",
        f"License-Expression: {shared['license']}",
        *(f"License-File: {it}" for it in LICENSES),
        f"Requires-Dist: {SAM}",
    )
    files[f"{info}/WHEEL"] = lines("Wheel-Version: 1.0", "Generator: paylatch", "Root-Is-Purelib: false", f"Tag: {tag}")
    files[f"{info}/RECORD"] = lines(*(record_line(*file) for file in files.items()), f"{info}/RECORD,,")

    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{name}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for file, content in files.items():
            entry = zipfile.ZipInfo(file)
            entry.create_system, entry.external_attr = 3, (0o100755 if file == script else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_STORED if file.endswith(".zip") else zipfile.ZIP_DEFLATED)
    return wheel


def make_wheel(folder: Path, command: Path | None, binaries: dict[str, Path]) -> Path:
    with TemporaryDirectory(prefix="paylatch-wheel-") as scratch:
        bundles, build = Path(scratch, "bundles"), Path(scratch, "build")
        for architecture in binaries or ELF_MACHINES:
            if not binaries:
                build_functions(architecture, build)
            make(bundles / architecture, architecture, build, binaries.get(architecture))
        return pack(folder, command or build_command(), bundles)


def binaries_of(text: str) -> tuple[str, Path]:
    architecture, _, folder = text.partition("=")
    if architecture not in ELF_MACHINES or not folder:
        raise argparse.ArgumentTypeError("write it as x86_64=DIR or arm64=DIR")
    return architecture, Path(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the wheel goes")
    parser.add_argument("--command", type=Path, metavar="FILE", help="take this `paylatch`, built for this machine")
    parser.add_argument(
        "--binaries",
        type=binaries_of,
        action="append",
        default=[],
        metavar="ARCHITECTURE=DIR",
        help="take the functions' binaries here. The wheel then has only the architectures that are named",
    )
    args = parser.parse_args()
    try:
        print(make_wheel(args.folder, args.command, dict(args.binaries)))
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
