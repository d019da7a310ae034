"""What some work used, in the units that AWS bills."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Usage:
    calls: Counter[str] = field(default_factory=Counter)
    """By the name of the operation."""
    table_write_units: int = 0
    index_write_units: int = 0
    read_units: float = 0
    items_read: int = 0
    """With the entries of indexes, and the items that a scan passes over."""
    sqs_requests: int = 0
    log_bytes: int = 0
    metrics: set[tuple[str, ...]] = field(default_factory=set)
    """Each custom metric's name, followed by the values of its dimensions."""
    invocations: Counter[str] = field(default_factory=Counter)
    """By the role of the function: receiver, consumer or sweeper."""

    @property
    def write_units(self) -> int:
        return self.table_write_units + self.index_write_units
