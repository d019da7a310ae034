"""The providers' APIs for webhook endpoints, in the shapes that they document. Each keeps its endpoints in a list."""

import base64
import json
import re
from secrets import token_hex
from urllib.parse import parse_qs, urlsplit

from loopback import Json, Request, Response

WRITE_KEY = "test-only-client:test-only-key-that-writes"
MERCHANT = "TeaShopECOM"


class Provider:
    path: str
    authorization = ("authorization", f"Bearer {WRITE_KEY}")

    def __init__(self) -> None:
        self.endpoints: list[Json] = []
        self.secrets: dict[str, str] = {}
        """By the endpoint's id."""
        self.loses_answer_to = ""
        """The next POST whose path ends so is carried out, and answered with a 502."""

    def respond(self, request: Request) -> Response:
        header, value = self.authorization
        if request.headers.get(header) != value:
            return Response.of({"message": f"bad key {request.headers.get(header)}"}, 401)
        path = urlsplit(request.target).path
        if not path.startswith(self.path):
            return Response(404)
        if path == self.path:
            answer = self.listed(request) if request.method == "GET" else self.create(request)
        else:
            (endpoint,) = (it for it in self.endpoints if it["id"] == path.removeprefix(self.path).split("/")[1])
            answer = self.act_on(endpoint, request)
        if request.method == "POST" and self.loses_answer_to and path.endswith(self.loses_answer_to):
            self.loses_answer_to = ""
            return Response(502)
        return answer

    def add(self, fields: Json, secret: str | None = None) -> Json:
        endpoint = {"id": f"WH-{token_hex(6)}", **fields}
        self.endpoints.append(endpoint)
        if secret:
            self.secrets[endpoint["id"]] = secret
        return endpoint

    def listed(self, request: Request) -> Response:
        raise NotImplementedError

    def create(self, request: Request) -> Response:
        raise NotImplementedError

    def act_on(self, endpoint: Json, request: Request) -> Response:
        raise NotImplementedError

    def events(self, endpoint: Json) -> list[str]:
        raise NotImplementedError

    def spoil(self, endpoint: Json) -> None:
        """Switches it off, where the provider can, and takes events away."""
        raise NotImplementedError


class Stripe(Provider):
    path = "/v1/webhook_endpoints"

    def listed(self, request: Request) -> Response:
        return Response.of({"object": "list", "data": self.endpoints, "has_more": False})

    def create(self, request: Request) -> Response:
        form = parse_qs(request.body.decode())
        application = "ca_platform" if form.get("connect") == ["true"] else None
        fields = {"url": form["url"][0], "application": application, "status": "enabled", "metadata": {}}
        endpoint = self.add(fields, f"whsec_{token_hex(16)}")
        self.act_on(endpoint, request)
        return Response.of(endpoint | {"secret": self.secrets[endpoint["id"]]})

    def act_on(self, endpoint: Json, request: Request) -> Response:
        if request.method == "DELETE":
            self.endpoints.remove(endpoint)
            return Response.of({"id": endpoint["id"], "deleted": True})
        for name, values in parse_qs(request.body.decode()).items():
            if name == "enabled_events[]":
                endpoint["enabled_events"] = values
            elif name == "disabled":
                endpoint["status"] = "disabled" if values == ["true"] else "enabled"
            elif key := re.fullmatch(r"metadata\[(\w+)]", name):
                endpoint["metadata"][key[1]] = values[0]
        return Response.of(endpoint)

    def events(self, endpoint: Json) -> list[str]:
        return endpoint["enabled_events"]

    def spoil(self, endpoint: Json) -> None:
        endpoint |= {"status": "disabled", "enabled_events": ["charge.failed"]}


class PayPal(Provider):
    path = "/v1/notifications/webhooks"
    authorization = ("authorization", "Bearer granted")

    def respond(self, request: Request) -> Response:
        if request.target != "/v1/oauth2/token":
            return super().respond(request)
        is_known = request.headers["authorization"] == f"Basic {base64.b64encode(WRITE_KEY.encode()).decode()}"
        is_granted = is_known and request.body == b"grant_type=client_credentials"
        return Response.of({"access_token": "granted"}) if is_granted else Response(401)

    def listed(self, request: Request) -> Response:
        return Response.of({"webhooks": self.endpoints})

    def create(self, request: Request) -> Response:
        endpoint = self.add(json.loads(request.body))
        self.secrets[endpoint["id"]] = endpoint["id"]
        return Response.of(endpoint, 201)

    def act_on(self, endpoint: Json, request: Request) -> Response:
        (patch,) = json.loads(request.body)
        field = patch["path"].removeprefix("/")
        if (request.method, patch["op"]) != ("PATCH", "replace") or endpoint[field] == patch["value"]:
            return Response(400)
        endpoint[field] = patch["value"]
        return Response.of(endpoint)

    def events(self, endpoint: Json) -> list[str]:
        return [it["name"] for it in endpoint["event_types"]]

    def spoil(self, endpoint: Json) -> None:
        endpoint["event_types"] = [{"name": "PAYMENT.CAPTURE.DENIED"}]


