"""The team's console as a browser finds it: a gateway on loopback, and a real OpenID Connect provider."""

import base64
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page

from browsing import button, link
from example import NODE
from loopback import Json, Request, Response, serving
from process import started
from project import ROOT

CLIENT_SECRET = "test-only-secret/of+the console"
PEOPLE: Json = {
    "ana": {"claims": {"email": "Ana@shop.example", "email_verified": True}},
    "rui": {"claims": {"email": "rui@shop.example", "email_verified": True}, "thin": True},
    "stranger": {"claims": {"email": "stranger@shop.example", "email_verified": True, "groups": ["sales"]}},
    "impostor": {"claims": {"email": "ana@shop.example", "email_verified": False}},
    "unchecked": {"claims": {"email": "ana@shop.example"}},
    "on-call": {"claims": {"email": "ana@shop.example", "groups": ["sales", "payments"]}},
    "helpdesk": {"claims": {"groups": "support"}, "thin": True},
}


class Gateway:
    """Turns requests into API Gateway's events of format 2.0, and gives them to `invoke` one at a time."""

    url: str
    invoke: Callable[[Json], Json]

    def __init__(self) -> None:
        self._turn = threading.Lock()

    def respond(self, request: Request) -> Response:
        with self._turn:
            reply = self.invoke(event_of(request))
        headers = {name.title(): value for name, value in reply["headers"].items() if name != "content-length"}
        # A mapping has one value for each name, so two cookies take two spellings.
        headers |= dict(zip(("Set-Cookie", "set-cookie")[: len(reply["cookies"])], reply["cookies"], strict=True))
        return Response(reply["statusCode"], reply["body"].encode(), headers)


def event_of(request: Request) -> Json:
    path, _, query = request.target.partition("?")
    headers = dict(request.headers)
    cookies = headers.pop("cookie", None)
    return {
        "version": "2.0",
        "rawPath": path,
        "rawQueryString": query,
        "headers": headers,
        "cookies": cookies.split("; ") if cookies else None,
        "requestContext": {"http": {"method": request.method, "path": path}, "timeEpoch": 0},
        "body": base64.b64encode(request.body).decode(),
        "isBase64Encoded": True,
    }


@contextmanager
def gateway() -> Iterator[Gateway]:
    running = Gateway()
    with serving(running.respond) as running.url:
        yield running


@contextmanager
def provider(folder: Path, console_origin: str) -> Iterator[Json]:
    """Yields a `console` section for it, in which Ana may act and Rui may read."""
    credentials = {"client_id": "paylatch", "client_secret": CLIENT_SECRET}
    client = credentials | {"redirect_uris": [f"{console_origin}/console/callback"]}
    arguments = [NODE, str(ROOT / "tests/oidc/provider.js"), json.dumps({"client": client, "people": PEOPLE})]
    with started(arguments, folder / "provider.log", {}) as process:
        people = {"operators": ["ana@shop.example"], "readers": ["rui@shop.example"]}
        yield {"issuer": process.says(r"The issuer is (\S+)\n")} | credentials | people


def log_in(page: Page, name: str) -> None:
    """At the provider's own page."""
    page.get_by_label("Name").fill(name)
    button(page, "Log in").click()
    page.wait_for_url("http://127.0.0.1:*/**")


def sign_in(page: Page, url: str, name: str) -> None:
    page.goto(url)
    link(page, "Sign in").click()
    log_in(page, name)
