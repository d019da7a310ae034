"""DynamoDB's rules for an item's size, and for what a call is billed."""

import base64
from math import ceil

from servers import Json

# The partition and sort attributes of each of the template's indexes. All hold keys only, so an entry is under 1 KB.
INDEXES = {"due": ("due_lane", "due_at"), "listed": ("list_group", "list_at"), "flagged": ("flag", "flag_at")}


def item_bytes(item: Json) -> int:
    return sum(len(name.encode()) + _value_bytes(value) for name, value in item.items())


def _value_bytes(value: Json) -> int:
    match value:
        case {"S": str(text)}:
            return len(text.encode())
        case {"B": str(encoded)}:
            return len(base64.b64decode(encoded))
        case {"N": str(number)}:
            return ceil(len(number.replace(".", "").strip("-0")) / 2) + 1
        case _:
            raise ValueError(f"no rule for the size of {value}")


def table_write(old: Json, new: Json) -> int:
    """An absent item is empty. A write whose condition fails is billed too."""
    return ceil(max(item_bytes(old), item_bytes(new), 1) / 1024)


def index_writes(old: Json, new: Json) -> int:
    """One for each entry that is added or removed, and so two for one that moves."""
    return len(entries(old) ^ entries(new))


def entries(item: Json) -> set[tuple[str, str, str]]:
    """The index, the partition and the position of each."""
    keyed = ((name, item.get(group), item.get(position)) for name, (group, position) in INDEXES.items())
    return {(name, group["S"], position["S"]) for name, group, position in keyed if group and position}


def read(items: list[Json], is_consistent: bool) -> float:
    """Finding nothing costs as much as finding one small item."""
    return ceil(max(sum(map(item_bytes, items)), 1) / 4096) * (1 if is_consistent else 0.5)
