"""What the agent has been shown: each window's last reading, and the refs in it."""

import itertools
import re
from collections.abc import Hashable, Sequence

import trio
from msgspec import Struct

from ....protocol.errors import Refusal
from ....protocol.observations import Change, Line, WindowHeader
from ...runtime.rendering import quoted, shortened
from ..common.backend import LINE_CHARS_MAX, Application, Node, Reading, Window, WindowKey, stale

REFS_MAX = 100_000
NAME_CHARS_MAX = 300


def header_of(window: Window, application: Application) -> WindowHeader:
    states = ("minimised",) * (not window.is_visible) + ("modal",) * bool(window.blocks)
    return WindowHeader(window.id, application.name, shortened(window.title, NAME_CHARS_MAX), states)


def line_of(node: Node, ref: str = "") -> Line:
    name = shortened(node.name, LINE_CHARS_MAX if node.role in ("text", "row") else NAME_CHARS_MAX)
    return Line(node.role, name, ref, shortened(node.value, LINE_CHARS_MAX), node.states)


class ShownWindow(Struct):
    window: Window
    reading: Reading
    first_seen_at: float
    sizes: tuple[tuple[int, int], tuple[int, int]] | None = None  # of the window and its last screenshot


class ShownWindows:
    def __init__(self, ref_prefix: str) -> None:
        self._prefix = ref_prefix
        self._numbers = itertools.count(1)
        self._windows: dict[WindowKey, ShownWindow] = {}
        self._refs: dict[tuple[WindowKey, Hashable], str] = {}
        self._nodes: dict[str, tuple[WindowKey, Node]] = {}

    def clear(self) -> None:
        self._windows.clear()
        self._refs.clear()
        self._nodes.clear()

    def record(self, window: Window, reading: Reading) -> None:
        shown = self._windows.setdefault(window.key, ShownWindow(window, reading, trio.current_time()))
        shown.window, shown.reading = window, reading

    def find(self, window: Window) -> ShownWindow | None:
        return self._windows.get(window.key)

    def current(self, window: Window) -> ShownWindow:
        if shown := self.find(window):
            return shown
        raise Refusal("OBSERVE_FIRST", f"Call desktop_observe on window {window.id} before acting on it.")

    def resolve(self, ref: str) -> tuple[WindowKey, Node]:
        """The window and the node, as last shown."""
        if ref not in self._nodes:
            raise stale(f"{quoted(ref)} is not a current desktop ref.")
        return self._nodes[ref]

    def check_name(self, ref: str, reading: Reading) -> None:
        """A button that says Erase where it said Start is another button. One that counts down is the same."""
        shown = self.resolve(ref)[1]
        now = next((node for node in reading.nodes if node.key == shown.key), shown)
        if shown.role in ("button", "menuitem") and re.sub(r"\d+", "", now.name) != re.sub(r"\d+", "", shown.name):
            raise stale(f"That {shown.role} now says {quoted(now.name, NAME_CHARS_MAX)}.")

    def line(self, window: Window, node: Node) -> Line:
        """Gives the node a ref, if it can be acted on."""
        if node.handle is None:
            return line_of(node)
        key = window.key, node.key
        if key not in self._refs:
            if len(self._refs) >= REFS_MAX:
                del self._nodes[self._refs.pop(next(iter(self._refs)))]
            self._refs[key] = f"{self._prefix}{next(self._numbers)}"
        self._nodes[self._refs[key]] = window.key, node
        return line_of(node, self._refs[key])

    def diff(self, window: Window, old: Sequence[Node], new: Sequence[Node]) -> list[Change]:
        """Added and changed lines in reading order, then removed ones."""
        before = {node.key: node for node in old}
        changes = []
        for node in new:
            was = before.pop(node.key, None)
            if was is None or (was.content, was.states) != (node.content, node.states):
                changes.append(Change("changed" if was else "added", self.line(window, node)))
        return changes + [Change("removed", self.line(window, node)) for node in before.values()]
