"""An example shop, run as its opening comment says, against a `paylatch dev`."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import local
from loopback import HOST, Json, Request, Response, free_port, send
from process import started
from project import ROOT

TYPESCRIPT_SHOP = ROOT / "examples/shop-ts"
# .ci/run puts a Node.js in target/node if the machine's own is too old.
NODE = shutil.which("node", path=f"{ROOT}/target/node/bin{os.pathsep}{os.environ['PATH']}") or "node"
SHOPS: dict[str, list[str | Path]] = {
    "python": [sys.executable, ROOT / "examples/shop/shop.py"],
    "typescript": [NODE, TYPESCRIPT_SHOP / "shop.ts"],
}


@dataclass(frozen=True)
class Example:
    url: str
    dev: local.Dev

    def create(self, reference: str, amount: str = "10.00", currency: str = "USD") -> Response:
        body = json.dumps({"reference": reference, "amount": amount, "currency": currency})
        return send(self.url, Request("POST", "/orders", body=body.encode()))

    def get(self, *segments: str) -> Response:
        return send(self.url, Request("GET", local.path(*segments)))

    def order(self, reference: str) -> Json:
        return self.get("orders", reference).json()

    def has_access(self, reference: str) -> bool:
        return bool(self.get("orders", reference, "access").json()["access"])


@contextmanager
def running(folder: Path, language: str = "python") -> Iterator[Example]:
    port = free_port()
    with local.running(folder, forward=f"http://{HOST}:{port}/paylatch") as dev:
        environment = {"SHOP_PORT": str(port), "PAYLATCH_URL": dev.url}
        with started(SHOPS[language], folder / "shop.log", environment) as shop:
            yield Example(shop.says(r"open at (\S+)\n"), dev)