class Adyen(Provider):
    path = f"/v3/merchants/{MERCHANT}/webhooks"
    authorization = ("x-api-key", WRITE_KEY)

    def listed(self, request: Request) -> Response:
        return Response.of({"data": self.endpoints, "itemsTotal": len(self.endpoints), "pagesTotal": 1})

    def create(self, request: Request) -> Response:
        return Response.of(self.add(json.loads(request.body)))

    def act_on(self, endpoint: Json, request: Request) -> Response:
        if request.method == "PATCH":
            endpoint |= json.loads(request.body)
            return Response.of(endpoint)
        if not request.target.endswith("/generateHmac"):
            return Response(404)
        self.secrets[endpoint["id"]], endpoint["hmacKeyCheckValue"] = token_hex(32).upper(), token_hex(3)
        return Response.of({"hmacKey": self.secrets[endpoint["id"]]})

    def events(self, endpoint: Json) -> list[str]:
        return endpoint["additionalSettings"]["includeEventCodes"]

    def spoil(self, endpoint: Json) -> None:
        endpoint |= {"active": False, "additionalSettings": {"includeEventCodes": [], "properties": {}}}


class Square(Provider):
    path = "/v2/webhooks/subscriptions"

    def listed(self, request: Request) -> Response:
        shown = [it for it in self.endpoints if it["enabled"] or "include_disabled=true" in request.target]
        return Response.of({"subscriptions": shown} if shown else {})

    def create(self, request: Request) -> Response:
        return self._shown(self.add({"enabled": True} | json.loads(request.body)["subscription"], token_hex(11)))

    def act_on(self, endpoint: Json, request: Request) -> Response:
        if request.method == "PUT":
            endpoint |= json.loads(request.body)["subscription"]
        return self._shown(endpoint)

    def _shown(self, endpoint: Json) -> Response:
        return Response.of({"subscription": endpoint | {"signature_key": self.secrets[endpoint["id"]]}})

    def events(self, endpoint: Json) -> list[str]:
        return endpoint["event_types"]

    def spoil(self, endpoint: Json) -> None:
        endpoint |= {"enabled": False, "event_types": ["payment.created"]}


class Asaas(Provider):
    path = "/v3/webhooks"
    authorization = ("access_token", WRITE_KEY)
    unknown_events: frozenset[str] = frozenset()

    def respond(self, request: Request) -> Response:
        if request.body and self.unknown_events & set(json.loads(request.body)["events"]):
            return Response.of({"errors": [{"description": "unknown event"}]}, 400)
        return super().respond(request)

    def listed(self, request: Request) -> Response:
        return Response.of({"object": "list", "data": self.endpoints, "hasMore": False})

    def create(self, request: Request) -> Response:
        return self.act_on(self.add({}), request)

    def act_on(self, endpoint: Json, request: Request) -> Response:
        if request.target.endswith("/removeBackoff"):
            endpoint["penalizedRequestsCount"] = 0
            return Response(204)
        endpoint |= {"penalizedRequestsCount": endpoint.get("penalizedRequestsCount", 0)} | json.loads(request.body)
        self.secrets[endpoint["id"]] = endpoint.pop("authToken")
        return Response.of(endpoint)

    def events(self, endpoint: Json) -> list[str]:
        return endpoint["events"]

    def spoil(self, endpoint: Json) -> None:
        endpoint |= {"enabled": False, "interrupted": True, "penalizedRequestsCount": 15, "events": ["PAYMENT_CREATED"]}


PROVIDERS: dict[str, type[Provider]] = {
    "stripe": Stripe,
    "paypal": PayPal,
    "adyen": Adyen,
    "square": Square,
    "asaas": Asaas,
}
