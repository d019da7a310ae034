"""SQS's delays and Lambda's poller, which hands each free consumer the messages that are visible."""

import time
from bisect import insort
from threading import Condition, Event
from uuid import uuid4

from function import Function
from pipeline import BATCH_MAX
from servers import Json

_POLL_SECONDS = 0.2
"""A delayed message is handed over up to this late. A new one wakes a consumer at once."""


class Poller:
    def __init__(self, visibility_seconds: int) -> None:
        self._visibility_seconds = visibility_seconds
        self._messages: list[tuple[float, str]] = []
        """When each becomes visible, and its body, in that order."""
        self._arrival = Condition()

    def accept(self, message: Json) -> None:
        self._show_at(time.monotonic() + message.get("DelaySeconds", 0), message["MessageBody"])

    def feed(self, consumer: Function, stop: Event) -> None:
        while not stop.is_set():
            with self._arrival:
                self._arrival.wait_for(self._has_visible, _POLL_SECONDS)
            self.feed_once(consumer)

    def feed_once(self, consumer: Function) -> bool:
        """Whether there was a batch."""
        now = time.monotonic()
        with self._arrival:
            batch = {str(uuid4()): body for visible_at, body in self._messages[:BATCH_MAX] if visible_at <= now}
            del self._messages[: len(batch)]
        if batch:
            answer = consumer.invoke({"Records": [{"messageId": name, "body": body} for name, body in batch.items()]})
            for failure in answer["batchItemFailures"]:
                self._show_at(now + self._visibility_seconds, batch[failure["itemIdentifier"]])
        return bool(batch)

    def _has_visible(self) -> bool:
        return bool(self._messages) and self._messages[0][0] <= time.monotonic()

    def _show_at(self, visible_at: float, body: str) -> None:
        with self._arrival:
            insort(self._messages, (visible_at, body))
            self._arrival.notify()
