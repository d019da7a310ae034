"""A stub of DynamoDB, SQS and SSM over TLS. Each has its own port, so a function makes three handshakes, as on AWS."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from uuid import uuid4

from servers import Json, Request, Response, serving
from table import Refusal, Table
from trust import Trust
from usage import Usage

Operations = Mapping[str, Callable[[Json, Usage], Json]]
TABLE = "bench"
PARAMETERS = "/paylatch/bench"
_HEADERS = {"Content-Type": "application/x-amz-json-1.0"}


class Cloud:
    def __init__(self, trust: Trust) -> None:
        self.trust = trust
        self.table = Table()
        self.queue: list[Json] = []
        """The messages as they were sent, each with a `MessageBody`."""
        self.on_message: Callable[[Json], None] = self.queue.append
        self.parameters: dict[str, Json] = {}
        self.usage = Usage()
        self.urls: dict[str, str] = {}
        self._lock = threading.Lock()

    @property
    def queue_url(self) -> str:
        return f"{self.urls['SQS']}/123456789012/bench"

    def variables(self) -> dict[str, str]:
        """With these, every AWS client has dummy keys and an endpoint on loopback."""
        return {
            **{f"AWS_ENDPOINT_URL_{service}": url for service, url in self.urls.items()},
            **self.trust.variables(),
            "AWS_ENDPOINT_URL": self.urls["DYNAMODB"],
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_SESSION_TOKEN": "dummy",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": "/dev/null",
            "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
        }

    def services(self) -> dict[str, Operations]:
        table = self.table
        return {
            "DYNAMODB": {
                "PutItem": table.put,
                "UpdateItem": table.update,
                "GetItem": table.get,
                "Query": table.query,
                "Scan": table.scan,
            },
            "SQS": {
                "SendMessage": self._send,
                "SendMessageBatch": self._send_batch,
                "ReceiveMessage": lambda *_: {},
                "GetQueueAttributes": lambda *_: {"Attributes": {"ApproximateNumberOfMessages": "0"}},
            },
            "SSM": {"GetParameter": self._parameter},
        }

    def table_calls(self) -> int:
        return sum(self.usage.calls[name] for name in self.services()["DYNAMODB"])

    def respond(self, operations: Operations, request: Request) -> Response:
        if request.method == "HEAD":
            return Response(200)
        name = request.headers.get("x-amz-target", "").rpartition(".")[2]
        try:
            if name not in operations:
                raise Refusal("UnknownOperationException")
            with self._lock:
                self.usage.calls[name] += 1
                return Response.of(operations[name](json.loads(request.body), self.usage), 200, _HEADERS)
        except Refusal as refusal:
            return Response.of(refusal.document, 400, _HEADERS)

    def _send(self, call: Json, usage: Usage) -> Json:
        usage.sqs_requests += 1
        return self._enqueue(call)

    def _send_batch(self, call: Json, usage: Usage) -> Json:
        usage.sqs_requests += 1
        return {"Successful": [{"Id": entry["Id"], **self._enqueue(entry)} for entry in call["Entries"]], "Failed": []}

    def _enqueue(self, message: Json) -> Json:
        self.on_message(message)
        digest = hashlib.md5(message["MessageBody"].encode(), usedforsecurity=False)
        return {"MessageId": str(uuid4()), "MD5OfMessageBody": digest.hexdigest()}

    def _parameter(self, call: Json, _: Usage) -> Json:
        if call["Name"] not in self.parameters:
            raise Refusal("ParameterNotFound")
        value = json.dumps(self.parameters[call["Name"]])
        return {"Parameter": {"Name": call["Name"], "Type": "SecureString", "Value": value, "Version": 1}}


@contextmanager
def running(trust: Trust) -> Iterator[Cloud]:
    cloud = Cloud(trust)
    with ExitStack() as stack:
        for service, operations in cloud.services().items():
            cloud.urls[service] = stack.enter_context(serving(partial(cloud.respond, operations), trust.server))
        yield cloud
