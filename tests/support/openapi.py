"""docs/openapi.yaml, read strictly: a field that it does not describe is a mistake."""

from typing import Any

import yaml
from jsonschema import Draft202012Validator

from loopback import Json
from project import ROOT


def _strict(node: Any, root: Json, *, is_base: bool = False) -> Any:  # noqa: ANN401 - any JSON value
    """With references resolved, and objects closed. A base in `allOf` stays open to the fields that are added to it."""
    if isinstance(node, list):
        return [_strict(item, root, is_base=is_base) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, section, kind, name = node["$ref"].split("/")
        return _strict(root[section][kind][name], root, is_base=is_base)
    closed = {"unevaluatedProperties": False} if "properties" in node and not is_base else {}
    return closed | {key: _strict(value, root, is_base=key == "allOf") for key, value in node.items()}


FILE = ROOT / "docs/openapi.yaml"
_SOURCE = yaml.safe_load(FILE.read_text(encoding="utf-8"))
DOCUMENT: Json = _strict(_SOURCE, _SOURCE)
SCHEMAS: Json = DOCUMENT["components"]["schemas"]
OPERATIONS: dict[tuple[str, str], Json] = {
    (method.upper(), path): operation
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
# From each type of effect to the name of its schema.
EFFECTS: dict[str, str] = {
    effect_type: target.split("/")[-1] for effect_type, target in SCHEMAS["Effect"]["discriminator"]["mapping"].items()
}


def fields(schema: Json) -> set[str]:
    """An object's own, and those of its bases."""
    return set(schema["properties"]).union(*map(fields, schema.get("allOf", [])))


def validate(value: object, schema: Json) -> None:
    Draft202012Validator(schema).validate(value)
