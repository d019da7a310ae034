"""A DynamoDB table in a dict. It knows the expressions that Paylatch and the peers send, and no others."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict

import units
from servers import Json
from usage import Usage

Key = tuple[str, str]
_PAGE_BYTES = 1024 * 1024
_AFTER_ALL = chr(0x10FFFF)


class Refusal(Exception):
    """An error that the service answers with."""

    def __init__(self, code: str, **fields: object) -> None:
        self.document = {"__type": code, "message": code, **fields}


class Table:
    def __init__(self) -> None:
        self.items: dict[Key, Json] = {}
        self._keys: list[Key] = []
        self._entries: dict[tuple[str, str], list[tuple[str, Key]]] = defaultdict(list)
        """By index and partition: each position with its item's key, in order."""

    def store(self, item: Json) -> None:
        key = _key(item)
        if key not in self.items:
            insort(self._keys, key)
        for index, group, position in units.entries(self.items.get(key, {})):
            entries = self._entries[index, group]
            del entries[bisect_left(entries, (position, key))]
        for index, group, position in units.entries(item):
            insort(self._entries[index, group], (position, key))
        self.items[key] = item

    def put(self, call: Json, usage: Usage) -> Json:
        new = call["Item"]
        old = self.items.get(_key(new), {})
        usage.table_write_units += units.table_write(old, new)
        if not _may_put(call, old):
            raise Refusal("ConditionalCheckFailedException", **({"Item": old} if old else {}))
        usage.index_write_units += units.index_writes(old, new)
        self.store(new)
        return {}

    def update(self, call: Json, _: Usage) -> Json:
        """Only Powertools updates, always with one SET. Its units are not counted."""
        item = self.items.setdefault(_key(call["Key"]), call["Key"])
        for assignment in call["UpdateExpression"].removeprefix("SET").split(","):
            name, value = map(str.strip, assignment.split("="))
            item[call["ExpressionAttributeNames"][name]] = call["ExpressionAttributeValues"][value]
        return {}

    def get(self, call: Json, usage: Usage) -> Json:
        item = self.items.get(_key(call["Key"]), {})
        _count([item] if item else [], call, usage)
        return {"Item": item} if item else {}

    def query(self, call: Json, usage: Usage) -> Json:
        values = {name: value["S"] for name, value in call["ExpressionAttributeValues"].items()}
        if "IndexName" in call:
            page = self._between(call, values)
        else:
            after = _text(call.get("ExclusiveStartKey", {}), "sk")
            first, end = (values[":pk"], values[":prefix"]), (values[":pk"], values[":prefix"] + _AFTER_ALL)
            keys = self._keys[bisect_left(self._keys, first) : bisect_left(self._keys, end)]
            page = [self.items[key] for key in keys if key[1] > after][: call.get("Limit")]
        _count(page, call, usage)
        return {"Items": page, "Count": len(page)}

    def scan(self, call: Json, usage: Usage) -> Json:
        place = bisect_right(self._keys, _key(call.get("ExclusiveStartKey", {})))
        page, size = [], 0
        while place < len(self._keys) and size < _PAGE_BYTES:
            page.append(self.items[self._keys[place]])
            place, size = place + 1, size + units.item_bytes(page[-1])
        _count(page, call, usage)
        prefix = _text(call.get("ExpressionAttributeValues", {}), ":prefix")
        answer: Json = {"Items": [item for item in page if _text(item, "sk").startswith(prefix)]}
        if place < len(self._keys):
            answer["LastEvaluatedKey"] = {name: page[-1][name] for name in ("pk", "sk")}
        return answer

    def _between(self, call: Json, values: dict[str, str]) -> list[Json]:
        entries = self._entries[call["IndexName"], values[":group"]]
        found = entries[bisect_left(entries, (values[":from"],)) : bisect_left(entries, (values[":to"] + "\0",))]
        page = (found if call.get("ScanIndexForward", True) else found[::-1])[: call.get("Limit")]
        names = ("pk", "sk", *units.INDEXES[call["IndexName"]])
        return [{name: self.items[key][name] for name in names} for _, key in page]


def _count(items: list[Json], call: Json, usage: Usage) -> None:
    usage.items_read += len(items)
    usage.read_units += units.read(items, call.get("ConsistentRead", False))


def _may_put(call: Json, old: Json) -> bool:
    if "ConditionExpression" not in call:
        return True
    if not old:
        return "attribute_not_exists" in call["ConditionExpression"]
    # Powertools also overwrites a record that has expired, which none does within a run.
    values = call.get("ExpressionAttributeValues", {})
    return "rev" in old and old["rev"] in (values.get(":old"), values.get(":new"))


def _key(item: Json) -> Key:
    return _text(item, "pk"), _text(item, "sk")


def _text(item: Json, name: str) -> str:
    return str(item.get(name, {}).get("S", ""))
