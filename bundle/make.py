"""Makes a bundle: a folder that deploys Paylatch on a machine with no Rust.

    sam build --no-cached --parameter-overrides Architecture=arm64 EnableConsole=true
    python3 bundle/make.py --architecture arm64 target/bundle

`paylatch deploy --from` takes the folder. Terraform and the CDK take its cloudformation.json and its zips, as main.tf
shows. This needs aws-sam-translator and PyYAML, which `pip install aws-sam-cli` brings. It calls no AWS service.
"""

import argparse
import json
import sys
import zipfile
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import boto3
import yaml
from samtranslator.parser.parser import Parser  # type: ignore[import-untyped]
from samtranslator.translator.translator import Translator  # type: ignore[import-untyped]
from samtranslator.yaml_helper import yaml_parse  # type: ignore[import-untyped]

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
TEMPLATE = "template.yaml"
ELF_MACHINES = {"x86_64": 62, "arm64": 183}
CODE_PARAMETERS = {
    "CodeBucket": {"Description": "The bucket that holds the bundle's zips, in the stack's region.", "Type": "String"},
    "CodePrefix": {
        "Description": "What their keys start with. Each bundle needs its own, or an update keeps the earlier code.",
        "Type": "String",
    },
}


def read_template(folder: Path) -> Json:
    template: Json = yaml_parse((folder / TEMPLATE).read_text(encoding="utf-8"))
    return template


def functions(template: Json) -> list[Json]:
    return [resource for resource in template["Resources"].values() if resource["Type"] == "AWS::Serverless::Function"]


def binary_name(function: Json) -> str:
    return str(function["Metadata"]["BuildProperties"]["Binary"])


def read_binary(path: Path, architecture: str) -> bytes:
    """A binary for another processor would deploy well, and then never start."""
    code = path.read_bytes()
    if code[:4] != b"\x7fELF" or int.from_bytes(code[18:20], "little") != ELF_MACHINES[architecture]:
        raise ValueError(f"{path} is not built for Linux on {architecture}")
    return code


def write_zip(path: Path, code: bytes) -> None:
    # With no date, the same binary gives the same zip, and deploying it again changes nothing.
    entry = zipfile.ZipInfo("bootstrap")
    entry.create_system, entry.external_attr = 3, 0o100755 << 16  # Unix, and executable.
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(entry, code, zipfile.ZIP_DEFLATED)


def prebuilt(source: Json, architecture: str, code_uri: Callable[[str], object]) -> Json:
    """The SAM template with nothing left to build. `code_uri` gives the place of a zip."""
    template = deepcopy(source)
    template["Parameters"]["Architecture"] |= {
        "Description": "The processor that this bundle is built for.",
        "AllowedValues": [architecture],
        "Default": architecture,
    }
    for function in functions(template):
        function["Properties"]["CodeUri"] = code_uri(f"{binary_name(function)}.zip")
        del function["Metadata"]
    return template


def cloudformation(source: Json, architecture: str) -> Json:
    def in_s3(name: str) -> Json:
        return {"Bucket": {"Ref": "CodeBucket"}, "Key": {"Fn::Sub": f"${{CodePrefix}}{name}"}}

    template = prebuilt(source, architecture, in_s3)
    template["Parameters"] = CODE_PARAMETERS | template["Parameters"]
    # The translator only reads the session's region, to write its partition into the ARNs of AWS's own policies.
    translator = Translator({}, Parser(), boto_session=boto3.Session(region_name="us-east-1"))
    plain: Json = translator.translate(template, {}, passthrough_metadata=True)
    for resource in plain["Resources"].values():
        policies = resource["Properties"]["ManagedPolicyArns"] if resource["Type"] == "AWS::IAM::Role" else []
        for index, policy in enumerate(policies):
            if isinstance(policy, str):
                policies[index] = {"Fn::Sub": policy.replace("arn:aws:", "arn:${AWS::Partition}:")}
    return plain


def make(folder: Path, architecture: str, build: Path, binaries: Path | None) -> None:
    advice = f"run `sam build --parameter-overrides Architecture={architecture} EnableConsole=true`"
    if binaries:
        source = read_template(ROOT)
        paths = {name: binaries / name for name in map(binary_name, functions(source))}
    elif (build / TEMPLATE).is_file():
        # The build's own copy, which belongs with its binaries whatever has changed in the source since.
        source = read_template(build)
        paths = {binary_name(it): build / it["Properties"]["CodeUri"] / "bootstrap" for it in functions(source)}
        if missing := [name for name, path in paths.items() if not path.is_file()]:
            raise ValueError(f"{build} lacks {', '.join(missing)}: {advice}")
    else:
        raise ValueError(f"{build} has no build: {advice}")
    if (folder / TEMPLATE).exists() and not (folder / "architecture").exists():
        raise ValueError(f"{folder} is not a bundle, and its {TEMPLATE} would be overwritten")
    codes = {name: read_binary(path, architecture) for name, path in paths.items()}
    texts = {
        "architecture": f"{architecture}\n",
        TEMPLATE: yaml.safe_dump(prebuilt(source, architecture, lambda name: name), sort_keys=False),
        "cloudformation.json": json.dumps(cloudformation(source, architecture), indent=1) + "\n",
    }

    folder.mkdir(parents=True, exist_ok=True)
    for name, code in codes.items():
        write_zip(folder / f"{name}.zip", code)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the bundle goes")
    parser.add_argument("--architecture", required=True, choices=ELF_MACHINES, help="what the binaries are built for")
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument(
        "--build-dir", type=Path, default=ROOT / ".aws-sam/build", metavar="DIR", help="the output of `sam build`"
    )
    origin.add_argument("--binaries", type=Path, metavar="DIR", help="take the functions' binaries here")
    args = parser.parse_args()
    try:
        make(args.folder, args.architecture, args.build_dir, args.binaries)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
    print(f"Made a bundle for {args.architecture}. Next: paylatch deploy --stack NAME --from {args.folder}")


if __name__ == "__main__":
    main()
