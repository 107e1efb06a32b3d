"""What a backend offers. Grants, refs, settling and replies are built on it, once for both."""

from collections.abc import AsyncIterator, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from msgspec import Struct

from ....protocol.errors import Refusal
from ....protocol.observations import Item
from ...runtime.rendering import quoted
from .keys import Chord

if TYPE_CHECKING:
    from PIL.Image import Image

# An application that is silent for this long counts as frozen.
ANSWER_S = 4
VALUE_CHARS_MAX = 1000
LINE_CHARS_MAX = 1500

T = TypeVar("T")


class Window(Struct, frozen=True):
    id: int
    pid: int
    title: str
    classes: tuple[str, ...]  # what the window system calls its application, best first
    x: int
    y: int
    width: int
    height: int
    is_visible: bool = True
    is_browser: bool = False
    blocks: int | None = None  # the window that cannot be used while this modal dialog is open

    @property
    def key(self) -> "WindowKey":
        """An id alone is not enough: X gives a closed application's ids to the next one."""
        return self.id, self.pid


WindowKey = tuple[int, int]


class Application(Struct, frozen=True):
    name: str  # the scope of its grants
    aliases: frozenset[str]  # its program, id and window classes, in lower case
    categories: frozenset[str] = frozenset()
    command: tuple[str, ...] = ()  # how its launcher starts it

    def is_called(self, name: str) -> bool:
        return name.strip().casefold() in {self.name.casefold(), *self.aliases}


class Node(Struct, frozen=True):
    """One line of an observation."""

    key: Hashable  # the same for as long as it is the same element
    role: str
    name: str
    value: str = ""
    states: tuple[str, ...] = ()
    handle: Any = None  # the backend's own; a node without one gets no ref
    length: int = 0  # of its text; it shows that a password has changed
    menu_path: tuple[str, ...] = ()  # the menus around an item, from the outermost

    @property
    def content(self) -> tuple[object, ...]:
        return self.role, self.name, self.value, self.length


class Reading(Struct, frozen=True):
    """A window's elements at one moment."""

    nodes: tuple[Node, ...]
    missing: str = ""  # tells the agent what was not read, and why
    unshown_windows: int = 0  # the application reports them, but they are not on the screen


class Point(Struct, frozen=True):
    """Screen pixels from the window's top left corner."""

    x: int
    y: int


Target = Node | Point


class Frozen(Refusal):
    def __init__(self) -> None:
        super().__init__("TIMEOUT", "The application does not answer. Wait, then observe it before acting again.")


def needs_foreground(what: str) -> Refusal:
    return Refusal(
        "TOOL_ERROR",
        f"{what} cannot be done in the background here. Use a ref or desktop_menu where one does the job. "
        "foreground=true takes the person's mouse and keyboard, and needs their foreground grant.",
    )


def stale(why: str) -> Refusal:
    return Refusal("STALE_REF", f"{why} Call desktop_observe for current refs.")


def not_taken(held: str) -> Refusal:
    message = f"The field changed or cut the text, and holds {quoted(held[:200])}. Observe it."
    return Refusal("TOOL_ERROR", message, "delivered")


async def each_of(items: Iterable[T]) -> AsyncIterator[T]:
    for item in items:
        yield item


class Backend(Protocol):
    """An action raises a `not_delivered` Refusal, or returns once the application has taken the input.

    No action ever falls back from the background to the foreground.
    """

    # If so, readings are compared to tell when an action has settled. If not, there is a wait and then one reading.
    reads_quickly: bool

    async def windows(self, pid: int | None = None) -> list[Window]:
        """Applications' windows, the frontmost last."""

    async def read(self, window: Window) -> Reading: ...

    def expand(self, window: Window, node: Node, row: int) -> AsyncIterator[Node | Item]:
        """What is inside a node, read as it is asked for."""

    async def capture(self, window: Window) -> "Image":
        """The window's own pixels, covered or not, once it has handled what it was sent."""

    async def is_at(self, window: Window, control: Node, point: Point) -> bool:
        """Whether a click there may land on this control."""

    async def click(self, window: Window, target: Target, button: str, count: int, foreground: bool) -> None: ...

    async def fill(self, window: Window, node: Node, text: str, *, clear: bool, at_caret: bool, submit: bool) -> None:
        """Enter text, a number or an option in the background, and check it by reading it back."""

    async def type(self, window: Window, text: str) -> int:
        """Press the keys of the first few characters in the foreground, and return how many."""

    async def press(self, window: Window, chord: Chord, foreground: bool) -> None: ...

    async def scroll(self, window: Window, target: Target, direction: str, notches: int, foreground: bool) -> None: ...

    async def drag(self, window: Window, start: Target, end: Target, foreground: bool) -> None: ...

    async def menu_items(self, window: Window, path: Sequence[str]) -> list[Node] | None:
        """The items of a submenu, without opening it. None where the path may be chosen instead."""

    async def choose(self, window: Window, path: Sequence[str]) -> None: ...

    async def read_clipboard(self) -> str: ...

    async def write_clipboard(self, text: str) -> None: ...
