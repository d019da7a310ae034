"""The receivers that are compared: how each is started, and what its zip holds."""

import io
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from cloud import PARAMETERS, TABLE, Cloud
from failure import Failure

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
RELEASE = TARGET / "release"
SECRETS_PARAMETER = f"{PARAMETERS}/hiboupay/webhook"
PAYLATCH = "paylatch"
PEERS = ["empty", "plain", "node", "python"]
TITLES = {
    PAYLATCH: "Paylatch",
    "empty": "Empty handler",
    "plain": "Plain Rust",
    "node": "Node with Powertools",
    "python": "Python with Powertools",
}
# AWS advises shipping the SDK, although its runtime has a copy. The runtime client is the runtime's.
_PYTHON_PACKAGES = [
    "aws-lambda-powertools",
    "boto3",
    "botocore",
    "jmespath",
    "python-dateutil",
    "s3transfer",
    "six",
    "typing_extensions",
    "urllib3",
]


@dataclass(frozen=True)
class Subject:
    name: str
    command: list[str]
    files: Mapping[str, Path]
    """By their names in the zip."""
    variables: Mapping[str, str] = field(default_factory=dict)

    def zip_bytes(self) -> int:
        buffer = io.BytesIO()
        with ZipFile(buffer, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
            for name, path in self.files.items():
                archive.write(path, name)
        return buffer.tell()


def paylatch_variables(cloud: Cloud) -> dict[str, str]:
    return {"PAYLATCH_TABLE": TABLE, "PAYLATCH_QUEUE_URL": cloud.queue_url, "PAYLATCH_STACK": "paylatch"}


def paylatch(binaries: Path, cloud: Cloud, provider: str = "hiboupay") -> Subject:
    variables = {"PAYLATCH_PARAMETERS": PARAMETERS, "PAYLATCH_PROVIDER": provider}
    return _binary(PAYLATCH, binaries / "receiver", paylatch_variables(cloud) | variables)


def peer(name: str, binaries: Path, cloud: Cloud) -> Subject:
    variables = {"TABLE": TABLE, "QUEUE_URL": cloud.queue_url, "SECRETS_PARAMETER": SECRETS_PARAMETER}
    match name:
        case "node":
            return _node(variables)
        case "python":
            return _python(variables)
        case _:
            return _binary(name, binaries / f"peer-{name}", variables)


def built(path: Path) -> Path:
    if not path.is_file():
        raise Failure(f"{path} is missing: use benchmark/run without --no-build, or name another folder of binaries")
    return path.resolve()


def _binary(name: str, path: Path, variables: dict[str, str]) -> Subject:
    return Subject(name, [str(built(path))], {"bootstrap": path}, variables)


def _node(variables: dict[str, str]) -> Subject:
    folder = ROOT / "target/benchmark/node"
    command = [shutil.which("node") or "node", str(folder / "runtime.mjs")]
    return Subject("node", command, {"handler.mjs": built(folder / "dist/handler.mjs")}, variables)


def _python(variables: dict[str, str]) -> Subject:
    folder = ROOT / "benchmark/python"
    installed = [file for package in _PYTHON_PACKAGES for file in metadata.files(package) or []]
    files = {str(file): Path(file.locate()) for file in installed if file.suffix != ".pyc" and ".." not in file.parts}
    command = [sys.executable, "-B", "-m", "awslambdaric", "handler.handler"]
    files["handler.py"] = folder / "handler.py"
    return Subject("python", command, files, variables | {"PYTHONPATH": str(folder)})
