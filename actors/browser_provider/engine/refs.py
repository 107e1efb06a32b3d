"""The session's refs. A page numbers its own elements; here each gets a number that is never used again."""

from typing import TYPE_CHECKING, NamedTuple

from ....protocol.errors import Refusal

if TYPE_CHECKING:
    from .world import World

REFS_MAX = 200_000  # past this the oldest go stale


class Element(NamedTuple):
    world: "World"
    id: int


class Refs:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._count = 0
        self._elements: dict[str, Element] = {}

    def name(self, world: "World", element_id: int) -> str:
        ref = world.refs.get(element_id)
        if ref is None:
            self._count += 1
            ref = world.refs[element_id] = f"{self._prefix}{self._count}"
            self._elements[ref] = Element(world, element_id)
            if oldest := self._elements.pop(f"{self._prefix}{self._count - REFS_MAX}", None):
                oldest.world.refs.pop(oldest.id, None)
        return ref

    def world_of(self, ref: str) -> "World | None":
        """Where a ref was given out, even if it has been voided since."""
        return self._elements[ref].world if ref in self._elements else None

    def element(self, ref: str) -> Element:
        element = self._elements.get(ref)
        if element is None or element.world.refs.get(element.id) != ref:
            raise stale(ref)
        return element

    def drop(self, world: "World") -> None:
        for ref in world.refs.values():
            self._elements.pop(ref, None)
        world.refs.clear()


def stale(ref: str) -> Refusal:
    return Refusal("STALE_REF", f"{ref!r} is not a ref on any open page. Take a new snapshot and use a ref from it.")
