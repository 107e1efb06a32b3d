"""A session's tab numbers. The supervisor stores the last one, so that none is given twice, even after a crash."""

from ...protocol.messages.worker import TabNumbered
from ...protocol.system.channel import Channel


class TabNumbers:
    def __init__(self, channel: Channel, last: int) -> None:
        self.last = last
        self._channel = channel

    def take(self) -> int:
        """Nothing waits for the supervisor: it gets this notice before any reply that names the number."""
        self.last += 1
        self._channel.tell(TabNumbered(self.last))
        return self.last
