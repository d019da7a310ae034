"""The real template and binaries, deployed on ministack."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Literal
from uuid import uuid4

import template
from emulator import Ministack
from loopback import Json, Request, Response, send
from polling import eventually
from project import FUNCTIONS, binary
from settings import SHOP_TOKEN

BUCKET = "paylatch-artifacts"


def is_emulated(resource: Json) -> bool:
    """ministack refuses a template with an archive of events, or with an alarm on metric math."""
    return resource["Type"] != "AWS::Events::Archive" and "Metrics" not in resource.get("Properties", {})


class Stack:
    def __init__(self, aws: Ministack, name: str) -> None:
        self.aws = aws
        self.name = name
        cloudformation = aws.client("cloudformation")
        resources = cloudformation.describe_stack_resources(StackName=name)["StackResources"]
        self.resources: dict[str, str] = {r["LogicalResourceId"]: r["PhysicalResourceId"] for r in resources}
        (description,) = cloudformation.describe_stacks(StackName=name)["Stacks"]
        self.outputs: dict[str, str] = {o["OutputKey"]: o["OutputValue"] for o in description["Outputs"]}
        self.parameters: dict[str, str] = {p["ParameterKey"]: p["ParameterValue"] for p in description["Parameters"]}
        # The output's host name does not resolve, so requests take the emulator's path to the same gateway.
        self.url = f"{aws.url}/_aws/execute-api/{self.resources['Gateway']}/$default"

    def updated(self, **changes: str) -> "Stack":
        """Deploys today's template over it. As with `sam deploy`, the other parameters keep their values."""
        _deploy(self.aws, "update", self.name, self.parameters | changes, template.TEMPLATE)
        return Stack(self.aws, self.name)

    def user_with(self, policy: str) -> dict[str, str]:
        """The environment of a new user of the emulator, who has the policy that this output names."""
        iam, name = self.aws.client("iam"), f"user-{uuid4().hex[:8]}"
        iam.create_user(UserName=name)
        iam.attach_user_policy(UserName=name, PolicyArn=self.outputs[policy])
        key = iam.create_access_key(UserName=name)["AccessKey"]
        credentials = {"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]}
        return self.aws.environment | credentials | {"PAYLATCH_STACK": self.name}

    def send(self, request: Request) -> Response:
        return send(self.url, request)

    def api(self, method: str, path: str, body: Json | None = None, token: str = SHOP_TOKEN) -> Response:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        return self.send(Request(method, path, headers, b"" if body is None else json.dumps(body).encode()))

    def sweep(self) -> None:
        """Runs the sweeper now, without waiting for its minute."""
        answer = self.aws.client("lambda").invoke(FunctionName=self.resources["SweeperFunction"], Payload=b"{}")
        if "FunctionError" in answer:
            raise RuntimeError(f"the sweeper failed: {answer['Payload'].read()!r}")

    def backlog(self, queue: str = "QueueUrl") -> int:
        """Messages that wait or are being worked on. Delayed ones do not count."""
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        counts = self.aws.client("sqs").get_queue_attributes(QueueUrl=self.outputs[queue], AttributeNames=names)
        return sum(int(counts["Attributes"][name]) for name in names)

    def settle(self) -> None:
        """Returns once the work that is due has been done, so that a repeated effect would have shown itself."""
        self.sweep()
        eventually(lambda: self.backlog() == 0, "the queue to drain")

    def logs(self, function: str) -> list[str]:
        """Empty for a provider that is switched off."""
        if not (group := self.resources.get(f"{FUNCTIONS[function]}Logs")):
            return []
        pages = self.aws.client("logs").get_paginator("filter_log_events").paginate(logGroupName=group)
        return [event["message"] for page in pages for event in page["events"]]

    def metrics(self, function: str) -> set[str]:
        """The names of the embedded metrics that a function has emitted where the alarms look for them."""
        records = [json.loads(line) for line in self.logs(function) if '"CloudWatchMetrics"' in line]
        return {
            metric["Name"]
            for record in records
            for directive in record["_aws"]["CloudWatchMetrics"]
            if directive["Namespace"] == "Paylatch" and ["Stack"] in directive["Dimensions"]
            for metric in directive["Metrics"]
            if record["Stack"] == self.name and metric["Name"] in record
        }


@contextmanager
def deployed(
    aws: Ministack,
    name: str,
    parameters: Mapping[str, str],
    sections: Mapping[str, Json],
    path: Path = template.TEMPLATE,
) -> Iterator[Stack]:
    """A stack with these template parameters, and these sections of settings as SecureStrings."""
    # Settings go first, or the first scheduled sweep could cache their absence.
    put_settings(aws, name, sections)
    stack = created(aws, name, parameters, path)
    try:
        yield stack
    finally:
        aws.client("cloudformation").delete_stack(StackName=name)


def put_settings(aws: Ministack, name: str, sections: Mapping[str, Json]) -> None:
    ssm = aws.client("ssm")
    for section, values in sections.items():
        parameter = f"/paylatch/{name}/{section.replace('.', '/')}"
        ssm.put_parameter(Name=parameter, Type="SecureString", Value=json.dumps(values), Overwrite=True)


def created(aws: Ministack, name: str, parameters: Mapping[str, str], path: Path = template.TEMPLATE) -> Stack:
    _deploy(aws, "create", name, parameters, path)
    return Stack(aws, name)


def _deploy(
    aws: Ministack, action: Literal["create", "update"], name: str, parameters: Mapping[str, str], path: Path
) -> None:
    def code_uri(function: str) -> str:
        is_needed = function != "console" or parameters.get("EnableConsole") == "true"
        return _upload_code(aws, function) if is_needed else f"s3://{BUCKET}/unused.zip"

    submit(aws, action, name, parameters, template.transformed(parameters, code_uri, path))


def submit(
    aws: Ministack, action: Literal["create", "update"], name: str, parameters: Mapping[str, str], document: Json
) -> None:
    """Gives a plain template to CloudFormation, and waits for the stack."""
    emulated = {key: r for key, r in document["Resources"].items() if is_emulated(r)}
    cloudformation = aws.client("cloudformation")
    # The transformed template is over CloudFormation's limit for an inline one.
    aws.client("s3").put_object(Bucket=BUCKET, Key=f"{name}.json", Body=json.dumps(document | {"Resources": emulated}))
    getattr(cloudformation, f"{action}_stack")(
        StackName=name,
        TemplateURL=f"{aws.url}/{BUCKET}/{name}.json",
        Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in parameters.items()],
        Capabilities=["CAPABILITY_IAM"],
    )

    def outcome() -> str | None:
        status: str = cloudformation.describe_stacks(StackName=name)["Stacks"][0]["StackStatus"]
        return None if status.endswith("IN_PROGRESS") else status

    if eventually(outcome, f"the stack {name}") != f"{action.upper()}_COMPLETE":
        # The stack's events lose the reason in the rollback.
        errors = [line for line in aws.log.read_text().splitlines() if " ERROR " in line]
        raise RuntimeError(f"could not {action} the stack {name}: {errors}")


@cache
def _upload_code(aws: Ministack, function: str) -> str:
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(binary(function), "bootstrap")
    s3 = aws.client("s3")
    s3.create_bucket(Bucket=BUCKET)
    s3.put_object(Bucket=BUCKET, Key=f"{function}.zip", Body=package.getvalue())
    return f"s3://{BUCKET}/{function}.zip"
