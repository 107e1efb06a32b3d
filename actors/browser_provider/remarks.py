"""Remarks that wait for a reply."""

from collections import deque
from collections.abc import Iterable

from ...protocol.errors import Refusal
from ...protocol.observations import Observation, Remark, RemarkKind


class Remarks(deque[Remark]):
    def add(self, text: str, kind: RemarkKind = "", tab: int = 0) -> None:
        self.append(Remark(text, kind, tab))

    def add_once(self, text: str, kind: RemarkKind = "") -> None:
        if Remark(text, kind) not in self:
            self.add(text, kind)

    def of_kind(self, kind: RemarkKind) -> list[Remark]:
        return [remark for remark in self if remark.kind == kind]

    def withdraw(self, kind: RemarkKind) -> None:
        for remark in self.of_kind(kind):
            self.remove(remark)

    def take(self) -> list[Remark]:
        return [self.popleft() for _ in range(len(self))]


def with_remarks(refusal: Refusal, remarks: Iterable[Remark]) -> Refusal:
    seen = refusal.observation or Observation()
    more = Observation([*seen.items, *remarks], target=seen.target)
    return Refusal(refusal.code, refusal.message, refusal.outcome, more)
