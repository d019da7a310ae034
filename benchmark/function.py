"""One execution environment: a process, and the Lambda Runtime API that feeds it."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from typing import IO
from uuid import uuid4

from failure import Failure
from servers import Json, Request, Response, serving

TIMEOUT_SECONDS = 30
_SWEEPER_TIMEOUT_SECONDS = 50
# On a busy machine, the harness itself is late to see an answer that came in time.
_SLACK_SECONDS = 15
_VARIABLES = {
    "AWS_LAMBDA_FUNCTION_NAME": "bench",
    "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
    "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "256",
    "AWS_LAMBDA_LOG_GROUP_NAME": "/aws/lambda/bench",
    "AWS_LAMBDA_LOG_STREAM_NAME": "bench",
    "LANG": "C.UTF-8",
}


class RuntimeApi:
    def __init__(self, timeout_seconds: int) -> None:
        self.timeout_seconds = timeout_seconds
        self.events: SimpleQueue[Json | None] = SimpleQueue()
        """None ends a poll whose process is gone."""
        self.requests: SimpleQueue[Request] = SimpleQueue()

    def respond(self, request: Request) -> Response:
        self.requests.put(request)
        if not request.target.endswith("/next"):
            return Response.of({"status": "OK"}, 202)
        event = self.events.get()
        headers = {
            "Lambda-Runtime-Aws-Request-Id": str(uuid4()),
            "Lambda-Runtime-Deadline-Ms": str(int((time.time() + self.timeout_seconds) * 1000)),
            "Lambda-Runtime-Invoked-Function-Arn": "arn:aws:lambda:us-east-1:123456789012:function:bench",
            "Lambda-Runtime-Trace-Id": f"Root=1-{int(time.time()):08x}-{uuid4().hex[:24]};Sampled=0",
        }
        return Response(410) if event is None else Response.of(event, headers=headers)


class Function:
    def __init__(self, name: str, process: subprocess.Popen[bytes], api: RuntimeApi, output: IO[bytes]) -> None:
        self.name = name
        self.pid = process.pid
        self._process = process
        self._api = api
        self._output = output

    def invoke(self, event: Json) -> Json:
        """Gives the answer once the function has asked for its next event, which is when Lambda would freeze it."""
        self._api.events.put(event)
        answer: Json = json.loads(self.expect("/response").body)
        self.expect("/next")
        return answer

    def expect(self, path_end: str) -> Request:
        give_up_at = time.monotonic() + self._api.timeout_seconds + _SLACK_SECONDS
        while self._process.poll() is None and time.monotonic() < give_up_at:
            try:
                request = self._api.requests.get(timeout=0.2)
            except Empty:
                continue
            if not request.target.endswith(path_end):
                raise self.failure(f"sent {request.target}: {request.body.decode(errors='replace')}")
            return request
        raise self.failure("timed out" if self._process.returncode is None else "exited")

    def log(self) -> bytes:
        """All that it has printed. The file's position is shared with the process, so this leaves it alone."""
        descriptor = self._output.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0)

    def failure(self, what: str) -> Failure:
        return Failure(f"{self.name} {what}. Its log ends:\n{self.log()[-2000:].decode(errors='replace')}")


@contextmanager
def started(name: str, command: Sequence[str], variables: Mapping[str, str]) -> Iterator[Function]:
    """Yields the function after its init. It inherits no variable, so no real key, proxy or other trust store."""
    api = RuntimeApi(_SWEEPER_TIMEOUT_SECONDS if name == "sweeper" else TIMEOUT_SECONDS)
    with serving(api.respond) as url, tempfile.TemporaryFile() as output:
        environment = {**_VARIABLES, **variables, "AWS_LAMBDA_RUNTIME_API": url.removeprefix("http://")}
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            function = Function(name, process, api, output)
            function.expect("/next")
            yield function
        finally:
            process.kill()
            process.wait()
            api.events.put(None)
